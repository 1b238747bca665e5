"""The queries that help an export or an erasure to find a customer's mail.

They work while the read model is still being filled, since their callers read from the table whatever has no row.
"""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Row, or_, select

from replydesk.domain import ids
from replydesk.domain.run import AT_REST
from replydesk.readmodel import schema
from replydesk.readmodel.mentions import UNSEARCHED, address_hashes
from replydesk.runtime.services import Services


def threads_of(services: Services, address: str) -> list[str]:
    threads = schema.threads.c
    return [
        row.thread_id for row in services.database.rows(select(threads.thread_id).where(threads.customer == address))
    ]


def emails_of(services: Services, address: str) -> list[str]:
    emails = schema.emails.c
    query = select(emails.email_id).where(emails.customer_key == ids.customer_key(address))
    return [row.email_id for row in services.database.rows(query)]


def emails_in(services: Services, thread_ids: Collection[str]) -> list[str]:
    emails = schema.emails.c
    return [
        it.email_id for it in services.database.rows(select(emails.email_id).where(emails.thread_id.in_(thread_ids)))
    ]


def emails_that_may_name(services: Services, address: str) -> list[str]:
    """Return the ids of the emails whose mention hashes do not rule out this address."""
    emails = schema.emails.c
    named = or_(*(emails.mention_hashes.contains(each) for each in (UNSEARCHED, *address_hashes(address))))
    return [row.email_id for row in services.database.rows(select(emails.email_id).where(named))]


def emails_at_rest(services: Services, email_ids: Collection[str]) -> dict[str, Row[Any]]:
    """Return the `outcome`, `reason`, `mention_hashes` and thread's `customer` of those emails that are at rest."""
    emails, threads = schema.emails.c, schema.threads.c
    query = (
        select(emails.email_id, emails.status, emails.outcome, emails.reason, emails.mention_hashes, threads.customer)
        .outerjoin_from(schema.emails, schema.threads, threads.thread_id == emails.thread_id)
        .where(emails.email_id.in_(email_ids))
    )
    return {row.email_id: row for row in services.database.rows(query) if row.status in AT_REST}
