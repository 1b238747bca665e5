"""Predicts what would become of a previewed email, from the last event that intake, retrieve or draft gave it."""

from replydesk.actions.wording import on_one_line, summary_of
from replydesk.domain.context import EmailContext
from replydesk.domain.events import ActionApproved, EscalationRequested, ParsedEvent, ReplyDrafted, ReviewRequested
from replydesk.domain.outcomes import Reason
from replydesk.domain.previews import Prediction, Result
from replydesk.domain.settings import Settings
from replydesk.threads.customer_mail import reply_mail

_FAILURES = (Reason.MODEL_ERROR, Reason.LOOK_UP_FAILED, Reason.FAULT)


def predict(event: ParsedEvent, context: EmailContext, settings: Settings) -> Prediction:
    result, reason = _result(event, context)
    department, proposal = getattr(event, "department", None), context.proposal
    rules = settings.rules_named(context.triage.rules) if result != "no_reply" else []
    assignee = next((rule.assign for rule in rules if rule.assign and not context.owner_address), None)
    goes_to = None
    if result == "hand_over" or reason is Reason.PARTLY_ANSWERED:
        goes_to = context.owner_address or assignee or settings.inbox(department)
    elif result in ("review", "approve"):
        goes_to = settings.inbox(department)
    details = (getattr(event, "detail", ""), context.note, *(proposal.why_staff if proposal else ()))
    citations = context.draft.citations if context.draft else ()
    return Prediction(
        result=result,
        reason=reason,
        details=tuple(dict.fromkeys(filter(None, details))),
        department=department,
        goes_to=goes_to,
        rules=tuple(rule.name for rule in rules),
        tags=tuple(dict.fromkeys(tag for rule in rules for tag in rule.tags)),
        assignee=assignee,
        procedures=context.triage.procedures if context.procedures else (),
        incident=context.incident.text if context.incident else None,
        actions=tuple(on_one_line(summary_of(call, context.look_ups)) for call in (proposal.calls if proposal else ())),
        reply=_reply(event, context, settings),
        sources=tuple(dict.fromkeys(it.title or it.document for it in citations if it not in context.binding_passages)),
    )


def _result(event: ParsedEvent, context: EmailContext) -> tuple[Result, Reason | None]:
    match event:
        case ReplyDrafted():
            return "confirm" if event.proposes else "reply", event.replied(context).reason
        case ReviewRequested():
            return "approve" if event.reason is Reason.ACTION_REVIEW else "review", event.reason
        case ActionApproved():
            return "run", None
        case EscalationRequested():
            return "failed" if event.reason in _FAILURES else "hand_over", event.reason
    return "no_reply", getattr(event, "reason", None)


def _reply(event: ParsedEvent, context: EmailContext, settings: Settings) -> str | None:
    if context.draft and isinstance(event, ReplyDrafted | ReviewRequested):
        return reply_mail(context, event.thread_id, settings, approved=isinstance(event, ReviewRequested)).text.strip()
    return context.draft.text if context.draft else None
