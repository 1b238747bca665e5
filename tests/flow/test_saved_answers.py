"""Saved answers survive publishes and rollbacks, and builds that race each other lose none."""

import json
import shutil

import pytest

from replydesk.domain.errors import Conflict, NotFound, UserError
from replydesk_admin.operate import answers
from replydesk_ops.deploy.publishing import roll_back
from replydesk_ops.local.aws import calling_as
from tests.support.harness import REFUND, failing

NORWAY = "Do you ship to Norway?", "We ship to Norway in 5 days."
CANADA = "Do you ship to Canada?", "We ship to Canada in 9 days."


def save(harness, pair):
    return answers.add_answer(harness.services, *pair, "sam")


def live_text(harness):
    documents = harness.services.releases.live().library.documents
    return " ".join(passage.text for document in documents for passage in document.passages)


def edit_folder(harness):
    (harness.kb / "billing/refunds.md").write_text("# Refunds\n\nA refund can take as long as 9 business days.\n")


def test_an_answer_is_cited_by_any_department_until_it_is_removed(harness_with):
    harness = harness_with('search = "department"')
    saved = save(harness, NORWAY)
    harness.settle()
    receipt = harness.ask(NORWAY[0])

    assert (saved.live, answers.find_answer(harness.services, saved.answer_id).live) == (False, True)
    assert NORWAY[1] in receipt["reply"]
    assert saved.document in json.dumps(receipt["citations"])
    answers.remove_answer(harness.services, saved.answer_id)
    harness.settle()
    assert "Norway" not in live_text(harness)


def test_an_answer_outlives_a_publish_and_a_rollback(harness):
    edit_folder(harness)
    harness.stack.publish_folder(harness.kb)
    save(harness, NORWAY)
    harness.settle()
    roll_back(harness.services, None)

    assert "5 business days" in harness.ask(REFUND)["reply"]
    assert NORWAY[1] in live_text(harness)
    harness.stack.publish_folder(harness.kb, force=True)
    assert all(words in live_text(harness) for words in (NORWAY[1], "9 business days"))


def test_two_people_saving_at_once_lose_nothing(harness):
    harness.once("operator", "PutItem", '"answers"', before=lambda call: save(harness, CANADA) and None)
    save(harness, NORWAY)
    harness.settle()

    assert harness.all_hooks_fired()
    assert {each.answer for each in answers.list_answers(harness.services) if each.live} == {NORWAY[1], CANADA[1]}


def test_a_publish_during_an_answers_build_is_kept(harness):
    save(harness, NORWAY)
    edit_folder(harness)
    harness.once("publish", "UpdateItem", "control", before=lambda call: publish_as_a_person(harness))
    harness.settle()

    assert harness.all_hooks_fired()
    assert all(words in live_text(harness) for words in (NORWAY[1], "9 business days"))


def publish_as_a_person(harness):
    with calling_as("operator"):
        harness.stack.publish_folder(harness.kb)


def test_an_answer_removed_during_its_build_does_not_come_back(harness):
    saved = save(harness, NORWAY)

    def remove(call):
        with calling_as("operator"):
            answers.remove_answer(harness.services, saved.answer_id)
        harness.step("publish")

    harness.once("publish", "UpdateItem", "control", before=remove)
    harness.settle()

    assert harness.all_hooks_fired()
    assert "Norway" not in live_text(harness)


def test_a_failed_build_is_tried_again(harness):
    harness.once("publish", "PutObject", "releases/", before=failing("AccessDenied", 403))
    save(harness, NORWAY)
    harness.settle()

    assert harness.all_hooks_fired()
    assert NORWAY[1] in live_text(harness)


def test_an_edit_never_overwrites_one_that_its_author_has_not_seen(harness):
    saved = save(harness, NORWAY)
    answers.edit_answer(harness.services, saved.answer_id, "kim", answer="We ship in 3 days.", version=saved.version)

    with pytest.raises(Conflict, match="kim has changed"):
        answers.edit_answer(harness.services, saved.answer_id, "sam", answer="Never.", version=saved.version)
    with pytest.raises(NotFound):
        answers.remove_answer(harness.services, "0")
    for fields in ({"answer": " "}, {"question": "?" * 301}, {"url": "javascript:alert(1)"}, {}):
        with pytest.raises(UserError):
            answers.edit_answer(harness.services, saved.answer_id, "sam", **fields)
    assert [each.answer for each in answers.list_answers(harness.services)] == ["We ship in 3 days."]


def test_an_answer_or_a_setting_stores_no_index_and_embeds_only_what_is_new(harness):
    bucket = harness.services.bucket
    before = {key for key in bucket.keys("releases/") if key.endswith(("index.tar", "vectors.tar"))}
    save(harness, NORWAY)
    harness.settle()
    shutil.rmtree(harness.stack.home / "embeddings")
    harness.models.reset()
    save(harness, CANADA)
    harness.settle()
    settings = harness.kb / "replydesk.toml"
    settings.write_text(f'guidance = "Be brief."\n{settings.read_text()}')
    harness.stack.publish_folder(harness.kb)

    assert {key for key in bucket.keys("releases/") if key.endswith(("index.tar", "vectors.tar"))} == before
    assert [request.text for request in harness.models.asked("embed")] == ["\n".join(CANADA)]
    assert harness.services.live_settings().guidance == "Be brief."
    assert NORWAY[1] in harness.ask(NORWAY[0])["reply"]


def test_an_index_is_kept_while_a_later_release_shares_it(harness):
    for pair in (NORWAY, CANADA):
        save(harness, pair)
        harness.settle()
        harness.clock.advance(days=40)
    shared = harness.services.flags.live_release()
    for days in (8, 9):
        (harness.kb / "billing/refunds.md").write_text(f"# Refunds\n\nA refund takes {days} days.\n")
        harness.stack.publish_folder(harness.kb)

    assert harness.services.releases.has(shared)


def test_answers_are_never_laid_over_an_index_of_another_model(harness):
    harness.models.always("embed", [[0.6, 0.8]])
    save(harness, CANADA)

    with pytest.raises(UserError, match=r"now gives 2\. Name the new model"):
        harness.stack.publish_folder(harness.kb, force=True)
