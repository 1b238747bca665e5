"""Sends a reply that a person wrote in the console or the CLI. Joining `staff_emails` is its sending mark.

It is no automatic reply, so neither the cap, the loop limits nor a pause holds it.
"""

from replydesk.conversation import limits, personal
from replydesk.conversation.outbox import Outbox, Refused
from replydesk.domain.chores import StaffAnswerDue
from replydesk.domain.errors import Fault, PassingFault
from replydesk.domain.events import Finished, ReplyWritten
from replydesk.domain.handling import Wait
from replydesk.domain.outcomes import Outcome, Reason
from replydesk.runtime.desk import Desk


def send(event: ReplyWritten, desk: Desk) -> Finished:
    settings, dossier = desk.settings(event.release), desk.dossiers.get(event)
    assert dossier.written, "a person's reply is stored before its run"
    mail = personal.letter(dossier, dossier.written, event, settings, desk)
    limits.note_writing(mail.to, desk)
    if not desk.threads.claim_own_reply(event.thread_id, event.email_id, desk.now()):
        # Another worker may be mid-send, and SES would not notice a repeat.
        raise PassingFault("The reply was claimed, and SES has not confirmed it", Reason.SEND_UNKNOWN)
    try:
        Outbox(desk).to_customer(mail, event, [settings.inbox(event.department)] if settings.copy_replies else [])
    except Refused:
        desk.threads.mark_refused(event.thread_id, event.email_id)
        raise
    return event.replied()


def give_up(event: ReplyWritten, desk: Desk, fault: Fault) -> Finished:
    """The thread goes back to the inbox, and staff are mailed, since the writer may have moved on."""
    thread = desk.threads.get(event.thread_id)
    may_have_left = thread is not None and event.email_id in thread.staff_emails - thread.refused
    reason = Reason.SEND_UNKNOWN if may_have_left else Reason.SEND_REFUSED
    ending = "may not have left" if may_have_left else "was not sent"
    text = f"A reply that a person wrote in thread {event.thread_id} {ending}: {fault}."
    # It is gone if the customer was erased as the reply was written.
    if thread:
        desk.handlings.change(event.thread_id, lambda old: old.waiting(Wait(since=event.received_at, reason=reason)))
        text += " The thread is in the inbox."
    to = desk.settings(event.release).inbox(event.department)
    desk.queues.send(StaffAnswerDue(email_id=event.email_id, to=to, text=text))
    return event.finish(Outcome.STAFF, reason)
