"""Chooses the reader for a file by its extension, and reads the file.

Each reader is a module whose `read(data)` returns a `ParsedDocument`, whose text is Markdown. It is imported when first
needed.
"""

import importlib
import re
from dataclasses import replace
from pathlib import Path
from typing import cast

from replydesk_admin.ingest.reading import ParsedDocument, ReadProblem

_READERS = {
    **dict.fromkeys((".md", ".markdown"), "markdown"),
    ".mdx": "mdx",
    **dict.fromkeys((".txt", ".text"), "text"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    **dict.fromkeys((".csv", ".tsv"), "csv_file"),
    ".xlsx": "excel",
    ".pdf": "pdf",
    ".docx": "word",
}
_BINARY_FORMATS = ("excel", "pdf", "word")
_MAX_MIB = 200
_SAVE_AS = {
    **dict.fromkeys((".doc", ".odt", ".rtf", ".pages"), "DOCX"),
    **dict.fromkeys((".xls", ".xlsm", ".ods", ".numbers"), "XLSX"),
    **dict.fromkeys((".ppt", ".pptx", ".odp"), "PDF"),
    **dict.fromkeys((".rst", ".adoc", ".asciidoc", ".mdoc"), "Markdown or HTML"),
}
# These formats cannot declare an encoding, and detectors cannot tell Windows-1250 from Windows-1252. Misread Polish and
# Czech letters show up where no Western word has them, as in "op³ata" and "penìz". UTF-8 never has these sequences.
_UNDECLARED = ("markdown", "mdx", "text", "csv_file")
_MISREAD = re.compile(rb"[A-Za-z][\xb3\xb9\xbf\xec\xf9][a-z]|[\xf8\xe8][\xed\xe1]|[\xed\xe1][\xf8\xe8]|\bz\xb3")
_SAVE_AS_UTF8 = "It seems to be in Windows-1250, and its accented letters are misread. Save it as UTF-8."


def can_read(path: Path) -> bool:
    return path.suffix.lower() in _READERS


def is_document(path: Path) -> bool:
    """Whether the file is a document: either a format that we read, or one that we must report as unsupported."""
    return can_read(path) or path.suffix.lower() in _SAVE_AS


def read(path: Path) -> ParsedDocument:
    """Reads a file as Markdown. Raises ReadProblem if nothing in the file can be used."""
    data = _read_bytes(path)
    if not data.strip():
        return ParsedDocument("")
    kind = _READERS[path.suffix.lower()]
    reader = importlib.import_module(f"{__name__}.{kind}")
    try:
        parsed = cast(ParsedDocument, reader.read(data))
    except (ReadProblem, MemoryError, RecursionError):
        raise
    except UnicodeError as error:
        raise ReadProblem(
            "unreadable", f"It is named {path.suffix} but is not text. Save it as text in UTF-8."
        ) from error
    except Exception as error:
        if kind not in _BINARY_FORMATS:
            raise
        # Each parsing library raises its own kinds of exception for a damaged file.
        raise ReadProblem(
            "unreadable", f"It is damaged, locked with a password or not a {path.suffix} file. Save a fresh copy."
        ) from error
    misread = kind in _UNDECLARED and _MISREAD.search(data)
    return replace(parsed, problems=(*parsed.problems, ReadProblem("garbled", _SAVE_AS_UTF8))) if misread else parsed


def _read_bytes(path: Path) -> bytes:
    if path.is_file() and not can_read(path):
        wanted = _SAVE_AS.get(path.suffix.lower(), "Markdown, text, HTML, PDF, DOCX, XLSX or CSV")
        what = f"{path.suffix} files are" if path.suffix else "A file with no extension is"
        raise ReadProblem("unsupported", f"{what} not read. Save it as {wanted}, or move it out.")
    if not path.is_file():
        raise ReadProblem("unreadable", "It is a broken link, or not a file that you may open. Fix it or remove it.")
    try:
        if path.stat().st_size > _MAX_MIB * 2**20:
            raise ReadProblem(
                "unreadable", f"It is over the limit of {_MAX_MIB} MiB. Split it, or save it without pictures."
            )
        return path.read_bytes()
    except OSError as error:
        raise ReadProblem("unreadable", f"{error.strerror}. Make it a file that you may read.") from error
