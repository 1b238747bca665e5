"""Asks the model for help in a thread: a reply from a staff member's instruction, a summary, or a translation.

The console's role may not call a model, so each `ask_for_` function queues a task, and its `find_` twin returns the
result once it is ready. Nothing is sent, no action is proposed, and the thread does not change.
"""

import re
from datetime import timedelta
from typing import Literal

from pydantic import Field

from replydesk.domain import ids
from replydesk.domain.assistance import FOLDER, INSTRUCTION, Assistance, AssistanceKind, assistance_name, state_of
from replydesk.domain.context import DraftResult, Passage
from replydesk.domain.errors import UserError
from replydesk.domain.outcomes import Reason
from replydesk.domain.tasks import AssistanceDue, InstructionGiven
from replydesk.domain.thread import Thread
from replydesk.mail.cards import mask_cards
from replydesk.mail.rendering import markdown_as_text
from replydesk.runtime.services import Services
from replydesk.tasks.awaited_work import store_work
from replydesk_admin.operate import views
from replydesk_admin.operate.emails import find_run
from replydesk_admin.operate.threads import find_thread
from replydesk_admin.operate.typed_text import clean_typed_text

MAX_INSTRUCTION = 2000
PER_PERSON_PER_HOUR: dict[AssistanceKind, int] = {"draft": 60, "summary": 120, "translation": 120}
MAX_WAIT = timedelta(minutes=10)

_PLURALS = {"draft": "drafts", "summary": "summaries", "translation": "translations"}
_LANGUAGE_TAG = re.compile(r"[a-zA-Z]{2,3}(-[a-zA-Z0-9]{1,8}){0,3}")
_NO_RESULT = DraftResult(reason=Reason.FAULT, note="No answer came back in time.")


class ModelText(views.View):
    """Something that the model wrote for staff. Nobody has sent it."""

    thread_id: str
    kind: AssistanceKind
    status: Literal["none", "working", "ready", "failed"] = Field(
        "none", description="`none` if nobody has asked for it. Ask again while it is `working`."
    )
    text: str | None = Field(None, description="Plain text.")
    objection: str | None = Field(None, description="Why a draft did not pass its checks. Null if it passed.")
    error: str | None = Field(None, description="Why there is no text, if it `failed`.")
    instruction: str | None = None
    language: str | None = None
    citations: list[Passage] = Field([], description="What a draft rests on, beside the instruction.")
    outdated: bool = Field(False, description="A message has been added to the thread since the draft was asked for.")
    by: str | None = None
    asked_at: views.Time | None = None
    tokens_in: int = 0
    tokens_out: int = 0


def ask_for_draft(services: Services, thread_id: str, instruction: str, person: str) -> ModelText:
    """Queue a reply that says what the instruction decides. It replaces this person's earlier one in the thread."""
    instruction = mask_cards(clean_typed_text(instruction, "instruction", MAX_INSTRUCTION))
    thread = find_thread(services, thread_id)
    return _ask("draft", thread, _first_email(thread), person, services, instruction=instruction)


def find_draft(services: Services, thread_id: str, person: str) -> ModelText:
    """This person's latest instructed draft in the thread."""
    thread = find_thread(services, thread_id)
    return _find("draft", thread, _first_email(thread), services, person=person)


def ask_for_summary(services: Services, thread_id: str, language: str, person: str) -> ModelText:
    """Queue a summary, unless the thread as it is now has one, or one is on its way."""
    thread = find_thread(services, thread_id)
    return _ask_once("summary", thread, _first_email(thread), language, person, services)


def find_summary(services: Services, thread_id: str, language: str) -> ModelText:
    thread = find_thread(services, thread_id)
    return _find("summary", thread, _first_email(thread), services, language=_checked_language(language))


def ask_for_translation(services: Services, email_id: str, language: str, person: str) -> ModelText:
    """Queue a translation of a customer's email, unless it has one in that language, or one is on its way."""
    return _ask_once("translation", *_thread_and_email(email_id, services), language, person, services)


def find_translation(services: Services, email_id: str, language: str) -> ModelText:
    return _find("translation", *_thread_and_email(email_id, services), services, language=_checked_language(language))


def all_assistance_in(thread: Thread, services: Services) -> list[ModelText]:
    """Every draft, summary and translation that is stored for the thread, for the customer's export."""
    stored = (each for email in thread.emails for each in services.contexts.all_awaited_work(email, FOLDER, Assistance))
    return [_view(each, thread, services) for each in stored]


def _first_email(thread: Thread) -> str:
    if not thread.emails:
        raise UserError("The customer has not written in this thread, so the model has nothing to read.")
    return thread.emails[0]


def _thread_and_email(email_id: str, services: Services) -> tuple[Thread, str]:
    run = find_run(services, email_id)
    thread = services.threads.of(run)
    if thread is None or run.email_id not in thread.emails:
        raise UserError("Only a customer's message in a thread can be translated.")
    return thread, run.email_id


def _checked_language(language: str) -> str:
    if not _LANGUAGE_TAG.fullmatch(language):
        raise UserError(f"{language[:40]!r} is not a language's tag. Write it like en or pt-BR.")
    return language


def _ask_once(
    kind: AssistanceKind, thread: Thread, email_id: str, language: str, person: str, services: Services
) -> ModelText:
    found = _find(kind, thread, email_id, services, language=_checked_language(language))
    if found.status in ("working", "ready"):
        return found
    return _ask(kind, thread, email_id, person, services, language=language)


def _ask(
    kind: AssistanceKind,
    thread: Thread,
    email_id: str,
    person: str,
    services: Services,
    *,
    instruction: str = "",
    language: str = "",
) -> ModelText:
    live, now, limit = services.releases.live(), services.now(), PER_PERSON_PER_HOUR[kind]
    if live is None or live.settings.model is None:
        raise UserError(
            f"{_PLURALS[kind].capitalize()} on request need a chat model, and none is set.",
            hint="Add [model] to replydesk.toml.",
        )
    if not services.counters.increment(f"assist#{kind}#{ids.hash_parts(person)}#{now:%FT%H}", now, limit):
        raise UserError(
            f"You have asked for {limit} {_PLURALS[kind]} this hour, which is the limit. "
            f"Try again in {60 - now.minute} min."
        )
    asked = Assistance(
        kind=kind,
        thread_id=thread.thread_id,
        thread_state="" if kind == "translation" else state_of(thread),
        instruction=instruction,
        language=language,
        by=person,
        asked_at=now,
        release=live.name,
    )
    store_work(email_id, asked.name, asked, services)
    task = InstructionGiven if kind == "draft" else AssistanceDue
    services.queues.send(task(email_id=email_id, name=asked.name, asked_at=now))
    return _view(asked, thread, services)


def _find(
    kind: AssistanceKind, thread: Thread, email_id: str, services: Services, *, person: str = "", language: str = ""
) -> ModelText:
    stored = services.contexts.awaited_work(email_id, assistance_name(kind, person, language), Assistance)
    if stored is None or (kind == "summary" and stored.thread_state != state_of(thread)):
        return ModelText(thread_id=thread.thread_id, kind=kind)
    return _view(stored, thread, services)


def _view(stored: Assistance, thread: Thread, services: Services) -> ModelText:
    view = ModelText(
        thread_id=stored.thread_id,
        kind=stored.kind,
        status="working",
        instruction=stored.instruction or None,
        language=stored.language or None,
        outdated=stored.thread_state not in ("", state_of(thread)),
        by=stored.by,
        asked_at=stored.asked_at,
        tokens_in=sum(used.tokens_in for used in stored.usage),
        tokens_out=sum(used.tokens_out for used in stored.usage),
    )
    result = stored.drafted
    if result is None and services.now() - stored.asked_at > MAX_WAIT * services.live_settings().slowness:
        result = _NO_RESULT
    if result is None:
        return view
    if (draft := result.draft) is None:
        return view.model_copy(update={"status": "failed", "error": result.note})
    left_open = draft.left_open and f"The draft does not answer this: {draft.left_open}"
    ready = {
        "status": "ready",
        # Staff's replies are sent as typed, so Markdown would reach the customer as asterisks and brackets.
        "text": markdown_as_text(draft.text) if stored.kind == "draft" else draft.text,
        "objection": (result.note if result.reason else left_open) or None,
        "citations": [each for each in draft.citations if each.document != INSTRUCTION],
    }
    return view.model_copy(update=ready)
