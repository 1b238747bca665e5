"""Bytes to text. A declared charset is a hint: it is often missing, misspelt or wrong."""

import codecs
import re

from replydesk.mail.syntax import valid_text

# Mail programs name a charset and then write its superset.
_ALIASES = {
    "cp1252": "iso8859-1 ansi",
    "cp1254": "iso8859-9",
    "cp874": "tis-620 iso8859-11 windows-874",
    "cp932": "shift_jis windows-31j sjis",
    "cp949": "euc_kr ks_c_5601-1989 windows-949",
    "cp950": "big5",
    "gb18030": "gb2312 gbk gb_2312-80",
    "iso2022_jp_ext": "iso2022_jp cp50220 cp50221",
    "iso8859-8": "iso-8859-8-i iso-8859-8-e",
    "utf-7": "unicode-1-1-utf-7",
}
_SUPERSET = {label: codec for codec, labels in _ALIASES.items() for label in labels.split()}
# Python also knows `punycode`, `unicode_escape` and others that no sender may choose for us.
_CHARSET = re.compile(r"utf-|cp\d|iso|euc|gb|big5|koi8|mac-|shift|hz|johab")
_GUESSES = "cp1251 koi8_r cp932 euc_jp gb18030 cp950 cp949 cp1253 cp1255 cp1256 cp874 cp1250 cp1252"
_BOMS = ((codecs.BOM_UTF8, "utf-8-sig"), (codecs.BOM_UTF16_LE, "utf-16"), (codecs.BOM_UTF16_BE, "utf-16"))
_SEVEN_BIT_OR_WIDE = ("utf-7", "utf-16", "utf-32", "iso2022", "hz")
_JIS_ESCAPE = re.compile(rb"\x1b\$[B@]")
_SAMPLE = 16_384


def decode(data: bytes, label: str = "") -> str:
    return valid_text(_decoded(data, _codec(label)))


def _codec(label: str) -> str | None:
    name = label.strip(" \t\"'").lower().removeprefix("3d").removeprefix("x-")
    if not re.fullmatch(r"[a-z0-9_.:-]{1,40}", name):
        return None
    try:
        name = codecs.lookup(_SUPERSET.get(name) or re.sub(r"^(cp-|win-?)(?=\d)", "cp", name)).name
    except LookupError:
        return None
    name = _SUPERSET.get(name, name)
    return name if _CHARSET.match(name) else None


def _decoded(data: bytes, declared: str | None) -> str:
    for mark, codec in _BOMS:
        if data.startswith(mark) and declared != "utf-32":
            return data.decode(codec, "replace")
    if declared and declared.startswith(_SEVEN_BIT_OR_WIDE) and _could_be(data, declared):
        return data.decode(declared, "replace")
    if data.isascii() and _JIS_ESCAPE.search(data):
        return data.decode("iso2022_jp_ext", "replace")
    # Other charsets are almost never valid UTF-8 by chance, so it outranks the label.
    as_utf8 = data.decode("utf-8", "replace")
    if _is_mostly_right(as_utf8):
        return as_utf8
    if declared and not declared.startswith(("utf-", "cp1252", *_SEVEN_BIT_OR_WIDE)):
        as_declared = data.decode(declared, "replace")
        if _is_mostly_right(as_declared):
            return as_declared
    return data.decode(_guess(data), "replace")


def _could_be(data: bytes, codec: str) -> bool:
    if codec.startswith(("utf-16", "utf-32")):
        return b"\x00" in data or not data.isascii()
    return data.isascii()


def _is_mostly_right(text: str) -> bool:
    """A cut-off character or a footer in another charset does not make the rest wrong."""
    wrong = text.count("\N{REPLACEMENT CHARACTER}")
    return not wrong or wrong * 3 <= len(text) - len(text.encode("ascii", "ignore"))


def _guess(data: bytes) -> str:
    first = re.search(rb"[\x80-\xff]", data)
    start = data.rfind(b"\n", 0, first.start() if first else 0) + 1
    sample = data[start : start + _SAMPLE]
    sample = sample if len(sample) < _SAMPLE else sample.rpartition(b"\n")[0] or sample
    # Accents stand alone among ASCII letters, and other scripts come in runs. Detectors misjudge short Western text.
    runs = [len(run) for run in re.findall(rb"[\x80-\xff]+", sample)]
    if sum(length for length in runs if length > 2) * 3 <= sum(runs) and not re.search(rb"(\x83[@-\x96]){3}", sample):
        return "cp1252"
    # Kana settle it, where a detector takes a short Japanese text for Korean or Chinese.
    for codec in ("cp932", "euc_jp"):
        text = sample.decode(codec, "replace")
        if _is_mostly_right(text) and len(re.findall("[ぁ-ヶ]", text)) * 8 > sum(runs):
            return codec
    from charset_normalizer import from_bytes

    best = from_bytes(sample, cp_isolation=_GUESSES.split(), preemptive_behaviour=False).best()
    return best.encoding if best else "cp1252"
