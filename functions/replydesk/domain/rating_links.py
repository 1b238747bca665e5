"""The links below a reply with which a customer rates it.

A link's token is the email's id, encrypted and signed with the stack's key. It gives a reader nothing that names the
email anywhere else, and nobody without the key can make one. The signature is an HMAC of the id, and the id is hidden
by an HMAC of that signature, which is the SIV construction of RFC 5297 in the standard library's terms.
"""

import base64
import hmac
import re
from typing import NamedTuple

PATH = "/rate"
TOKEN_LENGTH = 40
_SIGNATURE_BYTES = 15


class RatingLinks(NamedTuple):
    yes: str
    no: str


def rating_links(console_url: str, email_id: str, key: bytes) -> RatingLinks:
    """The two links for the reply to this email."""
    plain = bytes.fromhex(email_id)
    signature = _signature(plain, key)
    token = base64.b32encode(signature + _xor_with_pad(plain, signature, key)).decode().lower()
    return RatingLinks(yes=f"{console_url}{PATH}/yes/{token}", no=f"{console_url}{PATH}/no/{token}")


def email_in_token(token: str, key: bytes) -> str | None:
    """The id of the email that a token was made for, or None if it was not made with this key."""
    if not re.fullmatch(f"[a-z2-7]{{{TOKEN_LENGTH}}}", token):
        return None
    data = base64.b32decode(token, casefold=True)
    signature = data[:_SIGNATURE_BYTES]
    plain = _xor_with_pad(data[_SIGNATURE_BYTES:], signature, key)
    return plain.hex() if hmac.compare_digest(signature, _signature(plain, key)) else None


def _signature(plain: bytes, key: bytes) -> bytes:
    return hmac.digest(key, b"sign" + plain, "sha256")[:_SIGNATURE_BYTES]


def _xor_with_pad(data: bytes, signature: bytes, key: bytes) -> bytes:
    pad = hmac.digest(key, b"hide" + signature, "sha256")
    return bytes(one ^ other for one, other in zip(data, pad, strict=False))
