"""Erases a customer's data, and lifts a customer's suppression."""

from replydesk.domain import ids
from replydesk.domain.errors import DatabaseUnavailable, TransientError
from replydesk.domain.run import Run
from replydesk.domain.thread import Thread
from replydesk.readmodel import customers as read_model
from replydesk.readmodel.mentions import contains_address
from replydesk.readmodel.projector import RUN, THREAD, project
from replydesk.runtime import erasure
from replydesk.runtime.services import Services
from replydesk.store.question_vectors import QuestionVectors
from replydesk_admin.operate import dead_letters, views
from replydesk_admin.operate.customer_data import CustomerData, customer_address, own_threads, run_ids_in


def erase(services: Services, customer_data: CustomerData) -> None:
    """Delete everything in `customer_data`.

    Each record is deleted before whatever points to it. So if this is interrupted, a second search finds all that is
    left.
    """
    key = ids.customer_key(customer_data.address)
    unfinished = list(services.runs.being_erased(also=run_ids_in(customer_data.threads)))
    erasure.finish_erasing(unfinished, services)
    _erase_runs(customer_data.mentions, services)
    # Look up the customer's runs again, since they may have written while the operator was deciding.
    theirs = list({run.email_id: run for run in (*customer_data.runs, *services.runs.of_customer(key))}.values())
    _erase_runs(theirs, services)
    thread_ids = [*(thread.thread_id for thread in customer_data.threads), *(run.thread_id for run in theirs)]
    for thread in (threads := own_threads(key, thread_ids, services)):
        theirs += _erase_thread(thread, key, services)
    services.known_ids.forget(key)
    for entry in services.incidents.of_customer(key):
        services.incidents.remove(entry)
    for tried in services.previews.typed_as(customer_data.address):
        services.previews.delete(tried)
    services.suppressions.remove(key)
    dead_letters.discard(services, lambda dead_letter: _is_theirs(dead_letter, customer_data.address, services))
    _erase_from_read_model(customer_data.address, [*unfinished, *customer_data.mentions, *theirs], threads, services)


def unsuppress(services: Services, written: str) -> bool:
    """Let replydesk mail a suppressed address again. Returns whether the address was suppressed."""
    return services.suppressions.remove(ids.customer_key(customer_address(written)))


def _erase_runs(runs: list[Run], services: Services) -> None:
    # Write all the tombstones first, which stops every worker before anything that it reads is deleted.
    tombstones = list(filter(None, map(services.runs.begin_erasing, runs)))
    erasure.finish_erasing(tombstones, services)


def _erase_thread(found: Thread, customer_key: str, services: Services) -> list[Run]:
    """Delete a thread, and whatever has been added to it since the customer's runs were listed. Returns those runs."""
    added: list[Run] = []
    thread: Thread | None = found
    while thread:
        runs = [run for run in services.runs.get_many(run_ids_in([thread])) if run.customer_key == customer_key]
        _erase_runs(runs, services)
        added += runs
        erasure.delete_unfinished_staff_work(thread, services)
        services.tickets.delete(thread.thread_id)
        is_deleted = services.threads.delete(thread.thread_id, idle_since=thread.updated_at)
        thread = None if is_deleted else services.threads.get(thread.thread_id)
    return added


def _erase_from_read_model(address: str, runs: list[Run], threads: list[Thread], services: Services) -> None:
    """Delete the customer's rows from the read model now, since the stream may be late or lose a record.

    The read model is asked for their rows too, which finds any that an earlier, failed erasure left behind.
    """
    try:
        email_ids = [*read_model.emails_of(services, address), *read_model.emails_that_may_name(services, address)]
        thread_ids = [*read_model.threads_of(services, address), *(thread.thread_id for thread in threads)]
        keys = {*(RUN + each for each in email_ids), *(THREAD + each for each in thread_ids)}
        keys.update((RUN + run.email_id for run in runs), (THREAD + run.thread_id for run in runs if run.thread_id))
        project(sorted(keys), services)
    except DatabaseUnavailable as error:
        raise TransientError(
            f"The erasure is not finished. The mail is deleted, but the database may still hold its words. {error}. "
            "Erase the customer again when the database is back"
        ) from error
    finally:
        QuestionVectors(services.bucket).delete()


def _is_theirs(dead_letter: views.DeadLetter, address: str, services: Services) -> bool:
    if dead_letter.email_id:
        # Go by the run and not by the text: another customer's email may name this address in Cc, and must be kept.
        run = services.runs.get(dead_letter.email_id)
        return run is not None and run.erased
    return contains_address(dead_letter.body, address)
