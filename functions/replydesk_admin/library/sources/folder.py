"""A checkout of a docs site as it lies. Its pictures, styles and code are passed over in silence."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from replydesk_admin.library import layout, readers
from replydesk_admin.library.documents import document_of
from replydesk_admin.library.reading import Flaw, Reading
from replydesk_admin.library.site_links import SiteLinks
from replydesk_admin.library.sources.job import MOST_PAGES, Fetched, FetchFailed, Job
from replydesk_admin.library.sources.state import Page

_OF_THE_REPOSITORY = {"license", "licence", "contributing", "code_of_conduct", "requirements", "robots"}


def fetch(job: Job) -> Fetched:
    assert job.kb, "a folder is read only where the knowledge folder is"
    root = (job.kb / Path(job.source.location).expanduser()).resolve()
    if len(files := list(_files(root))) > MOST_PAGES:
        raise FetchFailed(f"{root} has more than the limit of {MOST_PAGES} documents. Name a folder inside it.")
    fetched = Fetched()
    readings: dict[str, Reading] = {}
    for file in job.progress.progress(files, f"Reading {job.name}", len(files)):
        name = layout.name_of(file, root)
        try:
            readings[name] = readers.read(file)
        except Flaw as flaw:
            fetched.notes.append(f"{name}: {flaw}")
            if flaw.kind == "unreadable" and name in job.known:
                fetched.pages[name], fetched.shortfall = job.known[name], f"{name} is unreadable, and stays as it was."
    docusaurus = any(config for place in (root, root.parent) for config in place.glob("docusaurus.config.*"))
    site = SiteLinks(job.source.site_url or job.settings.site_url, readings, docusaurus=docusaurus)
    for name, reading in readings.items():
        document, flaws = document_of(
            reading, job.path(name), job.settings.company, partial(site.follow, name), site.urls[name]
        )
        fetched.pages[name] = Page(document=document if document.passages else None)
        fetched.notes += (f"{name}: {flaw}" for flaw in flaws)
    return fetched


def _files(root: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise FetchFailed(f"Cannot open {error.filename}: {error.strerror}.") from error

    for place, folders, names in os.walk(root, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "_")) and name != "node_modules")
        for file in (Path(place, name) for name in sorted(names)):
            hidden = file.name.startswith((".", "_", "~$")) and file.stem != "_index"
            if (
                readers.can_read(file)
                and not hidden
                and not (file.parent == root and file.stem.lower() in _OF_THE_REPOSITORY)
            ):
                yield file
