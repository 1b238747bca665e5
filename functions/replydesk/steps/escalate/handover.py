"""The hand-over mail, which gives a thread to staff.

Staff answer it with Reply, which quotes its body to the customer. So the body is only a harmless opening and the
transcript, and everything internal goes in attachments.
"""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from replydesk.actions import proposals
from replydesk.domain.context import EmailContext
from replydesk.domain.events import EscalationRequested
from replydesk.domain.outcomes import Reason
from replydesk.domain.run import Run
from replydesk.domain.settings import Settings
from replydesk.domain.thread import Thread
from replydesk.mail.composing import File
from replydesk.runtime.services import Services
from replydesk.steps.escalate.opening import opening_lines
from replydesk.store.bucket import Missing
from replydesk.threads import attachments, staff_mail
from replydesk.threads.outbox import Outbox, SendRefused, SendThrottled
from replydesk.threads.transcript import read_transcript

_WARNINGS = {Reason.UNAUTHENTICATED: "[Unverified sender] ", Reason.ACTION_UNKNOWN: "[Check the action] "}


def send_handover(
    event: EscalationRequested, context: EmailContext, thread: Thread, settings: Settings, services: Services
) -> None:
    transcript = read_transcript(thread, services)
    runs = [transcript.runs[email_id] for email_id in _new_to_staff(event, thread) if email_id in transcript.runs]
    email, inbox = context.email, settings.inbox(thread.department)
    to = context.owner_address or inbox
    calls = proposals.describe_for_staff(turn.proposal for turn in transcript.turns)
    actions = calls and f"\n\nActions in this thread:\n\n{staff_mail.indented(calls)}"
    new = [turn for run in runs for turn in transcript.turns if turn.email_id == run.email_id]
    unread = "".join(f"\n{line}" for line in attachments.unread_attachment_notes(context.unanswered or new))
    opening = opening_lines(event.reason, event.email_id, transcript.turns)

    def mail(originals: Sequence[File], pictures: Sequence[File]) -> None:
        files = [_text_file("notes.txt", _notes(event, context, thread, runs, originals, services) + unread + actions)]
        if context.reply_text and event.email_id not in thread.replied:
            files.append(_text_file("draft.txt", context.reply_text))
        outgoing = staff_mail.forward_to_staff(
            email,
            to,
            _subject(event, email.subject),
            f"{opening}\n\n{staff_mail.transcript_text(transcript, thread.customer, settings)}",
            settings,
            cc=() if to == inbox else (inbox,),
            files=(*files, *pictures, *originals),
        )
        Outbox(services).to_staff(outgoing, event)

    originals = list(_originals(runs, services))
    pictures = attachments.pictures_for_staff(
        new, services, attachments.MAX_ATTACHED_BYTES - sum(len(file.data) for file in originals)
    )
    try:
        mail(originals, pictures)
    except SendRefused as refusal:
        if isinstance(refusal, SendThrottled) or not (originals or pictures):
            raise
        # SES refuses some kinds of attachment, so send the mail without them. The notes say where the originals are.
        mail((), ())


def _subject(event: EscalationRequested, subject: str) -> str:
    warning = _WARNINGS.get(event.reason, "")
    return warning + (subject.strip() or "(no subject)")


def _new_to_staff(event: EscalationRequested, thread: Thread) -> list[str]:
    """The ids of this email and of the earlier ones that staff have not been sent yet, newest first."""
    earlier = reversed(thread.emails[: thread.emails.index(event.email_id)])
    return [event.email_id, *takewhile(lambda email_id: email_id not in thread.handed_over, earlier)]


def _originals(runs: Sequence[Run], services: Services) -> Iterator[File]:
    """The raw mail of these runs as attachments, leaving out any that would make the hand-over too large."""
    bytes_left = attachments.MAX_ATTACHED_BYTES
    for run in runs:
        try:
            with services.raw_mail.open(run.envelope) as raw:
                data = raw.read(bytes_left + 1)
        except Missing:
            continue
        if len(data) <= bytes_left:
            bytes_left -= len(data)
            yield File(_original_name(run), "message/rfc822", data)


def _notes(
    event: EscalationRequested,
    context: EmailContext,
    thread: Thread,
    runs: Sequence[Run],
    originals: Sequence[File],
    services: Services,
) -> str:
    """The text of `notes.txt`: why the email was handed over, the draft's sources, and the look-ups."""
    attached = {file.name for file in originals}
    details = [event.detail, context.note, context.email.why_unverified, context.email.unreadable]
    details += context.proposal.why_staff if context.proposal else ()
    lines = [
        f"Reason: {event.reason}. {event.reason.meaning}",
        *filter(None, details),
        "",
        f"Department: {thread.department or 'none'}",
        f"Automatic replies so far: {thread.reply_count}",
        f"Thread: {thread.thread_id}",
        f"Email: {event.email_id}",
    ]
    for run in runs:
        if _original_name(run) not in attached:
            lines.append(f"An original could not be attached. It is at {services.raw_mail.url(run.envelope)}")
    if staff_reply := context.staff_reply:
        lines.append(f"The reply was written by {staff_reply.by}. Its files: {len(staff_reply.files)}")
    elif context.draft and context.draft.citations:
        lines += ["", "The draft's sources:", "", staff_mail.sources_text(context.draft.citations)]
    if context.look_ups:
        lines += ["", "What was looked up:", "", proposals.describe_look_ups(context.look_ups)]
    return "\n".join(lines)


def _original_name(run: Run) -> str:
    return f"original-{run.email_id}.eml"


def _text_file(name: str, text: str) -> File:
    return File(name, "text/plain", text.encode() + b"\n")
