"""Finds the company's rules that match an email, and applies those that assign or tag its thread.

The other two effects are decided where mail is routed: intake hands over, and `Settings.mode` holds for review.
"""

from collections.abc import Collection

from replydesk.domain.addresses import is_listed
from replydesk.domain.context import EmailContext
from replydesk.domain.events import ThreadEvent
from replydesk.domain.message import Email
from replydesk.domain.settings import Rule, Settings
from replydesk.domain.tasks import AssignmentDue
from replydesk.domain.ticket import Activity, Ticket, Wait
from replydesk.runtime.services import Services

BY_RULE = "A rule"
"""Stands in a ticket's activity where a staff member's name would."""


def matching_rules(settings: Settings, email: Email, department: str | None, about: Collection[str] = ()) -> list[Rule]:
    """The rules whose conditions all hold. `about` names the rules whose subject matter triage found in the email."""
    senders = [address for address in (email.customer, email.sender) if address]
    written_to = (email.alias or settings.address, *email.recipients)
    return [
        rule
        for rule in settings.rules
        if (not rule.senders or any(is_listed(address, rule.senders) for address in senders))
        and (not rule.to or any(is_listed(address, rule.to) for address in written_to))
        and rule.department in (None, department)
        and (not rule.about or rule.name in about)
    ]


def is_colleague(address: str, settings: Settings, services: Services) -> bool:
    """Whether a thread may be assigned and mailed to this address: it is staff's, an inbox or a console user's.

    Someone who was removed from the console has probably left, so they do not count, even if `staff` covers them.
    """
    if settings.is_inbox(address):
        return True
    if settings.is_staff(address):
        return not services.access.was_removed(address)
    return bool(services.access.get_user(address))


def unassign_if_removed(thread_id: str, services: Services) -> None:
    """Take a thread from an assignee who has been removed. Call it when a thread comes back to the inbox.

    A removal hands on only the threads that are waiting then, because a colleague may have thousands of closed ones.
    """
    assignee = services.tickets.get(thread_id).assignee
    if assignee and services.access.was_removed(assignee):
        activity = Activity(verb="assign", by="replydesk", at=services.now())
        services.tickets.change(thread_id, lambda old: old.with_activity(activity) if old.assignee == assignee else old)


def apply_rules(event: ThreadEvent, context: EmailContext, settings: Settings, services: Services) -> None:
    """Record the email's rules on its thread's ticket, with their tags and assignee. Call it once the email has joined.

    A rule acts on a thread once, so that it never undoes what staff have changed since, and it does not assign a
    thread that somebody has already. The assignee is mailed, unless they are about to get a hand-over anyway. If they
    are no longer a colleague, the thread still comes to the inbox, unassigned.
    """
    if not (rules := settings.rules_named(context.triage.rules)):
        return
    wanted = [rule.assign for rule in rules if rule.assign and not context.owner_address]
    assignee = next((address for address in wanted if is_colleague(address, settings, services)), "")
    assignment = Activity(verb="assign", by=BY_RULE, at=event.received_at, text=assignee)

    def applied(ticket: Ticket) -> Ticket:
        acted = {each.text for each in ticket.activities if each.verb == "rule"}
        for rule in (rule for rule in rules if rule.name not in acted):
            ticket = ticket.with_activity(assignment.model_copy(update={"verb": "rule", "text": rule.name}))
            for tag in (tag for tag in rule.tags if tag not in ticket.tags):
                ticket = ticket.with_activity(assignment.model_copy(update={"verb": "tag", "text": tag}))
            if rule.assign in ([assignee] if assignee else wanted) and not ticket.assignee:
                ticket = ticket.with_activity(assignment) if assignee else ticket
                # A hand-over or a review brings the thread to the inbox by itself.
                ticket = ticket if any(each.then for each in rules) else ticket.with_wait(Wait(since=assignment.at))
        return ticket

    ticket = services.tickets.change(event.thread_id, applied)
    if assignment in ticket.activities and not any(rule.then == "hand_over" for rule in rules):
        services.queues.send(AssignmentDue(thread_id=event.thread_id, to=assignee))
