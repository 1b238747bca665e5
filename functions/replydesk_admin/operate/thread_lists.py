"""Lists and searches threads. The read model says which threads match, and each is then read from the table."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, partial
from typing import Literal

from replydesk.domain.backports import batched
from replydesk.domain.errors import DatabaseUnavailable
from replydesk.domain.outcomes import Reason
from replydesk.domain.resolution import Resolution
from replydesk.domain.thread import ThreadStatus
from replydesk.mail.addresses import addresses
from replydesk.readmodel import lists, schema
from replydesk.readmodel.lists import Condition
from replydesk.readmodel.records import read_records
from replydesk.readmodel.rows import storable, thread_fingerprint
from replydesk.readmodel.search import Search, bare_address
from replydesk.runtime.services import Services
from replydesk_admin.operate import views
from replydesk_admin.operate.paging import LazyRows
from replydesk_admin.operate.threads import current_result, summary, threads_in_review, tickets_of

RatingFilter = Literal["helpful", "unhelpful", "any"]
ReasonFilter = Reason | Literal["any"]

_BATCH = 100


@dataclass(frozen=True)
class Filter:
    """Selects threads. A field that is left at its default matches every thread."""

    status: ThreadStatus | None = None
    department: str | None = None
    customer: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    search: str = ""
    """Words that must all be in the thread's mail or notes, the customer's address or name, the subject or the id."""
    resolution: str | None = None
    topic: str | None = None
    """A topic's name."""
    tag: str | None = None
    rating: RatingFilter | None = None
    needed_person: ReasonFilter | None = None
    """Why the thread first needed a person."""
    conditions: Sequence[Condition] = ()
    """Any more conditions on `schema.threads`, such as those behind a figure in a report."""

    @property
    def is_only_a_period(self) -> bool:
        chosen = vars(replace(self, since=None, until=None, search=self.search.strip()))
        return not any(chosen.values())


def list_threads(services: Services, wanted: Filter) -> LazyRows[views.ListedThread]:
    """List the threads that match a filter, by their last email, newest first."""
    return LazyRows(partial(_thread_ids, wanted, services), partial(_read_threads, wanted, services))


def count_threads(services: Services, wanted: Filter) -> int | None:
    """Count the threads that match a filter. Returns None for a search, which would have to read every match."""
    if wanted.is_only_a_period or wanted.search.strip():
        return None
    return lists.count_threads(services, [*_indexed_conditions(wanted), *_other_conditions(wanted, services)])


def _thread_ids(wanted: Filter, services: Services, expected: int | None) -> Iterable[str]:
    """List the ids of the matching threads, newest first.

    The table's index is used if the filter is only a period and one call gets enough ids, so that the plain list opens
    while the database is down.
    """
    if wanted.is_only_a_period and services.threads.can_list_in_one_call(expected):
        return services.threads.ids(wanted.since, wanted.until, newest_first=True, expected=expected)
    indexed, others = _indexed_conditions(wanted), _other_conditions(wanted, services)
    return lists.newest_first(services, schema.threads, Search.of(wanted.search), indexed, others)


def _indexed_conditions(wanted: Filter) -> list[Condition]:
    conditions = lists.in_period(schema.threads.c.ago, wanted.since, wanted.until)
    if wanted.customer:
        address = next(iter(addresses([bare_address(wanted.customer)])), wanted.customer)
        conditions.append(schema.threads.c.customer == storable(address.strip().lower()))
    return conditions


def _other_conditions(wanted: Filter, services: Services) -> list[Condition]:
    threads = schema.threads.c
    equal = (
        (threads.status, wanted.status),
        (threads.department, wanted.department),
        (schema.resolution_at(services.now()), wanted.resolution),
    )
    conditions = [column == storable(value) for column, value in equal if value]
    if wanted.topic:
        conditions.append(threads.topic.in_(topic_keys(services, wanted.topic) or [storable(wanted.topic)]))
    if wanted.tag:
        conditions.append(lists.has_tag(storable(" ".join(wanted.tag.lower().split()))))
    if rating := wanted.rating:
        conditions.append(threads.rating.is_not(None) if rating == "any" else threads.rating == (rating == "helpful"))
    if reason := wanted.needed_person:
        conditions.append(threads.person_reason.is_not(None) if reason == "any" else threads.person_reason == reason)
    return [*conditions, *wanted.conditions]


def topic_keys(services: Services, name: str) -> list[str]:
    """Return the keys of the topic that has this name, or was first called by it. A merged topic has several."""
    topics = services.topics.get()
    key = topics.key(" ".join(name.split()))
    return topics.keys(topics.name(key)) if key else []


def _read_threads(wanted: Filter, services: Services, thread_ids: Iterable[str]) -> Iterator[views.ListedThread]:
    """Read each thread, and drop those whose status has changed since the read model listed them.

    The resolution and the topic rest on all of a thread's emails, so they are taken from the read model if it has seen
    the thread as it is now.
    """
    search, topics, is_database_up = Search.of(wanted.search), cache(services.topics.get), True
    for batch in batched(thread_ids, _BATCH):
        threads = [each for each in services.threads.get_many(batch) if wanted.status in (None, each.status)]
        tickets, in_review = tickets_of(batch, services), threads_in_review(threads, services)
        try:
            stored = lists.thread_results(services, batch) if is_database_up else {}
        except DatabaseUnavailable:
            stored, is_database_up = {}, False
        for thread in threads:
            ticket = tickets[thread.thread_id]
            state = ticket.state(thread, services.now(), in_review=thread.thread_id in in_review)
            if (row := stored.get(thread.thread_id)) and row.fingerprint == thread_fingerprint(thread, ticket):
                resolution, topic = Resolution(row.resolution), row.topic
            else:
                result = current_result(thread, ticket, services)
                resolution, topic = result.resolution_at(services.now()), result.topic
            excerpts = search.excerpts(read_records(thread, ticket, services).texts()) if search.terms else []
            yield views.ListedThread(
                **dict(summary(thread, ticket, resolution, topic and topics().name(topic), state)),
                matches=[views.SearchMatch(**excerpt._asdict()) for excerpt in excerpts],
            )
