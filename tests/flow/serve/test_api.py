"""The JSON routes return what the commands print, and the `/docs` page lists them."""

from pydantic_core import to_jsonable_python

from replydesk_admin.operate import citations, gaps, reviews, stats, thread_lists, threads
from tests.formats.test_public_interface import PROMISED
from tests.support.harness import BEN, INVOICE, REFUND, UNANSWERABLE
from tests.support.pages import texts


def test_each_route_answers_as_the_function_behind_the_cli_does(harness_with, console_of):
    harness = harness_with(mode="review")
    console, services = console_of(harness), harness.services
    first = harness.ask(REFUND)
    harness.ask(INVOICE, sender=BEN)
    harness.ask(UNANSWERABLE, subject="Bees")
    assert console.post(f"/api/reviews/{first['email_id']}", json={"action": "approve"}).status_code == 202
    harness.settle()
    listed = list(thread_lists.list_threads(services, thread_lists.Filter()))
    refunds = "billing/refunds.md"
    expected = {
        "/api/threads": listed,
        "/api/threads?limit=2&page=2": listed[2:],
        f"/api/threads/{first['thread_id']}": threads.show_thread(services, first["thread_id"]),
        "/api/reviews": list(reviews.list_reviews(services)),
        "/api/stats": stats.stats(services),
        "/api/gaps": gaps.gaps(services),
        "/api/citations?document=billing/refunds.md": list(
            citations.list_replies(services, [first["email_id"]], refunds)
        ),
    }
    for path, value in expected.items():
        assert value, path
        assert console.get(path).json() == to_jsonable_python(value), path
    assert console.get("/api/stats?until=2027-02-28").json()["emails"] == 0
    assert console.get("/api/threads").json()[0]["updated_at"].endswith("+00:00")


def test_a_decision_that_cannot_count_says_why_and_sends_nothing(harness_with, console_of):
    harness = harness_with(mode="review")
    console = console_of(harness)
    draft = f"/api/reviews/{harness.ask(REFUND)['email_id']}"
    for mistake in ({"action": "edit"}, {"action": "approve", "text": "Mine"}, {"action": "send"}, {}, []):
        refused = console.post(draft, json=mistake)
        assert (refused.status_code, type(refused.json()["detail"])) == (400, str)
    assert console.post("/api/reviews/nope", json={"action": "approve"}).status_code == 404
    harness.services.flags.set_paused(True)
    assert console.post(draft, json={"action": "approve"}).status_code == 409
    harness.services.flags.set_paused(False)
    assert console.post(draft, json={"action": "edit", "text": "By Friday."}).status_code == 202
    again = console.post(draft, json={"action": "approve"})
    harness.settle()
    assert (again.status_code, "already been settled" in again.json()["detail"]) == (409, True)
    assert [reply.text()[:10] for reply in harness.sent("reply")] == ["By Friday."]


def test_every_route_that_is_served_is_promised_and_the_reference_shows_each(console):
    paths = console.get("/openapi.json").json()["paths"]
    served = [f"{method.upper()} {path}" for path in paths for method in paths[path]]
    assert sorted(served) == sorted(PROMISED["routes"]), "tests/formats/public_interface.toml lists the public routes"
    assert texts(console.get("/docs"), ".panel h2") == served
