"""Searching mail as people type it. Filters run on the directory, and only what is beyond its reach is read."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Self

from replydesk.domain.directory import Listing, folded
from replydesk.domain.run import Shelf
from replydesk.mail.subjects import topic, without_replies
from replydesk.runtime.desk import Desk
from replydesk_admin.operate import views
from replydesk_admin.operate.emails import email_summary
from replydesk_admin.operate.paging import Found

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

    def among(self, listed: Mapping[str, Listing]) -> list[str]:
        """The ids that match, newest first."""
        found = [name for name, each in listed.items() if all(word in each.text or word in name for word in self.words)]
        return sorted(found, key=lambda name: listed[name].at, reverse=True)


def thread_listings(desk: Desk) -> dict[str, Listing]:
    """Every thread as it is now."""
    directory = desk.directories.get()
    overdue = desk.threads.ids(until=directory.since) if directory.since else ()
    stale = {*desk.threads.ids(directory.threads_until), *overdue, *desk.directories.noted(directory)}
    stale.update(directory.unsettled)
    assignees = desk.handlings.assignees(stale)
    fresh = {it.thread_id: Listing.of_thread(it, assignees.get(it.thread_id)) for it in desk.threads.get_many(stale)}
    return {name: listing for name, listing in directory.threads.items() if name not in stale} | fresh


def search_aside(desk: Desk, search: str) -> Found[views.Email]:
    """The mail set aside whose address, name, subject or id has every word. Newest first."""

    def read(email_ids: Iterable[str]) -> Iterator[views.Email]:
        return (email_summary(run, desk) for run in desk.runs.get_many(email_ids) if run.shelf is Shelf.ASIDE)

    if (query := Query.of(search)).words:
        return Found(query.among(_aside_listings(desk)), read)
    return Found(desk.runs.ids_on_shelf(Shelf.ASIDE, newest_first=True), read)


def _aside_listings(desk: Desk) -> dict[str, Listing]:
    directory = desk.directories.get()
    newer = desk.runs.on_shelf(Shelf.ASIDE, directory.aside_until, skip=directory.aside)
    overdue = desk.runs.on_shelf(Shelf.ASIDE, until=directory.since) if directory.since else ()
    return directory.aside | {
        run.email_id: Listing.of_email(desk.dossiers.of(run).email, run.event.received_at)
        for run in chain(newer, overdue)
    }
