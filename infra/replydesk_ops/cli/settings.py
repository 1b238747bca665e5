"""`replydesk settings`: shows and changes what a support lead controls, as the console's Settings page does."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import RenderableType

from replydesk.domain.errors import UserError
from replydesk.domain.quantities import format_utc
from replydesk_ops import paths
from replydesk_ops.cli import output, previews
from replydesk_ops.cli.options import By, Json, Kb, Limit, Page, Stack, actor, paged
from replydesk_ops.target import Target, open_target

if TYPE_CHECKING:
    from replydesk.domain.overrides import SettingsChange
    from replydesk.runtime.services import Services
    from replydesk_admin.operate.settings import SettingView

app = typer.Typer(help="Change the tone, rules, procedures and approvals, over the file.", no_args_is_help=True)

Key = Annotated[str, typer.Argument(metavar="KEY", help="As `settings show` lists it.")]
Value = Annotated[str, typer.Argument(metavar="VALUE", help="Text as it is. A list or a table in TOML or JSON.")]


@app.command()
def show(
    key: Annotated[str | None, typer.Argument(metavar="KEY", help="Only this key, or those under it.")] = None,
    stack: Stack = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """List the settings that can be changed here, with each one's value and where that comes from.

    Example: replydesk settings show departments.billing
    """
    from replydesk_admin.operate import settings
    from replydesk_admin.operate.settings_changes import saved_settings

    with open_settings(stack, kb) as (services, _):
        views, status = settings.list_settings(saved_settings(services), key), settings.settings_status(services)
    output.entries(views, _render_setting, as_json=as_json, empty=f"There are no {key} yet.")
    for each in views:
        if each.problem or each.warning:
            output.remark(f"{each.key}: {each.problem}" if each.problem else settings.warning_line(each), "yellow")
    if status.pending:
        output.remark(f"The last change is not live yet. {status.problem or ''}", "yellow")


@app.command("set")
def set_(key: Key, value: Value, by: By = None, stack: Stack = None, kb: Kb = None, as_json: Json = False) -> None:
    """Change a setting, or add or change a rule or a procedure. It outlives every publish, sync and rollback.

    Example: replydesk settings set "rules.Key accounts" '{from = "@bigco.example", then = "hand_over"}'
    """
    from replydesk_admin.operate.settings_changes import change_settings, edits_to_set

    _save(
        lambda services: change_settings(services, edits_to_set(services, key, value), actor(by)),
        stack,
        kb,
        as_json=as_json,
    )


@app.command()
def preview(key: Key, value: Value, by: By = None, stack: Stack = None, kb: Kb = None, as_json: Json = False) -> None:
    """Try a change on the last 20 emails that it could affect, and on the saved cases. Nothing is saved, sent or run.

    Example: replydesk settings preview guidance "Be brief, and call it a workspace."
    """
    with open_settings(stack, kb) as target:
        report = previews.run_preview(target, key, value, by)
    previews.show_preview(report, as_json=as_json)


@app.command()
def reset(key: Key, by: By = None, stack: Stack = None, kb: Kb = None, as_json: Json = False) -> None:
    """Go back to the file's value, for one key or for all those under it.

    Example: replydesk settings reset guidance
    """
    from replydesk_admin.operate.settings_changes import change_settings, edits_to_reset

    _save(
        lambda services: change_settings(services, edits_to_reset(services, key), actor(by)), stack, kb, as_json=as_json
    )


@app.command()
def remove(key: Key, by: By = None, stack: Stack = None, kb: Kb = None, as_json: Json = False) -> None:
    """Remove a rule or a procedure, even one that the file has. `settings undo` brings it back.

    Example: replydesk settings remove "rules.Key accounts"
    """
    from replydesk_admin.operate.settings_changes import change_settings, edits_to_remove

    _save(
        lambda services: change_settings(services, edits_to_remove(services, key), actor(by)),
        stack,
        kb,
        as_json=as_json,
    )


@app.command()
def history(limit: Limit = None, page: Page = 1, stack: Stack = None, kb: Kb = None, as_json: Json = False) -> None:
    """List who changed which settings, with the old and new values, the latest first.

    Example: replydesk settings history --limit 5
    """
    with open_target(stack, kb) as (services, _):
        changes = list(paged(services.inputs.settings_changes(), limit, page, as_json=as_json))
    output.entries(changes, _render_change, as_json=as_json, empty="No setting has been changed yet.")


@app.command()
def undo(
    number: Annotated[int | None, typer.Argument(help="From `settings history`. By default, the latest.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Even if the setting was changed again later.")] = False,
    by: By = None,
    stack: Stack = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """Put back what a change replaced. The undo is a change too, so it can be undone.

    Example: replydesk settings undo 12
    """
    from replydesk.domain.errors import Conflict
    from replydesk_admin.operate.settings_changes import undo_change

    try:
        _save(lambda services: undo_change(services, number, actor(by), force=force), stack, kb, as_json=as_json)
    except Conflict as conflict:
        raise UserError(f"{conflict} Give --force to undo it all the same.") from conflict


@app.command()
def export(stack: Stack = None, kb: Kb = None, as_json: Json = False) -> None:
    """Print the whole of replydesk.toml as it would be with these changes in it. Defaults and comments are left out.

    Example: replydesk settings export --stack support > merged.toml
    """
    import tomlkit

    from replydesk_admin.operate.settings import export_settings
    from replydesk_admin.operate.settings_changes import saved_settings

    with open_settings(stack, kb) as (services, _):
        saved = saved_settings(services)
    table = export_settings(saved)
    if as_json:
        output.json_line(table)
    else:
        print(tomlkit.dumps(table), end="")
    for key, problem in saved.unfit.items():
        output.remark(f"{key} is not exported as it was saved. {problem}", "yellow")


@contextmanager
def open_settings(stack: str | None, kb: Path | None) -> Iterator[Target]:
    """Opens the stack with its folder's latest edits published, since overrides apply on top of that file."""
    with open_target(stack, kb, changes=True) as target:
        if target.local and not paths.own_kb_folder(kb) and not target.services.flags.live_release():
            target.local.refresh(None)
        yield target


def _save(
    save: Callable[["Services"], "SettingsChange | None"], stack: str | None, kb: Path | None, *, as_json: bool
) -> None:
    from replydesk_admin.operate import settings

    with open_settings(stack, kb) as (services, local):
        change = save(services)
        if local:
            local.lambdas.drain()
        result = settings.save_result(services, change)
    if result.change is None:
        sentence = "Nothing was different, so nothing was saved."
    else:
        when = "is live" if result.live else "is not live" if result.problem else "goes live within a minute"
        keys = ", ".join(each.key for each in result.change.settings)
        sentence = f"Change {result.change.number} is saved, and {when}: {keys}."
    output.result(result, sentence, as_json=as_json)
    if result.problem:
        output.remark(result.problem, "red")
    for each in result.settings:
        if each.warning:
            output.remark(settings.warning_line(each), "yellow")


def _on_one_line(value: object) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _render_setting(view: "SettingView") -> Iterator[RenderableType]:
    value = "not set" if view.value is None else json.dumps(view.value, ensure_ascii=False)
    source = output.plain(f"  ({view.source}{f', by {view.by}' if view.by else ''})", "yellow" if view.by else "dim")
    yield output.plain(view.key, "bold").append(output.plain(f" = {value}", "not bold")).append(source)


def _render_change(change: "SettingsChange") -> Iterator[RenderableType]:
    undoes = f", undoing {change.undoes}" if change.undoes else ""
    yield output.plain(f"{change.number}  {format_utc(change.at)}  {change.by}{undoes}", "bold")
    for each in change.settings:
        old, new = (_on_one_line(value) or "(nothing)" for value in (each.old, each.new))
        yield output.indented(f"{each.key}{'' if each.is_overridden else ', as in the file'}\nold: {old}\nnew: {new}")
