"""Undoes base64, quoted-printable and encoded words. Damage costs the damaged bytes and no more."""

import binascii
import re
from itertools import groupby

from replydesk.mail import charsets

_ALPHABET = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="
_NOT_BASE64 = bytes(byte for byte in range(256) if byte not in _ALPHABET)
_BASE64_LINES = re.compile(rb"(?:\s*+[A-Za-z0-9+/=]++[ \t]*+(?:[\r\n]|\Z))*+")
_ENCODED_WORD = r"=\?([^?\s*]{0,40})(?:\*[\w-]{0,20})?\?([bBqQ])\?([^?]*+)\?="
_ENCODED_RUN = re.compile(rf"{_ENCODED_WORD}(?:\s*+{_ENCODED_WORD})*")
_MOST_PADDINGS = 100_000


def decode_body(data: bytes, encoding: str, *, is_text: bool) -> bytes:
    if encoding.startswith("quoted"):
        return binascii.a2b_qp(data.replace(b"= \r\n", b"=\n").replace(b"= \n", b"=\n"))
    if not encoding.startswith("base64"):
        return data
    lines = _BASE64_LINES.match(data)
    end = lines.end() if lines else 0
    # What follows is a footer that a list added in the clear, or all of a body that was never encoded.
    if is_text and b" " in data[end : end + 200].strip():
        return _base64(data[:end]) + b"\n" + data[end:]
    return _base64(data)


def _base64(data: bytes) -> bytes:
    """Some programs pad every line, and some never pad."""
    pieces = data.translate(None, _NOT_BASE64).split(b"=", _MOST_PADDINGS)
    pieces[-1] = pieces[-1].replace(b"=", b"")
    return b"".join(binascii.a2b_base64((piece[:-1] if len(piece) % 4 == 1 else piece) + b"==") for piece in pieces)


def decode_words(value: str) -> str:
    """RFC 2047. Neighbours are joined before they are decoded, since programs cut characters in two."""
    return _ENCODED_RUN.sub(lambda run: _run_text(run[0]), value)


def _run_text(run: str) -> str:
    by_charset = groupby(re.findall(_ENCODED_WORD, run), key=lambda word: str(word[0]).lower())
    return "".join(
        charsets.decode(b"".join(_word_bytes(encoding, text.encode()) for _, encoding, text in words), charset)
        for charset, words in by_charset
    )


def _word_bytes(encoding: str, data: bytes) -> bytes:
    return _base64(data) if encoding in "bB" else binascii.a2b_qp(data, header=True)
