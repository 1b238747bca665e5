"""Sends a resolved incident's all-clear to each customer who wrote about it, at most once.

An all-clear is a staff reply whose run id is derived from the incident and the customer, so however often these tasks
run, one run is stored, and the send step's claim lets it leave once. It gives the thread no owner and leaves its ticket
alone. Each customer's item says how far they have got, so the sweep can carry on from any point.

A customer's all-clear waits until their emails have left the pipeline, so that it follows any reply that gives the
incident's message. A draft that rests in review is not waited for: `threads/incidents.py` stops that from going later.
"""

from collections import Counter
from datetime import timedelta
from itertools import chain, islice

from replydesk.domain import ids
from replydesk.domain.backports import batched
from replydesk.domain.context import StaffReply
from replydesk.domain.incidents import AffectedCustomer, AllClearStatus, ResolvedIncident
from replydesk.domain.run import Run, RunStatus
from replydesk.domain.tasks import AllClearDue, IncidentResolved
from replydesk.domain.thread import MAX_UNANSWERED, Thread
from replydesk.mail.senders import is_unmonitored
from replydesk.runtime.services import Services
from replydesk.tasks import sweep_errors
from replydesk.threads import staff_replies
from replydesk.threads.incidents import all_clear_result

BATCH = 25
SECONDS_BETWEEN_BATCHES = 5
"""Five mails a second leave room in the send queue, and under SES's usual 14 a second, for the agent's replies."""
MAX_BATCHES = 180
"""SQS can delay a message for 15 minutes, which is also when the next sweep queues whoever is left."""
MAX_ATTEMPTS = 3
"""How often an all-clear is tried, if SES refuses it, before it shows as failed."""

_LOOKS = 8
"""How often a batch runs before the sweep is left to finish it. Lambda stops a chain of 16 invocations."""
_SECONDS_BETWEEN_LOOKS = 30
_FOLLOWED_FOR = timedelta(days=15)
"""Longer than a queue keeps an email that an all-clear may be waiting for."""
_TOTALS_AFTER = timedelta(hours=12)
"""Late enough to count most bounces, and too early for retention to have deleted anyone."""


def follow_up_incidents(services: Services) -> None:
    """The sweep's part: carry on with unfinished all-clears, and store the totals of finished ones."""
    still_open = services.incidents.get_open()
    for resolved in services.incidents.recently_resolved(services.now() - _FOLLOWED_FOR):
        with sweep_errors.logging_errors():
            incident_id = resolved.incident.incident_id
            if still_open.find(incident_id) or _unfinished(resolved, services):
                services.queues.send(IncidentResolved(incident_id=incident_id))
            elif resolved.totals is None and services.now() - resolved.at >= _TOTALS_AFTER:
                services.incidents.set_totals(resolved, Counter(services.incidents.statuses(incident_id).values()))


def queue_all_clears(task: IncidentResolved, services: Services) -> None:
    """Queue the unfinished customers in batches, which are spaced out in time."""
    if (resolved := services.incidents.get_resolved(task.incident_id)) is None:
        return
    # Whoever resolved it may have died before doing this. The agent must stop giving the message before any all-clear.
    services.incidents.remove_from_open(task.incident_id)
    for number, keys in enumerate(batched(_unfinished(resolved, services, or_failed=task.retry_refused), BATCH)):
        batch = AllClearDue(incident_id=task.incident_id, customer_keys=keys, retry_refused=task.retry_refused)
        services.queues.send(batch, delay_seconds=number * SECONDS_BETWEEN_BATCHES)


def send_all_clears(task: AllClearDue, services: Services) -> None:
    """Take each customer of a batch one step further, and look again later at those who were not finished."""
    resolved = services.incidents.get_resolved(task.incident_id)
    if resolved is None or resolved.all_clear is None:
        return
    reply = StaffReply(by=resolved.by, text=resolved.all_clear, incident_id=task.incident_id)
    unfinished = []
    for customer in services.incidents.affected(task.incident_id, task.customer_keys):
        # One customer's damaged record must not hold up the others. The sweep comes back to them.
        with sweep_errors.logging_errors():
            if task.retry_refused and customer.problem == "refused":
                services.incidents.set_status(customer, "waiting")
                unfinished.append(customer.customer_key)
            elif _move_on(customer, reply, services):
                unfinished.append(customer.customer_key)
    if unfinished and task.look < _LOOKS:
        again = AllClearDue(incident_id=task.incident_id, customer_keys=tuple(unfinished), look=task.look + 1)
        services.queues.send(again, delay_seconds=_SECONDS_BETWEEN_LOOKS)


def _unfinished(resolved: ResolvedIncident, services: Services, *, or_failed: bool = False) -> list[str]:
    """The customers whose all-clear has yet to be sent, or to have its result recorded: as many as one task queues."""
    if resolved.all_clear is None:
        return []
    statuses: list[AllClearStatus] = ["waiting", "sending", "failed"] if or_failed else ["waiting", "sending"]
    keys = (services.incidents.customer_keys(resolved.incident.incident_id, status) for status in statuses)
    return list(islice(chain.from_iterable(keys), BATCH * MAX_BATCHES))


def _move_on(customer: AffectedCustomer, reply: StaffReply, services: Services) -> bool:
    """Do what can be done now for one customer. Returns whether more remains to be done later."""
    if customer.status not in ("waiting", "sending"):
        return False
    run = services.runs.get(customer.all_clear_id)
    if run is None and customer.status == "waiting":
        return _start(customer, reply, services)
    if run is None or run.erased:
        return not services.incidents.remove(customer)
    if not run.ended:
        if customer.status == "waiting":
            # An earlier attempt died after storing the run, and perhaps before queuing it.
            services.queues.publish(run)
            services.incidents.set_status(customer, "sending")
        return True
    status, problem = all_clear_result(run, services)
    if problem == "refused" and (customer.attempt + 1) % MAX_ATTEMPTS:
        services.incidents.set_status(customer, "waiting")
        return True
    services.incidents.set_status(customer, status, problem)
    return False


def _start(customer: AffectedCustomer, reply: StaffReply, services: Services) -> bool:
    """Queue a customer's all-clear, unless it must wait or cannot be sent. Returns whether more remains to be done."""
    thread_of = customer.thread_of_email
    # The threads are read after the runs, so a run that had left the pipeline is in its thread if it ever will be.
    runs = list(services.runs.get_many_including_erased(thread_of))
    threads = {each.thread_id: each for each in services.threads.get_many(set(thread_of.values()))}
    # A reply to a newer email covers the unanswered ones before it, so it too may give the incident's message.
    newer = {email_id for each in threads.values() for email_id in each.emails[-MAX_UNANSWERED:]} - thread_of.keys()
    if len(runs) < len(thread_of) or any(map(_is_on_its_way, (*runs, *services.runs.get_many(newer)))):
        return True
    latest_first = sorted((run for run in runs if not run.erased), key=lambda run: run.event.received_at, reverse=True)
    theirs = (threads.get(run.thread_id or "") for run in latest_first)
    thread = next((each for each in theirs if each and _is_own_thread(each, customer)), None)
    if thread is None:
        # Their mail has been deleted, or was set aside as automatic after all.
        return not services.incidents.remove(customer)
    if is_unmonitored(str(thread.customer)):
        services.incidents.set_status(customer, "skipped", "no_address")
        return False
    if services.flags.reply_flags(customer.customer_key).suppressed:
        services.incidents.set_status(customer, "skipped", "suppressed")
        return False
    staff_replies.queue_staff_reply(customer.all_clear_id, thread, reply, services)
    services.incidents.set_status(customer, "sending")
    return True


def _is_on_its_way(run: Run) -> bool:
    return run.status is RunStatus.OPEN and not run.erased


def _is_own_thread(thread: Thread, customer: AffectedCustomer) -> bool:
    return thread.is_verified and ids.customer_key(thread.customer or "") == customer.customer_key
