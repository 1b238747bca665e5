"""Decodes bytes to text for mail and documents."""

from contextlib import suppress

# Maps a declared charset to Python's codec. Programs often declare a charset and then write its superset, or use a name
# that Python does not know.
_CODECS = {
    "iso-8859-9": "cp1254",
    "iso-8859-8-i": "iso8859-8",
    "windows-874": "cp874",
    "shift_jis": "cp932",
    "euc-kr": "cp949",
    "ks_c_5601-1987": "cp949",
    "gb2312": "gb18030",
}
# Programs declare these by default, whatever they write. Any bytes are valid in them, so the detector decides instead.
_WESTERN = ("iso-8859-1", "windows-1252", "us-ascii")
_SEVEN_BIT = ("iso-2022", "utf-7", "hz", "utf-16le", "utf-16be")
# The detector must not choose these, because it mistakes Western text for them and reads £20 as Ł20.
_MISTAKEN = frozenset({"windows-1250", "windows-1257", "windows-1258", "iso-8859-2", "iso-8859-4", "iso-8859-13"})


def decode(data: bytes, charset: str | None = None) -> str:
    """Decodes bytes as text and never raises.

    `charset` is only a hint, since a declared charset is often missing, misspelt or wrong.
    """
    label = (charset or "").lower()
    # UTF-16 and the seven-bit charsets can be valid UTF-8 too, so they must not take the shortcut below.
    may_pass_for_utf8 = b"\0" in data or (data.isascii() and (label.startswith(_SEVEN_BIT) or b"\x1b" in data))
    if not may_pass_for_utf8:
        # Text in another charset is almost never valid UTF-8 by chance. So valid UTF-8 overrides the declared charset,
        # which also saves the slow imports below.
        with suppress(UnicodeDecodeError):
            return data.decode("utf-8-sig")
    from bs4 import UnicodeDammit
    from turbohtml.detect import Detection, detect

    if may_pass_for_utf8:
        likely = [label if label.startswith(_SEVEN_BIT) else "iso2022_jp_ext", "utf-8", label]
    else:
        # This is Firefox's detector. If a charset was declared, `tld="fr"` biases it towards Western European text.
        guess = detect(data, Detection(excluded=_MISTAKEN, tld="fr" if label else None)).codec or "cp1252"
        likely = [guess] if label in _WESTERN else [_CODECS.get(label, label), guess]
    return UnicodeDammit(data, user_encodings=likely).unicode_markup or ""
