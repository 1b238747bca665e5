"""Finds a customer's other threads for the model to read. They are never copied, so deleting one leaves no trace."""

from collections.abc import Iterable, Sequence

from replydesk.domain.context import EarlierThread
from replydesk.domain.events import ThreadEvent
from replydesk.domain.settings import Settings
from replydesk.domain.thread import Thread
from replydesk.runtime.services import Services
from replydesk.threads.transcript import read_transcript

MAX_THREADS = 3
"""How many of the latest threads are shown, and also how many of the latest that staff own."""
_EMAILS_PER_THREAD = 2


def recent_threads(
    event: ThreadEvent, settings: Settings, services: Services, loaded_threads: Iterable[Thread] | None = None
) -> dict[str, Thread]:
    """The customer's latest other threads, and the latest that staff own, by id and newest first.

    `loaded_threads` is all of the customer's threads, if the caller has already loaded them.
    """
    if settings.model is None:
        return {}
    theirs = (
        services.threads.of_customer(str(event.customer_key), excluding=event.thread_id)
        if loaded_threads is None
        else loaded_threads
    )
    found = (thread for thread in theirs if thread.thread_id != event.thread_id and thread.is_verified)
    threads = sorted(found, key=lambda each: (each.updated_at, each.thread_id), reverse=True)
    with_staff = [thread for thread in threads if thread.is_with_staff(settings)][:MAX_THREADS]
    return {thread.thread_id: thread for at, thread in enumerate(threads) if at < MAX_THREADS or thread in with_staff}


def read_earlier_threads(
    threads: Iterable[Thread], settings: Settings, services: Services, secret_hashes: Sequence[str] = ()
) -> tuple[EarlierThread, ...]:
    """Read the last few messages of each of these threads."""
    return tuple(
        EarlierThread(thread_id=thread.thread_id, is_with_staff=thread.is_with_staff(settings), turns=turns)
        for thread in threads
        if (turns := read_transcript(thread, services, last=_EMAILS_PER_THREAD, secret_hashes=secret_hashes).turns)
    )
