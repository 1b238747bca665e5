"""Makes the read model's rows from the records of one email or one thread. Nothing here reads or writes."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from sqlalchemy import Table

from replydesk.domain import ids
from replydesk.domain.backports import batched
from replydesk.domain.context import EmailContext
from replydesk.domain.outcomes import Reason
from replydesk.domain.run import Run, RunStatus
from replydesk.domain.text import without_surrogates
from replydesk.domain.thread import Thread
from replydesk.domain.ticket import Ticket
from replydesk.domain.unanswered import UNANSWERED, unanswered_questions
from replydesk.mail.secrets import HIDDEN, mask_secrets
from replydesk.readmodel import schema
from replydesk.readmodel.backfills import find_backfill
from replydesk.readmodel.citations import CitingReply
from replydesk.readmodel.records import ThreadRecords
from replydesk.readmodel.schema import TOKEN_COUNTS
from replydesk.readmodel.search_words import heading, words_in

Row = dict[str, Any]
Rows = dict[Table, list[Row]]

GONE = "gone"
"""The fingerprint of an email or a thread that was erased, or never existed."""
DAMAGED = "damaged"

_WORDS_PER_LIST = 1_000
"""A word list is written in one transaction with its rows in `words`, so it must stay well below DSQL's limit."""
_MAX_WORDS_PER_TEXT = 100_000
_MAX_WORDS = 300_000
"""These two bound what one sender can make us store. A novel has some 20,000 different words."""


def storable(text: str) -> str:
    """PostgreSQL refuses a zero byte in text, and no database takes half of a surrogate pair."""
    return without_surrogates(text.replace("\0", ""))


def email_fingerprint(run: Run | None) -> str:
    """Name a run's state. A failed attempt adds to the run's usage without raising its revision."""
    return GONE if run is None or run.erased else f"{run.revision}.{len(run.event.usage)}"


def thread_fingerprint(thread: Thread | None, ticket: Ticket) -> str:
    """Name a thread's state. A thread has no revision, so this is a hash of all its fields."""
    if thread is None:
        return GONE
    fields = json.dumps(dict(thread), default=lambda it: sorted(it) if isinstance(it, frozenset) else str(it))
    return f"{ticket.revision}.{ids.hash_parts(fields)}"


def email_rows(
    run: Run, context: EmailContext | None, mention_hashes: str | None, word_lists: Sequence[Row] = ()
) -> Rows:
    """Make an email's rows. `word_lists` are those that are stored for it now."""
    email_id, received_at = run.email_id, run.event.received_at
    about = {"email_id": email_id, "thread_id": run.thread_id, "received_at": received_at}
    is_answer = run.replied and run.reason not in (Reason.ASKED, Reason.CONFIRMING)
    email = about | {
        "customer_key": run.customer_key,
        "moved_at": run.moved_at,
        "status": run.status,
        "outcome": run.outcome,
        "reason": run.reason,
        "department": run.department,
        "release": run.release,
        "agent_answered": bool(is_answer and context and not context.staff_reply),
        "mention_hashes": mention_hashes,
    }
    proposal = context.proposal.hash if context and context.proposal else None
    call = about | {"ago": schema.ago(received_at), "reason": run.reason, "proposal": proposal}
    questions = unanswered_questions(context) if context and run.reason in UNANSWERED else ()
    rows: Rows = {
        schema.emails: [email],
        schema.token_usage: list(_token_usage(run)),
        schema.actions: [call | {"position": at} | dict(summary) for at, summary in enumerate(run.actions)],
        schema.questions: [
            about | {"position": at, "release": run.release, "text": mask_secrets(text)}
            for at, text in enumerate(questions)
        ],
    }
    return rows | (_set_aside_rows(run, context, word_lists) if run.status is RunStatus.ASIDE else {})


def thread_rows(records: ThreadRecords, replies: Iterable[CitingReply], word_lists: Sequence[Row] = ()) -> Rows:
    """Make a thread's rows. `word_lists` are those that are stored for it now."""
    thread, ticket = records.thread, records.ticket
    key, ago = {"thread_id": thread.thread_id}, schema.ago(thread.updated_at)
    last, backfill = thread.emails[-1] if thread.emails else None, find_backfill(records)
    name, subject = map(records.masked, (thread.customer_name or backfill.customer_name, thread.subject))
    row = key | {
        **dict(records.result),
        "customer": thread.customer and thread.customer.lower(),
        "department": thread.department,
        "status": thread.status,
        "assignee": ticket.assignee,
        "ago": ago,
        "last_email": last,
        "is_stale": last is not None and thread.is_stale(last),
        "needs_backfill": any(backfill),
        "heading": heading(thread.thread_id, thread.customer, name, subject),
    }
    cited = {(reply.email_id, passage.document) for reply in replies for passage in reply.citations}
    texts = (" ".join(records.runs), *(each.text for each in records.texts()))
    return {
        schema.threads: [row],
        schema.thread_emails: [key | {"email_id": email_id} for email_id in records.runs],
        schema.tags: [key | {"tag": tag} for tag in ticket.tags],
        schema.checks: [key | it.model_dump(include={"email_id", "is_right", "sampled", "at"}) for it in ticket.checks],
        schema.citations: [
            key
            | {
                "email_id": email_id,
                "document_hash": ids.hash_parts(document),
                "ago": schema.ago(records.runs[email_id].event.received_at),
            }
            for email_id, document in cited
        ],
        schema.word_lists: _word_lists(thread.thread_id, ago, texts, word_lists),
    }


def word_rows(word_list: Row) -> list[Row]:
    """Return the rows of `words` that a word list stands for."""
    shared = {"week": word_list["week"], "document_id": word_list["document_id"]}
    return [shared | {"word": word} for word in word_list["words"].split(" ")]


def _token_usage(run: Run) -> Iterator[Row]:
    about = {"email_id": run.email_id, "received_at": run.event.received_at, "release": run.release}
    for model in dict.fromkeys(used.model for used in run.event.usage):
        uses = [used for used in run.event.usage if used.model == model]
        yield about | {"model": model} | {name: sum(getattr(used, name) for used in uses) for name in TOKEN_COUNTS}


def _set_aside_rows(run: Run, context: EmailContext | None, word_lists: Sequence[Row]) -> Rows:
    ago, email = schema.ago(run.event.received_at), context.email if context else None
    address = (email.customer or email.sender) if email else None
    name, subject, text = map(mask_secrets, (email.customer_name, email.subject, email.text) if email else ("", "", ""))
    row = {"email_id": run.email_id, "ago": ago, "heading": heading(run.email_id, address, name, subject)}
    return {schema.set_aside: [row], schema.word_lists: _word_lists(run.email_id, ago, [text], word_lists)}


def _word_lists(document_id: str, ago: int, texts: Iterable[str], stored: Sequence[Row]) -> list[Row]:
    """Divide a document's words into lists.

    A stored list is kept if all its words still belong, so a new email in a thread writes only its new words.
    """
    words: set[str] = set()
    for text in texts:
        words.update(
            islice(_distinct(words_in(text.replace(HIDDEN, " "))), min(_MAX_WORDS_PER_TEXT, _MAX_WORDS - len(words)))
        )
    week = schema.week(ago)
    kept = [each for each in stored if each["week"] == week and words.issuperset(each["words"].split(" "))]
    words.difference_update(*(each["words"].split(" ") for each in kept))
    return kept + [
        {"document_id": document_id, "digest": ids.hash_parts(str(week), joined), "week": week, "words": joined}
        for joined in map(" ".join, batched(sorted(words), _WORDS_PER_LIST))
    ]


def _distinct(words: Iterable[str]) -> Iterator[str]:
    seen = set()
    for word in words:
        if word not in seen:
            seen.add(word)
            yield word
