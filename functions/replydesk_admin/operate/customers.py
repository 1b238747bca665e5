"""Erases a customer's data, and lifts a customer's suppression."""

from replydesk.domain import ids
from replydesk.domain.run import Run, RunStatus
from replydesk.readmodel import ledger
from replydesk.readmodel.mentions import contains_address
from replydesk.runtime import erasure
from replydesk.runtime.services import Services
from replydesk_admin.operate import dead_letters, views
from replydesk_admin.operate.customer_data import CustomerData, customer_address


def erase(services: Services, customer_data: CustomerData) -> None:
    """Delete everything in `customer_data`.

    Each record is deleted before whatever points to it. So if this is interrupted, a second search finds all that is
    left.
    """
    key = ids.customer_key(customer_data.address)
    runs = (*customer_data.runs, *customer_data.mentions)
    listed = {*customer_data.identifiers.ids, *(run.thread_id or run.email_id for run in runs)}
    # Remove the listings first, because a second search could not find them once the runs are gone. We remove them
    # again below, in case a sweep has listed them in between.
    services.directories.forget(listed)
    erasure.finish_erasing(services.runs.being_erased(), services)
    _erase_runs(customer_data.mentions, services)
    # Look up the customer's runs again, since they may have written while the operator was deciding.
    _erase_runs(
        list({run.email_id: run for run in (*customer_data.runs, *services.runs.of_customer(key))}.values()), services
    )
    for thread in services.threads.of_customer(key):
        services.tickets.delete(thread.thread_id)
        services.threads.delete(thread.thread_id)
    services.directories.forget(listed)
    # A sweep that is running now may still write the listings back. These markers make the next sweep drop them.
    for listed_id in {run.email_id if run.status is RunStatus.ASIDE else run.thread_id or run.email_id for run in runs}:
        services.directories.mark_changed(listed_id, services.now())
    services.known_ids.forget(key)
    for entry in services.incidents.of_customer(key):
        services.incidents.remove(entry)
    services.suppressions.remove(key)
    dead_letters.discard(services, lambda dead_letter: _is_theirs(dead_letter, customer_data.address, services))


def unsuppress(services: Services, written: str) -> bool:
    """Let replydesk mail a suppressed address again. Returns whether the address was suppressed."""
    return services.suppressions.remove(ids.customer_key(customer_address(written)))


def _erase_runs(runs: list[Run], services: Services) -> None:
    # Write all the tombstones first, which stops every worker before anything that it reads is deleted.
    tombstones = list(filter(None, map(services.runs.begin_erasing, runs)))
    erasure.finish_erasing(tombstones, services)
    ledger.remove_erased(services, tombstones)


def _is_theirs(dead_letter: views.DeadLetter, address: str, services: Services) -> bool:
    if dead_letter.email_id:
        # Go by the run and not by the text: another customer's email may name this address in Cc, and must be kept.
        run = services.runs.get(dead_letter.email_id)
        return run is not None and run.erased
    return contains_address(dead_letter.body, address)
