"""Detects automated email, such as bounces and auto-replies, from its headers, sender and structure.

Email that only its wording gives away is left for the triage model to judge. The patterns are in
`rules/automatic_mail.py`.
"""

import re
from dataclasses import dataclass

from replydesk.domain.message import Automated
from replydesk.domain.settings import Settings
from replydesk.mail import subjects
from replydesk.mail.addresses import addresses
from replydesk.mail.mime import Part, decode_words
from replydesk.mail.rules import automatic_mail, has_match
from replydesk.mail.senders import Origin, is_our_list
from replydesk.mail.syntax import REPLYDESK_HEADER

# How many characters at the start of the body are searched for a mail server's phrases.
_OPENING_LENGTH = 1500


@dataclass(frozen=True)
class AutomationSigns:
    """The parts of an email that show whether it is automated. The defaults are for when only headers were read."""

    headers: Part
    origin: Origin
    settings: Settings
    text: str = ""
    part_types: tuple[str, ...] = ()

    @property
    def subject(self) -> str:
        return decode_words(self.headers.first("subject"))[:500]

    @property
    def opening(self) -> str:
        return self.text[:_OPENING_LENGTH]

    @property
    def original(self) -> str:
        """The original sender, as recorded by a relay such as a Google Group."""
        return self.headers.first("x-original-from") or self.headers.first("x-original-sender")

    @property
    def author(self) -> str:
        """The sender or, for relayed mail, whoever wrote to the relay.

        This may be any text, because a mail server's own messages often have no valid address.
        """
        if self.origin.relayed:
            return self.origin.customer.address or ("" if self.is_form else self.original)
        return self.origin.sender or decode_words(self.headers.first("from")[:300])

    @property
    def local_part(self) -> str:
        address = self.author[:300].replace("<>", "").rpartition("<")[2]
        return re.split(r"[@+(]", address)[0].strip('"> ')

    @property
    def is_form(self) -> bool:
        """Whether a relay wrote this email itself, as a contact form does.

        Headers that call it automatic then describe the form, and not the person who filled it in.
        """
        if not self.origin.relayed or REPLYDESK_HEADER in self.headers:
            return False
        return not self.original or any(map(self.settings.is_ours, addresses([self.original])))

    @property
    def has_null_path(self) -> bool:
        """Whether Return-Path is empty. RFC 5321 has servers send notices that way, so that nothing answers them."""
        path = self.headers.first("return-path").lower()
        return not self.is_form and re.fullmatch(r"< ?>|<?mailer-daemon(@.*|>)?", path) is not None


def classify_automated(mail: AutomationSigns) -> Automated | None:
    """Returns the kind of automated email that this is, or None if a person seems to have written it."""
    if _is_feedback(mail):
        return "feedback"
    if _is_bounce(mail):
        return "bounce"
    if _is_auto_reply(mail):
        return "auto-reply"
    if _is_list(mail):
        return "list"
    if _is_no_reply(mail):
        return "no-reply"
    return "auto-reply" if mail.has_null_path or _is_generated(mail) else None


def _is_ses_notice(mail: AutomationSigns, events: str) -> bool:
    """Whether the body is an SES notification in JSON, of a type that the pattern `events` matches."""
    return has_match(automatic_mail.NO_REPLY, mail.local_part) and has_match(
        f"(?s){automatic_mail.SES_NOTICE}(?:{events})", mail.opening
    )


def _report_type(mail: AutomationSigns) -> str | None:
    if mail.headers.keyword("content-type") != "multipart/report":
        return None
    return mail.headers.parameter("report-type")


def _is_feedback(mail: AutomationSigns) -> bool:
    """Whether the email is a spam complaint, or a DMARC or TLS report."""
    return (
        _report_type(mail) in ("feedback-report", "tlsrpt")
        or ("message/feedback-report" in mail.part_types and not subjects.is_forward(mail.subject))
        or any(name in mail.headers for name in automatic_mail.FEEDBACK_HEADERS)
        or has_match(f"^{automatic_mail.TAGS}{automatic_mail.FEEDBACK_SUBJECTS}", mail.subject)
        or has_match(f"^{automatic_mail.FEEDBACK_SENDERS}$", mail.author)
        or _is_ses_notice(mail, "complaint")
    )


def _is_bounce(mail: AutomationSigns) -> bool:
    """Whether the email is a delivery report. The more the sender looks like a person, the more signs are needed."""
    if _report_type(mail) not in (None, "disposition-notification") or _is_ses_notice(mail, "bounce|delivery"):
        return True
    if any(name in mail.headers for name in automatic_mail.BOUNCE_HEADERS) or has_match(
        f"^{automatic_mail.DAEMONS}$", mail.local_part
    ):
        return True
    is_forward_or_reply = subjects.is_forward(mail.subject) or subjects.is_reply(mail.subject)
    in_subject = has_match(automatic_mail.BOUNCE_SUBJECTS, mail.subject) and not is_forward_or_reply
    in_parts = not set(mail.part_types).isdisjoint(automatic_mail.BOUNCE_PARTS)
    in_text = has_match(automatic_mail.BOUNCE_TEXTS, mail.opening)
    if mail.has_null_path or _is_generated(mail):
        return in_subject or in_parts or in_text or _is_system_sender(mail)
    if _is_system_sender(mail):
        return in_subject or (not subjects.is_forward(mail.subject) and in_parts)
    if has_match(automatic_mail.NO_REPLY, mail.local_part) or (
        mail.origin.sender is None and not mail.origin.customer.address
    ):
        return in_parts or (in_text and (in_subject or "message/rfc822" in mail.part_types))
    return in_subject and in_parts and in_text


def _is_system_sender(mail: AutomationSigns) -> bool:
    """Whether the sender has a name such as postmaster, which a mail server or a person may use."""
    names = f"^(?:{automatic_mail.SYSTEM_SENDERS}|{automatic_mail.DAEMONS})$"
    return (
        has_match(names, mail.local_part)
        or has_match(names, mail.origin.customer.name)
        or mail.headers.first("from") == "<>"
        or (has_match(f"^{automatic_mail.LIST_ROBOTS}$", mail.local_part) and _is_list(mail))
    )


def _is_auto_reply(mail: AutomationSigns) -> bool:
    if _report_type(mail) or any(has_match("^auto-replied", value) for value in mail.headers.all("auto-submitted")):
        return True
    for name, pattern in automatic_mail.RESPONDER_HEADERS.items():
        if any(has_match(f"^{pattern}", value) for value in mail.headers.all(name)):
            return True
    cites_mail = "in-reply-to" in mail.headers or "references" in mail.headers
    has_sign = mail.has_null_path or _is_generated(mail) or mail.headers.keyword("x-auto-response-suppress") == "all"
    if has_match(f"^{automatic_mail.TAGS}{automatic_mail.RESPONDER_SUBJECTS} ?[:：]", mail.subject):
        return cites_mail or has_sign
    return has_sign and has_match(f"^{automatic_mail.TAGS}{automatic_mail.ABSENCE_SUBJECT}", mail.subject)


def _is_generated(mail: AutomationSigns) -> bool:
    """Whether Auto-Submitted says that a program wrote the email, rather than only forwarded it."""
    values = {re.split(r"[;( ]", value.lower())[0] for value in mail.headers.all("auto-submitted")}
    if values <= {"", "no", "auto-forwarded"} or mail.is_form:
        return False
    # Exchange adds Auto-Submitted to any email that an inbox rule redirects, and lists the mailboxes whose rules ran.
    # If all of them are the company's, the header says nothing about the author.
    rule_owners = addresses(mail.headers.all("x-ms-exchange-inbox-rules-loop"))
    return REPLYDESK_HEADER in mail.headers or not (rule_owners and all(map(mail.settings.is_ours, rule_owners)))


def _is_list(mail: AutomationSigns) -> bool:
    if mail.origin.relayed or is_our_list(mail.headers, mail.settings):
        return False
    has_header = any(name in mail.headers for name in automatic_mail.LIST_HEADERS)
    return has_header or mail.headers.keyword("precedence") in automatic_mail.LIST_PRECEDENCE


def _is_no_reply(mail: AutomationSigns) -> bool:
    if not has_match(automatic_mail.NO_REPLY_NAME, mail.local_part):
        return False
    # A contact form that is missing from `relays` may send from a no-reply address, with the customer in Reply-To. So a
    # Reply-To on another domain means that a person wrote the email, and staff should see it.
    site = mail.author.rpartition("@")[2].split(".")[-2:]
    return all(
        address.rpartition("@")[2].split(".")[-2:] == site or mail.settings.is_ours(address)
        for address in addresses(mail.headers.all("reply-to"))
    )
