"""The pages and JSON routes for incidents. All staff may read them. Only an admin may change one, because its message
overrides every document, and its all-clear mails many people.

The docstrings of the JSON routes are shown to users on the `/docs` page.
"""

from contextlib import suppress
from datetime import timedelta
from itertools import chain
from typing import Annotated

from fastapi import APIRouter, Depends, Form, HTTPException, Request, Response
from pydantic import Field

from replydesk.domain.errors import DatabaseUnavailable, NotFound, UserError
from replydesk.domain.incidents import DEFAULT_HOURS, MAX_ABOUT, MAX_TEXT, AllClearStatus
from replydesk.runtime.services import Services
from replydesk_admin.console.api import Limit, Page, RequestBody, json_router
from replydesk_admin.console.console_request import ConsoleRequest, CurrentRequest, FormField, redirect
from replydesk_admin.console.errors import http_status
from replydesk_admin.operate import incident_suggestions, incidents
from replydesk_admin.operate.incident_suggestions import IncidentSuggestion
from replydesk_admin.operate.incidents import IncidentSummary, IncidentThread
from replydesk_admin.operate.paging import page_of

_PATH = "/automation/incidents"
_INCIDENTS_PER_PAGE = 15
_FAILURES_SHOWN_FOR = timedelta(days=1)
_FORM = {
    "max_about": MAX_ABOUT,
    "max_text": MAX_TEXT,
    "needs_model": incidents.NEEDS_MODEL,
    "durations": {1: "1 hour", 4: "4 hours", 12: "12 hours", 24: "24 hours", 72: "3 days", 168: "7 days"},
}


def _only_admins_change(request: Request) -> None:
    if request.method != "GET" and request.state.person.role != "admin":
        raise HTTPException(403, "Only an admin may open, change or resolve an incident.")


router = APIRouter(prefix=_PATH, dependencies=[Depends(_only_admins_change)])
api_router = json_router("/api")
api_router.dependencies.append(Depends(_only_admins_change))


def inbox_notices(request: ConsoleRequest) -> dict[str, object]:
    """The values for `incident_notices.html`, at the top of the inbox.

    A database server that is down takes seconds to say so, so with one the browser fetches the suggestions afterwards.
    """
    store, now = request.services.incidents, request.services.now()
    lately = (each.incident for each in store.recently_resolved(now - _FAILURES_SHOWN_FOR) if each.all_clear)
    return {
        "now": now,
        "unresolved": store.get_open().incidents,
        "failing": [each for each in lately if any(store.customer_keys(each.incident_id, "failed"))],
        "suggested": _suggestions(request.services) if request.site.local_pages else None,
    }


@router.get("")
def show_list(request: CurrentRequest, about: str = "", text: str = "", page: Page = 1) -> Response:
    return _render_list(request, {"about": about, "text": text, "hours": DEFAULT_HOURS}, page)


@router.post("")
def open_from_form(
    request: CurrentRequest,
    about: FormField = "",
    text: FormField = "",
    hours: Annotated[float, Form()] = DEFAULT_HOURS,
) -> Response:
    try:
        opened = incidents.open_incident(request.services, about, text, request.person, hours)
    except UserError as error:
        return _render_list(request, {"about": about, "text": text, "hours": hours}, error=error)
    request.add_to_audit(opened.incident_id)
    return redirect(f"{_PATH}/{opened.incident_id}")


@router.get("/suggestions")
def show_suggestions(request: CurrentRequest) -> Response:
    """Returns the HTML fragment that suggests incidents at the top of the inbox."""
    return request.render_offline("incident_suggestions.html", 200, suggested=_suggestions(request.services))


@router.post("/suggestions/dismiss")
def dismiss_suggestion(request: CurrentRequest, topic: FormField = "") -> Response:
    incident_suggestions.dismiss(request.services, topic)
    return redirect("/", done="dismissed")


@router.get("/{incident_id}")
def show_one(
    request: CurrentRequest, incident_id: str, status: AllClearStatus | None = None, page: Page = 1
) -> Response:
    return _render_one(request, incident_id, {}, status=status, page=page)


@router.post("/{incident_id}/update")
def update_from_form(
    request: CurrentRequest, incident_id: str, about: FormField = "", text: FormField = ""
) -> Response:
    try:
        incidents.update_incident(request.services, incident_id, about, text)
    except UserError as error:
        return _render_one(request, incident_id, {"about": about, "text": text}, error)
    return redirect(f"{_PATH}/{incident_id}", done="incident_updated")


@router.post("/{incident_id}/extend")
def extend_from_form(request: CurrentRequest, incident_id: str, hours: Annotated[float, Form()]) -> Response:
    try:
        incidents.update_incident(request.services, incident_id, hours=hours)
    except UserError as error:
        return _render_one(request, incident_id, {}, error)
    return redirect(f"{_PATH}/{incident_id}", done="incident_updated")


@router.get("/{incident_id}/resolve")
def confirm_resolving(request: CurrentRequest, incident_id: str) -> Response:
    """Says how many people will be mailed, and asks for the all-clear."""
    return _render_resolving(request, incident_id, "")


@router.post("/{incident_id}/resolve")
def resolve_from_form(
    request: CurrentRequest, incident_id: str, text: FormField = "", no_mail: Annotated[bool, Form()] = False
) -> Response:
    try:
        incidents.resolve_incident(request.services, incident_id, request.person, None if no_mail else text)
    except NotFound:
        raise
    except UserError as error:
        return _render_resolving(request, incident_id, text, error)
    return redirect(f"{_PATH}/{incident_id}", saved=f"all-clear:{incident_id}")


@router.post("/{incident_id}/retry")
def retry_from_form(request: CurrentRequest, incident_id: str) -> Response:
    incidents.retry_all_clear(request.services, incident_id)
    return redirect(f"{_PATH}/{incident_id}", done="all_clear_retried")


def _suggestions(services: Services) -> list[IncidentSuggestion]:
    with suppress(DatabaseUnavailable):
        return incident_suggestions.suggest_incidents(services)
    return []


def _render(request: ConsoleRequest, template: str, error: UserError | None, **values: object) -> Response:
    return request.render(template, http_status(error), problem=error and str(error), **_FORM, **values)


def _render_list(
    request: ConsoleRequest, form: dict[str, object], page: int = 1, error: UserError | None = None
) -> Response:
    found = request.paginate(incidents.list_incidents(request.services), page, _INCIDENTS_PER_PAGE)
    return _render(request, "incidents.html", error, found=found, form=form)


def _render_one(
    request: ConsoleRequest,
    incident_id: str,
    typed: dict[str, str],
    error: UserError | None = None,
    status: AllClearStatus | None = None,
    page: int = 1,
) -> Response:
    incident = incidents.show_incident(request.services, incident_id)
    found = request.paginate(incidents.list_threads(request.services, incident_id, status), page)
    values = {"incident": incident, "found": found, "status": status, "typed": typed, "problems": incidents.PROBLEMS}
    return _render(request, "incident.html", error, **values)


def _render_resolving(request: ConsoleRequest, incident_id: str, text: str, error: UserError | None = None) -> Response:
    incident = incidents.show_incident(request.services, incident_id)
    if incident.status == "resolved":
        return _render_one(request, incident_id, {}, error) if error else redirect(f"{_PATH}/{incident_id}")
    mailed, consequence = incidents.describe_mailing(request.services, incident_id)
    values = {"incident": incident, "text": text, "mailed": mailed, "consequence": consequence}
    return _render(request, "incident_resolve.html", error, **values)


class NewIncident(RequestBody):
    about: str = Field(description="What is wrong. Customers do not see it.", examples=["Sync fails or hangs"])
    text: str = Field(description="What to tell customers.", examples=["Sync is down. We will write when it is back."])
    hours: float = DEFAULT_HOURS


class IncidentChanges(RequestBody):
    about: str | None = None
    text: str | None = Field(None, examples=["Sync should be back by 16:00 UTC."])
    hours: float | None = Field(None, description="For how long from now the message is given.")


class IncidentEnding(RequestBody):
    text: str | None = Field(description="The all-clear. Null to mail nobody.", examples=["Sync is working again."])


@api_router.get("/incidents")
def list_incidents(request: CurrentRequest, limit: Limit = 50, page: Page = 1) -> list[IncidentSummary]:
    """The incidents that are not resolved, and then past ones, each newest first."""
    return page_of(incidents.list_incidents(request.services), page, limit).rows


@api_router.post("/incidents", status_code=201)
def open_incident(request: CurrentRequest, new: NewIncident) -> IncidentSummary:
    """Open an incident, as an admin. The same request again returns the same one."""
    opened = incidents.open_incident(request.services, new.about, new.text, request.person, new.hours)
    request.add_to_audit(opened.incident_id)
    return opened


@api_router.get("/incidents/suggestions")
def list_incident_suggestions(request: CurrentRequest) -> list[IncidentSuggestion]:
    """The topics that far more customers than usual wrote about in the last hour, and that no incident covers."""
    return incident_suggestions.suggest_incidents(request.services)


@api_router.get("/incidents/{incident_id}")
def show_incident(request: CurrentRequest, incident_id: str) -> IncidentSummary:
    """An incident, and how far its all-clear has got."""
    return incidents.show_incident(request.services, incident_id)


@api_router.get("/incidents/{incident_id}/threads")
def list_incident_threads(
    request: CurrentRequest, incident_id: str, status: AllClearStatus | None = None, limit: Limit = 50, page: Page = 1
) -> list[IncidentThread]:
    """An incident's threads. `limit` counts customers, and `status` picks them by their all-clear."""
    return list(chain(*page_of(incidents.list_threads(request.services, incident_id, status), page, limit).rows))


@api_router.post("/incidents/{incident_id}/update")
def update_incident(request: CurrentRequest, incident_id: str, changes: IncidentChanges) -> IncidentSummary:
    """Change an incident's message or extend it, as an admin."""
    return incidents.update_incident(request.services, incident_id, changes.about, changes.text, changes.hours)


@api_router.post("/incidents/{incident_id}/resolve", status_code=202)
def resolve_incident(request: CurrentRequest, incident_id: str, ending: IncidentEnding) -> IncidentSummary:
    """End an incident and queue one all-clear for each customer, as an admin. A repeat mails nobody twice."""
    return incidents.resolve_incident(request.services, incident_id, request.person, ending.text)


@api_router.post("/incidents/{incident_id}/retry", status_code=202)
def retry_all_clear(request: CurrentRequest, incident_id: str) -> IncidentSummary:
    """Queue the all-clear again for the customers whose mail SES refused, as an admin."""
    return incidents.retry_all_clear(request.services, incident_id)
