"""Lists that are paged by their keys, so that a late page reads no more rows than the first."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")


class Found(Iterator[T]):
    """Rows are fetched as they are consumed. `read` drops any that has changed since it was listed."""

    def __init__(self, keys: Iterable[Any], read: Callable[[Iterable[Any]], Iterator[T]]) -> None:
        self.keys, self.read = iter(keys), read
        self._rows = read(self.keys)

    def __next__(self) -> T:
        return next(self._rows)


class Rows(NamedTuple):
    rows: list[Any]
    number: int
    more: bool
    past_the_end: bool = False
    """A later page was asked for, and this is the last."""


def page_of(rows: Iterable[Any], number: int, size: int, *, or_last: bool = False) -> Rows:
    """It reads one row beyond the page, and no further."""
    found = rows if isinstance(rows, Found) else Found(rows, iter)
    ahead = list(islice(found.keys, number * size))
    shown = min(number, max(len(ahead) - 1, 0) // size + 1) if or_last else number
    page = list(islice(found.read(chain(ahead[(shown - 1) * size :], found.keys)), size + 1))
    return Rows(page[:size], shown, more=len(page) > size, past_the_end=shown < number)
