"""Erasing a customer, and letting the agent write to one again."""

from replydesk.conversation import ledger
from replydesk.conversation.mentions import names
from replydesk.domain import ids
from replydesk.domain.run import Run, Shelf
from replydesk.runtime import erasure
from replydesk.runtime.desk import Desk
from replydesk_admin.operate import dead_letters, views
from replydesk_admin.operate.holdings import Holdings, customer_address


def erase(desk: Desk, holdings: Holdings) -> None:
    """If this is cut short, a second search finds all that is left: what points to a thing is deleted after it."""
    key = ids.customer_key(holdings.address)
    runs = (*holdings.runs, *holdings.mentions)
    listed = {*holdings.marks.ids, *(run.thread_id or run.email_id for run in runs)}
    # First, since no second search finds a run that is gone, and again below, in case a sweep came between.
    desk.directories.forget(listed)
    erasure.finish(desk.runs.being_erased(), desk)
    _erase(holdings.mentions, desk)
    # Asked again, since they may have written while the operator was deciding.
    _erase(list({run.email_id: run for run in (*holdings.runs, *desk.runs.of_customer(key))}.values()), desk)
    for thread in desk.threads.of_customer(key):
        desk.handlings.delete(thread.thread_id)
        desk.threads.delete(thread.thread_id)
    desk.directories.forget(listed)
    # A sweep that is under way may yet write them back. These have the next one drop them.
    for name in {run.email_id if run.shelf is Shelf.ASIDE else run.thread_id or run.email_id for run in runs}:
        desk.directories.note(name, desk.now())
    desk.known_ids.forget(key)
    desk.switches.unsuppress(key)
    dead_letters.discard(desk, lambda letter: _is_theirs(letter, holdings.address, desk))


def unsuppress(desk: Desk, written: str) -> bool:
    """Whether the address was suppressed."""
    return desk.switches.unsuppress(ids.customer_key(customer_address(written)))


def _erase(runs: list[Run], desk: Desk) -> None:
    # Every worker is stopped before anything that it reads is deleted.
    tombstones = list(filter(None, map(desk.runs.begin_erasing, runs)))
    erasure.finish(tombstones, desk)
    ledger.forget(desk, tombstones)


def _is_theirs(letter: views.DeadLetter, address: str, desk: Desk) -> bool:
    if letter.email_id:
        # Another customer's email may name this one in Cc, and must not be lost for it.
        run = desk.runs.get(letter.email_id)
        return run is not None and run.erased
    return names(letter.body, address)
