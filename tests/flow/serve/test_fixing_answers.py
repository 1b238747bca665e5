"""Staff fix a wrong or missing answer in the console, with saved answers and reruns."""

import pytest

from replydesk.domain.saved_answers import SuggestedAnswer, Suggestion
from replydesk_admin.operate import answers, releases
from tests.support.harness import REFUND, UNANSWERABLE, failing
from tests.support.pages import found, texts, words

ANSWER = "We sponsor a beekeeping festival once a year."


def test_a_saved_answer_changes_what_a_rerun_drafts_and_the_rerun_changes_nothing(harness, console):
    email_id = harness.ask(UNANSWERABLE, subject="Bees")["email_id"]
    assert words(console.get(f"/emails/{email_id}/rerun"), ".message .text") == UNANSWERABLE
    form = found(console.get(f"/emails/{email_id}"), ".fix-links a")[0].attrs["href"]
    assert found(console.get(form), "[name=question]")[0].attrs["value"] == UNANSWERABLE
    page = console.post(form, data={"question": UNANSWERABLE, "answer": ANSWER})
    assert "still being published" in words(page)
    harness.settle()

    def state():
        """Returns everything that is stored, except the audit entry for the rerun."""
        items = harness.stack.aws.journal.rows("SELECT * FROM items")
        return [item for item in items if "audit#" not in str(tuple(item))], len(harness.sent())

    before = state()
    assert "Drafting" in words(console.post(f"/emails/{email_id}/rerun"), "[data-busy]")
    harness.settle()
    old, new = texts(console.get(f"/emails/{email_id}/rerun"), ".even .message")
    assert ("No draft" in old, ANSWER in new) == (True, True)
    assert state() == before


def test_a_saved_answer_is_edited_without_overwriting_a_colleague_and_removed(harness, console):
    assert "empty" in words(console.post("/answers/new", data={"question": "Bees?"}), "[role=alert]")
    listed = console.post("/answers/new", data={"question": "Bees?", "answer": "No."})
    saved = found(listed, ".rows a")[0].attrs["href"]
    version = found(console.get(saved), "[name=version]")[0].attrs["value"]
    console.post(saved, data={"question": "Bees?", "answer": "Maybe.", "version": version})
    late = console.post(saved, data={"question": "Bees?", "answer": "Yes.", "version": version})
    assert (late.status_code, words(late, "textarea"), words(late, "aside .text")) == (409, "Yes.", "Maybe.")
    assert "No saved answers" in words(console.post(f"{saved}/remove"))


def test_a_better_answer_is_written_beside_the_wrong_one_with_no_card_number(harness, console):
    email_id = harness.ask(f"{REFUND} I paid with 4111 1111 1111 1111.")["email_id"]
    asked, wrote = texts(console.get(f"/answers/new?email={email_id}"), "aside .message .text")
    assert (REFUND in asked, "4111 1111" in asked, "5 business days" in wrote) == (True, False, True)


def test_a_reply_that_is_marked_as_wrong_shows_how_to_fix_it(harness, console):
    receipt = harness.ask(REFUND)
    thread = f"/threads/{receipt['thread_id']}"
    assert texts(console.get(thread), ".check .fix-links a") == []
    console.post(f"/emails/{receipt['email_id']}/check", data={"verdict": "wrong"})
    page = console.get(thread)
    assert texts(page, ".check .fix-links a") == ["Save a better answer", "Try the email again"]
    assert words(page, ".customer-name").count("@") == 1


def test_a_replys_source_is_read_and_documents_are_searched_with_their_problems(harness, console):
    thread = console.get(f"/threads/{harness.ask(REFUND)['thread_id']}")
    source = console.get(found(thread, ".agent .sources a")[0].attrs["href"])
    assert words(source, ".reading .text") == "A refund can take as long as 5 business days."
    (harness.kb / "billing/broken.pdf").write_bytes(b"%PDF-1.7")
    harness.stack.publish_folder(harness.kb)
    page = console.get("/documents?search=VISA")
    assert (texts(page, ".rows b"), texts(page, "details b")) == (["Payment cards"], ["billing/broken.pdf"])


def test_a_suggested_answer_is_reworded_and_saved_or_dismissed(harness, console):
    for name in ("a", "b"):
        suggested_answer = SuggestedAnswer(question=f"Question {name}?", answer="Yes.")
        harness.services.suggestions.add(
            Suggestion(email_id=name, thread_id="t", suggested_answer=suggested_answer, by="kim", at=harness.clock())
        )
    assert texts(console.get("/answers"), "textarea") == ["Yes.", "Yes."]
    console.post("/suggestions/a/accept", data={"question": "Bees?", "answer": ANSWER})
    page = console.post("/suggestions/b/dismiss")
    assert (texts(page, "textarea"), texts(page, ".rows b")) == ([], ["Bees?"])


RETURNS = "How many days do I have to return an item?"


def submit(console, page, **typed):
    """Posts the page's form as a browser would."""
    [form] = found(page, "form.card")
    fields = {each.attrs["name"]: each.attrs.get("value") or "" for each in form.select("input")}
    return console.post(form.attrs["action"], data=fields | {"answer": words(page, "textarea")} | typed)


def saved_texts(harness):
    return sorted(each.answer for each in answers.list_answers(harness.services))


@pytest.fixture
def answered(harness):
    """A saved answer, and an email whose reply came from it."""
    saved = answers.add_answer(harness.services, "Days to return an item", "You have 45 days to return an item.", "kim")
    harness.settle()
    receipt = harness.ask(RETURNS)
    assert "45 days" in receipt["reply"]
    return saved, f"/answers/new?email={receipt['email_id']}"


@pytest.mark.parametrize("opened", [True, False])
def test_a_better_answer_replaces_the_saved_one_that_the_reply_came_from(opened, answered, harness, console):
    better = {"question": RETURNS, "answer": "You have 60 days to return an item."}
    submit(console, console.get(answered[1]), **better) if opened else console.post(answered[1], data=better)
    harness.settle()

    assert saved_texts(harness) == [better["answer"]]
    assert "60 days" in harness.ask(RETURNS)["reply"]


def test_a_better_answer_may_be_about_another_part_of_the_reply(answered, harness, console):
    blank = console.get(found(console.get(answered[1]), "#separate")[0].attrs["href"])
    submit(console, blank, question="Who pays the postage?", answer="We do.")
    assert saved_texts(harness) == ["We do.", answered[0].answer]


def test_a_saved_answer_that_only_an_unsent_draft_cited_is_not_replaced(answered, harness, console):
    harness.services.flags.set_paused(True)
    email_id = harness.ask(RETURNS, sender="lee@customer.example")["email_id"]
    form = console.get(f"/answers/new?email={email_id}")
    assert (words(form, "h1"), "45 days" in words(form, "aside")) == ("Save an answer", True)
    submit(console, form, answer="Sixty days.")
    console.post(f"/answers/new?email={email_id}", data={"question": "Who pays the postage?", "answer": "We do."})
    assert saved_texts(harness) == ["Sixty days.", "We do.", answered[0].answer]


def test_a_second_answer_to_the_same_question_replaces_the_first_once_that_has_been_read(harness, console):
    new = f"/answers/new?email={harness.ask(UNANSWERABLE)['email_id']}"
    submit(console, console.get(new), answer=ANSWER)
    refused = submit(console, console.get(new), answer="We sponsor nothing.")
    assert (refused.status_code, saved_texts(harness)) == (409, [ANSWER])
    submit(console, refused)
    assert saved_texts(harness) == ["We sponsor nothing."]


def test_no_stale_form_undoes_a_colleagues_edit(answered, harness, console):
    saved, new = answered
    stale = console.get(f"/answers/{saved.answer_id}")
    answers.edit_answer(harness.services, saved.answer_id, "kim", answer="Ninety days.")
    [removal] = found(stale, "details form")
    refusals = [
        submit(console, submit(console, stale, url="not a link"), url=""),
        console.post(removal.attrs["action"], data={"version": 1}),
        console.post(new, data={"question": RETURNS, "answer": "Sixty days."}),
        console.post("/answers/new", data={"question": saved.question.upper(), "answer": "Sixty days."}),
    ]

    assert [(each.status_code, "Ninety days." in words(each)) for each in refusals] == [(409, True)] * 4
    assert saved_texts(harness) == ["Ninety days."]
    submit(console, refusals[-1])
    assert saved_texts(harness) == ["Sixty days."]


def test_an_edit_of_an_answer_that_was_removed_is_offered_as_a_new_one(answered, harness, console):
    stale = console.get(f"/answers/{answered[0].answer_id}")
    answers.remove_answer(harness.services, answered[0].answer_id)
    submit(console, submit(console, stale, answer="Sixty days."))
    assert saved_texts(harness) == ["Sixty days."]


@pytest.mark.parametrize("change", ["edit", "removal"])
def test_a_publish_that_failed_says_why(change, answered, harness, console):
    saved, new = answered
    harness.once("publish", "UpdateItem", "control", before=failing("AccessDeniedException"))
    if change == "edit":
        answers.edit_answer(harness.services, saved.answer_id, "kim", answer="Ninety days.")
    else:
        answers.remove_answer(harness.services, saved.answer_id)
    harness.step("publish")

    for path in ("/answers", f"/emails/{new.rpartition('=')[2]}/rerun"):
        page = console.get(path)
        assert ("AccessDenied" in words(page, ".notice.bad"), found(page, "[data-busy]")) == (True, [])
    harness.settle()
    assert "not published" not in words(console.get("/answers"))


def test_a_rollback_that_failed_says_why(harness, console):
    # Releases are ordered by time, so the second must be built later than the first.
    harness.clock.advance(minutes=1)
    (harness.kb / "billing/refunds.md").write_text("# Refunds\n\nNever.\n")
    harness.stack.publish_folder(harness.kb)
    harness.once("publish", "UpdateItem", "control", before=failing("AccessDeniedException"))
    releases.request_rollback(harness.services, None)
    harness.step("publish")
    assert "AccessDenied" in words(console.get("/documents"))
    harness.settle()
    assert "failed" not in words(console.get("/documents"))
