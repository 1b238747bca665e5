"""Stores releases, which are immutable snapshots of a company's knowledge and settings.

A release's manifest is written last, so a release that has one is complete.
"""

import fcntl
import io
import os
import shutil
import tarfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import pairwise, takewhile
from pathlib import Path
from typing import BinaryIO
from weakref import WeakSet

from pydantic import Field

from replydesk.domain.actions import Action
from replydesk.domain.backports import cached_property
from replydesk.domain.documents import Library
from replydesk.domain.errors import NewerFormat
from replydesk.domain.record import Frozen, Record
from replydesk.domain.settings import Settings
from replydesk.store.bucket import Bucket, Missing
from replydesk.store.flags import Flags
from replydesk.store.table import Table, stamp

_PREFIX = "release#"
_PARTITION = "releases"
_STAGING = "unpacking"
_INDEX_RETENTION = timedelta(days=30)
"""How long an index is kept after its release was last live. A queued message that names it lasts half as long."""
_releases_in_use: "WeakSet[Release]" = WeakSet()


class Inputs(Frozen):
    """The names of the stored inputs that a release was built from."""

    folder: str
    sources: dict[str, str] = Field(default_factory=dict)
    answers: str | None = None


class Manifest(Record):
    """Describes a release: its settings, its size, and what it was built from."""

    FORMAT = 4

    release: str
    built_at: datetime
    settings: Settings
    documents: int
    passages: int
    sample: str = ""
    """A few words from the documents, from which triage tells what language they are in."""
    actions: tuple[Action, ...] = ()
    inputs: Inputs | None = None

    @property
    def built_from(self) -> Inputs:
        """The release's inputs. Version 0.1.0 recorded none: its releases hold only a folder, and have its name."""
        return self.inputs or Inputs(folder=self.release)


class Release:
    """One stored release. Each part of it is downloaded when it is first needed."""

    def __init__(self, name: str, bucket: Bucket, cache: Path) -> None:
        self.name = name
        self._bucket = bucket
        self._cache = cache

    @cached_property
    def manifest(self) -> Manifest:
        return read_manifest(self._bucket, self.name)

    @property
    def settings(self) -> Settings:
        return self.manifest.settings

    @cached_property
    def library(self) -> Library:
        return read_library(self._bucket, self.name)

    def folder(self, part: str) -> Path:
        """Unpacks the part `index` or `routing` into the cache, and returns its folder. Chroma needs it writable."""
        target = self._cache / self.name / part
        _releases_in_use.add(self)
        if not target.is_dir():
            with self._bucket.open(_key(self.name, f"{part}.tar")) as body, _staging(self._cache) as unpacked:
                if not target.is_dir():  # Another process may have unpacked it while this one waited.
                    target.parent.mkdir(exist_ok=True)
                    _evict_unused(self._cache)
                    _unpack(body, unpacked)
                    unpacked.rename(target)
        return target

    @contextmanager
    def extract(self, part: str, names: Collection[str]) -> Iterator[Path]:
        """Unpacks only the named top-level files and folders of a part, into a temporary folder."""
        with self._bucket.open(_key(self.name, f"{part}.tar")) as body, _staging(self._cache) as unpacked:
            _unpack(body, unpacked, names)
            yield unpacked


class Releases:
    def __init__(self, table: Table, bucket: Bucket, cache: Path) -> None:
        self._table = table
        self._bucket = bucket
        self._flags = Flags(table)
        # Keep two open, because runs that began before a publish finish alongside those that began after it.
        self.get = lru_cache(maxsize=2)(lambda name: Release(name, bucket, cache))

    def live(self) -> Release | None:
        name = self._flags.live_release()
        return self.get(name) if name else None

    def private_copy(self, name: str, folder: Path) -> Release:
        """Returns a release that unpacks into `folder` instead of the shared cache, so that a build may change it."""
        return Release(name, self._bucket, folder)

    def has(self, name: str) -> bool:
        """Whether every part that the release needs in order to go live is stored."""
        wanted = {_key(name, part) for part in ("manifest.json", "documents.json", "index.tar")}
        return wanted <= set(self._bucket.keys(_key(name, "")))

    def prune(self, now: datetime) -> None:
        """Deletes the indexes of old releases that syncs and saved answers made.

        Their manifests, documents and inputs stay, so a rollback can build any of these indexes again.
        """
        live = self._flags.live_release()
        old = (name for (_, replaced_at), (name, _) in pairwise(self.history()) if now - replaced_at > _INDEX_RETENTION)
        indexes = (_key(name, "index.tar") for name in old if name != live and self._has_more_than_a_folder(name))
        # Delete the oldest first, so that the next prune can stop looking at the first index that is already gone.
        for index in reversed(list(takewhile(lambda key: any(self._bucket.keys(key)), indexes))):
            self._bucket.delete(index)

    def _has_more_than_a_folder(self, name: str) -> bool:
        try:
            return self.get(name).manifest.built_from != Inputs(folder=name)
        except (Missing, NewerFormat, ValueError):
            return False

    def store(self, manifest: Manifest, library: Library, built: Path) -> None:
        """Uploads a release, with each folder in `built` as a part. It is not live until it is activated."""
        for part in built.iterdir():
            self._bucket.write(_key(manifest.release, f"{part.name}.tar"), _pack(part))
        self._bucket.write(_key(manifest.release, "documents.json"), library.model_dump_json().encode())
        self._bucket.write(_key(manifest.release, "manifest.json"), manifest.model_dump_json().encode())

    def activate(self, name: str, now: datetime) -> None:
        self._add_to_history(name, now)
        self._flags.set_live_release(name)

    def replace(self, live: str | None, name: str, now: datetime) -> bool:
        """Makes `name` live only if `live` is still the live release, and returns whether it did."""
        if self._flags.live_release() != live:
            return False
        self._add_to_history(name, now)
        return self._flags.swap_live_release(live, name)

    def _add_to_history(self, name: str, now: datetime) -> None:
        self._table.put(
            {"pk": _PREFIX + name, "format": Manifest.FORMAT, "shelf": _PARTITION, "shelved_at": stamp(now)}
        )

    def history(self) -> Iterator[tuple[str, datetime]]:
        """Yields each release's name and the time that it last went live, newest first."""
        for item in self._table.get_many(self._table.list_keys(_PARTITION, newest_first=True)):
            yield item["pk"].removeprefix(_PREFIX), datetime.fromisoformat(item["shelved_at"])


def read_manifest(bucket: Bucket, release: str) -> Manifest:
    return Manifest.model_validate_json(bucket.read(_key(release, "manifest.json")))


def read_library(bucket: Bucket, release: str) -> Library:
    return Library.model_validate_json(bucket.read(_key(release, "documents.json")))


def _key(release: str, part: str) -> str:
    return f"releases/{release}/{part}"


@contextmanager
def _staging(cache: Path) -> Iterator[Path]:
    """Locks the cache against other processes, and yields an empty folder to unpack into.

    The folder always has the same path, so whatever a killed process left there is removed by the next one.
    """
    cache.mkdir(parents=True, exist_ok=True)
    folder, lock = cache / _STAGING, os.open(cache, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        shutil.rmtree(folder, ignore_errors=True)
        try:
            folder.mkdir()
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
    finally:
        os.close(lock)


def _evict_unused(cache: Path) -> None:
    """Deletes unpacked releases from the cache, because a Lambda function's /tmp is small.

    Releases that this process still uses are kept. So are the two newest, which another process may be using.
    """
    in_use = {release.name for release in _releases_in_use}
    copies = (folder for folder in cache.iterdir() if folder.name != _STAGING)
    with suppress(FileNotFoundError):  # Somebody is emptying the cache.
        for folder in sorted(copies, key=lambda each: each.stat().st_mtime_ns)[:-2]:
            if folder.name not in in_use:
                shutil.rmtree(folder, ignore_errors=True)


def _pack(folder: Path) -> bytes:
    """Makes a tar archive with the smallest entries first, so a reader of the keywords can stop before the vectors."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for entry in sorted(folder.iterdir(), key=_size):
            archive.add(entry, arcname=f"./{entry.name}")
    return packed.getvalue()


def _size(entry: Path) -> int:
    return sum(each.stat().st_size for each in (entry, *entry.rglob("*")))


def _unpack(body: BinaryIO, folder: Path, only: Collection[str] | None = None) -> None:
    """Extracts only regular files, and none outside `folder`. Early Python 3.11 releases lack tarfile's own filters."""
    with tarfile.open(fileobj=body, mode="r|") as archive:
        for member in archive if only is None else _members_under(archive, only):
            path = (folder / member.name).resolve()
            if member.isfile() and path.is_relative_to(folder.resolve()) and (data := archive.extractfile(member)):
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("wb") as file:
                    shutil.copyfileobj(data, file)


def _members_under(archive: tarfile.TarFile, names: Collection[str]) -> Iterator[tarfile.TarInfo]:
    """Yields the members under `names`. A folder's members are adjacent, so the download stops after the last one."""
    unseen = set(names)
    for member in archive:
        top = member.name.removeprefix("./").partition("/")[0]
        if top in names:
            unseen.discard(top)
            yield member
        elif not unseen:
            return
