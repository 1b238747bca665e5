"""The inbox's views, snoozing, overdue waits, changes to many threads, and thank-yous to staff."""

import itertools
from datetime import UTC, datetime, timedelta

import pytest

from replydesk.domain.errors import Conflict, UserError
from replydesk.domain.ticket import Wait
from replydesk.mail.composing import File
from replydesk_admin.operate import bulk, inbox, replying, reviews, threads, tickets
from replydesk_admin.operate.inbox import InboxSelection
from replydesk_admin.operate.paging import page_of
from replydesk_ops.local.customer import message_id
from tests.support.command_line import replydesk
from tests.support.harness import BEN, CARDS, INVOICE, REFUND, STAFF, UNANSWERABLE, Crash, body, ending
from tests.support.read_model import database_stopped, sweep


def listed(harness, **selection):
    return [row.thread_id for row in inbox.list_inbox(harness.services, InboxSelection(**selection))]


def handed_over(harness, count):
    """Return the ids of that many new threads that wait for staff, longest wait first."""
    found = []
    for number in range(count):
        harness.clock.advance(minutes=1)
        found.append(harness.ask(UNANSWERABLE, sender=f"c{number}@customer.example")["thread_id"])
    return found


def started(harness, text):
    """Return a new thread's id, and a function with which its customer writes again."""
    first = harness.mail(text)
    [receipt] = harness.receive(first)
    harness.clock.advance(minutes=1)
    return receipt["thread_id"], lambda more: harness.ask(more, cites=[message_id(first)])


def test_a_thread_is_one_row_with_its_newest_draft_and_its_oldest_wait(harness_with):
    harness = harness_with(mode="review")
    services, (thread_id, write) = harness.services, started(harness, REFUND)
    [first] = inbox.list_inbox(services, InboxSelection())
    other = harness.ask(CARDS, sender=BEN)["thread_id"]
    harness.clock.advance(minutes=1)
    newer = write(INVOICE)
    services.tickets.change(thread_id, lambda old: old.with_wait(Wait(since=services.now())))

    pages = [page_of(inbox.list_inbox(services, InboxSelection()), number, 1).rows for number in (1, 2, 3)]

    assert [[row.thread_id for row in page] for page in pages] == [[thread_id], [other], []]
    assert (pages[0][0].email_id, pages[0][0].waiting_since) == (newer["email_id"], first.waiting_since)
    assert inbox.count_views(services, STAFF) == {"open": 2, "mine": 0, "unassigned": 2, "snoozed": 0}


def test_an_overtaken_draft_does_not_keep_an_answered_thread_in_the_inbox(harness_with):
    harness = harness_with(mode="review")
    _, write = started(harness, REFUND)
    reviews.submit_review(harness.services, write(INVOICE)["email_id"], "approve", STAFF)
    harness.settle()
    assert inbox.count_views(harness.services, STAFF) == {"open": 0, "mine": 0, "unassigned": 0, "snoozed": 0}


@pytest.mark.databases
def test_views_and_filters_agree_with_and_without_the_database(harness):
    services, (mine, tagged, snoozed, answered, closed) = harness.services, handed_over(harness, 5)
    tickets.assign(services, mine, STAFF, STAFF)
    tickets.tag(services, tagged, STAFF, ["vip"])
    tickets.snooze(services, snoozed, STAFF, None)
    replying.reply(services, answered, STAFF, "Not this year.")
    tickets.close(services, closed, STAFF)
    harness.settle()

    def views():
        filters = [{}, {"assignee": "sam"}, {"assignee": ""}, {"tag": "VIP"}, {"view": "snoozed"}, {"view": "waiting"}]
        return [listed(harness, **each) for each in (*filters, {"view": "waiting", "tag": "vip"})]

    assert views() == [[mine, tagged], [mine], [tagged], [tagged], [snoozed], [answered], []]
    with database_stopped():
        assert views() == [[mine, tagged], [mine], [tagged], [tagged], [snoozed], [answered], []]
        assert len(listed(harness, view="all")) == 5
    assert listed(harness, view="all", assignee="sam") == [mine]
    shown = [threads.show_thread(services, each) for each in (mine, snoozed, answered, closed)]
    assert [each.state for each in shown] == ["open", "snoozed", "waiting", "closed"]
    assert (shown[2].reply_count, shown[2].staff_reply_count, shown[2].status) == (0, 1, "escalated")
    harness.clock.advance(days=15)
    assert (listed(harness, view="waiting"), threads.show_thread(services, answered).state) == ([], "closed")


def test_the_next_item_keeps_the_filters_and_the_place_of_a_thread_that_has_left(harness):
    services, (first, second, untagged, last) = harness.services, handed_over(harness, 4)
    bulk.tag(services, dict.fromkeys([first, second, last]), STAFF, ["vip"])
    vip = InboxSelection(tag="vip")
    shown = inbox.next_item(services, vip, first)
    tickets.close(services, second, STAFF)

    assert shown.thread_id == second
    assert inbox.next_item(services, vip, second, shown.waiting_since).thread_id == last
    assert inbox.next_item(services, vip, last).thread_id == first
    tickets.assign(services, untagged, STAFF, "kim@acme.example")
    assert inbox.next_item(services, InboxSelection(), first, person=STAFF).thread_id == last


def test_a_snoozed_thread_returns_to_its_place_when_its_time_comes(harness, console):
    first, second = handed_over(harness, 2)
    assert console.post(f"/api/threads/{first}/snooze", json={"until": "4h", "seen": 0}).status_code == 409
    assert console.post(f"/api/threads/{first}/snooze", json={"until": "4h", "seen": 1}).json()["state"] == "snoozed"
    assert listed(harness) == [second]
    harness.clock.advance(hours=4)
    assert (listed(harness), listed(harness, view="snoozed")) == ([first, second], [])


@pytest.mark.parametrize("opening", [UNANSWERABLE, REFUND])
@pytest.mark.parametrize("text", [INVOICE, "Thanks!"])
def test_any_email_from_the_customer_ends_a_snooze(harness, opening, text):
    thread_id, write = started(harness, opening)
    tickets.snooze(harness.services, thread_id, STAFF, harness.services.now() + timedelta(days=9))
    assert listed(harness) == []
    write(text)
    assert listed(harness) == [thread_id]


def test_an_email_that_arrives_while_a_thread_is_being_snoozed_keeps_it_open(harness, monkeypatch):
    services, (thread_id, write) = harness.services, started(harness, REFUND)
    monkeypatch.setattr(tickets, "require_result_seen", lambda *_: write(INVOICE))
    with pytest.raises(Conflict, match="just written"):
        tickets.snooze(services, thread_id, STAFF, None)
    assert listed(harness) == [thread_id]


@pytest.mark.parametrize("hook", ["before", "after"])
@pytest.mark.parametrize("write_number", [1, 2])
def test_a_snooze_that_is_cut_short_hides_no_new_email(harness_with, monkeypatch, write_number, hook):
    harness = harness_with(mode="review")
    services, (thread_id, write) = harness.services, started(harness, REFUND)
    put, numbers = services.table.put, itertools.count(1)

    def interrupted(item, *condition, **values):
        if not item["pk"].startswith("handling#") or next(numbers) != write_number:
            return put(item, *condition, **values)
        steps = [lambda: write(INVOICE), lambda: put(item, *condition, **values)]
        for step in steps if hook == "before" else reversed(steps):
            step()
        raise Crash

    monkeypatch.setattr(services.table, "put", interrupted)
    with pytest.raises(Crash):
        tickets.snooze(services, thread_id, STAFF, None)

    assert listed(harness) == [thread_id]


def test_a_snoozed_draft_is_not_reminded_or_timed_out_until_it_has_been_awake_that_long(harness_with):
    harness = harness_with(mode="review")
    services, asked = harness.services, harness.ask(REFUND)
    tickets.snooze(services, asked["thread_id"], STAFF, services.now() + timedelta(days=5))
    for hours, mails in ((96, 1), (25, 1), (24, 2)):
        harness.clock.advance(hours=hours)
        sweep(harness)
        assert (len(harness.sent("review")), harness.ending(asked["email_id"])[0]) == (mails, "review")
    harness.clock.advance(hours=48)
    sweep(harness)
    assert harness.ending(asked["email_id"]) == ("escalated", "review_timeout")


def test_snooze_times_are_read_in_the_companys_time_zone(harness_with):
    harness = harness_with('timezone = "Europe/Berlin"\nhours = "Mon-Fri 08:00-17:00"')
    services, thread_id = harness.services, harness.ask(UNANSWERABLE)["thread_id"]
    for wrong in ("soon", "2001-01-01", "9999-12-31T23:59", "0001-01-01", "0h", "9999w"):
        with pytest.raises(UserError):
            tickets.snooze(services, thread_id, STAFF, tickets.parse_snooze_time(wrong, services))
    services.now = lambda: datetime(2027, 3, 27, 11, tzinfo=UTC)  # The clocks go forward on the next day, a Sunday.
    times = {
        "2027-03-28T12:00": "28 10:00",
        "2027-03-28T12:00:00.000Z": "28 12:00",
        "1d": "28 10:00",
        "24h": "28 11:00",
        "tomorrow": "28 07:00",
        "Monday": "29 06:00",
        "2027-03-30": "30 06:00",
    }
    assert {it: f"{tickets.parse_snooze_time(it, services).astimezone(UTC):%d %H:%M}" for it in times} == times


def test_commands_snooze_reopen_and_keep_open(harness):
    [thread_id] = handed_over(harness, 1)

    def run(*words):
        return replydesk("threads", *words, "--kb", harness.kb, "--json")

    assert run("snooze", thread_id, "--until", "3d").lines[0]["snoozed_until"]
    assert [each["thread_id"] for each in run("inbox", "--view", "snoozed").lines] == [thread_id]
    assert run("reopen", thread_id).lines[0]["state"] == "open"
    assert run("reply", thread_id, "--text", "I will ask.", "--keep-open").status == 0
    assert [each["state"] for each in run("inbox").lines] == ["open"]


def test_a_missing_thread_names_a_command_only_on_the_command_line(harness, console):
    assert console.get("/api/threads/nothing").json()["detail"] == "No thread 'nothing'."
    assert "`replydesk threads list`" in replydesk("threads", "show", "nothing", "--kb", harness.kb).err


def test_a_wait_past_the_departments_target_is_overdue(harness, monkeypatch):
    services, [thread_id] = harness.services, handed_over(harness, 1)
    settings = services.live_settings()
    targets = {name: it.model_copy(update={"reply_within_hours": 2}) for name, it in settings.departments.items()}
    monkeypatch.setattr(services, "live_settings", lambda: settings.model_copy(update={"departments": targets}))

    def overdue():
        [row] = inbox.list_inbox(services, InboxSelection(view="all"))
        return row.overdue, threads.show_thread(services, thread_id).overdue

    assert overdue() == (False, False)
    harness.clock.advance(hours=3)
    assert overdue() == (True, True)
    tickets.snooze(services, thread_id, STAFF, None)
    assert overdue() == (False, False)


def test_one_reply_to_many_reports_each_thread_and_is_sent_once(harness, console):
    first, second, stale = handed_over(harness, 3)
    request = {"threads": {first: 1, "gone": 1, stale: 0, second: 1}, "text": "Not this year."}
    for _ in range(2):
        results = console.post("/api/bulk/reply", json=request).json()
        harness.settle()
        assert [each["done"] for each in results] == [True, False, False, True]
    assert "has written since" in results[2]["detail"]
    assert [body(each)[:14] for each in harness.sent("reply")] == ["Not this year."] * 2
    assert listed(harness) == [stale]


def test_many_threads_are_assigned_tagged_and_closed_up_to_the_limit(harness, console):
    chosen = dict.fromkeys(handed_over(harness, 2), 1)
    too_many = chosen | dict.fromkeys(map(str, range(bulk.MAX_THREADS)))
    assert console.post("/api/bulk/close", json={"threads": too_many}).status_code == 400
    assert console.post("/api/bulk/assign", json={"threads": chosen, "to": "nobody-known"}).status_code == 400
    console.post("/api/bulk/assign", json={"threads": chosen, "to": "kim@acme.example"})
    console.post("/api/bulk/tags", json={"threads": chosen, "add": ["vip"]})
    assert listed(harness, assignee="kim", tag="vip") == list(chosen)
    console.post("/api/bulk/close", json={"threads": chosen})
    assert listed(harness) == []


@pytest.mark.parametrize(
    ("answer", "text", "is_work"),
    [
        ("Not this year.", "Thanks!", False),
        ("Not this year.", f"Thanks! {INVOICE}", True),
        ("Shall I ask again next year?", "Thanks!", True),
    ],
)
def test_a_thank_you_to_staff_is_work_only_if_it_may_need_an_answer(harness, answer, text, is_work):
    services, (thread_id, write) = harness.services, started(harness, UNANSWERABLE)
    replying.reply(services, thread_id, STAFF, answer)
    harness.settle()
    harness.clock.advance(minutes=1)
    mails = len(harness.sent())

    assert ending(write(text)) == (("escalated", "human_owned") if is_work else ("closed", "thanks"))

    shown = threads.show_thread(services, thread_id)
    assert (shown.state, shown.transcript[-1].text) == ("open" if is_work else "closed", text)
    assert (len(harness.sent()) > mails, shown.resolution) == (is_work, "open" if is_work else "by_staff")


def test_files_that_staff_sent_are_downloads(harness_with, console_of):
    harness = harness_with(mode="review")
    services, console, asked = harness.services, console_of(harness), harness.ask(REFUND)
    page = File("a.html", "text/html", b"<b>Hi</b>")
    reviews.submit_review(services, asked["email_id"], "edit", STAFF, "See the file.", [page])
    harness.settle()
    own = replying.reply(services, asked["thread_id"], STAFF, "Again.", [page]).email_id
    for path in (f"{asked['email_id']}/files/1?sent=1", f"{own}/files/1?sent=1", f"{own}/files/1"):
        got = console.get(f"/emails/{path}")
        assert (got.content, got.headers["content-type"]) == (page.data, "application/octet-stream")
        assert got.headers["content-disposition"].startswith("attachment")
    for path in (f"{asked['email_id']}/files/1", f"{own}/files/0", f"{own}/files/2"):
        assert console.get(f"/emails/{path}").status_code == 404
