"""Normalises text for comparing, and shortens it for showing."""

import re
import unicodedata


def fold_case_and_accents(text: str) -> str:
    """Returns the text in lower case and without accents, so that differently typed forms of a word compare equal."""
    return text.lower() if text.isascii() else strip_accents(unicodedata.normalize("NFKC", text).casefold())


def strip_accents(text: str) -> str:
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)))


def without_surrogates(text: str) -> str:
    """Replaces each half of a surrogate pair with `?`. JSON can hold one, but it cannot be stored or sent as UTF-8."""
    return text.encode(errors="replace").decode()


def truncated(text: str, limit: int) -> str:
    """Keeps the first `limit` characters, and adds an ellipsis if there were more."""
    return text if len(text) <= limit else f"{text[:limit]}…"
