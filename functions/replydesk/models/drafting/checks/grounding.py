"""Every figure in a reply must be in a source that it cites.

A figure that only the customer gave may be repeated, but never promised. Code tells the two apart by the words
of its clause, and where it cannot tell, it refuses.
"""

import re
from collections.abc import Sequence

from replydesk.domain.dossier import Dossier, Passage
from replydesk.domain.settings import Settings
from replydesk.models.drafting.checks.figures import Figure, Key, figures, supported_by, supported_by_table
from replydesk.models.drafting.overlap import statements
from replydesk.models.drafting.sources import TOOL, Sources
from replydesk.models.prompting import clipped

MAX_CUSTOMER_TEXT = 10_000
MAX_TURNS = 8

_LIST_NUMBER = re.compile(r"^[ \t]*(?:step )?\d{1,2}[.):](?=[ \t])", re.IGNORECASE | re.MULTILINE)
_CLAUSE_END = re.compile(r"(?<!\d),|,(?! ?\d)|;|\s[-–—]\s|\b(?:but|so|however|although|because)\b", re.IGNORECASE)
_REPEATS = re.compile(
    r"\b(?:you(?:'ve| have| had| were|'d)? (?:been )?(?:mention|sa[iy]|wr[io]t|ask|told|describ|report|paid|bought"
    r"|purchas|order|sign|charged|billed|subscrib|cancel|upgrad|wait|saw|notic|quot|refer|request|start|join)\w*"
    r"|sorry|apologi\w+|ago|regarding|thanks? (?:you )?for|your (?:\S+ ){0,3}"
    r"(?:order|invoice|charge|payment|purchase|question|email|message|team|company)"
    r"|sie (?:\w+ ){0,6}(?:erwähn|schreib|geschrieben|gekauft|bezahlt)\w*|vous (?:mentionnez|avez (?:payé|acheté))"
    r"|menciona\w*|pagó|compró)\b",
    re.IGNORECASE,
)
_REFUSES = re.compile(
    r"\b(?:cannot|can't|unable|not able|(?:do not|don't|won't|will not) (?:offer|refund|give))\b", re.IGNORECASE
)
_PROMISES = re.compile(
    r"'ll\b|\b(?:will|shall|going to|entitled|eligible|qualif\w+|guarantee\w*|approved?|confirm\w*|honou?r\w*|owed?"
    r"|refund\w*|reimburs\w+|credit(?:ed)?(?! card)|waive\w*|discount\w*|back|yours|can (?:have|get|expect|offer|give)"
    r"|receive|applies|valid|extended|erstatt\w+|rembours\w+|reembols\w+)\b",
    re.IGNORECASE,
)
_AGREES = re.compile(
    r"\b(?:as you (?:said|say|noted|requested|asked)|you(?:'re| are) (?:right|correct)|as promised)\b", re.IGNORECASE
)


def ground(
    text: str, cited: Sequence[Passage], sources: Sources, dossier: Dossier, settings: Settings
) -> tuple[list[Passage], list[str]]:
    """The citations, with any other given passage of a cited document that a figure rests on, and the problems."""
    documents = {passage.document for passage in cited}
    support = {each: _support(each, sources) for each in (*cited, *sources.given) if each.document in documents}
    ours = supported_by(f"{settings.company}\n{settings.address}") | {("email", dossier.email.customer)}
    theirs = _customers(dossier)
    citations, problems = list(cited), []
    for sentence in statements(_LIST_NUMBER.sub("- ", text)):
        for figure in figures(sentence):
            if figure.kind == "count" or figure.readings & ours:
                continue
            if source := next((each for each, keys in support.items() if figure.readings & keys), None):
                citations.append(source)
            elif not figure.readings & theirs or figure.kind in ("link", "address"):
                problems.append(f"The {figure.kind} {figure.text[:100]!r} is in no cited source.")
            elif not _only_repeated(figure, sentence):
                problems.append(f"Only the customer gave {figure.text[:100]!r}: it may be repeated, never promised.")
    return list(dict.fromkeys(citations)), list(dict.fromkeys(problems))


def _support(passage: Passage, sources: Sources) -> set[Key]:
    keys = supported_by("\n\n".join((passage.title, *passage.headings, passage.text, passage.url or "")))
    if not passage.document.startswith(TOOL):
        return keys | supported_by_table("\n".join(line for line in passage.text.splitlines() if "|" in line))
    echoes = supported_by(" ; ".join(sources.arguments[passage.document]))
    return (keys | supported_by_table(passage.text)) - {key for key in echoes if key[0] not in ("number", "code")}


def _customers(dossier: Dossier) -> set[Key]:
    turns = [turn for turn in (*dossier.history, *dossier.unanswered) if turn.author == "customer"]
    texts = (f"{turn.subject[:300]}\n\n{clipped(turn.text, MAX_CUSTOMER_TEXT)}" for turn in turns[-MAX_TURNS:])
    return supported_by("\n\n".join((dossier.email.customer_name[:100], *texts)))


def _only_repeated(figure: Figure, sentence: str) -> bool:
    sentence = sentence.replace("’", "'")
    clauses = [each for each in _CLAUSE_END.split(sentence) if figure.readings & supported_by(each)] or [sentence]
    if figure.kind in ("number", "code") and all(_names_a_thing(figure, clause) for clause in clauses):
        return True
    return not _AGREES.search(sentence) and all(
        _REFUSES.search(clause) or (_REPEATS.search(clause) and not _PROMISES.search(clause)) for clause in clauses
    )


def _names_a_thing(figure: Figure, clause: str) -> bool:
    """An order's number or a card's last digits promise nothing, whatever is said of them."""
    label = r"(?:\b(?:hi|hello|dear|order|invoice|ticket|reference|receipt|error|version|ending(?: in)?)\b|#)"
    return bool(
        re.search(rf"{label}(?: number| no\.| code)? ?[\w#-]{{0,20}}{re.escape(figure.text)}", clause, re.IGNORECASE)
    )
