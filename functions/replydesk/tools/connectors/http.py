"""The HTTP connector: look-ups and actions that are declared in the settings, as calls to a JSON API."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import parse_qsl, quote, urlencode, urljoin, urlsplit

from pydantic import Field, JsonValue, create_model

from replydesk.domain.connectors import CUSTOMER, PARAMETER, HttpCall, HttpParameter
from replydesk.domain.errors import Refused
from replydesk.tools.connectors import http_answers
from replydesk.tools.connectors.base import (
    Arguments,
    Connector,
    ConnectorAction,
    ConnectorLookUp,
    ConnectorSession,
    SecretReport,
)
from replydesk.tools.results import CheckedCall, ServiceFailed

if TYPE_CHECKING:
    from replydesk.tools.web import HttpAnswer

_Values = Mapping[str, JsonValue]
_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool}
_MAX_REDIRECTS = 3
_NOT_FOUND = (404, 410)
_INVALID = (400, 422)
_NO_RECORD = "No such record is under this email address."


class HttpConnector(Connector):
    secret_prompt = "API key"

    def all_look_ups(self) -> Mapping[str, ConnectorLookUp]:
        return {
            name: ConnectorLookUp(_arguments_model(name, call), partial(self._look_up, call), call.names_customer)
            for name, call in self.table.calls.items()
            if call.is_look_up
        }

    def all_actions(self) -> Mapping[str, ConnectorAction]:
        return {
            name: ConnectorAction(
                _arguments_model(name, call),
                partial(self._check, call),
                partial(self._act, call),
                call.idempotent,
                takes_customer=call.names_customer or bool(call.check),
                request=json.dumps([call.request, call.body], sort_keys=True),
            )
            for name, call in self.table.calls.items()
            if not call.is_look_up
        }

    def probe(self, session: ConnectorSession, actions: tuple[str, ...]) -> SecretReport:
        """Make each look-up with made-up values. An action cannot be tried without running it."""
        session, missing, statuses = replace(session, customer="nobody@replydesk.invalid"), [], set()
        for name in self.table.look_ups:
            call = self.table.calls[name]
            values = {key: _made_up(each) for key, each in call.arguments.items() if each.required}
            answer = self._get(call, session, values)
            self._require_api(answer)
            statuses.add(answer.status)
            if answer.status == 403:
                missing.append(call.request)
            elif answer.status not in (200, 204, *_NOT_FOUND, *_INVALID):
                raise self._failure(answer)
        notes = ["Actions cannot be tried without running them, so they were not tested."] if actions else []
        if 200 not in statuses and not missing:
            notes.append(
                "No look-up found a record for a made-up customer, so try a real email to be sure of the paths."
            )
        return SecretReport(tuple(missing), notes=tuple(notes))

    def _look_up(self, call: HttpCall, session: ConnectorSession, given: Arguments) -> JsonValue:
        return self._read(call, session, _values(given))

    def _read(self, call: HttpCall, session: ConnectorSession, values: _Values) -> JsonValue:
        answer = self._get(call, session, values)
        self._require_api(answer)
        if answer.status in (204, *_NOT_FOUND):
            raise Refused(_NO_RECORD if call.names_customer else "There is no such record.")
        if answer.status in _INVALID and values:
            raise Refused("The values were not accepted, so nothing is known of the record. Check them.")
        if answer.status != 200:
            raise self._failure(answer)
        if not isinstance(whole := json.loads(answer.body), dict | list):
            raise ServiceFailed(f"The answer that {self.name} gave to {call.request} is not a record or a list.")
        if (owned := http_answers.owned_records(whole, call.owner, _searched_by(call), session)) is None:
            raise Refused(_NO_RECORD)
        shown = http_answers.pick(owned, call.fields)
        if owned != [] and not shown:
            # Some APIs report an error with status 200. An empty record would pass for "there is nothing".
            raise ServiceFailed(f"The answer that {self.name} gave to {call.request} has none of its `fields`.")
        return shown

    def _check(self, call: HttpCall, session: ConnectorSession, given: Arguments) -> CheckedCall | None:
        """Raises Refused unless the call can be written as an address, and its `check` finds the customer's record."""
        values = _values(given)
        _url(call, session, values)
        if not call.check:
            return None
        look_up = self.table.calls[call.check]
        shared = {name: value for name, value in values.items() if name in look_up.arguments}
        if not http_answers.has_value(self._read(look_up, session, shared)):
            raise Refused(_NO_RECORD)
        return CheckedCall(given.model_dump(by_alias=True, exclude_unset=True))

    def _act(self, call: HttpCall, session: ConnectorSession, given: Arguments, key: str) -> str:
        from replydesk.tools.web import BoundedClient

        self._check(call, session, given)
        values, headers = _values(given), self._headers(session) | {"Idempotency-Key": key}
        if (body := _body(call, session, values)) is not None:
            headers["Content-Type"] = "application/json"
        with BoundedClient(session.address, public_only=session.public_only) as client:
            # A redirect is not followed: the first request may have had its effect already.
            answer = client.request(call.method, _url(call, session, values), headers, session.deadline.left(), body)
        details = http_answers.in_words(answer.body, call.fields)
        self._require_api(answer)
        if answer.status in (200, 201, 204):
            return f"Done. {details}".strip()
        if answer.status in (*_NOT_FOUND, *_INVALID):
            why = _NO_RECORD if answer.status in _NOT_FOUND else "The request was not accepted."
            raise Refused(f"{why} {details}".strip())
        raise self._failure(answer)

    def _get(self, call: HttpCall, session: ConnectorSession, values: _Values) -> "HttpAnswer":
        from replydesk.tools.web import BoundedClient, is_same_origin

        url = _url(call, session, values)
        with BoundedClient(session.address, public_only=session.public_only) as client:
            for _ in range(_MAX_REDIRECTS + 1):
                answer = client.read(url, self._headers(session), session.deadline)
                if answer.status not in (301, 302, 303, 307, 308):
                    return answer
                url = urljoin(url, answer.headers.get("location", ""))
                if not is_same_origin(url, session.address):
                    raise ServiceFailed(f"The API of {self.name} redirects to another host, which is not followed.")
        raise ServiceFailed(f"The API of {self.name} redirects more than {_MAX_REDIRECTS} times.")

    def _require_api(self, answer: "HttpAnswer") -> None:
        """A web page comes from a proxy or a sign-in form, so its status says nothing about the record."""
        if answer.status not in (401, 403) and answer.body.lstrip().startswith(b"<"):
            raise ServiceFailed(f"The API of {self.name} answered {answer.status} with a web page, and not with JSON.")

    def _headers(self, session: ConnectorSession) -> dict[str, str]:
        name, _, value = (self.table.header or "Authorization: Bearer {secret}").partition(": ")
        return {"Accept": "application/json", name: value.strip().replace("{secret}", session.secret)}

    def _failure(self, answer: "HttpAnswer") -> ServiceFailed:
        if answer.status == 401:
            return ServiceFailed(f"The API of {self.name} does not accept the key. Check it, and `header`.", final=True)
        may_pass = answer.status in (408, 409, 425, 429) or answer.status >= 500
        return ServiceFailed(f"The API of {self.name} answered {answer.status}.", final=not may_pass)


def _arguments_model(name: str, call: HttpCall) -> type[Arguments]:
    """The fields are numbered, with each parameter's name as an alias, since Pydantic reserves names such as `copy`."""
    fields: dict[str, Any] = {}
    for number, (key, each) in enumerate(call.arguments.items()):
        kind: Any = Literal[tuple(each.choices)] if each.choices else _TYPES[each.type]
        limits: dict[str, Any] = {"min_length": 1, "max_length": 2000} if kind is str else {}
        field = Field(... if each.required else None, alias=key, description=each.description or None, **limits)
        fields[f"parameter_{number}"] = (kind if each.required else kind | None, field)
    return create_model(name, __base__=Arguments, __doc__=call.description, **fields)


def _values(given: Arguments) -> _Values:
    values = given.model_dump(by_alias=True, exclude_none=True)
    return {key: int(each) if isinstance(each, float) and each.is_integer() else each for key, each in values.items()}


def _made_up(parameter: HttpParameter) -> JsonValue:
    return next(iter(parameter.choices), False if parameter.type == "boolean" else 0)


def _searched_by(call: HttpCall) -> str | None:
    """The name under which the query sends the customer's address, as `email` in `?email={customer}`."""
    return next((key for key, value in parse_qsl(urlsplit(call.target).query) if value == f"{{{CUSTOMER}}}"), None)


def _as_text(value: JsonValue) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _not_in_request(call: HttpCall, values: _Values) -> dict[str, JsonValue]:
    return {name: value for name, value in values.items() if name not in PARAMETER.findall(call.target)}


def _url(call: HttpCall, session: ConnectorSession, values: _Values) -> str:
    texts = {name: _as_text(value) for name, value in values.items()} | {CUSTOMER: session.customer}
    for segment in filter(PARAMETER.search, call.target.partition("?")[0].split("/")):
        # Escaping does not disarm a dot segment: servers decode %2E, and some %2F too, before they resolve the path.
        parts = re.split(r"[/\\]", PARAMETER.sub(lambda found: texts[found[1]], segment))
        if any(not part.partition(";")[0].strip(". \t") for part in parts):
            raise Refused(f"That value of {PARAMETER.findall(segment)[0]} cannot name a record.")
    target = PARAMETER.sub(lambda found: quote(texts[found[1]], safe=""), call.target)
    if call.is_look_up and (rest := {name: texts[name] for name in _not_in_request(call, values)}):
        target += ("&" if "?" in target else "?") + urlencode(rest, quote_via=quote)
    return session.address + target


def _body(call: HttpCall, session: ConnectorSession, values: _Values) -> bytes | None:
    if call.body is not None:
        return json.dumps(_filled_in(call.body, {**values, CUSTOMER: session.customer})).encode()
    rest = _not_in_request(call, values)
    return json.dumps(rest).encode() if rest or call.method != "DELETE" else None


def _filled_in(template: JsonValue, values: _Values) -> JsonValue:
    """A string that is only a name in braces becomes that value, with its type. It is dropped if none was given."""
    match template:
        case dict():
            filled = {key: _filled_in(each, values) for key, each in template.items()}
            return {key: each for key, each in filled.items() if each is not None}
        case list():
            return [item for each in template if (item := _filled_in(each, values)) is not None]
        case str() if whole := PARAMETER.fullmatch(template):
            return values.get(whole[1])
        case str():
            return PARAMETER.sub(lambda found: _as_text(values.get(found[1], "")), template)
    return template
