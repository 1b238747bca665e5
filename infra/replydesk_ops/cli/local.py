"""`replydesk local event`: prepares the input files for `sam local invoke`."""

import shlex
from typing import Annotated

import typer

from replydesk.domain.errors import UserError
from replydesk_ops import paths
from replydesk_ops.cli import output
from replydesk_ops.cli.options import Json, Kb

app = typer.Typer(help="Run one built function against the local stack.", no_args_is_help=True)


@app.command()
def event(
    step: Annotated[str, typer.Argument(help="intake, retrieve, draft, send, escalate or reconcile.")],
    mail: Annotated[str, typer.Argument(help="A file that holds one email, or -.")],
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """Run a mail as far as one function, and write the files for `sam local invoke`, which needs `serve` running.

    Example: replydesk local event send question.eml
    """
    from replydesk.domain.errors import did_you_mean
    from replydesk_ops.local.mailboxes import find_mail
    from replydesk_ops.local.template import load_template

    name = step.lower().removesuffix("function")
    if name not in (functions := load_template().functions):
        raise UserError(f"No function {step!r}. {did_you_mean(name, functions)}")
    sources, folder = find_mail([mail]), kb and paths.kb_folder(kb)
    if len(sources) != 1:
        raise UserError(f"{mail} holds {len(sources)} emails. Give a file that holds one.")

    from replydesk_ops.local import events
    from replydesk_ops.local.endpoint import DEFAULT_URL
    from replydesk_ops.local.server_urls import served_url
    from replydesk_ops.local.stack import open_stack

    served = served_url(paths.home(), "endpoint")
    with open_stack(paths.home()) as stack:
        stack.refresh(folder)
        invocation = events.prepare_invocation(stack, name, sources[0].read(), served or DEFAULT_URL)
        for caution in events.missing_model_warnings(name, stack.services.live_settings(), served or DEFAULT_URL):
            output.remark(caution, "yellow")
    if not served:
        output.remark("The function will call the local stack, so start `replydesk serve` first.", "yellow")
    if as_json:
        output.json_line(invocation._asdict() | {"command": invocation.command})
    else:
        output.show_unwrapped(shlex.join(invocation.command))
