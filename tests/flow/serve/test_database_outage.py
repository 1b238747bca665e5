"""With the database stopped, mail is still answered and staff can still work. Search catches up afterwards."""

from replydesk.store.database import Database
from tests.support.harness import BEN, INVOICE, REFUND, UNANSWERABLE


def test_mail_and_the_inbox_outlast_a_stopped_database(harness_with, console_of, dsql, monkeypatch):
    monkeypatch.setattr(Database, "in_file", lambda file: dsql.open())
    harness = harness_with()
    console = console_of(harness)
    before = harness.ask(INVOICE, sender="cleo@third.example")
    assert before["thread_id"] in console.get("/threads?search=invoice").text

    with dsql.postgres.stopped():
        answered, handed = harness.ask(REFUND), harness.ask(UNANSWERABLE, sender=BEN)
        thread = f"/threads/{handed['thread_id']}"
        inbox, opened = console.get("/"), console.get(thread)
        replied = console.post(f"{thread}/reply", data={"text": "Gladly."})
        harness.settle()
        unavailable = [console.get(path) for path in ("/threads?search=refund", "/reports")]

    assert (answered["outcome"], handed["outcome"]) == ("replied", "escalated")
    assert [page.status_code for page in (inbox, opened, replied)] == [200] * 3
    assert thread in inbox.text
    assert "Gladly." in harness.sent("reply")[-1].text()
    assert all("Search and reports are unavailable" in page.text for page in unavailable)
    assert not any(map(harness.dead_letters, harness.stack.lambdas.functions))
    assert answered["thread_id"] in console.get("/threads?search=refund").text
    assert thread in console.get("/threads?search=gladly").text
