"""Lists new mail in the directory. Doing it here costs an email's own path nothing, and reaches mail of any age.

A thread from before the inbox and customers' names were kept gets both as it is listed.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from replydesk.domain.batches import batched
from replydesk.domain.chores import ListingDue
from replydesk.domain.directory import Directory, Listing, letters, searchable
from replydesk.domain.handling import Handling, Wait
from replydesk.domain.outcomes import Outcome, Reason
from replydesk.domain.run import Run, Shelf
from replydesk.domain.thread import Thread
from replydesk.runtime.desk import Desk
from replydesk.store.bucket import Missing

BUDGET = timedelta(seconds=10)
"""What is left over is queued, and goes on at once."""

_BATCH = 25
_INDEX_LAG = timedelta(minutes=2)
# Mail is shelved by when SES took it, and may have waited in intake's queue since.
_LATE_MAIL = timedelta(days=1)


def update(desk: Desk) -> None:
    directories, started = desk.directories, desk.now()
    old = directories.get()
    new = old.model_copy(update={"threads": dict(old.threads), "aside": dict(old.aside)})
    new, finished = _add_threads(new, started, desk)
    if finished:
        new, finished = _add_aside(new, started, desk)
    _drop_expired(new, desk)
    if new != old:
        directories.put(new)
    if not finished:
        desk.queues.send(ListingDue())


def _add_threads(directory: Directory, started: datetime, desk: Desk) -> tuple[Directory, bool]:
    listed, until = directory.threads, directory.threads_until
    finished = True
    for batch in batched(desk.threads.oldest_first(until), _BATCH):
        new = [each for each in batch if each.thread_id not in listed or listed[each.thread_id].at != each.updated_at]
        _list(new, listed, desk)
        until = started - _INDEX_LAG
        if new and desk.now() - started > BUDGET:
            until, finished = min(until, *(thread.updated_at for thread in batch)), False
            break
    return directory.model_copy(update={"threads_until": until}), finished


def _list(threads: Sequence[Thread], listed: dict[str, Listing], desk: Desk) -> None:
    early = [thread for thread in threads if thread.customer_name is None or thread.person]
    members = (email_id for thread in early for email_id in (*thread.emails, *thread.staff_emails))
    runs = {run.email_id: run for run in desk.runs.get_many(members)}
    for thread in threads:
        if thread.person:
            _put_in_inbox(thread, runs, desk)
        name = _find_name(thread, runs, desk) if thread.customer_name is None else thread.customer_name
        words = searchable(thread.customer, name, thread.subject).split()
        listed[thread.thread_id] = Listing(thread.updated_at, f"{letters(words):x}", thread.department)


def _find_name(thread: Thread, runs: Mapping[str, Run], desk: Desk) -> str:
    first = next((runs[email_id] for email_id in thread.emails if email_id in runs), None)
    try:
        name = desk.dossiers.of(first).email.customer_name if first else ""
    except Missing:
        return ""
    if name:
        desk.threads.set_name(thread.thread_id, name)
    return name


def _put_in_inbox(thread: Thread, runs: Mapping[str, Run], desk: Desk) -> None:
    """Whatever was handed over since the last answer."""
    answers = [runs[email_id].event.received_at for email_id in thread.staff_emails if email_id in runs]
    handed = [runs[email_id] for email_id in thread.emails if email_id in thread.handed and email_id in runs]
    waits = [
        Wait(since=run.event.received_at, reason=run.reason, email_id=run.email_id)
        for run in handed
        if run.outcome is Outcome.ESCALATED
        # Escalate itself listed an action's unknown ending, and not under its email.
        and run.reason is not Reason.ACTION_UNKNOWN
        and not any(at >= run.event.received_at for at in answers)
    ]

    def waiting(handling: Handling) -> Handling:
        for wait in waits:
            handling = handling.waiting(wait)
        return handling

    if waits:
        desk.handlings.change(thread.thread_id, waiting)


def _add_aside(directory: Directory, started: datetime, desk: Desk) -> tuple[Directory, bool]:
    until, finished = directory.aside_until, True
    for run in desk.runs.on_shelf(Shelf.ASIDE, until and until - _LATE_MAIL):
        until = started - _INDEX_LAG
        if run.email_id in directory.aside:
            continue
        try:
            email = desk.dossiers.of(run).email
        except Missing:
            continue
        text = searchable(email.customer or email.sender, email.customer_name, email.subject)
        directory.aside[run.email_id] = Listing(run.event.received_at, f"{letters(text.split()):x}")
        if desk.now() - started > BUDGET:
            until, finished = min(until, run.event.received_at), False
            break
    return directory.model_copy(update={"aside_until": until}), finished


def _drop_expired(directory: Directory, desk: Desk) -> None:
    if not (days := desk.live_settings().retention_days):
        return
    now = desk.now()
    threads, aside = (
        {name for name, listing in listed.items() if (now - listing.at).days >= days}
        for listed in (directory.threads, directory.aside)
    )
    for name in threads - {thread.thread_id for thread in desk.threads.get_many(threads)}:
        del directory.threads[name]
    for name in aside - {run.email_id for run in desk.runs.get_many(aside)}:
        del directory.aside[name]
