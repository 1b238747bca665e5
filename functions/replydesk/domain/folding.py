"""Text as it is compared in a search, so that `muller` finds `Müller`."""

import re
import unicodedata


def folded(text: str) -> str:
    return text.lower() if text.isascii() else unaccented(unicodedata.normalize("NFKC", text).casefold())


def unaccented(text: str) -> str:
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)))
