"""Sends a reply that a staff member wrote.

The reply is stored as a run that starts at the send step. Its id is a hash of the request, so a repeated request finds
the same run and does not send a second email.
"""

from collections.abc import Sequence

from replydesk.domain import ids
from replydesk.domain.errors import Conflict, UserError
from replydesk.domain.outcomes import Reason
from replydesk.domain.run import Run
from replydesk.domain.thread import Thread
from replydesk.domain.ticket import Activity, Ticket, Wait
from replydesk.mail.composing import File
from replydesk.mail.senders import is_unmonitored
from replydesk.runtime.services import Services
from replydesk.threads import staff_replies
from replydesk.threads.transcript import MAX_TURN_LENGTH
from replydesk_admin.operate import views
from replydesk_admin.operate.emails import email_summary, find_run
from replydesk_admin.operate.threads import change_ticket, find_thread, withdraw_drafts
from replydesk_admin.operate.tickets import require_no_new_messages, require_result_seen
from replydesk_admin.operate.typed_text import clean_typed_text


def reply(
    services: Services,
    thread_id: str,
    person: str,
    text: str,
    files: Sequence[File] = (),
    cc: Sequence[str] = (),
    seen: int | None = None,
    *,
    adopt: bool = False,
    keep_open: bool = False,
    version: str | None = None,
) -> views.EmailSummary:
    """Queue a staff member's reply, make them the thread's owner, and take the thread out of the inbox.

    With `adopt`, they also become the assignee if the thread has none. With `keep_open`, the thread stays in the inbox.
    `version` is that of the draft or proposal that they were shown, if any.

    `seen` is the thread's `messages` count when the staff member read it. With it, the reply is refused if anyone has
    written since, and a repeat of the request never sends again. Without it, the same text and files from the same
    person are sent only once until the customer next writes.
    """
    thread, text = find_thread(services, thread_id), clean_typed_text(text, "reply", MAX_TURN_LENGTH)
    staff_replies.check_files_and_cc(files, cc)
    thread_state = f"emails {len(thread.emails)}" if seen is None else f"seen {seen}"
    contents = (f"{file.name} {ids.file_digest(file.data)}" for file in files)
    email_id = ids.hash_parts("reply", thread.thread_id, thread_state, person, text, *cc, *contents)
    # A reply that SES refused, or that bounced, may be tried again. The new attempt needs an id of its own.
    while (run := services.runs.get(email_id)) and (run.reason is Reason.SEND_REFUSED or email_id in thread.bounced):
        email_id = ids.hash_parts(email_id)
    if run is None:
        require_no_new_messages(thread, services.tickets.get(thread.thread_id), seen, "nothing was sent")
        if seen is not None:
            require_result_seen(thread, version, services)
        _require_reachable(thread, services)
        services.threads.take_to_reply(thread.thread_id, person, services.now())
        services.threads.add_related_email(thread.thread_id, email_id)
        staff_reply = staff_replies.store_staff_reply(email_id, person, text, services, files, cc)
        staff_replies.queue_staff_reply(email_id, thread, staff_reply, services)
    else:
        services.queues.publish(run)
    run = find_run(services, email_id)
    # A repeated request runs the rest too, to finish what a crash left undone. It must not mark an email as answered if
    # that email arrived after the reply.
    answered = [each.email_id for each in services.runs.get_many(thread.emails) if _came_before(each, run)]
    activity = Activity(verb="reply", by=person, at=run.event.received_at, text=email_id)

    def replied(old: Ticket) -> Ticket:
        if email_id in old.replies:
            return old
        # The send step may already have failed and put the thread back in the inbox. Keep that wait.
        failed = tuple(wait for wait in old.waits if wait.since == activity.at and wait.reason and not wait.email_id)
        new = old.with_emails_settled(answered).with_activity(activity)
        assignee = old.assignee or (person if adopt else None)
        waits = (*new.waits, *failed) or ((Wait(since=activity.at),) if keep_open else ())
        return new.model_copy(
            update={"waits": waits, "assignee": assignee, "replied_at": None if waits else activity.at}
        )

    change_ticket(thread, replied, services)
    withdraw_drafts(thread.model_copy(update={"emails": tuple(answered)}), person, services)
    return email_summary(run, services)


def why_unreachable(
    customer: str | None, services: Services, consequence: str = "no reply can be sent from here"
) -> str | None:
    """Return why no reply could reach a thread's customer, with the remedy, or None if a reply could."""
    if customer and not is_unmonitored(customer):
        return None
    cause = f"Nobody reads mail to {customer}" if customer else "This thread has no address that a reply could go to"
    return (
        f"{cause}, so {consequence}. If the email gives the customer's address, write to it from your own mail "
        f"program, and copy {services.live_settings().address}."
    )


def _came_before(email: Run, own: Run) -> bool:
    return email.event.received_at <= own.event.received_at


def _require_reachable(thread: Thread, services: Services) -> None:
    """Raise if there is no address to reply to, nobody reads it, or it is suppressed."""
    if why := why_unreachable(thread.customer, services, "nothing was sent"):
        raise UserError(why)
    assert thread.customer
    if services.flags.reply_flags(ids.customer_key(thread.customer)).suppressed:
        raise Conflict(
            f"Mail to {thread.customer} has bounced or drawn a complaint, so nothing was sent. "
            "If the address works now, it must be unblocked first.",
            hint="`replydesk customers unsuppress` does that.",
        )
