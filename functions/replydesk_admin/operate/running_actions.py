"""Lets a staff member run an action: have it checked, confirm its words, and learn how it ended."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from pydantic import Field, JsonValue

from replydesk.actions import proposals, staff_actions, warnings
from replydesk.domain import ids
from replydesk.domain.actions import ActionCall
from replydesk.domain.errors import Conflict, NotFound, UserError
from replydesk.domain.outcomes import Reason
from replydesk.domain.run import STAFF_ACTION_ENTRY, Run, RunEntry
from replydesk.domain.staff_requests import CheckRequest
from replydesk.domain.tasks import CheckAsked
from replydesk.domain.thread import Thread
from replydesk.domain.ticket import Ticket, Wait
from replydesk.runtime import limits
from replydesk.runtime.runner import advance
from replydesk.runtime.services import Services
from replydesk.tasks.staff_requests import find_request, queue_request
from replydesk_admin.operate import views
from replydesk_admin.operate.actions import actions_in
from replydesk_admin.operate.argument_forms import FunctionForm
from replydesk_admin.operate.customer_panel import action_forms, live_release, new_request
from replydesk_admin.operate.threads import change_ticket, find_thread

CHECK_LIFETIME = timedelta(minutes=30)


class RepeatedCall(views.View):
    key: str
    thread_id: str
    summary: str


class ActionCheck(views.View):
    request_id: str = Field(description="Names this check, and the one run that it can lead to.")
    thread_id: str
    finished: bool = Field(description="Ask again until this is true.")
    problem: str | None = Field(None, description="Why the call cannot be run.")
    name: str
    arguments: dict[str, Any] = Field(description="Exactly what would run. A connector may have filled some in.")
    call: str
    summary: str = Field(description="The call in plain words, for a person to confirm.")
    warnings: list[RepeatedCall] = Field([], description="The same call in the last 30 days, or waiting to run.")
    confirmation: str | None = Field(None, description="Send this to run it. It stands for the words and warnings.")


class StaffAction(views.View):
    request_id: str
    finished: bool = Field(description="Ask again until this is true.")
    action: views.ActionRecord


def action_form(services: Services, name: str) -> FunctionForm:
    forms = action_forms(live_release(services))
    if name not in forms:
        raise UserError(f"There is no action {name!r}. There are: {', '.join(forms) or 'none'}.")
    return forms[name]


def ask_check(
    services: Services, thread_id: str, person: str, name: str, arguments: Mapping[str, JsonValue]
) -> ActionCheck:
    """Queue a check of a call. Nothing runs. `find_check` returns the words to confirm."""
    thread = find_thread(services, thread_id)
    staff_actions.verified_customer(thread, services)
    call = ActionCall(name=action_form(services, name).name, arguments=dict(arguments))
    request = CheckRequest(**new_request(person, services), call=call)
    queue_request(thread, request, CheckAsked, services)
    return _check_view(thread, request, services)


def find_check(services: Services, thread_id: str, person: str, request_id: str) -> ActionCheck:
    thread = find_thread(services, thread_id)
    return _check_view(thread, find_request(thread, CheckRequest, person, request_id, services), services)


def run_action(services: Services, thread_id: str, person: str, request_id: str, confirmation: str) -> StaffAction:
    """Queue the call that `person` had checked, and make them the thread's owner. A repeat queues no second call.

    Raises Conflict if the words or the warnings are no longer those that `confirmation` stands for.
    """
    thread = find_thread(services, thread_id)
    if run := _stored_run(thread, request_id, services):
        if run.event.step == "act":
            services.queues.publish(run)  # The first request may have died before it queued the run.
        return _staff_action(run, thread, services)
    request = find_request(thread, CheckRequest, person, request_id, services)
    check = _check_view(thread, request, services)
    if check.confirmation is None:
        raise Conflict(f"Nothing ran. {check.problem or 'The call is still being checked.'}")
    if check.confirmation != confirmation:
        raise Conflict("Nothing ran, because something has changed since you read this. Read it, and confirm again.")
    staff_actions.verified_customer(thread, services)
    event, proposal = staff_actions.planned_run(thread, request, services)
    approved = proposal.approved(person, event.received_at, (each.key for each in check.warnings))
    # List the action before storing anything of it, so that an erasure can find that even if its run is never stored.
    services.threads.add_staff_action(thread.thread_id, request_id, person, event.received_at)
    event = proposals.store_proposal(event, services.contexts.get(event), approved, services)
    new_run = Run(envelope=services.contexts.placeholder_envelope(request_id), event=event)
    advance(new_run, event, RunEntry(name=STAFF_ACTION_ENTRY, at=event.received_at, by=person), services)
    return find_action(services, thread.thread_id, request_id)


def find_action(services: Services, thread_id: str, request_id: str) -> StaffAction:
    thread = find_thread(services, thread_id)
    return _staff_action(_require_run(thread, request_id, services), thread, services)


def mark_seen(services: Services, thread_id: str, person: str, request_id: str) -> StaffAction:
    """Record that whoever ran an action has been shown its result, which takes that wait out of the inbox.

    An unknown result stays there until somebody answers or closes the thread.
    """
    thread = find_thread(services, thread_id)
    run = _require_run(thread, request_id, services)
    if run.ended and run.reason is not Reason.ACTION_UNKNOWN and run.entries[0].by == person:
        told = Wait(since=run.event.received_at, reason=run.reason)

        def without_wait(old: Ticket) -> Ticket:
            return old.model_copy(update={"waits": tuple(wait for wait in old.waits if wait != told)})

        change_ticket(thread, without_wait, services)
    return _staff_action(run, thread, services)


def _check_view(thread: Thread, request: CheckRequest, services: Services) -> ActionCheck:
    call = request.call
    check = ActionCheck(
        request_id=request.request_id,
        thread_id=thread.thread_id,
        finished=request.finished,
        problem=request.problem or None,
        name=call.name,
        arguments=call.arguments,
        call=str(call),
        summary=call.summary,
    )
    if check.problem or not check.finished:
        return check
    if problem := _why_not_confirmable(thread, request, services):
        return check.model_copy(update={"problem": problem})
    event, proposal = staff_actions.planned_run(thread, request, services)
    found = [
        RepeatedCall(key=each.key, thread_id=each.thread_id, summary=each.summary)
        for each in warnings.approval_warnings(event, proposal, services)
    ]
    confirmation = ids.hash_parts(proposal.hash, call.summary, *sorted(each.key for each in found))
    return check.model_copy(update={"warnings": found, "confirmation": confirmation})


def _why_not_confirmable(thread: Thread, request: CheckRequest, services: Services) -> str | None:
    """Why a call that passed its check cannot be confirmed. The act step checks the limits again."""
    if services.now() - request.asked_at > CHECK_LIFETIME:
        return "This was checked too long ago. Check it again."
    if request.release != services.flags.live_release():
        return "The settings or the knowledge have changed since this was checked. Check it again."
    email = services.contexts.get(staff_actions.planned_run(thread, request, services)[0]).email
    rate_limit = limits.RateLimit.for_action(request.call.name, email, services.settings(request.release), services)
    return "A daily limit on this action has been reached." if rate_limit.reached_limit() else None


def _stored_run(thread: Thread, request_id: str, services: Services) -> Run | None:
    return next(services.runs.get_many({request_id} & thread.staff_actions), None)


def _require_run(thread: Thread, request_id: str, services: Services) -> Run:
    if (run := _stored_run(thread, request_id, services)) is None:
        raise NotFound("No such action was run in this thread.")
    return run


def _staff_action(run: Run, thread: Thread, services: Services) -> StaffAction:
    [action] = actions_in(run, services.contexts.of(run), thread, services)
    return StaffAction(request_id=run.email_id, finished=run.ended, action=action)
