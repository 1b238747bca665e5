"""Shows the settings that a support lead controls: each value and its source, the history, and whether they are live.

`settings_changes` changes them.
"""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import Literal

from pydantic import JsonValue

from replydesk.domain.errors import NotFound, UserError, did_you_mean
from replydesk.domain.overrides import SettingsChange
from replydesk.domain.record import Frozen
from replydesk.domain.settings import Department, Settings
from replydesk.runtime.services import Services
from replydesk_admin.ingest.editable_settings import ENTRY_TABLES, SettingKey, editable_keys, require_editable
from replydesk_admin.ingest.overrides import value_of
from replydesk_admin.operate.answers import Publication
from replydesk_admin.operate.setting_values import value_version
from replydesk_admin.operate.settings_changes import SavedSettings, saved_settings
from replydesk_admin.operate.tickets import check_assignee
from replydesk_admin.progress import Progress

_MAX_PUBLISH_WAIT = timedelta(minutes=2)
_MAX_FIGURES_NAMED = 5
_MAX_FACTS_LENGTH = 800
"""They are passed in a link, whose length a hosted console limits."""


class SettingView(Frozen):
    key: str
    value: JsonValue
    source: Literal["console", "file", "default"]
    """`console` also covers `settings set`. A value in the file that equals the default counts as `default`."""
    file_value: JsonValue
    """What a reset would leave."""
    version: str
    """Send this back as `seen`, and a change is refused if someone else has changed the value since."""
    by: str | None = None
    changed_at: datetime | None = None
    problem: str | None = None
    """Why the value is not in use as it was saved."""
    warning: str | None = None
    """Why the value, although it is in use, may not do what was meant."""


class SaveResult(Frozen):
    change: SettingsChange | None
    """The new entry in the history, or None if nothing was different."""
    settings: list[SettingView]
    """The settings that it changed, as they now are."""
    live: bool
    problem: str | None
    """Why the change is not live, or None if it is live or will be shortly."""


def save_result(services: Services, change: SettingsChange | None) -> SaveResult:
    saved, status = saved_settings(services), settings_status(services)
    views = [show_setting(saved, each.key) for each in (change.settings if change else ())]
    return SaveResult(change=change, settings=views, live=not status.pending, problem=status.problem)


def list_settings(saved: SavedSettings, under: str | None = None) -> list[SettingView]:
    """List every setting that may be changed, or only the key `under` and those under it.

    The list includes the file's rules that were removed, and the overrides that no longer fit the file.
    """
    every = dict.fromkeys((*editable_keys(saved.settings, saved.actions), *saved.overrides.by_key))
    keys = [key for key in every if under in (None, key) or key.startswith(f"{under}.")]
    if under and not keys and under not in (*ENTRY_TABLES, "actions"):
        require_editable(under, saved.settings, saved.actions)
        entries = (key for key in every if key.startswith(ENTRY_TABLES))
        raise NotFound(f"There is no {under!r}. {did_you_mean(under, [*ENTRY_TABLES, *entries])}")
    views = (show_setting(saved, key) for key in keys)
    # A rule that was removed in the console, and has since left the file too, is nothing to show.
    return [
        each for each in views if SettingKey.parse(each.key).table not in ENTRY_TABLES or each.value or each.file_value
    ]


def show_setting(saved: SavedSettings, key: str) -> SettingView:
    override, value = saved.overrides.by_key.get(key), saved.value(key)
    defaults = Settings(departments={SettingKey.parse(key).name: Department()})
    return SettingView(
        key=key,
        value=value,
        source="console" if override else "default" if value == value_of(defaults, key) else "file",
        file_value=value_of(saved.file, key),
        version=value_version(value),
        by=override.by if override else None,
        changed_at=override.at if override else None,
        problem=saved.unfit.get(key),
        warning=setting_warning(key, value, saved.settings),
    )


def export_settings(saved: SavedSettings) -> dict[str, JsonValue]:
    """Return the whole of replydesk.toml as it would be with the console's changes in it, without its defaults."""
    return saved.settings.model_dump(mode="json", exclude_defaults=True, exclude_none=True)


def list_entries(saved: SavedSettings, table: str) -> list[SettingView]:
    """List the rules or the procedures, in the order in which they apply."""
    return [show_setting(saved, f"{table}.{name}") for name in saved.names(table)]


def setting_warning(key: str, value: JsonValue, settings: Settings) -> str | None:
    table, _, leaf = SettingKey.parse(key)
    if leaf == "guidance" and isinstance(value, str) and (figures := unsourced_figures(value, settings)):
        named = ", ".join(f"“{each}”" for each in figures[:_MAX_FIGURES_NAMED])
        return (
            f"This guidance holds {named}{' and more' if figures[_MAX_FIGURES_NAMED:] else ''}. Guidance is not a "
            "source, so a reply that repeats a time, a price or a link from it fails the checks and goes to a person, "
            "unless it cites a document that says the same."
        )
    if settings.model is None and isinstance(value, dict):
        if table == "procedures":
            return "Procedures need a chat model, and none is set, so this one is not used."
        if table == "rules" and value.get("about"):
            return "Reading what an email is about needs a chat model, and none is set, so this rule matches nothing."
    return None


def unsourced_figures(guidance: str, settings: Settings) -> list[str]:
    """Return the figures in guidance that a reply could not repeat without a source, as the checks read them."""
    if not guidance:
        return []
    from replydesk.agent.drafting.checks.figures import find_figures, supported_figures

    ours = supported_figures("\n".join((settings.company, *settings.addresses)))
    found = (each for each in find_figures(guidance) if each.kind != "count" and not each.is_in(ours))
    # A bare number in guidance is nearly always about the reply itself, as in "at most 120 words".
    return list(dict.fromkeys(each.text for each in found if any(key[0] != "number" for key in each.readings)))


def stated_facts(guidance: str, settings: Settings) -> str:
    """Return the sentences of guidance that hold such figures, to start a saved answer or an incident from."""
    sentences = re.split(r"(?<=[.!?。])\s+(?![a-z\d])|\n", guidance)
    return " ".join(each.strip() for each in sentences if unsourced_figures(each, settings))[:_MAX_FACTS_LENGTH]


def warning_line(view: SettingView) -> str:
    """Return a setting's warning for a terminal, with the commands that would do what was meant."""
    instead = " Make it a saved answer with `replydesk answers add`, or an incident with `replydesk incidents open`."
    return f"{view.key}: {view.warning}{instead if SettingKey.parse(view.key).leaf == 'guidance' else ''}"


def settings_status(services: Services) -> Publication:
    """Return whether a change of settings is waiting to go live, and why if it has waited too long."""
    live, now = services.releases.live(), services.now()
    if live is None or live.manifest.built_from.overrides == services.inputs.current_overrides():
        return Publication()
    saved_at = next(services.inputs.settings_changes()).at
    attempt = services.publish_attempts.last("settings")
    problem = attempt.problem(now) if attempt and attempt.started_at >= saved_at else None
    # On a laptop, publishing waits for any step that is running.
    if problem is None and now - saved_at > _MAX_PUBLISH_WAIT * live.settings.slowness:
        problem = "Publishing has not started on it. It may be busy with a large change to the documents."
    return Publication(pending=True, problem=problem)


def require_known_assignees(services: Services, file: Settings) -> None:
    """Raise UserError if a rule of a file that is being published assigns threads to someone who is not a colleague.

    Someone whom an admin has removed is no misspelling, and their leaving must not stop the engineer from publishing.
    """
    for rule in (each for each in file.rules if each.assign and not services.access.was_removed(each.assign)):
        try:
            check_assignee(services, str(rule.assign), file)
        except UserError as error:
            raise UserError(f"replydesk.toml: The rule {rule.name!r}: {error}") from error


def settings_not_from_file(services: Services) -> dict[str, list[str]]:
    """Return the keys of the file that are `overridden`, and those of the overrides that are `unfit` for it."""
    saved = saved_settings(services)
    return {"overridden": list(_overridden_keys(list_settings(saved))), "unfit": list(saved.unfit)}


def _overridden_keys(views: Iterable[SettingView]) -> Iterator[str]:
    """Yield the keys whose value in the file is not used. A rule that only the console has overrides nothing."""
    for each in views:
        is_added = SettingKey.parse(each.key).table in ENTRY_TABLES and each.file_value is None
        if each.source == "console" and not (each.problem or is_added):
            yield each.key


def report_published_settings(services: Services, progress: Progress) -> None:
    """After a publish, tell the engineer where the live settings are not the file's, or will not do what was meant."""
    views = list_settings(saved_settings(services))
    if keys := list(_overridden_keys(views)):
        progress.remark(
            f"Changed in the console, so the file's value is not used: {', '.join(keys)}. "
            "`replydesk settings reset KEY` goes back to the file's.",
            "yellow",
        )
    for each in views:
        if each.problem:
            remedy = "`replydesk settings reset KEY` drops it."
            progress.remark(f"The console's {each.key} does not fit this file. {each.problem} {remedy}", "yellow")
        elif each.warning:
            progress.remark(warning_line(each), "yellow")
