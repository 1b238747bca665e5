import json
import shutil
import subprocess
import sys
import threading

import pytest
from llama_index.core.vector_stores import VectorStoreQueryResult
from llama_index.vector_stores.chroma import ChromaVectorStore

from replydesk.domain.errors import NewerFormat, PermanentError, UserError
from replydesk.domain.usage import counting_tokens
from tests.support.companies import KeylessPipeline, company, searcher_of, turn, write_folder
from tests.support.model_servers import BedrockServer, HttpError, OpenAIServer, Slow

DOCUMENTS = company("notes")["documents"]
RIVALS = {
    "hr/leave.md": "# Notice\n\nYou must give 30 days of notice to cancel.",
    "customer care/leave.md": "# Notice\n\nYou must give 10 days of notice to cancel.",
    "customer care/parts.md": "# Parts\n\nThe XK-4471 filter fits every model.",
    "shared/hours.md": "# Hours\n\nWe are open from 9 to 5.",
}


def built(folder, files, cache=None):
    return KeylessPipeline(write_folder(folder / "kb", files), folder, cache)


def documents(searcher, *texts, **options):
    return [passage.document for passage in searcher.find([turn(text) for text in texts], **options)]


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    return built(tmp_path_factory.mktemp("notes"), DOCUMENTS)


@pytest.fixture(scope="module")
def rivals(tmp_path_factory):
    return built(tmp_path_factory.mktemp("rivals"), RIVALS)


def test_meaning_finds_a_passage_that_shares_no_word(notes):
    with counting_tokens("retrieve") as spent:
        found = notes.searcher.find([turn("Can I have my money back?")], top=3)
    scores = [passage.score for passage in found]
    assert found[0].document == "billing/refunds.md"
    assert len(scores) == 3
    assert scores == sorted(scores, reverse=True)
    assert {usage.step for usage in spent} == {"retrieve"}


def test_a_keyword_finds_a_part_number(rivals):
    assert documents(rivals.searcher, "4471")[0] == "customer care/parts.md"


def test_each_question_gets_a_passage(notes):
    wordy = "I would like a refund of my purchase, so how many days does a refund take to be returned to my card?"
    for mails in ([f"{wordy} Is there a trial?"], [wordy, "Is there a trial?"]):
        assert set(documents(notes.searcher, *mails, top=2)) == {"billing/refunds.md", "sales/pricing.md"}


def test_a_follow_up_is_understood_through_its_thread(notes):
    for first, document in (
        ("Can I get a refund?", "billing/refunds.md"),
        ("Why is my account locked?", "support/signing-in.md"),
    ):
        assert documents(notes.searcher, "How long will that take?", history=[turn(first)])[0] == document


@pytest.mark.parametrize("department", ["hr", "customer care"])
def test_the_threads_own_department_comes_first(rivals, department):
    assert (
        documents(rivals.searcher, "How much notice to cancel?", department=department)[0] == f"{department}/leave.md"
    )


def test_another_department_is_used_where_it_is_clearly_better(rivals):
    assert documents(rivals.searcher, "Which filter fits?", department="hr")[0] == "customer care/parts.md"


@pytest.mark.parametrize("out_of_reach", [False, True])
def test_search_by_department_sees_only_its_own_folder_and_shared(tmp_path, monkeypatch, out_of_reach):
    if out_of_reach:
        monkeypatch.setattr(ChromaVectorStore, "query", lambda *_: VectorStoreQueryResult(ids=[], similarities=[]))
    crowd = {f"sales/{number}.md": f"Which filter fits? Filter {number} fits." for number in range(130)}
    with OpenAIServer() as server:
        keyless = built(tmp_path, {**RIVALS, **crowd, "replydesk.toml": 'search = "department"' + server.toml()})
        assert set(documents(keyless.searcher, "Which filter fits?", department="hr")) == {
            "hr/leave.md",
            "shared/hours.md",
        }


@pytest.mark.parametrize("text", ["", "???", "the", "\x00 [SEP]", "返金はいつですか？", "why? " * 50_000], ids=len)
def test_any_text_can_be_searched(rivals, text):
    assert len(documents(rivals.searcher, text, top=2)) <= 2


def test_a_copy_of_the_index_is_whole_and_a_newer_one_is_refused(notes, tmp_path):
    copy = shutil.copytree(notes.routing.parent / "index", tmp_path / "copy")
    assert documents(searcher_of(copy, notes.settings), "Is there a trial?")[0] == "sales/pricing.md"
    (copy / "manifest.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(NewerFormat):
        searcher_of(copy, notes.settings)


def test_a_rebuild_embeds_only_what_changed(tmp_path):
    first = built(tmp_path / "1", RIVALS, tmp_path / "cache")
    second = built(tmp_path / "2", {**RIVALS, "shared/hours.md": "We never close."}, tmp_path / "cache")
    assert (first.embedder.embedded, second.embedder.embedded) == (4, 1)


def test_a_damaged_cache_is_rebuilt(tmp_path):
    built(tmp_path / "1", RIVALS, tmp_path / "cache")
    for file in (tmp_path / "cache").iterdir():
        file.write_bytes(b"not a database" * 100)
    assert built(tmp_path / "2", RIVALS, tmp_path / "cache").embedder.embedded == 4


def test_a_build_outlasts_a_throttle_and_explains_a_refusal(tmp_path):
    with OpenAIServer() as server:
        server.script("embed", HttpError(429))
        assert built(tmp_path / "1", {**RIVALS, "replydesk.toml": server.toml()}).embedder.embedded == 4
        server.always("embed", HttpError(401))
        with pytest.raises(UserError, match=r"Could not embed.*\[embedding\]"):
            built(tmp_path / "2", {**RIVALS, "replydesk.toml": server.toml()})


def test_a_hosted_embedder_gets_few_calls_and_must_keep_its_dimension(tmp_path):
    with BedrockServer() as server:
        keyless = built(tmp_path, {**RIVALS, "replydesk.toml": server.toml()})
        assert not keyless.routing.exists()
        for questions, calls in (((), 1), (tuple(f"Is part{n} sold?" for n in range(30)), 8)):
            server.reset()
            with counting_tokens("retrieve") as spent:
                keyless.searcher.find([turn("Which filter fits?").model_copy(update={"questions": questions})])
            (usage,) = spent
            assert len(server.asked("embed")) == calls
            assert usage.tokens_in > 0
        server.always("embed", [[0.6, 0.8]])
        with pytest.raises(PermanentError, match="build the index again"):
            documents(searcher_of(tmp_path / "index", keyless.settings), "Which filter fits?")


def test_questions_are_embedded_side_by_side_and_each_gets_its_passages(tmp_path):
    topics = ("apples", "bridges", "zeppelins", "candles")
    documents = {f"support/{topic}{n}.md": f"# {topic}\n\nRule {n} on {topic}." for topic in topics for n in range(3)}
    together = threading.Barrier(len(topics), timeout=20)
    with OpenAIServer() as server:
        keyless = built(tmp_path, {**documents, "replydesk.toml": server.toml()})
        server.always("embed", lambda request: together.wait() is None or Slow(0))
        found = keyless.searcher.find([turn("Vier Fragen").model_copy(update={"questions": topics})])

    assert {passage.document for passage in found} == set(documents)


def test_a_rebuild_gives_the_same_passages_even_where_they_tie(tmp_path):
    twins = {f"support/copy{n:02}.md": "# Notice\n\nYou must give notice to cancel." for n in range(90)}
    questions = ("How much notice must I give?", "Which filter fits?", "When are you open?")
    with OpenAIServer() as server:
        files = {**DOCUMENTS, **RIVALS, **twins, "replydesk.toml": server.toml()}
        builds = [KeylessPipeline(write_folder(tmp_path / "kb", files), tmp_path / name) for name in "abc"]
        first, *others = ([keyless.searcher.find([turn(text)]) for text in questions] for keyless in builds)

    assert all(len(found) == 5 for found in first)
    assert others == [first, first]


def test_search_runs_without_the_libraries_that_lambda_lacks(tmp_path):
    program = """
import sys
sys.modules.update(dict.fromkeys("nltk networkx onnxruntime tokenizers huggingface_hub threadpoolctl".split()))
sys.modules.update(dict.fromkeys("tiktoken regex openai".split()))
from pathlib import Path
from replydesk.domain.context import Turn
from replydesk.knowledge.search import Searcher
from replydesk.domain.settings import Settings
from replydesk.agent.models import Models
settings = Settings.model_validate_json(sys.argv[2])
searcher = Searcher(Path(sys.argv[1]), settings, Models().embedder(settings.embedding))
mail = Turn(email_id="e", author="customer", at=0, text="Which filter fits?")
print(searcher.find([mail])[0].document)
"""
    with OpenAIServer() as server:
        settings = built(tmp_path, {**RIVALS, "replydesk.toml": server.toml()}).settings
        command = [sys.executable, "-c", program, tmp_path / "index", settings.model_dump_json()]
        assert subprocess.check_output(command, text=True) == "customer care/parts.md\n"


def test_a_passage_comes_with_its_neighbours_under_the_same_heading(tmp_path):
    def paragraph(topic):
        return " ".join([f"This part of the rules is about {topic} and nothing else."] * 9)

    topics = ("apples", "bridges", "zeppelins", "candles")
    text = "# Rules\n\n## Cargo\n\n" + "\n\n".join(map(paragraph, topics)) + "\n\n## Crew\n\nPilots wear caps."
    keyless = built(tmp_path, {"support/rules.md": text})
    first, *others = keyless.searcher.find([turn("zeppelins")])

    assert len(keyless.library.passages) == 5
    assert first.text in [f"{paragraph(a)}\n\n{paragraph(b)}" for a, b in (topics[1:3], topics[2:4])]
    assert [sum(word in each.text for each in (first, *others)) for word in (*topics, "Pilots")] == [1] * 5
