"""How much of a release a function fetches, and what that leaves on its disk."""

import io
import shutil
import tarfile
from contextlib import contextmanager

import pytest

from replydesk.store import releases
from replydesk_admin.operate.answers import add_answer
from tests.support.harness import REFUND, Crash
from tests.support.model_servers import call, reply


def draft_with_a_search(harness):
    """Has the model search while drafting, and returns its last prompt. Draft starts with an empty disk, as on AWS."""
    harness.models.script(
        "draft", call("search_documents", query="free trial"), reply("A refund can take 5 business days.", "S1")
    )
    harness.queue(harness.mail(REFUND))
    harness.step("intake", "retrieve")
    shutil.rmtree(harness.services.cache)
    harness.step("draft")
    return harness.models.asked("draft")[-1].text


@pytest.fixture
def harness(harness_with, monkeypatch):
    """Limits retrieve to one passage, which leaves the others for draft's own search to find."""
    monkeypatch.setattr("replydesk.knowledge.search._MIN_PASSAGES", 1)
    monkeypatch.setattr("replydesk.knowledge.search.Searcher.passages_per_question", 1)
    return harness_with()


def test_draft_searches_without_fetching_chromas_database(harness, monkeypatch):
    bucket, opened, shares = harness.services.bucket, harness.services.bucket.open, []

    @contextmanager
    def measured(key):
        with opened(key) as body:
            data = io.BytesIO(body.read())
        yield data
        if key.endswith("index.tar"):
            shares.append(data.tell() / len(data.getvalue()))

    monkeypatch.setattr(bucket, "open", measured)

    assert "14 days long" in draft_with_a_search(harness)
    assert shares[-1] < 0.25
    assert not list(harness.services.cache.rglob("*"))


def test_draft_searches_an_index_that_an_older_version_packed(harness):
    live = harness.services.releases.live()
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        archive.add(live.folder("index"), arcname=".")
    harness.services.bucket.write(f"releases/{live.index}/index.tar", packed.getvalue())

    assert "14 days long" in draft_with_a_search(harness)
    assert not list(harness.services.cache.rglob("*"))


def test_draft_embeds_its_query(harness):
    draft_with_a_search(harness)

    assert harness.models.asked("embed")[-1].text == "free trial"


def test_draft_searches_a_release_that_has_no_vectors_by_keyword(harness):
    harness.services.bucket.delete(f"releases/{harness.services.releases.live().index}/vectors.tar")

    assert "14 days long" in draft_with_a_search(harness)
    assert "free trial" not in [request.text for request in harness.models.asked("embed")]


def test_a_saved_answer_is_searched_with_the_index_that_retrieve_already_has(harness):
    harness.ask(REFUND, sender="earlier@customer.example")
    add_answer(harness.services, "Is there a free trial for schools?", "Schools get a whole term.", "sam")
    add_answer(harness.services, "Can a refund go to another card?", "It cannot.", "sam")
    harness.settle()
    harness.calls.clear()
    harness.ask(REFUND, sender="later@customer.example")

    assert not [call.path for call in harness.calls if call.path.endswith("index.tar")]
    assert "a whole term" not in harness.models.asked("draft")[-1].text
    assert "a whole term" in draft_with_a_search(harness)


def test_half_an_index_that_a_killed_function_left_is_removed(harness, monkeypatch):
    def killed(source, target):
        target.write(b"half")
        raise Crash

    live = harness.services.releases.live()
    shutil.rmtree(harness.services.cache, ignore_errors=True)
    with monkeypatch.context() as patch, pytest.raises(Crash):  # noqa: PT012
        patch.setattr(releases.shutil, "copyfileobj", killed)
        patch.setattr(releases.shutil, "rmtree", lambda *_, **__: None)
        live.folder("index")
    index = live.folder("index")

    assert [file for file in harness.services.cache.rglob("*") if file.is_file() and index not in file.parents] == []
