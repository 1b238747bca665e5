"""Act makes one approved call, at most once, and stores its ending. It can neither call a model nor send mail.

Each call of a list is a message of its own, so its ending is committed before the next is claimed. A hand-over leaves
a waiting call as it is: escalate closes the thread to claims, and only then is it sure which were made.
"""

from replydesk.company.actions import Called, call_action, describe_actions
from replydesk.conversation import limits, proposals
from replydesk.domain.actions import Action, Proposal
from replydesk.domain.chores import StaffAnswerDue
from replydesk.domain.dossier import Dossier
from replydesk.domain.errors import PassingFault, PermanentFault, UserError
from replydesk.domain.events import ActionApproved, ContextRetrieved, EscalationRequested, Finished
from replydesk.domain.outcomes import Outcome, Reason
from replydesk.domain.thread import Claim
from replydesk.mail.cards import mask_cards
from replydesk.runtime.desk import Desk
from replydesk.runtime.runner import Step

_OVERTAKEN = (
    "The customer wrote again before all that you approved had run, so the rest will not. "
    "Their newer email is dealt with together with this one."
)


def act(event: ActionApproved, desk: Desk) -> ActionApproved | ContextRetrieved | EscalationRequested | Finished:
    """Make the proposal's next call, unless the thread has moved on since it was approved."""
    dossier = desk.dossiers.get(event)
    proposal = dossier.proposal
    assert proposal, "only a run with a proposal reaches act"
    assert proposal.approved_by, "only an approved proposal reaches act"
    at = proposal.waiting[0]
    action = _deployed(proposal, desk)
    stops = desk.switches.stops(event.customer_key)
    if stops.paused or stops.suppressed:
        return event.escalate(Reason.PAUSED if stops.paused else Reason.SUPPRESSED)
    match _claim(event, dossier, proposal, desk):
        case Claim.WON:
            called = _call(dossier, proposal, desk)
        case Claim.HELD if action.idempotent:
            called = _call(dossier, proposal, desk)
            # Only a return settles a repeat. A refusal may be because the first call worked.
            called = called if called.status == "done" else called._replace(status="unknown")
        case Claim.HELD:
            raise PassingFault("The call was claimed, and its ending was not stored", Reason.ACTION_UNKNOWN)
        case Claim.OVERTAKEN:
            if at and (thread := desk.threads.get(event.thread_id)) and thread.person:
                # They may have been given the later email while a call had no ending yet.
                return event.escalate(Reason.HUMAN_OWNED)
            _tell_approver(event, proposal, desk)
            return proposals.record(event, dossier, proposal.closed(), desk).finish(Outcome.MERGED, Reason.OVERTAKEN)
        case _:
            return event.escalate(Reason.HUMAN_OWNED, "A person took the thread after the action was proposed.")
    if called.status == "unknown" and action.idempotent:
        raise PassingFault(f"{action.name} {called.trouble}", Reason.ACTION_UNKNOWN)
    return _ended(event, dossier, proposal.ended(at, called.status, mask_cards(called.text), desk.now()), at, desk)


def _deployed(proposal: Proposal, desk: Desk) -> Action:
    """The next call's action. All that wait are checked, so that a deploy does not leave a list half done."""
    try:
        actions = {action.name: action for action in describe_actions(desk.actions_file)} if desk.actions_file else {}
    except UserError as error:
        raise PermanentFault(str(error), Reason.ACTION_CHANGED) from error
    calls = [proposal.calls[at] for at in proposal.waiting]
    for call in calls:
        if call.name not in actions or actions[call.name].signature != call.signature:
            remedy = "After a change to actions.py, both deploy and publish."
            raise PermanentFault(f"{call.name} is missing or has other parameters. {remedy}", Reason.ACTION_CHANGED)
    return actions[calls[0].name]


def _claim(event: ActionApproved, dossier: Dossier, proposal: Proposal, desk: Desk) -> Claim:
    at = proposal.waiting[0]
    thread = desk.threads.get(event.thread_id)
    if thread and thread.customer != dossier.email.customer:
        # Draft wrote the dossier, and runs the company's tools. The thread is out of its reach.
        raise PermanentFault("The action is not for the thread's customer")
    if thread and proposal.key(at) in thread.acted:
        return Claim.HELD
    allowance = limits.Allowance.for_action(proposal.calls[at].name, dossier.email, desk.settings(event.release), desk)
    if limit := allowance.take():
        raise PermanentFault(limit, Reason.ACTION_LIMIT)
    claim = desk.threads.claim_action(event.thread_id, event.email_id, proposal.email_id, proposal.key(at))
    if claim is not Claim.WON:
        allowance.give_back()
    return claim


def _call(dossier: Dossier, proposal: Proposal, desk: Desk) -> Called:
    assert desk.actions_file, "the action was found in it"
    at = proposal.waiting[0]
    return call_action(desk.actions_file, proposal.calls[at], str(dossier.email.customer), proposal.key(at))


def _ended(
    event: ActionApproved, dossier: Dossier, proposal: Proposal, at: int, desk: Desk
) -> ActionApproved | ContextRetrieved | EscalationRequested:
    status = proposal.calls[at].status
    if status == "done" and proposal.waiting:
        return proposals.record(event, dossier, proposal, desk)
    event = proposals.record(event, dossier, proposal.closed(), desk)
    if status in ("done", "refused"):
        return event.then(ContextRetrieved)
    return event.escalate(Reason.ACTION_UNKNOWN if status == "unknown" else Reason.ACTION_CHANGED)


def _tell_approver(event: ActionApproved, proposal: Proposal, desk: Desk) -> None:
    if proposal.approval == "staff":
        settings, approver = desk.settings(event.release), str(proposal.approved_by)
        to = approver if settings.is_staff(approver) else settings.inbox(event.department)
        desk.queues.send(StaffAnswerDue(email_id=event.email_id, to=to, text=_OVERTAKEN))


handler = Step(act)
