"""Lists the releases that have been live, and rolls back to one.

The CLI rolls back directly. The console queues a request, and the publish function carries it out. A rollback
restores the folder and the sources. Saved answers and the settings that were changed in the console stay as they are.
"""

from collections.abc import Iterator
from datetime import datetime
from itertools import chain, dropwhile, groupby, pairwise
from typing import Any

from pydantic import ValidationError

from replydesk.domain.errors import Conflict, NewerFormat, UserError
from replydesk.domain.tasks import RollbackAsked
from replydesk.runtime.services import Services
from replydesk.store.bucket import Missing
from replydesk.store.releases import HistoryEntry, Manifest, base_release
from replydesk_admin.exam_gate import require_auto_allowed
from replydesk_admin.ingest.building import Builder, InputsChange, note_rollback, settings_once_live

Row = dict[str, Any]

# The settings that must agree with the stack's parameters. Only the CLI can read those parameters, so the console
# refuses a rollback that would change one of these.
_STACK_SETTINGS = {"address", "aliases", "model", "judge", "embedding"}


def list_releases(services: Services) -> Iterator[Row]:
    """List the releases by when each last went live, newest first.

    `kind` is `publish` for one that a publish, a sync or a rollback made, and `edit` for one that only took up a saved
    answer or a setting from the console.
    """
    live = services.flags.live_release()
    for entries in _grouped_by_publish(services):
        first = _first_built(entries)
        for each in entries:
            kind = "publish" if each is first else "edit"
            yield _row(each.release, each.live_at, services) | {"live": each.release == live, "kind": kind}


def list_publishes(services: Services) -> Iterator[Row]:
    """List one release for each publish, sync or rollback, newest first. `edits` counts the releases made from it."""
    live = services.flags.live_release()
    for entries, earlier in pairwise(chain(_grouped_by_publish(services), [[]])):
        first, at = _first_built(entries), entries[-1].live_at
        if first is not entries[-1] and not (earlier and first.built_at < earlier[0].live_at):
            # An edit was undone, which made the first release live again and replaced its time in the history.
            at = min(at, first.built_at)
        is_live = any(each.release == live for each in entries)
        yield _row(first.release, at, services) | {"live": is_live, "edits": len(entries) - 1}


def _grouped_by_publish(services: Services) -> Iterator[list[HistoryEntry]]:
    """Group the history's neighbouring releases that differ only in saved answers and settings from the console."""
    return (list(entries) for _, entries in groupby(services.releases.history_entries(), lambda each: each.published))


def _first_built(entries: list[HistoryEntry]) -> HistoryEntry:
    return min(entries, key=lambda each: each.built_at)


def _row(name: str, at: datetime, services: Services) -> Row:
    try:
        row = summary(_manifest(name, services))
    except UserError:
        row = {"release": name, "documents": None, "passages": None, "modes": None}
    return row | {"published_at": at.isoformat(timespec="seconds")}


def rollback_target(services: Services, name: str | None) -> Manifest:
    """Return the manifest to roll back to: the named release's, or by default that of the one before the live one."""
    return _manifest(_target_name(services, name), services)


def prepare_rollback(manifest: Manifest, services: Services) -> InputsChange:
    """Check that a release can be restored, record the rollback, and return the change that restores its inputs."""
    _require_auto_allowed_in(manifest, services)
    _require_readable_index(manifest.release, services)
    note_rollback(services, manifest)
    return lambda live: manifest.built_from


def request_rollback(services: Services, name: str | None) -> str:
    """Queue a rollback for the publish function, and return the name of the release that will be made live."""
    manifest, live = rollback_target(services, name), services.flags.live_release()
    if manifest.settings.model_dump(include=_STACK_SETTINGS) != services.settings(live).model_dump(
        include=_STACK_SETTINGS
    ):
        raise Conflict(
            f"Release {manifest.release} has other models or addresses, which the stack may no longer allow. "
            "Ask an engineer to go back to it.",
            hint=f"`replydesk kb rollback {manifest.release}` checks that first.",
        )
    _require_auto_allowed_in(manifest, services)
    services.queues.send(RollbackAsked(release=manifest.release, instead_of=live))
    return manifest.release


def rollback_problem(services: Services) -> str | None:
    """Return why the last queued rollback failed, or None if it did not or something has been published since."""
    attempt = services.publish_attempts.last("rollback")
    if attempt is None or not (problem := attempt.problem(services.now())):
        return None
    return (
        problem
        if _publish_key(attempt.release, services) == _publish_key(services.flags.live_release(), services)
        else None
    )


def finish_rollback(asked: RollbackAsked, builder: Builder) -> None:
    """Carry out a queued rollback, unless something has been published since, which a late message must not undo."""
    services = builder.services
    if _publish_key(services.flags.live_release(), services) == _publish_key(asked.instead_of, services):
        builder.build_and_make_live(prepare_rollback(_manifest(asked.release, services), services))


def _target_name(services: Services, name: str | None) -> str:
    if name is None:
        # An interrupted publish can leave a newer entry that never went live.
        live = services.flags.live_release()
        earlier = dropwhile(lambda each: each.release != live, services.releases.history_entries())
        # Skip releases that differ from the live one only in what a rollback does not change.
        published = _publish_key(live, services)
        if chosen := next((each.release for each in earlier if each.published != published), None):
            return chosen
        raise UserError("There is no earlier release to go back to.", hint="`replydesk kb releases` lists them.")
    if (wanted := name.strip().lower()) not in (release for release, _ in services.releases.history()):
        raise UserError(f"No release {name!r}.", hint="`replydesk kb releases` lists them.")
    return wanted


def _publish_key(name: str | None, services: Services) -> str | None:
    """Return a value that is equal for two releases if they differ only in saved answers and the console's settings."""
    try:
        return name and _manifest(name, services).built_from.published
    except UserError:
        return name


def _manifest(name: str, services: Services) -> Manifest:
    try:
        return services.releases.get(name).manifest
    except (Missing, ValidationError, NewerFormat) as error:
        raise _unreadable(name) from error


def _require_auto_allowed_in(manifest: Manifest, services: Services) -> None:
    """A rollback restores the release's file, under today's settings from the console and not those that it had."""
    file = _manifest(base_release(manifest.release), services).settings
    require_auto_allowed(services, settings_once_live(services, file))


def _require_readable_index(name: str, services: Services) -> None:
    """Raise `UserError` if a release has lost a file, or is in a format that this version cannot read.

    An index that was pruned does not count as lost, since it is built again when the release goes live.
    """
    from replydesk.knowledge.index import Index

    release = services.releases.get(name)
    try:
        release.library  # noqa: B018 - reading it is the check
        if services.releases.has(name):
            Index(release.folder("index"))
    except (Missing, ValueError, OSError, NewerFormat) as error:
        raise _unreadable(name) from error


def _unreadable(name: str) -> UserError:
    return UserError(f"Release {name} is incomplete, or from another version of replydesk. Publish its folder again.")


def summary(manifest: Manifest) -> Row:
    modes = {name: manifest.settings.mode(name) for name in manifest.settings.departments}
    return manifest.model_dump(include={"release", "documents", "passages"}) | {"modes": modes}
