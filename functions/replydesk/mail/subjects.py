"""What the prefixes of a subject say, and the subject without them."""

import re

from replydesk.mail.rules import any_of

_REPLY = any_of("""
    re; aw; sv; antw; antwort; odp; res; rif; ynt; atb; vá; απ; отв; ответ; 回复; 回覆; 答复; 返信; 답장; 회신; השב; رد
""")
# Finnish "VS" is a reply and Norwegian "VS" a forward. It is here, where a wrong guess keeps the text.
_FORWARD = any_of("""
    fwd?; wg; tr; rv; enc; i; vs; vb; vl; fs; doorst; pd; [iİ]lt; továbbítás; πρθ; пересл; 转发; 轉寄; 転送; 전달; הועבר
""")
_COLON = r" ?(?:\[\d+\]|\(\d+\))? ?[:：] ?"
_TAGS = r"(?:\[[^\]]{1,40}\] ?){0,3}"
_REPLIES = re.compile(rf"(?:{_REPLY}{_COLON})*+", re.IGNORECASE)
_ALL = re.compile(rf"(?:{_TAGS}(?:{_REPLY}|{_FORWARD}){_COLON})*+{_TAGS}", re.IGNORECASE)


def is_reply(subject: str) -> bool:
    return re.match(rf"{_TAGS}(?:{_REPLY}|r){_COLON}", subject, re.IGNORECASE) is not None


def is_forward(subject: str) -> bool:
    return re.match(rf"{_TAGS}\[?{_FORWARD}{_COLON}|.*\(fwd\)$", subject, re.IGNORECASE) is not None


def without_replies(subject: str) -> str:
    return _REPLIES.sub("", subject, count=1)


def topic(subject: str) -> str:
    """Equal for the subjects of one conversation."""
    return _ALL.sub("", subject, count=1).strip().casefold()
