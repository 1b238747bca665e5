"""The list of set-aside mail (spam, viruses and automatic mail), and the page and attachments of one email."""

from urllib.parse import quote

from fastapi import APIRouter, Response

from replydesk.domain.errors import NotFound
from replydesk.domain.message import Attachment
from replydesk.domain.run import Run, RunStatus
from replydesk.mail.composing import File
from replydesk.mail.files.finding import is_picture
from replydesk.store.bucket import Missing
from replydesk.threads.attachments import files_of
from replydesk.threads.transcript import turn_of
from replydesk_admin.console.api import Page
from replydesk_admin.console.console_request import ConsoleRequest, CurrentRequest, redirect
from replydesk_admin.console.formatting import replace_unsafe_characters
from replydesk_admin.operate import aside, emails

router = APIRouter()


# The image types that browsers can display and that cannot contain a script, as SVG can.
_INLINE_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/bmp")
_MAX_FILES = 30


@router.get("/aside")
def list_set_aside(request: CurrentRequest, search: str = "", page: Page = 1) -> Response:
    return request.render(
        "aside.html", found=request.paginate(aside.search_aside(request.services, search), page), search=search
    )


@router.get("/emails/{email_id}")
def show_email(request: CurrentRequest, email_id: str) -> Response:
    """Shows one email, or redirects to its place in a thread if it has joined one."""
    services, local_pages = request.services, request.site.local_pages
    if local_pages and local_pages.awaits_intake(email_id):
        return request.render("email.html", email=None)
    run = emails.find_run(services, email_id)
    thread = services.threads.of(run)
    if thread and (run.email_id in {*thread.emails, *thread.staff_emails} or services.contexts.of(run).staff_reply):
        return redirect(f"/threads/{thread.thread_id}#email-{run.email_id}")
    context = aside.read_aside(run, services)
    return request.render(
        "email.html",
        email=emails.email_detail(run, services),
        turn=turn_of(run.event, context),
        thread=thread,
        aside=run.status is RunStatus.ASIDE,
        caution=aside.reply_warning(context.email),
    )


@router.get("/emails/{email_id}/files")
def list_attachments(request: CurrentRequest, email_id: str, sent: bool = False) -> Response:
    """Returns the HTML fragment that links an email's attachments.

    This is a separate request, because otherwise a thread's page would read every raw email at each refresh. With
    `sent`, it links the files of staff's reply instead, since an edited draft has the id of the email that it answers.
    """
    run = emails.find_run(request.services, email_id)
    if (stored := _sent_files(request, run, sent)) is not None:
        found = [(each.name, False) for each in stored]
    else:
        found = [(each.name, _is_inline_image(each)) for each in _files(request, run)]
    return request.render_offline("files.html", 200, email_id=run.email_id, files=found, sent=sent)


@router.get("/emails/{email_id}/files/{number}")
def get_attachment(request: CurrentRequest, email_id: str, number: int, sent: bool = False) -> Response:
    run = emails.find_run(request.services, email_id)
    if (stored := _sent_files(request, run, sent)) is not None:
        if not 1 <= number <= len(stored):
            raise NotFound("That reply has no such file.")
        try:
            return _download(
                stored[number - 1].name, request.services.contexts.read_file(run.email_id, stored[number - 1])
            )
        except Missing:
            raise NotFound("That file is no longer stored.") from None
    found = dict(enumerate(_files(request, run), 1)).get(number)
    if found is None:
        raise NotFound("That email has no such file.")
    if _is_inline_image(found):
        return Response(found.data, media_type=found.type)
    return _download(found.name, found.data)


@router.post("/emails/{email_id}/retry")
def retry_email(request: CurrentRequest, email_id: str) -> Response:
    run = emails.find_run(request.services, email_id)
    aside.retry(request.services, run.email_id, request.person)
    return redirect(f"/emails/{run.email_id}")


def _download(name: str, data: bytes) -> Response:
    saved_as = f"attachment; filename*=UTF-8''{quote(replace_unsafe_characters(name)[-100:], safe='')}"
    return Response(data, media_type="application/octet-stream", headers={"Content-Disposition": saved_as})


def _sent_files(request: ConsoleRequest, run: Run, sent: bool) -> tuple[Attachment, ...] | None:
    """The files of a reply that replydesk sent for staff, or None if those of the raw mail are meant.

    A reply that staff sent from their own mail program has its files in the raw mail, as a customer's email does.
    """
    context = request.services.contexts.of(run)
    if context.staff_reply and (sent or not context.unanswered):
        return context.staff_reply.files
    return () if sent and context.unanswered else None


def _files(request: ConsoleRequest, run: Run) -> list[File]:
    return files_of(run, request.services.contexts.of(run).email, request.services)[:_MAX_FILES]


def _is_inline_image(file: File) -> bool:
    """Says whether a browser may display the file. Its bytes must be an image, whatever its sender called it."""
    return is_picture(file) and file.type in _INLINE_IMAGE_TYPES
