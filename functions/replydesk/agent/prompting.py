"""Puts untrusted text into a prompt: shortened to a limit, and inside a tag that the text cannot close or imitate."""

import re
from collections.abc import Iterator, Sequence

from replydesk.domain.context import EarlierThread

MAX_EMAIL = 10_000
"""The most characters that are shown of an email.

Triage, drafting and the checks share it, so that triage can find every secret that drafting would see.
"""
MAX_EARLIER_MESSAGE = 700
"""The most characters that are shown of each message from one of the customer's other threads."""

_OUR_TAGS = re.compile(
    r"<(?=\s{0,9}/?\s{0,9}(?:sources?|email|attachment|history|unanswered|reply|tool_call|house_rules|facts|rubric"
    r"|documents|also_read|earlier|thread|message|proposal|proposed|left_open|figures_only_the_customer_gave)\b|\|)",
    re.IGNORECASE,
)
_CUT = "\n[... cut for length ...]\n"


def tagged(tag: str, text: str, **attributes: str) -> str:
    """Wrap text in a tag. Any of our own tags inside the text is defused, and empty attributes are left out."""
    labels = "".join(f' {name}="{_attribute_value(value)}"' for name, value in attributes.items() if value)
    return f"<{tag}{labels}>\n{_OUR_TAGS.sub('‹', text.strip())}\n</{tag}>"


def clipped(text: str, limit: int) -> str:
    """Shorten text to about `limit` characters by cutting out the middle, since people ask first or last."""
    if len(text) <= limit:
        return text
    tail = limit // 3
    return text[: limit - tail] + _CUT + text[-tail:]


def earlier_threads(threads: Sequence[EarlierThread]) -> Iterator[str]:
    """Yield the prompt's lines for the last messages of the customer's other threads.

    Threads are numbered from 1, because their ids would make the prompt differ from run to run.
    """
    if threads:
        yield "<earlier>"
        for number, thread in enumerate(threads, 1):
            staff_attribute = ' with_a_person="true"' if thread.is_with_staff else ""
            subject = _attribute_value(thread.turns[0].subject)
            yield f'<thread number="{number}" subject="{subject}"{staff_attribute}>'
            for turn in thread.turns[-4:]:
                yield tagged(
                    "message", clipped(turn.text, MAX_EARLIER_MESSAGE), author=turn.author, date=f"{turn.at:%F}"
                )
            yield "</thread>"
        yield "</earlier>"


def _attribute_value(value: str) -> str:
    return " ".join(re.sub(r'[<>"]', " ", value[:300]).split())
