"""What is safe to write into a header. Reading keeps only what passes here, so composing never refuses it."""

import re

MARK = "X-Replydesk"
"""The header on every mail that replydesk composes."""

_ATOM = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
_LABEL = r"[A-Za-z0-9](?:[A-Za-z0-9-]{0,61}[A-Za-z0-9])?"
_ADDRESS = re.compile(rf"{_ATOM}(?:\.{_ATOM})*@{_LABEL}(?:\.{_LABEL})+")
_MESSAGE_ID = re.compile(r"<[!-;=?-~]{1,900}>")
_BREAKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")
_NOT_TEXT = re.compile("[\ud800-\udfff]")


def is_address(value: str) -> bool:
    # Some readers decode an encoded word even here, and would see another address.
    return len(value) <= 254 and "=?" not in value and _ADDRESS.fullmatch(value) is not None


def is_message_id(value: str) -> bool:
    return "=?" not in value and _MESSAGE_ID.fullmatch(value) is not None


def valid_text(text: str) -> str:
    """Text that any store or encoder accepts: no NULs, no lone surrogates, and LF line ends."""
    text = text.replace("\x00", "").replace("\r\n", "\n").replace("\r", "\n")
    return _NOT_TEXT.sub("\N{REPLACEMENT CHARACTER}", text)


def one_line(text: str) -> str:
    return _BREAKS.sub(" ", valid_text(text)).strip()
