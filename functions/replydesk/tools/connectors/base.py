"""What all connectors share: validating arguments, fetching the secret, and turning each outcome into a result.

A connector's functions return what they found or did. They raise `Refused` only if it is certain that nothing changed
and the customer may be told why, and `ServiceFailed` for anything else.
"""

import inspect
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, JsonValue, ValidationError

from replydesk.domain.actions import Action, ActionCall
from replydesk.domain.connectors import CUSTOMER
from replydesk.domain.deadline import Deadline, OutOfTime
from replydesk.domain.errors import Refused
from replydesk.domain.settings import Settings
from replydesk.domain.text import without_surrogates
from replydesk.tools.connectors.secrets import ConnectorSecrets, Purpose
from replydesk.tools.results import (
    MAX_RESULT,
    ActionResult,
    CallResult,
    CheckedCall,
    Declined,
    FunctionSpec,
    InvalidArguments,
    Returned,
    ServiceFailed,
    describe_validation_error,
)

ACTION_SECONDS = 45
TEST_SECONDS = 30


class Arguments(BaseModel):
    """The base of a function's arguments. The model is sent a subclass's docstring and field descriptions."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )


@dataclass(frozen=True)
class ConnectorSession:
    """What one call to a connector's function works with."""

    address: str
    """The service's address, with no closing slash."""
    secret: str = field(repr=False)
    customer: str
    """The sender's authenticated address. It is empty only if the function does not take a customer."""
    deadline: Deadline
    public_only: bool
    """Pass this to `BoundedClient`."""
    timezone: ZoneInfo

    def is_customer(self, address: object) -> bool:
        """Whether a record's email address is the sender's. Only case may differ: a `+tag` makes another address."""
        # Lowering the bytes changes only ASCII letters. `str.lower` would also turn the Kelvin sign into a k.
        return isinstance(address, str) and bool(self.customer) and _lowered(address) == _lowered(self.customer)


def _lowered(address: str) -> bytes:
    return address.strip().encode(errors="backslashreplace").lower()


class ConnectorLookUp(NamedTuple):
    arguments: type[Arguments]
    run: Callable[[ConnectorSession, Any], JsonValue]
    """Returns a small record, chosen field by field."""
    takes_customer: bool = True


class ConnectorAction(NamedTuple):
    arguments: type[Arguments]
    check: Callable[[ConnectorSession, Any], CheckedCall | None]
    """Reads, when the call is proposed, to see that it is the customer's and can work. None means "cannot tell"."""
    run: Callable[[ConnectorSession, Any, str], str]
    """Checks again, writes, and returns a sentence for the customer. It also gets the call's idempotency key."""
    idempotent: bool
    """Whether `run` may be called again with the same key, and then returns as the first call did or would have."""
    takes_customer: bool = True
    request: str = ""
    """Whatever else in the settings decides what the call does. If it changes, a waiting call is not made."""


class SecretReport(NamedTuple):
    """What a test of a secret found."""

    missing: tuple[str, ...] = ()
    """The permissions that it lacks, as the service's own settings name them."""
    can_write: bool | None = None
    """Whether it could change anything, or None if that cannot be found out."""
    notes: tuple[str, ...] = ()


class Connector(ABC):
    """One `[connectors.NAME]` table, as a `FunctionSource`.

    Describing its functions must need no secret, and no library that only calling them needs.
    """

    secret_prompt = "Secret"
    """What `replydesk connect` asks for."""

    def __init__(self, name: str, settings: Settings, secrets: ConnectorSecrets) -> None:
        self.name, self.table, self.secrets = name, settings.connectors[name], secrets
        self._timezone = ZoneInfo(settings.timezone)

    @abstractmethod
    def all_look_ups(self) -> Mapping[str, ConnectorLookUp]: ...

    @abstractmethod
    def all_actions(self) -> Mapping[str, ConnectorAction]:
        """Every action of this kind. Only those that the settings list are offered."""

    @abstractmethod
    def probe(self, session: ConnectorSession, actions: tuple[str, ...]) -> SecretReport:
        """Find out, changing nothing, whether the secret allows the look-ups and these actions.

        Raise ServiceFailed if the service does not accept the secret at all, or cannot be reached.
        """

    @property
    def label(self) -> str:
        return f"[connectors.{self.name}]"

    def look_ups(self, seconds: float) -> tuple[FunctionSpec, ...]:
        return tuple(
            FunctionSpec(name=name, bound=(CUSTOMER,) if each.takes_customer else (), **_described(each.arguments))
            for name, each in self.all_look_ups().items()
        )

    def actions(self) -> tuple[Action, ...]:
        return tuple(
            Action(
                name=name,
                takes_customer=each.takes_customer,
                idempotent=each.idempotent,
                target=f"{self.table.address} {each.request}".strip(),
                **_described(each.arguments),
            )
            for name, each in self.all_actions().items()
            if name in self.table.actions
        )

    def look_up(self, name: str, arguments: object, customer: str | None, seconds: float) -> CallResult:
        function = self.all_look_ups()[name]
        try:
            # As with a Python look-up, arguments that it does not have are dropped.
            given = function.arguments.model_validate(arguments, extra="ignore")
        except ValidationError as error:
            return InvalidArguments(errors=describe_validation_error(error))
        try:
            with self._session("read", customer, seconds) as session:
                text = json.dumps(function.run(session, given), ensure_ascii=False, indent=1)
        except Refused as refusal:
            return Declined(why=str(refusal))
        values = tuple(str(value) for value in given.model_dump(by_alias=True, exclude_none=True).values())
        return Returned(text=_redacted(text, session), arguments=values)

    def check(self, call: ActionCall, customer: str | None, seconds: float) -> CheckedCall | Declined | None:
        if call.name not in self.table.actions:
            return None
        function = self.all_actions()[call.name]
        try:
            given = function.arguments.model_validate(call.arguments)
        except ValidationError as error:
            return Declined(why=describe_validation_error(error))
        try:
            with self._session("read", customer, seconds) as session:
                return function.check(session, given)
        except Refused as refusal:
            return Declined(why=str(refusal))

    def act(self, call: ActionCall, customer: str, key: str) -> ActionResult:
        function = self.all_actions()[call.name]
        try:
            given = function.arguments.model_validate(call.arguments)
        except ValidationError as error:
            return ActionResult("void", describe_validation_error(error), "could not be called again")
        try:
            with self._session("write", customer, ACTION_SECONDS) as session:
                return ActionResult("done", _redacted(function.run(session, given, key), session)[:MAX_RESULT])
        except Refused as refusal:
            return ActionResult("refused", str(refusal)[:MAX_RESULT])
        except ServiceFailed as failure:
            return ActionResult("unknown", str(failure), f"failed. {failure}", failure.final)

    def test(self, secret: str, actions: tuple[str, ...]) -> SecretReport:
        """Test a secret, which need not be stored yet: see `probe`."""
        with self._session("read", None, TEST_SECONDS, secret) as session:
            return self.probe(session, actions)

    @contextmanager
    def _session(
        self, purpose: Purpose, customer: str | None, seconds: float, secret: str = ""
    ) -> Iterator[ConnectorSession]:
        """Only `Refused` and `ServiceFailed` leave the block. Any other error's text might hold the secret."""
        from replydesk.tools.web import NotPublic

        if problem := self.table.why_not_on_a_stack if self.secrets.public_only else None:
            raise ServiceFailed(f"{self.label} {problem}", final=True)
        secret = secret or self.secrets.get(self.name, self.table, purpose)
        public_only = self.secrets.public_only
        session = ConnectorSession(
            self.table.address, secret, customer or "", Deadline(seconds), public_only, self._timezone
        )
        try:
            yield session
        except Refused as refusal:
            raise Refused(_redacted(str(refusal), session)) from None
        except ServiceFailed as failure:
            raise ServiceFailed(_redacted(str(failure), session), final=failure.final) from None
        except (OutOfTime, TimeoutError):
            raise ServiceFailed(f"The connector {self.name} got no answer within {seconds:.0f} s.") from None
        except NotPublic:
            problem = f"A stack calls only public https:// addresses, which {session.address} is not."
            raise ServiceFailed(problem, final=True) from None
        except Exception as error:  # noqa: BLE001 - a service may answer with anything
            raise ServiceFailed(f"The connector {self.name} got no usable answer ({type(error).__name__}).") from None


def _described(arguments: type[Arguments]) -> dict[str, Any]:
    return {"description": inspect.getdoc(arguments) or "", "parameters": arguments.model_json_schema()}


def _redacted(text: str, session: ConnectorSession) -> str:
    """Remove the secret, in case the service echoed it, and any character that could not be stored."""
    for spelling in (session.secret, json.dumps(session.secret)[1:-1]):
        text = text.replace(spelling, "[secret]") if len(spelling) >= 8 else text
    return without_surrogates(text)
