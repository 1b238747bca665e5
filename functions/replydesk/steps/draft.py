"""Draft writes a reply from the passages and checks it. It runs the model, and so has no right to send mail."""

from replydesk.domain import tokens
from replydesk.domain.dossier import Dossier, Drafted
from replydesk.domain.events import ContextRetrieved, EscalationRequested, ReplyDrafted, ReviewRequested
from replydesk.domain.outcomes import Reason
from replydesk.runtime.desk import Desk
from replydesk.runtime.runner import Step
from replydesk.store.releases import Release


def draft(event: ContextRetrieved, desk: Desk) -> ReplyDrafted | ReviewRequested | EscalationRequested:
    dossier = desk.dossiers.get(event)
    release = desk.releases.get(str(event.release))
    drafted = _write(dossier, release, release.settings.known_department(event.department), desk)
    dossier = dossier.model_copy(update={"draft": drafted.draft, "note": drafted.note})
    event = desk.dossiers.put(event, dossier).spending(drafted.usage)
    if drafted.reason or not drafted.draft:
        return event.escalate(drafted.reason or Reason.NO_ANSWER)
    match release.settings.mode(event.department):
        case "suggest":
            return event.escalate(Reason.SUGGEST)
        case "review":
            return event.then(ReviewRequested, secret=tokens.new_secret())
        case "auto":
            return event.then(ReplyDrafted)


def _write(dossier: Dossier, release: Release, department: str, desk: Desk) -> Drafted:
    # Imported here, so that each kind of desk loads only its own models.
    if release.settings.model:
        from replydesk.models.drafting.loop import write

        tools = desk.tools_file if desk.tools_file and desk.tools_file.is_file() else None
        return write(dossier, release.settings, release.library, department, tools)
    from replydesk_ops.keyless.quoting import quote

    return quote(dossier, release.settings, release.library)


handler = Step(draft)
