"""`replydesk connect`: asks for a connector's key, tests it, and stores it on a stack."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from replydesk.domain.errors import UserError
from replydesk_ops import paths
from replydesk_ops.cli import output
from replydesk_ops.cli.options import Json, Kb, Stack

if TYPE_CHECKING:
    from replydesk.domain.settings import Settings
    from replydesk.tools.connectors.base import Connector
    from replydesk.tools.connectors.secrets import Purpose
    from replydesk_ops.deploy.connector_checks import SecretTest


def connect(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The connector's name in replydesk.toml.")],
    write: Annotated[
        bool, typer.Option("--write", help="This is a second key, which only approved actions may use.")
    ] = False,
    stack: Stack = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """Ask for a connector's key, test it without changing anything, and store it on the stack.

    The key may be piped in. Without --stack it is only tested, since locally it is REPLYDESK_SECRET_NAME.
    Exits 1 if it lacks a permission that it cannot do without. Example: replydesk connect billing --stack support
    """
    from replydesk.tools.connectors.secrets import variable_name

    purpose: Purpose = "write" if write else "read"
    connector, tested = _on_stack(name, purpose, stack, kb) if stack else _locally(name, purpose, kb)
    missing = (*tested.missing_for_look_ups, *tested.missing_for_actions)
    needed = missing if write else tested.missing_for_look_ups
    if as_json:
        row = {"connector": name, "kind": connector.table.kind, "purpose": purpose, "stored": bool(stack)}
        output.json_line(row | {"missing": missing, "can_write": tested.can_write, "notes": tested.notes})
    else:
        variable = variable_name(name, purpose)
        if stack:
            kept = "It is stored, and in use from now on."
        elif os.environ.get(variable, "").strip():
            kept = f"Here it is read from {variable}."
        else:
            kept = f"It was only tested. To use it on this computer, set {variable}."
        output.show(output.plain(f"{connector.table.address} accepts the key. {kept}"))
        for line in _advice(name, tested, needed, purpose, stack):
            output.show(output.plain(line))
    if needed:
        raise typer.Exit(1)


def _advice(
    name: str, tested: "SecretTest", needed: tuple[str, ...], purpose: "Purpose", stack: str | None
) -> Iterator[str]:
    from replydesk.tools.connectors.secrets import variable_name

    how = f"run `replydesk connect {name} --write --stack {stack}`" if stack else f"set {variable_name(name, 'write')}"
    second_key = f"{how} for a second key"
    if needed:
        yield f"It lacks these permissions: {', '.join(needed)}. Grant them, and run this again."
    if purpose == "read" and tested.missing_for_actions:
        yield f"Actions also need {', '.join(tested.missing_for_actions)}. Grant that, or {second_key}."
    elif purpose == "read" and tested.can_write:
        yield f"This key can write. It is safer to give look-ups a read-only key, and to {second_key}."
    yield from tested.notes


def _locally(name: str, purpose: "Purpose", kb: Path | None) -> tuple["Connector", "SecretTest"]:
    from replydesk.tools.connectors.secrets import EnvironmentSecrets, variable_name
    from replydesk.tools.functions import open_connector
    from replydesk_admin.ingest.settings_file import load_settings
    from replydesk_ops.deploy.connector_checks import stored_secret, try_secret

    connector = open_connector(name, _with_connector(name, load_settings(paths.kb_folder(kb))), EnvironmentSecrets())
    secret = _ask(connector, stored_secret(connector, purpose), variable_name(name, purpose))
    return connector, try_secret(connector, secret)


def _on_stack(name: str, purpose: "Purpose", stack: str, kb: Path | None) -> tuple["Connector", "SecretTest"]:
    from replydesk.tools.connectors.secrets import StoredSecrets
    from replydesk.tools.functions import open_connector
    from replydesk_admin.ingest.settings_file import load_settings
    from replydesk_ops.deploy.connector_checks import try_secret
    from replydesk_ops.deploy.release_checks import require_same_version
    from replydesk_ops.deploy.stack import open_deployment

    with open_deployment(stack) as deployment:
        require_same_version(deployment)
        # The folder comes first, so that the key can be in place before the connector is published.
        in_folder = [load_settings(folder)] if (folder := paths.own_kb_folder(kb)) else []
        settings = _with_connector(name, *in_folder, deployment.services.live_settings())
        secrets = deployment.services.connector_secrets
        assert isinstance(secrets, StoredSecrets)
        connector = open_connector(name, settings, secrets)
        secret = _ask(connector)
        try:
            tested = try_secret(connector, secret)
        except UserError as error:
            raise UserError(f"{error} Nothing was stored.") from None
        secrets.store(name, connector.table, purpose, secret)
    return connector, tested


def _with_connector(name: str, *candidates: "Settings") -> "Settings":
    from replydesk.domain.errors import did_you_mean

    if found := next((settings for settings in candidates if name in settings.connectors), None):
        return found
    known = {each for settings in candidates for each in settings.connectors}
    remedy = did_you_mean(name, known) if known else 'Add [connectors.NAME] to replydesk.toml, with kind = "stripe".'
    raise UserError(f"No connector {name!r}. {remedy}")


def _ask(connector: "Connector", already_set: str | None = None, variable: str = "") -> str:
    """Never take the key as an argument, which would stay in the shell's history."""
    from replydesk.tools.connectors.secrets import is_sendable

    if already_set:
        secret = already_set
    elif sys.stdin.isatty():
        prompt = f"{connector.secret_prompt} for {connector.table.address}"
        secret = str(typer.prompt(prompt, hide_input=True, err=True)).strip()
    else:
        try:
            secret = sys.stdin.read(10_000).removeprefix("\ufeff").strip()
        except UnicodeError:
            raise UserError("What was piped in is not text. Give only the key.") from None
    if not secret:
        ways = f"Set {variable}, run" if variable else "Run"
        raise UserError(f"No key was given. {ways} this in a terminal, or pipe the key in.")
    if not is_sendable(secret):
        raise UserError("A key is one line of ASCII, and this is not. Copy only the key.")
    return secret
