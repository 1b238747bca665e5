"""The replies that rested on a document: who to write to when a policy turns out to have been wrong."""

import unicodedata
from collections.abc import Iterator
from datetime import datetime

from replydesk.domain.outcomes import Reason
from replydesk.domain.run import Shelf
from replydesk.runtime.desk import Desk
from replydesk_admin.operate import views
from replydesk_admin.operate.emails import email_summary


def replies_citing(
    desk: Desk, document: str, since: datetime | None = None, until: datetime | None = None
) -> Iterator[views.Reply]:
    """Newest first, fetched as they are consumed. The document need not exist any more.

    A reply that may or may not have left is listed too, with its reason `send_unknown`.
    """
    path = unicodedata.normalize("NFC", document.strip())
    for run in desk.runs.on_shelf(Shelf.DONE, since, until, newest_first=True):
        if not run.replied and run.reason is not Reason.SEND_UNKNOWN:
            continue
        dossier = desk.dossiers.of(run)
        if dossier.draft and (cited := [passage for passage in dossier.draft.citations if passage.document == path]):
            written, summary = dossier.written, dict(email_summary(run, desk, dossier))
            text, by = (written.text, written.by) if written else (dossier.draft.text, None)
            yield views.Reply(**summary, reply=text, written_by=by, citations=cited)


def list_documents(desk: Desk) -> list[views.Document]:
    """Those of the live release, by path."""
    live = desk.releases.live()
    documents = sorted(live.library.documents, key=lambda document: document.path) if live else []
    return [
        views.Document(document=each.path, title=each.title, folder=each.folder, passages=len(each.passages))
        for each in documents
    ]
