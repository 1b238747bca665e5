"""Saved answers. A change is stored at once, and the publish function then builds the release that holds it."""

import secrets
from datetime import datetime

from replydesk.domain.chores import AnswersChanged
from replydesk.domain.errors import Conflict, NotFound, UserError
from replydesk.domain.record import Frozen
from replydesk.domain.saved_answers import SavedAnswer
from replydesk.runtime.desk import Desk
from replydesk_admin.library import inputs, links

LONGEST = {"question": 300, "answer": 4000}


class AnswerView(Frozen):
    answer_id: str
    document: str
    """The path under which replies cite it."""
    question: str
    answer: str
    url: str | None
    by: str
    saved_at: datetime
    version: int
    live: bool
    """Whether the live release holds this version."""


def list_answers(desk: Desk) -> list[AnswerView]:
    """The last saved first."""
    saved, live = inputs.answers(desk, inputs.current_answers(desk)), _live(desk)
    return [_view(each, live) for each in sorted(saved, key=lambda each: each.saved_at, reverse=True)]


def find_answer(desk: Desk, answer_id: str) -> AnswerView:
    saved = {each.answer_id: each for each in inputs.answers(desk, inputs.current_answers(desk))}
    return _view(_find(saved, answer_id), _live(desk))


def add_answer(desk: Desk, question: str, answer: str, person: str, url: str | None = None) -> AnswerView:
    new = SavedAnswer.model_validate(
        {"answer_id": secrets.token_hex(4), "by": person, "saved_at": desk.now()} | _fields(question, answer, url)
    )
    return _queued(inputs.change_answers(desk, lambda saved: saved.setdefault(new.answer_id, new)), desk)


def edit_answer(
    desk: Desk,
    answer_id: str,
    person: str,
    question: str | None = None,
    answer: str | None = None,
    url: str | None = None,
    version: int | None = None,
) -> AnswerView:
    """Changes the fields that are given. With the `version` that the person saw, it never overwrites a later one."""
    if not (fields := _fields(question, answer, url)):
        raise UserError("There is nothing to change. Give a question, an answer or a link.")

    def edit(saved: dict[str, SavedAnswer]) -> SavedAnswer:
        old = _find(saved, answer_id)
        if version not in (None, old.version):
            raise Conflict(f"{old.by} has changed this answer since you opened it. Read theirs, then edit it again.")
        stamp = {"by": person, "saved_at": desk.now(), "version": old.version + 1}
        saved[old.answer_id] = old.model_copy(update=fields | stamp)
        return saved[old.answer_id]

    return _queued(inputs.change_answers(desk, edit), desk)


def remove_answer(desk: Desk, answer_id: str) -> AnswerView:
    return _queued(inputs.change_answers(desk, lambda saved: saved.pop(_find(saved, answer_id).answer_id)), desk)


def _find(saved: dict[str, SavedAnswer], answer_id: str) -> SavedAnswer:
    if found := saved.get(answer_id.strip().lower().removeprefix("answers/")):
        return found
    raise NotFound(f"No saved answer {answer_id!r}. `replydesk answers list` shows them.")


def _fields(question: str | None, answer: str | None, url: str | None) -> dict[str, object]:
    fields: dict[str, object] = {}
    for name, typed in (("question", question and " ".join(question.split())), ("answer", answer)):
        if typed is None:
            continue
        fields[name] = text = "\n".join(typed.encode(errors="replace").decode().splitlines()).strip()
        if not text:
            raise UserError(f"The {name} is empty. Write one.")
        if len(text) > LONGEST[name]:
            raise UserError(f"The {name} has {len(text)} characters, and the limit is {LONGEST[name]}. Shorten it.")
    if url is not None:
        fields["url"] = links.public(url)
        if url.strip() and not fields["url"]:
            raise UserError(f"A customer could not open {url!r}. Give a full https:// address.")
    return fields


def _queued(saved: SavedAnswer, desk: Desk) -> AnswerView:
    desk.queues.send(AnswersChanged())
    return _view(saved, _live(desk))


def _live(desk: Desk) -> set[SavedAnswer]:
    release = desk.releases.live()
    return set(inputs.answers(desk, release.manifest.built_from.answers if release else None))


def _view(saved: SavedAnswer, live: set[SavedAnswer]) -> AnswerView:
    return AnswerView(**dict(saved), document=saved.document, live=saved in live)
