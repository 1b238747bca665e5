"""Bytes to text, for mail and documents alike."""

from encodings.aliases import aliases

# Programs name a charset and then write its superset, or use a name that Python lacks.
_MEANT = {
    "iso-8859-1": "cp1252",
    "iso-8859-9": "cp1254",
    "iso-8859-8-i": "iso8859-8",
    "windows-874": "cp874",
    "shift_jis": "cp932",
    "euc-kr": "cp949",
    "ks_c_5601-1987": "cp949",
    "gb2312": "gb18030",
}
_SEVEN_BIT = ("iso-2022", "utf-7", "hz", "utf-16le", "utf-16be")
# The detector takes Western text for these, and Windows-1252 is the better guess.
_RARE = {*aliases.values(), "windows-1250"}
_EAST_ASIAN = {"cp932", "shift_jis", "gb18030", "big5", "cp949"}
_ENOUGH_TO_TELL = 500


def decode(data: bytes, charset: str | None = None) -> str:
    """Never raises. `charset` is a hint, since a declared one is often missing, misspelt or wrong."""
    from bs4 import UnicodeDammit

    label = (charset or "").lower()
    if data.isascii():
        likely = [label if label.startswith(_SEVEN_BIT) else "iso2022_jp_ext", "utf-8"]
    else:
        # Other charsets are almost never valid UTF-8 by chance, so it outranks the label.
        likely = ["utf-8", _MEANT.get(label, label)]
    unlikely = _RARE - {*likely} - (_EAST_ASIAN if len(data) > _ENOUGH_TO_TELL else set())
    unlikely -= {"utf_16_le", "utf_16_be"} if b"\0" in data else set()
    reading = data and UnicodeDammit(data, user_encodings=likely, exclude_encodings=list(unlikely))
    return (reading and reading.unicode_markup) or ""
