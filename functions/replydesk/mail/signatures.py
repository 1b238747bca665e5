"""Tells a writer's signature from their words.

`split_signature` takes whatever looks like one, and "Site Down" looks like any job title. So a caller that will act as
if nothing more was said also asks `only_signs`.
"""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise

from replydesk.domain.message import Attachment
from replydesk.mail.rules import quoting

_MOST_LINES = 40
_LONGEST_LINE = 300
_LONGEST_LABEL = 120
_DASHES = re.compile(r"--|—|[-_=]{5,}")
_SIGN_OFF = re.compile(
    rf"(?:{quoting.SIGN_OFFS}|(?:many )?thanks|thank you|cheers)(?:[,.!]*|[,.!]? ((?-i:[A-ZÀ-Þ])\w+)( [\w.'-]+)?)", re.I
)
_CONTACT = re.compile(r"\S+@\S+|<?(?:https?://|www\.|tel:)\S+|\S+\.[a-z]{2,}\S*|\b\w{1,9}[.:]? ?[+(]?\d[\d ()./-]{6,}")
_JOINERS = re.compile(r"\b(?:of|at|and|for|the|de[lrs]?|da|di|du|la|van|von|und|s?he|her|him|they|them|\d+\w+)\b")
_NOTICE = re.compile(
    r"(?:this (?:e-?mail|message|communication)|the (?:information|contents?) (?:\w+ )?(?:in|of) this)\b.{0,200}"
    r"(?:confidential|privileged|intended)|confidentiality notice|disclaimer:|if you (?:are not the intended|have rec)"
    r"|please consider the environment|.{0,60} registered (?:office|in)\b",
    re.IGNORECASE,
)
_LEGAL = re.compile(
    r"confidential|privileged|intended|addressee|recipient|in error|sender|prohibited|disclos|liab|virus|opinion"
    r"|unauthori[sz]ed|environment|printing|registered|company (?:no|number)|vat (?:no|number)",
    re.IGNORECASE,
)
# Unlike _CONTACT, this cannot be a date, an order's number or a link to something.
_REACH = re.compile(
    r"(?:\b(?:tel|phone|mob(?:ile)?|cell|fax|office|[tmpf])\b\W{0,3}\+?|\+)\(?\d[\d ()./-]{6,18}\d"
    r"|\(?\b\d{3}\)?[ .-]\d{3}[ .-]\d{4}\b|\b0\d{2,4} \d{3,4} \d{3,4}\b|\[(?:image|cid):[^\[\]]*+\]"
    r"|^\d{1,5}\w? (?:\w+ ){1,3}(?:Street|St|Road|Rd|Avenue|Ave|Lane|Drive|Way|Blvd)\b[\w ,.#-]{0,60}$"
    r"|^\w{0,20} ?<(?:https?|mailto|tel):[^\s<>]++>$|<(?:https?|mailto|tel):[^\s<>]++>|\b(?:https?|www|mailto)\b",
    re.IGNORECASE,
)
_PLAIN = re.compile(r"(?:[^\W\d]|[\s,.:;|/*@()<>·•'’=—–-])*")
# A postal address has commas.
_FIGURE = re.compile(r"[$€£%]|^[^,]*\d[^,]*$")
_LOGO = re.compile(r"image\d{3}\.|outlook-|.*(?:logo|icon)", re.IGNORECASE)
_LARGEST_LOGO = 10_000
SEALS = re.compile(r"application/(x-)?(pkcs7-signature|pgp-signature|pgp-keys)|text/(x-)?vcard|.*email-reaction\+json")
"""The types of file that a mail program adds by itself."""
_AFTERTHOUGHT = re.compile(rf"\W*(?:{quoting.AFTERTHOUGHTS}|(?:but|wait|not?|don.?t|do not)\b)", re.IGNORECASE)


def split_signature(text: str, names: Collection[str]) -> tuple[str, str]:
    """The words, and the signature below them. `names` are what the writer may be called, such as their address."""
    lines = text.strip().split("\n")
    own = {word for name in names for word in _words(name.partition("@")[0])}
    for start in range(max(0, len(lines) - _MOST_LINES), len(lines)):
        below = [line.strip()[:_LONGEST_LINE] for line in lines[start:]]
        if _opens(below, own) and _is_all_signature(below):
            return "\n".join(lines[:start]).rstrip(), "\n".join(lines[start:])
    return text.strip(), ""


def only_signs(signature: str, address: str, name: str, *, any_title: bool = False) -> bool:
    """Whether every line is accounted for: a sign-off, small print, or the writer's name and how to reach them.

    Under or beside a full name, a title passes if it names the writer's domain, and with `any_title` if it does not.
    """
    mailbox, _, domain = address.partition("@")
    own, firm = {*_words(mailbox), *_words(name)}, {*_words(domain)}
    text = "\n".join(line.strip() for line in signature.split("\n"))
    is_named = is_formal = has_dashes = False
    for line in "\n".join(map(_above_small_print, re.split(r"\n{2,}", text))).split("\n"):
        has_dashes |= line == "--"
        sign_off = _SIGN_OFF.fullmatch(line)
        rest = _REACH.sub("", "".join(sign_off.groups("")) if sign_off else line) if is_named or sign_off else line
        words = [word for word in _words(rest) if len(word) > 1]
        is_formal |= len(_words(rest)) > 1 and all(len(word) == 1 or word in own for word in _words(rest)[:2])
        is_named |= not own.isdisjoint(words)
        if _PLAIN.fullmatch(rest) and (own | firm if is_named else own).issuperset(words):
            continue
        is_title = _is_label(line) and not _FIGURE.search(_CONTACT.sub("", rest))
        if is_title and not firm.isdisjoint(words) and (is_formal or (is_named and any_title)):
            continue
        # A motto is a sentence, but a mail program sets it below dashes.
        is_motto = has_dashes and line[0].isupper() and not re.search(r"[\d?]", line)
        if not (any_title and is_formal and (is_title or is_motto)):
            return False
    return True


def is_trimming(file: Attachment) -> bool:
    """A seal or a logo, which comes with every mail of its writer's."""
    is_logo = file.type.startswith("image/") and _LOGO.match(file.name) and file.size <= _LARGEST_LOGO
    return bool(is_logo or SEALS.fullmatch(file.type))


def is_signed(text: str, names: Collection[str]) -> bool:
    """Whether a letter has a closing of its own, whatever follows that. "Thanks!" alone is none."""
    below = [line.strip() for line in text.strip().split("\n")[1:] if line.strip()][-_MOST_LINES:]
    signature = split_signature(text, names)[1]
    if signature and signature != text.strip() and not re.fullmatch(r"(?:many )?thank.{1,5}[.!]", signature, re.I):
        return True
    return any(_opens([line[:_LONGEST_LINE]], ()) and _is_label(after) for line, after in pairwise(below))


def _opens(lines: Sequence[str], own: Collection[str]) -> bool:
    """With dashes, a sign-off, small print, the writer's name, or any name above a way to reach them."""
    line, words = lines[0], _words(lines[0])
    if sign_off := _SIGN_OFF.fullmatch(line):
        return not sign_off[2] or sign_off[1].casefold() in own
    if words and words[0] in own:
        return _is_label(line) or all(word in own for word in words)
    is_card = len(words) in (2, 3) and line.istitle() and _is_label(line) and any(map(_CONTACT.search, lines[1:4]))
    return is_card or bool(_DASHES.fullmatch(line) or _NOTICE.match(" ".join(lines[:3])))


def _is_all_signature(lines: Sequence[str]) -> bool:
    for paragraph in re.split(r"\n{2,}", "\n".join(lines)):
        rows = paragraph.split("\n")
        if any(map(_AFTERTHOUGHT.match, rows)) and not _NOTICE.match(" ".join(rows)):
            return False
        # What a mail program sets below its dashes may hold a motto, after the name.
        for number, row in enumerate(rows[:2] if rows[0] == "--" else rows):
            if _NOTICE.match(" ".join(rows[number : number + 3])):
                break
            if not (row == lines[0] or _is_label(row) or _SIGN_OFF.fullmatch(row)):
                return False
    return True


def _above_small_print(paragraph: str) -> str:
    """Small print speaks of the law in every sentence. "This email is confidential, so cut the price" is none."""
    rows = paragraph.split("\n")
    for number in range(len(rows)):
        below = " ".join(rows[number:])
        is_legal = len(_LEGAL.findall(below)) > 1 and all(map(_LEGAL.search, re.split(r"(?<=[.!]) (?!\d)", below)))
        if is_legal and _NOTICE.match(below):
            return "\n".join(rows[:number])
    return paragraph


def _is_label(line: str) -> bool:
    """A name, a title or an address: it has no word that a sentence would have in lower case."""
    rest = _JOINERS.sub("", _CONTACT.sub("", line[: _LONGEST_LABEL + 1]))
    in_lower_case = re.findall(r"(?<![\w'’-])[^\W\d_]+", rest)
    return len(line) <= _LONGEST_LABEL and not re.search("[?!]", rest) and all(w[0].isupper() for w in in_lower_case)


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text.casefold())
