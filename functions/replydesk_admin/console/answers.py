"""The pages on which staff fix a wrong answer: saved answers, suggested answers and reruns of an email."""

from itertools import islice
from typing import Annotated

from fastapi import APIRouter, Form, Response

from replydesk.domain.context import Draft, Turn
from replydesk.domain.errors import Conflict, NotFound, UserError
from replydesk.domain.run import Run
from replydesk.domain.text import fold_case_and_accents
from replydesk.threads.transcript import turn_of
from replydesk_admin.console.api import Page
from replydesk_admin.console.console_request import ConsoleRequest, CurrentRequest, FormField, redirect
from replydesk_admin.console.errors import http_status
from replydesk_admin.operate import answers, citations, reruns, suggestions
from replydesk_admin.operate.emails import find_run, question_in

router = APIRouter()


_MAX_SUGGESTIONS_SHOWN = 3
_MAX_PICKER_ROWS = 5


@router.get("/answers")
def list_answers(request: CurrentRequest, search: str = "", page: Page = 1) -> Response:
    suggested = (
        [] if search.strip() else list(islice(suggestions.list_suggestions(request.services), _MAX_SUGGESTIONS_SHOWN))
    )
    found = request.paginate(_search_answers(request, search), page)
    publication = answers.publication_status(request.services)
    return request.render("answers.html", found=found, search=search, suggestions=suggested, publication=publication)


@router.get("/answers/picks")
def pick_answers(request: CurrentRequest, search: str = "") -> Response:
    """Returns the HTML fragment that lists matching saved answers under a reply box."""
    return request.render_offline(
        "answer_picker.html", 200, found=_search_answers(request, search)[:_MAX_PICKER_ROWS], search=search
    )


@router.post("/suggestions/{email_id}/accept")
def accept_suggestion(
    request: CurrentRequest, email_id: str, question: FormField = "", answer: FormField = ""
) -> Response:
    suggestions.accept(request.services, email_id, request.person, question, answer)
    return _redirect_after_save(request, email_id, "")


@router.post("/suggestions/{email_id}/dismiss")
def dismiss_suggestion(request: CurrentRequest, email_id: str) -> Response:
    suggestions.dismiss(request.services, email_id)
    return redirect("/answers", done="dismissed", saved=f"question:{email_id} answer:{email_id}")


@router.get("/answers/new")
def show_new_answer_form(request: CurrentRequest, email: str = "", separate: bool = False, text: str = "") -> Response:
    """Shows the form for a new saved answer, with the question filled in from `email` if that is given.

    If the reply that was sent cited a saved answer, this redirects to that answer's form instead, so that the better
    answer replaces it. Pass `separate` to write a new one anyway. `text` fills in the answer.
    """
    question = (
        question_in(find_run(request.services, email), request.services)[: answers.MAX_LENGTHS["question"]]
        if email
        else ""
    )
    if not separate and (cited := _cited_answers(request, email)):
        return redirect(f"/answers/{cited[0][0].answer_id}", email=email)
    return _render_form(request, None, {"question": question, "answer": text, "url": ""}, email)


@router.post("/answers/new")
def add_answer(
    request: CurrentRequest,
    question: FormField = "",
    answer: FormField = "",
    url: FormField = "",
    email: str = "",
    separate: bool = False,
) -> Response:
    """Saves a new answer. If one already covers the question, replaces it or asks staff to read it first."""
    typed, cited = (
        {"question": question, "answer": answer, "url": url},
        [] if separate else _cited_answers(request, email),
    )
    if len(cited) == 1 and (old := cited[0][0]).answer == cited[0][1]:
        # The saved answer has not changed since the reply cited it, so staff have seen the text that they replace.
        request.add_to_audit(old.answer_id)
        return edit_answer(request, old.answer_id, old.version, question, answer, url or old.url or "", email)
    if existing := cited[0][0] if cited else answers.find_answer_to(request.services, question):
        conflict = Conflict(f"{existing.by} has already saved an answer to this. Read it, then save to replace it.")
        return _render_form(request, existing, typed, email, conflict)
    try:
        request.add_to_audit(answers.add_answer(request.services, question, answer, request.person, url).answer_id)
    except UserError as error:
        return _render_form(request, None, typed, email, error)
    return _redirect_after_save(request, f"new{email}", email)


@router.get("/answers/{answer_id}")
def show_answer_form(request: CurrentRequest, answer_id: str, email: str = "") -> Response:
    old = answers.find_answer(request.services, answer_id)
    return _render_form(request, old, _form_values(old), email)


@router.post("/answers/{answer_id}")
def edit_answer(
    request: CurrentRequest,
    answer_id: str,
    version: Annotated[int, Form()],
    question: FormField = "",
    answer: FormField = "",
    url: FormField = "",
    email: str = "",
) -> Response:
    typed = {"question": question, "answer": answer, "url": url}
    try:
        answers.find_answer(request.services, answer_id)
    except NotFound:
        return _render_form(
            request, None, typed, email, NotFound("That answer has been removed. Save yours as a new one.")
        )
    try:
        answers.edit_answer(request.services, answer_id, request.person, question, answer, url, version)
    except UserError as error:
        # After a conflict the form shows the colleague's text, so its next save may replace their version. After any
        # other error the form keeps the version that it had.
        seen = None if isinstance(error, Conflict) else version
        return _render_form(request, answers.find_answer(request.services, answer_id), typed, email, error, seen)
    return _redirect_after_save(request, answer_id, email)


@router.post("/answers/{answer_id}/remove")
def remove_answer(request: CurrentRequest, answer_id: str, version: Annotated[int | None, Form()] = None) -> Response:
    try:
        answers.remove_answer(request.services, answer_id, version)
    except Conflict as conflict:
        old = answers.find_answer(request.services, answer_id)
        return _render_form(request, old, _form_values(old), "", conflict)
    return redirect("/answers", done="removed")


@router.get("/emails/{email_id}/rerun")
def show_rerun(request: CurrentRequest, email_id: str) -> Response:
    """Shows an email's original draft beside the draft from its last rerun."""
    run = find_run(request.services, email_id)
    compared = reruns.last_rerun(run, request.services)
    outdated = compared and compared.new and compared.new.release != request.services.flags.live_release()
    state = {
        "publication": answers.publication_status(request.services),
        "outdated": outdated,
        "asked": _question_and_draft(run, request),
    }
    return request.render("rerun.html", email_id=run.email_id, rerun=compared, **state)


@router.post("/emails/{email_id}/rerun")
def start_rerun(request: CurrentRequest, email_id: str) -> Response:
    return redirect(f"/emails/{reruns.rerun(request.services, email_id, request.person).email_id}/rerun")


def _question_and_draft(run: Run, request: ConsoleRequest) -> tuple[Turn, Draft | None]:
    """Returns the customer's message and the agent's draft, for `original_email.html`."""
    context = request.services.contexts.of(run)
    return turn_of(run.event, context), context.draft


def _cited_answers(request: ConsoleRequest, email: str) -> list[tuple[answers.AnswerView, str]]:
    """Returns the saved answers that an email's sent reply cited, each with its text at the time of the citation."""
    return citations.cited_saved_answers(request.services, find_run(request.services, email)) if email else []


def _form_values(saved: answers.AnswerView) -> dict[str, str]:
    return {"question": saved.question, "answer": saved.answer, "url": saved.url or ""}


def _search_answers(request: ConsoleRequest, search: str) -> list[answers.AnswerView]:
    words = fold_case_and_accents(search).split()
    saved = (
        (each, fold_case_and_accents(f"{each.question} {each.answer}"))
        for each in answers.list_answers(request.services)
    )
    return [each for each, text in saved if all(word in text for word in words)]


def _redirect_after_save(request: ConsoleRequest, name: str, email: str) -> Response:
    """Redirects to the email's rerun page, or else to the list. `name` identifies the form's autosaved text."""
    next_path = f"/emails/{find_run(request.services, email).email_id}/rerun" if email else "/answers"
    return redirect(next_path, done="saved", saved=f"question:{name} answer:{name} url:{name}")


def _render_form(
    request: ConsoleRequest,
    old: answers.AnswerView | None,
    form: dict[str, str],
    email: str,
    error: UserError | None = None,
    version: int | None = None,
) -> Response:
    """Renders the saved-answer form. `version` is the version that the text in `form` edits: by default, `old`'s."""
    status = http_status(error)
    notices = {"problem": error and str(error), "theirs": isinstance(error, Conflict)}
    asked = _question_and_draft(find_run(request.services, email), request) if email else None
    others = [each for each, _ in _cited_answers(request, email) if old and each.answer_id != old.answer_id]
    about = {"email": email, "asked": asked, "others": others}
    if old and version is None:
        version = old.version
    return request.render("answer.html", status, old=old, form=form, version=version, **about, **notices)
