"""Finds wording that is never sent, whatever the sources say: placeholders, a chat template's tags and so on."""

import re
from collections.abc import Sequence

from replydesk.agent.drafting.checks.markdown import as_rendered, without_code
from replydesk.agent.drafting.overlap import split_statements
from replydesk.domain.context import Passage
from replydesk.mail.cards import mask_cards


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE | re.MULTILINE)


_GREETING = _pattern(r"\A(?:hi|hello|hey|dear|hallo|bonjour|hola)\b[^\n,.!]{0,40}[,.!]?")
_TAG = _pattern(r"<[^<>]{1,500}>")
_ANYWHERE = {
    "The reply has parts of the prompt.": _pattern(
        r"</?(?:sources|source id|unanswered|history|reply|think|tool_call)\b|<\|"
        r"|\A\s*[{\[]\s*\"|cut for length"
    ),
    "The reply talks about its own drafting.": _pattern(
        r"\bhere(?: is|'s) (?:the|my|an?) (?:new|revised|mended|corrected|updated) (?:response|reply|draft)\b"
    ),
    "The reply breaks off.": _pattern(r"(?:[,(]|\b(?-i:the|an?|and|or|your|our|within))\Z"),
}
_OUTSIDE_CODE = {
    "The reply has a placeholder or a template leftover.": _pattern(
        r"\{\{|\{%|\{\w{1,30}\}|"
        r"[\[<](?:your|customer|insert|agent|company|first|name|link|date|amount)\b[^\]>\n@]{0,30}[\]>]"
    ),
    "The reply has a relative link or an image.": _pattern(r"\]\(|!\[|^ {0,3}\[[^\]\n]+\]:"),
    "The reply has markup outside a code span.": _pattern(r"</?(?:source|email|script|img|a href)\b"),
}


def wording_problems(text: str, cited: Sequence[Passage]) -> list[str]:
    if not re.search(r"\w", _GREETING.sub("", text)):
        return ["The reply is empty."]
    copied = " ".join(" ".join(passage.text for passage in cited).split())
    prose = _TAG.sub(lambda tag: "" if " ".join(tag[0].split()) in copied else tag[0], as_rendered(without_code(text)))
    problems = [problem for problem, pattern in _ANYWHERE.items() if pattern.search(text.replace("’", "'"))]
    problems += [problem for problem, pattern in _OUTSIDE_CODE.items() if pattern.search(prose)]
    if mask_cards(read := as_rendered(text)) != read and mask_cards(copied) == copied:
        problems.append("The reply has a card number.")
    said = split_statements(prose)
    if any(said.count(sentence) > 2 for sentence in set(said) if len(sentence) > 30):
        problems.append("The reply repeats itself.")
    return problems
