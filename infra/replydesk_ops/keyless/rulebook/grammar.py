"""The `WordingRule` type, and the shared patterns that recognise requests, negations, hypotheticals and questions."""

from dataclasses import dataclass


@dataclass(frozen=True)
class WordingRule:
    """A reason to hand an email over: the note for staff, and three groups of patterns that trigger it."""

    note: str
    always: tuple[str, ...]
    """Patterns that always count, unless they are negated, as in "I am not going to sue"."""
    unless_hypothetical: tuple[str, ...] = ()
    """Patterns that also do not count in a hypothetical, such as "what if my account is hacked?"."""
    unless_question: tuple[str, ...] = ()
    """Patterns that also do not count if the email asks a question, as in "I want to cancel. How do I do that?".

    These patterns can be loose, because a document seldom answers an email that asks no question.
    """


def any_in_list(words: str) -> str:
    """Turn a comma-separated list into a regular expression that matches any of its entries."""
    return f"(?:{' '.join(words.split()).replace(', ', '|')})"


_ADVERB = any_in_list(
    "please, kindly, just, also, now, then, simply, immediately, urgently, really, therefore, hereby, still"
)
FILLER = rf"(?:(?:{_ADVERB}|possibly|go ahead and|manually|permanently|fully|completely|either),? ){{0,3}}"
# The lookbehinds exclude "do I need to" and "how can you", which contain a request's words but start a question.
WE = rf"(?<!\bdo )(?<!\bcan )(?<!\bwould )(?<!\bwill )(?:i|we)(?:'d|'m|'re| would| am| are| do)? {FILLER}"
WANT = rf"{WE}(?:want|need|like|wish|prefer|have decided|demand|expect|require|insist on|request(?:ing)?|writing)"
_REQUEST_OPENING = any_in_list(
    rf"""please, pls, plz, kindly, {WANT} (?:you|someone|your team) to, {WANT} that you, go ahead and,
    (?:appreciate it|appreciate|grateful|great) if you (?:could|would|can), (?:asking|ask) (?:you to|that you),
    you (?:must|need to|have to)"""
)
PLEASE = rf"{_REQUEST_OPENING},? {FILLER}"
COULD_YOU = (
    r"(?<!how )(?<!when )(?<!soon )(?<!quickly )(?:(?:can|could|would) (?:you|u|someone|somebody|your team)"
    rf"(?: be able to| mind)?|any chance you (?:can|could)|are you able to|possible for you to),? {FILLER}"
)
COMMAND = rf"(?:^|[:;] |- |\bso )(?:(?:hi|hello|hey|ok|yes|so|and)\b[^,]{{0,20}}, )?{FILLER}"
MINE = r"(?:my|our)"
WE_WILL = r"(?:i|we)(?:'ll|'m|'re|'ve| will| shall| am| are| have| intend| plan| may| might| would)"

NEGATION = (
    r"(?<!if )(?:\bnot|n't|\bnever|\bno need to|\bno (?:plans?|intention) (?:to|of)|\bwithout)"
    r"(?: (?:want|need|going|plan|planning|trying|threatening|asking|think|believe|that)(?: to)?)?(?: my| our)? $"
)
"""A negation. It is matched against the text immediately before a rule's match."""
HYPOTHETICAL_BEFORE = (
    r"\b(?:if(?! (?:you|possible|so|not|that|necessary|needed)\b)|in case|in the event|suppose|supposing|whether|"
    r"hypothetically|what happens|ever|prevent|protect\w*|how (?:do|can|would|should|will) (?:i|we|you))\b"
)
"""Words that make a sentence hypothetical when they come anywhere before a rule's match."""
HYPOTHETICAL_AFTER = (
    r"\b(?:if|when|once|after|should) (?:i|we) (?:ever |later )?(?:cancel|leave|sign|decide|buy|upgrade|switch|were)\b"
)
"""Words that make a sentence hypothetical when they come anywhere after a rule's match."""
_REQUEST_FOR_HELP = (
    r"what (?:do you need|(?:should|can|do) (?:i|we) do\?|is going on|now)|why|"
    r"(?:will|would|can|could) (?:you|someone) (?:please )?(?:help|do|sort|fix|look|arrange|process)"
)
QUESTION = (
    rf"^(?!.*\b(?:{_REQUEST_FOR_HELP})).*[?？]"
    r"|\b(?:how (?:do|can|would|should|to|long|much)|(?:know|ask\w*|understand) (?:how|wh\w+|if|about)"
    r"|tell (?:me|us)|explain|clarify|describe|wonder\w*|curious|question|polic(?:y|ies)|steps|instructions"
    r"|(?:details|information|info) (?:on|about) (?!me\b)\w+|(?:needs?|wants?|asks? for) (?:a copy of )?your)\b"
)
"""A sentence that asks for information, rather than for help."""
SMALL_PRINT = (
    r"\bintended (?:recipient|addressee|solely|only for)|\bnot the (?:named )?(?:addressee|recipient)"
    r"|\bif (?:\S{1,20} ){0,4}(?:received?|reached|sent|misdirected) (?:\S{1,20} ){0,4}(?:in error|by mistake)"
    r"|\bdelete (?:this|the) (?:e-?mail|message)\b|\bprohibited and\b"
    r"|\bstrictly prohibited|\b(?:notify|inform|contact) the sender"
)
"""A sentence from a corporate footer. Footers mention deletion and legal action, so the rules skip them."""
