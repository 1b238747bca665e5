"""Saved answers, and trying an email again: how staff mend a wrong answer with no engineer."""

from itertools import islice
from typing import Annotated

from fastapi import APIRouter, Form, Response

from replydesk.conversation.transcript import turn_of
from replydesk.domain.dossier import Draft, Turn
from replydesk.domain.errors import Conflict, UserError
from replydesk.domain.folding import folded
from replydesk.domain.run import Run
from replydesk_admin.console.api import Page
from replydesk_admin.console.failures import status_of
from replydesk_admin.console.site import Visit, Visiting, see
from replydesk_admin.operate import answers, reruns, suggestions
from replydesk_admin.operate.emails import find_run, question_in

router = APIRouter()

Field = Annotated[str, Form()]

_SUGGESTED_AT_ONCE = 3
_PICKS = 5


@router.get("/answers")
def saved(visit: Visiting, search: str = "", page: Page = 1) -> Response:
    suggested = [] if search.strip() else list(islice(suggestions.list_suggestions(visit.desk), _SUGGESTED_AT_ONCE))
    found = visit.rows(_matching(visit, search), page)
    return visit.page("answers.html", found=found, search=search, suggestions=suggested)


@router.get("/answers/picks")
def picks(visit: Visiting, search: str = "") -> Response:
    return visit.bare_page("picks.html", 200, found=_matching(visit, search)[:_PICKS], search=search)


@router.post("/suggestions/{email_id}/accept")
def accept_suggestion(visit: Visiting, email_id: str, question: Field = "", answer: Field = "") -> Response:
    suggestions.accept(visit.desk, email_id, visit.person, question, answer)
    return _saved(visit, email_id, "")


@router.post("/suggestions/{email_id}/dismiss")
def dismiss_suggestion(visit: Visiting, email_id: str) -> Response:
    suggestions.dismiss(visit.desk, email_id)
    return see("/answers", done="dismissed", saved=f"question:{email_id} answer:{email_id}")


@router.get("/answers/new")
def blank(visit: Visiting, email: str = "") -> Response:
    question = question_in(find_run(visit.desk, email), visit.desk) if email else ""
    return _form(visit, None, {"question": question[: answers.LONGEST["question"]], "answer": "", "url": ""}, email)


@router.post("/answers/new")
def add(visit: Visiting, question: Field = "", answer: Field = "", url: Field = "", email: str = "") -> Response:
    try:
        visit.record(answers.add_answer(visit.desk, question, answer, visit.person, url).answer_id)
    except UserError as mistake:
        return _form(visit, None, {"question": question, "answer": answer, "url": url}, email, mistake)
    return _saved(visit, f"new{email}", email)


@router.get("/answers/{answer_id}")
def show(visit: Visiting, answer_id: str, email: str = "") -> Response:
    old = answers.find_answer(visit.desk, answer_id)
    return _form(visit, old, {"question": old.question, "answer": old.answer, "url": old.url or ""}, email)


@router.post("/answers/{answer_id}")
def edit(
    visit: Visiting,
    answer_id: str,
    version: Annotated[int, Form()],
    question: Field = "",
    answer: Field = "",
    url: Field = "",
    email: str = "",
) -> Response:
    try:
        answers.edit_answer(visit.desk, answer_id, visit.person, question, answer, url, version)
    except UserError as mistake:
        typed = {"question": question, "answer": answer, "url": url}
        return _form(visit, answers.find_answer(visit.desk, answer_id), typed, email, mistake)
    return _saved(visit, answer_id, email)


@router.post("/answers/{answer_id}/remove")
def remove(visit: Visiting, answer_id: str) -> Response:
    answers.remove_answer(visit.desk, answer_id)
    return see("/answers", done="removed")


@router.get("/emails/{email_id}/rerun")
def comparison(visit: Visiting, email_id: str) -> Response:
    run = find_run(visit.desk, email_id)
    publishing = any(not each.live for each in answers.list_answers(visit.desk))
    compared = reruns.last_rerun(run, visit.desk)
    outdated = compared and compared.new and compared.new.release != visit.desk.switches.live_release()
    state = {"publishing": publishing, "outdated": outdated, "asked": _asked(run, visit)}
    return visit.page("rerun.html", email_id=run.email_id, rerun=compared, **state)


@router.post("/emails/{email_id}/rerun")
def rerun(visit: Visiting, email_id: str) -> Response:
    return see(f"/emails/{reruns.rerun(visit.desk, email_id, visit.person).email_id}/rerun")


def _asked(run: Run, visit: Visit) -> tuple[Turn, Draft | None]:
    dossier = visit.desk.dossiers.of(run)
    return turn_of(run.event, dossier), dossier.draft


def _matching(visit: Visit, search: str) -> list[answers.AnswerView]:
    words = folded(search).split()
    saved = ((each, folded(f"{each.question} {each.answer}")) for each in answers.list_answers(visit.desk))
    return [each for each, text in saved if all(word in text for word in words)]


def _saved(visit: Visit, name: str, email: str) -> Response:
    onward = f"/emails/{find_run(visit.desk, email).email_id}/rerun" if email else "/answers"
    return see(onward, done="saved", saved=f"question:{name} answer:{name} url:{name}")


def _form(
    visit: Visit, old: answers.AnswerView | None, form: dict[str, str], email: str, mistake: UserError | None = None
) -> Response:
    status = status_of(mistake) if mistake else 200
    notices = {"problem": mistake and str(mistake), "theirs": isinstance(mistake, Conflict)}
    asked = _asked(find_run(visit.desk, email), visit) if email else None
    return visit.page("answer.html", status, old=old, form=form, email=email, asked=asked, **notices)
