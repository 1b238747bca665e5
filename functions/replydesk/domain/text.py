"""Bytes to text, for mail and documents alike."""


def decode(data: bytes, charset: str | None = None) -> str:
    """Never raises. `charset` is a hint, since a declared one is often missing, misspelt or wrong."""
    from bs4 import UnicodeDammit

    # Eight-bit text is almost never valid UTF-8 by chance. Seven-bit text, such as ISO-2022-JP, always is.
    likely = (charset, "utf-8") if data.isascii() else ("utf-8", charset)
    return UnicodeDammit(data, user_encodings=list(filter(None, likely))).unicode_markup or ""
