"""Writes what staff ask for in a thread. Only the `Assistance` record is stored: nothing is sent, and no action queued.

The model reads the thread's transcript, which has no notes in it and has its secrets masked.
"""

from collections.abc import Sequence
from itertools import takewhile

from replydesk.domain.assistance import INSTRUCTION, Assistance
from replydesk.domain.context import Draft, DraftResult, EmailContext, Passage, Triage, Turn
from replydesk.domain.errors import PermanentError
from replydesk.domain.outcomes import Reason
from replydesk.domain.tasks import AssistanceDue, InstructionGiven
from replydesk.domain.thread import Thread
from replydesk.runtime.services import Services
from replydesk.tasks.awaited_work import continue_work
from replydesk.threads import answering
from replydesk.threads.transcript import read_transcript

_SEARCHED_EMAILS = 3
_STAFF_ACTIONS = 3
_ERASED = "The thread has been deleted."


def search_for_instruction(task: InstructionGiven, services: Services) -> None:
    """Find passages for the customer's latest emails and for the instruction, which may name another subject."""

    def retrieved(asked: Assistance) -> dict[str, object]:
        thread, release = _thread(asked, services), services.releases.get(asked.release)
        theirs = [turn for turn in read_transcript(thread, services).turns if turn.author == "customer"]
        instruction = Turn(email_id=task.email_id, author="staff", at=asked.asked_at, text=asked.instruction)
        department = release.settings.known_department(thread.department)
        found = services.models.searcher(release).find((*theirs[-_SEARCHED_EMAILS:], instruction), (), department)
        return {"passages": found}

    if continue_work(task, task.name, Assistance, retrieved, services):
        services.queues.send(AssistanceDue(email_id=task.email_id, name=task.name, asked_at=task.asked_at))


def write_assistance(task: AssistanceDue, services: Services) -> None:
    def written(asked: Assistance) -> dict[str, object]:
        thread = _thread(asked, services)
        if asked.kind == "draft":
            return {"drafted": _instructed_draft(asked, thread, services), "passages": ()}
        return {"drafted": _summary_or_translation(asked, task.email_id, thread, services)}

    continue_work(task, task.name, Assistance, written, services)


def _thread(asked: Assistance, services: Services) -> Thread:
    if (thread := services.threads.get(asked.thread_id)) is None:
        raise PermanentError(_ERASED)
    return thread


def _instructed_draft(asked: Assistance, thread: Thread, services: Services) -> DraftResult:
    release, transcript = services.releases.get(asked.release), read_transcript(thread, services)
    if (last := transcript.runs.get(thread.emails[-1])) is None:
        raise PermanentError(_ERASED)
    email = services.contexts.of(last).email
    if not (thread.is_verified and last.envelope.verdicts.authentic and email.customer == thread.customer):
        # Whoever wrote may not be the customer, so the model must not read that customer's account.
        email = email.model_copy(update={"why_unverified": Reason.UNAUTHENTICATED.meaning})
    # A person has the thread now, so triage's reasons for wanting one no longer apply.
    turns = tuple(turn.model_copy(update={"needs_person": None}) for turn in transcript.turns)
    answered = len(turns) - _count_unanswered(turns)
    results = () if email.why_unverified else _results_of_staff_actions(thread, services)
    context = EmailContext(
        email=email,
        triage=Triage(secret_hashes=tuple(transcript.secret_hashes)),
        cited_before=() if email.why_unverified else transcript.cited,
        history=turns[:answered],
        unanswered=turns[answered:],
        passages=(Passage(document=INSTRUCTION, text=asked.instruction), *results, *asked.passages),
        look_ups=() if email.why_unverified else transcript.look_ups,
        today=release.settings.today(services.now()),
    )
    department = release.settings.known_department(thread.department)
    return answering.write_draft(services.contexts.with_pictures(context), release, department, services)


def _results_of_staff_actions(thread: Thread, services: Services) -> list[Passage]:
    """How the latest actions that staff ran themselves ended, so that "tell her it is refunded" can give the amount."""
    runs = sorted(services.runs.get_many(thread.staff_actions), key=lambda run: run.event.received_at)
    return [result for run in runs[-_STAFF_ACTIONS:] for result in services.contexts.of(run).results]


def _count_unanswered(turns: Sequence[Turn]) -> int:
    return sum(1 for _ in takewhile(lambda turn: turn.author == "customer", reversed(turns)))


def _summary_or_translation(asked: Assistance, email_id: str, thread: Thread, services: Services) -> DraftResult:
    settings, turns = services.settings(asked.release), read_transcript(thread, services).turns
    if asked.kind == "summary":
        text = services.models.summarise(turns, asked.language, settings)
    elif turn := next((each for each in turns if (each.email_id, each.author) == (email_id, "customer")), None):
        text = services.models.translate(turn, asked.language, settings)
    else:
        raise PermanentError("That email is no longer in the thread's transcript.")
    return DraftResult(draft=Draft(text=text))
