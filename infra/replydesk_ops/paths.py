"""Finds the local state folder, the template and the knowledge folder on this computer."""

import os
from pathlib import Path

from replydesk.domain.errors import UserError


def home() -> Path:
    """Return the "home": the folder that holds the local stack's state, and caches."""
    return Path(os.environ.get("REPLYDESK_HOME") or "~/.replydesk").expanduser().absolute()


def bundled(name: str) -> Path:
    """Return the path of the sample `kb`, the template or a build file, in the installed wheel or in a checkout."""
    package = Path(__file__).parent
    return (package / "bundled" if (package / "bundled").is_dir() else package.parents[1]) / name


def kb_folder(named: Path | None) -> Path:
    """Return the knowledge folder to use: the one given with --kb, or else `./kb`, or else the bundled sample."""
    if named is None:
        return Path("kb").absolute() if Path("kb").is_dir() else bundled("kb")
    if not named.is_dir():
        raise UserError(f"No knowledge folder at {named}. Check --kb, or make one with `replydesk init DIR`.")
    return named.absolute()


def own_kb_folder(named: Path | None) -> Path | None:
    """Like `kb_folder`, but return None instead of falling back to the bundled sample."""
    return kb_folder(named) if named or Path("kb").is_dir() else None
