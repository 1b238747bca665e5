"""The `[connectors.NAME]` tables of the settings, which give the agent look-ups and actions with no code."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, model_validator

from replydesk.domain.hosts import is_loopback, is_public_https
from replydesk.domain.record import Frozen
from replydesk.domain.sources import WebAddress

CUSTOMER = "customer"
"""The parameter that code fills in with the sender's address. A model can neither see nor set it."""
MEANS_CUSTOMER = re.compile(r"(?:customer|sender|user)_(?:email|address)|sender")
"""Names that are probably meant for `customer`, but would be left to the model."""
BUILT_IN_TOOLS = ("submit_reply", "hand_over", "read_document", "search_documents", "withdraw_proposal")
"""Names that no look-up or action may have. One named `calculate` or `list_documents` replaces ours instead."""
PARAMETER = re.compile(r"\{([a-zA-Z][a-zA-Z0-9_]*)\}")
"""Where a value goes in a `request` or a `body`, as in `{order}`."""


class _FunctionNames(NamedTuple):
    look_ups: tuple[str, ...]
    actions: tuple[str, ...]


READY_MADE = {
    "stripe": _FunctionNames(("get_billing",), ("refund_payment", "cancel_subscription", "resume_subscription")),
    "shopify": _FunctionNames(
        ("get_orders",), ("cancel_order", "change_shipping_address", "refund_order", "request_return")
    ),
}
"""The functions of each kind of connector that has its own. An `http` connector's are declared in the settings."""

_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")


def _matching(pattern: str, problem: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(f"{value!r} {problem}")
        return value

    return AfterValidator(check)


def _request(value: str) -> str:
    example = 'Write it like "GET /accounts/{customer}/plan"'
    method, _, target = (value := " ".join(value.split())).partition(" ")
    if method not in _METHODS:
        raise ValueError(f"{value!r} does not start with one of {', '.join(_METHODS)}. {example}")
    if not target.startswith("/") or target.startswith("//"):
        raise ValueError(f"{value!r} must give only the path that follows `base_url`, from its first /. {example}")
    if odd := re.search(r"[^\w\-.~!$&'()*+,;=:@/?%\[\]]", PARAMETER.sub("x", target), re.ASCII):
        raise ValueError(f"{value!r} cannot hold {odd[0]!r} there. Percent-encode it, and put only a name in braces")
    if {".", ".."} & set(target.partition("?")[0].split("/")):
        raise ValueError(f"{value!r} has . or .. in its path. Write the path out")
    return value


ConnectorName = Annotated[
    str, _matching(r"[a-z][a-z0-9_]{0,39}", "cannot name a connector. Use small letters, digits and _, as in billing")
]
_Name = Annotated[
    str, _matching(r"[a-zA-Z][a-zA-Z0-9_]{0,63}", "is a name that models refuse. Use ASCII letters, digits and _")
]
_FieldPath = Annotated[str, _matching(r"[^.]+(\.[^.]+)*", "is not a field. Write it like plan, or orders.status")]
_Shop = Annotated[
    str,
    _matching(r"[a-z0-9][a-z0-9-]*\.myshopify\.com", "is not a shop's domain. Write it like acme.myshopify.com"),
]
_Header = Annotated[
    str,
    _matching(r"[A-Za-z][A-Za-z0-9-]*: [ -z]*\{secret\}[ -z]*", 'is not a header. Write it like "X-Api-Key: {secret}"'),
]
ParameterType = Literal["string", "integer", "number", "boolean"]


class HttpParameter(Frozen):
    type: ParameterType = Field("string", description="`string`, `integer`, `number` or `boolean`.")
    description: str = Field("", description="What the model should give.")
    choices: list[str] = Field([], description="For a string: the only values that it may have.")
    required: bool = Field(True, description="Whether the model must give it. One that `request` names always is.")

    @model_validator(mode="after")
    def _only_strings_have_choices(self) -> Self:
        if self.choices and self.type != "string":
            raise ValueError("only a string can have `choices`. Remove them, or the `type`")
        return self


def _as_table(given: object) -> object:
    """Read `seats = "integer"` as short for `seats = { type = "integer" }`."""
    return {"type": given} if isinstance(given, str) else given


class HttpCall(Frozen):
    description: str = Field(min_length=1, description="What the call does, for the model.")
    request: Annotated[str, AfterValidator(_request)] = Field(
        description="The method and the path, as in `GET /accounts/{customer}/plan`. Only a GET is a look-up."
    )
    parameters: dict[_Name, Annotated[HttpParameter, BeforeValidator(_as_table)]] = Field(
        default_factory=dict,
        description='What the model gives, as in `{ seats = "integer" }`. Any other name in braces is a string.',
    )
    body: dict[str, JsonValue] | None = Field(
        None, description="An action's JSON, with names in braces. By default, the parameters that `request` lacks."
    )
    fields: tuple[_FieldPath, ...] = Field(
        (), description="All that the model may see of the answer. A dot reaches inside, as in `orders.status`."
    )
    owner: _FieldPath | None = Field(
        None, description="For a look-up: the field with a record's email address. Others' records are left out."
    )
    check: str | None = Field(
        None, description="For an action: a look-up that must find the record, when it is proposed and when it runs."
    )
    idempotent: bool = Field(
        False, description="For an action: your API honours `Idempotency-Key`, so the call may be made again."
    )

    @model_validator(mode="after")
    def _fits_its_method(self) -> Self:
        if self.is_look_up and not self.fields:
            raise ValueError("a look-up needs `fields`, the list of all that the model may see of the answer")
        kind = "a look-up" if self.is_look_up else "an action"
        others = ("body", "check", "idempotent") if self.is_look_up else ("owner",)
        if misplaced := next((key for key in others if getattr(self, key)), None):
            raise ValueError(f"{self.method} makes this {kind}, which takes no `{misplaced}`. Remove it")
        return self

    @model_validator(mode="after")
    def _parameters_are_usable(self) -> Self:
        if CUSTOMER in self.parameters:
            raise ValueError("code fills in {customer} with the sender's address. Remove it from `parameters`")
        if not (self.names_customer or self.check) and (
            near := next(filter(MEANS_CUSTOMER.fullmatch, self.arguments), None)
        ):
            raise ValueError(
                f"the model would choose {near}, and so reach anyone's data. Write {{customer}} to bind it"
            )
        if self.body is not None and (unsent := sorted(set(self.parameters) - set(self._in_braces))):
            raise ValueError(f"neither `request` nor `body` has {{{unsent[0]}}}. Add it, or remove the parameter")
        return self

    @property
    def method(self) -> str:
        return self.request.partition(" ")[0]

    @property
    def target(self) -> str:
        """The path and the query, with names in braces."""
        return self.request.partition(" ")[2]

    @property
    def is_look_up(self) -> bool:
        return self.method == "GET"

    @property
    def names_customer(self) -> bool:
        """Whether the call itself is tied to the sender, by what it sends or by what it keeps of the answer."""
        return CUSTOMER in self._in_braces or bool(self.owner)

    @property
    def arguments(self) -> dict[str, HttpParameter]:
        """What the model gives: the declared parameters, and any other name in braces."""
        found = {name: HttpParameter() for name in self._in_braces if name != CUSTOMER} | self.parameters
        in_request = PARAMETER.findall(self.target)
        return {
            name: each.model_copy(update={"required": each.required or name in in_request})
            for name, each in found.items()
        }

    @property
    def _in_braces(self) -> list[str]:
        return PARAMETER.findall(f"{self.target} {self.body}")


class ConnectorSettings(Frozen):
    kind: Literal["stripe", "shopify", "http"] = Field(description="`stripe`, `shopify` or `http`.")
    actions: tuple[str, ...] = Field((), description="The actions that the agent may propose. None, unless listed.")
    shop: _Shop | None = Field(None, description="For `shopify`: the shop's domain, as in `acme.myshopify.com`.")
    base_url: WebAddress | None = Field(
        None, description="For `http`: the API's address. For other kinds: a fake on this computer, for tests."
    )
    header: _Header | None = Field(
        None, description="For `http`: how the secret is sent. By default, `Authorization: Bearer {secret}`."
    )
    calls: dict[_Name, HttpCall] = Field(default_factory=dict, description="For `http`: one table a call.")

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if self.kind == "shopify" and not self.shop:
            raise ValueError('a shopify connector needs `shop`, as in shop = "acme.myshopify.com"')
        if self.kind == "http" and not (self.base_url and self.calls):
            raise ValueError("an http connector needs `base_url`, and a [connectors.NAME.calls.CALL] table a call")
        for key, kind in (("shop", "shopify"), ("header", "http"), ("calls", "http")):
            if getattr(self, key) and self.kind != kind:
                raise ValueError(f"`{key}` is only for kind = {kind!r}. Remove it")
        if self.base_url and "?" in self.base_url:
            raise ValueError("`base_url` cannot have a query. Put that in each call's `request`")
        if self.base_url and self.kind != "http" and not is_loopback(self.base_url):
            raise ValueError(f"`base_url` of a {self.kind} connector can only be a fake on 127.0.0.1. Remove it")
        return self

    @model_validator(mode="after")
    def _actions_exist(self) -> Self:
        if unknown := next((name for name in self.actions if name not in self.available_actions), None):
            choices = ", ".join(self.available_actions)
            remedy = f"Choose from: {choices}" if choices else "Declare a call whose method is not GET"
            raise ValueError(f"this connector has no action {unknown!r}. {remedy}")
        return self

    @model_validator(mode="after")
    def _checks_exist(self) -> Self:
        for name, call in self.calls.items():
            if call.check is None:
                continue
            look_up = self.calls.get(call.check)
            if not (look_up and look_up.is_look_up and look_up.names_customer):
                raise ValueError(f"`check` of {name} must name a GET of this connector with {{customer}} or `owner`")
            given = {key for key, each in call.arguments.items() if each.required}
            if given.isdisjoint(look_up.arguments):
                raise ValueError(
                    f"{call.check} takes no parameter of {name}, so it cannot check the record. Name another"
                )
            if missing := [key for key, each in look_up.arguments.items() if each.required and key not in given]:
                raise ValueError(f"{call.check} needs {missing[0]!r}, so {name} must have that parameter too")
        return self

    @property
    def look_ups(self) -> tuple[str, ...]:
        declared = tuple(name for name, call in self.calls.items() if call.is_look_up)
        return declared if self.kind == "http" else READY_MADE[self.kind].look_ups

    @property
    def available_actions(self) -> tuple[str, ...]:
        """The actions that may be listed in `actions`."""
        declared = tuple(name for name, call in self.calls.items() if not call.is_look_up)
        return declared if self.kind == "http" else READY_MADE[self.kind].actions

    @property
    def functions(self) -> tuple[str, ...]:
        """The names of all that the model is offered."""
        return (*self.look_ups, *dict.fromkeys(self.actions))

    @property
    def address(self) -> str:
        """Where requests go, with no closing slash. A stored secret is sent nowhere else."""
        default = f"https://{self.shop}" if self.kind == "shopify" else "https://api.stripe.com"
        return (self.base_url or default).rstrip("/")

    @property
    def why_not_on_a_stack(self) -> str | None:
        """What keeps a deployed stack from using this connector, and the remedy, or None."""
        if self.kind != "http":
            return "has a `base_url`, which is only for tests. Remove it." if self.base_url else None
        if not is_public_https(self.address):
            return f"calls {self.address}, but a stack calls only public https:// addresses. Change `base_url`."
        return None


def _distinct_names(connectors: Mapping[str, ConnectorSettings]) -> Mapping[str, ConnectorSettings]:
    counts = Counter(function for each in connectors.values() for function in each.functions)
    for function, count in counts.items():
        if function in BUILT_IN_TOOLS:
            raise ValueError(f"{function} is the name of a built-in tool. Rename that call")
        if count > 1:
            both = " and ".join(name for name, each in connectors.items() if function in each.functions)
            raise ValueError(f"{both} both have {function}, so the model could not tell them apart. Keep only one")
    return connectors


Connectors = Annotated[dict[ConnectorName, ConnectorSettings], AfterValidator(_distinct_names)]
