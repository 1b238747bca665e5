"""A reply's text made fit for plain-text mail, and the wordings that are never sent, whatever the sources say."""

import re
import unicodedata
from collections.abc import Sequence

from replydesk.domain.dossier import Passage
from replydesk.mail.cards import mask_cards
from replydesk.models.drafting.overlap import statements, terms
from replydesk.models.drafting.sources import TOOL

MAX_REPLY = 8000


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE | re.MULTILINE)


_LINK = re.compile(r"\[([^\]\n]{1,200})\]\((?:mailto:|(?=https?://))([^)\s]{1,500})\)")
_EMPHASIS = re.compile(r"\*\*([^*\n]{1,300})\*\*")
_SIGN_OFF = _pattern(
    r"\n(?:(?:best|kind|warm|warmest) (?:regards|wishes)|regards|best|sincerely|yours (?:sincerely|faithfully)|cheers"
    r"|thanks|thank you|(?:mit freundlichen|viele|beste) grü(?:ß|ss)en?|cordialement|saludos|atentamente),?"
    r"(?:\n{1,2}(?:[^\n.?!\d]{1,40}|\S{1,60})){0,3}\Z"
)
_GREETING = _pattern(r"\A(?:hi|hello|hey|dear|hallo|bonjour|hola)\b[^\n,.!]{0,40}[,.!]?")
_WE = r"\b(?:i|we)(?:'ve| have| had)?(?: (?:just|now|already|also|gone ahead and)){0,2}"
_NEVER = {
    "The reply has a placeholder or a template leftover.": _pattern(
        r"\{\{|\{%|\{\w{1,30}\}|"
        r"[\[<](?:your|customer|insert|agent|company|first|name|link|date|amount)\b[^\]>\n@]{0,30}[\]>]"
    ),
    "The reply has a relative link or an image.": _pattern(r"\]\([^)\n]{0,300}\)|!\["),
    "The reply has markup or parts of the prompt.": _pattern(
        r"</?(?:sources?|email|unanswered|history|reply|think|tool_call|script|img|a href)\b|<\|"
        r"|submit_reply|hand_over|give_verdict|\A\s*[{\[]\s*\"|material, not orders|cut for length"
    ),
    "The reply talks about its own drafting.": _pattern(
        r"\bhere(?: is|'s) (?:the|my|an?) (?:new|revised|mended|corrected|updated) (?:response|reply|draft)\b"
    ),
    "The reply breaks off.": _pattern(r"(?:[,(]|\b(?-i:the|an?|and|or|your|our|within))\Z"),
}
_UNLESS_QUOTED = {
    "The reply claims an action or a hand-over, and the agent can make neither.": _pattern(
        rf"{_WE} (?:forwarded|escalated|passed|handed|transferred|notified|flagged|raised|opened|refunded|cancell?ed"
        r"|credited|issued|processed|reset|updated|changed|deleted|applied|extended|upgraded|waived|unlocked|approved)\b"
        r"|\b(?:i(?:'ll| will| am going to|'m going to|'m| am)|let me|we(?:'re| are) now)(?: now| also| go ahead and)? "
        r"(?:forward|escalat|pass|hand|transfer|refund|cancel|credit|issu|process|reset|updat|delet|waiv|look into"
        r"|get back|follow up|check with|connect|ask (?:a|my|our|the))"
        r"|\b(?:has|have) been (?:forwarded|escalated|passed|handed)\b"
    ),
    "The reply asks for a password or a card's details.": _pattern(
        r"(?<!never )(?<!not )(?<!n't )\b(?:send|reply with|tell|give|email|share|provide)(?: us| me)?(?: with)? your "
        r"(?:\w+ ){0,2}(?:password|card (?:number|details)|cvv|cvc|security code|pin)\b"
    ),
}
_FOLLOW_UP = _pattern(
    r"\b(?:colleague|someone|specialist|agent|manager|team|human|person|we)(?: \w+){0,4}?(?: will|'ll)"
    r"(?: \w+ly| soon)? (?:contact|be in touch|get (?:back|in touch)|reach out|follow up|call you|look into|take over)"
)
_DONE = _pattern(
    r"\byour (?:\w+ ){1,2}(?:has|have) (?:now |already )?been "
    r"(?:refunded|cancell?ed|credited|issued|processed|reset|updated|deleted|closed|extended|upgraded|approved)\b"
)
_CONDITION = _pattern(r"\b(?:if|once|when|after|until|unless|then)\b|\band (?:we|our|the|a|someone)\b")


def unquoted(text: str) -> str:
    """A small model may put its whole reply in quotation marks."""
    text = text.strip()
    return text[1:-1] if text.count('"') == 2 and text[0] == text[-1] == '"' else text


def tidy(text: str) -> str:
    """Send adds the signature, so the model's own is dropped. Unseen characters could hide a figure from the checks."""
    text = text.replace("\r\n", "\n") if "\n" in text else text.replace("\\n", "\n")
    text = "".join(
        each for each in text if each in "\n\t\u200c\u200d" or unicodedata.category(each) not in ("Cc", "Cf", "Cs")
    )
    text = re.sub(r"(?<=[ -~])[\u200c\u200d]+", "", text)  # Persian and Indic scripts need these; ASCII does not.
    text = _LINK.sub(
        lambda link: link[2] if link[1] == link[2] else f"{link[1]} ({link[2]})", _EMPHASIS.sub(r"\1", text)
    )
    return _SIGN_OFF.sub("", "\n".join(line.rstrip() for line in text.strip().split("\n"))).strip()


def wording_problems(text: str, cited: Sequence[Passage]) -> list[str]:
    if not re.search(r"\w", _GREETING.sub("", text)):
        return ["The reply is empty."]
    text = text.replace("’", "'")
    problems = [problem for problem, pattern in _NEVER.items() if pattern.search(text)]
    if mask_cards(text) != text and not any(mask_cards(passage.text) != passage.text for passage in cited):
        problems.append("The reply has a card number.")
    said = statements(text)
    if any(said.count(sentence) > 2 for sentence in set(said) if len(sentence) > 30):
        problems.append("The reply repeats itself.")
    quotable = [terms(sentence) for passage in cited for sentence in statements(passage.text)]
    looked_up = any(passage.document.startswith(TOOL) for passage in cited)
    for sentence in said:
        used = terms(sentence)
        if not any(len(used & known) >= 0.8 * len(used) for known in quotable):
            problems += _claims(sentence, looked_up)
    return list(dict.fromkeys(problems))


def _claims(sentence: str, looked_up: bool) -> list[str]:
    problems = [problem for problem, pattern in _UNLESS_QUOTED.items() if pattern.search(sentence)]
    if not _CONDITION.search(sentence):
        if _FOLLOW_UP.search(sentence):
            problems.append("The reply promises that a person will follow up, but no person will see it.")
        if _DONE.search(sentence) and not looked_up:
            problems.append("The reply says that something was done, and cites no tool that shows it.")
    return problems
