"""Reads a knowledge folder into a `Library`. Every file or sentence that is left out is reported as a `Problem`."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from replydesk.domain.documents import Document, Library
from replydesk.domain.errors import UserError
from replydesk.domain.settings import SHARED, Settings
from replydesk_admin.ingest import layout, readers
from replydesk_admin.ingest.documents import build_document, internal_path_problems, title_from_path
from replydesk_admin.ingest.reader_process import run_with_limits
from replydesk_admin.ingest.reading import ParsedDocument, ReadProblem
from replydesk_admin.ingest.site_links import SiteLinks
from replydesk_admin.progress import SILENT, Progress

READER_VERSION = 10
"""Part of what a release's name is computed from. Increase it whenever the same files would give different passages."""
_UNDERSCORE_MESSAGE = "A name that starts with _ is not read. Rename it if it is for customers."


@dataclass(frozen=True)
class Problem:
    """Something wrong with a file, as `kb check` reports it."""

    document: str
    """The file's path in the knowledge folder."""
    kind: str
    """A stable identifier such as "unreadable". docs/reference/documents.md lists them."""
    message: str
    """The cause and the fix, on one line."""
    minor: bool = False
    """True if no text was lost or may have been misread."""


def source_files(folder: Path) -> list[Path]:
    """Returns every file that affects the library. That includes the settings file, which has the company's name."""
    found = [folder / layout.SETTINGS_FILE, *filter(readers.can_read, layout.files(folder))]
    return [path for path in found if path.is_file() and os.access(path, os.R_OK)]


def read_library(folder: Path, settings: Settings, progress: Progress = SILENT) -> tuple[Library, list[Problem]]:
    """Returns the usable documents and any problems. Raises UserError if there is no document and no source."""
    library, problems = _read_all(folder, settings, progress)
    if not (library.documents or settings.sources):
        raise _no_documents_error(folder, problems)
    return library, problems


def check_folder(folder: Path, settings: Settings) -> tuple[Library, list[Problem]]:
    """Like `read_library`, but also checks the company's code, and returns problems even if nothing is usable."""
    from replydesk_admin.ingest.company_code import check_company_code

    library, problems = _read_all(folder, settings)
    if not (library.documents or problems or settings.sources):
        raise _no_documents_error(folder, problems)
    problems += (Problem(f"{kind}.py", kind, message) for kind, message in check_company_code(folder, settings))
    return library, problems


def read_files(
    files: Mapping[str, Path],
    links: Callable[[dict[str, ParsedDocument]], SiteLinks],
    company: str,
    progress: Progress,
    prefix: str = "",
) -> tuple[list[Document], list[Problem]]:
    """Reads and splits `files`, which are keyed by their paths within a folder.

    All the files are read before any is split, because resolving a link needs the URL of the document it points to.
    """
    parsed_files: dict[str, ParsedDocument] = {}
    documents: list[Document] = []
    file_problems: list[tuple[str, ReadProblem]] = []
    for name in progress.progress(files, "Reading documents", len(files)):
        if marked := internal_path_problems(name):
            file_problems += ((name, problem) for problem in marked)
            continue
        try:
            parsed_files[name] = run_with_limits(readers.read, files[name].absolute())
        except ReadProblem as problem:
            file_problems.append((name, problem))
    site = links(parsed_files)
    for name in progress.progress(parsed_files, "Splitting documents", len(parsed_files)):
        try:
            follow = partial(site.follow, name)
            document, found = run_with_limits(
                build_document, parsed_files[name], prefix + name, company, follow, site.urls[name]
            )
            documents += [document] if document.passages else []
        except ReadProblem as problem:
            found = [problem]
        file_problems += ((name, each) for each in found)
    return documents, [
        Problem(prefix + name, problem.kind, str(problem), problem.minor) for name, problem in file_problems
    ]


def _read_all(folder: Path, settings: Settings, progress: Progress = SILENT) -> tuple[Library, list[Problem]]:
    ours = (path for path in layout.files(folder) if not layout.is_in_folder_source(path, folder, settings))
    files = {layout.document_name(path, folder): path for path in ours}
    wanted = {name: path for name, path in files.items() if "/_" not in name}
    links = partial(SiteLinks, settings.site_url, permalink=settings.permalink)
    documents, problems = read_files(wanted, links, settings.company, progress)
    problems += (
        _misplaced_problem(layout.document_name(path, folder), settings) for path in layout.misplaced_files(folder)
    )
    problems += (Problem(name, "ignored", _UNDERSCORE_MESSAGE) for name in files.keys() - wanted.keys())
    documents, duplicates = _without_duplicates(documents)
    return Library(documents=tuple(documents)), sorted(problems + duplicates, key=lambda problem: problem.document)


def _no_documents_error(folder: Path, problems: list[Problem]) -> UserError:
    remedy = "Put Markdown, text, HTML, PDF, DOCX, XLSX or CSV files in a folder for each department."
    cause = f"{problems[0].document}: {problems[0].message}" if problems else remedy
    return UserError(f"{folder} has no usable document. {cause}")


def _misplaced_problem(name: str, settings: Settings) -> Problem:
    if name.lower().endswith(".toml"):
        return Problem(name, "misplaced", f"Settings are read only from {layout.SETTINGS_FILE}. Rename or remove it.")
    return Problem(
        name,
        "misplaced",
        f"A file at the top level is not read. Move it to a department, such as {settings.default_department}/, "
        "or to shared/. If it is not for customers, start its name with _.",
    )


def _without_duplicates(documents: list[Document]) -> tuple[list[Document], list[Problem]]:
    """Drops duplicate documents, which would crowd other passages out of search results.

    A copy in another department is reported but kept, because that department may not be able to see the original.
    """
    originals: dict[str, list[Document]] = {}
    problems, dropped = [], set()
    for document in sorted(documents, key=lambda each: (each.folder != SHARED, each.url is None, len(each.path))):
        earlier = originals.setdefault(_comparable_text(document), [])
        if same := next((each for each in earlier if each.folder in (SHARED, document.folder)), None):
            dropped.add(document.path)
            problems.append(_duplicate_problem(document, f"It repeats {same.path}, so it is not used. Remove it."))
            continue
        if earlier:
            problems.append(_duplicate_problem(document, f"It repeats {earlier[0].path}. Keep one, in shared/."))
        earlier.append(document)
    return [document for document in documents if document.path not in dropped], problems


def _duplicate_problem(document: Document, message: str) -> Problem:
    return Problem(document.path, "duplicate", message, minor=True)


def _comparable_text(document: Document) -> str:
    """Returns the text by which duplicates are compared.

    It includes the headings and any stated title, because the same words under another product's name are a different
    policy.
    """
    title = "" if document.title == title_from_path(document.path) else document.title
    headings = dict.fromkeys([title, *(heading for passage in document.passages for heading in passage.headings)])
    headings.pop("", None)
    return " ".join(" ".join([*headings, *(passage.text for passage in document.passages)]).casefold().split())
