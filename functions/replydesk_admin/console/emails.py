"""The mail that was set aside, and the page of one email. An email that has joined a thread is shown there."""

from fastapi import APIRouter, Response

from replydesk.conversation.transcript import turn_of
from replydesk.domain.run import Shelf
from replydesk_admin.console.api import Page
from replydesk_admin.console.site import Visiting, page_of, see
from replydesk_admin.operate import emails

router = APIRouter()


@router.get("/aside")
def aside(visit: Visiting, page: Page = 1) -> Response:
    found = page_of(emails.list_runs(visit.desk, [Shelf.ASIDE]), page)
    rows = [emails.email_summary(run, visit.desk) for run in found.rows]
    return visit.page("aside.html", found=found._replace(rows=rows))


@router.get("/emails/{email_id}")
def email(visit: Visiting, email_id: str) -> Response:
    desk, trial = visit.desk, visit.site.trial
    if trial and trial.awaits_intake(email_id):
        return visit.page("email.html", email=None)
    run = emails.find_run(desk, email_id)
    thread = desk.threads.of(run)
    if thread and run.email_id in {*thread.emails, *thread.staff_emails}:
        return see(f"/threads/{thread.thread_id}#email-{run.email_id}")
    turn = turn_of(run.event, desk.dossiers.of(run))
    detail = emails.email_detail(run, desk)
    return visit.page("email.html", email=detail, turn=turn, thread=thread, aside=run.shelf is Shelf.ASIDE)


@router.post("/emails/{email_id}/retry")
def retry(visit: Visiting, email_id: str) -> Response:
    run = emails.find_run(visit.desk, email_id)
    emails.retry(visit.desk, run.email_id, visit.site.person)
    return see(f"/emails/{run.email_id}")
