"""Takes our own footer out of a customer's words. It says "ask for a person", so a quotation of it reads as asking."""

import re

from replydesk.domain.phrases import translations
from replydesk.domain.settings import Settings

_MOST_SEARCHED = 300_000
# Mail programs wrap a line anywhere, and mark each piece as a quote.
_GAP = r"[\s>]"
_SHORTEST = 15


def without_footer(text: str, settings: Settings) -> str:
    """In any of our languages or the company's wording, whole or by its last sentence."""
    searched, rest = text[:_MOST_SEARCHED], text[_MOST_SEARCHED:]
    squeezed = re.sub(_GAP, "", searched)
    phrases = [settings.phrases(language) for language in (*translations(), *settings.wording)]
    footers = [footer.strip() for each in phrases for footer in (each.automatic, each.approved)]
    for footer in dict.fromkeys([*footers, *(re.split(r"(?<=\.) |(?<=。)(?=.)", each)[-1] for each in footers)]):
        letters = re.sub(_GAP, "", footer).rstrip(".。")
        if len(letters) >= _SHORTEST and letters in squeezed:
            searched = re.sub(f"{_GAP}*+".join(map(re.escape, letters)) + f"(?:{_GAP}*+[.。])?", "", searched)
    return text if searched + rest == text else (searched + rest).rstrip()
