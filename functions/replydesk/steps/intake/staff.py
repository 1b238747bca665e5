"""Handles mail from staff: a command about a draft, their own answer to a customer, or a forward of a customer's mail.

A command counts only if it comes from an authenticated staff address and has the review's secret. What staff write
joins a transcript only if the customer was among its recipients.
"""

import secrets

from replydesk.domain import ids, tokens
from replydesk.domain.context import EmailContext
from replydesk.domain.errors import NewerFormat, TransientError, UserError
from replydesk.domain.events import (
    AwaitingReview,
    EmailParsed,
    EscalationRequested,
    Finished,
    ReviewRequested,
    StaffReplied,
)
from replydesk.domain.message import Email
from replydesk.domain.outcomes import Outcome, Reason
from replydesk.domain.run import Run
from replydesk.domain.settings import Settings
from replydesk.domain.tasks import StaffNoticeDue
from replydesk.mail import subjects
from replydesk.mail.attributions import attribution_ending, copied_headers
from replydesk.mail.composing import File
from replydesk.mail.quotes import opens_forward
from replydesk.mail.reading import read_attachments
from replydesk.runtime.services import Services
from replydesk.steps.intake import thread_matching
from replydesk.threads import review, review_commands

_MAX_LINES = 200
_NOT_UNDERSTOOD = "Your mail held no command that could be used, so nothing was sent or run."
_NOT_WITH_FILES = "`approve` cannot carry your files, so nothing was sent or run."
_DRAFT_CHANGED = (
    "The draft that your mail quotes has been changed, so nothing was sent. Put your version below `send`, "
    "or answer this mail with `approve` to send the draft as it was."
)
# Outlook's winmail.dat holds the whole mail, including the quoted review request, so it must not be passed on.
_WRAPPED = (
    "Your mail program wrapped the mail in winmail.dat, so nothing was sent. Send it again as HTML or plain text."
)
_NO_TOKEN = (
    "Your mail did nothing. To act on a draft, use Reply on its review request, and keep the address that it gives. "
    "To take a thread, answer the customer and copy this address."
)


def handle_staff_mail(
    event: EmailParsed, email: Email, settings: Settings, services: Services
) -> EscalationRequested | StaffReplied | Finished | None:
    """Handle the email if staff sent it.

    Returns None for anyone else, and for staff who write in as a customer would.
    """
    writer = email.customer or email.sender
    if not (writer and settings.is_company(writer) and event.envelope.verdicts.authentic) or email.why_unverified:
        return None
    # Behind a relay that rewrites From, the address is only what a header or a form claims.
    is_direct = writer == email.sender
    is_staff = is_direct and settings.is_staff(writer)
    if token := tokens.review_in(thread_matching.address_tags(event, email, settings)):
        # Someone who was removed from the console may still have review requests in their mailbox.
        may_review = is_staff and not services.access.was_removed(writer)
        return _apply_command(event, email, token, settings, services) if may_review else None
    outsiders = [to for to in email.others if not settings.is_company(to)]
    if is_direct and outsiders and _is_from_a_person(email, settings):
        return _record_staff_answer(event, email, outsiders, services)
    if email.customer and _is_forward(email):
        return _hand_over_forward(event, email, settings, services)
    return _answer_stray_mail(event, email, services) if is_staff else None


def _is_from_a_person(email: Email, settings: Settings) -> bool:
    """Whether a person wrote this mail, and not a contact form.

    A form may also send from our address and copy the customer, but it writes To us and cites no earlier mail.
    """
    is_to_us = any(map(settings.is_ours, email.recipients)) and not email.only_copied
    return bool(email.customer or email.references or not is_to_us)


def _is_forward(email: Email) -> bool:
    """Whether the email forwards another one, as an attachment or pasted in."""
    if review_commands.read_command(email.new_text):
        return False
    if subjects.is_forward(email.subject) or any(file.name.endswith((".eml", ".msg")) for file in email.attachments):
        return True
    lines = [line.lstrip("> ") for line in email.new_text.split("\n", _MAX_LINES)[:_MAX_LINES]]
    # A reply's quoted history looks just like pasted mail, so pasting counts only in an email that cites nothing.
    is_pasted = any(copied_headers(lines, number) or attribution_ending(lines, number) for number in range(len(lines)))
    return any(map(opens_forward, lines)) or (is_pasted and not email.references)


def _hand_over_forward(
    event: EmailParsed, email: Email, settings: Settings, services: Services
) -> EscalationRequested | Finished:
    """Hand over a colleague's forward, in a thread of its own. The customer is named only in the body, which we cannot
    trust.
    """
    thread_event, duplicate = thread_matching.record_message_id(
        event, ids.isolated_thread_id(event.email_id), email, services
    )
    if duplicate:
        return thread_event.finish(Outcome.DUPLICATE, Reason.DUPLICATE)
    return thread_event.with_fields(department=settings.default_department).escalate(Reason.FORWARDED)


def _answer_stray_mail(event: EmailParsed, email: Email, services: Services) -> Finished | None:
    """Answer staff who wrote to us about a customer's thread, or sent a command without a review's token."""
    about = next(
        (known for known in thread_matching.cited_ids(email, services) if known.customer_key != event.customer_key),
        None,
    )
    if about:
        event = event.then(thread_matching.InThread, thread_id=about.thread_id, customer_key=about.customer_key)
    if about or review_commands.read_command(email.new_text):
        return _explain(event, email, _NO_TOKEN, Reason.NOT_UNDERSTOOD, services)
    return None


def _apply_command(
    event: EmailParsed, email: Email, token: tokens.ReviewToken, settings: Settings, services: Services
) -> Finished:
    """Apply a reviewer's emailed command. If it does nothing, they are told why."""
    run = services.runs.get(token.email_id)
    if run is None or (about := run.thread_event) is None:
        return _explain(event, email, _NO_TOKEN, Reason.NOT_UNDERSTOOD, services)
    # The command quotes the customer, so it is filed under them, and erased with them.
    event = event.then(
        thread_matching.InThread,
        thread_id=about.thread_id,
        customer_key=about.customer_key,
        department=about.department,
    )
    if isinstance(run.event, ReviewRequested):
        raise TransientError("The review that this answers is not recorded yet")
    if isinstance(run.event, AwaitingReview) and not secrets.compare_digest(run.event.secret, token.secret):
        if any(entry.name == "approve" for entry in run.entries):
            # This answers the request about a proposal. What waits now is the reply that tells its result.
            return _explain(event, email, review.what_happened(run.email_id, services), Reason.COMMAND, services)
        return _explain(event, email, _NO_TOKEN, Reason.NOT_UNDERSTOOD, services)
    # A second copy of one approval must not count as approving again after a warning.
    event, duplicate = thread_matching.record_message_id(event, about.thread_id, email, services)
    if duplicate:
        return event.finish(Outcome.DUPLICATE, Reason.DUPLICATE)
    again = tokens.review_address(settings.address, token)
    try:
        result = review.apply_decision(run, _read_decision(event, email, token, run, settings, services), services)
    except UserError as error:
        if isinstance(error, NewerFormat):
            raise
        return _explain(event, email, str(error), Reason.NOT_UNDERSTOOD, services, again)
    if result is review.ReviewResult.ACCEPTED:
        return event.finish(Outcome.STAFF, Reason.COMMAND)
    if result is review.ReviewResult.SETTLED:
        return _explain(event, email, review.what_happened(run.email_id, services), Reason.COMMAND, services, again)
    return _explain(event, email, result.explanation, Reason.COMMAND, services, again)


def _read_decision(
    event: EmailParsed, email: Email, token: tokens.ReviewToken, run: Run, settings: Settings, services: Services
) -> review.Decision:
    """Read the reviewer's decision. Raises UserError unless all that they wrote and attached can be acted on."""
    by = str(email.sender)
    command = review_commands.read_command(email.new_text, (by, email.customer_name))
    if command is None or token.secret in command.text.lower():
        raise UserError(_NOT_UNDERSTOOD)
    draft = services.contexts.of(run).draft if isinstance(run.event, AwaitingReview) else None
    if command.action == "approve" and draft and review_commands.changes_draft(email.text, draft.text):
        raise UserError(_DRAFT_CHANGED)
    files = _files(event, services) if email.attachments and command.action != "reject" else ()
    if command.action == "edit" and any("tnef" in file.type or file.name == "winmail.dat" for file in files):
        raise UserError(_WRAPPED)
    # Pictures are allowed beside `approve`, since one is often just the logo in a signature.
    if command.action == "approve" and not all(file.type.startswith("image/") or "tnef" in file.type for file in files):
        raise UserError(_NOT_WITH_FILES)
    # Reply All adds the inbox that got the request, which must not be copied on the customer's reply.
    inboxes = set(map(settings.inbox, settings.departments))
    cc = tuple(to for to in email.others if to not in inboxes)
    why = (
        review_commands.rejection_reason(email.new_text, (by, email.customer_name))
        if command.action == "reject"
        else ""
    )
    return review.Decision(
        **command._asdict(),
        by=by,
        name=email.customer_name,
        files=files,
        cc=cc,
        via=event.email_id,
        # The token's secret has shown that the command is about what waits now.
        version=review.review_version(run, services.contexts.of(run)),
        why="" if token.secret in why.lower() else why[: review.MAX_REASON_LENGTH],
    )


def _files(event: EmailParsed, services: Services) -> tuple[File, ...]:
    """The reviewer's attachments, without the signature part of a signed mail."""
    with services.raw_mail.open(event.envelope) as raw:
        return tuple(file for file in read_attachments(raw) if not file.type.endswith("-signature"))


def _record_staff_answer(
    event: EmailParsed, email: Email, outsiders: list[str], services: Services
) -> StaffReplied | Finished:
    """Record staff's answer to a customer in that customer's thread, and make its writer the owner."""
    by_key = {ids.customer_key(address): address for address in outsiders}
    known = next((known for known in thread_matching.cited_ids(email, services) if known.customer_key in by_key), None)
    customer = by_key[str(known.customer_key)] if known else outsiders[0]
    thread_id = known.thread_id if known else thread_matching.new_thread_id(customer, email)
    event, duplicate = thread_matching.record_message_id(
        event.with_fields(customer_key=ids.customer_key(customer)), thread_id, email, services
    )
    if duplicate:
        return event.finish(Outcome.DUPLICATE, Reason.DUPLICATE)
    email = email.model_copy(update={"customer": customer})
    event = event.with_fields(context=EmailContext(email=email))
    # Staff become the owner now, and not at escalate. Otherwise the agent could answer a newer email in the meantime.
    services.threads.add_staff_answer(event, email, services.now())
    return event.then(StaffReplied)


def _explain(
    event: EmailParsed, email: Email, text: str, reason: Reason, services: Services, reply_to: str | None = None
) -> Finished:
    """Finish the email, and queue a mail that tells its sender why it did nothing."""
    services.queues.send(StaffNoticeDue(email_id=event.email_id, to=str(email.sender), text=text, reply_to=reply_to))
    return event.finish(Outcome.STAFF, reason)
