"""Writes mail that SES accepts: 7-bit, CRLF, short lines. A customer's text stays text in every header.

Headers are written here and not by `email`, which turns a long Message-ID into encoded words and decodes
text that merely looks like one. SES adds Date and Message-ID.
"""

import base64
import binascii
import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from urllib.parse import quote

from replydesk.mail.subjects import without_replies
from replydesk.mail.syntax import MARK, is_address, is_message_id, one_line, valid_text

MAX_REFERENCES = 20
MAX_SUBJECT = 500
MAX_NAME = 100

_CRLF = b"\r\n"
_WIDTH = 76
_ANSWERS = ("reply", "notice")
_MEDIA_TYPE = re.compile(r"(?!multipart/|message/)[a-z0-9.+-]{1,60}/[a-z0-9.+_-]{1,120}")
_SEVEN_BIT = re.compile(rb"(?:[\x01-\x09\x0b\x0c\x0e-\x7f]{0,997}+\r\n)++")


@dataclass(frozen=True)
class File:
    name: str
    type: str
    data: bytes


@dataclass(frozen=True)
class Outgoing:
    kind: str
    sender: str
    sender_name: str
    to: str
    subject: str
    text: str
    reply_to: str | None = None
    in_reply_to: str | None = None
    references: tuple[str, ...] = ()
    files: tuple[File, ...] = ()


def reply_subject(subject: str) -> str:
    """One "Re: ", whatever the customer's clients have piled up."""
    return f"Re: {without_replies(one_line(subject))}".rstrip()


def compose(mail: Outgoing) -> bytes:
    """Raises ValueError for an address that is not one. A malformed message id is left out."""
    head = _lines(_headers(mail))
    if not mail.files:
        return head + _text_part(mail.text)
    parts = [_text_part(mail.text), *map(_file_part, mail.files)]
    # No part can hold its own hash, so none can end itself early.
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    boundary = "=_" + digest.hexdigest()[:40]
    delimiter = f"\r\n--{boundary}".encode()
    pieces = [head, _lines(["Content-Type: multipart/mixed;", f' boundary="{boundary}"'])]
    for part in parts:
        pieces += [delimiter, _CRLF, part]
    return b"".join([*pieces, delimiter, b"--", _CRLF])


def _headers(mail: Outgoing) -> Iterator[str]:
    sender, name = _address(mail.sender), _display_name(mail.sender_name)
    yield _folded("From", [*name, f"<{sender}>"] if name else [sender])
    yield f"To: {_address(mail.to)}"
    if mail.reply_to:
        yield f"Reply-To: {_address(mail.reply_to)}"
    yield _folded("Subject", _subject(mail.subject))
    parent = mail.in_reply_to if mail.in_reply_to and is_message_id(mail.in_reply_to) else None
    if parent:
        yield f"In-Reply-To: {parent}"
    if references := _references(mail.references, parent):
        yield _folded("References", references)
    yield _folded(MARK, _subject(mail.kind))
    yield f"Auto-Submitted: {'auto-replied' if mail.kind in _ANSWERS else 'auto-generated'}"
    # Not "All", which would also make Exchange swallow the bounces that we act on.
    yield "X-Auto-Response-Suppress: OOF, AutoReply, RN, NRN"
    yield "MIME-Version: 1.0"


def _address(value: str) -> str:
    if not is_address(value):
        raise ValueError("a mail's sender and recipients must be bare ASCII addresses")
    return value


def _references(ids: Iterable[str], parent: str | None) -> list[str]:
    """The root names the thread and the latest ids place the mail in it, so the middle goes."""
    chain = list(dict.fromkeys(filter(is_message_id, [*ids, parent or ""])))
    return chain[:1] + chain[1:][1 - MAX_REFERENCES :]


def _subject(text: str) -> list[str]:
    text = one_line(text)[:MAX_SUBJECT].rstrip()
    words = text.split()
    is_plain = text.isascii() and "=?" not in text and all(len(word) < _WIDTH for word in words)
    return words if is_plain else _encoded_words(text)


def _display_name(text: str) -> list[str]:
    name = one_line(text)[:MAX_NAME].rstrip()
    if not name or not name.isascii() or "=?" in name:
        return _encoded_words(name)
    return ['"' + re.sub(r'(["\\])', r"\\\1", name) + '"']


def _encoded_words(text: str) -> list[str]:
    """RFC 2047: each word holds whole characters and fits a line."""
    chunks = [b""] if text else []
    for character in map(str.encode, text):
        if len(chunks[-1]) + len(character) > 39:
            chunks.append(b"")
        chunks[-1] += character
    return [f"=?utf-8?b?{base64.b64encode(chunk).decode()}?=" for chunk in chunks]


def _folded(name: str, words: list[str]) -> str:
    lines = [" ".join([f"{name}:", *words[:1]])]
    for word in words[1:]:
        if len(lines[-1]) + len(word) >= _WIDTH:
            lines.append("")
        lines[-1] += " " + word
    return "\r\n".join(lines)


def _lines(lines: Iterable[str]) -> bytes:
    return b"".join(line.encode("ascii") + _CRLF for line in lines)


def _text_part(text: str) -> bytes:
    body = binascii.b2a_qp(valid_text(text).removesuffix("\n").encode() + b"\n")
    head = ["Content-Type: text/plain; charset=utf-8", "Content-Transfer-Encoding: quoted-printable", ""]
    return _lines(head) + body.replace(b"\n", _CRLF)


def _file_part(file: File) -> bytes:
    media_type, encoding = file.type.partition(";")[0].strip().lower(), "base64"
    if media_type == "message/rfc822" and _SEVEN_BIT.fullmatch(file.data):
        encoding, body = "7bit", file.data
    else:
        # MIME forbids base64 for message/*, so an original that needs it travels as a plain file.
        media_type = media_type if _MEDIA_TYPE.fullmatch(media_type) else "application/octet-stream"
        body = base64.encodebytes(file.data).replace(b"\n", _CRLF)
    charset = "; charset=utf-8" if media_type.startswith("text/") else ""
    head = [
        f"Content-Type: {media_type}{charset}",
        "Content-Disposition: attachment;",
        *_filename(file.name),
        f"Content-Transfer-Encoding: {encoding}",
    ]
    return _lines([*head, ""]) + body


def _filename(text: str) -> list[str]:
    """RFC 2231, cut from the front so that the extension stays."""
    name = re.sub(r"[/\\]|=(?=\?)", "_", one_line(text))[-MAX_NAME:].strip() or "attachment"
    if name.isascii() and '"' not in name:
        return [f' filename="{name}"']
    pieces = [quote(name[start : start + 20], safe="") for start in range(0, len(name), 20)]
    pieces[0] = "utf-8''" + pieces[0]
    return ";\n".join(f" filename*{n}*={piece}" for n, piece in enumerate(pieces)).split("\n")
