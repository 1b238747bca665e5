"""Keeps the ledger, and reads it. A report costs the same few reads however much mail is stored.

The sweep copies finished runs in, in the order that they were received, so the pipeline writes nothing more for an
ordinary email and what older versions stored is counted too. A run that changes once the sweep may have passed it is
noted as late. A reader adds whatever the sweep has not copied yet, so it is never behind.
"""

import heapq
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile

from replydesk.conversation.cited import rested_on
from replydesk.domain.ledger import FINISHED, Line, Month
from replydesk.domain.run import Run, Shelf
from replydesk.runtime.desk import Desk
from replydesk.store.bucket import Missing
from replydesk.store.ledger import VECTORS, Ledger
from replydesk.store.runs import LATE, Unreadable

BUDGET = timedelta(seconds=25)
# An index lags, and a run that is not yet late may still be finishing.
_OVERLAP = 2 * LATE
_MOST_LATE = 1_000


class _Pages:
    """The ledger's lines by month, each month read when it is first needed."""

    def __init__(self, desk: Desk, unreadable: Unreadable | None = None) -> None:
        self.files = Ledger(desk.table, desk.bucket)
        self.contents = self.files.contents()
        self.changed: set[str] = set()
        self._desk, self._unreadable = desk, unreadable
        self._months: dict[str, dict[str, Line]] = {}

    def __getitem__(self, month: str) -> dict[str, Line]:
        if month not in self._months:
            self._months[month] = {line.email_id: line for line in self.files.month(self.contents, month).lines}
        return self._months[month]

    def enter(self, run: Run) -> None:
        """Make the run's line what the run now says."""
        month = _month(run.event.received_at)
        before = self[month].pop(run.email_id, None)
        if run.shelf in FINISHED:
            is_current = before and before.moved_at == run.moved_at
            self[month][run.email_id] = before if before and is_current else _line(run, self._desk, details=True)
        if run.erased and before and before.unanswered:
            self._desk.bucket.delete(VECTORS)
        if before != self[month].get(run.email_id):
            self.changed.add(month)

    def uncopied(self, since: datetime | None = None, until: datetime | None = None) -> Iterator[Run]:
        """Finished runs that the sweep has not passed, oldest first."""
        through = self.contents.through
        start = max(filter(None, [since, through and through - _OVERLAP]), default=None)
        edge = {_month(moment) for moment in (start, through) if moment} if through else set()
        known = {email_id for month in edge for email_id in self[month]}
        shelves = (
            self._desk.runs.on_shelf(shelf, start, until, skip=known, unreadable=self._unreadable) for shelf in FINISHED
        )
        return heapq.merge(*shelves, key=lambda run: run.event.received_at)


def keep(desk: Desk, changed: Iterable[str] = (), unreadable: Unreadable | None = None) -> None:
    """Copy in what has finished or `changed`, for as long as the budget lasts. The next call goes on from there."""
    failed = set()

    def skip(error: Exception, email_id: str) -> None:
        failed.add(email_id)
        if unreadable:
            unreadable(error, email_id)

    started, pages = desk.now(), _Pages(desk, skip)

    def has_time(_: object = None) -> bool:
        return desk.now() - started < BUDGET

    entered = []
    late = [*changed, *pages.contents.skipped, *islice(desk.runs.late_ids(), _MOST_LATE)]
    for run in takewhile(has_time, desk.runs.even_erased(late, skip)):
        pages.enter(run)
        entered.append(run)
    through = pages.contents.through
    for run in takewhile(has_time, pages.uncopied(until=started)):
        pages.enter(run)
        through = max(through or run.event.received_at, run.event.received_at)
    months = {month: Month(lines=tuple(pages[month].values())) for month in pages.changed}
    skipped = pages.contents.skipped.difference(run.email_id for run in entered) | failed
    unchanged = not months and skipped == pages.contents.skipped
    if unchanged or pages.files.write(pages.contents, months, through, skipped):
        for run in entered:
            # A note comes before its write, so a fresh one stays, unless nothing can be written any more.
            desk.runs.forget_late(run.email_id, noted_before=desk.now() if run.erased else started - LATE)


def lines(
    desk: Desk, since: datetime | None = None, until: datetime | None = None, *, details: bool = False
) -> list[Line]:
    """Every email received in the period, finished or not, newest first. `details` are from its dossier."""
    try:
        return _lines(desk, since, until, details)
    except Missing:
        # A sweep replaced a month between our two reads.
        return _lines(desk, since, until, details)


def _lines(desk: Desk, since: datetime | None, until: datetime | None, details: bool) -> list[Line]:
    # Late runs are listed first: a sweep takes one off that list only after its line is written.
    late = list(desk.runs.even_erased(desk.runs.late_ids()))
    pages = _Pages(desk)
    late += desk.runs.even_erased(pages.contents.skipped)
    first, last = _month(since) if since else "0", _month(until) if until else "A"
    found = {
        key: line for month in pages.contents.months if first <= month <= last for key, line in pages[month].items()
    }
    unfinished = (run for shelf in Shelf if shelf not in FINISHED for run in desk.runs.on_shelf(shelf, since, until))
    for run in (*late, *unfinished, *pages.uncopied(since, until)):
        if run.erased:
            found.pop(run.email_id, None)
        elif run.email_id not in found or found[run.email_id].moved_at != run.moved_at:
            found[run.email_id] = _line(run, desk, details=details)
    within = (
        line
        for line in found.values()
        if (since or line.received_at) <= line.received_at <= (until or line.received_at)
    )
    return sorted(within, key=lambda line: line.received_at, reverse=True)


def _line(run: Run, desk: Desk, *, details: bool) -> Line:
    line = Line.of(run)
    if not (details and line.has_details):
        return line
    try:
        dossier = desk.dossiers.of(run)
        return line.with_details(dossier, rested_on(run, dossier, desk))
    except (Missing, ValueError):
        # It is being erased, and its tombstone will take the line out again. Or it is damaged, and still counts.
        return line


def _month(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat()[:7]
