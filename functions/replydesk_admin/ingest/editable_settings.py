"""The settings that a support lead may change, with the words that the console shows for each.

Whatever is not listed here stays with the engineer: models, our own addresses, who counts as staff, retention, sources,
connectors and tools. Every way of changing a setting checks its key here, and so does the build of a release.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from replydesk.domain.actions import Action
from replydesk.domain.errors import UserError, did_you_mean
from replydesk.domain.settings import Settings

SettingKind = Literal["line", "text", "lines", "list", "whole", "number", "choice", "yes_no", "amounts", "table"]
"""The kind of form field in which a value is entered.

`lines` and `list` have one entry on each line, and `list` also splits at commas. `whole` is a whole number. `amounts`
has a number for each of an action's arguments.
"""

ENTRY_TABLES = ("rules", "procedures")
"""The tables in which a key stands for a whole entry, which the console may add or remove."""


@dataclass(frozen=True)
class SettingField:
    label: str
    kind: SettingKind
    help: str
    example: str = ""
    optional: bool = False
    """Whether it may be left empty, which means None."""
    choices: Mapping[str, str] = field(default_factory=dict)
    """The words to show for each value that may be chosen."""
    most: int | None = None
    """The most characters of a text, or the greatest number, where the file sets no limit."""


_YES_NO = {"true": "Yes", "false": "No"}
_HOURS_IN_A_YEAR = 8760

FIELDS = {
    "guidance": SettingField(
        "Guidance",
        "text",
        "Tone and house rules for every reply. It cannot supply facts: those belong in a saved answer.",
        "Be brief and warm. Call it a workspace, never an account.",
    ),
    "signature": SettingField(
        "Signature",
        "text",
        "Ends each reply. If it is empty, replies are signed by your support team.",
        "Best wishes, the Acme team",
        optional=True,
        most=1000,
    ),
    "hours": SettingField(
        "Working hours",
        "line",
        "When your team works, so that a customer whose email is handed over knows when to expect you.",
        "Mon-Fri 09:00-17:00, Sat 10:00-14:00",
        optional=True,
        most=500,
    ),
    "timezone": SettingField("Time zone", "line", "For working hours and today's date.", "Europe/Berlin", most=100),
    "max_replies": SettingField(
        "Automatic replies in a thread", "whole", "The email after this many replies goes to a person.", "3"
    ),
    "handover_notice": SettingField(
        "Tell the customer",
        "yes_no",
        "Whether a customer is told that a person has their email.",
        "Yes, if your team may take a day to answer",
        optional=True,
        choices={"": "Usually: not after the last automatic reply, or when suggesting", **_YES_NO},
    ),
    "copy_replies": SettingField(
        "Copy replies to the team",
        "yes_no",
        "Sends the department's inbox a blind copy of each reply.",
        "Yes, for the first weeks",
        choices=_YES_NO,
    ),
    "default_department": SettingField("Default department", "choice", "Gets the mail that fits no other.", "Support"),
    "needs_person.senders": SettingField(
        "Senders who always get a person", "list", "Addresses or domains, one on each line.", "@bigco.example"
    ),
    "needs_person.phrases": SettingField(
        "Words that always get a person", "lines", "Words or phrases, one on each line.", "data protection officer"
    ),
    "review.remind_after_hours": SettingField(
        "Remind after",
        "number",
        "The hours that a draft waits for approval before the inbox is reminded.",
        "24",
        most=_HOURS_IN_A_YEAR,
    ),
    "review.escalate_after_hours": SettingField(
        "Hand over after",
        "number",
        "The hours that a draft waits for approval before its thread goes to a person.",
        "72",
        most=_HOURS_IN_A_YEAR,
    ),
    "digest.enabled": SettingField(
        "Send the digest", "yes_no", "One mail a day that sums up the day before.", "Yes", choices=_YES_NO
    ),
    "digest.to": SettingField(
        "Send it to",
        "line",
        "If this is empty, the default department's inbox gets it.",
        "lead@acme.example",
        optional=True,
        most=254,
    ),
    "digest.hour": SettingField("Send it after", "whole", "The hour of the day in UTC, from 0 to 23.", "7"),
    "limits.per_sender_per_day": SettingField(
        "Replies to one sender in a day", "whole", "Stops the agent from answering an auto-responder for ever.", "10"
    ),
    "limits.per_text_per_day": SettingField(
        "Replies to the same text in a day", "whole", "Stops a flood of identical emails from many senders.", "20"
    ),
    "limits.overall_per_hour": SettingField(
        "Replies in an hour", "whole", "All automatic replies together. Mail beyond this goes to your team.", "1000"
    ),
    "departments.*.description": SettingField(
        "What it handles",
        "text",
        "The agent reads this to choose the department for each email.",
        "Refunds, charges, invoices and changing plan",
        most=1000,
    ),
    "departments.*.mode": SettingField(
        "Mode",
        "choice",
        "How much the agent does by itself here.",
        "Review, until you trust its drafts",
        choices={
            "auto": "Automatic: the agent sends its replies",
            "review": "Review: a person approves each reply",
            "suggest": "Suggest: a person gets each email, with a draft",
        },
    ),
    "departments.*.inbox": SettingField(
        "Inbox", "line", "Where its team gets the emails that are handed over.", "billing-team@acme.example", most=254
    ),
    "departments.*.reply_within_hours": SettingField(
        "Reply within",
        "number",
        "Working hours. A thread that has waited longer is marked overdue. Leave it empty for no target.",
        "8",
        optional=True,
    ),
    "departments.*.guidance": SettingField(
        "Guidance",
        "text",
        "House rules for this department, on top of those for every reply.",
        "Apologise once for a wrong charge, then say what happens next.",
    ),
    "departments.*.examples": SettingField(
        "Example questions", "lines", "Questions that belong here, one on each line.", "I was charged twice"
    ),
    "actions.*.approval": SettingField(
        "Approval",
        "choice",
        "Who must say yes before it runs.",
        "A member of staff, for anything that moves money",
        choices={"staff": "A member of staff", "customer": "The customer", "none": "Nobody"},
    ),
    "actions.*.staff_above": SettingField(
        "Staff approve above",
        "amounts",
        "Staff must approve once a customer's total over 24 hours passes this. Leave it empty for no such limit.",
        "200",
    ),
    "actions.*.per_customer_per_day": SettingField(
        "For one customer in a day", "whole", "The most times that it runs for one customer, whoever approved.", "3"
    ),
    "actions.*.overall_per_day": SettingField(
        "In all in a day", "whole", "The most times that it runs for all customers, whoever approved.", "100"
    ),
    "rules.*": SettingField(
        "Rule", "table", "Hands over, holds, assigns or tags mail.", '{from = ["@bigco.example"], then = "hand_over"}'
    ),
    "procedures.*": SettingField(
        "Procedure",
        "table",
        "Internal instructions for one kind of request.",
        '{when = "An item arrived damaged", steps = "Ask for a photo."}',
    ),
}
"""The editable settings by key. A `*` stands for the name of a department, an action, a rule or a procedure."""

ENTRY_FIELDS = {
    "rules": {
        "name": SettingField("Name", "line", "Shown on each thread that the rule acts on.", "Key accounts"),
        "from": SettingField("The sender is", "list", "Addresses or domains, one on each line.", "@bigco.example"),
        "to": SettingField("They wrote to", "list", "Your own addresses, one on each line.", "help@acme.example"),
        "department": SettingField(
            "The department is", "choice", "The department that the thread is in.", "Billing", optional=True
        ),
        "about": SettingField(
            "The email is about", "line", "In plain words, which the model reads.", "wants to cancel", optional=True
        ),
        "then": SettingField(
            "The reply",
            "choice",
            "A rule can only make the agent more careful.",
            "Hand over, for a customer who wants to cancel",
            optional=True,
            choices={
                "": "Answer as usual",
                "review": "Hold the reply for review",
                "hand_over": "Hand over to a person",
            },
        ),
        "assign": SettingField(
            "Assign to",
            "line",
            "The colleague gets the thread, and is told by mail.",
            "maria@acme.example",
            optional=True,
        ),
        "tags": SettingField("Add tags", "list", "One on each line, or with commas between them.", "vip"),
    },
    "procedures": {
        "name": SettingField("Name", "line", "For you and your team.", "Damaged item"),
        "when": SettingField(
            "When to use it", "line", "The kind of request, in plain words.", "An item arrived damaged"
        ),
        "steps": SettingField(
            "Steps",
            "text",
            "What to ask, what to check and what to offer first. The agent follows these, and never quotes them.",
            "Ask for a photo. Offer a replacement first, and a refund only if they decline it.",
        ),
    },
}
"""The form fields of a rule and of a procedure."""


class SettingKey(NamedTuple):
    """A key in its parts. A name may have dots in it, so a key cannot simply be split at each one."""

    table: str
    """Empty for a key at the top of the file."""
    name: str
    """The department, action, rule or procedure. Empty in any other table."""
    leaf: str
    """Empty for a whole rule or procedure."""

    @classmethod
    def parse(cls, key: str) -> "SettingKey":
        table, dot, rest = key.partition(".")
        if not dot:
            return cls("", "", key)
        if table in ENTRY_TABLES:
            return cls(table, rest, "")
        name, _, leaf = rest.rpartition(".")
        return cls(table, name, leaf)

    @property
    def pattern(self) -> str:
        """This key as `FIELDS` lists it."""
        return ".".join(filter(None, (self.table, self.name and "*", self.leaf)))

    @property
    def label(self) -> str:
        """This key in words, as in "Billing: Mode"."""
        if self.table in ENTRY_TABLES:
            return f"{FIELDS[self.pattern].label}: {self.name}"
        label = FIELDS[self.pattern].label
        return (
            f"{name_as_heading(self.name or self.table)}: {label}"
            if self.name or self.table in ("digest", "review")
            else label
        )


def name_as_heading(name: str) -> str:
    """A department's, an action's or a procedure's name as a heading: `refund_payment` becomes "Refund payment"."""
    words = name.replace("_", " ")
    return words[:1].upper() + words[1:]


def editable_keys(settings: Settings, actions: Iterable[Action]) -> Iterator[str]:
    """Yields the key of every setting that may be changed, and of every rule and procedure that there is."""
    names = {
        "departments": list(settings.departments),
        "actions": [action.name for action in actions],
        "rules": [rule.name for rule in settings.rules],
        "procedures": list(settings.procedures),
    }
    yield from (pattern for pattern in FIELDS if "*" not in pattern)
    for table, entries in names.items():
        patterns = [pattern for pattern in FIELDS if pattern.startswith(f"{table}.")]
        yield from (pattern.replace("*", name) for name in entries for pattern in patterns)


def require_editable(key: str, settings: Settings, actions: Sequence[Action]) -> SettingField:
    """Returns the field for a key. Raises UserError if it is the engineer's, or names something that is not there."""
    parts = SettingKey.parse(key)
    if parts.pattern not in FIELDS or key != ".".join(filter(None, parts)):
        top, editable = key.partition(".")[0], {pattern.partition(".")[0] for pattern in FIELDS}
        if top in Settings.model_fields.keys() - editable:
            raise UserError(f"Only an engineer can change {key}, in replydesk.toml.")
        if suggestion := _suggest_key(key, list(editable_keys(settings, actions))):
            raise UserError(f"No setting {key!r}. {suggestion}")
        raise UserError(f"No setting {key!r}.", hint="`replydesk settings show` lists them.")
    if parts.table == "departments":
        settings.department(parts.name)
    if parts.table == "actions" and parts.name not in (names := [action.name for action in actions]):
        raise UserError(f"No action {parts.name!r}. {did_you_mean(parts.name, names) if names else 'There are none.'}")
    return FIELDS[parts.pattern]


def _suggest_key(key: str, keys: list[str]) -> str:
    """Suggests a key that ends as this one does, or is spelt like it. There are too many keys to list them all."""
    related = [each for each in keys if each.endswith(f".{key}") or each.startswith(f"{key}.")]
    hint = f"Did you mean {related[0]!r}?" if related else did_you_mean(key, keys)
    return hint if hint.endswith("?") else ""
