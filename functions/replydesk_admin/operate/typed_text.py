"""Cleans and checks the text that staff type, in a form, in a JSON body or on the command line."""

from replydesk.domain.errors import UserError
from replydesk.domain.text import without_surrogates


def normalize_text(text: str) -> str:
    """Trim text, turn a browser's CRLF into LF, and take out what cannot be stored: NULs and lone surrogates."""
    return "\n".join(without_surrogates(text).replace("\0", "").splitlines()).strip()


def clean_typed_text(text: str, what: str, max_length: int) -> str:
    """Return the text normalized. Raises `UserError`, which calls it `what`, if it is empty or too long."""
    if not (text := normalize_text(text)):
        raise UserError(f"The {what} is empty. Write one.")
    if len(text) > max_length:
        raise UserError(f"The {what} has {len(text):,} characters, and the limit is {max_length:,}. Shorten it.")
    return text
