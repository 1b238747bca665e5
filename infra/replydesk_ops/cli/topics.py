"""`replydesk topics`: lists, renames, merges and archives the topics that triage gives threads."""

from typing import Annotated

import typer

from replydesk_ops.cli import output
from replydesk_ops.cli.options import Days, Json, Kb, Stack, Yes
from replydesk_ops.target import open_services

app = typer.Typer(help="See and tidy the topics that threads are filed under.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="TOPIC")]


@app.command("list")
def list_(days: Days = 30, stack: Stack = None, kb: Kb = None, as_json: Json = False) -> None:
    """List every topic, with how many threads began under it.

    Example: replydesk topics list --days 90
    """
    from replydesk_admin.operate import topics
    from replydesk_admin.operate.reports import choose_period

    with open_services(stack, kb) as services:
        found = topics.list_topics(services, choose_period(services, days))
    rows = [each if as_json else dict(each) | {"archived": "archived" * each.archived} for each in found]
    output.table(rows, ("name", "threads", "archived"), as_json=as_json, empty="There are no topics yet.")


@app.command()
def rename(
    name: Name,
    new_name: Annotated[str, typer.Argument(metavar="NEW_NAME")],
    stack: Stack = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """Rename a topic, in past threads too.

    Example: replydesk topics rename "Refund status" Refunds
    """
    from replydesk_admin.operate import topics

    with open_services(stack, kb) as services:
        topic = topics.rename(services, name, new_name)
    output.result(topic, f"It is now called {topic.name}.", as_json=as_json)


@app.command()
def merge(
    name: Name,
    into: Annotated[str, typer.Argument(metavar="INTO")],
    yes: Yes = False,
    stack: Stack = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """File all the threads of one topic under another. This cannot be undone.

    Example: replydesk topics merge "Money back" Refunds
    """
    from replydesk_admin.operate import topics

    if not yes:
        typer.confirm(f"Merge {name!r} into {into!r} for good?", abort=True, err=True)
    with open_services(stack, kb) as services:
        topic = topics.merge(services, name, into)
    output.result(topic, f"Merged into {topic.name}.", as_json=as_json)


@app.command()
def archive(name: Name, stack: Stack = None, kb: Kb = None, as_json: Json = False) -> None:
    """Stop offering a topic to triage, which frees one of the 100 places. Its threads keep it.

    Example: replydesk topics archive "Black Friday"
    """
    from replydesk_admin.operate import topics

    with open_services(stack, kb) as services:
        topic = topics.archive(services, name)
    output.result(topic, f"{topic.name} is archived.", as_json=as_json)


@app.command()
def restore(name: Name, stack: Stack = None, kb: Kb = None, as_json: Json = False) -> None:
    """Offer an archived topic to triage again.

    Example: replydesk topics restore "Black Friday"
    """
    from replydesk_admin.operate import topics

    with open_services(stack, kb) as services:
        topic = topics.restore(services, name)
    output.result(topic, f"{topic.name} is in use.", as_json=as_json)
