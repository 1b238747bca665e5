"""Stores releases, which are immutable snapshots of a company's knowledge and settings.

A release's manifest is written last, so a release that has one is complete.

The documents and their index are most of a release's size. They are stored under a hash of their content, which the
manifest gives as `index`, so all releases with the same documents share them. The release itself stores only its saved
answers and their vectors. Before version 0.7.0, each stored a whole index under its own name, saved answers included.

A release with settings from the console is named `BASE-SUFFIX`. It stores only a manifest, and shares everything else
with the release `BASE`.
"""

import fcntl
import io
import json
import os
import shutil
import tarfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO, NamedTuple, Self
from weakref import WeakSet

from pydantic import Field

from replydesk.domain import ids
from replydesk.domain.actions import Action
from replydesk.domain.backports import cached_property
from replydesk.domain.documents import Library
from replydesk.domain.errors import NewerFormat
from replydesk.domain.record import Frozen, Record
from replydesk.domain.settings import Settings
from replydesk.store.bucket import Bucket, Missing
from replydesk.store.flags import Flags
from replydesk.store.table import INDEX_TIME, Item, Table, in_partition, stamp

_PREFIX = "release#"
_PARTITION = "releases"
_STAGING = "unpacking"
_INDEX_FILES = ("documents.json", "index.tar", "vectors.tar")
_INDEX_RETENTION = timedelta(days=30)
"""How long an index is kept after its release was last live. A queued message that names it lasts half as long."""
_releases_in_use: "WeakSet[Release]" = WeakSet()


class Inputs(Frozen):
    """The names of the stored inputs that a release was built from."""

    folder: str
    sources: dict[str, str] = Field(default_factory=dict)
    answers: str | None = None
    overrides: str | None = None
    """The settings that were changed in the console."""

    @property
    def published(self) -> str:
        """A hash of the folder and the sources. It changes with a publish or a sync only."""
        return ids.hash_parts(self.folder, repr(sorted(self.sources.items())))

    def without_overrides(self) -> Self:
        return self.model_copy(update={"overrides": None})


class Manifest(Record):
    """Describes a release: its settings, its size, and what it was built from."""

    FORMAT = 5

    release: str
    built_at: datetime
    settings: Settings
    documents: int
    passages: int
    sample: str = ""
    """A few words from the documents, from which triage tells what language they are in."""
    actions: tuple[Action, ...] = ()
    inputs: Inputs | None = None
    index: str | None = None
    """The name that its documents and their index are stored under, if they are not stored with the release."""

    @property
    def built_from(self) -> Inputs:
        """The release's inputs. Version 0.1.0 recorded none: its releases hold only a folder, and have its name."""
        return self.inputs or Inputs(folder=self.release)


class HistoryEntry(NamedTuple):
    release: str
    live_at: datetime
    """When it last went live."""
    built_at: datetime
    published: str
    """See `Inputs.published`."""


class Release:
    """One stored release. Each part of it is downloaded when it is first needed."""

    def __init__(self, name: str, bucket: Bucket, cache: Path) -> None:
        self.name = name
        self.base = base_release(name)
        self._bucket = bucket
        self._cache = cache
        self.unpacked: set[str] = set()
        """The folders of the cache that this release has used."""

    @cached_property
    def manifest(self) -> Manifest:
        return read_manifest(self._bucket, self.name)

    @property
    def settings(self) -> Settings:
        return self.manifest.settings

    @property
    def index(self) -> str:
        """The name that the release's documents and their index are stored under."""
        return self.manifest.index or self.base

    @cached_property
    def library(self) -> Library:
        return Library(documents=read_library(self._bucket, self.index).documents + self.layered_answers.documents)

    @cached_property
    def layered_answers(self) -> Library:
        """The saved answers that are not in the release's index."""
        return read_library(self._bucket, self.base) if self.manifest.index else Library(documents=())

    def folder(self, part: str) -> Path:
        """Unpacks the part `index` or `routing` into the cache, and returns its folder. Chroma needs it writable."""
        owner = self._owner(part)
        target = self._cache / owner / part
        self.unpacked.add(owner)
        _releases_in_use.add(self)
        if not target.is_dir():
            with self._bucket.open(_key(owner, f"{part}.tar")) as body, _staging(self._cache) as unpacked:
                if not target.is_dir():  # Another process may have unpacked it while this one waited.
                    target.parent.mkdir(exist_ok=True)
                    _evict_unused(self._cache)
                    _unpack(body, unpacked)
                    unpacked.rename(target)
        return target

    @contextmanager
    def extract(self, part: str, names: Collection[str] | None = None) -> Iterator[Path]:
        """Unpacks a part, or only its named top-level files and folders, into a temporary folder."""
        with self._bucket.open(_key(self._owner(part), f"{part}.tar")) as body, _staging(self._cache) as unpacked:
            _unpack(body, unpacked, names)
            yield unpacked

    def _owner(self, part: str) -> str:
        """The name that a part is stored under. The keyless classifier learns from settings, so it may differ."""
        if f"{part}.tar" in _INDEX_FILES:
            return self.index
        may_differ = part == "routing" and self.name != self.base
        return self.name if may_differ and any(self._bucket.keys(_key(self.name, f"{part}.tar"))) else self.base


class Releases:
    def __init__(self, table: Table, bucket: Bucket, cache: Path) -> None:
        self._table = table
        self._bucket = bucket
        self._cache = cache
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
        base = base_release(name)
        if not (self._has(name, "manifest.json") and self._has(base, "manifest.json", "documents.json")):
            return False
        return self._has(self.get(name).index, "documents.json", "index.tar")

    def has_index(self, index: str) -> bool:
        return self._has(index, *_INDEX_FILES)

    def index_dimension(self, index: str) -> int:
        """How many numbers each of an index's vectors has. Only the start of the index is downloaded."""
        with self._bucket.open(_key(index, "index.tar")) as body, _staging(self._cache) as unpacked:
            _unpack(body, unpacked, ["manifest.json"])
            return int(json.loads((unpacked / "manifest.json").read_bytes())["dimension"])

    def _has(self, owner: str, *files: str) -> bool:
        return {_key(owner, file) for file in files} <= set(self._bucket.keys(_key(owner, "")))

    def prune(self, now: datetime) -> None:
        """Deletes the indexes that no release has used for a long time, if the last had sources or saved answers.

        Manifests, documents and inputs stay, so a rollback can build any of these indexes again.
        """
        old = (index for index, base in self._long_unused_indexes(now) if self._has_more_than_a_folder(base))
        # Delete the oldest first, so that the next prune can stop looking at the first index that is already gone.
        for index in reversed(list(takewhile(lambda index: self._has(index, "index.tar"), old))):
            self._bucket.delete(_key(index, "vectors.tar"))
            self._bucket.delete(_key(index, "index.tar"))

    def _long_unused_indexes(self, now: datetime) -> Iterator[tuple[str, str]]:
        """Yields each index that has not been live for a long time and its last base release, the last used first."""
        seen = {live.index} if (live := self.live()) else set()
        replaced_at = now
        for name, live_at, item in self._history_items():
            index = item.get("index", base := base_release(name))
            if index not in seen and now - replaced_at > _INDEX_RETENTION:
                yield index, base
            seen.add(index)
            replaced_at = live_at

    def _has_more_than_a_folder(self, name: str) -> bool:
        try:
            return self.get(name).manifest.built_from != Inputs(folder=name)
        except (Missing, NewerFormat, ValueError):
            return False

    def store(self, manifest: Manifest, layered_answers: Library | None, built: Path) -> None:
        """Uploads a release, with each folder in `built` as a part. It is not live until `replace` makes it so.

        A release that shares its base's saved answers has no `layered_answers`.
        """
        self.store_parts(manifest.release, layered_answers, built)
        self._bucket.write(_key(manifest.release, "manifest.json"), manifest.model_dump_json().encode())

    def store_parts(self, owner: str, library: Library | None, built: Path) -> None:
        """Uploads documents, and each folder in `built`, under the name of an index or of a release."""
        for part in built.iterdir():
            self._bucket.write(_key(owner, f"{part.name}.tar"), _pack(part))
        if library:
            self._bucket.write(_key(owner, "documents.json"), library.model_dump_json().encode())

    def replace(self, live: str | None, name: str, now: datetime) -> bool:
        """Makes `name` live only if `live` is still the live release, and returns whether it did."""
        if self._flags.live_release() != live:
            return False
        manifest = self.get(name).manifest
        # With these in the table, listing the releases need not read a manifest for each answer that was ever saved.
        self._add_to_history(name, now, built_at=stamp(manifest.built_at), published=manifest.built_from.published)
        return self._flags.swap_live_release(live, name)

    def _add_to_history(self, name: str, now: datetime, **facts: str) -> None:
        item = {"pk": _PREFIX + name, "format": Manifest.FORMAT, "index": self.get(name).index}
        self._table.put(item | in_partition(_PARTITION, now) | facts)

    def history(self) -> Iterator[tuple[str, datetime]]:
        """Yields each release's name and the time that it last went live, newest first."""
        return ((name, at) for name, at, _ in self._history_items())

    def history_entries(self) -> Iterator[HistoryEntry]:
        """Like `history`, with the facts that tell a publish apart from a saved answer or a change of settings."""
        for name, at, item in self._history_items():
            if "published" in item:
                yield HistoryEntry(name, at, datetime.fromisoformat(item["built_at"]), item["published"])
                continue
            try:
                manifest = self.get(name).manifest
            except (Missing, NewerFormat, ValueError):
                yield HistoryEntry(name, at, at, name)
            else:
                yield HistoryEntry(name, at, manifest.built_at, manifest.built_from.published)

    def _history_items(self) -> Iterator[tuple[str, datetime, Item]]:
        for item in self._table.get_many(self._table.list_keys(_PARTITION, newest_first=True)):
            yield item["pk"].removeprefix(_PREFIX), datetime.fromisoformat(item[INDEX_TIME]), item


def base_release(name: str) -> str:
    """The release that has the same documents and the file's settings. It is `name` itself if nothing is overridden."""
    return name.partition("-")[0]


def release_with_overrides(base: str, overrides: str | None) -> str:
    return f"{base}-{overrides[:12]}" if overrides else base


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
    in_use = {name for release in _releases_in_use for name in release.unpacked}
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
