"""An index built with an earlier one's vectors embeds only what is new, and finds what a fresh index does."""

import json

import chromadb
import pytest

from replydesk.agent.models import Models
from replydesk.domain.context import Passage, Turn
from replydesk.domain.documents import Document, Library
from replydesk.domain.settings import Settings
from replydesk.knowledge.answer_layer import AnswerLayer
from replydesk.knowledge.index import Index
from replydesk.knowledge.keywords import Keywords
from replydesk.knowledge.search import Searcher
from replydesk.knowledge.vectors import CompactVectors
from replydesk_admin.ingest import indexing
from replydesk_admin.ingest.vectors import CachingEmbedder
from replydesk_admin.progress import SILENT
from tests.support.harness import Clock
from tests.support.model_servers import OpenAIServer


def library(texts):
    def document(path, parts):
        return Document(path=path, title="", passages=tuple(Passage(document=path, text=text) for text in parts))

    return Library(documents=tuple(document(*each) for each in texts.items()))


def passages_of(texts):
    return [passage for document in library(texts).documents for passage in document.passages]


def by_keyword(folder, words):
    index = Index(folder)
    scores = index.by_keyword(words, None, 5)
    return [(passage.text, scores[row]) for row, passage in sorted(index.passages(scores).items())]


OLD = {f"shared/{number}.md": (f"Topic{number} opens.", f"Topic{number} closes.") for number in range(30)}
NEW = OLD | {"shared/3.md": ("Topic3 opens.", "Walruses swim."), "shared/new.md": ("Penguins waddle.",)}
del NEW["shared/7.md"]


@pytest.fixture
def write(tmp_path):
    with OpenAIServer() as server:
        settings = Settings(embedding=server.provider(embedding=True))

        def write(name, texts, earlier=None):
            provider = settings.embedding
            embedder = CachingEmbedder(Models().embedder(provider), provider, tmp_path / f"{name}-cache", SILENT)
            indexing.write_index(library(texts), tmp_path / name, embedder, earlier)
            return tmp_path / name / "index", embedder.embedded

        embedder = Models().embedder(settings.embedding)
        write.searcher = lambda index, layer=None: Searcher(index, settings, embedder, layer)
        yield write


def test_an_earlier_index_changes_the_cost_and_not_the_result(write):
    (rebuilt, embedded), (fresh, _) = write("rebuilt", NEW, write("old", OLD)[0]), write("fresh", NEW)

    assert (embedded, max(Index(rebuilt).passages(range(100)))) == (2, 58)
    for words in ("walruses", "penguins", "topic3", "topic7", "topic29"):
        assert by_keyword(rebuilt, words) == by_keyword(fresh, words)
        assert list(Keywords.load(rebuilt).ranked(words)) == list(Keywords.load(fresh).ranked(words))
    asked = Turn(email_id="", author="customer", at=Clock()(), text="Walruses swim")
    assert write.searcher(rebuilt).find([asked])[0].text == "Topic3 opens.\n\nWalruses swim."


def test_vectors_are_reused_again_and_again(write):
    last = {"shared/first.md": ("Otters and walruses float.",), **NEW, "shared/7.md": OLD["shared/7.md"]}
    twice, embedded = write("twice", last, write("once", NEW, write("old", OLD)[0])[0])
    fresh = Keywords.of(passages_of(last))

    assert embedded == 3
    for words in ("otters", "walruses", "penguins", "topic7 opens", "topic29"):
        assert list(Keywords.load(twice).ranked(words)) == list(fresh.ranked(words))
    assert [text for text, _ in by_keyword(twice, "penguins")] == ["Penguins waddle."]


def test_an_index_that_an_older_version_patched_is_searched_and_its_vectors_are_reused(write):
    """Older versions deleted rows, appended new ones, and listed the row of each keyword position in rows.json."""
    added = {"shared/new.md": ("Penguins waddle.",)}
    patched, _ = write("patched", OLD | added)
    with chromadb.PersistentClient(patched / "chroma", chromadb.Settings(anonymized_telemetry=False)) as client:
        client.get_collection("passages", embedding_function=None).delete(["14", "15"])
    texts = added | {path: parts for path, parts in OLD.items() if path != "shared/7.md"}
    Keywords.of(passages_of(texts)).save(patched)
    (patched / "rows.json").write_text(json.dumps([60, *range(14), *range(16, 60)]))

    assert [text for text, _ in by_keyword(patched, "penguins")] == ["Penguins waddle."]
    assert [text for text, _ in by_keyword(patched, "topic8")] == list(OLD["shared/8.md"])
    assert by_keyword(patched, "topic7") == []
    assert write("next", texts, patched)[1] == 0


def test_articles_on_its_subject_do_not_crowd_out_a_saved_answer(write):
    articles = {f"shared/{number}.md": (f"Refund time policy {number}.",) for number in range(12)}
    index, _ = write("saved", articles | {"answers/0a": ("A refund now needs time, up to nine whole days.",)})
    asked = Turn(email_id="", author="customer", at=Clock()(), text="Refund time policy")

    assert "answers/0a" in [passage.document for passage in write.searcher(index).find([asked], department="sales")]


def test_a_layer_of_saved_answers_is_searched_as_if_it_were_in_the_index(write):
    articles = OLD | {"sales/refunds.md": ("Refund time.",), "billing/fees.md": ("Refund fees apply.",)}
    saved = {"answers/0a": ("Refund waits.",), "answers/0b": ("Walruses, walruses open.",)}
    (whole, _), (base, _) = write("whole", articles | saved), write("base", articles)
    layer = AnswerLayer(passages_of(saved), CompactVectors(CompactVectors.load(whole.with_name("vectors")).rows[-2:]))
    searchers = write.searcher(whole), write.searcher(base, layer)

    for text in ("refund time", "walruses", "topic3 opens"):
        layered, expected = Keywords.load(base, layer.passages).ranked(text), Keywords.load(whole).ranked(text)
        assert dict(layered) == pytest.approx(dict(expected), rel=0.01)
        asked = Turn(email_id="", author="customer", at=Clock()(), text=text)
        expected, layered = (each.find([asked], department="billing", top=3)[0] for each in searchers)
        assert (layered.text, layered.score) == (expected.text, pytest.approx(expected.score, abs=0.01))
