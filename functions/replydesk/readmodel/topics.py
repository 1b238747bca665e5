"""Counts the threads that were filed under each topic."""

from collections import Counter

from sqlalchemy import func, select

from replydesk.domain.report import Period
from replydesk.readmodel import progress
from replydesk.readmodel.schema import threads
from replydesk.readmodel.segments import within
from replydesk.runtime.services import Services


def threads_by_topic_key(services: Services, period: Period) -> Counter[str]:
    """Count the threads that began in a period, by the key of their topic."""
    began = within(threads.c.started_at, period.start, period.end)
    query = (
        select(threads.c.topic, func.count().label("threads"))
        .where(began, threads.c.topic.is_not(None))
        .group_by(threads.c.topic)
    )
    return Counter({row.topic: row.threads for row in progress.rows(services, query)})
