"""How long work tells a person what it is doing. In a terminal, the CLI's `output` module is one of these."""

from collections.abc import Iterable, Iterator
from typing import Protocol, TypeVar

T = TypeVar("T")


class Progress(Protocol):
    def remark(self, message: str, style: str = "dim") -> None: ...

    def progress(self, items: Iterable[T], description: str, total: int) -> Iterator[T]: ...


class _Silent:
    def remark(self, message: str, style: str = "dim") -> None:
        """Nobody is watching."""

    def progress(self, items: Iterable[T], description: str, total: int) -> Iterator[T]:
        return iter(items)


SILENT: Progress = _Silent()
