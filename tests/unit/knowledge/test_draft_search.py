"""The search that the drafting model calls, and the duplicates that it and retrieve leave out."""

import numpy as np
import pytest

from replydesk.agent.drafting.document_search import DocumentSearch
from replydesk.domain.context import Passage
from replydesk.domain.documents import Document, Library
from replydesk.domain.errors import TransientError
from replydesk.domain.settings import Settings
from replydesk.domain.usage import counting_tokens, record_tokens
from replydesk.knowledge import index
from replydesk.knowledge.duplicates import is_duplicate
from replydesk.knowledge.embedder import Embedder
from replydesk.knowledge.keywords import Keywords
from replydesk.knowledge.library_search import LibrarySearch
from replydesk.knowledge.search import Searcher
from replydesk.knowledge.vectors import CompactVectors
from tests.support.companies import turn

TOPICS = (("refund", "money back"), ("ship", "parcel"), ("offer",))


class Topics(Embedder):
    """Gives synonyms the same vector."""

    model_name = "topics"

    def _embed(self, texts):
        record_tokens(self.model_name, len(texts))
        return [[*(float(any(word in text.lower() for word in each)) for each in TOPICS), 0.1] for text in texts]


def document(path, title, *texts):
    return Document(path=path, title=title, passages=[Passage(document=path, title=title, text=it) for it in texts])


LIBRARY = Library(
    documents=(
        document("billing/refunds.md", "Refunds", "A refund takes 5 days."),
        document("billing/help/refunds", "Refunds", "A refund takes **5 days**!"),
        document("sales/refunds.md", "Refunds", "A refund takes 9 days."),
        document("shared/shipping.md", "Shipping", "We ship on Mondays."),
    )
)
VECTORS = np.array(Topics().get_text_embedding_batch([each.text for each in LIBRARY.passages]), np.float32)


def searching(embedder, search="all"):
    found = LibrarySearch(LIBRARY, Keywords.of(LIBRARY.passages), CompactVectors.of(VECTORS), embedder)
    documents = DocumentSearch(lambda: LIBRARY, lambda: found, Settings(search=search), "billing")
    return lambda *arguments: [each.document for each in documents.search(*arguments)]


def test_a_passage_that_shares_no_word_is_found_by_meaning_and_the_tokens_are_counted():
    with counting_tokens("draft") as spent:
        assert searching(Topics())("Where is my parcel?")[0] == "shared/shipping.md"

    assert [(each.step, each.model, each.tokens_in) for each in spent] == [("draft", "topics", 1)]


def test_search_by_meaning_keeps_to_the_department():
    assert searching(Topics(), "department")("money back") == ["billing/refunds.md", "shared/shipping.md"]


def test_draft_and_retrieve_rank_alike_and_leave_out_the_copy(tmp_path):
    index.write(tmp_path / "index", LIBRARY.passages, VECTORS, "topics")
    retrieved = Searcher(tmp_path / "index", Settings(), Topics()).find([turn("refund")], department="billing", top=3)

    expected = ["billing/refunds.md", "sales/refunds.md", "shared/shipping.md"]
    assert searching(Topics())("refund") == [each.document for each in retrieved] == expected


def test_a_copy_of_what_the_model_was_shown_is_left_out():
    assert searching(Topics())("refund", [LIBRARY.passages[1]])[0] == "sales/refunds.md"


@pytest.mark.parametrize("failure", [TransientError("It is down"), None], ids=["down", "another-model"])
def test_keywords_still_match_if_the_embedder_fails_and_it_is_not_asked_again(failure):
    asked = []

    class Failing(Topics):
        def _embed(self, texts):
            asked.extend(texts)
            if failure:
                raise failure
            return [[1.0, 2.0]]

    search = searching(Failing())

    assert (search("Mondays"), search("shipping"), asked) == (["shared/shipping.md"],) * 2 + (["Mondays"],)


def test_rounding_vectors_to_bytes_hardly_moves_a_cosine():
    rows = np.random.default_rng(0).standard_normal((200, 384)).astype(np.float32)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)

    assert CompactVectors.of(rows).similarities(rows[0].tolist()) == pytest.approx(rows @ rows[0], abs=0.002)


FOUND = Passage(
    document="billing/gold/fees.md",
    title="Fees",
    headings=("Wires",),
    text="A wire costs $1.50 from 1 May. It can be recalled.\n\nAsk us first.",
)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, True),
        ({"text": "- a WIRE costs **$1.50**, from\n1 May\n- It can be recalled!"}, True),
        ({"text": "It can be recalled."}, True),
        ({"document": "shared/fees.md", "title": "FEES"}, True),
        ({"text": "A wire costs $150 from 1 May."}, False),
        ({"text": "A wire costs €1.50 from 1 May."}, False),
        ({"text": "A wire costs $1.50 from 1 June."}, False),
        ({"text": "A wire costs $1.50 until 1 May."}, False),
        ({"text": "A wire costs $1.50."}, False),
        ({"text": "It can't be recalled."}, False),
        ({"text": "It can be recalled. A wire costs $1.50 from 1 May."}, False),
        ({"text": f"{FOUND.text} There is one exception."}, False),
        ({"title": "Silver fees"}, False),
        ({"headings": ("Cheques",)}, False),
        ({"document": "billing/silver/fees.md"}, False),
        ({"document": "answers/0a"}, False),
    ],
)
def test_only_the_same_sentences_about_the_same_thing_are_duplicates(change, expected):
    passage = FOUND.model_copy(update={"document": "billing/gold/copy.md"} | change)

    assert is_duplicate(passage, [FOUND], lambda _: [FOUND]) == expected


def test_retrieve_keeps_a_paragraph_of_two_offers_whose_dates_are_far_from_it(tmp_path):
    filler = [f"{'Small print. ' * 130}{letter}" for letter in "abcdefghijklmnopqrst"]
    offers = [
        document(f"sales/{it}.md", "Spring", "The offer is free.", *filler, f"Until {it}.") for it in (2025, 2026)
    ]
    passages = Library(documents=offers).passages
    vectors = np.array(Topics().get_text_embedding_batch([each.text for each in passages]), np.float32)
    index.write(tmp_path / "index", passages, vectors, "topics")

    found = Searcher(tmp_path / "index", Settings(), Topics()).find([turn("offer")], top=2)

    assert [each.text for each in found] == ["The offer is free."] * 2
