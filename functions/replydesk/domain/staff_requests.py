"""What a staff member asks of the draft function while they wait, since the console holds no key and runs no code."""

from typing import Any, ClassVar

from pydantic import JsonValue

from replydesk.domain.actions import ActionCall
from replydesk.domain.awaited_work import AwaitedWork
from replydesk.domain.record import Frozen


class StaffRequest(AwaitedWork):
    """A request about one thread, and later its result. Each kind of request adds its own fields for both."""

    FOLDER: ClassVar[str]
    """Where requests of this kind are kept, inside an email's folder."""

    request_id: str

    @property
    def finished(self) -> bool:
        return self.drafted is not None

    @property
    def problem(self) -> str:
        """Why there is no result, in words for staff."""
        return self.drafted.note if self.drafted else ""


class LookUpResult(Frozen):
    name: str
    arguments: dict[str, JsonValue]
    text: str = ""
    problem: str = ""
    """Why there is no text: the record was not found, or the service is down."""


class OfferedLookUp(Frozen):
    name: str
    description: str
    parameters: dict[str, Any]
    """The JSON schema of its arguments."""


class LookUpRequest(StaffRequest):
    """Asks what the look-ups know of the thread's customer."""

    FOLDER = "look-ups/"

    call: ActionCall | None = None
    """The one look-up to make. With none, every look-up that needs only the customer is made."""
    results: tuple[LookUpResult, ...] = ()
    offered: tuple[OfferedLookUp, ...] = ()


class CheckRequest(StaffRequest):
    """Asks for a call of an action to be checked and put into words. Nothing runs."""

    FOLDER = "action-checks/"

    call: ActionCall
    """At first, as it was typed. Once it is checked, exactly what would run, with its `summary`."""
