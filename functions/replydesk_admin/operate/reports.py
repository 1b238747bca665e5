"""The manager's report: results, ratings, waits, topics, volume and cost, beside the period before."""

from datetime import date
from zoneinfo import ZoneInfo

from pydantic import Field
from sqlalchemy import Connection

from replydesk.domain.errors import UserError
from replydesk.domain.report import Period, ThreadReport
from replydesk.readmodel import progress, reports
from replydesk.readmodel.reports import TimeRange
from replydesk.runtime.services import Services
from replydesk_admin.operate import views
from replydesk_admin.operate.stats import mail_totals

DEFAULT_DAYS = 30
MAX_DAYS = 366
_YEARS = range(2000, 3000)


class ActionFigures(views.View):
    name: str
    status: str
    calls: int
    threads: int


class Report(ThreadReport):
    """Threads count in the period in which they began. Emails, cost and actions count on the day of each email."""

    mail: views.Totals
    previous_mail: views.Totals
    mail_by_day: list[views.Day] = Field(description="For each of the company's days that had mail.")
    threads_by_outcome: dict[str, int] = Field(description="How many threads had an email with each outcome.")
    actions: list[ActionFigures]
    left_out: list[str] = Field(description="The ids of emails whose stored record is damaged, and may not be counted.")


def choose_period(
    services: Services, days: int | None = None, first_day: date | None = None, last_day: date | None = None
) -> Period:
    """Make a period in the company's time zone from any two of its length and its ends.

    By default it is 30 days long and ends today.
    """
    settings = services.live_settings()
    if days and first_day and last_day:
        raise UserError("Give the number of days or both dates, and not all three.")
    if wrong := next((day for day in (first_day, last_day) if day and day.year not in _YEARS), None):
        raise UserError(f"{wrong} is too far from today to report on. Check the year.")
    if first_day and days:
        last_day = date.fromordinal(first_day.toordinal() + min(days, MAX_DAYS) - 1)
    last_day = last_day or settings.today(services.now())
    length = days or ((last_day - first_day).days + 1 if first_day else DEFAULT_DAYS)
    if length < 1:
        raise UserError(f"The first day, {first_day}, is after the last, {last_day}. Choose an earlier one.")
    if length > MAX_DAYS:
        raise UserError(f"A report covers at most {MAX_DAYS} days, and this one has {length:,}. Choose fewer.")
    return Period.ending(last_day, length, ZoneInfo(settings.timezone))


def report(services: Services, period: Period) -> Report:
    """Raises `DatabaseUnavailable` if the read model cannot be read."""
    topics, now = services.topics.get(), services.now()

    def read(connection: Connection) -> Report:
        span = TimeRange.of(period)
        (mail, by_day), (previous_mail, _) = (
            mail_totals(reports.email_groups(connection, each), reports.token_groups(connection, each), services)
            for each in (span, TimeRange(period.previous.start, period.previous.end, is_one_day=True))
        )
        return Report(
            **dict(reports.thread_report(connection, period, topics, now)),
            mail=mail,
            previous_mail=previous_mail,
            mail_by_day=by_day,
            threads_by_outcome=reports.threads_by_outcome(connection, span),
            actions=[ActionFigures(**each._asdict()) for each in reports.call_groups(connection, span)],
            left_out=reports.damaged_email_ids(connection),
        )

    return progress.read(services, read)
