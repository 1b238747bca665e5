"""Tells staff about a thread's customer: their other threads, and what the look-ups know of them."""

import secrets
from collections.abc import Mapping
from typing import Any

from pydantic import Field, JsonValue

from replydesk.actions import staff_actions
from replydesk.actions.look_up_fields import look_up_title
from replydesk.domain import ids
from replydesk.domain.actions import ActionCall
from replydesk.domain.context import LookUp
from replydesk.domain.errors import UserError
from replydesk.domain.staff_requests import LookUpRequest
from replydesk.domain.tasks import LookUpAsked
from replydesk.runtime.services import Services
from replydesk.store.releases import Release
from replydesk.tasks.staff_requests import find_request, queue_request
from replydesk_admin.operate import views
from replydesk_admin.operate.argument_forms import FunctionForm, form_for
from replydesk_admin.operate.threads import find_thread, summary

MAX_THREADS = 20


class CustomerPanel(views.View):
    thread_id: str
    customer: str | None
    unverified: str | None = Field(description="Why nothing may be looked up or run for this sender, if so.")
    threads: list[views.ThreadSummary] = Field(description=f"Up to {MAX_THREADS} of their other threads, newest first.")
    more_threads: bool = Field(description="They have others too, perhaps newer ones, which a search finds.")
    unverified_threads: list[str] = Field(description="Those of `threads` that somebody else may have written.")
    actions: list[FunctionForm] = Field(description="The actions that staff may run.")


class LookedUp(views.View):
    name: str
    arguments: dict[str, Any]
    title: str
    text: str = Field(description="What it returned, as JSON or as prose.")
    problem: str | None = Field(description="Why it returned nothing, such as that its service is down.")


class CustomerLookUps(views.View):
    request_id: str
    thread_id: str
    finished: bool = Field(description="Ask again until this is true.")
    problem: str | None
    results: list[LookedUp]
    forms: list[FunctionForm] = Field(description="The look-ups that take arguments.")


def customer_panel(services: Services, thread_id: str) -> CustomerPanel:
    """Read a bounded number of items from the table, so that this works while the database is down."""
    thread, live = find_thread(services, thread_id), services.releases.live()
    theirs, is_all = (
        services.threads.some_of_customer(ids.customer_key(thread.customer)) if thread.customer else ([], True)
    )
    others = sorted(
        (it for it in theirs if it.thread_id != thread.thread_id), key=lambda it: it.updated_at, reverse=True
    )
    unverified = staff_actions.why_unverified(thread, services)
    return CustomerPanel(
        thread_id=thread.thread_id,
        customer=thread.customer,
        unverified=unverified,
        threads=[summary(each) for each in others[:MAX_THREADS]],
        more_threads=len(others) > MAX_THREADS or not is_all,
        unverified_threads=[each.thread_id for each in others[:MAX_THREADS] if each.emails and not each.is_verified],
        actions=list(action_forms(live).values()) if live and not unverified else [],
    )


def action_forms(release: Release) -> dict[str, FunctionForm]:
    labels = release.settings.phrases(None).labels
    return {it.name: form_for(it.name, it.description, it.parameters, labels) for it in release.manifest.actions}


def ask_look_ups(
    services: Services, thread_id: str, person: str, name: str = "", arguments: Mapping[str, JsonValue] | None = None
) -> CustomerLookUps:
    """Queue one look-up, or with no name, all that need only the customer. `find_look_ups` returns the result."""
    thread = find_thread(services, thread_id)
    staff_actions.verified_customer(thread, services)
    if arguments and not name:
        raise UserError("Name the look-up that these arguments are for.")
    call = ActionCall(name=name, arguments=dict(arguments or {})) if name else None
    request = LookUpRequest(**new_request(person, services), call=call)
    queue_request(thread, request, LookUpAsked, services)
    return _look_ups(thread.thread_id, request, services)


def find_look_ups(services: Services, thread_id: str, person: str, request_id: str) -> CustomerLookUps:
    thread = find_thread(services, thread_id)
    return _look_ups(thread.thread_id, find_request(thread, LookUpRequest, person, request_id, services), services)


def new_request(person: str, services: Services) -> dict[str, Any]:
    """The fields that every `StaffRequest` begins with."""
    release = live_release(services).name
    return {"request_id": secrets.token_hex(10), "by": person, "asked_at": services.now(), "release": release}


def live_release(services: Services) -> Release:
    if (live := services.releases.live()) is None:
        raise UserError("No knowledge is published yet, so there are no look-ups or actions.")
    return live


def _look_ups(thread_id: str, request: LookUpRequest, services: Services) -> CustomerLookUps:
    labels = services.settings(request.release).phrases(None).labels
    forms = (form_for(each.name, each.description, each.parameters, labels) for each in request.offered)
    return CustomerLookUps(
        request_id=request.request_id,
        thread_id=thread_id,
        finished=request.finished,
        problem=request.problem or None,
        results=[
            LookedUp(
                **dict(each) | {"problem": each.problem or None},
                title=look_up_title(LookUp(name=each.name, arguments=each.arguments, text="")),
            )
            for each in request.results
        ],
        forms=[form for form in forms if form.fields],
    )
