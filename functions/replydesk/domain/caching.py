"""`cached_property` as Python 3.12 has it, for a value that takes a call to AWS or a client to make."""

import functools
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, TypeVar

T = TypeVar("T")


class cached_property(functools.cached_property[T]):  # noqa: N801
    """Python 3.11's holds a lock meanwhile. With the local stack's own lock, two threads could wait for each other."""

    def __init__(self, func: Callable[[Any], T]) -> None:
        super().__init__(func)
        self.lock = nullcontext()
