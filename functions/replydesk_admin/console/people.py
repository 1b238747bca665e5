"""The People page and its JSON routes. `auditing` requires an admin for every path under their prefixes."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Form, Response
from pydantic import BaseModel, Field

from replydesk.domain.access import Grant, Role
from replydesk.domain.errors import Conflict, UserError
from replydesk_admin.console import api
from replydesk_admin.console.console_request import ConsoleRequest, CurrentRequest, FormField, redirect
from replydesk_admin.console.errors import http_status
from replydesk_admin.console.formatting import role_name
from replydesk_admin.operate import access, people
from replydesk_admin.operate.tickets import known_colleagues

_PAGE = "/admin/people"

FormRole = Annotated[Role, Form()]


class ColleagueAddress(api.RequestBody):
    email: str = Field(examples=["kim@acme.example"])


class ColleagueToAdd(ColleagueAddress):
    role: Role | None = Field(None, description="By default `agent`, or the role that they have.", examples=["agent"])


class ColleagueRole(ColleagueAddress):
    role: Role = Field(examples=["agent"])


class ColleagueToRemove(ColleagueAddress):
    give_to: str | None = Field(None, description="Who gets their waiting threads and their rules.", examples=[None])


class ConsoleUser(BaseModel):
    email: str
    role: Role
    added_by: str
    added_at: datetime


class InvitedColleague(ConsoleUser):
    invited: bool = Field(description="Whether Cognito has mailed them a temporary password.")


api_router = api.json_router("/api/admin/people")
router = APIRouter(prefix=_PAGE)


@api_router.get("")
def list_people(request: CurrentRequest) -> list[ConsoleUser]:
    """For admins. The people who may sign in."""
    return [_colleague(user) for user in access.list_users(request.services)]


@api_router.post("")
def add_person(request: CurrentRequest, wanted: ColleagueToAdd) -> InvitedColleague:
    """For signed-in admins, and not for tokens. Let a person in, or send their invitation again."""
    user, invited = people.add_colleague(
        request.services, wanted.email, wanted.role, request.principal, request.add_to_audit
    )
    return InvitedColleague(**dict(_colleague(user)), invited=invited)


@api_router.post("/role")
def change_role(request: CurrentRequest, wanted: ColleagueRole) -> ConsoleUser:
    """For admins. Change a person's role. A token cannot make an admin. Demoting the last admin gives 409."""
    return _colleague(
        people.change_role(request.services, wanted.email, wanted.role, request.principal, request.add_to_audit)
    )


@api_router.post("/remove")
def remove_person(request: CurrentRequest, wanted: ColleagueToRemove) -> people.Removal:
    """For admins. Shut a person out, and hand on their threads and rules. Removing the last admin gives 409."""
    return people.remove_colleague(request.services, wanted.email, wanted.give_to, request.person, request.add_to_audit)


@router.get("")
def show_people(request: CurrentRequest) -> Response:
    return _render_people(request)


@router.post("")
def submit_person(request: CurrentRequest, role: FormRole, email: FormField = "") -> Response:
    try:
        # The form always sends a role, so adding an admin a second time would demote them by accident.
        if user := access.find_user(request.services, access.user_name(email)):
            raise Conflict(f"{user.name} is here already, with the role {role_name(user.role)}.")
        return _render_people(request, added=add_person(request, ColleagueToAdd(email=email, role=role)))
    except UserError as error:
        return _render_people(request, error, typed_email=email, typed_role=role)


@router.post("/invite")
def submit_invitation(request: CurrentRequest, email: FormField) -> Response:
    try:
        user = access.require_user(request.services, email)
        return _render_people(request, added=add_person(request, ColleagueToAdd(email=user.name)))
    except UserError as error:
        return _render_people(request, error)


@router.post("/role")
def submit_role(request: CurrentRequest, email: FormField, role: FormRole) -> Response:
    try:
        changed = change_role(request, ColleagueRole(email=email, role=role))
    except UserError as error:
        return _render_people(request, error)
    return redirect("/" if (changed.email, changed.role) == (request.person, "agent") else _PAGE, done="role")


@router.get("/remove")
def show_removal(request: CurrentRequest, email: str = "") -> Response:
    if not email:
        return redirect(_PAGE)
    name = access.user_name(email)
    if not request.services.access.was_removed(name):  # A removal that failed halfway can be repeated from here.
        access.require_user(request.services, name)
    return _render_removal(request, name)


@router.post("/remove")
def submit_removal(request: CurrentRequest, email: FormField, give_to: FormField = "") -> Response:
    name = access.user_name(email)
    try:
        removal = remove_person(request, ColleagueToRemove(email=name, give_to=give_to))
    except UserError as error:
        return _render_removal(request, name, give_to, error)
    return redirect("/") if name == request.person and request.site.hosted else _render_people(request, removal=removal)


def _colleague(user: Grant) -> ConsoleUser:
    return ConsoleUser(email=user.name, role=user.role, added_by=user.added_by, added_at=user.added_at)


def _render_people(
    request: ConsoleRequest, error: UserError | None = None, added: InvitedColleague | None = None, **values: object
) -> Response:
    resources = request.services.resources
    # The list comes from an index that lags, so it may not have someone who was added a moment ago.
    colleagues = {each.email: each for each in (*list_people(request), *([added] if added else ()))}
    return request.render(
        "people.html",
        http_status(error),
        problem=error and str(error),
        added=added,
        colleagues=list(colleagues.values()),
        orphaned_rules=people.rules_of_removed_people(request.services),
        uses_cognito=bool(resources.user_pool),
        sign_in_url=resources.console_url if request.site.stack else "",
        **{"removal": None, "typed_email": "", "typed_role": "agent"} | values,
    )


def _render_removal(request: ConsoleRequest, name: str, give_to: str = "", error: UserError | None = None) -> Response:
    services = request.services
    return request.render(
        "people_remove.html",
        http_status(error),
        problem=error and str(error),
        email=name,
        give_to=give_to,
        threads=len(people.waiting_threads(services, name)),
        rules=people.rules_by_assignee(services).get(name, []),
        others=[each for each in known_colleagues(services, services.live_settings()) if each != name],
        uses_cognito=bool(services.resources.user_pool),
    )
