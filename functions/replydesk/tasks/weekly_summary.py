"""The part of the sweep that writes the weekly summary. `digest.send_weekly_summary` mails it.

If the database is down on Monday, a later sweep in the same week writes it.
"""

from collections.abc import Iterator
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from replydesk.domain.outcomes import Reason
from replydesk.domain.quantities import counted, format_duration, percent
from replydesk.domain.report import Period, ThreadReport, WaitTimes
from replydesk.domain.resolution import Resolution
from replydesk.domain.tasks import WeeklySummaryDue
from replydesk.readmodel import progress, reports
from replydesk.runtime.services import Services
from replydesk.tasks.digest import record_week_as_done
from replydesk.threads.staff_mail import sections_text

_MAX_TOPICS = 3
_RESULTS = {
    Resolution.CONFIRMED: "Resolved by the agent, and the customer confirmed it",
    Resolution.ASSUMED: "Resolved by the agent, assumed after 72 quiet hours",
    Resolution.BY_STAFF: "Dealt with by staff",
    Resolution.NOT_HELPED: "Not helped by the agent's answer",
    Resolution.ABANDONED: "Abandoned after the agent's question",
    Resolution.OPEN: "Still open",
}


def summary_to_send(services: Services) -> WeeklySummaryDue | None:
    """Return the summary of the last whole week, Monday to Sunday on the company's clock, if it is due and unsent."""
    settings, now = services.live_settings(), services.now()
    today, zone = settings.today(now), ZoneInfo(settings.timezone)
    monday = today - timedelta(today.weekday())
    week = Period.ending(monday - timedelta(1), 7, zone)
    task = WeeklySummaryDue(monday=week.first_day)
    is_wanted = settings.digest.enabled and settings.digest.weekly
    is_time = now >= datetime.combine(monday, time(settings.digest.hour), zone)
    if not (is_wanted and is_time) or services.counters.last_incremented(task.counter_name):
        return None
    topics = services.topics.get()
    report = progress.read(services, lambda connection: reports.thread_report(connection, week, topics, now))
    if not report.current.threads:
        record_week_as_done(task, services)
        return None
    subject = f"[Weekly] The support mailbox, {report.current.dates}"
    return WeeklySummaryDue(monday=week.first_day, subject=subject, text=_text(report, services.resources.console_url))


def _text(report: ThreadReport, console_url: str) -> str:
    week = report.current
    opening = (
        f"{counted(week.threads, 'thread')} began from {week.dates} ({report.timezone}).\n"
        f"The week before had {report.previous.threads:,}."
    )
    sections = {
        "Were customers helped?": _results(report),
        "How long they waited for a first reply": _waits(report),
        "Topics that grew most": _growing_topics(report),
        "Topics that most often needed a person": _topics_needing_people(report),
    }
    page = f"{console_url.rstrip('/')}/reports?first_day={week.first_day}&last_day={week.last_day}"
    closing = f"The full report: {page}" if console_url else "The console's Reports page has the rest."
    return "\n\n".join([opening, sections_text(sections), closing])


def _results(report: ThreadReport) -> Iterator[str]:
    week, before = report.current, report.previous
    for resolution, name in _RESULTS.items():
        count, earlier = week.resolutions[resolution], before.resolutions[resolution]
        was = f", was {percent(earlier, before.threads)}" if before.threads else ""
        yield f"{name}: {count:,} ({percent(count, week.threads)}{was})"
        if resolution is Resolution.ASSUMED and week.answered_recently:
            yield f"  {week.answered_recently:,} more may yet count: the agent answered them in the last 72 hours."
    if week.rated:
        was = f", was {percent(before.helpful, before.rated)}" if before.rated else ""
        ratings = counted(week.rated, "rating")
        yield f"Rated helpful: {week.helpful:,} of {ratings} ({percent(week.helpful, week.rated)}{was})"


def _waits(report: ThreadReport) -> Iterator[str]:
    week, before = report.current, report.previous
    yield from _wait("From the agent", week.agent_wait, before.agent_wait)
    yield from _wait("From staff", week.staff_wait, before.staff_wait)
    if week.waiting_for_staff:
        yield f"Still waiting for staff: {counted(week.waiting_for_staff, 'thread')}"


def _wait(name: str, times: WaitTimes, before: WaitTimes) -> Iterator[str]:
    if times.median_seconds is not None and times.p90_seconds is not None:
        was = "" if before.median_seconds is None else f" (was {format_duration(before.median_seconds)})"
        median, slow = format_duration(times.median_seconds), format_duration(times.p90_seconds)
        yield f"{name}: median {median}{was}, nine in ten within {slow}"


def _growing_topics(report: ThreadReport) -> Iterator[str]:
    for topic in report.growing_topics[:_MAX_TOPICS]:
        yield f"{topic.name}: {counted(topic.current.threads, 'thread')}, up from {topic.previous.threads:,}"


def _topics_needing_people(report: ThreadReport) -> Iterator[str]:
    for topic in report.topics_needing_people[:_MAX_TOPICS]:
        reason, times = next(iter(topic.current.person_reasons.items()))
        yield f"{topic.name}: {topic.current.needed_person:,} of {counted(topic.current.threads, 'thread')}"
        yield f"  Main reason ({times:,}): {Reason(reason).meaning}"
