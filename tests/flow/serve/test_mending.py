"""From a wrong or missing answer to a right one, with no engineer."""

from replydesk.domain.suggestions import Lesson, Suggestion
from tests.support.office import REFUND, UNANSWERABLE
from tests.support.pages import found, texts, words

ANSWER = "We sponsor a beekeeping festival once a year."


def test_a_saved_answer_changes_what_a_rerun_drafts_and_the_rerun_changes_nothing(office, console):
    email_id = office.ask(UNANSWERABLE, subject="Bees")["email_id"]
    assert words(console.get(f"/emails/{email_id}/rerun"), ".message .text") == UNANSWERABLE
    form = found(console.get(f"/emails/{email_id}"), ".mend a")[0].attributes["href"]
    assert found(console.get(form), "[name=question]")[0].attributes["value"] == UNANSWERABLE
    page = console.post(form, data={"question": UNANSWERABLE, "answer": ANSWER})
    assert "still being published" in words(page)
    office.settle()

    def state():
        """All but the record of who asked for the rerun."""
        items = office.stack.aws.journal.rows("SELECT * FROM items")
        return [item for item in items if "audit#" not in str(tuple(item))], len(office.sent())

    before = state()
    assert "Drafting" in words(console.post(f"/emails/{email_id}/rerun"), "[data-busy]")
    office.settle()
    old, new = texts(console.get(f"/emails/{email_id}/rerun"), ".even .message")
    assert ("No draft" in old, ANSWER in new) == (True, True)
    assert state() == before


def test_a_saved_answer_is_edited_without_overwriting_a_colleague_and_removed(office, console):
    assert "empty" in words(console.post("/answers/new", data={"question": "Bees?"}), "[role=alert]")
    listed = console.post("/answers/new", data={"question": "Bees?", "answer": "No."})
    saved = found(listed, ".rows a")[0].attributes["href"]
    version = found(console.get(saved), "[name=version]")[0].attributes["value"]
    console.post(saved, data={"question": "Bees?", "answer": "Maybe.", "version": version})
    late = console.post(saved, data={"question": "Bees?", "answer": "Yes.", "version": version})
    assert (late.status_code, words(late, "textarea"), words(late, "aside .text")) == (409, "Yes.", "Maybe.")
    assert "No saved answers" in words(console.post(f"{saved}/remove"))


def test_a_better_answer_is_written_beside_the_wrong_one_with_no_card_number(office, console):
    email_id = office.ask(f"{REFUND} I paid with 4111 1111 1111 1111.")["email_id"]
    asked, wrote = texts(console.get(f"/answers/new?email={email_id}"), "aside .message .text")
    assert (REFUND in asked, "4111 1111" in asked, "5 business days" in wrote) == (True, False, True)


def test_a_replys_source_is_read_and_documents_are_searched_with_their_problems(office, console):
    thread = console.get(f"/threads/{office.ask(REFUND)['thread_id']}")
    source = console.get(found(thread, ".agent + .sources a")[0].attributes["href"])
    assert words(source, ".reading .text") == "A refund can take as long as 5 business days."
    (office.kb / "billing/broken.pdf").write_bytes(b"%PDF-1.7")
    office.stack.follow(office.kb)
    page = console.get("/documents?search=VISA")
    assert (texts(page, ".rows b"), texts(page, "details b")) == (["Payment cards"], ["billing/broken.pdf"])


def test_a_suggested_answer_is_reworded_and_saved_or_dismissed(office, console):
    for name in ("a", "b"):
        lesson = Lesson(question=f"Question {name}?", answer="Yes.")
        office.desk.suggestions.add(
            Suggestion(email_id=name, thread_id="t", lesson=lesson, by="kim", at=office.clock())
        )
    assert texts(console.get("/answers"), "textarea") == ["Yes.", "Yes."]
    console.post("/suggestions/a/accept", data={"question": "Bees?", "answer": ANSWER})
    page = console.post("/suggestions/b/dismiss")
    assert (texts(page, "textarea"), texts(page, ".rows b")) == ([], ["Bees?"])
