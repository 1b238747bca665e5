"""How untrusted text enters a prompt: cut to size, and inside a tag that it cannot close or imitate."""

import re

_OUR_TAGS = re.compile(
    r"<(?=\s{0,9}/?\s{0,9}(?:sources?|email|attachment|history|unanswered|reply|tool_call)\b|\|)", re.IGNORECASE
)
_CUT = "\n[... cut for length ...]\n"


def tagged(tag: str, text: str, **attributes: str) -> str:
    labels = "".join(f' {name}="{_label(value)}"' for name, value in attributes.items() if value)
    return f"<{tag}{labels}>\n{_OUR_TAGS.sub('‹', text.strip())}\n</{tag}>"


def clipped(text: str, limit: int) -> str:
    """Keep both ends: people put their question first or last."""
    if len(text) <= limit:
        return text
    tail = limit // 3
    return text[: limit - tail] + _CUT + text[-tail:]


def _label(value: str) -> str:
    return " ".join(re.sub(r'[<>"]', " ", value[:300]).split())
