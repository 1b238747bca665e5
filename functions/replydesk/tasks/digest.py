"""Sends the daily digest and the weekly summary to staff.

The digest lists waiting reviews, mail that was set aside, and the questions that went unanswered most often. It reads
only the table, so it goes out even if the read model's database is down.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, time, timedelta
from itertools import islice

from replydesk.domain.message import Email
from replydesk.domain.outcomes import Reason
from replydesk.domain.run import Run, RunStatus
from replydesk.domain.saved_answers import Suggestion
from replydesk.domain.tasks import DigestDue, WeeklySummaryDue
from replydesk.domain.unanswered import UNANSWERED, unanswered_questions
from replydesk.mail.secrets import masked_excerpt
from replydesk.runtime.services import Services
from replydesk.threads import staff_mail
from replydesk.threads.outbox import Outbox

_MAX_LINES = 25
_MAX_GAPS = 200
_MAX_TO_CHECK = 200
# Bounds the work of one invocation. On a busier day, the digest covers only the latest emails.
_MAX_RUNS = 5_000
# The sweep looks for last week's counter all through this week, so it must last longer than that.
_WEEKLY_COUNTER_LIFETIME = timedelta(weeks=2)


def send_digest(task: DigestDue, services: Services) -> None:
    if services.counters.last_incremented(task.counter_name):
        return
    since, until = (datetime.combine(task.day, edge, UTC) for edge in (time.min, time.max))

    def runs_with(status: RunStatus, since: datetime | None) -> list[Run]:
        return list(islice(services.runs.with_status(status, since, until, newest_first=True), _MAX_RUNS))

    done, aside = runs_with(RunStatus.DONE, since), runs_with(RunStatus.ASIDE, since)
    # Mail that was set aside for its headers has no thread. Mail with a thread was set aside on triage's reading, which
    # may be wrong.
    to_check = [run for run in aside if run.thread_id] + [run for run in done if run.reason is Reason.THANKS]
    unanswered = [run for run in done if run.reason in UNANSWERED]
    sections = {
        "Drafts waiting for review": _emails(runs_with(RunStatus.REVIEW, None)[::-1], services),
        "Mail set aside (`replydesk emails retry ID` sends one through)": _emails(
            [run for run in aside if not run.thread_id], services
        ),
        "Set aside or closed for its wording: check that nobody wants an answer": _emails_with_text(to_check, services),
        "Questions that the documents did not answer": _gaps(unanswered[:_MAX_GAPS], services),
        "Answers suggested by your replies (`replydesk answers accept ID`, or Answers in the console)": _suggested(
            services.suggestions.waiting(since, until)
        ),
    }
    if text := staff_mail.sections_text(sections):
        _mail(f"[Digest] The support mailbox on {task.day}", text, services)
    services.counters.increment(task.counter_name, services.now())


def send_weekly_summary(task: WeeklySummaryDue, services: Services) -> None:
    if services.counters.last_incremented(task.counter_name):
        return
    _mail(task.subject, task.text, services)
    record_week_as_done(task, services)


def record_week_as_done(task: WeeklySummaryDue, services: Services) -> None:
    services.counters.increment(task.counter_name, services.now(), lifetime=_WEEKLY_COUNTER_LIFETIME)


def _mail(subject: str, text: str, services: Services) -> None:
    settings = services.live_settings()
    to = settings.digest.to or settings.inbox(None)
    Outbox(services).to_staff(staff_mail.mail_to_staff("notice", to, subject, text, settings))


def _emails(runs: list[Run], services: Services) -> Iterator[str]:
    for run in runs[:_MAX_LINES]:
        yield _email_line(run, services.contexts.of(run).email)
    if rest := Counter(str(run.reason) for run in runs[_MAX_LINES:]):
        yield "And more: " + ", ".join(f"{count} {reason}" for reason, count in rest.most_common())


def _emails_with_text(runs: list[Run], services: Services) -> Iterator[str]:
    """List these emails with the start of their text, so that staff can check that none needs an answer."""
    for run in runs[:_MAX_TO_CHECK]:
        email = services.contexts.of(run).email
        yield _email_line(run, email)
        yield f"  {masked_excerpt(email.new_text[:500])}"
    if rest := runs[_MAX_TO_CHECK:]:
        yield f"And {len(rest)} more. `replydesk emails list --all` shows them."


def _email_line(run: Run, email: Email) -> str:
    return f"{run.email_id}  {run.reason}  {email.customer or email.sender or '?'}  {masked_excerpt(email.subject)}"


def _gaps(runs: list[Run], services: Services) -> Iterator[str]:
    """List unanswered questions under the document that came nearest. The escalate function has no model to group them
    by meaning.
    """
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for run in runs:
        context = services.contexts.of(run)
        nearest = context.passages[0].document if context.passages else "no document"
        question = masked_excerpt(" ".join(unanswered_questions(context)) or context.email.subject)
        groups[nearest].append(f"{run.email_id}  {question}")
    for document, questions in sorted(groups.items(), key=lambda group: -len(group[1]))[:5]:
        yield f"{len(questions)} nearest to {document}, such as:"
        yield from (f"  {question}" for question in questions[:3])


def _suggested(suggestions: Iterable[Suggestion]) -> Iterator[str]:
    for each in islice(suggestions, _MAX_LINES):
        yield f"{each.email_id}  {masked_excerpt(each.suggested_answer.question)}"
        yield f"  {masked_excerpt(each.suggested_answer.answer)}"
