"""Finds the latest emails of some senders, departments or actions, however far back they are, for a preview."""

from collections.abc import Collection

from sqlalchemy import or_, select

from replydesk.readmodel import progress, schema
from replydesk.runtime.services import Services


def latest_email_ids(
    services: Services, *, senders: Collection[str], departments: Collection[str], actions: Collection[str], most: int
) -> list[str]:
    """Return the newest emails that meet any of the conditions. A sender is an address or an `@domain`."""
    emails, threads, calls = schema.emails.c, schema.threads.c, schema.actions.c
    theirs = [threads.customer.endswith(each, autoescape=True) for each in senders if each.startswith("@")]
    theirs.append(threads.customer.in_(senders))
    wanted = {
        emails.thread_id.in_(select(threads.thread_id).where(or_(*theirs))): senders,
        emails.department.in_(departments): departments,
        emails.email_id.in_(select(calls.email_id).where(calls.name.in_(actions))): actions,
    }
    if not (conditions := [condition for condition, given in wanted.items() if given]):
        return []
    query = select(emails.email_id).where(or_(*conditions)).order_by(emails.received_at.desc()).limit(most)
    return [row.email_id for row in progress.rows(services, query)]
