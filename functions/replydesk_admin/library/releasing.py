"""Turns a knowledge folder into a release. Its name is a hash of its inputs, so an unchanged folder costs nothing."""

import hashlib
import tempfile
from dataclasses import dataclass
from pathlib import Path

from replydesk.company.actions import describe_actions
from replydesk.domain.actions import ACTIONS_FILE
from replydesk.domain.documents import Library
from replydesk.domain.settings import Settings
from replydesk.knowledge.formats import INDEX_FORMAT
from replydesk.models.catalogue import embedder_name
from replydesk.runtime.desk import Desk
from replydesk.store.releases import Manifest
from replydesk_admin.library.folder import READER_VERSION, read_library, source_files
from replydesk_admin.library.settings_file import load_settings
from replydesk_admin.progress import SILENT, Progress


@dataclass(frozen=True)
class Built:
    manifest: Manifest
    embedded: int | None = None
    """How many passages had to be embedded. None if the release was there already."""


def build_release(
    folder: Path, desk: Desk, embeddings: Path, settings: Settings | None = None, progress: Progress = SILENT
) -> Built:
    """Store the folder's release on a desk. It is not made live, so a failure here changes nothing."""
    settings = settings or load_settings(folder)
    name = release_name(folder, settings)
    if desk.releases.exists(name):
        return Built(desk.releases.get(name).manifest)
    actions = describe_actions(folder / ACTIONS_FILE)
    library, problems = read_library(folder, settings)
    for problem in problems:
        progress.remark(f"{problem.document}: {problem.message}", "yellow")

    from replydesk_admin.library.indexing import write_index

    progress.remark(f"Indexing {len(library.documents)} documents...")
    with tempfile.TemporaryDirectory() as scratch:
        indexed = write_index(library, settings, Path(scratch), embeddings, desk.models, progress)
        manifest = Manifest(
            release=name,
            built_at=desk.now(),
            settings=settings,
            documents=len(library.documents),
            passages=indexed.passages,
            sample=_sample(library),
            actions=actions,
        )
        desk.releases.store(manifest, library, Path(scratch))
    return Built(manifest, indexed.embedded)


def release_name(folder: Path, settings: Settings) -> str:
    """From the inputs, because Chroma writes different bytes for the same documents."""
    versions = f"{Manifest.FORMAT} {READER_VERSION} {INDEX_FORMAT} {embedder_name(settings.embedding)}"
    whole = hashlib.sha256(f"{versions} {settings.model_dump_json()}".encode())
    for file in sorted([*source_files(folder), *folder.glob(ACTIONS_FILE)]):
        whole.update(file.relative_to(folder).as_posix().encode(errors="replace") + b"\0" + _fingerprint(file))
    return whole.hexdigest()[:12]


def _sample(library: Library) -> str:
    spread = library.documents[:: len(library.documents) // 3 + 1]
    return " ... ".join(" ".join(document.passages[0].text[:100].split()) for document in spread)


def _fingerprint(file: Path) -> bytes:
    try:
        return hashlib.sha256(file.read_bytes()).digest()
    except OSError:
        # Reading the library reports it, by name and with the cause.
        return b"unreadable"
