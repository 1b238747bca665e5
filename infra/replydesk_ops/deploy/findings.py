"""The result of one check by `replydesk doctor` or `deploy`: a status, what was found, and how to fix it."""

from collections.abc import Callable
from typing import Literal, NamedTuple, TypeVar

from replydesk.domain.errors import StepError, UserError
from replydesk_admin.operate.aws_errors import OPERATOR, explaining_aws_errors

T = TypeVar("T")


class Finding(NamedTuple):
    status: Literal["ok", "warn", "fail", "skip"]
    detail: str
    remedy: str | None = None


def ok(detail: str) -> Finding:
    return Finding("ok", detail)


def warn(detail: str, remedy: str) -> Finding:
    return Finding("warn", detail, remedy)


def fail(detail: str, remedy: str) -> Finding:
    return Finding("fail", detail, remedy)


def skip(detail: str) -> Finding:
    return Finding("skip", detail)


NOT_IN_LIVE_RELEASE = skip("No live release names one.")


def from_error(error: UserError | StepError) -> Finding:
    """Return a failed finding. The first sentence of these errors gives the cause, and the rest gives the remedy."""
    cause, _, remedy = f"{error} {getattr(error, 'hint', '')}".rstrip().partition(". ")
    return fail(f"{cause.rstrip('.')}.", remedy or "Try again.")


def run_check(check: Callable[[T], Finding], subject: T, role: str = OPERATOR) -> Finding:
    """Run a check. If it raises, even for a denied call, it fails without stopping the checks after it."""
    try:
        with explaining_aws_errors(role):
            return check(subject)
    except (UserError, StepError) as error:
        return from_error(error)
