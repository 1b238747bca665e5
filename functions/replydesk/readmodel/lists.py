"""The queries behind the lists of threads, of mail set aside, of actions and of citing replies.

They return ids and a few facts. The read model lags by seconds, so callers read what they show from the table.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, Row, Table, func, or_, select

from replydesk.domain import ids
from replydesk.domain.actions import CallStatus
from replydesk.readmodel import progress, schema
from replydesk.readmodel.projector import THREAD
from replydesk.readmodel.search import Search
from replydesk.runtime.services import Services

Condition = ColumnElement[bool]

_FIRST_WINDOW, _MAX_WINDOW = 500, 64_000
"""How many of the newest rows the first query of a list looks through, and the most that a later one does."""
_ACTIONS_PER_QUERY = 500


def in_period(ago: Column[int], since: datetime | None, until: datetime | None) -> list[Condition]:
    """Return the conditions on an `ago` column for a period that includes both its ends."""
    return [*([ago <= schema.ago(since)] if since else []), *([ago >= schema.ago(until)] if until else [])]


def newest_first(
    services: Services,
    documents: Table,
    search: Search,
    indexed: Sequence[Condition] = (),
    others: Sequence[Condition] = (),
) -> Iterator[str]:
    """Yield the ids in `threads` or `set_aside` that meet all the conditions and match the search.

    The rows are read in windows of growing size, each in a transaction of its own. So a common word fills a page from
    the first window, and no query's memory grows with the mail. `indexed` are the conditions that an index by time
    serves, such as a period, and a window is a number of the rows that meet those.
    """
    ago, (document_id,) = documents.c.ago, documents.primary_key

    week = schema.words.c.week
    rare_words = progress.read(services, search.rare_words) if search.terms else {}

    def read_window(after: int | None, size: int, connection: Connection) -> tuple[Sequence[str], int | None]:
        window, weeks = [*indexed], []
        if after is not None:
            window.append(ago > after)
            weeks.append(week <= schema.week(after))
        if (last := connection.scalar(select(ago).where(*window).order_by(ago).offset(size - 1).limit(1))) is not None:
            window.append(ago <= last)
            weeks.append(week >= schema.week(last))
        query = select(document_id).where(*window, *others, *search.conditions(documents, weeks, rare_words))
        return connection.scalars(query.order_by(ago, document_id)).all(), last

    after, size = None, _FIRST_WINDOW
    while True:
        found, after = progress.read(services, partial(read_window, after, size))
        yield from found
        if after is None:
            return
        size = min(4 * size, _MAX_WINDOW)


def count_threads(services: Services, conditions: Sequence[Condition]) -> int:
    query = select(func.count()).select_from(schema.threads).where(*conditions)
    return int(progress.rows(services, query)[0][0])


def has_tag(tag: str) -> Condition:
    return schema.threads.c.thread_id.in_(select(schema.tags.c.thread_id).where(schema.tags.c.tag == tag))


def thread_results(services: Services, thread_ids: Collection[str]) -> dict[str, Row[Any]]:
    """Return the `resolution` and `topic` of each of these threads, with the `fingerprint` that they were made from."""
    threads, revisions = schema.threads.c, schema.revisions.c
    query = (
        select(threads.thread_id, schema.resolution_at(services.now()).label("resolution"), threads.topic)
        .add_columns(revisions.fingerprint)
        .join_from(schema.threads, schema.revisions, revisions.item == THREAD + threads.thread_id)
        .where(threads.thread_id.in_(thread_ids), revisions.item.in_([THREAD + each for each in thread_ids]))
    )
    return {row.thread_id: row for row in services.database.rows(query)}


def inbox_facts(
    services: Services, thread_ids: Collection[str], email_ids: Collection[str], tag: str | None
) -> dict[str, Row[Any]]:
    """Describe these threads, and the threads of these emails, by each id given.

    A row has the `thread_id`, `assignee`, `department`, `last_email` and `last_email_status`, and `has_tag`.
    """
    threads, emails, tags, last = schema.threads.c, schema.emails.c, schema.tags.c, schema.emails.alias("last")
    facts = (
        threads.thread_id,
        threads.assignee,
        threads.department,
        select(last.c.status).where(last.c.email_id == threads.last_email).scalar_subquery().label("last_email_status"),
        select(tags.tag).where(tags.thread_id == threads.thread_id, tags.tag == (tag or "")).exists().label("has_tag"),
        threads.last_email,
    )
    of_threads = select(threads.thread_id.label("listed_id"), *facts).where(threads.thread_id.in_(thread_ids))
    of_emails = (
        select(emails.email_id, *facts)
        .join_from(schema.emails, schema.threads, emails.thread_id == threads.thread_id)
        .where(emails.email_id.in_(email_ids))
    )
    return {row.listed_id: row for row in services.database.rows(of_threads.union_all(of_emails))}


def is_assigned_to(name: str) -> Condition:
    """The condition that `same_person` holds for a thread's assignee. An empty name stands for nobody."""
    assignee, name = func.lower(schema.threads.c.assignee), name.lower()
    if not name:
        return assignee.is_(None)
    return or_(assignee.in_([name, name.partition("@")[0]]), assignee.startswith(f"{name}@", autoescape=True))


def emails_citing(services: Services, document: str, since: datetime | None, until: datetime | None) -> list[str]:
    """Return the ids of the emails whose reply cited a document, newest first."""
    citations = schema.citations.c
    query = select(citations.email_id).where(
        citations.document_hash == ids.hash_parts(document), *in_period(citations.ago, since, until)
    )
    return [row.email_id for row in progress.rows(services, query.order_by(citations.ago, citations.email_id))]


def proposals(
    services: Services, statuses: Collection[CallStatus] | None, since: datetime | None, until: datetime | None
) -> Iterator[Sequence[Row[Any]]]:
    """Yield the calls of each proposal in a period, newest first. With `statuses`, only those with such a call.

    A proposal that the customer confirmed belongs to two emails. It is yielded once, with the calls of the later email,
    which has the outcome. Each call has the columns of `actions`, and its thread's `last_email`, `is_stale` and
    `thread_status`, and the `last_email_status`.
    """
    actions = schema.actions.c
    wanted = [*in_period(actions.ago, since, until), *([actions.status.in_(statuses)] if statuses else [])]
    listed = select(actions.ago, actions.email_id, actions.proposal).distinct().where(*wanted)
    listed, after = listed.order_by(actions.ago, actions.email_id).limit(_ACTIONS_PER_QUERY), list[Condition]()
    while page := progress.rows(services, listed.where(*after)):
        calls = _calls_by_proposal(services, page)
        for row in page:
            its = calls[row.proposal or row.email_id]
            within = (call for call in its if until is None or call.received_at <= until)
            if (newest := next(within, None)) and newest.email_id == row.email_id:
                yield [call for call in its if call.email_id == its[0].email_id]
        last = page[-1]
        after = [actions.ago >= last.ago, or_(actions.ago > last.ago, actions.email_id > last.email_id)]


def _calls_by_proposal(services: Services, page: Sequence[Row[Any]]) -> dict[str, list[Row[Any]]]:
    """Read the calls of these proposals from every email that has them, newest email first."""
    actions, threads, emails = schema.actions.c, schema.threads.c, schema.emails.c
    theirs = or_(
        actions.proposal.in_({row.proposal for row in page if row.proposal}),
        actions.email_id.in_([row.email_id for row in page if not row.proposal]),
    )
    query = (
        select(schema.actions, threads.last_email, threads.is_stale, threads.status.label("thread_status"))
        .add_columns(emails.status.label("last_email_status"))
        .outerjoin_from(schema.actions, schema.threads, threads.thread_id == actions.thread_id)
        .outerjoin(schema.emails, emails.email_id == threads.last_email)
        .where(theirs)
        .order_by(actions.ago, actions.email_id, actions.position)
    )
    calls = defaultdict(list)
    for call in progress.rows(services, query):
        calls[call.proposal or call.email_id].append(call)
    return calls
