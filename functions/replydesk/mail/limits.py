"""Bounds on one email, above what people send. Past one, reading stops and a person gets the original."""

from dataclasses import dataclass

MIB = 1024 * 1024

MAX_SIZE = 42 * MIB  # SES takes 40 MB, then adds headers of its own.
MAX_HEADERS = 1 * MIB
MAX_PARTS = 1000
MAX_DEPTH = 30
MAX_TEXT = 12 * MIB
MAX_LINES = 1_000_000


class PastLimit(Exception):
    """The message is shown to staff, so it names the limit and never quotes the mail."""


@dataclass
class Allowance:
    """A limit that all the parts of one email share."""

    left: int
    excess: str

    def spend(self, amount: int) -> None:
        self.left -= amount
        if self.left < 0:
            raise PastLimit(self.excess)
