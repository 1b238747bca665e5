"""Publishing and rolling back. The pointer moves last, so whatever stops either leaves the old release live."""

from collections.abc import Callable
from contextlib import nullcontext
from itertools import dropwhile
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from replydesk.domain.errors import NewerFormat, UserError
from replydesk.models.drafting.company_tools import load_tools
from replydesk.runtime.desk import Desk
from replydesk.store.bucket import Missing
from replydesk.store.releases import Inputs, Manifest
from replydesk_admin.library.building import Builder, Change
from replydesk_admin.library.releasing import store_folder, with_folder
from replydesk_admin.library.settings_file import load_settings
from replydesk_admin.library.sources.state import note_rollback
from replydesk_admin.library.syncing import Sync
from replydesk_ops import paths
from replydesk_ops.cli import output
from replydesk_ops.deploy.fitness import require_fit, require_same_version
from replydesk_ops.deploy.stack import Deployment

Row = dict[str, Any]


def prepare(folder: Path, deployment: Deployment, gate: Callable[[], None] = lambda: None) -> Change:
    """Check the folder, pass the gate, and upload its release. Nothing is live yet."""
    settings, desk = load_settings(folder), deployment.desk
    require_same_version(deployment)
    require_fit(settings, deployment, str(folder / "replydesk.toml"))
    load_tools(folder / "tools.py")
    with deployment.api_key():
        gate()
        first = with_folder(store_folder(folder, desk, settings, output), settings, desk)
        syncing = Sync(desk, settings, local=deployment.emulated, kb=folder, progress=output)
        syncing.catch_up()

        def change(live: Inputs) -> Inputs:
            return syncing.change(first(live))

        builder(desk).prepare(change)
    return change


def builder(desk: Desk) -> Builder:
    return Builder(desk, paths.home() / "embeddings", output)


def make_live(change: Change, desk: Desk, deployment: Deployment | None = None) -> Row:
    before = desk.switches.live_release()
    with deployment.api_key() if deployment else nullcontext():
        return _summary(builder(desk).renew(change).manifest) | {"previous": before}


def publish_locally(folder: Path) -> Row:
    """The local stack runs any release."""
    from replydesk_ops.local.stack import open_stack

    with open_stack(paths.home()) as local:
        before = local.desk.switches.live_release()
        return _summary(local.follow(folder, anew=True).manifest) | {"previous": before}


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
    """To the named release, or to the one that was live before this one. The saved answers stay as they are."""
    manifest = _manifest(_chosen(desk, name), desk)
    if deployment:
        require_same_version(deployment)
        require_fit(manifest.settings, deployment, f"release {manifest.release}")
    _require_readable_index(manifest.release, desk)
    note_rollback(desk, manifest)
    return make_live(lambda live: manifest.built_from, desk, deployment)


def _chosen(desk: Desk, name: str | None) -> str:
    known = [release for release, _ in desk.releases.history()]
    if name is None:
        # An interrupted publish can leave a newer entry that never went live.
        live = desk.switches.live_release()
        earlier = list(dropwhile(lambda release: release != live, known))[1:]
        # One that differs only in its saved answers would be no step back.
        if not (chosen := next((each for each in earlier if _published(each, desk) != _published(live, desk)), None)):
            raise UserError("There is no earlier release to go back to. `replydesk kb releases` lists them.")
        return chosen
    if (wanted := name.strip().lower()) not in known:
        raise UserError(f"No release {name!r}. `replydesk kb releases` lists them.")
    return wanted


def _published(name: str | None, desk: Desk) -> object:
    try:
        return name and _manifest(name, desk).built_from.model_dump(exclude={"answers"})
    except UserError:
        return name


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
