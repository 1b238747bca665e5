"""Finds the words and the files among a message's parts. Every text part counts, not only the first."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from io import StringIO

from replydesk.domain.message import Attachment
from replydesk.mail import charsets
from replydesk.mail.limits import MAX_LINES, MAX_TEXT, MIB, Allowance
from replydesk.mail.markup import html_to_text
from replydesk.mail.mime import Part
from replydesk.mail.syntax import valid_text

_TEXT_TYPES = ("text/plain", "text/html", "text/enriched", "text/richtext", "text/markdown")
_META_CHARSET = re.compile(rb"<meta[^<>]{0,200}charset\s*=\s*[\"']?([\w-]+)", re.IGNORECASE)
_HTML_SOURCE = re.compile(r"\s*+<(?:!doctype html|html)[\s>]", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"html|mime format|view .{0,30}browser|no (?:plain.?)?text (?:version|part)", re.IGNORECASE)
_EXTENSIONS = {"message/rfc822": ".eml", "text/calendar": ".ics", "image/png": ".png", "image/jpeg": ".jpg"}
_LONGEST_PLACEHOLDER = 300
_INVISIBLE = " \t\n\xa0\u200b\u200c\ufeff\ufffc"


@dataclass(frozen=True)
class Body:
    text: str
    forwarded: bool = False


def find_bodies(root: Part) -> list[Body]:
    """Raises PastLimit."""
    return _Reader().bodies(root)


def find_attachments(root: Part) -> tuple[Attachment, ...]:
    return tuple(
        Attachment(
            name=part.name or "attachment" + _EXTENSIONS.get(part.type, ""), type=part.type, size=len(part.content())
        )
        for part in root.leaves()
        if part.name or not _is_text(part)
    )


def _is_text(part: Part) -> bool:
    return part.type in _TEXT_TYPES and part.headers.keyword("content-disposition") != "attachment"


class _Reader:
    def __init__(self) -> None:
        self._text = Allowance(MAX_TEXT, f"it has more than {MAX_TEXT // MIB} MB of text")
        self._lines = Allowance(MAX_LINES, f"it has more than {MAX_LINES:,} lines of text")

    def bodies(self, part: Part) -> list[Body]:
        if part.type == "multipart/alternative":
            return self._best(part.children)
        if part.type.startswith("multipart/"):
            return [body for child in part.children for body in self.bodies(child)]
        if part.children:
            return [self._forwarded(part.children[0])]
        text = self._read(part).rstrip(_INVISIBLE).lstrip("\n\ufeff") if _is_text(part) else ""
        return [Body(text)] if text else []

    def _best(self, alternatives: tuple[Part, ...]) -> list[Body]:
        """Plain text, unless it is empty or only points to the HTML."""
        fallback: list[Body] = []
        for part in sorted(alternatives, key=lambda part: part.type != "text/plain"):
            bodies = self.bodies(part)
            if bodies and not _is_placeholder(bodies):
                return bodies
            fallback = fallback or bodies
        return fallback

    def _forwarded(self, message: Part) -> Body:
        shown = [name for name in ("From", "Date", "Subject", "To") if name in message.headers]
        head = ["---------- Forwarded message ----------", *(f"{n}: {message.headers.text(n)}" for n in shown)]
        return Body("\n\n".join(["\n".join(head), *(body.text for body in self.bodies(message))]), forwarded=True)

    def _read(self, part: Part) -> str:
        data = part.content()
        self._text.spend(len(data))
        charset = part.headers.parameter("content-type", "charset").partition(" ")[0]
        if not charset and part.type == "text/html" and (meta := _META_CHARSET.search(data[:4096])):
            charset = meta[1].decode()
        text = charsets.decode(data, charset)
        if part.type == "text/html" or _HTML_SOURCE.match(text):
            text = valid_text(html_to_text(text))
        self._lines.spend(text.count("\n"))
        if part.type == "text/plain" and part.headers.parameter("content-type", "format").lower() == "flowed":
            return "".join(_unflowed(text, part.headers.parameter("content-type", "delsp").lower() == "yes"))
        return text


def _is_placeholder(bodies: list[Body]) -> bool:
    text = bodies[0].text
    return len(bodies) == 1 and len(text) < _LONGEST_PLACEHOLDER and "?" not in text and bool(_PLACEHOLDER.search(text))


def _unflowed(text: str, delete_space: bool) -> Iterator[str]:
    """RFC 3676: a line that ends in a space runs on, within one depth of quoting."""
    open_depth = None
    for raw in StringIO(text):
        line = raw.removesuffix("\n").lstrip(">")
        depth = len(raw) - len(raw.lstrip(">"))
        line = line.removeprefix(" ")
        if open_depth is not None and (depth != open_depth or line == "-- "):
            yield "\n"
            open_depth = None
        if open_depth is None and depth:
            yield ">" * depth + " "
        runs_on = line.endswith(" ") and line != "-- "
        yield (line[:-1] if delete_space else line) if runs_on else line + "\n"
        open_depth = depth if runs_on else None
