"""The projector brings the read model's rows up to date for items of the table that have changed.

It is given only keys, and reads each item as it is now. So a stream record that comes late, twice or out of order does
no harm. `writing` keeps two projectors that run at once from undoing each other's work.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial

from botocore.exceptions import BotoCoreError, ClientError
from sqlalchemy import Connection, select

from replydesk.domain.backports import batched
from replydesk.domain.errors import NewerFormat, TransientError
from replydesk.domain.run import AT_REST, Run
from replydesk.domain.thread import Thread
from replydesk.domain.ticket import Ticket
from replydesk.readmodel import mentions, rows, schema
from replydesk.readmodel.citations import citing_replies
from replydesk.readmodel.records import read_context, read_records
from replydesk.readmodel.writing import Replacement, StoredRows, read_stored, replace
from replydesk.runtime import telemetry
from replydesk.runtime.services import Services
from replydesk.store.runs import PREFIX as RUN_PREFIX
from replydesk.store.threads import PREFIX as THREAD_PREFIX
from replydesk.store.tickets import PREFIX as TICKET_PREFIX

RUN, THREAD, TICKET = RUN_PREFIX, THREAD_PREFIX, TICKET_PREFIX
KEY_PREFIXES = (RUN, THREAD, TICKET)
"""The items that the read model is made from."""

# A newer format appears during a deploy, if a step gets the new code before the projector does.
_WORTH_RETRYING = (TransientError, NewerFormat, BotoCoreError, ClientError)
_BATCH = 50
_MAX_ATTEMPTS = 6
_EMAIL_TABLES = (
    schema.emails,
    schema.token_usage,
    schema.actions,
    schema.questions,
    schema.set_aside,
    schema.damaged_emails,
)
_THREAD_TABLES = (schema.threads, schema.thread_emails, schema.tags, schema.checks, schema.citations)
_EMAIL_OWNERS = (*(table.c.email_id for table in _EMAIL_TABLES), schema.word_lists.c.document_id)
_THREAD_OWNERS = (*(table.c.thread_id for table in _THREAD_TABLES), schema.word_lists.c.document_id)


def project(keys: Iterable[str], services: Services, *, rewrite: bool = False) -> None:
    """Bring the rows for these keys of the table up to date, or delete them if the item is gone.

    Keys of other kinds are ignored. With `rewrite`, rows are written even if they seem to be right.
    """
    for batch in batched(keys, _BATCH):
        waiting: Collection[str] = batch
        for _ in range(_MAX_ATTEMPTS):
            if not (waiting := _project_once(waiting, services, rewrite=rewrite)):
                break
        else:
            raise TransientError("Other projectors kept changing the same rows")


def skipping_failures(keys: Sequence[str], work: Callable[[Sequence[str]], object]) -> list[str]:
    """Call `work` on the keys, and return those on which it failed. An outage raises instead.

    An item that can never be projected would otherwise hold up the stream or the fill for good. It sets off an alarm.
    """
    try:
        if keys:
            work(keys)
    except _WORTH_RETRYING as error:
        telemetry.report(error, step="projector")
        raise
    except Exception as error:  # noqa: BLE001 - Lambda would log its message, which may quote a customer
        if len(keys) > 1:
            half = len(keys) // 2
            return skipping_failures(keys[:half], work) + skipping_failures(keys[half:], work)
        telemetry.report(error, step="projector", key=keys[0])
        telemetry.count("ProjectionSkipped")
        return list(keys)
    return []


def out_of_date(keys: Sequence[str], services: Services, *, compare: bool = True) -> list[str]:
    """Return the keys of the runs and threads whose rows are missing, or were made from another state of the item.

    Without `compare`, the table is not read, and only those that are missing are found.
    """
    revisions = schema.revisions.c
    query = select(revisions.item, revisions.fingerprint).where(revisions.item.in_(keys))
    stored = {row.item: row.fingerprint for row in services.database.rows(query)}
    current = dict(_fingerprints(stored, services)) if compare else {}
    return [key for key in keys if not stored.get(key) or stored[key] != current.get(key, stored[key])]


def read_threads(thread_ids: Collection[str], services: Services) -> dict[str, tuple[Thread | None, Ticket]]:
    """Read threads and their tickets, by id. One that cannot be read is logged and left out."""
    try:
        threads = {each.thread_id: each for each in services.threads.get_many(thread_ids)}
        tickets = {each.thread_id: each for each in services.tickets.get_many(threads)}
    except (ValueError, LookupError, NewerFormat) as error:
        if len(thread_ids) > 1:
            return {key: found for each in thread_ids for key, found in read_threads([each], services).items()}
        _report_damage(error)
        return {}
    return {each: (threads.get(each), tickets.get(each) or Ticket(thread_id=each)) for each in thread_ids}


def _project_once(keys: Collection[str], services: Services, *, rewrite: bool) -> set[str]:
    """Project these keys, and return those that must be projected again because another writer came first.

    A run's thread is written before the run's own rows. So if a run's fingerprint is current, its thread has seen it.
    """
    email_ids = _ids(keys, RUN)
    stored, links = services.database.read(partial(_read_emails, email_ids)) if email_ids else ({}, [])
    runs, damaged = _read_runs(email_ids, services)
    links += [(run.thread_id, run.email_id) for run in runs.values() if run.thread_id]
    changed_emails: dict[str, set[str]] = defaultdict(set, {each: set() for each in _ids(keys, THREAD, TICKET)})
    for thread_id, email_id in links:
        changed_emails[thread_id].add(email_id)
    write = partial(replace, database=services.database, now=services.now(), rewrite=rewrite)
    lost = write(_thread_replacements(changed_emails, services)) if changed_emails else set()
    postponed = {email_id for thread_id in _ids(lost, THREAD) for email_id in changed_emails[thread_id]}
    lost |= write(
        Replacement(stored[email_id], {schema.damaged_emails: [{"email_id": email_id}]}, rows.DAMAGED)
        if email_id in damaged
        else _email_replacement(stored[email_id], runs.get(email_id), services)
        for email_id in email_ids
        if email_id not in postponed
    )
    return lost | {RUN + email_id for email_id in postponed}


def _read_emails(
    email_ids: Sequence[str], connection: Connection
) -> tuple[dict[str, StoredRows], list[tuple[str, str]]]:
    """Return the emails' rows, and the thread that each is listed in, which an erased run no longer names."""
    listed = schema.thread_emails.c
    links = connection.execute(select(listed.thread_id, listed.email_id).where(listed.email_id.in_(email_ids)))
    return read_stored(connection, RUN, email_ids, _EMAIL_OWNERS), [(it.thread_id, it.email_id) for it in links]


def _email_replacement(stored: StoredRows, run: Run | None, services: Services) -> Replacement:
    if run is None or run.erased:
        return Replacement(stored, {}, rows.GONE)
    context = read_context(run, services)
    # A raw email never changes, so it is searched only once.
    hashes = next((row["mention_hashes"] for row in stored.rows[schema.emails]), None)
    if (
        hashes is None
        and run.status in AT_REST
        and mentions.may_be_about_others(run, context.email.customer if context else None)
    ):
        hashes = mentions.read_mention_hashes(services.raw_mail, run.envelope)
    made = rows.email_rows(run, context, hashes, stored.rows[schema.word_lists])
    return Replacement(stored, made, rows.email_fingerprint(run))


def _thread_replacements(changed_emails: Mapping[str, set[str]], services: Services) -> Iterator[Replacement]:
    """Yield each thread's new rows. Only one thread's mail is in memory at a time."""
    thread_ids = list(changed_emails)
    stored = services.database.read(lambda connection: read_stored(connection, THREAD, thread_ids, _THREAD_OWNERS))
    for thread_id, (thread, ticket) in read_threads(thread_ids, services).items():
        old = stored.pop(thread_id)
        known = changed_emails[thread_id].union(row["email_id"] for row in old.rows[schema.thread_emails])
        if thread:
            records = read_records(thread, ticket, services, known)
            made = rows.thread_rows(records, citing_replies(records, services), old.rows[schema.word_lists])
        else:
            # An email can name its thread before any email has joined it. Remember it for when one has.
            early = (run for run in _read_runs(known, services)[0].values() if not run.erased)
            links = [{"thread_id": thread_id, "email_id": run.email_id} for run in early if run.thread_id == thread_id]
            made = {schema.thread_emails: links}
        yield Replacement(old, made, rows.thread_fingerprint(thread, ticket))


def _fingerprints(keys: Collection[str], services: Services) -> Iterator[tuple[str, str]]:
    email_ids = _ids(keys, RUN)
    runs, damaged = _read_runs(email_ids, services)
    for email_id in email_ids:
        yield RUN + email_id, rows.DAMAGED if email_id in damaged else rows.email_fingerprint(runs.get(email_id))
    for thread_id, (thread, ticket) in read_threads(_ids(keys, THREAD), services).items():
        yield THREAD + thread_id, rows.thread_fingerprint(thread, ticket)


def _read_runs(email_ids: Iterable[str], services: Services) -> tuple[dict[str, Run], set[str]]:
    """Return the runs by id, with their tombstones, and the ids of those that cannot be read."""
    damaged = set()

    def skip(error: Exception, email_id: str) -> None:
        damaged.add(email_id)
        _report_damage(error, email_id)

    return {run.email_id: run for run in services.runs.get_many_including_erased(email_ids, skip)}, damaged


def _report_damage(error: Exception, email_id: str | None = None) -> None:
    """Raising would hold up every later record of the stream, so log the error and set off the alarm."""
    telemetry.report(error, step="projector", correlation_id=email_id)
    telemetry.count("Stalled")


def _ids(keys: Iterable[str], *prefixes: str) -> list[str]:
    return list(dict.fromkeys(key.partition("#")[2] for key in keys if key.startswith(prefixes)))
