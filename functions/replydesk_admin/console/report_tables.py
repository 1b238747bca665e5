"""Lays a report out as tables. The Reports page, its CSV files and `replydesk report` all show these same tables."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date
from typing import NamedTuple
from urllib.parse import urlencode

from replydesk.domain.errors import NotFound
from replydesk.domain.outcomes import Reason
from replydesk.domain.quantities import percent
from replydesk.domain.report import RESOLUTION_LABELS, WAIT_BANDS, GroupFigures, PeriodFigures, Responder, ThreadCounts
from replydesk.domain.resolution import Resolution
from replydesk_admin.console.formatting import label
from replydesk_admin.operate.formatting import format_dollars
from replydesk_admin.operate.reports import Report
from replydesk_admin.operate.spreadsheet import csv_file
from replydesk_admin.operate.views import Totals

TOP_TOPICS = 5

RESOLUTION_MEANINGS = {
    Resolution.CONFIRMED: "The agent answered by itself, and the customer thanked it or rated it helpful.",
    Resolution.ASSUMED: "The agent answered by itself, and the customer has said nothing for 72 hours.",
    Resolution.BY_STAFF: "A person dealt with it, or approved the draft, before the agent had answered.",
    Resolution.NOT_HELPED: "After the agent's answer, the customer said that it did not help, or needed a person.",
    Resolution.ABANDONED: "The agent asked for a detail or a yes, and has heard nothing for 72 hours.",
    Resolution.OPEN: "It waits for staff, or it is too soon to tell.",
}


class Cell(NamedTuple):
    value: str | float | None
    """What a spreadsheet gets."""
    text: str
    link: str | None = None
    """For a count of threads, the list of exactly those threads."""
    whole: int | None = None
    """If the count is also shown as a percentage, what it is a part of."""
    before: "Cell | None" = None
    """The same figure for the period before, where that has no column of its own."""
    note: str = ""
    """A sentence that explains a row's name."""
    tone: str = ""
    """The CSS class that gives a row its colour."""

    @property
    def share(self) -> str:
        return percent(self.value, self.whole) if isinstance(self.value, int) and self.value and self.whole else ""

    def csv_fields(self, column: str) -> Iterator[tuple[str, str | float | None]]:
        """Each figure that the cell shows, with its heading, since a spreadsheet needs a column for each."""
        yield column, self.value
        if self.whole is not None and isinstance(self.value, int):
            yield f"{column} %", round(100 * self.value / self.whole, 1) if self.whole else None
        if self.before:
            yield from self.before.csv_fields(f"{column} before")


class ReportTable(NamedTuple):
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    @property
    def has_shares(self) -> list[bool]:
        """For each column, whether any of its cells has a percentage."""
        return [any(cell.share for cell in column) for column in zip(*self.rows, strict=True)]

    def as_csv(self) -> bytes:
        rows = [
            dict(field for column, cell in zip(self.columns, row, strict=True) for field in cell.csv_fields(column))
            for row in self.rows
        ]
        return csv_file([list(rows[0]) if rows else self.columns, *(row.values() for row in rows)])


def threads_link(first_day: date, last_day: date, **filters: object) -> str:
    """The address of the threads that began on these days. `report_filter.py` reads the parameters."""
    return "/threads?" + urlencode({"first_day": first_day, "last_day": last_day} | filters)


def action_label(name: str) -> str:
    return name.replace("_", " ").capitalize()


def period_link(period: PeriodFigures, **filters: object) -> str:
    return threads_link(period.first_day, period.last_day, **filters)


def report_tables(report: Report) -> dict[str, ReportTable]:
    """Every table of the report, by the name of its CSV file."""
    return {name: make(report) for name, make in _TABLES.items()}


def table_named(name: str) -> Callable[[Report], ReportTable]:
    if name not in _TABLES:
        raise NotFound(f"The report has no table {name!r}. It has {', '.join(_TABLES)}.")
    return _TABLES[name]


def _summary(report: Report) -> ReportTable:
    """The figures that the page shows outside its tables."""

    def figures(period: PeriodFigures, mail: Totals) -> dict[str, float | None]:
        return {
            "New threads": period.threads,
            "Resolved by the agent, confirmed": period.resolutions[Resolution.CONFIRMED],
            "Resolved by the agent, assumed": period.resolutions[Resolution.ASSUMED],
            "Answered too recently to assume": period.answered_recently,
            "Needed a person": period.needed_person,
            "Still waiting for staff": period.waiting_for_staff,
            "Rated helpful": period.helpful,
            "Rated not helpful": period.unhelpful,
            "Seconds waited for the agent, median": period.agent_wait.median_seconds,
            "Seconds waited for the agent, 90th percentile": period.agent_wait.p90_seconds,
            "Seconds waited for staff, median": period.staff_wait.median_seconds,
            "Seconds waited for staff, 90th percentile": period.staff_wait.p90_seconds,
            "Emails": mail.emails,
            "Tokens": mail.tokens_in + mail.tokens_out,
            "Cost in dollars": mail.cost,
        }

    now, before = figures(report.current, report.mail), figures(report.previous, report.previous_mail)
    rows = [[_text(name), *(Cell(each[name], str(each[name])) for each in (now, before))] for name in now]
    return ReportTable("Summary", ("Figure", report.current.dates, report.previous.dates), rows)


def _resolutions(report: Report) -> ReportTable:
    def row(resolution: Resolution) -> list[Cell]:
        name = _text(RESOLUTION_LABELS[resolution], RESOLUTION_MEANINGS[resolution], resolution)
        counts = _in_both(report, lambda each: (each.resolutions[resolution], each.threads), resolution=resolution)
        return [name, *counts]

    return ReportTable("How threads ended", ("Result", "Threads", "Before"), [row(each) for each in RESOLUTION_LABELS])


def _ratings(report: Report) -> ReportTable:
    rows = [
        [_text("Helpful"), *_in_both(report, lambda each: (each.helpful, each.rated), rating="helpful")],
        [
            _text("Not helpful", tone="not_helped"),
            *_in_both(report, lambda each: (each.unhelpful, each.rated), rating="unhelpful"),
        ],
    ]
    return ReportTable("What customers said", ("Rating", "Threads", "Before"), rows)


def _waits(report: Report, responder: Responder) -> ReportTable:
    def row(band: str) -> list[Cell]:
        def count(period: PeriodFigures) -> tuple[int, int]:
            return period.wait(responder).bands[band], period.wait(responder).threads

        name = _text(WAIT_BANDS[band].label, tone="by_staff" if responder == "staff" else "")
        return [name, *_in_both(report, count, replied_by=responder, wait=band)]

    title = "Wait for staff" if responder == "staff" else "Wait for the agent"
    return ReportTable(title, ("First reply", "Threads", "Before"), [row(band) for band in WAIT_BANDS])


def _reasons(report: Report) -> ReportTable:
    def row(reason: str) -> list[Cell]:
        counts = _in_both(
            report, lambda each: (each.person_reasons.get(reason, 0), each.needed_person), needed_person=reason
        )
        return [_text(label(reason), Reason(reason).meaning, "by_staff"), *counts]

    reasons = dict.fromkeys((*report.current.person_reasons, *report.previous.person_reasons))
    return ReportTable("Why a person was needed", ("Reason", "Threads", "Before"), [row(each) for each in reasons])


def _growing_topics(report: Report) -> ReportTable:
    rows = [
        [_text(str(each.name)), *_group_sizes(report, each, topic=each.name), _growth(each)]
        for each in report.growing_topics[:TOP_TOPICS]
    ]
    return ReportTable("Topics that grew most", ("Topic", "Threads", "Before", "Change"), rows)


def _topics_needing_people(report: Report) -> ReportTable:
    def row(topic: GroupFigures) -> list[Cell]:
        counts, now = topic.current, report.current
        reason, times = next(iter(counts.person_reasons.items()))
        return [
            _text(str(topic.name)),
            _count(counts.needed_person, counts.threads, period_link(now, topic=topic.name, needed_person="any")),
            _text(label(reason)),
            _count(times, None, period_link(now, topic=topic.name, needed_person=reason)),
        ]

    rows = [row(each) for each in report.topics_needing_people[:TOP_TOPICS]]
    return ReportTable("Topics that most often need a person", ("Topic", "Threads", "Main reason", "Times"), rows)


def _groups(report: Report, heading: str, groups: Iterable[GroupFigures]) -> ReportTable:
    """The table of topics or of departments."""

    def results(counts: ThreadCounts, period: PeriodFigures, own: dict[str, object]) -> Iterator[Cell]:
        for each in (Resolution.CONFIRMED, Resolution.ASSUMED, Resolution.NOT_HELPED):
            yield _count(counts.resolutions[each], counts.threads, period_link(period, **own, resolution=each))
        yield _count(counts.needed_person, counts.threads, period_link(period, **own, needed_person="any"))
        yield _count(counts.helpful, counts.rated, period_link(period, **own, rating="helpful"))
        yield _count(counts.unhelpful, counts.rated, period_link(period, **own, rating="unhelpful"))

    def row(group: GroupFigures) -> list[Cell]:
        own: dict[str, object] = {heading.lower(): group.name} if group.name else {"no_topic": "true"}
        now, before = results(group.current, report.current, own), results(group.previous, report.previous, own)
        compared = (cell._replace(before=earlier) for cell, earlier in zip(now, before, strict=True))
        return [_text(group.name or "(no topic)"), *_group_sizes(report, group, **own), *compared]

    columns = ("Confirmed", "Assumed", "Not helped", "Needed a person", "Rated helpful", "Rated not helpful")
    return ReportTable(f"{heading}s", (heading, "Threads", "Before", *columns), [row(each) for each in groups])


def _emails(report: Report) -> ReportTable:
    rows = [
        [
            _text(label(outcome)),
            _count(report.mail.outcomes.get(outcome, 0)),
            _count(report.previous_mail.outcomes.get(outcome, 0)),
            _count(report.threads_by_outcome.get(outcome, 0), None, period_link(report.current, outcome=outcome)),
        ]
        for outcome in report.mail.outcomes | report.previous_mail.outcomes
    ]
    return ReportTable("Emails", ("Outcome", "Emails", "Before", "In threads"), rows)


def _actions(report: Report) -> ReportTable:
    rows = [
        [
            _text(action_label(each.name)),
            _text(label(each.status)),
            _count(each.calls),
            _count(each.threads, None, period_link(report.current, action=each.name, ending=each.status)),
        ]
        for each in report.actions
    ]
    return ReportTable("Actions", ("Action", "Ending", "Calls", "In threads"), rows)


def _days(report: Report) -> ReportTable:
    mail = {each.day: each for each in report.mail_by_day}

    def row(day: date, counts: Mapping[str, int]) -> list[Cell]:
        emails, cost = (mail[day].emails, mail[day].cost) if day in mail else (0, 0)
        return [
            Cell(day.isoformat(), f"{day:%a} {day.day} {day:%b}"),
            _count(sum(counts.values()), None, threads_link(day, day)),
            *(_count(counts[each], None, threads_link(day, day, resolution=each)) for each in RESOLUTION_LABELS),
            _count(emails),
            Cell(cost, format_dollars(cost)),
        ]

    columns = ("Day", "New threads", *RESOLUTION_LABELS.values(), "Emails", "Cost in dollars")
    return ReportTable("Each day", columns, [row(*each) for each in reversed(report.resolutions_by_day.items())])


def _in_both(report: Report, count: Callable[[PeriodFigures], tuple[int, int]], **filters: object) -> list[Cell]:
    """A cell for this period and one for the period before. `count` gives a count and the whole that it is part of."""
    return [_count(*count(each), period_link(each, **filters)) for each in (report.current, report.previous)]


def _group_sizes(report: Report, group: GroupFigures, **filters: object) -> list[Cell]:
    periods = ((group.current, report.current), (group.previous, report.previous))
    return [_count(counts.threads, None, period_link(period, **filters)) for counts, period in periods]


def _growth(group: GroupFigures) -> Cell:
    return Cell(group.growth, f"{group.growth:+,}", whole=group.previous.threads)


def _count(count: int, whole: int | None = None, link: str | None = None) -> Cell:
    return Cell(count, f"{count:,}", link if count else None, whole)


def _text(text: str, note: str = "", tone: str = "") -> Cell:
    return Cell(text, text, note=note, tone=tone)


_TABLES: dict[str, Callable[[Report], ReportTable]] = {
    "summary": _summary,
    "resolutions": _resolutions,
    "ratings": _ratings,
    "agent-waits": lambda report: _waits(report, "agent"),
    "staff-waits": lambda report: _waits(report, "staff"),
    "growing-topics": _growing_topics,
    "topics-needing-people": _topics_needing_people,
    "reasons": _reasons,
    "topics": lambda report: _groups(report, "Topic", report.topics),
    "departments": lambda report: _groups(report, "Department", (each for each in report.departments if each.name)),
    "emails": _emails,
    "actions": _actions,
    "days": _days,
}
