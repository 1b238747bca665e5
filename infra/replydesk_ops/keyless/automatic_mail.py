"""Recognises bounces and auto-replies by their wording, for automated mail that its headers do not reveal.

This is used only in keyless mode. With a chat model, triage makes this decision.
"""

import re

from replydesk.domain.message import Automated, Email
from replydesk.mail import subjects
from replydesk.mail.rules import any_of, automatic_mail, has_match
from replydesk.mail.signatures import split_signature

_OPENING_CHARACTERS = 1500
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
"""Opening phrases in which an auto-reply says that it is automatic."""

_REQUESTS = any_of("""
    please (?:fix|advise|help|look into|cancel|refund|pause|ship|deliver|hold|extend)
    (?:i|we) (?:want|need|am trying|are trying) (?:to|an?|my|our)
""")
"""Phrases with which a human asks for something without using a question mark."""

_ROUTINE = any_of(r"""
    ^we(?: have|.ve)? (?:received |got )?your \w+\W*$; ^your \w+ (?:has been|was) received\W*$
    ^thank(?:s| you) for \w+ \w+\W*$
    ^(?:i|we)(?: will|.ll) (?:be back|get back|respond|reply|return)\b; ^please do not reply\b; ^je reviens\b
""")
"""Other sentences that auto-replies contain. Any sentence that is not listed may have been written by a human."""
_PERSONAL = r"\b(?:me|us|our|my(?! return| e-?mail)|but|so)\b"


def automated_by_wording(email: Email) -> Automated | None:
    """Return the kind of automated mail that this is, or None if a human may have written it."""
    subject, opening = email.subject[:500], email.text[:_OPENING_CHARACTERS]
    # Automated mail asks for nothing, so a question or a request means a human. A "?" inside a URL does not count.
    if has_match(rf"\?(?![\w=])|[？؟]|\b{_REQUESTS}\b", opening):
        return None
    if _is_bounce(email, subject, opening):
        return None if has_match(_PERSONAL, opening.strip().partition("\n\n")[0]) else "bounce"
    return "auto-reply" if _is_auto_reply(email, subject, opening) and _is_all_routine(email) else None


def _is_all_routine(email: Email) -> bool:
    """Return whether the email is short, and every sentence before its signature is typical of an auto-reply."""
    words, _ = split_signature(email.text[: _OPENING_CHARACTERS + 1], (email.customer or "", email.customer_name))
    sentences = [
        each for each in re.split(r"(?<=[.!])\s+|(?<=,)\n|\n\n", words) if not has_match(r"^(?:\w+ )?\w+,$|^\W*$", each)
    ]
    known = f"{_DECLARATIONS}|{_ABSENCE_TEXTS}|{_ROUTINE}"
    return len(email.text) <= _OPENING_CHARACTERS and all(
        has_match(known, each.strip()) and not has_match(_PERSONAL, each) for each in sentences
    )


def _is_bounce(email: Email, subject: str, opening: str) -> bool:
    if subjects.is_forward(subject):
        return False
    names = (re.split("[@+]", email.customer or email.sender or "")[0], email.customer_name)
    if any(has_match(f"^(?:{automatic_mail.SYSTEM_SENDERS}|{automatic_mail.DAEMONS})$", name) for name in names):
        return has_match(automatic_mail.BOUNCE_TEXTS, opening)
    in_subject = has_match(automatic_mail.BOUNCE_SUBJECTS, subject) and not subjects.is_reply(subject)
    return in_subject and has_match(rf"^\W*{automatic_mail.SERVER_OPENINGS}", opening)


def _is_auto_reply(email: Email, subject: str, opening: str) -> bool:
    if has_match(f"^{automatic_mail.TAGS}{automatic_mail.RESPONDER_SUBJECTS} ?[:：]", subject):
        return "?" not in subject or has_match(_ABSENCE_TEXTS, opening)
    is_answer = bool(email.references) or has_match(r"\bre:", subject)
    is_absent = has_match(f"^{automatic_mail.TAGS}{automatic_mail.ABSENCE_SUBJECT}", subject) and has_match(
        f"{_ABSENCE_TEXTS}|auto", opening
    )
    return (is_answer and is_absent) or has_match(f"^{_GREETING}{_DECLARATIONS}", opening)
