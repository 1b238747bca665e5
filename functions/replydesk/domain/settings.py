"""What a company sets in `replydesk.toml`. Each description here is the text of docs/reference/settings.md."""

import difflib
import re
from collections.abc import Collection
from datetime import date, datetime
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, Field, JsonValue, StringConstraints, model_validator

from replydesk.domain.actions import Approval
from replydesk.domain.addresses import Address, AddressOrDomain, is_listed
from replydesk.domain.connectors import Connectors
from replydesk.domain.errors import UserError, did_you_mean
from replydesk.domain.hosts import is_loopback
from replydesk.domain.hours import shifts
from replydesk.domain.message import Email
from replydesk.domain.phrases import Phrases, phrases_in
from replydesk.domain.record import Frozen, stored_as
from replydesk.domain.sources import Permalink, Source, SourceName, WebAddress

SHARED = "shared"
MAX_RULES = 50
MAX_PROCEDURES = 30
"""Triage reads every rule's `about` and every procedure's `when` with each email, so their number is limited."""
MAX_STACK_TIMEOUT = 60
MAX_STACK_DEADLINE = 150
"""The most seconds that a model call and a draft may take on a stack, so that each ends before its function does."""
LOCAL_TIMEOUT = 600
"""The default `timeout` of a server on this computer, which may have to load its model and run it without a GPU."""

Mode = Literal["auto", "review", "suggest"]


def _hours(value: str) -> str:
    list(shifts(value))
    return value


def _timezone(value: str) -> str:
    try:
        return ZoneInfo(value).key
    except (KeyError, ValueError, OSError) as error:
        close = difflib.get_close_matches(value, sorted(available_timezones()), n=1)
        raise ValueError(f"{value!r} is not a time zone. Write it like {(*close, 'Europe/Berlin')[0]}") from error


def _language(value: str) -> str:
    if not re.fullmatch(r"[a-zA-Z]{2,3}(-[a-zA-Z0-9]{2,8}){0,2}", value):
        raise ValueError(f"{value!r} is not a language's tag. Write it like de or pt-BR")
    return value


def clean_tag(value: str) -> str:
    if not re.fullmatch(r"\w[\w -]{0,29}", value := " ".join(value.lower().split())):
        raise ValueError(f"{value!r} is not a tag. Use up to 30 letters, digits, spaces and hyphens, as in vip")
    return value


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Tag = Annotated[str, AfterValidator(clean_tag)]
Hours = Annotated[str, AfterValidator(_hours)]
Timezone = Annotated[str, AfterValidator(_timezone)]
Language = Annotated[str, AfterValidator(_language)]


def _is_local(provider: object, base_url: object) -> bool:
    return provider == "openai" and isinstance(base_url, str) and is_loopback(base_url)


class Provider(Frozen):
    provider: Literal["openai", "bedrock"] = Field(description="`bedrock`, or `openai` for any compatible API.")
    name: str | None = Field(None, description="The model's id. Bedrock has a default; see models.md.")
    base_url: str | None = Field(None, description="An OpenAI-compatible server, or a Bedrock endpoint.")
    timeout: float = Field(
        30, gt=0, le=1800, description="Seconds to wait for one call; 600 on `localhost`. A stack allows up to 60."
    )
    price_in: float | None = Field(None, ge=0, description="Dollars per million input tokens, for reports.")
    price_out: float | None = Field(None, ge=0, description="Dollars per million output tokens.")
    price_cache_read: float | None = Field(None, ge=0, description="The same for input read from the prompt cache.")
    price_cache_write: float | None = Field(None, ge=0, description="The same for input written to it.")
    extra: dict[str, JsonValue] = Field({}, description="More fields for each request.")

    @model_validator(mode="before")
    @classmethod
    def _wait_longer_for_a_local_server(cls, given: Any) -> Any:
        is_local = isinstance(given, dict) and _is_local(given.get("provider"), given.get("base_url"))
        return {"timeout": LOCAL_TIMEOUT} | given if is_local else given

    @property
    def is_local(self) -> bool:
        """Whether it is an OpenAI-compatible server on this computer, such as Ollama."""
        return _is_local(self.provider, self.base_url)

    @property
    def server_url(self) -> str:
        """`base_url` without spaces or a final slash. It is empty for the provider's own service."""
        return (self.base_url or "").strip().rstrip("/")

    def is_same_server(self, other: "Provider | None") -> bool:
        return other is not None and (self.provider, self.server_url) == (other.provider, other.server_url)


class SeparateJudge(Provider):
    """A `[judge]` on a server that no other model uses. It has an API key of its own, and is never sent theirs."""


class Department(Frozen):
    inbox: Address | None = Field(None, description="Where its staff get hand-overs. Needed to publish.")
    description: str = Field("", description="What it handles, for the classifier.")
    examples: tuple[str, ...] = Field((), description="Questions that belong to it.")
    guidance: str = Field("", max_length=4000, description="Its own house rules, on top of those for all.")
    mode: Mode | None = Field(None, description="`auto`, `review` or `suggest`. Locally `auto`; needed to publish.")
    reply_within_hours: float | None = Field(
        None, gt=0, le=1000, description="The working hours after which a wait in the inbox is marked overdue."
    )


class Limits(Frozen):
    per_sender_per_day: int = Field(10, ge=1, description="Automatic replies to one address in a UTC day.")
    per_text_per_day: int = Field(
        20, ge=1, description="New threads with the same text that are answered in a UTC day."
    )
    overall_per_hour: int = Field(1000, ge=1, description="Automatic replies in all, in a clock hour.")


class NeedsPerson(Frozen):
    senders: tuple[AddressOrDomain, ...] = Field((), description="Addresses or `@domains` never auto-answered.")
    phrases: tuple[str, ...] = Field((), description="Words or phrases that send an email to a person.")


class Drafting(Frozen):
    max_tokens: int = Field(500_000, ge=10_000, description="Tokens that one draft may use, over all of its turns.")
    max_turns: int | None = Field(None, ge=1, le=100, description="Calls to the model for one draft. By default 30.")
    calls_per_tool: int | None = Field(
        None, ge=0, le=30, description="Calls to each tool for one draft. By default only look-ups are limited, to 15."
    )
    deadline: float | None = Field(
        None,
        gt=0,
        le=36_000,
        description="Seconds for a checked draft. A stack allows 150, the default. A `timeout` above 60 raises that.",
    )


class ReviewTimers(Frozen):
    remind_after_hours: float = Field(24, gt=0, description="When the inbox is reminded of a waiting draft.")
    escalate_after_hours: float = Field(72, gt=0, description="When a waiting draft's thread is handed over.")


class ActionRules(Frozen):
    approval: Approval = Field("staff", description="Who must say yes: `staff`, `customer` or `none`.")
    per_customer_per_day: int = Field(10, ge=1, description="Calls for one customer in a UTC day, whoever approved.")
    overall_per_day: int = Field(100, ge=1, description="Calls in all in a UTC day, whoever approved.")
    staff_above: dict[str, Annotated[float, Field(ge=0, allow_inf_nan=False)]] = Field(
        default_factory=dict,
        description="Staff approve once an argument, summed over a customer's calls in 24 hours, passes this amount.",
    )


class ToolRules(Frozen):
    public: bool = Field(False, description="It takes no `customer`, and anyone may see what it returns.")


class Rule(Frozen):
    """Makes the agent more careful with some mail, or sorts it for staff. All of its conditions must hold."""

    name: Text = Field(max_length=60, description="Shown on each thread that the rule acts on.")
    senders: Annotated[tuple[AddressOrDomain, ...], stored_as("from")] = Field(
        (), max_length=500, description="Condition: the customer is one of these addresses or `@domains`."
    )
    to: tuple[Address, ...] = Field((), max_length=50, description="Condition: they wrote to one of these addresses.")
    department: str | None = Field(None, description="Condition: the thread is in this department.")
    about: Text | None = Field(
        None, max_length=200, description="Condition: what the email is about, in plain words. It needs a `[model]`."
    )
    then: Literal["hand_over", "review"] | None = Field(
        None, description="`hand_over` sends the email to a person. `review` holds the agent's reply for approval."
    )
    assign: Address | None = Field(None, description="The colleague who gets the thread, and is told by mail.")
    tags: tuple[Tag, ...] = Field((), max_length=10, description="Tags to put on the thread.")

    @model_validator(mode="after")
    def _has_condition_and_effect(self) -> Self:
        if not (self.senders or self.to or self.department or self.about):
            raise ValueError(f"the rule {self.name!r} has no condition. Give it `from`, `to`, `department` or `about`")
        if not (self.then or self.assign or self.tags):
            raise ValueError(f"the rule {self.name!r} does nothing. Give it `then`, `assign` or `tags`")
        return self


class Procedure(Frozen):
    """Internal instructions for one kind of request. The agent follows them, and never quotes them."""

    when: Text = Field(max_length=200, description="The kind of request that it is for, in plain words.")
    steps: Text = Field(max_length=4000, description="What to ask, what to check, and what to offer first.")


class Digest(Frozen):
    to: Address | None = Field(None, description="Who gets it. By default, the default department's inbox.")
    hour: int = Field(7, ge=0, le=23, description="The UTC hour after which yesterday's digest goes out.")
    enabled: bool = Field(True, description="Whether to send it, and the weekly summary, at all.")
    weekly: bool = Field(True, description="Also sum up each week, on Monday at `hour` in the company's time zone.")


class Settings(Frozen):
    company: str = Field("", description="Signs the replies.")
    address: Address = Field("help@example.com", description="Customers write here; replies come from here.")
    aliases: tuple[Address, ...] = Field((), description="More addresses. A reply comes from the one that was asked.")
    signature: str | None = Field(None, description="Ends each reply. By default, the company's support team.")
    guidance: str = Field("", max_length=4000, description="Tone and house rules. It cannot switch off a check.")
    timezone: Timezone = Field("UTC", description="For today's date, `hours` and reports, as in `Europe/Berlin`.")
    max_replies: int = Field(3, ge=1, le=20, description="Automatic replies in one thread.")
    default_department: str = Field("", description="Gets mail that fits no other. By default `support`, or the first.")
    search: Literal["all", "department"] = Field(
        "all", description="`department` searches only the thread's own folder and `shared/`."
    )
    relays: tuple[Address, ...] = Field((), description="Your own groups, forwarders and contact forms.")
    staff: tuple[AddressOrDomain, ...] = Field(
        (), description="Addresses or `@domains` that may review drafts and take threads by email."
    )
    reply_tokens: bool = Field(False, description="Name the thread in Reply-To, for clients that drop headers.")
    copy_replies: bool = Field(False, description="Send the department a blind copy of each reply.")
    handover_notice: bool | None = Field(
        None, description="Tell the customer that a person has their mail. By default, not at the cap or in `suggest`."
    )
    hours: Hours | None = Field(None, description="When staff work, for the hand-over notice: `Mon-Fri 09:00-17:00`.")
    ratings: bool = Field(True, description='End each answer with "Did this help?", where there is a console.')
    reply_all: bool = Field(False, description="Keep up to five of the customer's Cc, unless the reply is private.")
    read_attachments: bool = Field(False, description="Show the model a customer's pictures and documents.")
    retention_days: int | None = Field(
        None, ge=1, description="Delete a thread this long after its last email. By default, never."
    )
    site_url: WebAddress | None = Field(None, description="Where the documents are served. It gives each its link.")
    permalink: Permalink | None = Field(
        None, description="The pattern of a link after `site_url`, as in `/help/:name/`. See knowledge.md."
    )
    model: Provider | None = Field(None, description="The chat model. Leave out for the keyless default.")
    judge: Provider | None = Field(None, description="The model that checks each reply. By default, `[model]`.")
    embedding: Provider | None = Field(None, description="The embedder. Leave out for the keyless default.")
    departments: dict[str, Department] = Field(default_factory=dict, description="One table a folder.")
    wording: dict[Language, Phrases] = Field(
        default_factory=dict, description="One table a language, as in `[wording.de]`. See answering.md."
    )
    tools: dict[str, ToolRules] = Field(
        default_factory=dict, description="One table a function in `tools.py`. See actions.md."
    )
    actions: dict[str, ActionRules] = Field(
        default_factory=dict, description="One table a function in `actions.py`. See actions.md."
    )
    connectors: Connectors = Field(
        default_factory=dict, description="One table a service: Stripe, Shopify or your own API. See connectors.md."
    )
    rules: tuple[Rule, ...] = Field((), description="One `[[rules]]` table a rule. See automation.md.")
    procedures: dict[Annotated[Text, Field(max_length=60)], Procedure] = Field(
        default_factory=dict, description="One table a procedure. See automation.md."
    )
    sources: dict[SourceName, Source] = Field(default_factory=dict, description="Articles that `kb sync` fetches.")
    limits: Limits = Field(default_factory=Limits, description="Stop mail loops.")
    needs_person: NeedsPerson = Field(default_factory=NeedsPerson, description="Adds to the built-in rules.")
    drafting: Drafting = Field(default_factory=Drafting, description="Bounds on the model's tool loop.")
    review: ReviewTimers = Field(default_factory=ReviewTimers, description="Timers for departments in `review` mode.")
    digest: Digest = Field(default_factory=Digest, description="The daily mail to staff.")

    @model_validator(mode="after")
    def _no_mail_loop(self) -> Self:
        for inbox in {*map(self.inbox, self.departments), self.digest.to or ""}:
            if self.is_ours(inbox):
                raise ValueError(
                    f"the inbox {inbox} is `address` or one of `aliases` or `relays`, so hand-overs would come back "
                    "in. Give staff a mailbox of their own"
                )
        return self

    @model_validator(mode="after")
    def _permalink_has_a_site(self) -> Self:
        tables: list[Settings | Source] = [self, *self.sources.values()]
        for table in tables:
            if table.permalink and not (table.site_url or self.site_url):
                raise ValueError("`permalink` needs `site_url`, the address that it follows. Set both")
        return self

    @model_validator(mode="after")
    def _rules_are_few_and_distinct(self) -> Self:
        for kind, given, most in (("rules", self.rules, MAX_RULES), ("procedures", self.procedures, MAX_PROCEDURES)):
            if len(given) > most:
                raise ValueError(f"there are {len(given)} {kind}, and the most is {most}. Merge or remove some")
        names = [rule.name for rule in self.rules]
        if repeated := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"two rules are named {repeated!r}. Give each rule a name of its own")
        return self

    @property
    def judge_model(self) -> Provider | None:
        """The model that judges replies: `[judge]`, or else `[model]`. Call the judge through this, for its API key."""
        if self.judge is None or self.judge.is_same_server(self.model) or self.judge.is_same_server(self.embedding):
            return self.judge or self.model
        return SeparateJudge(**dict(self.judge))

    @property
    def slowness(self) -> float:
        """The factor by which every wait for the models' work is stretched.

        The usual waits suit a `timeout` of 30 seconds. The factor is 1 for any `timeout` that a stack allows.
        """
        timeout = max((each.timeout for each in (self.model, self.judge) if each), default=0)
        return timeout / 30 if timeout > MAX_STACK_TIMEOUT else 1

    @property
    def team(self) -> str:
        """The sender's name on replies, as in "Acme Support"."""
        return f"{self.company} Support".strip()

    @property
    def addresses(self) -> tuple[str, ...]:
        """Every address that customers write to, with `address` first."""
        return tuple(dict.fromkeys((self.address, *self.aliases)))

    def today(self, now: datetime) -> date:
        return now.astimezone(ZoneInfo(self.timezone)).date()

    def phrases(self, language: str | None) -> Phrases:
        return phrases_in(language, self.wording, self.signature)

    def department(self, name: str) -> Department:
        """Look up a department by a name that a user typed. Raises UserError if there is none."""
        if name not in self.departments:
            raise UserError(f"No department {name!r}. {did_you_mean(name, self.departments)}")
        return self.departments[name]

    def guidance_for(self, name: str | None) -> str:
        """The company's `guidance`, followed by the department's."""
        department = self.departments.get(name or "")
        return f"{self.guidance}\n{department.guidance if department else ''}".strip()

    def known_department(self, name: str | None) -> str:
        """`name` if that department exists, or else the default. An old thread's department may have been removed."""
        return name if name is not None and name in self.departments else self.default_department

    def inbox(self, department: str | None) -> str:
        """The address that gets a department's hand-overs. If none is set, one is made up for the local stack."""
        name = self.known_department(department)
        slug = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-") or "support"
        stated = self.departments.get(name, Department()).inbox
        return stated or f"{slug}-team@{self.address.partition('@')[2]}"

    def staff_address(self, name: str | None, department: str | None) -> str:
        """Where to mail a colleague. One who is recorded by a bare name is reached through the department's inbox."""
        return name if name and self.is_staff(name) else self.inbox(department)

    def mode(self, department: str | None, rules: Collection[str] = ()) -> Mode:
        """The department's mode. It is `review` instead of `auto` if one of the named `rules` says so."""
        mode = self.departments.get(self.known_department(department), Department()).mode or "auto"
        is_held = any(rule.then == "review" for rule in self.rules_named(rules))
        return "review" if is_held and mode == "auto" else mode

    def rules_named(self, names: Collection[str]) -> list[Rule]:
        """Those of the named rules that still exist, in the order of the settings."""
        return [rule for rule in self.rules if rule.name in names]

    def wants_cc(self, email: Email) -> bool:
        """Whether `reply_all` is on, and the email has other recipients."""
        return self.reply_all and bool(email.others)

    def is_public_tool(self, name: str) -> bool:
        return self.tools.get(name, ToolRules()).public

    def action(self, name: str) -> ActionRules:
        return self.actions.get(name, ActionRules())

    def is_ours(self, address: str) -> bool:
        """Whether this is the support address, an alias or a relay."""
        return is_listed(address, (*self.addresses, *self.relays))

    def is_inbox(self, address: str) -> bool:
        return is_listed(address, [*map(self.inbox, self.departments)])

    def is_company(self, address: str) -> bool:
        """Whether this is one of our addresses, an inbox or a staff address, and so not a customer."""
        return self.is_ours(address) or self.is_inbox(address) or is_listed(address, self.staff)

    def is_staff(self, address: str) -> bool:
        return is_listed(address, self.staff) and not self.is_ours(address)
