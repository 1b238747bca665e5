"""Publishing and rolling back. The pointer moves last, so whatever stops either leaves the old release live."""

from collections.abc import Callable
from itertools import dropwhile
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from replydesk.domain.errors import NewerFormat, UserError
from replydesk.models.drafting.company_tools import load_tools
from replydesk.runtime.desk import Desk
from replydesk.store.bucket import Missing
from replydesk.store.releases import Manifest
from replydesk_admin.library.releasing import build_release
from replydesk_admin.library.settings_file import load_settings
from replydesk_ops import paths
from replydesk_ops.cli import output
from replydesk_ops.deploy.fitness import require_fit, require_same_version
from replydesk_ops.deploy.stack import Deployment

Row = dict[str, Any]


def prepare(folder: Path, deployment: Deployment, gate: Callable[[], None] = lambda: None) -> Manifest:
    """Check the folder, pass the gate, and upload its release. Nothing is live yet."""
    settings = load_settings(folder)
    require_same_version(deployment)
    require_fit(settings, deployment, str(folder / "replydesk.toml"))
    load_tools(folder / "tools.py")
    with deployment.api_key():
        gate()
        return build_release(folder, deployment.desk, paths.home() / "embeddings", settings, output).manifest


def make_live(manifest: Manifest, desk: Desk) -> Row:
    before = desk.switches.live_release()
    if before != manifest.release:
        desk.releases.activate(manifest.release, desk.now())
    return _summary(manifest) | {"previous": before}


def publish_locally(folder: Path) -> Row:
    """The local stack runs any release."""
    from replydesk_ops.local.stack import open_stack

    with open_stack(paths.home()) as local:
        before = local.desk.switches.live_release()
        return make_live(local.follow(folder).manifest, local.desk) | {"previous": before}


def list_releases(desk: Desk) -> list[Row]:
    """By when each last went live, newest first."""
    live = desk.switches.live_release()
    rows = []
    for name, at in desk.releases.history():
        try:
            summary = _summary(_manifest(name, desk))
        except UserError:
            summary = {"release": name, "documents": None, "passages": None, "modes": None}
        rows.append(summary | {"live": name == live, "published_at": at.isoformat(timespec="seconds")})
    return rows


def roll_back(desk: Desk, name: str | None, deployment: Deployment | None = None) -> Row:
    """To the named release, or to the one that was live before this one."""
    manifest = _manifest(_chosen(desk, name), desk)
    if deployment:
        require_same_version(deployment)
        require_fit(manifest.settings, deployment, f"release {manifest.release}")
    _require_readable_index(manifest.release, desk)
    return make_live(manifest, desk)


def _chosen(desk: Desk, name: str | None) -> str:
    known = [release for release, _ in desk.releases.history()]
    if name is None:
        # An interrupted publish can leave a newer entry that never went live.
        live = desk.switches.live_release()
        earlier = list(dropwhile(lambda release: release != live, known))[1:]
        if not earlier:
            raise UserError("There is no earlier release to go back to. `replydesk kb releases` lists them.")
        return earlier[0]
    if (wanted := name.strip().lower()) not in known:
        raise UserError(f"No release {name!r}. `replydesk kb releases` lists them.")
    return wanted


def _manifest(name: str, desk: Desk) -> Manifest:
    try:
        return desk.releases.get(name).manifest
    except (Missing, ValidationError, NewerFormat) as error:
        raise _unreadable(name) from error


def _require_readable_index(name: str, desk: Desk) -> None:
    """An old release may have lost a part, or be in a format that this version no longer reads."""
    from replydesk.knowledge.index import Index

    release = desk.releases.get(name)
    try:
        release.library  # noqa: B018 - reading it is the check
        Index(release.folder("index"))
    except (Missing, ValueError, OSError, NewerFormat) as error:
        raise _unreadable(name) from error


def _unreadable(name: str) -> UserError:
    return UserError(f"Release {name} is incomplete, or from another version of replydesk. Publish its folder again.")


def _summary(manifest: Manifest) -> Row:
    modes = {name: manifest.settings.mode(name) for name in manifest.settings.departments}
    return manifest.model_dump(include={"release", "documents", "passages"}) | {"modes": modes}
