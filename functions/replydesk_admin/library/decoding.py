"""Bytes to text, so that a file reads the same however an editor or a spreadsheet saved it."""

import codecs
import contextlib
import re
import unicodedata

# UTF-32 comes first because its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CONTROL = re.compile("[\x00-\x08\x0e-\x1f]")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_STRAY_BYTE = re.compile("[\udc80-\udcff]")

# Detectors misjudge Latin text with few accents, so these are told apart by what each makes of the accents.
# For each code page, the likeliest first: the alphabets of the languages that are written in it.
_WESTERN = ("äöüß", "àâçéèêëîïôùûœ", "áéíñóúü¿¡", "áàâãçéêíóôõú", "àèéìòù", "åäöæøé")
_CENTRAL = ("ąćęłńóśźż", "áčďéěíňóřšťúůýžľô", "áéíóöőúüű", "ăâîşţ", "čćđšž")
_CODE_PAGES = {"cp1252": _WESTERN, "cp1250": _CENTRAL, "cp1254": ("çğıöşüİ",), "mac_roman": _WESTERN, "cp850": _WESTERN}
_PUNCTUATION = "‘’“”„«»–—…•€£¥§©®™°×½·\xa0"
_OUT_OF_PLACE = re.compile(r"[a-z][À-ÖØ-Þ]|[^\W\d][“„«•€£¥§©°×½·][a-z]|(?<!\w)[À-ÖØ-öø-ÿ]\d")


def decode(data: bytes, declared: str | None = None) -> str:
    """The text, with Unix line ends. Raises UnicodeError if the bytes are not text at all."""
    text = _decoded(data, declared).replace("\ufeff", "").rstrip("\x00\x1a")
    text = _COLOUR.sub("", text)
    if len(_CONTROL.findall(text)) > 1 + len(text) / 100:
        raise UnicodeError("too many control characters")
    return unicodedata.normalize("NFC", re.sub("\r+\n|[\r\v\f\x85\u2028\u2029]", "\n", _CONTROL.sub("", text)))


def _decoded(data: bytes, declared: str | None) -> str:
    if wide := _wide_encoding(data):
        return data.decode(wide)
    text = data.decode(errors="surrogateescape")
    strays = len(_STRAY_BYTE.findall(text))
    if strays <= (len(re.findall("[^\x00-\x7f]", text)) - strays) / 2 or _has_utf8_punctuation(text):
        # UTF-8, perhaps with a line pasted in from a Windows program.
        return _STRAY_BYTE.sub(lambda byte: bytes([ord(byte[0]) & 0xFF]).decode("cp1252", "replace"), text)
    if declared:
        # As in browsers, a page that claims Latin-1 may use Windows' curly quotes.
        with contextlib.suppress(LookupError, UnicodeError):
            return data.decode("cp1252" if codecs.lookup(declared).name == "iso8859-1" else declared)
    return _guessed(data)


def _has_utf8_punctuation(text: str) -> bool:
    return any(mark in text for mark in "’“”–—€")


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows in the zero that goes with each space, digit and Latin letter.
    even, odd = data[0::2].count(0), data[1::2].count(0)
    if max(even, odd) > len(data) / 20 + 4 * min(even, odd):
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _guessed(data: bytes) -> str:
    in_runs = sum(map(len, re.findall(rb"[\x80-\xff]{3,}", data)))
    if in_runs > sum(byte > 0x7F for byte in data) / 3:
        # Whole words outside ASCII: another script, of which a detector has enough to go on.
        from charset_normalizer import from_bytes

        if best := from_bytes(data).best():
            return str(best)
    readings = ((data.decode(page, "replace"), alphabets) for page, alphabets in _CODE_PAGES.items())
    return min(readings, key=lambda reading: _oddness(*reading))[0]


def _oddness(text: str, alphabets: tuple[str, ...]) -> int:
    marked = [letter for letter in re.findall("[^\x00-\x7f]", text) if letter not in _PUNCTUATION]
    foreign = min(sum(letter not in alphabet + alphabet.upper() for letter in marked) for alphabet in alphabets)
    return foreign + sum(not letter.isalpha() for letter in marked) + 2 * len(_OUT_OF_PLACE.findall(text))
