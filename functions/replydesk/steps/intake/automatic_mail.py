"""Sets aside mail that is kept but never answered: spam, viruses, our own mail, and whatever a program wrote."""

import re

from replydesk.domain import ids
from replydesk.domain.events import EmailParsed, EmailReceived, Finished
from replydesk.domain.message import Email
from replydesk.domain.outcomes import Outcome, Reason
from replydesk.domain.tasks import DeliveryFailed, Failure
from replydesk.runtime.services import Services
from replydesk.threads import customer_mail

_REPORT_BYTES = 1_000_000
_MAX_IDS = 20
_STILL_TRYING = re.compile(r"^Action:[ \t]*(delayed|delivered|relayed|expanded)", re.IGNORECASE | re.MULTILINE)
_GAVE_UP = re.compile(r"^Action:[ \t]*failed", re.IGNORECASE | re.MULTILINE)
_RECIPIENT = re.compile(
    r"^(?:Final-Recipient:[^;\n]*;|Original-Rcpt-To:)[ \t<]*([^\s>]+)", re.IGNORECASE | re.MULTILINE
)
_PERMANENT = re.compile(
    r"(?<![\d.])5\.[0-7]\.\d{1,3}(?![\d.]\d)|\b55[0-4][ -]|permanent (error|failure)", re.IGNORECASE
)


def quarantine_reason(event: EmailReceived | EmailParsed) -> Reason | None:
    verdicts = event.envelope.verdicts
    if verdicts.virus == "FAIL":
        return Reason.VIRUS
    return Reason.SPAM if verdicts.spam == "FAIL" and not event.forced else None


def set_aside(event: EmailParsed, email: Email, services: Services) -> Finished | None:
    """Finish the email as quarantined or ignored, or return None if it should be handled."""
    if reason := quarantine_reason(event):
        return event.finish(Outcome.QUARANTINED, reason)
    if event.forced:
        return None
    if email.ours:
        return event.finish(Outcome.IGNORED, Reason.OWN_MAIL)
    if email.automated in ("bounce", "feedback"):
        event = _report_failure(event, email, services)
    return event.finish(Outcome.IGNORED, Reason(email.automated)) if email.automated else None


def _report_failure(event: EmailParsed, email: Email, services: Services) -> EmailParsed:
    """If this bounce or complaint is about our own mail, queue `DeliveryFailed`.

    Most arrive as events from SES, but some come by mail. One is about our mail only if it holds SES's id for that
    mail.
    """
    with services.raw_mail.open(event.envelope) as raw:
        report = raw.read(_REPORT_BYTES).decode("ascii", "replace")
    cited = list(dict.fromkeys(ids.ses_ids_in(f"{report}\n{email.text}")))[:_MAX_IDS]
    ours = [known for known in services.known_ids.find(cited) if known.content is None]
    if not ours:
        return event
    # The report's copy of our headers also cites our earlier replies to the customer. So if any cited mail went to
    # staff, that is the one that failed.
    failed = next((known for known in ours if not known.to_customer), ours[0])
    run = services.runs.get(failed.email_id) if failed.to_customer else None
    named = [address.lower() for address in _RECIPIENT.findall(report)]
    is_about_cc = run and customer_mail.failed_for_cc(run, named, services)
    # With `copy_replies`, a department's inbox gets a blind copy of the customer's mail.
    is_about_staff = named and all(
        services.live_settings().is_company(address) and ids.customer_key(address) != failed.customer_key
        for address in named
    )
    if not is_about_cc and (failure := _failure(email, report)):
        to_customer = failed.to_customer and not is_about_staff
        services.queues.send(DeliveryFailed(email_id=failed.email_id, failure=failure, to_customer=to_customer))
    # The report quotes the customer, so it is filed under them, and erased with them.
    return event.with_fields(customer_key=failed.customer_key)


def _failure(email: Email, report: str) -> Failure | None:
    """Classify a delivery report. None if it only says that delivery is delayed, or has succeeded."""
    if email.automated == "feedback":
        return "complaint"
    if _STILL_TRYING.search(report) and not _GAVE_UP.search(report):
        return None
    if _PERMANENT.search(f"{report}\n{email.text}"):
        return "bounce"
    return "soft-bounce"
