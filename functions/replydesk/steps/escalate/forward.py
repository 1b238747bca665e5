"""The mail that gives a thread to a person.

Staff answer it with Reply, which quotes its body to the customer. So the body is the transcript alone,
and all that is internal travels in attachments.
"""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from replydesk.conversation import letters, proposals
from replydesk.conversation.outbox import Busy, Outbox, Refused
from replydesk.conversation.transcript import read_transcript
from replydesk.domain.dossier import Dossier
from replydesk.domain.events import EscalationRequested
from replydesk.domain.outcomes import Reason
from replydesk.domain.run import Run
from replydesk.domain.settings import Settings
from replydesk.domain.thread import Thread
from replydesk.mail.composing import File
from replydesk.runtime.desk import Desk
from replydesk.steps.escalate import enclosed, wording
from replydesk.store.bucket import Missing

_WARNINGS = {Reason.UNAUTHENTICATED: "[Unverified sender] ", Reason.ACTION_UNKNOWN: "[Check the action] "}


def send(event: EscalationRequested, dossier: Dossier, thread: Thread, settings: Settings, desk: Desk) -> None:
    transcript = read_transcript(thread, desk)
    runs = [transcript.runs[email_id] for email_id in _new_to_staff(event, thread) if email_id in transcript.runs]
    email, inbox = dossier.email, settings.inbox(thread.department)
    to = dossier.holder or inbox
    account = proposals.account(turn.proposal for turn in transcript.turns)
    actions = account and f"\n\nActions in this thread:\n\n{wording.indented(account)}"
    new = [turn for run in runs for turn in transcript.turns if turn.email_id == run.email_id]
    unread = "".join(f"\n{line}" for line in enclosed.unread(dossier.unanswered or new))

    def mail(originals: Sequence[File], pictures: Sequence[File]) -> None:
        files = [_text_file("notes.txt", _notes(event, dossier, thread, runs, originals, desk) + unread + actions)]
        if dossier.reply_text and event.email_id not in thread.replied:
            files.append(_text_file("draft.txt", dossier.reply_text))
        outgoing = wording.staff_mail(
            "forward",
            to,
            _subject(event, email.subject),
            wording.conversation(transcript, thread.customer, settings),
            settings,
            reply_to=email.customer,
            cc=() if to == inbox else (inbox,),
            in_reply_to=email.message_id,
            references=letters.references(email),
            files=(*files, *pictures, *originals),
        )
        Outbox(desk).to_staff(outgoing, event)

    originals = list(_originals(runs, desk))
    pictures = enclosed.pictures(new, desk, enclosed.MOST_BYTES - sum(len(file.data) for file in originals))
    try:
        mail(originals, pictures)
    except Refused as refusal:
        if isinstance(refusal, Busy) or not (originals or pictures):
            raise
        # SES bans some kinds of attachment. The notes still say where the originals are.
        mail((), ())


def _subject(event: EscalationRequested, subject: str) -> str:
    warning = _WARNINGS.get(event.reason, "")
    return warning + (subject.strip() or "(no subject)")


def _new_to_staff(event: EscalationRequested, thread: Thread) -> list[str]:
    """This email and those before it, back to the last that staff were given; newest first."""
    earlier = reversed(thread.emails[: thread.emails.index(event.email_id)])
    return [event.email_id, *takewhile(lambda email_id: email_id not in thread.handed, earlier)]


def _originals(runs: Sequence[Run], desk: Desk) -> Iterator[File]:
    room = enclosed.MOST_BYTES
    for run in runs:
        try:
            with desk.bucket.open(run.envelope.key) as raw:
                data = raw.read(room + 1)
        except Missing:
            continue
        if len(data) <= room:
            room -= len(data)
            yield File(_original_name(run), "message/rfc822", data)


def _notes(
    event: EscalationRequested,
    dossier: Dossier,
    thread: Thread,
    runs: Sequence[Run],
    originals: Sequence[File],
    desk: Desk,
) -> str:
    attached = {file.name for file in originals}
    particulars = [event.detail, dossier.note, dossier.email.doubt, dossier.email.unreadable]
    lines = [
        f"Reason: {event.reason}. {event.reason.meaning}",
        *filter(None, particulars),
        "",
        f"Department: {thread.department or 'none'}",
        f"Automatic replies so far: {thread.reply_count}",
        f"Thread: {thread.thread_id}",
        f"Email: {event.email_id}",
    ]
    for run in runs:
        if _original_name(run) not in attached:
            lines.append(f"An original could not be attached. It is at {desk.bucket.url(run.envelope.key)}")
    if written := dossier.written:
        lines.append(f"The reply was written by {written.by}. Its files: {len(written.files)}")
    elif dossier.draft and dossier.draft.citations:
        lines += ["", "The draft's sources:", "", wording.sources(dossier.draft.citations)]
    if dossier.look_ups:
        found = (f"{each.call}, on {each.on}\n{wording.indented(each.text)}" for each in dossier.look_ups)
        lines += ["", "What was looked up:", "", "\n\n".join(found)]
    return "\n".join(lines)


def _original_name(run: Run) -> str:
    return f"original-{run.email_id}.eml"


def _text_file(name: str, text: str) -> File:
    return File(name, "text/plain", text.encode() + b"\n")
