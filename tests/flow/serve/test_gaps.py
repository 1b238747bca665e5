"""A gap counts as answered only once its questions have been tried again, and got an answer."""

import pytest

from replydesk_admin.operate import answers, reruns
from replydesk_admin.operate.gaps import gaps
from tests.support.harness import BEN
from tests.support.model_servers import call, hand_over
from tests.support.pages import found, texts

pytestmark = pytest.mark.databases

LINUX, WINDOWS = (f"Where are the desktop app's crash logs kept on {system}?" for system in ("Linux", "Windows"))


def save_answer(harness, question=WINDOWS):
    saved = answers.add_answer(harness.services, question, "The desktop app's crash logs are kept in AppData.", "kim")
    harness.settle()
    return saved


def try_again(harness, receipt, *drafts):
    harness.models.script("draft", *drafts)
    reruns.rerun(harness.services, receipt["email_id"], "kim")
    harness.settle()


def states(harness):
    return [(gap.status, gap.answered_by) for gap in gaps(harness.services)]


def test_an_answer_that_only_resembles_the_question_does_not_close_its_gap(harness):
    linux = harness.ask(LINUX)
    save_answer(harness)
    assert states(harness) == [("untried", None)]

    try_again(harness, linux, hand_over())
    assert states(harness) == [("unanswered", None)]
    try_again(harness, linux, call("submit_reply", reply="Which version do you have?", citations=[], kind="question"))
    assert states(harness) == [("unanswered", None)]


def test_a_gap_stays_open_while_one_of_its_wordings_has_no_answer(harness):
    linux, windows = harness.ask(LINUX), harness.ask(WINDOWS, sender=BEN)
    save_answer(harness)
    try_again(harness, windows)
    [gap] = gaps(harness.services)

    assert (gap.count, gap.answered_by) == (2, None)
    assert linux["email_id"] in gap.to_try


def test_the_page_tries_a_gap_again_and_the_answer_counts_until_its_document_goes(harness, console):
    harness.ask(WINDOWS), harness.ask(WINDOWS, sender=BEN)
    saved = save_answer(harness)
    sent = len(harness.sent())
    to_try = [each.attr("value") for each in found(console.get("/gaps"), "[name=email_id]")]
    assert texts(console.post("/gaps/try", data={"email_id": to_try}), ".gap-actions .badge") == ["Trying again"]
    harness.settle()

    assert (len(to_try), len(harness.sent()), states(harness)) == (1, sent, [("answered", saved.document)])
    assert texts(console.get("/gaps"), ".gap-actions .badge") == ["Answered when tried again"]
    answers.remove_answer(harness.services, saved.answer_id)
    harness.settle()
    assert states(harness) == [("untried", None)]


def test_a_gap_opens_again_when_its_question_goes_unanswered_again(harness):
    first = harness.ask(WINDOWS)
    save_answer(harness)
    try_again(harness, first)
    harness.models.script("draft", hand_over())
    harness.ask(WINDOWS, sender=BEN)

    assert states(harness) == [("untried", None)]
