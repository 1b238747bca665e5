import json
import tarfile
from pathlib import Path

import bm25s
import numpy as np
import pytest

from replydesk.domain.context import Passage
from replydesk.knowledge.index import Index, read_vectors, write
from replydesk.knowledge.keywords import Keywords
from replydesk.knowledge.ranking import DEPTH
from replydesk.knowledge.words import folder_of, searchable_text, stems
from replydesk_ops.local.stack import open_stack


def indexed(folder, passages, vectors):
    write(folder, passages, vectors.astype(np.float32), "test")
    return Index(folder)


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    """An index of unclustered vectors, which are the hardest case for HNSW, with one tiny folder among them."""
    vectors = np.random.default_rng(0).standard_normal((1500, 256))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    passages = [Passage(document=f"{'sales' if row % 500 else 'hr'}/a.md", text="Notice") for row in range(1500)]
    return indexed(tmp_path_factory.mktemp("crowd") / "index", passages, vectors), vectors


def test_search_finds_the_true_nearest_passages_so_a_rebuild_changes_nothing(crowd):
    index, vectors = crowd
    for query in np.random.default_rng(1).standard_normal((20, 256)):
        assert set(index.by_meaning(query.tolist(), None, DEPTH)) == set(np.argsort(vectors @ query)[-DEPTH:])


@pytest.mark.parametrize("max_filtered_rows", [2000, 100], ids=["by filter", "by ids"])
def test_a_search_by_department_finds_its_true_nearest_passages(crowd, monkeypatch, max_filtered_rows):
    monkeypatch.setattr("replydesk.knowledge.index._MAX_FILTERED_ROWS", max_filtered_rows)
    index, vectors = crowd
    query = np.random.default_rng(2).standard_normal(256)
    cosines = vectors @ query / np.linalg.norm(query)
    nearest = [row for row in np.argsort(-cosines) if row % 500][:DEPTH]
    found = index.by_meaning(query.tolist(), ("sales", "shared"), DEPTH)
    assert (list(found), list(found.values())) == (nearest, pytest.approx(cosines[nearest], abs=1e-5))


def test_a_tiny_folder_is_found_whole_beside_a_large_one(crowd):
    index, vectors = crowd
    assert set(index.by_meaning(vectors[1].tolist(), ("hr", "shared"), DEPTH)) == {0, 500, 1000}
    assert set(index.by_keyword("notice", ("hr", "shared"), DEPTH)) == {0, 500, 1000}
    assert index.by_meaning(vectors[1].tolist(), ("empty",), DEPTH) == {}


def test_a_footer_on_hundreds_of_pages_hides_no_other_passage(tmp_path):
    footer, *pages = np.random.default_rng(0).standard_normal((201, 16))
    vectors = np.array([each for page in pages for each in (page, footer)])
    index = indexed(tmp_path / "index", [Passage(document="shared/a.md", text="Notice")] * 400, vectors)

    assert [row for page in pages for row in index.by_meaning(page.tolist(), None, 1)] == list(range(0, 400, 2))
    assert list(index.by_meaning(footer.tolist(), None, DEPTH).values()) == pytest.approx([1] * DEPTH, abs=1e-4)


def test_the_next_build_gets_a_repeated_passage_s_own_vector_and_not_a_nudged_one(tmp_path):
    passage, vector = Passage(document="shared/a.md", text="Notice"), np.array([0.6, 0.8, 0], np.float32)
    write(tmp_path / "index", [passage] * 12, np.tile(vector, (12, 1)), "test")

    assert read_vectors(tmp_path / "index") == {searchable_text(passage): pytest.approx(vector, abs=1e-6)}


def test_a_folder_is_found_in_an_older_index_whose_identical_vectors_cut_it_off_from_the_graph(tmp_path, monkeypatch):
    monkeypatch.setattr("replydesk.knowledge.index._NUDGE", 0)
    random = np.random.default_rng(0)
    vectors = np.vstack([np.tile(random.standard_normal(64), (1495, 1)), random.standard_normal((5, 64))])
    passages = [Passage(document=f"{'sales' if row < 1495 else 'hr'}/a.md", text="Notice") for row in range(1500)]
    found = indexed(tmp_path / "index", passages, vectors).by_meaning(vectors[-1].tolist(), ["hr"], DEPTH)
    assert set(found) == set(range(1495, 1500))
    assert found[1499] == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize(("question", "row"), [("请问退款要多久？", 0), ("ﾊﾟｽﾜｰﾄﾞを忘れた", 1), ("有API吗", 2)])
def test_a_keyword_is_found_in_a_language_without_spaces(tmp_path, question, row):
    texts = ("我们会在五个工作日内退款。", "新しいパスワードは設定画面で作れます。", "所有套餐都包含API访问。")
    index = indexed(tmp_path / "index", [Passage(document="shared/a.md", text=text) for text in texts], np.eye(3))
    assert list(index.by_keyword(question, None, DEPTH)) == [row]


def test_keywords_score_as_the_library_would():
    rng = np.random.default_rng(0)
    texts = [[f"w{word}" for word in rng.integers(40, size=rng.integers(1, 60))] for _ in range(50)]
    (theirs := bm25s.BM25(k1=1.2, b=0.6)).index(texts, show_progress=False)
    ours = Keywords.of([Passage(document="shared/a.md", text=" ".join(words)) for words in texts])
    expected = {row: score for row, score in enumerate(theirs.get_scores(["w1", "w7", "w99"])) if score}
    assert dict(ours.ranked("w1 w7 w99")) == pytest.approx(expected, rel=1e-5)


def test_english_words_are_stemmed_without_accents_or_stop_words():
    assert stems("The café's refunds, for XK-4471") == ["cafe", "refund", "xk", "4471"]


def test_an_index_of_format_1_is_upgraded_and_searched_by_department(home):
    with tarfile.open(Path(__file__).parents[2] / "formats/format-1.tar.xz") as state:
        state.extractall(home)
    with open_stack(home) as stack:
        folder = stack.services.releases.live().folder("index")
    old = json.loads((folder / "manifest.json").read_text())
    assert old["format"] == 1
    assert len(old["folders"]) > 1

    for index in (Index(folder), Index(folder)):
        for name, rows in old["folders"].items():
            passages = index.passages(index.by_meaning([1.0] * old["dimension"], [name], DEPTH))
            assert sorted(passages) == list(range(*rows))
            assert {folder_of(passage) for passage in passages.values()} == {name}
            assert set() < set(index.by_keyword(passages[rows[0]].text, [name], DEPTH)) <= set(passages)
    assert index.manifest.format == 2
