"""The page and the JSON routes with which staff check replies and save them as `eval` cases."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Response
from pydantic import Field

from replydesk.domain.quantities import percent
from replydesk_admin.console.api import Days, Limit, Page, RequestBody, json_router
from replydesk_admin.console.console_request import CurrentRequest, FormField, redirect
from replydesk_admin.operate import quality, saved_cases
from replydesk_admin.operate.paging import page_of
from replydesk_admin.operate.reports import choose_period

router = APIRouter()
api_router = json_router("/api")

Verdict = Annotated[Literal["right", "wrong"], Form()]
Cursor = Annotated[str, Query(pattern="^[0-9a-f]{0,20}$")]
_PAGE = "/reports/quality"
_CASES_PAGE = f"{_PAGE}/cases"
_CHECKS_ON_A_PAGE = 10


class CheckBody(RequestBody):
    is_right: bool = Field(examples=[False])
    note: str = Field("", examples=["Refunds take 10 days in Norway."])
    sampled: bool = Field(False, description="It came from `/api/quality/sample`, and counts toward the share.")


class CaseBody(RequestBody):
    hand_over: bool = Field(False, description="A person should have had the email.")
    must_say: str = Field("", description="A phrase that a right reply contains.", examples=["10 days"])


@router.get(_PAGE)
def show_quality(request: CurrentRequest, days: Days = 30, after: Cursor = "", page: Page = 1) -> Response:
    """Shows the next reply to check. `after` is the one before it, which was checked or skipped."""
    services, period = request.services, choose_period(request.services, days)
    previous = [(str(run.thread_id), run.email_id) for run in services.runs.get_many([after] if after else [])]
    return request.render(
        "quality.html",
        days=days,
        percent=percent,
        totals=quality.summarize(services, period),
        drawn=next(iter(quality.sample(services, period, after=after)), None),
        previous=next((each for each in quality.read_checks(previous, services) if each.sampled), None),
        found=request.paginate(quality.list_checks(services, period), page, _CHECKS_ON_A_PAGE),
    )


@router.post(f"{_PAGE}/check/{{email_id}}")
def check_sampled(
    request: CurrentRequest, email_id: str, verdict: Verdict, note: FormField = "", days: Days = 30
) -> Response:
    is_right = verdict == "right"
    checked = quality.check(request.services, email_id, request.person, is_right=is_right, note=note, sampled=True)
    return redirect(_PAGE, days=days, after=checked.email_id)


@router.post("/emails/{email_id}/check")
def check_in_thread(request: CurrentRequest, email_id: str, verdict: Verdict, note: FormField = "") -> Response:
    checked = quality.check(request.services, email_id, request.person, is_right=verdict == "right", note=note)
    return redirect(f"/threads/{checked.thread_id}", done="checked")


@router.get(_CASES_PAGE)
def show_cases(request: CurrentRequest, page: Page = 1) -> Response:
    return request.render("cases.html", found=request.paginate(saved_cases.list_cases(request.services), page))


@router.get(f"{_CASES_PAGE}/download")
def download_cases(request: CurrentRequest) -> Response:
    content = saved_cases.cases_file(saved_cases.list_cases(request.services))
    headers = {"Content-Disposition": 'attachment; filename="cases.jsonl"'}
    return Response(content, media_type="application/jsonl", headers=headers)


@router.post("/emails/{email_id}/case")
def save_case_from_page(
    request: CurrentRequest,
    email_id: str,
    expect: Annotated[Literal["reply", "hand_over"], Form()] = "reply",
    must_say: FormField = "",
    back: Literal["thread", "sample", "cases"] = "cases",
    days: Days = 30,
) -> Response:
    hand_over = expect == "hand_over"
    phrase = "" if hand_over else must_say
    saved = saved_cases.save_case(request.services, email_id, hand_over=hand_over, must_say=phrase)
    if back == "sample":
        return redirect(_PAGE, done="case_saved", days=days, after=saved.email_id)
    return redirect(f"/threads/{saved.thread_id}" if back == "thread" else _CASES_PAGE, done="case_saved")


@router.post("/emails/{email_id}/case/remove")
def remove_case_from_page(request: CurrentRequest, email_id: str) -> Response:
    saved_cases.remove_case(request.services, email_id)
    return redirect(_CASES_PAGE, done="case_removed")


@api_router.get("/quality")
def get_quality(request: CurrentRequest, days: Days = 30) -> quality.Quality:
    """The share of sampled replies that staff found right in the last `days` days."""
    return quality.summarize(request.services, choose_period(request.services, days))


@api_router.get("/quality/sample")
def sample_replies(
    request: CurrentRequest, days: Days = 30, size: Annotated[int, Query(ge=1, le=50)] = 5
) -> list[quality.ReplyToCheck]:
    """A random sample of the agent's answers from the last `days` days, without those already checked in one."""
    return quality.sample(request.services, choose_period(request.services, days), size)


@api_router.get("/quality/checks")
def list_checks(
    request: CurrentRequest, days: Days = 30, only_wrong: bool = False, limit: Limit = 50, page: Page = 1
) -> list[quality.CheckedReply]:
    """The checks made in the last `days` days, newest first."""
    found = quality.list_checks(request.services, choose_period(request.services, days), only_wrong=only_wrong)
    return page_of(found, page, limit).rows


@api_router.post("/emails/{email_id}/check")
def check_reply(request: CurrentRequest, email_id: str, body: CheckBody) -> quality.CheckedReply:
    """Mark the reply to this email as right or wrong."""
    return quality.check(request.services, email_id, request.person, **dict(body))


@api_router.get("/cases")
def list_cases(request: CurrentRequest, limit: Limit = 50, page: Page = 1) -> list[saved_cases.SavedCase]:
    """The checked replies that are saved as `eval` cases, newest first."""
    return page_of(saved_cases.list_cases(request.services), page, limit).rows


@api_router.post("/emails/{email_id}/case")
def save_case(request: CurrentRequest, email_id: str, body: CaseBody) -> saved_cases.SavedCase:
    """Save the thread, up to the checked reply to this email, as an `eval` case."""
    return saved_cases.save_case(request.services, email_id, **dict(body))


@api_router.post("/emails/{email_id}/case/remove")
def remove_case(request: CurrentRequest, email_id: str) -> quality.CheckedReply:
    """Stop using a reply as a case. Its check stays."""
    return saved_cases.remove_case(request.services, email_id)
