"""The mail that asks staff to review a draft or an action.

Its Reply-To is our own address with the review's token, so that an answer comes to us and never goes to the customer.
"""

from collections.abc import Iterator, Sequence

from replydesk.actions import proposals
from replydesk.actions.warnings import ApprovalWarning, approval_warnings
from replydesk.domain import tokens
from replydesk.domain.actions import Proposal
from replydesk.domain.context import TOOL_PREFIX, EmailContext
from replydesk.domain.events import AwaitingReview, ReviewRequested
from replydesk.domain.outcomes import Reason
from replydesk.domain.settings import Settings
from replydesk.runtime import notifications
from replydesk.runtime.services import Services
from replydesk.threads import attachments, review, review_commands, staff_mail
from replydesk.threads.outbox import Outbox


def request_review(
    event: ReviewRequested, context: EmailContext, settings: Settings, services: Services
) -> AwaitingReview:
    """Mail the review request to the department's inbox, and return the state in which the run then waits."""
    proposal = context.proposal if event.reason is Reason.ACTION_REVIEW else None
    warnings = approval_warnings(event, proposal, services) if proposal else []
    waiting = event.then(AwaitingReview, since=services.now(), shown={each.key for each in warnings})
    send_review_mail(waiting, "Review", context, warnings, settings, services)
    return waiting


def command_help(review_address: str, services: Services) -> Iterator[str]:
    """The sections of a help mail that say what each command would do for the review with this address."""
    token = tokens.review_in(notifications.plus_tags([review_address]))
    run = services.runs.get(token.email_id) if token else None
    if run and isinstance(run.event, AwaitingReview):
        context = services.contexts.of(run)
        yield from _warning_sections(review.warnings_for(run, context, services))
        yield _help(run.event)
        yield from _actions([context.proposal])


def _help(waiting: AwaitingReview) -> str:
    return review_commands.ACTION_HELP if waiting.reason is Reason.ACTION_REVIEW else review_commands.DRAFT_HELP


def _why_sections(waiting: AwaitingReview, context: EmailContext) -> Iterator[str]:
    if waiting.reason is Reason.ACTION_REVIEW and context.proposal and context.proposal.why_staff:
        yield "== Why this needs you =="
        yield staff_mail.indented("\n".join(context.proposal.why_staff))
    elif review.reports_results(waiting, context):
        yield review.RESULT_NOT_TOLD


def _sources(context: EmailContext) -> Iterator[str]:
    cited = proposals.sources_for_reviewer(context)
    if not context.draft and context.look_ups:
        yield proposals.describe_look_ups(context.look_ups)
        cited = tuple(each for each in cited if not each.document.startswith(TOOL_PREFIX))
    if cited:
        yield staff_mail.sources_text(cited)


def _warning_sections(warnings: Sequence[ApprovalWarning]) -> Iterator[str]:
    if warnings:
        yield "== Before you approve =="
    for each in warnings:
        yield "\n".join(filter(None, [each.summary, staff_mail.indented(each.quote), f"See thread {each.thread_id}."]))


def _actions(proposed: Sequence[Proposal | None]) -> list[str]:
    calls = proposals.describe_for_staff(proposed)
    return ["== Actions ==", staff_mail.indented(calls)] if calls else []


def send_review_mail(
    waiting: AwaitingReview,
    label: str,
    context: EmailContext,
    warnings: Sequence[ApprovalWarning],
    settings: Settings,
    services: Services,
) -> None:
    """Mail a review request or a reminder. `label` starts the subject."""
    question, draft, sources = review_commands.HEADINGS
    sections = [
        review_commands.MARKER,
        _help(waiting),
        *_why_sections(waiting, context),
        *_warning_sections(warnings),
        *([staff_mail.indented(context.note)] if context.note else []),
        question,
        staff_mail.turns_text((*context.history, *context.unanswered), context.email.customer, settings),
        *attachments.unread_attachment_notes(context.unanswered),
        *_actions([*(turn.proposal for turn in context.unanswered), context.proposal]),
        *([draft, staff_mail.indented(context.draft.text)] if context.draft else []),
        sources,
        *_sources(context),
        f"Email {waiting.email_id}, thread {waiting.thread_id}",
    ]
    inbox, subject, approver = settings.inbox(waiting.department), context.email.subject, None
    if review.reports_results(waiting, context):
        # Whoever approved the actions may think that the matter is closed, so this mail must not look like a repeat.
        subject = f"Tell the customer the result: {subject}"
        approver = context.proposal.approved_by if context.proposal else None
    mail = staff_mail.mail_to_staff(
        "review",
        inbox,
        f"[{label}] {subject}",
        "\n\n".join(sections),
        settings,
        cc=tuple({settings.staff_address(approver, waiting.department)} - {inbox}),
        reply_to=tokens.review_address(settings.address, tokens.ReviewToken(waiting.email_id, waiting.secret)),
        files=attachments.pictures_for_staff(reversed(context.unanswered), services),
    )
    Outbox(services).to_staff(mail, waiting)
