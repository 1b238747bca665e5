"""The act step makes one approved call, at most once, and stores its result. It may not call a model or send mail.

Each call of a proposal is a message of its own, so its result is committed before the next call is claimed. When act
hands over, it leaves waiting calls as they are. Escalate gives the thread to staff, after which no call can be claimed,
and only then works out which calls were made.

A call that staff run themselves needs no reply to follow it, so only its own claim and the daily limits can stop it.
"""

from replydesk.actions import proposals, warnings
from replydesk.domain.actions import Action, Proposal
from replydesk.domain.context import EmailContext
from replydesk.domain.errors import PermanentError, StepError, TransientError, UserError
from replydesk.domain.events import (
    ActionApproved,
    ContextRetrieved,
    EmailEvent,
    EscalationRequested,
    Finished,
    StaffActionConfirmed,
    StaffActionEnded,
)
from replydesk.domain.outcomes import Reason
from replydesk.domain.tasks import StaffNoticeDue
from replydesk.domain.thread import Claim
from replydesk.mail.cards import mask_cards
from replydesk.runtime import limits
from replydesk.runtime.runner import Step, hand_over
from replydesk.runtime.services import Services
from replydesk.threads import policy
from replydesk.threads.merging import merge_into_newer
from replydesk.tools.functions import Functions
from replydesk.tools.results import ActionResult
from replydesk.tools.source import FunctionSource

_OVERTAKEN = (
    "The customer wrote again before all that you approved had run, so the rest will not. "
    "Their newer email is dealt with together with this one."
)
_STOPPED = {
    Reason.ACTION_LIMIT: Reason.ACTION_LIMIT.meaning,
    Reason.ACTION_CHANGED: Reason.ACTION_CHANGED.meaning,
    Reason.ACTION_REPEATED: Reason.ACTION_REPEATED.meaning,
    Reason.ACTION_NOT_DONE: "A fault stopped it before it could run.",
}


def act(
    event: ActionApproved | StaffActionConfirmed, services: Services
) -> ActionApproved | ContextRetrieved | EscalationRequested | Finished | StaffActionEnded:
    """Make the next call that was approved for the agent, or the one that a staff member confirmed."""
    if isinstance(event, StaffActionConfirmed):
        return _act_for_staff(event, services)
    return _act_for_agent(event, services)


def rescue(event: ActionApproved | StaffActionConfirmed, services: Services, error: StepError) -> EmailEvent:
    """After act has failed for good, hand the agent's email over, or end staff's call as not run or as unknown."""
    if isinstance(event, ActionApproved):
        return hand_over(event, services, error)
    proposal = services.contexts.get(event).proposal
    assert proposal, "staff's call is stored with its run"
    if services.threads.get(event.thread_id) and services.threads.stop_staff_action(event.thread_id, proposal.key(0)):
        reason = error.reason if error.reason in _STOPPED else Reason.ACTION_NOT_DONE
        return _end_for_staff(event, proposal.ended(0, "void", _STOPPED[reason]), reason, services)
    return _end_for_staff(event, proposal.ended(0, "unknown", str(error)), Reason.ACTION_UNKNOWN, services)


def _act_for_agent(
    event: ActionApproved, services: Services
) -> ActionApproved | ContextRetrieved | EscalationRequested | Finished:
    """Make the proposal's next call, unless the thread has moved on since it was approved."""
    context = services.contexts.get(event)
    proposal = context.proposal
    assert proposal, "only a run with a proposal reaches act"
    assert proposal.approved_by, "only an approved proposal reaches act"
    at = proposal.waiting[0]
    settings = services.settings(event.release)
    action, source = _deployed_action(proposal, services.functions(settings))
    # An action is pointless if its result cannot be sent. The claim below checks the thread.
    if blocker := policy.why_not_reply(settings, reply_flags=services.flags.reply_flags(event.customer_key)):
        return event.escalate(*blocker)
    match _claim(event, context, proposal, services):
        case Claim.WON | Claim.ALREADY_CLAIMED as claim:
            _require_not_erased(event, services)
            called = _call(context, proposal, action, source, services, is_first=claim is Claim.WON)
        case Claim.OVERTAKEN:
            if at and (thread := services.threads.get(event.thread_id)) and thread.owner:
                # Staff may have been handed the newer email before the previous call had its result, so tell them now.
                return event.escalate(Reason.HUMAN_OWNED)
            _tell_approver(event, proposal, services)
            return merge_into_newer(proposals.store_proposal(event, context, proposal.closed(), services), services)
        case _:
            return event.escalate(Reason.HUMAN_OWNED, "A person took the thread after the action was proposed.")
    return _store_result(
        event, context, proposal.ended(at, called.status, mask_cards(called.text), services.now()), at, services
    )


def _act_for_staff(event: StaffActionConfirmed, services: Services) -> StaffActionEnded:
    context = services.contexts.get(event)
    proposal = context.proposal
    assert proposal, "staff's call is stored with its run"
    action, source = _deployed_action(proposal, services.functions(services.settings(event.release)))
    is_first = _claim_for_staff(event, context, proposal, services)
    called = _call(context, proposal, action, source, services, is_first=is_first)
    reason = {"done": Reason.ACTION_DONE, "unknown": Reason.ACTION_UNKNOWN}.get(called.status, Reason.ACTION_NOT_DONE)
    return _end_for_staff(
        event, proposal.ended(0, called.status, mask_cards(called.text), services.now()), reason, services
    )


def _claim_for_staff(
    event: StaffActionConfirmed, context: EmailContext, proposal: Proposal, services: Services
) -> bool:
    """Claim staff's call. Returns False if it was claimed before, and raises PermanentError if it must not be made."""
    threads, key, customer = services.threads, proposal.key(0), context.email.customer
    thread = threads.get(event.thread_id)
    if thread is None or thread.customer != customer:
        raise PermanentError("The action is not for the thread's customer")
    if key in thread.claimed_calls:
        return False
    try:
        rate_limit = _count_call(event, context, proposal, services)
    except PermanentError:
        # Another delivery of this message may be the one that reached the limit.
        if threads.stop_staff_action(event.thread_id, key):
            raise
        return False
    if threads.claim_staff_action(event.thread_id, event.email_id, customer, key):
        return True
    rate_limit.undo()
    if threads.stop_staff_action(event.thread_id, key):
        raise PermanentError("The call was stopped, or nobody confirmed it")
    return False


def _end_for_staff(
    event: StaffActionConfirmed, ended: Proposal, reason: Reason, services: Services
) -> StaffActionEnded:
    stored = proposals.store_proposal(event, services.contexts.get(event), ended, services)
    return stored.then(StaffActionEnded, reason=reason)


def _deployed_action(proposal: Proposal, functions: Functions) -> tuple[Action, FunctionSource]:
    """The deployed action for the next call. All waiting calls are checked, so that a deploy cannot leave a proposal
    half done.
    """
    try:
        actions = functions.actions()
    except UserError as error:
        raise PermanentError(str(error), Reason.ACTION_CHANGED) from error
    calls = [proposal.calls[at] for at in proposal.waiting]
    for call in calls:
        if call.name not in actions or actions[call.name][0].signature != call.signature:
            remedy = "After a change to actions.py, both deploy and publish."
            raise PermanentError(f"{call.name} is missing or has other parameters. {remedy}", Reason.ACTION_CHANGED)
    return actions[calls[0].name]


def _claim(event: ActionApproved, context: EmailContext, proposal: Proposal, services: Services) -> Claim:
    """Count the call toward its daily limits, and claim it on the thread."""
    at = proposal.waiting[0]
    thread = services.threads.get(event.thread_id)
    if thread and thread.customer != context.email.customer:
        # The context was written by draft, which also runs the company's code. Draft cannot write the thread, so the
        # thread's customer is the one to trust.
        raise PermanentError("The action is not for the thread's customer")
    if thread and proposal.key(at) in thread.claimed_calls:
        return Claim.ALREADY_CLAIMED
    rate_limit = _count_call(event, context, proposal, services)
    claim = services.threads.claim_action(event.thread_id, event.email_id, proposal.email_id, proposal.key(at))
    if claim is not Claim.WON:
        rate_limit.undo()
    return claim


def _require_not_erased(event: ActionApproved, services: Services) -> None:
    """An erasure deletes the thread's claims, and a slow worker may then store the thread again without them. So a
    claim proves nothing unless the email still exists after it.
    """
    if (run := services.runs.get(event.email_id)) is None or run.erased:
        raise PermanentError("The email has been deleted")


def _count_call(
    event: ActionApproved | StaffActionConfirmed, context: EmailContext, proposal: Proposal, services: Services
) -> limits.RateLimit:
    """Count the next call toward its daily limits. Raises PermanentError at a limit, or for an unseen repeat."""
    if warnings.has_unseen_repeat(event, proposal, services):
        raise PermanentError("The same call was approved elsewhere at the same time", Reason.ACTION_REPEATED)
    name = proposal.calls[proposal.waiting[0]].name
    rate_limit = limits.RateLimit.for_action(name, context.email, services.settings(event.release), services)
    if limit := rate_limit.take():
        raise PermanentError(limit, Reason.ACTION_LIMIT)
    return rate_limit


def _call(
    context: EmailContext,
    proposal: Proposal,
    action: Action,
    source: FunctionSource,
    services: Services,
    *,
    is_first: bool,
) -> ActionResult:
    """Make the claimed call. Only an idempotent one is ever made again, or retried when its result is unknown."""
    if not (is_first or action.idempotent):
        raise TransientError("The call was claimed, and its ending was not stored", Reason.ACTION_UNKNOWN)
    at = proposal.waiting[0]
    repeats = f"action#repeated#{proposal.key(at)}"
    if not is_first:
        services.counters.increment(repeats, services.now())
    called = source.act(proposal.calls[at], str(context.email.customer), proposal.key(at))
    # If the claim's winner is slow, a second delivery's repeat can reach the company's system before its own call does.
    if called.status != "done" and action.idempotent and (not is_first or services.counters.values([repeats])):
        # A repeated call counts only if it succeeds. It may be refused just because the first call worked.
        called = called._replace(status="unknown")
    if called.status == "unknown" and action.idempotent and not called.final:
        raise TransientError(f"{action.name} {called.log_summary}", Reason.ACTION_UNKNOWN)
    return called


def _store_result(
    event: ActionApproved, context: EmailContext, proposal: Proposal, at: int, services: Services
) -> ActionApproved | ContextRetrieved | EscalationRequested:
    """Store a call's result, and go on to the next call, to draft to tell the customer, or to a person."""
    status = proposal.calls[at].status
    if status == "done" and proposal.waiting:
        return proposals.store_proposal(event, context, proposal, services)
    event = proposals.store_proposal(event, context, proposal.closed(), services)
    if status in ("done", "refused"):
        return event.then(ContextRetrieved)
    return event.escalate(Reason.ACTION_UNKNOWN if status == "unknown" else Reason.ACTION_CHANGED)


def _tell_approver(event: ActionApproved, proposal: Proposal, services: Services) -> None:
    """Tell the staff member who approved the proposal that a newer email has stopped it."""
    if proposal.approval == "staff":
        settings, approver = services.settings(event.release), str(proposal.approved_by)
        to = settings.staff_address(approver, event.department)
        services.queues.send(StaffNoticeDue(email_id=event.email_id, to=to, text=_OVERTAKEN))


handler = Step(act, rescue)
