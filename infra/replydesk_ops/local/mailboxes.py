"""Finds the emails in the files and folders that a user names. Every path is checked before any mail is used."""

import codecs
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from replydesk.domain.errors import UserError
from replydesk_ops.cli import output

Opener = Callable[[], BinaryIO]

_SNIFF = 8192
_HEADER = re.compile(rb"[!-9;-~]+[ \t]*:")
_MAIL_HEADER = re.compile(rb"^(from|to|subject|received|return-path|message-id)[ \t]*:", re.IGNORECASE | re.MULTILINE)
_DATED_SEPARATOR = re.compile(rb"From \S.{0,300}\d:\d\d.{0,40}\d{4}")
_ESCAPED_FROM = re.compile(rb"^>(>*From )", re.MULTILINE)
_OUTLOOK_FILES = (b"\xd0\xcf\x11\xe0", b"!BDN")
_COMPANIONS = {".csv", ".json", ".jsonl", ".md", ".msf", ".toml", ".yaml", ".yml"}
_REMEDY = "Give an .eml file, an mbox, a folder of them, or - for standard input."


@dataclass(frozen=True)
class Source:
    name: str
    """The file as given, or `file#N` for the Nth message of an mbox."""
    read: Callable[[], bytes]


def find_mail(paths: Sequence[str]) -> list[Source]:
    return [source for name in paths for source in _sources(name)]


def _sources(name: str) -> list[Source]:
    if name == "-":
        return _in_stream(name, sys.stdin.buffer.read())
    with _explained(name):
        path = Path(name)
        if not name or not path.exists():
            raise UserError(f"No file or folder at {name!r}. {_REMEDY}")
        if path.is_dir():
            return _in_folder(name)
        return _in_file(name) if path.is_file() else _in_stream(name, path.read_bytes())


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"Cannot read {error.filename or name}: {error.strerror}. Check its permissions.") from error


def _in_stream(name: str, data: bytes) -> list[Source]:
    """A pipe can be read only once. One message keeps the plain name, as mail agents pipe it with a `From ` line."""
    if not data.strip():
        raise UserError(f"No mail came from {'standard input' if name == '-' else name}. {_REMEDY}")
    sources = _messages(name, partial(BytesIO, data))
    return [Source(name, sources[0].read)] if len(sources) == 1 else sources


def _in_folder(name: str) -> list[Source]:
    sources: list[Source] = []
    skipped = []
    for file in _files(name):
        if _is_mail(Path(file)):
            sources += _in_file(file)
        else:
            skipped.append(file)
    if not sources:
        raise UserError(f"No mail in the folder {name}. {_REMEDY}")
    if skipped:
        more = f" and {len(skipped) - 3} more" if len(skipped) > 3 else ""
        output.remark(f"Skipped as not mail: {', '.join(skipped[:3])}{more}")
    return sources


def _files(folder: str) -> Iterator[str]:
    entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    is_maildir = {"cur", "new"} <= {entry.name for entry in entries}
    for entry in entries:
        # A Maildir's tmp holds deliveries that are not finished.
        if entry.name.startswith(".") or entry.name == "__MACOSX" or (is_maildir and entry.name == "tmp"):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _files(entry.path)
        else:
            yield entry.path


def _is_mail(path: Path) -> bool:
    if not path.is_file() or path.suffix.lower() in _COMPANIONS:
        return False
    if path.suffix.lower() == ".eml":
        return True
    with path.open("rb") as file:
        head = _clean(file.read(_SNIFF))
    return bool((head.startswith(b"From ") or _HEADER.match(head)) and _MAIL_HEADER.search(head))


def _in_file(name: str) -> list[Source]:
    def opener() -> BinaryIO:
        return Path(name).open("rb")

    suffix = Path(name).suffix.lower()
    with opener() as file:
        head = file.read(_SNIFF)
    if suffix == ".eml":
        return [Source(name, partial(_whole, name, opener))]
    if head.startswith(_OUTLOOK_FILES):
        raise UserError(f"{name} is in an Office format, not a mail format. Export the mail as .eml or mbox.")
    if not _is_mail(Path(name)):
        raise UserError(f"No mail in the file {name}. {_REMEDY}")
    return _messages(name, opener)


def _messages(name: str, opener: Opener) -> list[Source]:
    with opener() as file:
        head = file.read(_SNIFF)
        if not _clean(head).startswith(b"From "):
            return [Source(name, partial(_whole, name, opener))]
        if _clean(head) != head:
            # Offsets into the file as saved would be wrong, so this rare mbox is held in memory.
            opener = partial(BytesIO, _clean(head + file.read()))
    with opener() as file:
        spans = list(_spans(file))
    return [Source(f"{name}#{n}", partial(_slice, name, opener, *span)) for n, span in enumerate(spans, 1)]


def _spans(file: BinaryIO) -> Iterator[tuple[int, int]]:
    """Not every writer escapes a body's "From ", so a separator needs a date or a blank line, and then a header."""
    separator = b""
    start = position = len(file.readline())
    after_blank = False
    for line in file:
        if separator and _HEADER.match(line) and (_DATED_SEPARATOR.match(separator) or _MAIL_HEADER.match(line)):
            yield start, position - len(separator)
            start = position
        is_separator = line.startswith(b"From ") and (after_blank or _DATED_SEPARATOR.match(line))
        separator = line if is_separator else b""
        after_blank = not line.strip()
        position += len(line)
    yield start, position


def _whole(name: str, opener: Opener) -> bytes:
    with _explained(name), opener() as file:
        return _clean(file.read())


def _slice(name: str, opener: Opener, start: int, end: int) -> bytes:
    with _explained(name), opener() as file:
        file.seek(start)
        data = _ESCAPED_FROM.sub(rb"\1", file.read(end - start))
    # The blank line before the next separator belongs to the mbox.
    for line_end in (b"\r\n", b"\n"):
        if data.endswith(line_end * 2):
            return data.removesuffix(line_end)
    return data


def _clean(data: bytes) -> bytes:
    """Undoes what an editor or a shell does on saving: a BOM, UTF-16, blank lines on top, CR or CR CR LF line ends."""
    if encoding := _wide_encoding(data):
        data = data.decode(encoding, "replace").encode()
    data = data.removeprefix(codecs.BOM_UTF8).lstrip(b"\r\n")
    first_end = re.search(rb"\r*\n|\r", data[:_SNIFF])
    if first_end and first_end[0] not in (b"\n", b"\r\n"):
        return data.replace(first_end[0], b"\r\n")
    return data


def _wide_encoding(data: bytes) -> str | None:
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if re.match(rb"([ -~]\x00){4}", data):
        return "utf-16-le"
    return "utf-16-be" if re.match(rb"(\x00[ -~]){4}", data) else None
