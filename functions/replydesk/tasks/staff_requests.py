"""Lets the console or a command ask the draft function about a thread's customer, and poll for the result.

A request is kept with the thread's first email. A person has one of each kind in a thread, which their next replaces.
"""

from collections.abc import Callable
from datetime import timedelta
from typing import TypeVar

from replydesk.domain import ids
from replydesk.domain.context import DraftResult
from replydesk.domain.errors import NotFound, UserError
from replydesk.domain.staff_requests import StaffRequest
from replydesk.domain.tasks import StaffAsked
from replydesk.domain.thread import Thread
from replydesk.runtime.services import Services
from replydesk.tasks.awaited_work import continue_work, store_work

R = TypeVar("R", bound=StaffRequest)

_GIVE_UP_AFTER = timedelta(minutes=4)
"""Longer than the draft function may run on a stack. A local model gets longer."""


def queue_request(thread: Thread, request: StaffRequest, task: type[StaffAsked], services: Services) -> None:
    """Store a request in place of this person's last one of its kind, and queue the task that answers it."""
    email_id, name = thread.emails[0], _name(type(request), request.by)
    store_work(email_id, name, request, services)
    services.queues.send(task(thread_id=thread.thread_id, email_id=email_id, name=name, asked_at=request.asked_at))


def find_request(thread: Thread, kind: type[R], person: str, request_id: str, services: Services) -> R:
    """Return a person's request as it stands. One that has waited too long is finished, with a `problem`."""
    request = services.contexts.awaited_work(thread.emails[0], _name(kind, person), kind) if thread.emails else None
    if request is None or request.request_id != request_id:
        raise NotFound("That request has been replaced by a newer one of yours. Ask again.")
    waited = services.now() - request.asked_at
    if not request.finished and waited > _GIVE_UP_AFTER * services.live_settings().slowness:
        return request.model_copy(update={"drafted": DraftResult(note="No answer came back. Try again.")})
    return request


def answer_request(
    task: StaffAsked, kind: type[R], work: Callable[[R, Thread], dict[str, object]], services: Services
) -> None:
    """Store the fields that `work` returns, or the message of the UserError that it raises."""
    if (thread := services.threads.get(task.thread_id)) is None:
        return

    def answered(request: R) -> dict[str, object]:
        try:
            return work(request, thread) | {"drafted": DraftResult()}
        except UserError as error:
            return {"drafted": DraftResult(note=str(error))}

    continue_work(task, task.name, kind, answered, services)


def _name(kind: type[StaffRequest], person: str) -> str:
    return kind.FOLDER + ids.hash_parts(person)
