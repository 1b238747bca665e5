"""Robots that only their wording gives away. With a chat model, triage reads the mail instead."""

import re

from replydesk.domain.message import Automated, Email
from replydesk.mail import subjects
from replydesk.mail.rules import any_of, robots
from replydesk.mail.signatures import split_signature

_OPENING = 1500
_GREETING = r"\W*(?:[^\n.?]{1,40}[,!]\s+)?"

_ABSENCE_TEXTS = any_of(r"""
    out of (?:the )?office
    (?:i am|i'm|i’m|will be) (?:currently )?(?:away|on (?:annual |parental )?(?:leave|vacation|holiday))
    limited access to (?:my )?e-?mail; (?:on|upon) my return; nicht im büro; abwesend; im urlaub; nicht erreichbar
    (?:suis|serai) (?:actuellement )?(?:absente?|en congés?); fuera de la oficina; de vacaciones; fora do escritório
    de férias; fuori (?:sede|ufficio); sono assente; afwezig; poza biurem; в отпуске; 不在; 休假
""")

_DECLARATIONS = any_of(r"""
    this is an? auto(?:mated|matic|matically generated|-generated)?[- ]?(?:reply|response)(?: to| from|[.,:!]|$)
    dies ist eine automatisch(?:e| erstellte| generierte) antwort; ceci est une réponse automatique
    esta es una respuesta automática; esta é uma resposta automática; questa è una risposta automatica
    dit is een automatisch antwoord; это автоматический ответ
""")
"""How a robot opens when it says what it is."""

_PLEAS = any_of("""
    please (?:fix|advise|help|look into|cancel|refund|pause|ship|deliver|hold|extend)
    (?:i|we) (?:want|need|am trying|are trying) (?:to|an?|my|our)
""")
"""How a person asks without a question mark."""

_ROUTINE = any_of(r"""
    ^we(?: have|.ve)? (?:received |got )?your \w+\W*$; ^your \w+ (?:has been|was) received\W*$
    ^thank(?:s| you) for \w+ \w+\W*$
    ^(?:i|we)(?: will|.ll) (?:be back|get back|respond|reply|return)\b; ^please do not reply\b; ^je reviens\b
""")
"""What else a robot may say. Any other sentence may be a person's."""
_PERSONAL = r"\b(?:me|us|our|my(?! return| e-?mail)|but|so)\b"


def robot_by_wording(email: Email) -> Automated | None:
    subject, opening = email.subject[:500], email.text[:_OPENING]
    # Robots state. A question mark within a link is no question.
    if _has(rf"\?(?![\w=])|[？؟]|\b{_PLEAS}\b", opening):
        return None
    if _is_bounce(email, subject, opening):
        return None if _has(_PERSONAL, opening.strip().partition("\n\n")[0]) else "bounce"
    return "auto-reply" if _is_auto_reply(email, subject, opening) and _is_all_routine(email) else None


def _is_all_routine(email: Email) -> bool:
    words, _ = split_signature(email.text[: _OPENING + 1], (email.customer or "", email.customer_name))
    said = [each for each in re.split(r"(?<=[.!])\s+|(?<=,)\n|\n\n", words) if not _has(r"^(?:\w+ )?\w+,$|^\W*$", each)]
    known = f"{_DECLARATIONS}|{_ABSENCE_TEXTS}|{_ROUTINE}"
    return len(email.text) <= _OPENING and all(_has(known, each.strip()) and not _has(_PERSONAL, each) for each in said)


def _is_bounce(email: Email, subject: str, opening: str) -> bool:
    if subjects.is_forward(subject):
        return False
    names = (re.split("[@+]", email.customer or email.sender or "")[0], email.customer_name)
    if any(_has(f"^(?:{robots.SYSTEM_SENDERS}|{robots.DAEMONS})$", name) for name in names):
        return _has(robots.BOUNCE_TEXTS, opening)
    in_subject = _has(robots.BOUNCE_SUBJECTS, subject) and not subjects.is_reply(subject)
    return in_subject and _has(rf"^\W*{robots.SERVER_OPENINGS}", opening)


def _is_auto_reply(email: Email, subject: str, opening: str) -> bool:
    if _has(f"^{robots.TAGS}{robots.RESPONDER_SUBJECTS} ?[:：]", subject):
        return "?" not in subject or _has(_ABSENCE_TEXTS, opening)
    is_answer = bool(email.references) or _has(r"\bre:", subject)
    is_absent = _has(f"^{robots.TAGS}{robots.ABSENCE_SUBJECT}", subject) and _has(f"{_ABSENCE_TEXTS}|auto", opening)
    return (is_answer and is_absent) or _has(f"^{_GREETING}{_DECLARATIONS}", opening)


def _has(pattern: str, text: str) -> bool:
    return re.search(pattern, text, re.IGNORECASE) is not None
