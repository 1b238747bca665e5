"""`replydesk threads draft`: has the agent write a reply from a staff member's instruction."""

from typing import Annotated

import typer

from replydesk.domain.errors import Conflict, UserError
from replydesk_ops.cli import output
from replydesk_ops.cli.options import By, Json, Kb, Stack, ThreadId, actor
from replydesk_ops.cli.waiting import wait_for_draft
from replydesk_ops.target import open_target


def draft(
    thread_id: ThreadId,
    instruction: Annotated[str, typer.Option(metavar="TEXT", help="What the reply should say. It stays private.")],
    by: By = None,
    stack: Stack = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """Have the agent write a full reply from your short instruction, and print it. Nothing is sent or run.

    Example: replydesk threads draft 7909e46c7fcd36c70cb3 --instruction "fine, give her 60 days"
    """
    from replydesk_admin.operate import assistance

    person = actor(by)
    with open_target(stack, kb, changes=True) as (services, local):
        asked = assistance.ask_for_draft(services, thread_id, instruction, person)
        written = wait_for_draft(
            lambda: assistance.find_draft(services, thread_id, person), lambda each: each.status != "working", local
        )
    if written.asked_at != asked.asked_at:
        raise Conflict(f"{person} gave another instruction in this thread meanwhile, which replaced this one.")
    if written.text is None:
        raise UserError(f"No reply was written. {written.error}")
    if as_json:
        output.json_line(written)
        return
    # The reply alone goes to stdout, unwrapped, so that it can be saved, edited and given to `threads reply`.
    output.show_unwrapped(written.text)
    if written.objection:
        output.remark(f"Check it before you send it. {written.objection}", "yellow")
    output.remark("Nothing was sent. `replydesk threads reply` sends a reply.")
