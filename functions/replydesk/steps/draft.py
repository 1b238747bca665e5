"""Draft writes a reply from the passages and checks it. It runs the model, and so has no right to send mail."""

from replydesk.conversation import approvals, proposing
from replydesk.domain import tokens
from replydesk.domain.events import ActionApproved, ContextRetrieved, EscalationRequested, ReplyDrafted, ReviewRequested
from replydesk.domain.outcomes import Reason
from replydesk.runtime.desk import Desk
from replydesk.runtime.runner import Step


def draft(event: ContextRetrieved, desk: Desk) -> ActionApproved | ReplyDrafted | ReviewRequested | EscalationRequested:
    dossier = desk.dossiers.get(event)
    release = desk.releases.get(event.release)
    if dossier.proposal:
        # Its calls have ended. A person who took the thread meanwhile must hear how, even if the customer wrote again.
        if (thread := desk.threads.get(event.thread_id)) and thread.person:
            return event.escalate(Reason.HUMAN_OWNED)
    elif confirmed := approvals.confirmed(event, dossier, release.settings, desk):
        return proposing.take_up(event, dossier, confirmed, desk)
    drafted = desk.models.draft(dossier, release, release.settings.known_department(event.department), desk.tools_file)
    dossier = dossier.model_copy(update={"draft": drafted.draft, "note": drafted.note})
    if drafted.calls and not drafted.reason:
        return proposing.propose(event, dossier, drafted.calls, desk)
    event = desk.dossiers.put(event, proposing.with_results(dossier))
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
