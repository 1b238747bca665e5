"""Writes action calls into a reply: in a request to confirm, and in the report of their results.

Code writes this text, so that the customer's yes is to exactly what will run, whatever the model said above it.
"""

import re
from collections.abc import Iterable, Sequence

from replydesk.actions.records import LookedUpRecords
from replydesk.actions.wording import CallWording, on_one_line
from replydesk.domain.actions import Action, ActionCall, escape_invisible
from replydesk.domain.context import Draft, EmailContext
from replydesk.domain.settings import Settings

# A run of text up to a space, where a space in quotation marks does not count.
_WORD = re.compile(r'(?:"(?:[^"\\]|\\.)*+"|\S)+')
_INLINE_MARKUP = re.compile(r"[`*~|<>\[\]]|://")
_HEADING_OR_LIST_MARK = re.compile(r"#+|[-+]|\d+[.)]")


def summary_for_staff(call: ActionCall, context: EmailContext, settings: Settings, actions: Sequence[Action]) -> str:
    """The words to store with a new call. The company's own sentence wins over one that a connector gave."""
    labels = settings.phrases(None).labels
    if call.summary and call.name not in labels:
        return escape_invisible(call.summary)
    return CallWording(labels, LookedUpRecords(context.look_ups), actions).describe(call)


def confirmation_request(
    context: EmailContext, calls: Iterable[ActionCall], settings: Settings, actions: Sequence[Action]
) -> Draft:
    """Make the draft that lists the calls and asks for a yes, below any text that the model wrote."""
    above, phrases = context.draft, settings.phrases(context.triage.language)
    listed = "\n".join(_list_item(_for_customer(call, context, settings, actions)) for call in calls)
    text = "\n\n".join([*([above.text] if above else []), phrases.proposal, listed, phrases.confirm])
    return Draft(text=text, citations=above.citations if above else (), kind="proposal")


def with_results(context: EmailContext, settings: Settings, actions: Sequence[Action]) -> EmailContext:
    """Add to the draft each action result that it does not cite, so that the customer learns how every call ended."""
    if (draft := context.draft) is None or not context.unreported_calls:
        return context
    cited = [passage.text for passage in draft.citations]
    missing = [
        pair
        for pair in zip(context.unreported_calls, context.results, strict=True)
        if pair[1].text.strip() not in cited
    ]
    told = [
        f"{_list_item(on_one_line(_for_customer(call, context, settings, actions)))}\n"
        f"  {'✓' if call.status == 'done' else '✗'} {call.result}".rstrip()
        for call, _ in missing
    ]
    citations = (*draft.citations, *(source for _, source in missing))
    whole = draft.model_copy(update={"text": "\n\n".join([draft.text, *told]), "citations": citations})
    return context.model_copy(update={"draft": whole})


def _for_customer(call: ActionCall, context: EmailContext, settings: Settings, actions: Sequence[Action]) -> str:
    """The call's summary, unless the company has other labels for it in the customer's language."""
    records = LookedUpRecords(context.look_ups)
    theirs, ours = (
        CallWording(settings.phrases(language).labels, records, actions).describe(call)
        for language in (context.triage.language, None)
    )
    return call.summary if call.summary and theirs == ours else theirs


def _list_item(summary: str) -> str:
    heading, *details = (_WORD.sub(_as_text, line) for line in summary.split("\n"))
    return "\n".join([f"- {heading}", *(f"  - {line}" for line in details)])


def _as_text(word: re.Match[str]) -> str:
    """Put a word in a code span if Markdown could turn it into a link, or make part of it vanish from the reply."""
    is_markup = _INLINE_MARKUP.search(word[0]) or (word.start() == 0 and _HEADING_OR_LIST_MARK.fullmatch(word[0]))
    return "`" + word[0].replace("`", "\\u0060") + "`" if is_markup else word[0]
