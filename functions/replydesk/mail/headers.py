"""A block of headers, read leniently and in linear time. A broken line never hides the lines after it."""

import re
from collections import defaultdict
from urllib.parse import unquote_to_bytes

from replydesk.mail import charsets
from replydesk.mail.encodings import decode_words
from replydesk.mail.limits import MAX_HEADERS
from replydesk.mail.syntax import one_line

_LONGEST_VALUE = 16_384
_MOST_REPEATS = 8
_BLANK_LINE = re.compile(rb"(?:\A|\n)\r?\n")
_LINE = re.compile(rb"[^\n]++(?:\n[ \t][^\n]*+)*+\n?")
_NAME = re.compile(rb"([!-9;-~]++)[ \t]*+:")
_SURE_HEADER = re.compile(rb"^(?:from|to|subject|date|message-id|mime-version|content-[a-z-]++) *+:", re.I | re.M)
_PARAMETER = re.compile(r"""[;\s]([\w-]++)(?:\*(\d{1,3}))?(\*)?\s*+=\s*+(?:"((?:\\.|[^"\\])*+)"?|([^;]*+))""")


class Headers:
    def __init__(self, fields: dict[str, list[bytes]]) -> None:
        self._fields = fields

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._fields

    def all(self, name: str) -> list[str]:
        """Each value unfolded, with its encoded words left alone: they may hide a comma or a bracket."""
        values = self._fields.get(name.lower(), [])
        values = values[:_MOST_REPEATS] + values[_MOST_REPEATS:][-1:]
        return [one_line(charsets.decode(value[:_LONGEST_VALUE], self._charset(value))) for value in values]

    def get(self, name: str) -> str:
        return next(filter(None, self.all(name)), "")

    def text(self, name: str) -> str:
        return one_line(decode_words(self.get(name)))

    def keyword(self, name: str) -> str:
        """The value before its parameters or comments, in lower case."""
        return re.split(r"[;,(\s]", self.get(name).lower(), maxsplit=1)[0].strip("\"'")

    def parameter(self, header: str, name: str) -> str:
        return _parameter(self.get(header), name)

    def _charset(self, value: bytes) -> str:
        """Raw 8-bit headers are usually in the body's charset."""
        if value.isascii():
            return ""
        return _parameter(self._fields.get("content-type", [b""])[0][:1000].decode("ascii", "ignore"), "charset")


def split_headers(data: memoryview) -> tuple[Headers, int]:
    """The headers at the start of `data`, and where the body begins. It looks no further than MAX_HEADERS."""
    blank = _BLANK_LINE.search(data[: MAX_HEADERS + 1])
    block = bytes(data[: blank.start() if blank else MAX_HEADERS + 1])
    last_sure = max((match.start() for match in _SURE_HEADER.finditer(block)), default=-1)
    fields = defaultdict(list)
    for line in _LINE.finditer(block):
        if name := _NAME.match(line[0]):
            fields[name[1].decode().lower()].append(line[0][name.end() :])
        elif line.start() > last_sure:
            # The blank line is missing, and this is the body.
            return Headers(fields), line.start()
    return Headers(fields), blank.end() if blank else len(block)


def _parameter(value: str, name: str) -> str:
    """RFC 2231: a value may come in numbered pieces, percent-encoded in a charset of its own."""
    plain, charset = "", ""
    pieces: dict[int, bytes] = {}
    for key, number, is_encoded, quoted, bare in _PARAMETER.findall(value):
        text = re.sub(r'\\(["\\])', r"\1", quoted) or bare.strip()
        if key.lower() != name:
            continue
        if not number and not is_encoded:
            plain = plain or text
            continue
        if is_encoded and not int(number or 0) and text.count("'") >= 2:
            charset, _, text = text.split("'", 2)
        pieces[int(number or 0)] = unquote_to_bytes(text) if is_encoded else text.encode()
    return charsets.decode(b"".join(pieces[number] for number in sorted(pieces)), charset) or plain
