"""Finds replies for staff to check, and counts their verdicts."""

from collections import Counter

from sqlalchemy import exists, func, select

from replydesk.domain.report import Period
from replydesk.readmodel import progress
from replydesk.readmodel.schema import checks, emails
from replydesk.readmodel.segments import within
from replydesk.runtime.services import Services


def unsampled_replies(services: Services, period: Period, after: str, limit: int) -> list[str]:
    """List the emails that the agent answered in a period, and whose reply has not been checked in the sample.

    They are in order of id, starting past `after` and wrapping around. An id is a hash, so that order is random. A
    reply that staff marked from its thread is still listed: leaving those out would hide wrong ones from the sample.
    """
    was_sampled = exists().where(
        checks.c.thread_id == emails.c.thread_id, checks.c.email_id == emails.c.email_id, checks.c.sampled
    )
    query = (
        select(emails.c.email_id)
        .where(emails.c.agent_answered, within(emails.c.received_at, period.start, period.end), ~was_sampled)
        .order_by(emails.c.email_id <= after, emails.c.email_id)
    )
    return [email_id for (email_id,) in progress.rows(services, query.limit(limit))]


def count_checks(services: Services, period: Period) -> Counter[tuple[bool, bool]]:
    """Count the checks made in a period, by whether each was sampled and whether it found the reply right."""
    kinds = (checks.c.sampled, checks.c.is_right)
    query = (
        select(*kinds, func.count().label("checks"))
        .where(within(checks.c.at, period.start, period.end))
        .group_by(*kinds)
    )
    return Counter({(row.sampled, row.is_right): row.checks for row in progress.rows(services, query)})


def checked_replies(services: Services, period: Period, limit: int, *, only_wrong: bool) -> list[tuple[str, str]]:
    """List the thread and the email of each check made in a period, newest first."""
    query = select(checks.c.thread_id, checks.c.email_id).where(within(checks.c.at, period.start, period.end))
    query = (query.where(~checks.c.is_right) if only_wrong else query).order_by(checks.c.at.desc()).limit(limit)
    return [(row.thread_id, row.email_id) for row in progress.rows(services, query)]
