"""Registers the commands, and turns a user's error or a full disk into a one-line message and exit status 2."""

import atexit
import gc
import logging
import os
import sys
from collections.abc import Callable
from functools import cache
from typing import Annotated

import typer
from typer import _click, core

from replydesk.domain.errors import StepError, UserError
from replydesk_ops import disk
from replydesk_ops.cli import (
    access,
    actions,
    answers,
    connect,
    customers,
    database,
    demo,
    deploy,
    dlq,
    emails,
    evaluate,
    graph,
    incidents,
    init,
    inspect,
    kb,
    local,
    mcp,
    output,
    pause,
    quality,
    receive,
    releases,
    replay,
    review,
    serve,
    settings,
    setup,
    stats,
    sync,
    threads,
    topics,
)

app = typer.Typer(
    help="Answer a support mailbox from your own documents, and hand over when that is not safe.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

command: Callable[..., None]
for command in (demo.demo, init.init, serve.serve, receive.receive, inspect.inspect, graph.graph):
    app.command(rich_help_panel="Try it")(command)
app.add_typer(local.app, name="local", rich_help_panel="Try it")
for command in (sync.sync, sync.sources, releases.publish, releases.releases, releases.rollback):
    kb.app.command()(command)
app.add_typer(kb.app, name="kb", rich_help_panel="Knowledge and quality")
app.add_typer(answers.app, name="answers", rich_help_panel="Knowledge and quality")
app.add_typer(settings.app, name="settings", rich_help_panel="Knowledge and quality")
app.add_typer(topics.app, name="topics", rich_help_panel="Knowledge and quality")
app.add_typer(quality.app, name="quality", rich_help_panel="Knowledge and quality")
app.add_typer(quality.cases, name="cases", rich_help_panel="Knowledge and quality")
app.command("eval", rich_help_panel="Knowledge and quality")(evaluate.eval_)
for command in (replay.replay, stats.gaps, stats.stats, stats.report):
    app.command(rich_help_panel="Knowledge and quality")(command)
app.add_typer(threads.app, name="threads", rich_help_panel="Daily work")
app.add_typer(emails.app, name="emails", rich_help_panel="Daily work")
app.add_typer(actions.app, name="actions", rich_help_panel="Daily work")
app.add_typer(review.app, name="review", rich_help_panel="Daily work")
app.add_typer(incidents.app, name="incidents", rich_help_panel="Daily work")
app.command(rich_help_panel="Daily work")(mcp.mcp)
for command in (deploy.deploy, setup.setup, connect.connect, setup.doctor, pause.pause, pause.resume):
    app.command(rich_help_panel="Operating")(command)
app.add_typer(access.users, name="users", rich_help_panel="Operating")
app.add_typer(access.tokens, name="tokens", rich_help_panel="Operating")
app.add_typer(dlq.app, name="dlq", rich_help_panel="Operating")
app.add_typer(database.app, name="database", rich_help_panel="Operating")
app.add_typer(customers.app, name="customers", rich_help_panel="Operating")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("replydesk"))
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def _hide_python_types() -> None:
    """Stops `--help` showing Python's type names, and `<bool>` beside a flag as if it took a value.

    Typer has no setting for this, and it creates the `--help` option itself, so its classes are patched.
    """
    core.TyperOption.display_type_rich = _option_placeholder  # type: ignore[method-assign]
    core.TyperArgument.display_type_rich = lambda self, ctx: None  # type: ignore[method-assign]


def _option_placeholder(self: core.TyperOption, ctx: _click.Context) -> str | None:
    if self.is_flag:
        return None
    shown = self.metavar or self.display_type(ctx).strip("<>")
    return {"int": "N", "float": "NUMBER", "str": "TEXT", "Path": "PATH"}.get(shown, shown)


def _run() -> int | None:
    try:
        status: int | None = app(standalone_mode=False)
        # Flush here, so that a full disk raises where we can still explain it.
        sys.stdout.flush()
    except Exception as error:
        if not disk.is_full(error):
            raise
        try:
            sys.stdout.flush()
        except OSError:
            # Point stdout at /dev/null, or Python would flush it again at exit and print that error too.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise disk.DiskFull from error
    return status


@cache
def _collect_garbage_less_often() -> None:
    """The libraries make many objects that last as long as the command. By default Python scans them many times."""
    gc.set_threshold(1_000_000)
    # A command that reaches that threshold is a long one, such as `serve`. From then on, keep its garbage small.
    gc.callbacks.append(lambda phase, info: gc.set_threshold(50_000))
    # Python scans every object again at exit, unless it is frozen. The process's memory is about to be freed anyway.
    atexit.register(gc.freeze)


def main() -> None:
    _collect_garbage_less_often()
    _hide_python_types()
    # Without this, logging prints a traceback for each line that it cannot write to a full disk.
    logging.raiseExceptions = False
    try:
        sys.exit(_run())
    except UserError as error:
        output.print_error(f"{error} {error.hint}".rstrip())
    except StepError as error:
        output.print_error(str(error))
    except typer.Abort:
        output.print_error("Stopped. Nothing was changed.")
    except typer.TyperException as error:
        # The message is empty if the command had no arguments and Typer has already shown the help.
        if message := error.format_message():
            context = getattr(error, "ctx", None)
            output.print_error(f"{message} See `{context.command_path if context else 'replydesk'} --help`.")
    sys.exit(2)
