"""Writes the generated parts of the docs from the code: `make docs`. A test fails when they are stale."""

import json
import re
from pathlib import Path
from typing import get_args, get_origin

import typer
from pydantic import BaseModel

from replydesk.domain.outcomes import Reason
from replydesk.domain.settings import Settings
from replydesk_admin.operate.views import Stats
from replydesk_ops import graph
from replydesk_ops.cli.main import app

DOCS = Path(__file__).parents[2] / "docs"
_GENERATED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
_SHARED_OPTIONS = ("--json", "--kb", "--stack")


def refreshed(page):
    parts = {"flow": flow, "settings": settings, "commands": commands, "reasons": reasons, "stats": stats}
    return _GENERATED.sub(lambda found: f"{found[1]}{parts[found[2]]()}\n{found[3]}", page)


def flow():
    return f"```mermaid\n{graph.mermaid()}\n```"


def reasons():
    return _table(("reason", "meaning"), [(f"`{reason}`", reason.meaning) for reason in Reason])


def stats():
    return _table(("field", "holds"), [(f"`{name}`", field.description) for name, field in Stats.model_fields.items()])


def settings():
    tables = {}
    for name, field in Settings.model_fields.items():
        if model := _model_in(field.annotation):
            title = {dict: f"`[{name}.NAME]`", tuple: f"`[[{name}]]`"}.get(get_origin(field.annotation), f"`[{name}]`")
            tables.setdefault(model, []).append((title, field.description))
    sections = [f"## Top level\n\n{_keys(Settings)}"]
    for model, uses in tables.items():
        about = " ".join(f"{title}: {text}" if len(uses) > 1 else text for title, text in uses)
        sections.append(f"## {' and '.join(title for title, _ in uses)}\n\n{about}\n\n{_keys(model)}")
    return "\n\n".join(sections)


def commands():
    return "\n\n".join(_commands("replydesk", typer.main.get_command(app)))


def _commands(name, command):
    if hasattr(command, "commands"):
        for word, inner in command.commands.items():
            yield from _commands(f"{name} {word}", inner)
        return
    arguments = [param.metavar or param.name.upper() for param in command.params if param.param_type_name == "argument"]
    options = [param for param in command.params if param.param_type_name == "option" and not param.hidden]
    text, _, example = " ".join(command.help.split()).partition("Example: ")
    deployed = " Takes `--stack`." if any("--stack" in option.opts for option in options) else ""
    yield f"### `{' '.join([name, *arguments])}`\n\n{text.strip()}{deployed}\n\n    {example}"
    rows = [(f"`{option.opts[0]}`", option.help) for option in options if option.opts[0] not in _SHARED_OPTIONS]
    if rows:
        yield _table(("option", "meaning"), rows)


def _model_in(annotation):
    kinds = (annotation, *get_args(annotation))
    return next((k for k in kinds if not get_args(k) and isinstance(k, type) and issubclass(k, BaseModel)), None)


def _keys(model):
    plain = {
        field.validation_alias or name: field
        for name, field in model.model_fields.items()
        if not _model_in(field.annotation)
    }
    return _table(("key", "default", "meaning"), [(f"`{n}`", _default(f), f.description) for n, f in plain.items()])


def _default(field):
    if field.is_required():
        return "required"
    return "" if field.default_factory or field.default in (None, "", ()) else f"`{json.dumps(field.default)}`"


def _table(head, rows):
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join("| " + " | ".join(str(cell).replace("|", "\\|") for cell in line) + " |" for line in lines)


if __name__ == "__main__":
    for path in DOCS.rglob("*.md"):
        if (page := refreshed(path.read_text())) != path.read_text():
            path.write_text(page)
            print(f"Wrote {path.name}")
