"""Bytes to text, so that a file reads the same however an editor or a spreadsheet saved it."""

import codecs
import re
import unicodedata

# UTF-32 comes first because its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_BINARY = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f]")


def decode(data: bytes, declared: str | None = None) -> str:
    """The text, with Unix line ends. Raises UnicodeError if the bytes are not text at all."""
    text = _decoded(data, declared).replace("\ufeff", "").rstrip("\x00\x1a")
    if len(_BINARY.findall(text)) > len(text) / 100:
        raise UnicodeError("not text")
    return unicodedata.normalize("NFC", re.sub(r"\r+\n|\r", "\n", _BINARY.sub("", text)))


def _decoded(data: bytes, declared: str | None) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding)
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError:
        return data.decode(declared or "cp1252", errors="replace")
