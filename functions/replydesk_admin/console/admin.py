"""The admin page and the admin JSON routes: pause, roll back, export, erase and read the audit log.

These routes do not check the role themselves. `auditing` requires an admin for every path under their prefixes.
"""

import io
from itertools import islice
from urllib.parse import quote

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from replydesk.domain.errors import NotFound, UserError
from replydesk_admin.console import api, auditing
from replydesk_admin.console.console_request import ConsoleRequest, CurrentRequest, FormField, redirect
from replydesk_admin.console.errors import http_status
from replydesk_admin.operate import access, audit, customers, export, releases, views
from replydesk_admin.operate.actions import actions_by_email
from replydesk_admin.operate.customer_data import CustomerData, customer_address, find_customer_data
from replydesk_admin.operate.paging import page_of

_MAX_RELEASES_SHOWN = 10
_MAX_THREADS_AUDITED = 50


class Pause(BaseModel):
    paused: bool


class Rollback(api.RequestBody):
    release: str | None = Field(None, description="By default, the one that was live before.", examples=[None])


class Customer(api.RequestBody):
    address: str = Field(examples=["ana@customer.example"])


api_router = api.json_router("/api/admin")

router = APIRouter(prefix="/admin")


@api_router.post("/pause")
def pause(request: CurrentRequest) -> Pause:
    """For admins. Stop all automatic mail to customers."""
    request.services.flags.set_paused(True)
    return Pause(paused=True)


@api_router.post("/resume")
def resume(request: CurrentRequest) -> Pause:
    """For admins. Send automatic replies again."""
    request.services.flags.set_paused(False)
    return Pause(paused=False)


@api_router.post("/rollback", status_code=202)
def roll_back(request: CurrentRequest, wanted: Rollback) -> Rollback:
    """For admins. Queue a return to an earlier release. Saved answers and the console's settings stay as they are."""
    release = releases.request_rollback(request.services, wanted.release)
    request.add_to_audit(release)
    return Rollback(release=release)


@api_router.post("/export", response_class=Response, responses={200: {"content": {"application/zip": {}}}})
def export_customer(request: CurrentRequest, customer: Customer) -> Response:
    """For admins. A zip of a customer's threads, drafts and raw mail."""
    return _zip_response(request, _find_and_audit(request, customer.address), "customer")


@api_router.post("/erase")
def erase_customer(request: CurrentRequest, customer: Customer) -> views.CustomerDataSummary:
    """For admins. Delete all that is stored about a customer. It cannot be undone, and it is safe to repeat."""
    customer_data = _find_and_audit(request, customer.address)
    customers.erase(request.services, customer_data)
    if request.site.local_pages:
        request.site.local_pages.forget_erased()
    return customer_data.summary()


@api_router.get("/audit")
def list_audit(
    request: CurrentRequest, period: api.Period, limit: api.Limit = 50, page: api.Page = 1
) -> list[audit.AuditEntry]:
    """For admins. Who did what, newest first."""
    return page_of(audit.list_entries(request.services, *period), page, limit).rows


@router.get("")
def show_admin(request: CurrentRequest) -> Response:
    return _render_admin(request)


@router.get("/audit")
def show_audit_log(request: CurrentRequest, period: api.Period, page: api.Page = 1) -> Response:
    found = request.paginate(audit.list_entries(request.services, *period), page)
    # The log stores no customer's data, so the calls that were approved or rejected are read from their emails.
    decided = {name for each in found.rows if {"approve", "reject"} & {*each.about} for name in each.about}
    calls = actions_by_email(request.services, decided - {*auditing.ACTIONS})
    return request.render("audit.html", found=found, period=period, choices=auditing.ACTIONS, calls=calls)


@router.post("/pause")
def submit_pause(request: CurrentRequest) -> Response:
    pause(request)
    return redirect("/admin")


@router.post("/resume")
def submit_resume(request: CurrentRequest) -> Response:
    resume(request)
    return redirect("/admin", done="resume")


@router.post("/rollback")
def submit_rollback(request: CurrentRequest, release: FormField) -> Response:
    try:
        roll_back(request, Rollback(release=release))
    except UserError as error:
        return _render_admin(request, error)
    return redirect("/admin", done="rollback")


@router.post("/export")
def submit_export(request: CurrentRequest, address: FormField = "") -> Response:
    try:
        customer_data = _find_and_audit(request, address)
        if not (customer_data.anything or customer_data.kept):
            raise NotFound(f"Nothing is stored about {customer_data.address}. Check the spelling.")
        return _zip_response(request, customer_data, customer_data.address)
    except UserError as error:
        return _render_admin(request, error)


@router.post("/erase")
def submit_erase(request: CurrentRequest, address: FormField = "", again: FormField = "") -> Response:
    try:
        if customer_address(address) != customer_address(again):
            raise UserError("The two addresses differ, so nothing was erased.")
        return _render_admin(request, erased=erase_customer(request, Customer(address=address)))
    except UserError as error:
        return _render_admin(request, error)


def _find_and_audit(request: ConsoleRequest, address: str) -> CustomerData:
    """Finds what is stored about a customer, and adds their thread ids to this request's audit entry."""
    customer_data = find_customer_data(request.services, address)
    request.add_to_audit(*(thread.thread_id for thread in customer_data.threads[:_MAX_THREADS_AUDITED]))
    return customer_data


def _zip_response(request: ConsoleRequest, customer_data: CustomerData, name: str) -> Response:
    archive = io.BytesIO()
    files = export.with_customer_json(
        export.build_export(request.services, customer_data), export.mail_files(request.services, customer_data)
    )
    export.write_zip(archive, files, request.site.max_file_bytes)
    saved_as = {"Content-Disposition": f'attachment; filename="{quote(name, safe="@+")}.zip"'}
    return Response(archive.getvalue(), media_type="application/zip", headers=saved_as)


def _render_admin(
    request: ConsoleRequest, error: UserError | None = None, erased: views.CustomerDataSummary | None = None
) -> Response:
    return request.render(
        "admin.html",
        http_status(error),
        problem=error and str(error),
        erased=erased,
        releases=list(islice(releases.list_publishes(request.services), _MAX_RELEASES_SHOWN)),
        tokens=list(access.list_tokens(request.services)),
    )
