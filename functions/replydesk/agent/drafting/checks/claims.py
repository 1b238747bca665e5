"""Finds plain English claims that no source could back, such as "I have refunded you" when no action ran.

These patterns are only a backstop for the judge. A sentence that they miss may still be false, so the judge reads every
reply that passes the checks in code.
"""

import re
from collections.abc import Iterator, Sequence

from replydesk.agent.drafting.checks.markdown import as_rendered
from replydesk.agent.drafting.overlap import split_statements, terms
from replydesk.domain.actions import ACTION_PREFIX
from replydesk.domain.assistance import INSTRUCTION
from replydesk.domain.context import TOOL_PREFIX, Passage


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


_NOT_A_CONDITION = "".join(f"(?<!{word} )" for word in ("if", "once", "when", "after", "until", "unless"))
_WE = rf"{_NOT_A_CONDITION}\b(?:i|we)(?:'ve| have| had)?(?: (?:just|now|already|also|gone ahead and)){{0,2}}"
_I_WILL = r"\b(?:i(?:'ll| will| am going to|'m going to|'m| am)|let me|we(?:'re| are) now)(?: now| also| go ahead and)?"
_CHANGE = _pattern("refund|cancel|credit|reset|delet|clos|extend|upgrad|waiv|unlock")
_CHANGED = rf"(?:(?:{_CHANGE.pattern})(?:l?ed)?|issued|processed|updated|changed|applied|approved)(?<=ed|et)\b"
_HANDED_OVER = _pattern(
    rf"{_WE} (?:forwarded|escalated|passed|handed|transferred|notified|flagged|raised|opened)\b(?! our)"
    rf"|{_I_WILL} (?:forward|escalat|pass|hand|transfer|check with|connect|ask (?:a|my|our|the))"
    r"|\b(?:has|have) been (?:forwarded|escalated|passed|handed)\b"
)
_DID = _pattern(rf"{_WE} {_CHANGED}(?! our)")
_WAS_DONE = _pattern(rf"{_NOT_A_CONDITION}\byour (?:[\w$.,#]+ ){{1,4}}(?:has|have) (?:now |already )?been {_CHANGED}")
_WILL_DO = _pattern(
    rf"{_I_WILL} (?:refund|cancel|credit|issu|process|reset|updat|delet|waiv|look into|get back|follow up)"
)
_FOLLOW_UP = _pattern(
    r"\A(?!.*\b(?:if|once|when|after|then|and (?:we|our|the|a|someone))\b).*"
    r"\b(?:colleague|someone|specialist|agent|manager|team|human|person|we)(?: \w+){0,4}?(?: will|'ll)"
    r"(?: \w+ly| soon)? (?:contact|be in touch|get (?:back|in touch)|reach out|follow up|call you|look into|take over)"
)
_SECRET = _pattern(
    r"(?<!never )(?<!not )(?<!n't )\b(?:send|reply with|tell|give|email|share|provide)(?: us| me)?(?: with)? your "
    r"(?:\w+ ){0,2}(?:password|card (?:number|details)|cvv|cvc|security code|pin)\b"
)


def claim_problems(text: str, cited: Sequence[Passage], *, is_final: bool) -> list[str]:
    """Return a problem for each sentence that claims an action with no evidence, or makes a forbidden promise.

    `is_final` is false for a question or a proposal, which may say what will happen after the customer answers.
    """
    said = split_statements(as_rendered(text).replace("’", "'"))
    if any(each.document == INSTRUCTION for each in cited):
        # Staff may say that they did or will do anything. Only the judge can tell whether the reply keeps to that.
        return list(dict.fromkeys(found for each in said for found in _forbidden_promises(each, is_final=False)))
    written = [
        line for each in cited if not each.document.startswith(TOOL_PREFIX) for line in split_statements(each.text)
    ]
    policies = list(map(terms, written))
    problems = []
    # A sentence copied word for word from a document is not the model's claim. The judge decides if it applies.
    for sentence in (sentence for sentence in said if sentence not in written):
        used, found = terms(sentence), list(_action_claims(sentence, cited))
        # A promise is allowed if a cited document makes it in nearly the same words.
        if not any(len(used & policy) >= 0.8 * len(used) for policy in policies):
            found += _forbidden_promises(sentence, is_final)
        problems += [f"{problem.removesuffix('.')}: {sentence[:120]!r}." for problem in found]
    return list(dict.fromkeys(problems))


def _action_claims(sentence: str, cited: Sequence[Passage]) -> Iterator[str]:
    if _HANDED_OVER.search(sentence):
        yield "The reply claims an action or a hand-over that was not made."
    if any(each.document.startswith(ACTION_PREFIX) and "done" in each.headings for each in cited):
        return
    if (did := _DID.search(sentence)) and (did[0][0] in "iI" or not _shown_by_look_up(did[0], cited)):
        yield "The reply claims an action, and cites no result of one that was done."
    if (done := _WAS_DONE.search(sentence)) and not _shown_by_look_up(done[0], cited):
        yield "The reply says that something was done, and cites no tool that shows it."


def _shown_by_look_up(claim: str, cited: Sequence[Passage]) -> bool:
    """Whether a cited look-up mentions the kind of change that is claimed.

    A look-up that never mentions a refund cannot prove one, however many other words it shares with the claim.
    """
    records = [f"{each.document} {each.text}".lower() for each in cited if each.document.startswith(TOOL_PREFIX)]
    changes = _CHANGE.findall(claim.lower())[-1:]
    return any(all(change in record for change in changes) for record in records)


def _forbidden_promises(sentence: str, is_final: bool) -> Iterator[str]:
    if _SECRET.search(sentence):
        yield "The reply asks for a password or a card's details."
    if is_final and _WILL_DO.search(sentence):
        yield "The reply claims an action that nobody is going to take."
    if is_final and _FOLLOW_UP.search(sentence):
        yield "The reply promises that a person will follow up, which is not its to promise."
