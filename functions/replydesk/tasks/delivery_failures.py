"""Handles a bounce of our own mail, or a complaint about it: record it, suppress the address, and tell staff."""

from replydesk.domain.outcomes import Reason
from replydesk.domain.tasks import DeliveryFailed
from replydesk.domain.thread import UNDELIVERED
from replydesk.domain.ticket import Wait
from replydesk.runtime import telemetry
from replydesk.runtime.services import Services
from replydesk.threads import staff_mail
from replydesk.threads.incidents import record_bounced_all_clear
from replydesk.threads.outbox import Outbox
from replydesk.threads.rules import unassign_if_removed

_WHAT = {
    "bounce": "bounced",
    "soft-bounce": "could not be delivered for now",
    "complaint": "was reported as spam",
    "reject": "was rejected by SES",
}
_SUPPRESSING = ("bounce", "complaint")


def report_delivery_failure(task: DeliveryFailed, services: Services) -> None:
    run = services.runs.get(task.email_id)
    thread = services.threads.of(run) if run else None
    failure = f"{task.failure if task.to_customer else 'staff-' + task.failure}:{task.email_id}"
    if run is None or thread is None or failure in thread.failures:
        return
    settings = services.live_settings()
    if task.to_customer:
        to, summary = settings.inbox(thread.department), f"Our mail to {thread.customer} {_WHAT[task.failure]}."
        if task.failure in _SUPPRESSING and run.customer_key:
            services.suppressions.add(run.customer_key)
            summary += " The agent will not write to this address again."
        if task.failure in UNDELIVERED and run.is_all_clear:
            record_bounced_all_clear(run, services)
        elif task.failure in UNDELIVERED and run.email_id in thread.replied | thread.staff_emails:
            wait = Wait(since=run.event.received_at, reason=Reason.REPLY_BOUNCED)
            services.tickets.change(thread.thread_id, lambda old: old.with_wait(wait))
            unassign_if_removed(thread.thread_id, services)
            summary += " The thread is in the inbox."
    else:
        to, summary = services.resources.fallback_inbox, f"Our mail to staff about this thread {_WHAT[task.failure]}."
    text = staff_mail.thread_text(thread, settings, services)
    body = f"{summary}\nThread {thread.thread_id}, email {run.email_id}\n\n{text}"
    # This mail is tied to no email, so that if it bounces too, no further report follows.
    Outbox(services).to_staff(
        staff_mail.mail_to_staff("notice", to, f"[{task.failure.title()}] {thread.subject}", body, settings)
    )
    # The record is what stops a repeated task from mailing again, so it is written only after the mail has gone.
    services.threads.record_failure(thread.thread_id, failure)
    telemetry.count("Bounced", correlation_id=task.email_id, failure=task.failure, to_customer=task.to_customer)
