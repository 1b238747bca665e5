"""Finds the questions that the documents did not answer."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import select

from replydesk.readmodel import progress
from replydesk.readmodel.schema import questions
from replydesk.runtime.services import Services


class UnansweredQuestion(NamedTuple):
    email_id: str
    thread_id: str | None
    received_at: datetime
    text: str


def unanswered_in(
    services: Services, since: datetime | None, until: datetime | None, max_emails: int
) -> list[UnansweredQuestion]:
    """List the questions of the latest emails from `since` to `until` inclusive, newest first."""
    latest = select(questions.c.email_id).where(questions.c.position == 0)
    if since:
        latest = latest.where(questions.c.received_at >= since)
    if until:
        latest = latest.where(questions.c.received_at <= until)
    query = (
        select(*(questions.c[name] for name in UnansweredQuestion._fields))
        .where(questions.c.email_id.in_(latest.order_by(questions.c.received_at.desc()).limit(max_emails)))
        .order_by(questions.c.received_at.desc(), questions.c.email_id, questions.c.position)
    )
    return [UnansweredQuestion._make(row) for row in progress.rows(services, query)]
