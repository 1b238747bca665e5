"""What the mail adds up to: charts, the gaps in the documents, and the replies that cited each document."""

from datetime import UTC, datetime, time, timedelta
from typing import Annotated

from fastapi import APIRouter, Query, Response

from replydesk_admin.console import charts
from replydesk_admin.console.api import Page
from replydesk_admin.console.site import Visit, Visiting, page_of
from replydesk_admin.operate.citations import list_documents, replies_citing
from replydesk_admin.operate.gaps import gaps
from replydesk_admin.operate.stats import stats

router = APIRouter()

Days = Annotated[int, Query(ge=1, le=366)]


@router.get("/reports")
def reports(visit: Visiting, days: Days = 30) -> Response:
    since = _since(visit, days)
    totals = stats(visit.desk, since, None)
    calendar = charts.calendar(totals.days, since.date(), days)
    volume, cost = charts.volume(calendar), charts.cost(calendar)
    return visit.page("reports.html", days=days, totals=totals, volume=volume, cost=cost)


@router.get("/gaps")
def unanswered(visit: Visiting, days: Days = 30, page: Page = 1) -> Response:
    return visit.page("gaps.html", days=days, found=page_of(gaps(visit.desk, _since(visit, days), None), page))


@router.get("/documents")
def documents(visit: Visiting) -> Response:
    return visit.page("documents.html", documents=list_documents(visit.desk))


@router.get("/citations")
def citations(visit: Visiting, document: str, days: Days = 30, page: Page = 1) -> Response:
    current = next((each for each in list_documents(visit.desk) if each.document == document), None)
    found = page_of(replies_citing(visit.desk, document, _since(visit, days)), page)
    return visit.page("citations.html", document=document, current=current, days=days, found=found)


def _since(visit: Visit, days: int) -> datetime:
    """Whole UTC days, the last of them today."""
    return datetime.combine(visit.desk.now().astimezone(UTC).date() - timedelta(days=days - 1), time.min, UTC)
