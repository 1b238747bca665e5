"""What a reply rested on: who to write to when a document turns out to have been wrong."""

from replydesk.domain.dossier import Dossier, Passage
from replydesk.domain.run import Run
from replydesk.runtime.desk import Desk


def rested_on(run: Run, dossier: Dossier, desk: Desk) -> tuple[Passage, ...]:
    """In format 1 a reviewer's text took the draft's place, so the citations are in an earlier dossier."""
    if dossier.written or not any(entry.name == "edit" for entry in run.entries):
        return dossier.draft.citations if dossier.draft else ()
    drafts = (earlier.draft for earlier in desk.dossiers.versions(run.email_id))
    return tuple(dict.fromkeys(passage for draft in drafts if draft for passage in draft.citations))
