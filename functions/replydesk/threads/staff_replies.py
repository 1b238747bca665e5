"""Replies that staff write themselves. They go out with staff's words, files and Cc, and are not marked as automatic.

Neither the cap, the loop limits nor a pause stops one. Each is claimed first, so that it is sent at most once.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import dropwhile, takewhile

from replydesk.domain import ids
from replydesk.domain.context import EmailContext, StaffReply, Triage, Turn
from replydesk.domain.errors import PermanentError, StepError, UserError
from replydesk.domain.events import Finished, ReplyWritten, ThreadEvent
from replydesk.domain.message import Email
from replydesk.domain.outcomes import Outcome, Reason
from replydesk.domain.quantities import format_utc
from replydesk.domain.run import ALL_CLEAR_ENTRY, Run, RunEntry
from replydesk.domain.settings import Settings
from replydesk.domain.tasks import StaffNoticeDue, SuggestionDue
from replydesk.domain.text import truncated
from replydesk.domain.thread import MAX_UNANSWERED, Thread
from replydesk.domain.ticket import Wait
from replydesk.mail.banned import is_blocked_by_ses
from replydesk.mail.composing import File, OutgoingMessage
from replydesk.mail.rendering import MailBody, Quote
from replydesk.mail.signatures import has_closing
from replydesk.mail.syntax import is_address
from replydesk.runtime import limits
from replydesk.runtime.runner import advance
from replydesk.runtime.services import Services
from replydesk.threads import customer_mail
from replydesk.threads.outbox import AlreadyClaimed, Outbox
from replydesk.threads.rules import unassign_if_removed
from replydesk.threads.transcript import read_transcript

MAX_FILES_MB = 18
"""In base64 this stays under the 25 MB that Gmail and others accept."""
MAX_CC = 20
_MAX_QUOTE_LENGTH = 10_000


def check_files_and_cc(files: Sequence[File], cc: Sequence[str]) -> None:
    """Raise UserError if a mail could not be sent with these files or these addresses in Cc."""
    if sum(len(file.data) for file in files) > MAX_FILES_MB * 1_000_000:
        raise UserError(f"The files come to more than {MAX_FILES_MB} MB, so nothing was sent. Send a link instead.")
    if banned := ", ".join(repr(file.name) for file in files if is_blocked_by_ses(file.name)):
        raise UserError(f"SES carries no such file as {banned}, so nothing was sent. Send a link instead.")
    if len(cc) > MAX_CC:
        raise UserError(f"A reply can be copied to {MAX_CC} addresses at most, so nothing was sent.")
    if wrong := next((address for address in cc if not is_address(address)), None):
        raise UserError(f"{wrong!r} is not an address, so nothing was sent. Write it like kim@acme.example.")


def store_staff_reply(
    email_id: str, by: str, text: str, services: Services, files: Sequence[File] = (), cc: Sequence[str] = ()
) -> StaffReply:
    """Check a reply's files and Cc, and store the files with this email's context, so that they are erased with it."""
    check_files_and_cc(files, cc)
    stored = tuple(services.contexts.write_file(email_id, file.name, file.type, file.data) for file in files)
    return StaffReply(by=by, text=text, cc=tuple(dict.fromkeys(cc)), files=stored)


def queue_staff_reply(email_id: str, thread: Thread, staff_reply: StaffReply, services: Services) -> None:
    """Store a reply as a run that starts at the send step, unless a run has that id already, and queue it."""
    customer = str(thread.customer)
    latest = next(services.runs.get_many(thread.emails[-1:] or sorted(thread.staff_emails)), None)
    last = services.contexts.of(latest) if latest else EmailContext(email=Email(subject=thread.subject))
    # The reply has no Message-ID until SES gives it one, so these ids are those of the email that it answers.
    email = Email(
        customer=customer,
        alias=last.email.alias,
        subject=last.email.subject,
        message_id=last.email.message_id,
        references=last.email.references,
        text=staff_reply.text,
        new_text=staff_reply.text,
        attachments=staff_reply.files,
    )
    context = EmailContext(email=email, staff_reply=staff_reply, triage=Triage(language=last.triage.language))
    event = ReplyWritten(
        email_id=email_id,
        received_at=services.now(),
        context=services.contexts.write(email_id, context),
        release=services.flags.live_release(),
        customer_key=ids.customer_key(customer),
        thread_id=thread.thread_id,
        department=thread.department,
    )
    new_run = Run(envelope=services.contexts.placeholder_envelope(email_id), event=event)
    name = ALL_CLEAR_ENTRY if staff_reply.incident_id else "reply"
    advance(new_run, event, RunEntry(name=name, at=event.received_at, by=staff_reply.by), services)


def staff_reply_mail(
    context: EmailContext, staff_reply: StaffReply, about: ThreadEvent, settings: Settings, services: Services
) -> OutgoingMessage:
    """Build the mail for staff's reply. The company's signature is added only if the text has none."""
    email, language = context.email, context.triage.language
    signature = customer_mail.signature(language, settings)
    is_unsigned = signature not in staff_reply.text and not has_closing(
        staff_reply.text.strip(), (staff_reply.by, staff_reply.name)
    )
    cc = [address for address in staff_reply.cc if address != email.customer and not settings.is_ours(address)]
    # People in Cc have not seen the question, so it is quoted. A colleague's forward is not, as it may hold internal
    # remarks.
    answered = _answered(context, about, services) if cc and not settings.is_company(str(email.customer)) else ()
    quotes = [_quote(turn, str(email.customer)) for turn in answered]
    body = MailBody(
        staff_reply.text, [signature] if is_unsigned else [], language=language, verbatim=True, quotes=quotes
    )
    files = (
        File(file.name, file.type, services.contexts.read_file(about.email_id, file)) for file in staff_reply.files
    )
    mail = customer_mail.mail_to_customer("reply", body, email, about.thread_id, settings, cc)
    return replace(mail, files=tuple(files), automatic=False)


def _answered(context: EmailContext, about: ThreadEvent, services: Services) -> Sequence[Turn]:
    """The customer's messages that this reply answers: the draft's, or else their last messages in a row before it."""
    if context.unanswered or not (thread := services.threads.get(about.thread_id)):
        return context.unanswered
    turns = read_transcript(thread, services, last=MAX_UNANSWERED).turns
    latest = dropwhile(lambda turn: turn.author != "customer" or turn.at > about.received_at, reversed(turns))
    return list(takewhile(lambda turn: turn.author == "customer", latest))[::-1]


def _quote(turn: Turn, customer: str) -> Quote:
    """Quote a message under a heading of only its time and sender, which needs no translation."""
    text = truncated(turn.text, _MAX_QUOTE_LENGTH)
    return Quote(f"{format_utc(turn.at)} <{customer}>:", text or turn.subject)


def send_staff_reply(event: ReplyWritten, services: Services) -> Finished:
    """Claim and send a reply that staff wrote in the console or with a command, or an incident's all-clear."""
    settings, context = services.settings(event.release), services.contexts.get(event)
    assert context.staff_reply, "a person's reply is stored before its run"
    if not context.staff_reply.incident_id:
        services.queues.send(SuggestionDue(email_id=event.email_id))
    elif _is_erased(event.thread_id, services):
        raise PermanentError("The customer has been erased")
    mail = staff_reply_mail(context, context.staff_reply, event, settings, services)
    limits.count_staff_mail(mail.to, services)
    if not services.threads.claim_staff_reply(event.thread_id, event.email_id, services.now()):
        raise AlreadyClaimed
    Outbox(services).send_claimed_reply(mail, event, settings)
    return event.replied(context)


def give_up(event: ReplyWritten, services: Services, error: StepError) -> Finished:
    """End the run of a staff reply that has failed for good."""
    run = services.runs.get(event.email_id)
    if run and run.is_all_clear:
        return _give_up_all_clear(run, event, services)
    return _return_to_inbox(event, services, error)


def _give_up_all_clear(run: Run, event: ReplyWritten, services: Services) -> Finished:
    """Nobody waits for an all-clear, and thousands may fail at once, so a failure shows only on its incident."""
    if _is_erased(event.thread_id, services):
        # The erasure may have been too early to find this run. The sweep finishes erasing it.
        services.runs.begin_erasing(run)
        return event.finish(Outcome.STAFF, Reason.SEND_REFUSED)
    # A refused all-clear is tried again under a new id. Taking the claim stops a slower worker from sending this one.
    if services.threads.claim_staff_reply(event.thread_id, event.email_id, services.now()):
        services.threads.mark_refused(event.thread_id, event.email_id)
    thread = services.threads.get(event.thread_id)
    is_refused = thread is not None and event.email_id in thread.refused
    return event.finish(Outcome.STAFF, Reason.SEND_REFUSED if is_refused else Reason.SEND_UNKNOWN)


def _is_erased(thread_id: str, services: Services) -> bool:
    """Whether a customer's thread has been deleted, or its deletion has begun."""
    thread = services.threads.get(thread_id)
    return thread is None or not any(services.runs.get_many(thread.emails[:1]))


def _return_to_inbox(event: ReplyWritten, services: Services, error: StepError) -> Finished:
    """After staff's reply has failed, put the thread back in the inbox and mail the department."""
    thread = services.threads.get(event.thread_id)
    may_have_left = thread is not None and event.email_id in thread.staff_emails - thread.refused
    reason = Reason.SEND_UNKNOWN if may_have_left else Reason.SEND_REFUSED
    ending = "may not have left" if may_have_left else "was not sent"
    text = f"A reply that a person wrote in thread {event.thread_id} {ending}: {error}."
    # There is no thread if the customer was erased while the reply was on its way.
    if thread:
        services.tickets.change(
            event.thread_id, lambda old: old.with_wait(Wait(since=event.received_at, reason=reason))
        )
        unassign_if_removed(event.thread_id, services)
        text += " The thread is in the inbox."
    to = services.settings(event.release).inbox(event.department)
    services.queues.send(StaffNoticeDue(email_id=event.email_id, to=to, text=text))
    return event.finish(Outcome.STAFF, reason)
