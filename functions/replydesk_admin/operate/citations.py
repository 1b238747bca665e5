"""Finds the replies that cited a document, which shows whom to write to if the document turns out to be wrong."""

import difflib
import unicodedata
from collections.abc import Iterable, Iterator
from datetime import datetime

from replydesk.domain.context import EmailContext
from replydesk.domain.run import Run
from replydesk.readmodel import lists
from replydesk.readmodel.citations import CitingReply, cited_passages, citing_replies, own_reply, was_replied_to
from replydesk.readmodel.records import read_records
from replydesk.runtime.services import Services
from replydesk_admin.operate import answers, views
from replydesk_admin.operate.emails import email_summary
from replydesk_admin.operate.spreadsheet import csv_file

MAX_CSV_ROWS = 500
"""The rows in one CSV file. Each row may cost a read from S3, and a hosted request must end within 30 seconds."""

_COLUMNS = ("received_at", "customer", "subject", "reply", "written_by", "outcome", "reason", "thread_id", "email_id")


def emails_citing(
    services: Services, document: str, since: datetime | None = None, until: datetime | None = None
) -> list[str]:
    """Return the ids of the emails whose reply cited a document, newest first.

    The document does not have to exist any more. A reply counts even if we do not know whether it was sent.
    """
    return lists.emails_citing(services, _normalize_path(document), since, until)


def list_replies(services: Services, email_ids: Iterable[str], document: str) -> Iterator[views.Reply]:
    """Yield the reply to each of these emails, with its citations of `document`."""
    path = _normalize_path(document)
    for run in services.runs.get_many(email_ids):
        context = services.contexts.of(run)
        for reply in _replies_to(run, context, services):
            if citations := [passage for passage in reply.citations if passage.document == path]:
                yield views.Reply(
                    **dict(email_summary(run, services, context)),
                    reply=reply.text,
                    written_by=reply.written_by,
                    citations=citations,
                )
                break


def _replies_to(run: Run, context: EmailContext, services: Services) -> Iterator[CitingReply]:
    """Yield the email's own reply, and then any that staff wrote from its draft, which takes reading the thread."""
    if was_replied_to(run):
        yield own_reply(run, context, services)
    if thread := services.threads.of(run):
        records = read_records(thread, services.tickets.get(thread.thread_id), services)
        yield from (reply for reply in citing_replies(records, services) if reply.email_id == run.email_id)


def cited_saved_answers(services: Services, run: Run) -> list[tuple[answers.AnswerView, str]]:
    """Return the saved answers that an email's sent reply cited, each with the text that was cited.

    A draft that was never sent does not count, since it may cite the nearest answer however unrelated that is. Answers
    that have been removed since are left out.
    """
    context = services.contexts.of(run)
    cited = cited_passages(run, context, services) if run.replied and not context.staff_reply else ()
    texts = {passage.document: passage.text for passage in cited}
    saved = {each.document: each for each in answers.list_answers(services)}
    return [(saved[document], text) for document, text in texts.items() if document in saved]


def as_csv(rows: Iterable[views.Reply]) -> bytes:
    cells = ([fields[name] or "" for name in _COLUMNS] for fields in (row.model_dump(mode="json") for row in rows))
    return csv_file([_COLUMNS, *cells])


def unknown_document_message(services: Services, document: str) -> str | None:
    """Return a message that suggests the closest path if the live release lacks this document, and otherwise None."""
    paths, path = [each.document for each in list_documents(services)], _normalize_path(document)
    if path in paths:
        return None
    near = [each for each in paths if path and path.casefold() in each.casefold()]
    near = near or difflib.get_close_matches(path.lower(), paths, 1)
    return f"The live release has no document {path!r}." + (f" Did you mean {near[0]!r}?" if near else "")


def list_documents(services: Services) -> list[views.DocumentSummary]:
    """List the live release's documents, sorted by path."""
    live = services.releases.live()
    documents = sorted(live.library.documents, key=lambda document: document.path) if live else []
    return [
        views.DocumentSummary(document=each.path, title=each.title, folder=each.folder, passages=len(each.passages))
        for each in documents
    ]


def _normalize_path(document: str) -> str:
    return unicodedata.normalize("NFC", document.strip())
