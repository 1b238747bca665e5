"""`replydesk serve`: runs the console until it is interrupted."""

import os
import signal
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from replydesk.domain.errors import UserError
from replydesk_ops.cli import output
from replydesk_ops.cli.options import By, Json, Kb, Stack, actor
from replydesk_ops.demo.scenes import LEAD

if TYPE_CHECKING:
    from replydesk_ops.local.serving import Addresses

_DEMO_NOTE = """\
Every person and email here is invented, and what you change is gone when you stop.
With no chat model, replies are quotations from the documents. A script chose the topics, incidents and actions."""


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="The console's port. 0 takes a free one.")] = 8025,
    smtp_port: Annotated[int, typer.Option(min=0, max=65535, help="The port for mail. 0 takes a free one.")] = 1025,
    demo: Annotated[
        bool, typer.Option("--demo", help="Show a week of invented mail, in a temporary home that leaves yours alone.")
    ] = False,
    by: By = None,
    stack: Stack = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """Serve the console. Locally, also keep the stack running, follow the knowledge folder and take mail over SMTP.

    Example: replydesk serve --port 8080
    """
    from replydesk_ops.local.serving import serve_deployed, serve_local

    if demo and stack:
        raise UserError("--demo runs on this computer only. Leave out --stack or --demo.")
    if demo and kb:
        output.remark(f"The demo's mail is about the sample company, so {kb} is not used.", "yellow")
    person = (by or LEAD) if demo else actor(by)
    servers = serve_deployed(stack, port, person) if stack else serve_local(kb, port, smtp_port, person, demo=demo)
    # SIGINT needs a handler too, because a shell starts its background jobs with SIGINT ignored.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    with suppress(KeyboardInterrupt), servers as addresses:
        if demo:
            output.remark(_DEMO_NOTE)
        _announce(addresses, as_json=as_json)
        with suppress(KeyboardInterrupt):
            while True:
                time.sleep(1)
    output.remark("Stopped.")
    if not stack:
        from replydesk_ops.local.worker import is_worker_alive

        # Skip Python's normal shutdown. It kills a worker thread as that returns from a model's native code, which
        # aborts the process.
        if is_worker_alive():
            os._exit(0)


def _announce(addresses: "Addresses", *, as_json: bool) -> None:
    if as_json:
        output.json_line(addresses._asdict())
        return
    lines = [f"Console   {addresses.console}"]
    if addresses.smtp:
        lines.append(f"SMTP      {addresses.smtp}, for {addresses.address}")
        lines.append(f"Endpoint  {addresses.endpoint}, the local stand-in for AWS, for `sam local invoke`")
    output.show_unwrapped("\n".join(lines))
    output.remark("Ctrl-C stops it.")
