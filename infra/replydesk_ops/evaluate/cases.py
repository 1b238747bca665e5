"""Reads labelled emails, one JSON object a line. A label that is in doubt stops the run: it would skew every figure."""

import difflib
import json
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError

from replydesk.domain.errors import UserError
from replydesk.domain.settings import Address
from replydesk_admin.library.reading import text_of

_EXAMPLE = '{"subject": "Refund", "body": "How long does it take?", "expect": "reply", "facts": [["5 days"]]}'
_STRAIGHT = str.maketrans("‘’‚“”„", "'''\"\"\"")
_FORMS = {
    "id": "text or a number",
    "from": "an address, like ana@customer.example",
    "expect": '"reply" or "escalate"',
    "departments": 'a list of names, like ["billing"]',
    "facts": 'a list with a list of phrases for each question, like [["5 days", "five days"]]',
}


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _word(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


_Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_Fact = Annotated[tuple[_Phrase, ...], BeforeValidator(_listed), Field(min_length=1)]


class Case(BaseModel):
    """Other fields are the labeller's own, and are left alone."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    id: _Phrase
    sender: Address | None = Field(None, alias="from")
    subject: str = ""
    body: str
    expect: Annotated[Literal["reply", "escalate"], BeforeValidator(_word)]
    kind: str = ""
    departments: Annotated[tuple[_Phrase, ...], BeforeValidator(_listed)] = ()
    facts: Annotated[tuple[_Fact, ...], BeforeValidator(_listed)] = ()
    """One for each question: the phrases, of which a right reply holds one."""

    def missing_from(self, *texts: str) -> list[str]:
        """The facts that none of the texts holds, each by its first phrase."""
        searched = [_comparable(text) for text in texts]
        return [
            phrases[0]
            for phrases in self.facts
            if not any(_holds(text, _comparable(phrase)) for phrase in phrases for text in searched)
        ]


_KEYS = [field.alias or name for name, field in Case.model_fields.items()]


class _Mistake(Exception):
    """A cause and its remedy, before the file and the line are put in front."""


def read_cases(file: Path) -> list[Case]:
    cases: dict[str, tuple[int, Case]] = {}
    for number, line in _lines(file):
        try:
            case = _case(line, number)
            if case.id in cases:
                raise _Mistake(f"The id {case.id!r} is on line {cases[case.id][0]} too. Give each case its own.")
        except _Mistake as mistake:
            raise UserError(f"{file}, line {number}: {mistake}") from mistake
        cases[case.id] = number, case
    if not cases:
        raise UserError(f"{file} has no cases. Write one a line, like {_EXAMPLE}")
    return [case for _, case in cases.values()]


def _lines(file: Path) -> Iterator[tuple[int, str]]:
    try:
        text = text_of(file.read_bytes())
    except OSError as error:
        raise UserError(f"Cannot read {file}: {error.strerror}. Name a file of cases, like kb/cases.jsonl.") from error
    except UnicodeError as error:
        raise UserError(f"{file} is not a text file. Save it in UTF-8, with one case a line: {_EXAMPLE}") from error
    return ((number, line.strip()) for number, line in enumerate(text.split("\n"), 1) if line.strip())


def _case(line: str, number: int) -> Case:
    stated = _fields(line)
    for key in stated:
        meant = difflib.get_close_matches(key, [known for known in _KEYS if known not in stated], n=1, cutoff=0.85)
        if key not in _KEYS and meant:
            raise _Mistake(f"No field {key!r}. Did you mean {meant[0]!r}?")
    try:
        case = Case.model_validate({"id": f"line {number}"} | stated)
    except ValidationError as error:
        key = str(error.errors()[0]["loc"][0])
        problem = f"cannot be {json.dumps(stated[key])[:80]}" if key in stated else "is missing"
        raise _Mistake(f'"{key}" {problem}. Make it {_FORMS.get(key, "text")}.') from error
    if not (case.body.strip() or case.subject.strip()):
        raise _Mistake('The email is empty. Give it a "body".')
    return case


def _fields(line: str) -> dict[str, Any]:
    try:
        stated = json.loads(line, strict=False)
        # Half of a character, as a program leaves it when it cuts a text short, could not be put in an email.
        stated = json.loads(json.dumps(stated, ensure_ascii=False).encode(errors="replace"))
    except (ValueError, RecursionError) as error:
        where = f" at column {error.colno} ({error.msg})" if isinstance(error, json.JSONDecodeError) else ""
        raise _Mistake(f"Not valid JSON{where}. Write each case on one line, like {_EXAMPLE}") from error
    if not isinstance(stated, dict):
        raise _Mistake(f"This is not one case. Write each on a line of its own, like {_EXAMPLE}")
    return {key.strip().lower(): value for key, value in stated.items() if value is not None}


def _holds(text: str, phrase: str) -> bool:
    """A reply that says "15 days" does not say "5 days"."""
    before = r"(?<!\d)(?<!\d[.,])" if phrase[:1].isdigit() else ""
    after = r"(?!\d|,\d|\.\d*[1-9])" if phrase[-1:].isdigit() else ""
    return bool(re.search(before + re.escape(phrase) + after, text))


def _comparable(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).translate(_STRAIGHT).casefold().split())
