"""Finds the topics that far more customers are writing about than usual, which may be the start of an incident."""

from collections import defaultdict
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import func, select

from replydesk.domain.topics import Topics
from replydesk.readmodel.schema import threads
from replydesk.store.database import Database

WINDOW = timedelta(hours=1)
MIN_CUSTOMERS = 5

_BASELINE = timedelta(days=7)
_DAY = timedelta(days=1)
_SHARE_OF_A_DAY = 0.5
"""A known topic surges when one hour brings this much of its usual day. An ordinary busy hour brings far less."""
_MAX_THREADS = 5_000


class Surge(NamedTuple):
    topic: str
    """The topic's present name."""
    customers: tuple[str, ...]
    """The addresses of those who started a thread on it, the latest first."""


def find_surges(database: Database, topics: Topics, since: datetime, now: datetime) -> list[Surge]:
    """The surges among the threads that began in the last hour and after `since`, the largest first."""
    start = now - WINDOW
    recent = (
        select(threads.c.topic, threads.c.customer)
        .where(threads.c.started_at > max(start, since), threads.c.topic.is_not(None), threads.c.customer.is_not(None))
        .order_by(threads.c.started_at.desc())
        .limit(_MAX_THREADS)
    )
    customers: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for row in database.rows(recent):
        customers[topics.name(row.topic)][row.customer] = None
    surges = (
        Surge(name, tuple(theirs))
        for name, theirs in customers.items()
        if len(theirs) >= MIN_CUSTOMERS
        and len(theirs) >= _SHARE_OF_A_DAY * _threads_a_day(database, topics.keys(name) or [name], start)
    )
    return sorted(surges, key=lambda surge: (-len(surge.customers), surge.topic))


def _threads_a_day(database: Database, keys: list[str], until: datetime) -> float:
    """How many threads a day a topic had in the week before `until`, or since it first came up in that week."""
    query = select(func.count(), func.min(threads.c.started_at)).where(
        threads.c.topic.in_(keys), threads.c.started_at.between(until - _BASELINE, until)
    )
    count, first = database.read(lambda connection: connection.execute(query).one())
    return float(count / max(1.0, (until - first) / _DAY)) if count else 0.0
