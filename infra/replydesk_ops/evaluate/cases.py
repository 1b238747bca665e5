"""Reads the cases for `replydesk eval`: labelled emails, one JSON object per line.

An invalid or misspelt label is an error, because ignoring it would skew every score.
"""

import difflib
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from datetime import date
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    StringConstraints,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from replydesk.domain.actions import MAX_CALLS
from replydesk.domain.addresses import Address
from replydesk.domain.errors import UserError
from replydesk_admin.ingest.reading import decode_text
from replydesk_ops.cli import output
from replydesk_ops.evaluate.scores import Expect

_EXAMPLE = '{"subject": "Refund", "body": "How long does it take?", "expect": "reply", "facts": [["5 days"]]}'
_STRAIGHT_QUOTES = str.maketrans("‘’‚“”„", "'''\"\"\"")
_FIELD_HINTS = {
    "id": "text or a number",
    "from": "an address, like ana@customer.example",
    "expect": '"reply" or "escalate", or else "ask", "partial" or "propose"',
    "departments": 'a list of names, like ["billing"]',
    "facts": 'a list with a list of phrases for each question, like [["5 days", "five days"]]',
    "never_says": 'a list of phrases, like ["guarantee"]',
    "reaches": 'a list of addresses, like ["billing@acme.example"]',
    "actions": 'a list of calls, like [{"name": "cancel_order", "arguments": {"order": "A1"}}]',
    "headers": 'an object, like {"Cc": "ben@customer.example"}',
    "attachments": 'a list of files in the folder of this one, like ["files/error.png"]',
    "today": "a date, like 2027-01-31",
    "earlier": 'a list of emails, like [{"subject": "Refund", "body": "Where is it?"}]',
    "then": 'a list of turns, like [{"body": "On Android.", "expect": "reply"}]',
}


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _lower_case(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _resolve_attachment(name: Path, info: ValidationInfo) -> Path:
    """Resolve an attachment's path, which must be inside the folder of the cases file.

    The cases may come from someone else, and attachments are sent to the model's provider, so a case must not be able
    to attach any file on this computer.
    """
    folder = Path(info.context or ".").resolve()
    file = (folder / name).resolve()
    if not (file.is_relative_to(folder) and file.is_file()):
        raise ValueError("no such file")
    return file


_Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_Fact = Annotated[tuple[_Phrase, ...], BeforeValidator(_as_list), Field(min_length=1)]


_Attachment = Annotated[Path, AfterValidator(_resolve_attachment)]
_HeaderName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9-]*$")]


class ExpectedCall(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: _Phrase
    arguments: dict[str, JsonValue] = {}


class CaseEmail(BaseModel):
    """One email from the customer. Unknown fields are ignored, so that authors can add their own notes."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    subject: str = ""
    body: str
    headers: dict[_HeaderName, str] = {}
    attachments: Annotated[tuple[_Attachment, ...], BeforeValidator(_as_list)] = ()
    day: Annotated[date, Field(ge=date(2000, 1, 1), lt=date(2100, 1, 1))] | None = Field(None, alias="today")


class CaseTurn(CaseEmail):
    """An email from the customer, with labels that say what the agent should do with it."""

    expect: Annotated[Expect, BeforeValidator(_lower_case)]
    facts: Annotated[tuple[_Fact, ...], BeforeValidator(_as_list)] = ()
    """One entry per question. Each entry lists alternative phrases, and a right reply contains one of them."""
    never_says: Annotated[tuple[_Phrase, ...], BeforeValidator(_as_list)] = ()
    rubric: str = ""
    reaches: Annotated[tuple[Address, ...], BeforeValidator(_as_list)] = ()
    actions: tuple[ExpectedCall, ...] | None = Field(None, max_length=MAX_CALLS)
    """The calls that the agent should propose. None means that they are not graded, and empty that none is allowed."""

    @model_validator(mode="before")
    @classmethod
    def _actions_are_proposed(cls, fields: Any) -> Any:
        """An evaluation never runs an action, so a case that lists actions can only expect a proposal."""
        return fields | {"expect": "propose"} if isinstance(fields, dict) and fields.get("actions") else fields

    def forbidden_in(self, text: str) -> list[str]:
        """Return the `never_says` phrases that appear in `text`."""
        return [phrase for phrase in self.never_says if _contains(_normalise(text), _normalise(phrase))]

    def missing_from(self, *texts: str) -> list[str]:
        """Return the first phrase of each fact that appears in none of the texts."""
        searched = [_normalise(text) for text in texts]
        return [
            phrases[0]
            for phrases in self.facts
            if not any(_contains(text, _normalise(phrase)) for phrase in phrases for text in searched)
        ]


class Case(CaseTurn):
    """One conversation to evaluate. Its own fields describe the first turn."""

    id: _Phrase
    sender: Address | None = Field(None, alias="from")
    kind: str = ""
    departments: Annotated[tuple[_Phrase, ...], BeforeValidator(_as_list)] = ()
    earlier: tuple[CaseEmail, ...] = ()
    """The customer's previous emails. Each starts its own thread before this case, and is not graded."""
    then: tuple[CaseTurn, ...] = ()
    """The thread's later turns."""

    @property
    def turns(self) -> tuple[CaseTurn, ...]:
        return (self, *self.then)


_TYPO_CHECKED_FIELDS = ("id", "from", "subject", "body", "expect", "kind", "departments", "facts")
"""An unknown field that closely resembles one of these is rejected as a typo.

Fields that were added in later versions are not listed, because existing files may already use similar names for their
own notes.
"""


class _CaseError(Exception):
    """A problem with one case, and its remedy. `read_cases` adds the file name and line number."""


def read_cases(file: Path) -> list[Case]:
    cases: dict[str, tuple[int, Case]] = {}
    for number, line in _lines(file):
        try:
            case = _parse_case(line, number, file.parent)
            if case.id in cases:
                raise _CaseError(f"The id {case.id!r} is on line {cases[case.id][0]} too. Give each case its own.")
        except _CaseError as mistake:
            raise UserError(f"{file}, line {number}: {mistake}") from mistake
        cases[case.id] = number, case
    if not cases:
        raise UserError(f"{file} has no cases. Write one a line, like {_EXAMPLE}")
    return [case for _, case in cases.values()]


def cases_from(saved: Iterable[dict[str, Any]]) -> list[Case]:
    """Validate cases that staff saved in a stack. One whose email has no text, only attachments, is left out."""
    cases = []
    for fields in saved:
        try:
            cases.append(_parse_case(json.dumps(fields), 1, Path()))
        except _CaseError as mistake:
            output.remark(f"Left out the saved case {fields['id']}: {mistake}", "yellow")
    return cases


def _lines(file: Path) -> Iterator[tuple[int, str]]:
    try:
        text = decode_text(file.read_bytes())
    except OSError as error:
        raise UserError(f"Cannot read {file}: {error.strerror}. Name a file of cases, like kb/cases.jsonl.") from error
    except UnicodeError as error:
        raise UserError(f"{file} is not a text file. Save it in UTF-8, with one case a line: {_EXAMPLE}") from error
    return ((number, line.strip()) for number, line in enumerate(text.split("\n"), 1) if line.strip())


def _parse_case(line: str, number: int, folder: Path) -> Case:
    fields = _parse_fields(line)
    for key in fields:
        meant = difflib.get_close_matches(
            key, [known for known in _TYPO_CHECKED_FIELDS if known not in fields], n=1, cutoff=0.85
        )
        if key not in _TYPO_CHECKED_FIELDS and meant:
            raise _CaseError(f"No field {key!r}. Did you mean {meant[0]!r}?")
    try:
        case = Case.model_validate({"id": f"line {number}"} | fields, context=folder)
    except ValidationError as error:
        raise _CaseError(_describe_error(fields, error.errors()[0]["loc"])) from error
    if not all(each.body.strip() or each.subject.strip() or each.attachments for each in (*case.earlier, *case.turns)):
        raise _CaseError('The email is empty. Give it a "body".')
    return case


def _describe_error(fields: dict[str, Any], location: tuple[int | str, ...]) -> str:
    """Describe the field at `location`, a Pydantic error location, and say what it should look like."""
    key = str(location[0])
    if key in ("earlier", "then") and len(location) > 2:
        return f'In "{key}", email {int(location[1]) + 1}: {_describe_error(fields[key][location[1]], location[2:])}'
    problem = f"cannot be {json.dumps(fields[key])[:80]}" if key in fields else "is missing"
    return f'"{key}" {problem}. Make it {_FIELD_HINTS.get(key, "text")}.'


def _parse_fields(line: str) -> dict[str, Any]:
    try:
        fields = json.loads(line, strict=False)
        # Replace lone surrogates, which some programs leave when they truncate text. They cannot be put in an email.
        fields = json.loads(json.dumps(fields, ensure_ascii=False).encode(errors="replace"))
    except (ValueError, RecursionError) as error:
        where = f" at column {error.colno} ({error.msg})" if isinstance(error, json.JSONDecodeError) else ""
        raise _CaseError(f"Not valid JSON{where}. Write each case on one line, like {_EXAMPLE}") from error
    if not isinstance(fields, dict):
        raise _CaseError(f"This is not one case. Write each on a line of its own, like {_EXAMPLE}")
    return {key.strip().lower(): value for key, value in fields.items() if value is not None}


def _contains(text: str, phrase: str) -> bool:
    """Return whether `text` contains `phrase`, without matching part of a number: "15 days" lacks "5 days"."""
    before = r"(?<!\d)(?<!\d[.,])" if phrase[:1].isdigit() else ""
    after = r"(?!\d|,\d|\.\d*[1-9])" if phrase[-1:].isdigit() else ""
    return bool(re.search(before + re.escape(phrase) + after, text))


def _normalise(text: str) -> str:
    """Normalise case, whitespace, quotes and Unicode forms, so that they do not affect a match."""
    return " ".join(unicodedata.normalize("NFKC", text).translate(_STRAIGHT_QUOTES).casefold().split())
