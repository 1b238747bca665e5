"""`replydesk customers look-up` and `replydesk actions run`: the inbox's customer panel, as commands."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Protocol, TypeVar

import typer

from replydesk.domain.errors import UserError
from replydesk_ops.cli import output
from replydesk_ops.cli.options import By, Json, Kb, Stack, ThreadId, Yes, actor
from replydesk_ops.cli.waiting import wait_for
from replydesk_ops.target import open_target

if TYPE_CHECKING:
    from pydantic import JsonValue

    from replydesk_ops.local.stack import LocalStack


Arguments = Annotated[list[str] | None, typer.Argument(metavar="[NAME=VALUE]...", help="Repeat a name for a list.")]


class _Polled(Protocol):
    @property
    def finished(self) -> bool: ...


P = TypeVar("P", bound=_Polled)


def look_up(
    thread_id: ThreadId,
    name: Annotated[str, typer.Argument(metavar="[LOOK_UP]", help="By default, all that need only the customer.")] = "",
    arguments: Arguments = None,
    by: By = None,
    stack: Stack = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """Show what the look-ups know of a thread's customer. It needs no model, and sends nothing.

    Example: replydesk customers look-up 02171d37e2215b893df5 look_up_refunds invoice=FW-1042
    """
    from replydesk.actions.look_up_fields import fields_text
    from replydesk_admin.operate.argument_forms import read_arguments
    from replydesk_admin.operate.customer_panel import CustomerLookUps, ask_look_ups, find_look_ups

    person, typed = actor(by), _parse_arguments(arguments)
    with open_target(stack, kb, changes=True) as (services, local):

        def fetch(name: str = "", given: "dict[str, JsonValue] | None" = None) -> CustomerLookUps:
            asked = ask_look_ups(services, thread_id, person, name, given)
            found = _wait_for(lambda: find_look_ups(services, thread_id, person, asked.request_id), local)
            if found.problem:
                raise UserError(found.problem)
            return found

        # Only the draft function knows a look-up's parameters, so it is asked for them first.
        form = next((each for each in fetch().forms if each.name == name), None) if typed else None
        if typed and form is None:
            raise UserError(f"There is no look-up {name!r} that takes arguments.")
        found = fetch(name, read_arguments(form, typed) if form else {})
    if as_json:
        output.json_line(found)
        return
    for result in found.results:
        output.show(output.plain(result.title, "bold"))
        output.show(output.indented(result.problem or fields_text(result.text)))
    if not name:
        takes = (f"{each.name} ({', '.join(field.name for field in each.fields)})" for each in found.forms)
        output.remark(f"Look-ups that take arguments: {', '.join(takes) or 'none'}.")


def run(
    thread_id: ThreadId,
    name: Annotated[str, typer.Argument(metavar="ACTION")],
    arguments: Arguments = None,
    repeat: Annotated[
        bool, typer.Option("--repeat", help="With --yes, run it even if the same call ran or waits.")
    ] = False,
    yes: Yes = False,
    by: By = None,
    stack: Stack = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """Run an action for a thread's customer, once you have confirmed its words. The customer is sent nothing.

    It takes the thread from the agent, and exits 1 unless the action is done.

    Example: replydesk actions run 02171d37e2215b893df5 refund_payment invoice=FW-1188
    """
    from replydesk_admin.operate import running_actions
    from replydesk_admin.operate.argument_forms import read_arguments
    from replydesk_ops.cli.actions import action_text

    person = actor(by)
    with open_target(stack, kb, changes=True) as (services, local):
        given = read_arguments(running_actions.action_form(services, name), _parse_arguments(arguments))
        request_id = running_actions.ask_check(services, thread_id, person, name, given).request_id
        check = _wait_for(lambda: running_actions.find_check(services, thread_id, person, request_id), local)
    if check.confirmation is None:
        raise UserError(f"Nothing ran. {check.problem}")
    if check.warnings and yes and not repeat:
        raise UserError(f"Nothing ran. {check.warnings[0].summary} To run it anyway, add --repeat.")
    if not yes:
        for line in (*check.summary.split("\n"), *(each.summary for each in check.warnings)):
            output.remark(line, "bold")
        typer.confirm("Run it?", abort=True, err=True)
    with open_target(stack, kb, changes=True) as (services, local):
        running_actions.run_action(services, thread_id, person, request_id, check.confirmation)
        ended = _wait_for(lambda: running_actions.find_action(services, thread_id, request_id), local).action
        output.json_line(ended) if as_json else output.show(action_text(ended))
        running_actions.mark_seen(services, thread_id, person, request_id)
    if ended.status != "done":
        raise typer.Exit(1)


def _parse_arguments(arguments: list[str] | None) -> dict[str, str]:
    typed: dict[str, str] = {}
    for argument in arguments or ():
        name, is_pair, text = argument.partition("=")
        if not is_pair:
            raise UserError(f"{argument!r} has no name. Write each argument like invoice=FW-1188.")
        typed[name] = f"{typed[name]}\n{text}" if name in typed else text
    return typed


def _wait_for(find: Callable[[], P], local: "LocalStack | None") -> P:
    timed_out = "No answer has come back yet. If an action was started, its result will be in the inbox."
    return wait_for(find, lambda found: found.finished, local, timed_out)
