"""The retrieve step adds the email to its thread, and finds passages for all that is unanswered in the thread."""

from collections.abc import Sequence

from replydesk.domain.context import Triage
from replydesk.domain.errors import TransientError
from replydesk.domain.events import ContextRetrieved, EmailRouted, EscalationRequested
from replydesk.domain.outcomes import Reason
from replydesk.domain.settings import Settings
from replydesk.domain.thread import MAX_UNANSWERED
from replydesk.domain.ticket import Ticket
from replydesk.mail.secrets import masked_turn
from replydesk.runtime import coldstart
from replydesk.runtime.runner import Step
from replydesk.runtime.services import Services
from replydesk.tasks.registry import run_task
from replydesk.threads import answering, policy, rules
from replydesk.threads.transcript import read_transcript, turn_of

_PROCEDURES_PER_DRAFT = 3
"""The most procedures that a draft is given. Those picked for the newest email come first."""


def retrieve(event: EmailRouted, services: Services) -> ContextRetrieved | EscalationRequested:
    context = services.contexts.get(event)
    thread = services.threads.join(event, context.email, services.now())
    if len(thread.emails) > 1 or thread.staff_emails:
        services.tickets.change(thread.thread_id, Ticket.woken)
    release = services.releases.get(event.release)
    event = event.with_fields(department=thread.department)
    if blocker := policy.why_not_reply(release.settings, thread=thread, before_drafting=True):
        return event.escalate(*blocker)
    waiting = thread.unanswered(event.email_id)
    if len(waiting) > MAX_UNANSWERED:
        return event.escalate(Reason.TOO_MANY_EMAILS)

    transcript = read_transcript(thread, services, before=event.email_id, secret_hashes=context.triage.secret_hashes)
    if any(isinstance(run.event, EscalationRequested) for run in transcript.runs.values() if run.email_id in waiting):
        # An earlier email is on its way to staff, who do not own the thread yet. Our reply must not cover that one.
        return event.escalate(Reason.HUMAN_OWNED)
    turns = (*transcript.turns, masked_turn(turn_of(event, context), transcript.secret_hashes))
    unanswered = tuple(turn for turn in turns if turn.email_id in waiting)
    if any(call.status == "unknown" for turn in unanswered if turn.proposal for call in turn.proposal.calls):
        # An earlier email's call is claimed and has no result yet. The reply must say how it ended, so wait. No further
        # call can be claimed, now that this email has joined.
        raise TransientError("An action for an earlier email has no result yet", Reason.ACTION_UNKNOWN)
    history = tuple(turn for turn in turns if turn.email_id not in waiting)
    # If the reply will have people in Cc, the model is not shown the customer's other threads.
    is_shared = release.settings.wants_cc(context.email) and not (transcript.used_other_threads or transcript.look_ups)
    found = {
        "triage": _with_carried_over(context.triage, transcript.triages, release.settings),
        "earlier_threads": () if is_shared else context.earlier_threads,
        "history": history,
        "unanswered": unanswered,
        "look_ups": transcript.look_ups,
        "cited_before": transcript.cited,
        "replies_left": thread.replies_left(release.settings),
    }
    department = release.settings.known_department(thread.department)
    context = answering.with_passages(context.model_copy(update=found), release, department, services)
    rules.apply_rules(event, context, release.settings, services)
    return services.contexts.put(event, context).then(ContextRetrieved)


def _with_carried_over(triage: Triage, earlier: Sequence[Triage], settings: Settings) -> Triage:
    """Add the procedures of the thread's earlier emails, and the rules that hold the thread for review.

    A follow-up such as "Here is the photo" would match none of them by itself.
    """
    matched = settings.rules_named({name for each in earlier for name in each.rules})
    names = dict.fromkeys((*triage.rules, *(rule.name for rule in matched if rule.then == "review")))
    procedures = dict.fromkeys(name for each in (triage, *reversed(earlier)) for name in each.procedures)
    return triage.model_copy(update={"rules": tuple(names), "procedures": tuple(procedures)[:_PROCEDURES_PER_DRAFT]})


coldstart.preload("replydesk.knowledge.search", "replydesk.llm.embedding")
handler = Step(retrieve, tasks=run_task)
