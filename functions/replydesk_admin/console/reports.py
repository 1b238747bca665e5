"""The Reports page, with its CSV files and its JSON, and the log of actions."""

from datetime import date
from typing import Annotated, Literal, NamedTuple

from fastapi import APIRouter, Depends, Query, Response

from replydesk.domain.actions import CallStatus
from replydesk.domain.errors import DatabaseUnavailable
from replydesk.domain.quantities import format_days, percent, whole_percent
from replydesk.domain.report import RESOLUTION_LABELS, Period
from replydesk_admin.console import charts
from replydesk_admin.console.api import Days, Page, json_router
from replydesk_admin.console.console_request import CurrentRequest
from replydesk_admin.console.report_tables import period_link, report_tables, table_named
from replydesk_admin.operate import reports
from replydesk_admin.operate.actions import list_actions
from replydesk_admin.operate.formatting import start_of_last_days

router = APIRouter()
api_router = json_router("/api")


class Trend(NamedTuple):
    """How a figure moved since the period before."""

    text: str
    is_up: bool


def _period(
    request: CurrentRequest,
    days: Annotated[int | None, Query(ge=1, le=reports.MAX_DAYS, description="How many days. By default 30.")] = None,
    first_day: Annotated[date | None, Query(description="In the company's time zone.")] = None,
    last_day: Annotated[date | None, Query(description="It is included. By default, today.")] = None,
) -> Period:
    return reports.choose_period(request.services, days, first_day, last_day)


ReportPeriod = Annotated[Period, Depends(_period)]


@router.get("/reports")
def show_reports(request: CurrentRequest, period: ReportPeriod) -> Response:
    today = request.services.now().astimezone(period.zone).date()
    frame = {"period": period, "today": today, "format_days": format_days}
    try:
        report = reports.report(request.services, period)
    except DatabaseUnavailable as outage:
        return request.render("reports.html", 503, report=None, outage=str(outage), **frame)
    return request.render(
        "reports.html",
        report=report,
        tables=report_tables(report),
        volume=charts.resolutions_chart(report),
        cost=charts.cost_chart(report),
        left_out=report.left_out,
        labels=RESOLUTION_LABELS,
        threads_of=period_link,
        percent=percent,
        share_trend=share_trend,
        amount_trend=amount_trend,
        **frame,
    )


@router.get("/reports/{table}.csv")
def export_table(request: CurrentRequest, table: str, period: ReportPeriod) -> Response:
    content = table_named(table)(reports.report(request.services, period)).as_csv()
    headers = {"Content-Disposition": f'attachment; filename="{table}-{period.first_day}-to-{period.last_day}.csv"'}
    return Response(content, media_type="text/csv", headers=headers)


@router.get("/actions")
def show_actions(
    request: CurrentRequest, status: CallStatus | Literal[""] = "", days: Days = 30, page: Page = 1
) -> Response:
    calls = list_actions(request.services, status or None, start_of_last_days(days, request.services.now()))
    return request.render("actions.html", found=request.paginate(calls, page), status=status, days=days)


@api_router.get("/report")
def show_report(request: CurrentRequest, period: ReportPeriod) -> reports.Report:
    """Resolutions, ratings, waits, topics, volume and cost, in the company's time zone, beside the period before."""
    return reports.report(request.services, period)


def share_trend(part: int, whole: int, part_before: int, whole_before: int) -> Trend | None:
    """The change in percentage points, between the rounded shares that the page shows. None if there is none."""
    if not (whole and whole_before):
        return None
    points = whole_percent(part, whole) - whole_percent(part_before, whole_before)
    return Trend(f"{abs(points)} {'point' if abs(points) == 1 else 'points'}", points > 0) if points else None


def amount_trend(amount: float | None, before: float | None) -> Trend | None:
    if amount is None or not before:
        return None
    change = round(100 * (amount - before) / before)
    return Trend(f"{abs(change):,}%", change > 0) if change else None
