"""A reader for each format. Each is a module with `read(data: bytes) -> Reading`, imported when first needed."""

import importlib
import re
from dataclasses import replace
from pathlib import Path

from replydesk_admin.library import links, marks
from replydesk_admin.library.blocks import Flaw, Reading

_READERS = {
    **dict.fromkeys((".md", ".markdown", ".mdx"), "markdown"),
    **dict.fromkeys((".txt", ".text"), "text"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    **dict.fromkeys((".csv", ".tsv"), "spreadsheet"),
    ".pdf": "pdf",
    ".docx": "word",
}
_SAVE_AS = {
    **dict.fromkeys((".doc", ".odt", ".rtf", ".pages"), "DOCX"),
    **dict.fromkeys((".xls", ".xlsx", ".ods", ".numbers"), "CSV"),
    **dict.fromkeys((".ppt", ".pptx", ".odp"), "PDF"),
}
_SOURCE_LINE = re.compile(r"(?:url|source|public url|canonical): *(\S+)", re.IGNORECASE)


def can_read(path: Path) -> bool:
    return path.suffix.lower() in _READERS


def read(path: Path) -> Reading:
    """Raises Flaw if nothing in the file can be used."""
    data = _bytes(path)
    if not data.strip():
        return Reading([])
    reader = importlib.import_module(f"{__name__}.{_READERS[path.suffix.lower()]}")
    try:
        return _with_stated_url(reader.read(data))
    except Flaw:
        raise
    except UnicodeError as error:
        raise Flaw("unreadable", f"It is named {path.suffix} but is not text. Save it as text in UTF-8.") from error
    except Exception as error:
        # Parsers fail in their own ways on a damaged file, and one such file must not stop the rest.
        raise Flaw(
            "unreadable", f"It is damaged, locked with a password or not a {path.suffix} file. Save a fresh copy."
        ) from error


def _bytes(path: Path) -> bytes:
    if path.is_file() and not can_read(path):
        wanted = _SAVE_AS.get(path.suffix.lower(), "Markdown, text, HTML, PDF, DOCX or CSV")
        what = f"{path.suffix} files are" if path.suffix else "A file with no extension is"
        raise Flaw("unsupported", f"{what} not read. Save it as {wanted}, or move it out.")
    if not path.is_file():
        raise Flaw("unreadable", "It is a broken link, or not a file that you may open. Mend it or remove it.")
    try:
        return path.read_bytes()
    except OSError as error:
        raise Flaw("unreadable", f"{error.strerror}. Make it a file that you may read.") from error


def _with_stated_url(reading: Reading) -> Reading:
    """A format with no front matter can give its address in a line of its own, near the top or at the end."""
    for block in () if reading.url else (*reading.blocks[:3], *reading.blocks[-1:]):
        lines = block.text.split("\n")
        for line in lines if block.kind == "paragraph" else ():
            if (stated := _SOURCE_LINE.fullmatch(marks.as_written(line))) and (url := links.public(stated[1])):
                rest = replace(block, text="\n".join(other for other in lines if other != line))
                return replace(reading, url=url, blocks=[rest if each is block else each for each in reading.blocks])
    return reading
