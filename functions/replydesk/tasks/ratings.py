"""Tells staff who work by email that a customer rated the agent's reply as not helpful."""

from replydesk.domain.outcomes import Reason
from replydesk.domain.tasks import RatedUnhelpful
from replydesk.domain.ticket import Ticket
from replydesk.runtime.services import Services
from replydesk.threads import staff_mail
from replydesk.threads.outbox import Outbox


def report_unhelpful_rating(task: RatedUnhelpful, services: Services) -> None:
    """Mail the thread to its inbox, unless that has been done for this reply, or the thread no longer waits."""
    run = services.runs.get(task.email_id)
    if not (run and not run.erased and (thread := services.threads.of(run))):
        return
    ticket = services.tickets.get(thread.thread_id)
    is_waiting = any(wait.reason is Reason.RATED_UNHELPFUL for wait in ticket.waits)
    if not (is_waiting and ticket.rating) or task.email_id in ticket.reported_ratings:
        return
    settings, email = services.live_settings(), services.contexts.of(run).email
    comment = ticket.rating.comment and f" Their comment:\n\n{staff_mail.indented(ticket.rating.comment)}"
    transcript = staff_mail.thread_text(thread, settings, services)
    # Like a hand-over, it may be answered with Reply, so its body holds nothing that the customer may not see.
    mail = staff_mail.forward_to_staff(
        email,
        settings.inbox(thread.department),
        f"[Rated not helpful] {email.subject}",
        f"{thread.customer} rated the automatic reply as not helpful.{comment}\n\n{transcript}",
        settings,
    )
    Outbox(services).to_staff(mail, run.thread_event)

    def reported(old: Ticket) -> Ticket:
        # A ticket with no rating has been erased meanwhile, and must not be stored again.
        return (
            old.model_copy(update={"reported_ratings": old.reported_ratings | {task.email_id}}) if old.rating else old
        )

    services.tickets.change(thread.thread_id, reported)
    if services.threads.get(thread.thread_id) is None:
        services.tickets.delete(thread.thread_id)
