"""Works out the edits that a replydesk.toml needs for its first release on a stack.

They are saved in the file, and not only published, so that a later `kb publish` does not undo them.
"""

import tomllib
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit

from replydesk.domain.errors import UserError
from replydesk.domain.settings import Settings
from replydesk_admin.ingest.layout import SETTINGS_FILE
from replydesk_admin.ingest.settings_file import load_settings, read_settings_text
from replydesk_ops.deploy.mail_routes import domain_of

_PLACEHOLDER_DOMAINS = ("fernway.example", domain_of(Settings().address))


class EditedSettings(NamedTuple):
    settings: Settings
    text: str
    edits: list[str]
    """Each change as a line of TOML, to show to the user."""


def own_address(address: str | None) -> str | None:
    """Return the address, unless it is only the sample's or the default."""
    return address if address and domain_of(address) not in _PLACEHOLDER_DOMAINS else None


def edit_for_first_release(folder: Path, address: str, inbox: str, admin: str | None) -> EditedSettings:
    """Return the folder's settings with the edits made, and comments kept. Nothing is written."""
    changes = dict(_changes(load_settings(folder), address, inbox, admin))
    edits = [f"{'.'.join(path)} = {tomlkit.item(value).as_string()}" for path, value in changes.items()]
    text = read_settings_text(folder).removesuffix("\n") + "\n"
    expected = tomllib.loads(text)
    with suppress(ValueError):
        for (*tables, key), value in changes.items():
            # tomlkit can lose or misplace a table that it adds to a file whose tables are out of order, so we append
            # the header ourselves. The comparison below catches any other mistake.
            if _find_table(expected, tables) is None:
                text += f"\n[{tomlkit.key(tables).as_string()}]\n"
                expected = tomllib.loads(text)
            _find_table(document := tomlkit.parse(text), tables)[key] = _find_table(expected, tables)[key] = value
            text = tomlkit.dumps(document)
            if tomllib.loads(text) != expected:
                break
        else:
            return EditedSettings(load_settings(folder, text), text, edits)
    raise UserError(f"{folder / SETTINGS_FILE} cannot be edited safely. Set these yourself: {'; '.join(edits)}.")


def _changes(
    settings: Settings, address: str, inbox: str, admin: str | None
) -> Iterator[tuple[tuple[str, ...], str | list[str]]]:
    if settings.address != address:
        yield ("address",), address
    if len(staff := [each for each in settings.staff if own_address(each)]) < len(settings.staff):
        yield ("staff",), staff or [admin or inbox]
    for name, provider in (("model", settings.model), ("embedding", settings.embedding)):
        if provider is None:
            yield (name, "provider"), "bedrock"
    for name, department in settings.departments.items():
        if not own_address(department.inbox) and department.inbox != inbox:
            yield ("departments", name, "inbox"), inbox
        if department.mode != "suggest":
            yield ("departments", name, "mode"), "suggest"


def _find_table(table: Any, path: list[str]) -> Any:
    """Return the table at `path`, or None. A department's table may differ in case from its folder."""
    for name in path:
        key = next((key for key in table if unicodedata.normalize("NFC", key).casefold() == name.casefold()), name)
        if (table := table.get(key)) is None:
            break
    return table
