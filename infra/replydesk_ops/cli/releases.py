"""`replydesk kb publish`, `releases` and `rollback`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from replydesk.domain.errors import UserError
from replydesk.domain.quantities import counted
from replydesk_ops import paths
from replydesk_ops.cli import output
from replydesk_ops.cli.options import Json, Kb, Stack
from replydesk_ops.target import open_services


def publish(
    cases: Annotated[
        Path | None, typer.Option("--eval", metavar="CASES", help="Publish only if these cases meet the thresholds.")
    ] = None,
    min_right: Annotated[
        float | None, typer.Option(metavar="SHARE", help="The least share of answerable emails answered rightly.")
    ] = None,
    max_wrong: Annotated[
        float | None, typer.Option(metavar="SHARE", help="The greatest share of replies that may be wrong.")
    ] = None,
    stack: Stack = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """Make the folder's settings and documents the live release. tools.py is code, and ships with `deploy`.

    Example: replydesk kb publish --stack support --eval kb/cases.jsonl --max-wrong 0.02
    """
    if (cases is None) != (min_right is None and max_wrong is None):
        raise UserError("A gate needs cases and a threshold. Give --eval with --min-right, --max-wrong or both.")
    folder = paths.kb_folder(kb)

    from replydesk_ops.deploy import publishing
    from replydesk_ops.deploy.stack import open_deployment

    def gate() -> None:
        if cases:
            from replydesk_ops.evaluate.gate import require_thresholds_met

            require_thresholds_met(folder, cases, min_right, max_wrong)

    if stack:
        with open_deployment(stack) as deployment:
            if kb is None:
                publishing.require_safe_default_folder(folder, deployment)
            row = publishing.make_live(
                publishing.prepare_release(folder, deployment, gate), deployment.services, deployment
            )
    else:
        gate()
        row = publishing.publish_locally(kb)
    _report(row, stack, as_json=as_json)


def releases(
    every: Annotated[bool, typer.Option("--all", help="Also each one that a saved answer or a setting made.")] = False,
    stack: Stack = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """List the releases that were published, synced or rolled back to, the latest first. With --json, list all.

    Example: replydesk kb releases --stack support
    """
    from replydesk_admin.operate.releases import list_publishes, list_releases

    with open_services(stack, kb) as services:
        rows = list(list_releases(services) if every or as_json else list_publishes(services))
    if not as_json:
        rows = [row | {"live": "live" if row["live"] else "", "modes": _modes(row)} for row in rows]
    columns = ("release", "live", "published_at", "kind" if every or as_json else "edits", "documents", "modes")
    output.table(rows, columns, as_json=as_json, empty="No release yet. `replydesk kb publish` makes one.")


def rollback(
    release: Annotated[str | None, typer.Argument(help="By default, the one that was live before.")] = None,
    stack: Stack = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """Make an earlier release's documents and settings file live again. Locally, that lasts until the folder changes.

    Saved answers stay, and so do settings changed in the console: `settings undo` takes one of those back.

    Example: replydesk kb rollback --stack support
    """
    from replydesk_ops.deploy.publishing import roll_back
    from replydesk_ops.deploy.stack import open_deployment

    if stack:
        with open_deployment(stack) as deployment:
            row = roll_back(deployment.services, release, deployment)
    else:
        with open_services(None, kb) as services:
            row = roll_back(services, release)
    _report(row, stack, as_json=as_json)


def _report(row: dict[str, Any], stack: str | None, *, as_json: bool) -> None:
    state = "was already live" if row["previous"] == row["release"] else "is live"
    where = f"stack {stack}" if stack else "the local stack"
    sentence = f"Release {row['release']} {state} on {where}: {counted(row['documents'], 'document')}; {_modes(row)}."
    output.result(row, sentence, as_json=as_json)


def _modes(row: dict[str, Any]) -> str:
    return ", ".join(f"{department} {mode}" for department, mode in (row["modes"] or {}).items())
