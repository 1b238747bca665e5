"""Files that a command writes for the user. They hold customers' words, so only their owner may read them."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from replydesk.domain.errors import UserError


def check_destination(file: Path, *inputs: Path) -> None:
    """Before a long run, so that its result is not lost to a mistyped path."""
    if file.is_dir():
        raise UserError(f"{file} is a folder. Name a file to write.")
    if file.exists() and any(each.exists() and file.samefile(each) for each in inputs):
        raise UserError(f"{file} is what this command reads. Name another file to write.")
    if not file.parent.is_dir() or not os.access(file.parent, os.W_OK):
        raise UserError(f"Cannot write {file}. Name a file in a folder that exists and that you may write to.")


@contextmanager
def replacing(file: Path) -> Iterator[IO[bytes]]:
    """The file appears whole or not at all."""
    try:
        if file.exists() and not file.is_file():
            # A pipe or a device, which a rename would put an ordinary file in place of.
            with file.open("wb") as stream:
                yield stream
            return
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=".replydesk-") as scratch:
            draft = Path(scratch) / "part"
            draft.touch(mode=0o600)
            with draft.open("wb") as stream:
                yield stream
            draft.replace(file)
    except OSError as error:
        raise UserError(f"Cannot write {file}: {error.strerror}. Name another place.") from error
