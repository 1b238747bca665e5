"""Lists and edits saved answers.

A change is stored at once. It goes live when the publish function has built a release that includes it.
"""

import re
import secrets
from datetime import datetime, timedelta

from replydesk.domain.errors import Conflict, NotFound, UserError
from replydesk.domain.record import Frozen
from replydesk.domain.saved_answers import SavedAnswer
from replydesk.domain.tasks import AnswersChanged
from replydesk.domain.text import fold_case_and_accents
from replydesk.runtime.services import Services
from replydesk_admin.ingest import links
from replydesk_admin.operate.typed_text import clean_typed_text

MAX_LENGTHS = {"question": 300, "answer": 4000}
_MAX_PUBLISH_WAIT = timedelta(minutes=20)
"""How long the publish function may take to start before we report a problem. It may have to finish a sync first."""


class AnswerView(Frozen):
    answer_id: str
    document: str
    """The document path under which replies cite this answer."""
    question: str
    answer: str
    url: str | None
    by: str
    saved_at: datetime
    version: int
    live: bool
    """Whether the live release holds this version."""
    problem: str | None = None
    """Why this version is not live, or None if it is live or will be shortly."""


class Publication(Frozen):
    """Whether any change to the saved answers, including a removal, is not live yet, and why."""

    pending: bool = False
    problem: str | None = None


def publication_status(services: Services) -> Publication:
    current, release, now = services.inputs.current_answers(), services.releases.live(), services.now()
    if current == (release.manifest.built_from.answers if release else None):
        return Publication()
    if release is None:
        return Publication(pending=True, problem="There is no release yet. An engineer must publish the first.")
    if (attempt := services.publish_attempts.last("answers")) and attempt.answers == current:
        problem, waits_since = attempt.problem(now), attempt.started_at
    else:
        # A removed answer has no timestamp, so we cannot tell how long a removal has waited.
        unpublished = set(services.inputs.answers(current)) - _live_answers(services)
        problem, waits_since = None, max((each.saved_at for each in unpublished), default=now)
    if problem is None and now - waits_since > _MAX_PUBLISH_WAIT:
        problem = "The publish function has not started on this. Ask an engineer to check its queue and dead letters."
    return Publication(pending=True, problem=problem)


def list_answers(services: Services) -> list[AnswerView]:
    """List the saved answers, most recently saved first."""
    saved = services.inputs.answers(services.inputs.current_answers())
    return _views(sorted(saved, key=lambda each: each.saved_at, reverse=True), services)


def find_answer(services: Services, answer_id: str) -> AnswerView:
    saved = {each.answer_id: each for each in services.inputs.answers(services.inputs.current_answers())}
    return _views([_find(saved, answer_id)], services)[0]


def find_answer_to(services: Services, question: str) -> AnswerView | None:
    """Return the saved answer whose question has the same words as this one, if there is one."""
    words = re.findall(r"\w+", fold_case_and_accents(question))
    same = (
        each for each in list_answers(services) if re.findall(r"\w+", fold_case_and_accents(each.question)) == words
    )
    return next(same, None) if words else None


def add_answer(services: Services, question: str, answer: str, person: str, url: str | None = None) -> AnswerView:
    new = SavedAnswer.model_validate(
        {"answer_id": secrets.token_hex(4), "by": person, "saved_at": services.now()}
        | _checked_fields(question, answer, url)
    )
    return _request_publish(
        services.inputs.change_answers(lambda saved: saved.setdefault(new.answer_id, new)), services
    )


def edit_answer(
    services: Services,
    answer_id: str,
    person: str,
    question: str | None = None,
    answer: str | None = None,
    url: str | None = None,
    version: int | None = None,
) -> AnswerView:
    """Change the fields that are given. With `version`, raise `Conflict` if the answer has been edited since then."""
    if not (fields := _checked_fields(question, answer, url)):
        raise UserError("There is nothing to change. Give a question, an answer or a link.")

    def edit(saved: dict[str, SavedAnswer]) -> SavedAnswer:
        old = _find_at_version(saved, answer_id, version)
        stamp = {"by": person, "saved_at": services.now(), "version": old.version + 1}
        saved[old.answer_id] = old.model_copy(update=fields | stamp)
        return saved[old.answer_id]

    return _request_publish(services.inputs.change_answers(edit), services)


def remove_answer(services: Services, answer_id: str, version: int | None = None) -> AnswerView:
    removed = services.inputs.change_answers(
        lambda saved: saved.pop(_find_at_version(saved, answer_id, version).answer_id)
    )
    return _request_publish(removed, services)


def _find_at_version(saved: dict[str, SavedAnswer], answer_id: str, version: int | None) -> SavedAnswer:
    found = _find(saved, answer_id)
    if version not in (None, found.version):
        raise Conflict(f"{found.by} has changed this answer since you opened it. Read theirs, then try again.")
    return found


def _find(saved: dict[str, SavedAnswer], answer_id: str) -> SavedAnswer:
    if found := saved.get(answer_id.strip().lower().removeprefix("answers/")):
        return found
    raise NotFound(f"No saved answer {answer_id!r}.", hint="`replydesk answers list` shows them.")


def _checked_fields(question: str | None, answer: str | None, url: str | None) -> dict[str, object]:
    """Validate and normalize the fields that were given, and return them by name."""
    fields: dict[str, object] = {}
    for name, typed in (("question", question and " ".join(question.split())), ("answer", answer)):
        if typed is not None:
            fields[name] = clean_typed_text(typed, name, MAX_LENGTHS[name])
    if url is not None:
        fields["url"] = links.public_url(url)
        if url.strip() and not fields["url"]:
            raise UserError(f"A customer could not open {url!r}. Give a full https:// address.")
    return fields


def _request_publish(saved: SavedAnswer, services: Services) -> AnswerView:
    services.queues.send(AnswersChanged())
    return _views([saved], services)[0]


def _live_answers(services: Services) -> set[SavedAnswer]:
    release = services.releases.live()
    return set(services.inputs.answers(release.manifest.built_from.answers if release else None))


def _views(saved: list[SavedAnswer], services: Services) -> list[AnswerView]:
    live = _live_answers(services)
    problem = None if live.issuperset(saved) else publication_status(services).problem
    return [
        AnswerView(**dict(each), document=each.document, live=each in live, problem=None if each in live else problem)
        for each in saved
    ]
