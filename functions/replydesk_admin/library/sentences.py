"""Finds where sentences end. In doubt it does not cut: two sentences together are safer than half of one."""

import re

_END = re.compile(r"""[.!?…؟।]["'”’)\]]*\s+|[。！？]["”」』）]*\s*""")
_ABBREVIATION = re.compile(
    r"(?:\b(?:mr|mrs|ms|dr|prof|st|nr|no|vs|etc|inc|ltd|co|corp|approx|incl|excl|max|min|art|sec|fig|dept|ca|bzw|ggf"
    r"|jan|feb|aug|sept?|oct|nov|dec)|(?<![\w'’])[^\W\d]|^\s*\d+)\Z",
    re.IGNORECASE,
)
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")


def sentences(text: str) -> list[str]:
    """Each keeps the space after it, so joining them gives the text back."""
    found, start = [], 0
    for end in _END.finditer(text):
        following = text[end.end() : end.end() + 1]
        abbreviated = end[0].startswith(".") and _ABBREVIATION.search(text[start : end.start()][-20:])
        if following and not following.islower() and not abbreviated:
            found.append(text[start : end.end()])
            start = end.end()
    return [*found, text[start:]] if text[start:] else found


def word_count(text: str) -> int:
    """Chinese, Japanese and Thai put no space between words, so two characters count as one."""
    return len(text.split()) + len(_UNSPACED_SCRIPT.findall(text)) // 2
