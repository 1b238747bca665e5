"""Masks secrets that a customer sent, before a model or a listing shows them. The stored raw email is never changed.

Code finds card numbers and IBANs by their checksums. It cannot tell a password from an ordinary word, so the triage
model names those. They are stored as hashes, which lets us find and mask them again in the thread's later email.

What a company's own code returns, and what staff write, is masked only for card numbers, by `cards.mask_cards`. It may
well hold the company's own IBAN, which the customer needs.
"""

import re
from collections.abc import Collection, Iterable

from replydesk.domain import ids
from replydesk.domain.attachments import AttachmentContent
from replydesk.domain.context import Turn
from replydesk.domain.message import Email
from replydesk.domain.text import without_surrogates
from replydesk.mail.cards import mask_cards, mask_positions
from replydesk.mail.quoted_ratings import without_rating_urls

HIDDEN = "[hidden]"
MAX_SECRETS = 20
_MIN_SECRET_LENGTH, _MAX_SECRET_LENGTH = 3, 400
_MAX_SEARCHED = 100_000
"""How many characters of a text are searched for a stored secret. A transcript shows fewer than this."""
_EXCERPT_LENGTH = 140
# A position that is not between two ASCII letters or digits, so that a secret never matches inside a longer word or
# number. A plain word boundary would miss secrets in scripts that are written without spaces.
_NOT_INSIDE_A_WORD = "(?:(?<![a-z0-9])|(?![a-z0-9]))"
# A character at which a secret could start.
_START = re.compile(rf"{_NOT_INSIDE_A_WORD}\S", re.IGNORECASE)

# The length of an international bank account number (IBAN) depends on its country.
_IBAN_COUNTRIES_BY_LENGTH = {
    15: "NO",
    16: "BE",
    18: "DK FI FK FO GL NL SD",
    19: "MK SI",
    20: "AT BA EE KZ LT LU MN XK",
    21: "CH HR LI LV",
    22: "BG BH CR DE GB GE IE ME RS VA",
    23: "AE GI IL IQ OM SO TL",
    24: "AD CZ ES MD PK RO SA SE SK TN VG",
    25: "LY PT ST",
    26: "IS TR",
    27: "BI DJ FR GR IT MC MR SM",
    28: "AL AZ BY CY DO GT HN HU LB NI PL SV",
    29: "BR EG PS QA UA",
    30: "JO KW MU YE",
    31: "MT SC",
    32: "LC",
    33: "RU",
}
_IBAN_LENGTHS = {
    country: length for length, countries in _IBAN_COUNTRIES_BY_LENGTH.items() for country in countries.split()
}
# What may separate an IBAN's characters. People write them in groups, and a mail client may wrap or quote the line.
_IBAN_GAP = r"[\s\-.>\u00ad\u200b-\u200d\u2010-\u2015\u2060]{0,4}+"
# A possible IBAN: two letters, two digits and 11 to 29 more characters. It is a lookahead, so matches may overlap.
_IBAN_CANDIDATE = re.compile(rf"(?=(([A-Za-z]{{2}}) ?[0-9]{{2}}(?:{_IBAN_GAP}[A-Za-z0-9]){{11,29}}+))")
_IBAN_VISIBLE_CHARACTERS = 4


def mask_secrets(text: str, named: Iterable[str] = ()) -> str:
    """Masks card numbers, IBANs and each secret in `named`, whatever its case and spacing."""
    text = mask_cards(_mask_ibans(text))
    for secret in sorted(map(_compact, named), key=len, reverse=True):
        spaced = r"\s?".join(map(re.escape, secret))
        text = re.sub(f"{_NOT_INSIDE_A_WORD}{spaced}{_NOT_INSIDE_A_WORD}", HIDDEN, text, flags=re.IGNORECASE)
    return text


def masked_excerpt(text: str) -> str:
    """Returns a one-line preview. It is masked before it is shortened, since half a card number would be missed."""
    return " ".join(mask_secrets(text).split())[:_EXCERPT_LENGTH]


def usable_secrets(named: Iterable[str]) -> list[str]:
    """Filters the secrets that a model named, keeping those that can be masked without blanking ordinary text."""
    cleaned = (_compact(without_surrogates(secret)) for secret in named)
    usable = (
        secret[:_MAX_SECRET_LENGTH] for secret in cleaned if len(secret) >= _MIN_SECRET_LENGTH and secret != HIDDEN
    )
    return list(dict.fromkeys(usable))[:MAX_SECRETS]


def secret_hash(secret: str) -> str:
    """Returns "length:digest". The length tells a later search how many characters to hash at each position."""
    compact = _compact(secret)
    return f"{len(compact)}:{ids.hash_parts('secret', compact)}"


def masked_email(email: Email, hashes: Collection[str] = ()) -> Email:
    """Returns the email with secrets masked in every field that holds the customer's text."""
    files = (*(each.name for each in email.attachments), *(each.text for each in email.attachment_contents))
    named = _secrets_in((email.subject, email.new_text, email.text, *files), hashes)
    texts = {name: mask_secrets(getattr(email, name), named) for name in ("subject", "text", "new_text")}
    attachments = tuple(each.model_copy(update={"name": mask_secrets(each.name, named)}) for each in email.attachments)
    return email.model_copy(
        update=texts
        | {"attachments": attachments, "attachment_contents": _mask_attachments(email.attachment_contents, named)}
    )


def masked_turn(turn: Turn, hashes: Collection[str]) -> Turn:
    """Masks an earlier message of the thread, which may have been stored before these secrets were identified."""
    if not (named := _secrets_in((turn.subject, turn.text, turn.attached_words), hashes)):
        return turn
    texts = {name: mask_secrets(getattr(turn, name), named) for name in ("subject", "text", "picture_description")}
    return turn.model_copy(update=texts | {"attachment_contents": _mask_attachments(turn.attachment_contents, named)})


def _mask_attachments(
    attachment_contents: Iterable[AttachmentContent], named: Collection[str]
) -> tuple[AttachmentContent, ...]:
    return tuple(
        each.model_copy(
            update={
                "name": mask_secrets(each.name, named),
                "text": mask_secrets(without_rating_urls(each.text), named),
            }
        )
        for each in attachment_contents
    )


def _secrets_in(texts: Iterable[str], hashes: Collection[str]) -> set[str]:
    """Returns the substrings of `texts` whose hashes are in `hashes`, in lower case and without spaces."""
    lengths = {int(each.partition(":")[0]) for each in hashes}
    found: set[str] = set()
    for text in set(texts) if hashes else ():
        for start in _START.finditer(text, 0, _MAX_SEARCHED):
            ahead = _compact(text[start.start() : start.start() + 2 * max(lengths)])
            found.update(ahead[:length] for length in lengths if secret_hash(ahead[:length]) in hashes)
    return found


def _compact(text: str) -> str:
    return "".join(text.lower().split())


def _mask_ibans(text: str) -> str:
    """Masks IBANs that have a valid checksum: `DE89 3704 0044 0532 0130 00` becomes `DE** **** **** **** **30 00`."""
    hidden: list[int] = []
    for found in _IBAN_CANDIDATE.finditer(text):
        if length := _IBAN_LENGTHS.get(found[2].upper()):
            places = [found.start() + at for at, each in enumerate(found[1]) if each.isalnum()][:length]
            if len(places) == length and _has_iban_checksum("".join(text[place] for place in places)):
                hidden += places[2:-_IBAN_VISIBLE_CHARACTERS]
    return mask_positions(text, hidden)


def _has_iban_checksum(iban: str) -> bool:
    """Applies ISO 7064: with the first four characters moved to the end and A to Z as 10 to 35, modulo 97 is 1."""
    return int("".join(str(int(each, 36)) for each in iban[4:] + iban[:4])) % 97 == 1
