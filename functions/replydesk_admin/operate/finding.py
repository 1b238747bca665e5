"""Searching mail as people type it. What is newer than the directory is read; what is older, only if it may match."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from typing import Self

from replydesk.domain.directory import Listing, folded, letters, searchable
from replydesk.domain.run import Run, Shelf
from replydesk.domain.thread import Thread
from replydesk.mail.subjects import topic, without_replies
from replydesk.runtime.desk import Desk

_NAMED = re.compile(r"[^<>]*<([^<>\s]+@[^<>\s]+)>[\s,;]*")


def bare_address(written: str) -> str:
    """The address in `Omar <omar@customer.example>`, since he may not have given that name. Else the text as it is."""
    named = _NAMED.fullmatch(written)
    return (named[1] if named else written).strip().removeprefix("mailto:")


@dataclass(frozen=True)
class Query:
    words: tuple[str, ...]

    @classmethod
    def of(cls, typed: str) -> Self:
        text = folded(bare_address(typed))
        words = [word.strip("\"'“”<>,;") or word for word in (without_replies(text) or text).split()]
        return cls(tuple([word for word in words if topic(word) or not word.endswith(":")] or words))

    def matches(self, name: str, text: str) -> bool:
        return all(word in text or word in name for word in self.words)

    def candidates(self, listed: Mapping[str, Listing]) -> list[str]:
        """The ids that may match, newest first."""
        wanted = [(word, letters([word])) for word in self.words]
        found = [
            name
            for name, listing in listed.items()
            if all(word in name or int(listing.letters, 16) & runs == runs for word, runs in wanted)
        ]
        return sorted(found, key=lambda name: listed[name].at, reverse=True)


def threads_like(
    query: Query, department: str | None, since: datetime | None, until: datetime | None, desk: Desk
) -> Iterator[Thread]:
    """All that match, newest first, among some that do not."""
    directory = desk.directories.get()
    reach = directory.threads_until
    older = {
        name: listing
        for name, listing in directory.threads.items()
        if reach and _within(listing.at, since, min(until or reach, reach)) and department in (None, listing.department)
    }
    newer = desk.threads.recent(max(filter(None, (since, reach)), default=None), until)
    overdue = desk.threads.recent(until=directory.since) if directory.since else ()
    seen = set()
    for thread in chain(newer, desk.threads.get_many(query.candidates(older)), overdue):
        if thread.thread_id not in seen:
            seen.add(thread.thread_id)
            yield thread


def search_aside(desk: Desk, search: str) -> Iterator[Run]:
    """The mail set aside whose address, name, subject or id has every word. Newest first."""
    if not (query := Query.of(search)).words:
        return desk.runs.on_shelf(Shelf.ASIDE, newest_first=True)
    directory = desk.directories.get()
    newer = desk.runs.on_shelf(Shelf.ASIDE, directory.aside_until, newest_first=True)
    overdue = desk.runs.on_shelf(Shelf.ASIDE, until=directory.since, newest_first=True) if directory.since else ()
    unlisted = {run.email_id: run for run in chain(newer, overdue) if run.email_id not in directory.aside}.values()
    return _matching(chain(unlisted, desk.runs.get_many(query.candidates(directory.aside))), query, desk)


def _matching(runs: Iterable[Run], query: Query, desk: Desk) -> Iterator[Run]:
    for run in runs:
        email = desk.dossiers.of(run).email
        text = searchable(email.customer or email.sender, email.customer_name, email.subject)
        if run.shelf is Shelf.ASIDE and query.matches(run.email_id, text):
            yield run


def _within(at: datetime, since: datetime | None, until: datetime) -> bool:
    return (since or at) <= at <= until
