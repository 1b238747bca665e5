"""Finds what else a customer has asked for lately, in any of their threads, even in emails that are being drafted."""

from collections.abc import Iterable
from datetime import timedelta
from typing import NamedTuple

from replydesk.actions.proposals import current_proposal
from replydesk.domain.actions import Proposal
from replydesk.domain.events import ContextRetrieved, RoutedEvent, StaffActionConfirmed
from replydesk.domain.run import Run
from replydesk.domain.thread import Thread
from replydesk.runtime.services import Services


class OtherRequests(NamedTuple):
    runs: list[Run]
    """Every email of the customer's recent threads."""
    proposals: list[tuple[Run, Proposal]]
    """Their other proposals, as they stand now. One that the customer confirmed is in two runs, so it is here twice."""
    being_drafted: list[Run]
    """The recorded emails, in other threads, whose proposals are about to be stored."""


def other_requests(
    event: RoutedEvent, proposal: Proposal, recorded: Iterable[str], window: timedelta, services: Services
) -> OtherRequests:
    """Read the customer's threads in which a call may have run within `window`.

    `recorded` has the ids of emails from `RequestedCalls`. The customer index lags, so it may not list their threads.
    """
    recorded = set(recorded)
    newest = services.runs.get_many(recorded - {event.email_id})
    threads = _recent_threads(event, [str(run.thread_id) for run in newest], window, services)
    members = (each for thread in threads.values() for each in (*thread.emails, *sorted(thread.staff_actions)))
    runs = list(services.runs.get_many(members))
    found = [
        (run, current_proposal(run, services.contexts.of(run), threads[str(run.thread_id)], services))
        for run in runs
        if run.actions
    ]
    return OtherRequests(
        [run for run in runs if not run.is_staff_action],
        [(run, other) for run, other in found if other and other.hash != proposal.hash],
        [run for run in runs if run.email_id in recorded and run.thread_id != event.thread_id and _is_at_draft(run)],
    )


def is_replaced_by(run: Run, event: RoutedEvent) -> bool:
    """Whether a run's waiting calls will never be made, because this is a later email in the same thread."""
    return run.thread_id == event.thread_id and not (run.is_staff_action or isinstance(event, StaffActionConfirmed))


def _recent_threads(
    event: RoutedEvent, also: Iterable[str], window: timedelta, services: Services
) -> dict[str, Thread]:
    # A call may run as long after its thread's last email as a review may wait.
    longest_review = timedelta(hours=services.settings(event.release).review.escalate_after_hours)
    since = services.now() - window - longest_review
    threads = {thread.thread_id: thread for thread in services.threads.of_customer(event.customer_key)}
    threads |= {each.thread_id: each for each in services.threads.get_many({event.thread_id, *also} - threads.keys())}
    return {
        name: thread for name, thread in sorted(threads.items()) if thread.updated_at >= since and thread.is_verified
    }


def _is_at_draft(run: Run) -> bool:
    """Whether the run is still at the draft step, and has not stored a proposal yet."""
    return isinstance(run.event, ContextRetrieved) and not run.actions
