"""`replydesk users` and `replydesk tokens`: the people and programs that may use the console."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from replydesk_ops.cli import output
from replydesk_ops.cli.options import Address, By, Json, Kb, Stack, Yes, actor
from replydesk_ops.target import open_services, open_target

if TYPE_CHECKING:
    from replydesk_admin.operate.access import Grant

users = typer.Typer(help="Say who may sign in to the hosted console.", no_args_is_help=True)
tokens = typer.Typer(help="Give programs tokens for the console's JSON routes.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME")]
_ROLE = typer.Option(help="An admin may also change settings and people, pause, export and erase. By default, agent.")
Role = Annotated[Literal["agent", "admin"] | None, _ROLE]


@users.command("add")
def add_user(
    address: Address, role: Role = None, by: By = None, stack: Stack = None, kb: Kb = None, as_json: Json = False
) -> None:
    """Let a person in, or change their role. With Cognito, they are mailed an invitation.

    Example: replydesk users add kim@acme.example --role admin --stack support
    """
    from replydesk_admin.operate import access, audit, people

    name, person = access.user_name(address), actor(by)
    with open_services(stack, kb) as services:
        record = partial(audit.record_success, services, person, "users add")
        user, invited = people.add_colleague(services, name, role, access.Principal(person, "admin"), record)
    console = stack and services.resources.console_url
    role_name = "an admin" if user.role == "admin" else "a member of staff"
    sentence = f"{name} is {role_name}{f' at {console}' if console else ''}."
    sentence += " Cognito has mailed them a temporary password." if invited else ""
    output.result(_row(user, "email") | {"invited": invited}, sentence, as_json=as_json)
    if not console:
        output.remark("This stack has no hosted console to sign in to. Deploy one with Console=cognito.", "yellow")
    elif not services.resources.user_pool:
        output.remark("No mail was sent. Send them that link: they sign in with their account at your own provider.")


@users.command("list")
def list_users(stack: Stack = None, kb: Kb = None, as_json: Json = False) -> None:
    """List the people who may sign in.

    Example: replydesk users list --stack support
    """
    from replydesk_admin.operate import access

    with open_services(stack, kb) as services:
        _print_grants(
            access.list_users(services), "email", "Nobody yet. `replydesk users add` lets a person in.", as_json=as_json
        )


@users.command("remove")
def remove_user(
    address: Address,
    give_to: Annotated[
        str | None,
        typer.Option(help="The colleague who gets their waiting threads and their rules. By default, nobody."),
    ] = None,
    yes: Yes = False,
    by: By = None,
    stack: Stack = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """Shut a person out, from their next request on. With Cognito, their account is deleted too.

    Their waiting threads become unassigned, unless you name a colleague. The last admin cannot be removed.

    Example: replydesk users remove kim@acme.example --give-to lee@acme.example --stack support
    """
    from replydesk_admin.operate import access, audit, people

    name, person = access.user_name(address), actor(by)
    if not yes:
        typer.confirm(f"Remove {name}?", abort=True, err=True)
    # With `changes=True`, a mistake in the local knowledge folder would stop the removal.
    with open_target(stack, kb) as (services, local):
        record = partial(audit.record_success, services, person, "users remove")
        removal = people.remove_colleague(services, name, give_to, person, record)
        if local:
            local.lambdas.drain()
    output.result(removal.model_dump(mode="json"), removal.in_words(), as_json=as_json)


@tokens.command("add")
def add_token(
    name: Name, role: Role = None, by: By = None, stack: Stack = None, kb: Kb = None, as_json: Json = False
) -> None:
    """Make a token. It is shown this once, and only its hash is stored.

    Example: replydesk tokens add crm --stack support
    """
    from replydesk_admin.operate import access, audit

    with open_services(stack, kb) as services:
        token, secret = access.add_token(services, name, role or "agent", actor(by))
        audit.record_success(services, actor(by), "tokens add", name, token.role)
    if as_json:
        output.json_line(_row(token, "name") | {"token": secret})
    else:
        print(secret)
        output.remark("Copy it now: it cannot be shown again. Send it as `Authorization: Bearer TOKEN`.")


@tokens.command("list")
def list_tokens(stack: Stack = None, kb: Kb = None, as_json: Json = False) -> None:
    """List the tokens, by name.

    Example: replydesk tokens list --stack support
    """
    from replydesk_admin.operate import access

    with open_services(stack, kb) as services:
        _print_grants(
            access.list_tokens(services), "name", "No token yet. `replydesk tokens add` makes one.", as_json=as_json
        )


@tokens.command("remove")
def remove_token(
    name: Name, yes: Yes = False, by: By = None, stack: Stack = None, kb: Kb = None, as_json: Json = False
) -> None:
    """Revoke a token, from its next request on.

    Example: replydesk tokens remove crm --stack support
    """
    from replydesk_admin.operate import access, audit

    if not yes:
        typer.confirm(f"Revoke the token {name!r}?", abort=True, err=True)
    with open_services(stack, kb) as services:
        access.remove_token(services, name)
        audit.record_success(services, actor(by), "tokens remove", name)
    output.result({"name": name, "removed": True}, f"Revoked {name}.", as_json=as_json)


def _print_grants(grants: Iterable["Grant"], key: str, empty: str, *, as_json: bool) -> None:
    rows = [_row(each, key) for each in grants]
    output.table(rows, (key, "role", "added_by", "added_at"), as_json=as_json, empty=empty)


def _row(grant: "Grant", key: str) -> dict[str, object]:
    added_at = grant.added_at.isoformat(timespec="seconds")
    return {key: grant.name, "role": grant.role, "added_by": grant.added_by, "added_at": added_at}
