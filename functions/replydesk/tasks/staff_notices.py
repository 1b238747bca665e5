"""Short mails to staff: a review reminder, why a command did nothing, and word of a released or assigned thread."""

from datetime import timedelta

from replydesk.domain.errors import TransientError
from replydesk.domain.events import AwaitingReview, ParsedEvent
from replydesk.domain.outcomes import Reason
from replydesk.domain.run import Run, RunEntry
from replydesk.domain.tasks import AssignmentDue, ReviewOverdue, StaffNoticeDue, ThreadReleased
from replydesk.domain.thread import Thread
from replydesk.mail.composing import reply_subject
from replydesk.runtime import limits
from replydesk.runtime.runner import advance
from replydesk.runtime.services import Services
from replydesk.threads import review, review_commands, review_mail, staff_mail
from replydesk.threads.merging import merge_into_newer
from replydesk.threads.outbox import Outbox


def follow_up_review(task: ReviewOverdue, services: Services) -> None:
    """Remind the inbox of a waiting draft, or hand the thread over once the review has timed out."""
    run = services.runs.get(task.email_id)
    if run is None or not isinstance(waiting := run.event, AwaitingReview):
        # If an earlier attempt committed and then died, the run is stalled, and the sweep republishes it.
        return
    settings = services.settings(waiting.release)
    thread = services.threads.get(waiting.thread_id)
    now, waited = services.now(), review.time_in_review(waiting, services)
    if thread and thread.is_overtaken(run.email_id):
        advance(run, merge_into_newer(waiting, services), RunEntry(name="overtaken", at=now), services)
    elif waited >= timedelta(hours=settings.review.escalate_after_hours):
        advance(run, waiting.escalate(Reason.REVIEW_TIMEOUT), RunEntry(name="time-out", at=now), services)
    elif not waiting.reminded and waited >= timedelta(hours=settings.review.remind_after_hours):
        if not (thread and thread.owner):
            context = services.contexts.get(waiting)
            review_mail.send_review_mail(
                waiting, "Reminder", context, review.warnings_for(run, context, services), settings, services
            )
        advance(run, waiting.with_fields(reminded=True), RunEntry(name="reminder", at=now), services)


def send_staff_notice(task: StaffNoticeDue, services: Services) -> None:
    """Mail the task's text to staff, unless that address has had too many such mails this hour."""
    run = services.runs.get(task.email_id)
    if run and run.erased:
        return
    if run is None or not isinstance(run.event, ParsedEvent):
        raise TransientError("The email that this answers is not recorded yet")
    if not limits.may_notify_staff(task.to, services):
        return
    email = services.contexts.of(run).email
    choices = review_mail.command_help(task.reply_to, services) if task.reply_to else ()
    text = "\n\n".join([task.text, *choices, f"Your mail is on record as email {run.email_id}."])
    mail = staff_mail.mail_to_staff(
        "notice",
        task.to,
        reply_subject(email.subject),
        f"{review_commands.MARKER}\n\n{text}" if task.reply_to else text,
        services.settings(run.release),
        reply_to=task.reply_to,
    )
    Outbox(services).to_staff(mail, run.thread_event)


def remind_of_released_thread(task: ThreadReleased, services: Services) -> None:
    """Tell the inbox that an email is still theirs. The agent never answers an email that was handed over."""
    run = services.runs.get(task.email_id)
    if run and (thread := services.threads.of(run)):
        _forward_thread(
            thread, run, services.live_settings().inbox(thread.department), "Still yours to answer", services
        )


def tell_assignee(task: AssignmentDue, services: Services) -> None:
    """Mail a thread to the colleague whom it was assigned to, unless it has gone to somebody else since."""
    thread = services.threads.get(task.thread_id)
    if thread and services.tickets.get(task.thread_id).assignee == task.to:
        for run in services.runs.get_many(thread.emails[-1:] or sorted(thread.staff_emails)[:1]):
            _forward_thread(thread, run, task.to, "Assigned to you", services)


def _forward_thread(thread: Thread, run: Run, to: str, label: str, services: Services) -> None:
    """Like a hand-over, this mail may be answered with Reply, so its body is the transcript alone."""
    settings, email = services.live_settings(), services.contexts.of(run).email
    text = staff_mail.thread_text(thread, settings, services)
    mail = staff_mail.forward_to_staff(email, to, f"[{label}] {email.subject}", text, settings)
    Outbox(services).to_staff(mail, run.thread_event)
