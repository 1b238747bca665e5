"""`replydesk init`: copies the sample knowledge folder. It never overwrites a file."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer

from replydesk.domain.errors import UserError
from replydesk_ops import paths
from replydesk_ops.cli import output
from replydesk_ops.cli.options import Json


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    model: Annotated[
        Literal["ollama", "openai", "bedrock"] | None,
        typer.Option(help="Write the settings for this service's models."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Copy the sample knowledge folder, to edit into your own.

    Example: replydesk init mine --model ollama
    """
    from replydesk_ops.model_presets import MODEL_PRESETS

    preset, settings = MODEL_PRESETS[model] if model else None, folder / "replydesk.toml"
    try:
        _refuse_if_used(folder)
        copied = _copy(paths.bundled("kb"), folder)
        if preset:
            settings.write_text(preset.insert_into(settings.read_text("utf-8")), "utf-8")
    except OSError as error:
        raise UserError(f"Cannot write to {folder}: {error.strerror}. Name a folder that you may create.") from error
    if as_json:
        output.json_line({"folder": str(folder.absolute()), "files": copied})
    else:
        output.show(f"Copied {len(copied)} files to {folder}")
    option = f"--kb {shlex.quote(str(folder))}"
    output.remark(
        "Next:\n"
        f"  1. Put your company's name, address and inboxes in {settings}\n"
        "  2. Replace the sample documents with your own, in a folder for each department\n"
        f"  3. replydesk kb check {option}\n"
        f"  4. replydesk receive question.eml {option}",
        style="",
    )
    if preset:
        output.remark(f"Before step 3: {preset.needs}", style="")


def _refuse_if_used(folder: Path) -> None:
    if folder.is_file():
        raise UserError(f"{folder} is a file. Name a new or empty folder.")
    # A new Git repository, or a folder that macOS's Finder has opened, still counts as empty.
    if folder.is_dir() and any(path.name not in (".git", ".DS_Store") for path in folder.iterdir()):
        raise UserError(f"{folder} is not empty, and init overwrites nothing. Name a new or empty folder.")


def _copy(sample: Path, folder: Path) -> list[str]:
    """Copies the files' contents but not their permissions, since the installed sample may be read-only."""
    found = (path.relative_to(sample) for path in sorted(sample.rglob("*")) if path.is_file())
    names = [name for name in found if not any(part.startswith((".", "__pycache__")) for part in name.parts)]
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes((sample / name).read_bytes())
    return [name.as_posix() for name in names]
