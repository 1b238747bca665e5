"""Compares an evaluation with a saved one.

Only cases that are in both are compared, so adding a case never looks like a change in quality.
"""

from pathlib import Path
from typing import Any

from pydantic import ValidationError

from replydesk.domain.errors import UserError
from replydesk_admin.ingest.reading import decode_text
from replydesk_ops.evaluate.scores import CaseResult, Evaluation

_GRADE_RANKS = {"wrong": 0, "fault": 1, "missed": 2, "held_back": 3, "right": 3}
_COMPARED_FIELDS = ("grade", "routed", "retrieved")


def load_evaluation(file: Path) -> Evaluation:
    remedy = "Name a file that `replydesk eval --save` wrote."
    try:
        return Evaluation.model_validate_json(decode_text(file.read_bytes()))
    except OSError as error:
        raise UserError(f"Cannot read {file}: {error.strerror}. {remedy}") from error
    except (ValidationError, UnicodeError, TypeError, OverflowError) as error:
        raise UserError(f"{file} is not a saved evaluation. {remedy}") from error


def compare(before: Evaluation, after: Evaluation) -> dict[str, Any]:
    earlier = {result.id: result for result in before.results}
    later = {result.id: result for result in after.results}
    shared = earlier.keys() & later.keys()
    changes = (_change(earlier[name], result) for name, result in later.items() if name in shared)
    return {
        "before": before.only(shared).summary(),
        "after": after.only(shared).summary(),
        "changed": [change for change in changes if change["before"] != change["after"]],
        "added": [name for name in later if name not in shared],
        "removed": [name for name in earlier if name not in shared],
    }


def _change(before: CaseResult, after: CaseResult) -> dict[str, Any]:
    return {
        "id": after.id,
        "worse": _rank(after) < _rank(before),
        "before": before.model_dump(include=set(_COMPARED_FIELDS)),
        "after": after.model_dump(include=set(_COMPARED_FIELDS)),
    }


def _rank(result: CaseResult) -> tuple[int, bool, bool]:
    """Return a sort key that is higher for a better result: by grade, then routing, then retrieval."""
    return _GRADE_RANKS[result.grade], result.routed is not False, result.retrieved is not False
