"""The agent never takes up an email that a person was given. If its thread is released, the inbox hears so."""

from replydesk.conversation.outbox import Outbox
from replydesk.conversation.transcript import read_transcript
from replydesk.domain.chores import ThreadReleased
from replydesk.runtime.desk import Desk
from replydesk.steps.escalate import wording


def remind(chore: ThreadReleased, desk: Desk) -> None:
    run = desk.runs.get(chore.email_id)
    if not (run and (thread := desk.threads.of(run))):
        return
    settings, email = desk.live_settings(), desk.dossiers.of(run).email
    # Like a hand-over, it may be answered with Reply, so its body is the transcript alone.
    mail = wording.staff_mail(
        "forward",
        settings.inbox(thread.department),
        f"[Still yours to answer] {email.subject}",
        wording.conversation(read_transcript(thread, desk), thread.customer, settings),
        settings,
        reply_to=email.customer,
        in_reply_to=email.message_id,
        references=email.references,
    )
    Outbox(desk).to_staff(mail, run.placed)
