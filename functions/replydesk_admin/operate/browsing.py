"""Reading and searching the live release's documents, as the agent has them: split, and cleaned of what is not text."""

from collections.abc import Iterator, Sequence

from replydesk.domain.documents import Document, is_saved_answer
from replydesk.domain.dossier import Passage
from replydesk.domain.errors import NotFound
from replydesk.domain.folding import folded
from replydesk.runtime.desk import Desk
from replydesk_admin.library import inputs
from replydesk_admin.operate import views
from replydesk_admin.operate.citations import unknown_document


class Found(views.Document):
    passage: Passage | None
    """The one with most of the words."""


class Problem(views.View):
    document: str
    message: str


class Text(views.View):
    document: str
    title: str
    url: str | None
    passages: Sequence[Passage]
    problems: list[str]


def read_document(desk: Desk, path: str) -> Text:
    live = desk.releases.live()
    found = next((each for each in (live.library.documents if live else ()) if each.path == path), None)
    if found is None:
        raise NotFound(unknown_document(desk, path) or f"No document {path!r}.")
    problems = [problem.message for problem in list_problems(desk) if problem.document == path]
    return Text(document=path, title=found.title, url=found.url, passages=found.passages, problems=problems)


def list_problems(desk: Desk) -> list[Problem]:
    """What was left out when the folder was published, whether a whole file or a sentence."""
    live = desk.releases.live()
    problems = inputs.folder(desk, live.manifest.built_from.folder).problems if live else ()
    return [Problem(document=document, message=message) for document, message in problems]


def search_documents(desk: Desk, search: str) -> Iterator[Found]:
    """Those that have every word, by folder. Saved answers have a list of their own, so only a search shows them."""
    live, words = desk.releases.live(), folded(search).split()
    for document in sorted(live.library.documents if live else (), key=lambda each: (each.folder, each.path)):
        texts = [folded(" ".join([*passage.headings, passage.text])) for passage in document.passages if words]
        whole = " ".join([folded(f"{document.path} {document.title}"), *texts])
        if all(word in whole for word in words) and (words or not is_saved_answer(document.path)):
            yield Found(
                document=document.path,
                title=document.title,
                folder=document.folder,
                passages=len(document.passages),
                passage=_best(document, texts, words),
            )


def _best(document: Document, texts: Sequence[str], words: Sequence[str]) -> Passage | None:
    counts = [sum(word in text for word in words) for text in texts]
    return document.passages[counts.index(max(counts))] if any(counts) else None
