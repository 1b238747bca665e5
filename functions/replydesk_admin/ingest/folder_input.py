"""Stores a knowledge folder as a release input. It is named by a hash of its files, so it is only parsed once."""

import hashlib
from pathlib import Path

from replydesk.domain.actions import ACTIONS_FILE
from replydesk.domain.settings import Settings
from replydesk.knowledge.formats import INDEX_FORMAT
from replydesk.llm.catalogue import embedding_model_name
from replydesk.runtime.services import Services
from replydesk.store.inputs import FolderInput
from replydesk.store.releases import Inputs, Manifest
from replydesk.tools.functions import Functions
from replydesk_admin.ingest.building import InputsChange
from replydesk_admin.ingest.folder import READER_VERSION, read_library, source_files
from replydesk_admin.progress import SILENT, Progress


def store_folder(folder: Path, services: Services, settings: Settings, progress: Progress = SILENT) -> str:
    """Reads and stores the folder, unless the same files are already stored, and returns the input's name."""
    name = _input_name(folder, settings)
    if not services.inputs.has(name):
        files = Functions.of(folder / "tools.py", settings).files
        actions = tuple(action for file in files for action in file.actions())
        library, problems = read_library(folder, settings, progress)
        for problem in problems:
            progress.remark(f"{problem.document}: {problem.message}", "yellow")
        left_out = tuple((problem.document, problem.message) for problem in problems)
        services.inputs.store(FolderInput(settings=settings, library=library, actions=actions, problems=left_out), name)
    return name


def with_folder(name: str, settings: Settings, services: Services) -> InputsChange:
    """Returns the change that puts the folder input `name` into the next release.

    Each source keeps its live articles. A source that is not live gets those of its last fetch, if it has had one.
    """

    def change(live: Inputs) -> Inputs:
        sources = {each: live.sources.get(each) or services.sources.status(each).input for each in settings.sources}
        return Inputs(folder=name, sources={each: articles for each, articles in sources.items() if articles})

    return change


def is_same_company(one: Settings, other: Settings) -> bool:
    return (one.company, one.address) == (other.company, other.address)


def describe_company(settings: Settings) -> str:
    """Names the company that these settings belong to, for use in a message."""
    return f"{settings.company} ({settings.address})" if settings.company else settings.address


def _input_name(folder: Path, settings: Settings) -> str:
    """Hashes the folder's files and settings, and the format versions, since a release may take the same name."""
    versions = f"{Manifest.FORMAT} {READER_VERSION} {INDEX_FORMAT} {embedding_model_name(settings.embedding)}"
    whole = hashlib.sha256(f"{versions} {settings.model_dump_json()}".encode())
    for file in sorted([*source_files(folder), *folder.glob(ACTIONS_FILE)]):
        whole.update(file.relative_to(folder).as_posix().encode(errors="replace") + b"\0" + _fingerprint(file))
    return whole.hexdigest()[:12]


def _fingerprint(file: Path) -> bytes:
    try:
        with file.open("rb") as content:
            return hashlib.file_digest(content, "sha256").digest()
    except OSError:
        # `read_library` will report this file by name, with the cause.
        return b"unreadable"
