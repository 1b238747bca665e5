"""Works out which documents are behind the replies that a thread's customer got.

A reply rests on a draft's sources whether the agent sent the draft, a reviewer edited it, or staff wrote their own
reply from it. Staff may take a draft with "Use in my reply" or paste it into their mail program, and neither leaves a
record, so such a reply is recognised by its wording.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from replydesk.domain.context import EmailContext, Passage
from replydesk.domain.outcomes import Reason
from replydesk.domain.run import Run
from replydesk.readmodel.records import ThreadRecords
from replydesk.readmodel.search_words import split_words
from replydesk.runtime.services import Services
from replydesk.store.bucket import Missing
from replydesk.threads.transcript import MAX_TURN_LENGTH

_MIN_SHARED = 1 / 3
"""The share of the shorter text's phrases that a reply and a draft must have in common.

It is low, because staff edit drafts, and to list one customer too many does less harm than to miss one.
"""
_MIN_PHRASES = 6
"""A reply with fewer phrases is measured as if it had this many, so that a shared greeting is not enough."""


class CitingReply(NamedTuple):
    """A reply that was sent, or may have been, with the sources of the draft behind it."""

    email_id: str
    """The customer's email that the draft was written for."""
    text: str
    written_by: str | None
    citations: Sequence[Passage]


def citing_replies(records: ThreadRecords, services: Services) -> Iterator[CitingReply]:
    for email_id, context in records.contexts.items():
        if was_replied_to(run := records.runs[email_id]):
            with suppress(Missing, ValueError):
                yield own_reply(run, context, services)
    yield from _replies_from_unsent_drafts(records, services)


def was_replied_to(run: Run) -> bool:
    """Whether the run's own reply left, or may have."""
    return run.replied or run.reason is Reason.SEND_UNKNOWN


def own_reply(run: Run, context: EmailContext, services: Services) -> CitingReply:
    """Return the reply that the run itself sent: the agent's draft, or a reviewer's text in its place."""
    editor = next((entry.by for entry in run.entries if entry.name == "edit"), None)
    written_by = context.staff_reply.by if context.staff_reply else editor
    return CitingReply(run.email_id, context.reply_text or "", written_by, cited_passages(run, context, services))


def cited_passages(run: Run, context: EmailContext, services: Services) -> tuple[Passage, ...]:
    """Return the passages that the agent's draft for an email cited.

    In run format 1, a reviewer's edit replaced the draft, so the citations are in an earlier version of the context.
    """
    if context.staff_reply or not any(entry.name == "edit" for entry in run.entries):
        return context.draft.citations if context.draft else ()
    drafts = (earlier.draft for earlier in services.contexts.versions(run.email_id))
    return tuple(dict.fromkeys(passage for draft in drafts if draft for passage in draft.citations))


def _replies_from_unsent_drafts(records: ThreadRecords, services: Services) -> Iterator[CitingReply]:
    """Yield staff's replies that were made from a draft.

    A reply is listed once for each document, under the draft that it is most like.
    """
    all_clears = {email_id for email_id, run in records.runs.items() if run.is_all_clear}
    sent = records.thread.staff_emails - records.thread.refused - all_clears
    replies = {email_id: context for email_id, context in records.contexts.items() if email_id in sent}
    drafts = [(draft, _phrases(draft.text)) for draft in _unsent_drafts(records, services)] if replies else []
    for email_id, context in replies.items() if drafts else ():
        text, sent_at = context.email.new_text, records.runs[email_id].event.received_at
        author, phrases = context.staff_reply.by if context.staff_reply else context.email.sender, _phrases(text)
        likeness = [
            (len(phrases & its) / max(1, min(len(its), max(len(phrases), _MIN_PHRASES))), draft)
            for draft, its in reversed(drafts)
            if records.runs[draft.email_id].event.received_at <= sent_at
        ]
        listed: set[str] = set()
        for shared, draft in sorted(likeness, key=lambda each: -each[0]):
            if shared >= _MIN_SHARED and (new := [each for each in draft.citations if each.document not in listed]):
                listed.update(each.document for each in new)
                yield CitingReply(draft.email_id, text, author, new)


def _unsent_drafts(records: ThreadRecords, services: Services) -> Iterator[CitingReply]:
    """Yield each draft that staff could have taken: one that the agent did not send, or that of a rerun."""
    for email_id in filter(records.contexts.__contains__, records.thread.emails):
        context = records.contexts[email_id]
        if context.draft and not was_replied_to(records.runs[email_id]):
            yield CitingReply(email_id, context.reply_text or "", None, context.draft.citations)
        with suppress(ValueError):  # A damaged rerun must not keep its thread out of the lists.
            if (rerun := services.contexts.rerun(email_id)) and rerun.drafted and (draft := rerun.drafted.draft):
                yield CitingReply(email_id, draft.text, None, draft.citations)


def _phrases(text: str) -> set[tuple[str, ...]]:
    """Return every run of three words in a text."""
    words = split_words(text[:MAX_TURN_LENGTH])
    return set(zip(words, words[1:], words[2:], strict=False))
