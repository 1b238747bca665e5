"""The inbox's customer panel, whose parts a script fetches one by one, and its JSON routes."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from pydantic import Field, JsonValue

from replydesk.domain.errors import Conflict, NotFound
from replydesk_admin.console.api import RequestBody, json_router
from replydesk_admin.console.console_request import ConsoleRequest, CurrentRequest, FormField, redirect
from replydesk_admin.operate import customer_panel, running_actions
from replydesk_admin.operate.argument_forms import FunctionForm, read_arguments
from replydesk_admin.operate.customer_panel import CustomerLookUps, CustomerPanel
from replydesk_admin.operate.running_actions import ActionCheck, StaffAction

router = APIRouter()
api_router = json_router("/api")

_ARGUMENT = "argument."


async def _typed_arguments(request: Request) -> dict[str, str]:
    fields = (await request.form()).items()
    return {name.removeprefix(_ARGUMENT): str(text) for name, text in fields if name.startswith(_ARGUMENT)}


TypedArguments = Annotated[dict[str, str], Depends(_typed_arguments)]


@router.get("/threads/{thread_id}/customer")
def show_panel(request: CurrentRequest, thread_id: str) -> Response:
    return _render_part(request, "overview", customer_panel.customer_panel(request.services, thread_id))


@router.post("/threads/{thread_id}/look-ups")
def submit_look_up(
    request: CurrentRequest, thread_id: str, typed: TypedArguments, name: FormField = "", shape: FormField = ""
) -> Response:
    """`shape` is the form that was shown. Only the draft function knows the look-ups, and it validates the call."""
    arguments = read_arguments(_shown_form(shape), typed) if name else {}
    asked = customer_panel.ask_look_ups(request.services, thread_id, request.person, name, arguments)
    return redirect(f"/threads/{asked.thread_id}/look-ups/{asked.request_id}", one=name and 1)


@router.get("/threads/{thread_id}/look-ups/{request_id}")
def show_look_up_results(request: CurrentRequest, thread_id: str, request_id: str, one: str = "") -> Response:
    found = customer_panel.find_look_ups(request.services, thread_id, request.person, request_id)
    return _render_part(request, "look_ups", found.model_copy(update={"forms": []}) if one else found)


@router.post("/threads/{thread_id}/action-checks")
def submit_check(request: CurrentRequest, thread_id: str, typed: TypedArguments, name: FormField = "") -> Response:
    arguments = read_arguments(running_actions.action_form(request.services, name), typed)
    asked = running_actions.ask_check(request.services, thread_id, request.person, name, arguments)
    request.add_to_audit(asked.request_id)
    return redirect(f"/threads/{asked.thread_id}/action-checks/{asked.request_id}")


@router.get("/threads/{thread_id}/action-checks/{request_id}")
def show_check(request: CurrentRequest, thread_id: str, request_id: str) -> Response:
    return _render_part(
        request, "check", running_actions.find_check(request.services, thread_id, request.person, request_id)
    )


@router.post("/threads/{thread_id}/staff-actions/{request_id}")
def submit_action(request: CurrentRequest, thread_id: str, request_id: str, confirmation: FormField = "") -> Response:
    try:
        ran = running_actions.run_action(request.services, thread_id, request.person, request_id, confirmation)
    except Conflict as refusal:
        current = running_actions.find_check(request.services, thread_id, request.person, request_id)
        return _render_part(request, "check", current.model_copy(update={"problem": str(refusal)}), 409)
    return redirect(f"/threads/{ran.action.thread_id}/staff-actions/{ran.request_id}")


@router.get("/threads/{thread_id}/staff-actions/{request_id}")
def show_action_result(request: CurrentRequest, thread_id: str, request_id: str) -> Response:
    return _render_part(request, "ending", running_actions.find_action(request.services, thread_id, request_id))


@router.post("/threads/{thread_id}/staff-actions/{request_id}/seen")
def submit_result_seen(request: CurrentRequest, thread_id: str, request_id: str) -> Response:
    return _render_part(
        request, "ending", running_actions.mark_seen(request.services, thread_id, request.person, request_id)
    )


def _shown_form(shape: str) -> FunctionForm:
    try:
        return FunctionForm.model_validate_json(shape)
    except ValueError as error:
        raise NotFound("That look-up is not known. Look the customer up again.") from error


def _render_part(request: ConsoleRequest, part: str, found: object, status: int = 200) -> Response:
    return request.render_offline("customer_parts.html", status, part=part, found=found)


class LookUpBody(RequestBody):
    name: str = Field("", description="One look-up. Leave it out for all that need only the customer.")
    arguments: dict[str, JsonValue] = Field({}, description="For the look-up that is named.")


class ActionCheckBody(RequestBody):
    name: str = Field(examples=["refund_payment"])
    arguments: dict[str, JsonValue] = Field({}, examples=[{"invoice": "FW-1188"}])


class ConfirmationBody(RequestBody):
    confirmation: str = Field(description="The check's `confirmation`, once a person has read its words and warnings.")


@api_router.get("/threads/{thread_id}/customer")
def show_customer(request: CurrentRequest, thread_id: str) -> CustomerPanel:
    """The customer's other threads, and the actions that staff may run for them."""
    return customer_panel.customer_panel(request.services, thread_id)


@api_router.post("/threads/{thread_id}/look-ups")
def ask_look_ups(request: CurrentRequest, thread_id: str, body: LookUpBody) -> CustomerLookUps:
    """Ask what the look-ups know of the customer. This replaces your last such request in the thread."""
    return customer_panel.ask_look_ups(request.services, thread_id, request.person, body.name, body.arguments)


@api_router.get("/threads/{thread_id}/look-ups/{request_id}")
def show_look_ups(request: CurrentRequest, thread_id: str, request_id: str) -> CustomerLookUps:
    """The look-ups' results, once `finished` is true."""
    return customer_panel.find_look_ups(request.services, thread_id, request.person, request_id)


@api_router.post("/threads/{thread_id}/action-checks")
def ask_action_check(request: CurrentRequest, thread_id: str, body: ActionCheckBody) -> ActionCheck:
    """Have a call checked and put into words. Nothing runs."""
    asked = running_actions.ask_check(request.services, thread_id, request.person, body.name, body.arguments)
    request.add_to_audit(asked.request_id)
    return asked


@api_router.get("/threads/{thread_id}/action-checks/{request_id}")
def show_action_check(request: CurrentRequest, thread_id: str, request_id: str) -> ActionCheck:
    """The words and warnings to confirm, once `finished` is true."""
    return running_actions.find_check(request.services, thread_id, request.person, request_id)


@api_router.post("/threads/{thread_id}/staff-actions/{request_id}")
def run_staff_action(request: CurrentRequest, thread_id: str, request_id: str, body: ConfirmationBody) -> StaffAction:
    """Run a checked call, at most once, and take the thread. The customer is sent nothing."""
    return running_actions.run_action(request.services, thread_id, request.person, request_id, body.confirmation)


@api_router.get("/threads/{thread_id}/staff-actions/{request_id}")
def show_staff_action(request: CurrentRequest, thread_id: str, request_id: str) -> StaffAction:
    """How a call ended, once `finished` is true."""
    return running_actions.find_action(request.services, thread_id, request_id)


@api_router.post("/threads/{thread_id}/staff-actions/{request_id}/seen")
def mark_staff_action_seen(request: CurrentRequest, thread_id: str, request_id: str) -> StaffAction:
    """Say that you have read how your call ended. Unless that is unknown, it then leaves the inbox."""
    return running_actions.mark_seen(request.services, thread_id, request.person, request_id)
