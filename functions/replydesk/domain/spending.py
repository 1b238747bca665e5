"""Counts tokens as they are spent, so that those of an attempt that then fails are not lost with its result."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from replydesk.domain.dossier import Usage

_meter: ContextVar[tuple[str, list[Usage]]] = ContextVar("meter")


@contextmanager
def metered(step: str) -> Iterator[list[Usage]]:
    spent: list[Usage] = []
    token = _meter.set((step, spent))
    try:
        yield spent
    finally:
        _meter.reset(token)


def spend(model: str, tokens_in: int = 0, tokens_out: int = 0) -> None:
    """Add to the model's total. Outside a step, as when a release is built, nobody is counting."""
    step, spent = _meter.get(("", []))
    before = next((used for used in spent if used.model == model), None)
    if before:
        spent.remove(before)
        tokens_in, tokens_out = tokens_in + before.tokens_in, tokens_out + before.tokens_out
    spent.append(Usage(step=step, model=model, tokens_in=tokens_in, tokens_out=tokens_out))
