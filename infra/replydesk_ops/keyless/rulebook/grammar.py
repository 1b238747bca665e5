"""What a rule is, and the turns of phrase that mark a request, a denial, a supposition and a question."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Rule:
    note: str
    plain: tuple[str, ...]
    """These count wherever they stand, unless denied: "I am not going to sue"."""
    actual: tuple[str, ...] = ()
    """These do not count in a supposition: "what if my account is hacked?"."""
    wishes: tuple[str, ...] = ()
    """Nor do these if the email also asks a question: "I want to cancel. How do I do that?".

    So they can be loose: mail that asks nothing is seldom answered by a document."""


def any_of(words: str) -> str:
    """Alternatives, listed with a comma and a space between them."""
    return f"(?:{' '.join(words.split()).replace(', ', '|')})"


_SOFT = any_of("please, kindly, just, also, now, then, simply, immediately, urgently, really, therefore, hereby, still")
SOFTLY = rf"(?:(?:{_SOFT}|possibly|go ahead and|manually|permanently|fully|completely|either),? ){{0,3}}"
# "Do I need to" and "how can you" open questions, though they hold the words of a request.
WE = rf"(?<!\bdo )(?<!\bcan )(?<!\bwould )(?<!\bwill )(?:i|we)(?:'d|'m|'re| would| am| are| do)? {SOFTLY}"
WANT = rf"{WE}(?:want|need|like|wish|prefer|have decided|demand|expect|require|insist on|request(?:ing)?|writing)"
_TELLING = any_of(
    rf"""please, pls, plz, kindly, {WANT} (?:you|someone|your team) to, {WANT} that you, go ahead and,
    (?:appreciate it|appreciate|grateful|great) if you (?:could|would|can), (?:asking|ask) (?:you to|that you),
    you (?:must|need to|have to)"""
)
PLEASE = rf"{_TELLING},? {SOFTLY}"
COULD_YOU = (
    r"(?<!how )(?<!when )(?<!soon )(?<!quickly )(?:(?:can|could|would) (?:you|u|someone|somebody|your team)"
    rf"(?: be able to| mind)?|any chance you (?:can|could)|are you able to|possible for you to),? {SOFTLY}"
)
ORDER = rf"(?:^|[:;] |- |\bso )(?:(?:hi|hello|hey|ok|yes|so|and)\b[^,]{{0,20}}, )?{SOFTLY}"
MINE = r"(?:my|our)"
WE_WILL = r"(?:i|we)(?:'ll|'m|'re|'ve| will| shall| am| are| have| intend| plan| may| might| would)"

DENIAL = (
    r"(?<!if )(?:\bnot|n't|\bnever|\bno need to|\bno (?:plans?|intention) (?:to|of)|\bwithout)"
    r"(?: (?:want|need|going|plan|planning|trying|threatening|asking|think|believe|that)(?: to)?)?(?: my| our)? $"
)
"""Matches the words just before a match."""
SUPPOSITION = (
    r"\b(?:if(?! (?:you|possible|so|not|that|necessary|needed)\b)|in case|in the event|suppose|supposing|whether|"
    r"hypothetically|what happens|ever|prevent|protect\w*|how (?:do|can|would|should|will) (?:i|we|you))\b"
)
"""Matches anywhere before a match in its sentence."""
CONDITION = (
    r"\b(?:if|when|once|after|should) (?:i|we) (?:ever |later )?(?:cancel|leave|sign|decide|buy|upgrade|switch|were)\b"
)
"""Matches anywhere after one."""
_PLEA = (
    r"what (?:do you need|(?:should|can|do) (?:i|we) do\?|is going on|now)|why|"
    r"(?:will|would|can|could) (?:you|someone) (?:please )?(?:help|do|sort|fix|look|arrange|process)"
)
QUESTION = (
    rf"^(?!.*\b(?:{_PLEA})).*[?？]"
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
"""A sentence of a corporate footer, which tells its reader to delete things on pain of legal action."""
