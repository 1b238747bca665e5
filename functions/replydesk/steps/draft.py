"""Draft writes a reply from the passages and checks it. It runs the model, and so has no right to send mail."""

from replydesk.domain import tokens
from replydesk.domain.events import ContextRetrieved, EscalationRequested, ReplyDrafted, ReviewRequested
from replydesk.domain.outcomes import Reason
from replydesk.runtime.desk import Desk
from replydesk.runtime.runner import Step


def draft(event: ContextRetrieved, desk: Desk) -> ReplyDrafted | ReviewRequested | EscalationRequested:
    dossier = desk.dossiers.get(event)
    release = desk.releases.get(event.release)
    drafted = desk.models.draft(dossier, release, release.settings.known_department(event.department), desk.tools_file)
    dossier = dossier.model_copy(update={"draft": drafted.draft, "note": drafted.note})
    event = desk.dossiers.put(event, dossier)
    if drafted.reason or not drafted.draft:
        return event.escalate(drafted.reason or Reason.NO_ANSWER)
    match release.settings.mode(event.department):
        case "suggest":
            return event.escalate(Reason.SUGGEST)
        case "review":
            return event.then(ReviewRequested, secret=tokens.new_secret())
        case "auto":
            return event.then(ReplyDrafted)


handler = Step(draft)
