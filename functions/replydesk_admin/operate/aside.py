"""Lists, reads and retries the mail that was set aside, such as spam, bounces and automatic replies."""

from collections.abc import Iterable, Iterator

from replydesk.domain.context import EmailContext
from replydesk.domain.errors import UserError
from replydesk.domain.events import EmailParsed
from replydesk.domain.message import Automated, Email
from replydesk.domain.outcomes import Reason
from replydesk.domain.run import Run, RunEntry, RunStatus
from replydesk.mail.reading import read_email
from replydesk.readmodel import lists, schema
from replydesk.readmodel.search import Search
from replydesk.runtime.runner import advance
from replydesk.runtime.services import Services
from replydesk_admin.operate import views
from replydesk_admin.operate.emails import email_summary, find_run
from replydesk_admin.operate.paging import LazyRows

_REPLY_WARNINGS: dict[Automated | None, str] = {
    "bounce": "This is a delivery report. A reply would go to a mail server, and not to the customer that it names.",
    "feedback": "This is an abuse report. A reply would go to a mail provider, and not to a customer.",
    "no-reply": "This sender takes no replies, so one would bounce or go unread. Bounces count against your account.",
    "auto-reply": "A program wrote this, and may answer a reply with another.",
    "list": "This came from a list or a bulk sender, so a reply may reach many people, or nobody.",
}


def search_aside(services: Services, search: str) -> LazyRows[views.EmailSummary]:
    """List the mail set aside that has every search word in its text, address, name, subject or id, newest first."""

    def read(email_ids: Iterable[str]) -> Iterator[views.EmailSummary]:
        return (
            email_summary(run, services) for run in services.runs.get_many(email_ids) if run.status is RunStatus.ASIDE
        )

    def keys(expected: int | None) -> Iterable[str]:
        if (wanted := Search.of(search)).terms or not services.runs.can_list_in_one_call(expected):
            return lists.newest_first(services, schema.set_aside, wanted)
        return services.runs.ids_with_status(RunStatus.ASIDE, newest_first=True, expected=expected)

    return LazyRows(keys, read)


def read_aside(run: Run, services: Services) -> EmailContext:
    """Return the context of an email that was set aside.

    Intake reads only the headers of spam. Staff need its text to judge it, so the raw email is parsed now.
    """
    context = services.contexts.of(run)
    if run.reason is not Reason.SPAM:
        return context
    with services.raw_mail.open(run.envelope) as raw:
        return EmailContext(email=read_email(raw, services.settings(run.release)))


def reply_warning(email: Email) -> str | None:
    """Return a warning if a reply to this email would reach nobody or start a loop, and otherwise None."""
    return (
        "This is our own mail, so a reply would come straight back."
        if email.ours
        else _REPLY_WARNINGS.get(email.automated)
    )


def retry(services: Services, email_id: str, person: str) -> None:
    """Send an email that was set aside through the pipeline, as if a human had written it. Other checks still apply."""
    run = find_run(services, email_id)
    if run.status is not RunStatus.ASIDE:
        raise UserError(f"Email {email_id} was not set aside.", hint="`replydesk emails list` shows those that were.")
    if run.reason is Reason.VIRUS:
        where = services.raw_mail.url(run.envelope)
        raise UserError(f"SES found a virus in email {email_id}, so it stays in quarantine. The original is {where}.")
    again = run.event.then(EmailParsed, envelope=run.envelope, forced=True)
    advance(run, again, RunEntry(name="retry", at=services.now(), by=person), services)
