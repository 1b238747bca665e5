"""Runs and stores work that a staff member is waiting for: a rerun, an instructed draft, a summary or a translation."""

from collections.abc import Callable
from datetime import datetime
from typing import Protocol, TypeVar

from replydesk.domain.awaited_work import AwaitedWork
from replydesk.domain.context import DraftResult
from replydesk.domain.errors import StepError
from replydesk.domain.usage import counting_tokens
from replydesk.runtime.services import Services

W = TypeVar("W", bound=AwaitedWork)


class AwaitedTask(Protocol):
    @property
    def step(self) -> str | None: ...

    @property
    def email_id(self) -> str: ...

    @property
    def asked_at(self) -> datetime: ...


def continue_work(
    task: AwaitedTask,
    name: str,
    kind: type[W],
    work: Callable[[W], dict[str, object]],
    services: Services,
) -> bool:
    """Run one part of the work, and store the fields that it returns. False if the work has ended or been replaced.

    Someone is waiting for the result, so an error is stored for them to see, and is not retried.
    """
    stored = services.contexts.awaited_work(task.email_id, name, kind)
    if stored is None or stored.drafted or stored.asked_at != task.asked_at:
        return False
    with counting_tokens(str(task.step)) as spent:
        try:
            found = work(stored)
        except StepError as error:
            found = {"drafted": DraftResult(reason=error.reason, note=str(error))}
    if services.contexts.awaited_work(task.email_id, name, kind) != stored:
        return False
    store_work(task.email_id, name, stored.model_copy(update=found | {"usage": (*stored.usage, *spent)}), services)
    return True


def store_work(email_id: str, name: str, work: AwaitedWork, services: Services) -> None:
    """Store the work, and delete it again if its email was erased in the meantime."""
    services.contexts.write_awaited_work(email_id, name, work)
    run = services.runs.get(email_id)
    if run is None or run.erased:
        services.contexts.delete_all(email_id)
