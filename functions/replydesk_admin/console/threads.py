"""The list of threads, and one thread as a conversation."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from fastapi import APIRouter, Response

from replydesk.domain.thread import Status
from replydesk_admin.console.api import Page, Period, ThreadAction, act_on_thread
from replydesk_admin.console.site import Visiting, page_of, see
from replydesk_admin.operate import views
from replydesk_admin.operate.threads import Filter, list_threads, show_thread

router = APIRouter()


class Moment(NamedTuple):
    """One place in a conversation. An email that is not in the transcript, such as a thank-you, has no turn."""

    turn: views.Turn | None
    email: views.EmailDetail
    unsent: bool = False
    """Its draft is in no turn."""


@router.get("/")
def threads(
    visit: Visiting,
    period: Period,
    search: str = "",
    status: Status | Literal[""] = "",
    department: str = "",
    customer: str = "",
    page: Page = 1,
) -> Response:
    wanted = Filter(status or None, department or None, customer or None, *period, search=search)
    found = page_of(list_threads(visit.desk, wanted), page)
    return visit.page("threads.html", found=found, wanted=wanted, filtered=wanted != Filter() or page > 1)


@router.get("/threads/{thread_id}")
def thread(visit: Visiting, thread_id: str) -> Response:
    shown = show_thread(visit.desk, thread_id)
    return visit.page("thread.html", thread=shown, moments=list(_conversation(shown)))


@router.post("/threads/{thread_id}/{action}")
def act(visit: Visiting, thread_id: str, action: ThreadAction) -> Response:
    return see(f"/threads/{act_on_thread(visit, thread_id, action).thread_id}?done={action}")


def _conversation(thread: views.ThreadDetail) -> Iterator[Moment]:
    """The transcript in its own order, with each other email placed by the time that it came."""
    turns, emails = thread.transcript, {email.email_id: email for email in thread.emails}
    spoken = {turn.email_id for turn in turns}
    answered = {turn.email_id for turn in turns if turn.is_reply}
    beside = [email for email in emails.values() if email.email_id not in spoken]
    for turn in turns:
        email = emails[turn.email_id]
        while beside and beside[0].received_at < email.received_at:
            yield Moment(None, beside.pop(0))
        yield Moment(turn, email, unsent=bool(email.draft) and email.email_id not in answered)
    yield from (Moment(None, email) for email in beside)
