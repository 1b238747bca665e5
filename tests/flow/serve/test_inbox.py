"""The inbox, and what staff do with a thread from it."""

from email import message_from_bytes, policy

from replydesk_admin.operate import access, audit, customers, export, tickets
from replydesk_admin.operate.customer_data import find_customer_data
from tests.support import fake_actions
from tests.support.harness import ANA, BEN, INVOICE, REFUND, STAFF, UNANSWERABLE
from tests.support.pages import found, texts, words
from tests.support.traces import stored_keys


def inbox(console, **wanted):
    return texts(console.get("/", params=wanted), ".thread-rows b")


def test_the_inbox_lists_drafts_and_hand_overs_by_their_longest_wait(harness_with, console_of):
    harness = harness_with(mode="review")
    console = console_of(harness)
    bees = harness.ask(UNANSWERABLE, subject="Bees")
    draft = harness.ask(REFUND, subject="Refund", sender=BEN)
    harness.ask("Well?", subject="Bees", answering=bees)
    page = console.get("/")
    assert texts(page, ".thread-rows b") == ["Bees", "Refund"]
    assert (texts(page, ".thread-rows .badge"), words(page, "#waiting")) == (
        ["No answer found", "Draft to approve"],
        "2",
    )
    assert "The documents do not answer it" in words(console.get(f"/threads/{bees['thread_id']}"), ".notice")

    console.post(f"/threads/{draft['thread_id']}/assign", data={"to": "Sam"})
    assert (inbox(console, view="mine"), inbox(console, view="unassigned")) == (["Refund"], ["Bees"])
    assert console.get("/inbox/counts").json() == {"open": 2, "mine": 1, "unassigned": 1, "snoozed": 0}
    console.post(f"/api/reviews/{draft['email_id']}", json={"action": "approve"})
    harness.ask("Yes, we would.", sender=STAFF, to=ANA, answering=bees)
    assert (inbox(console), len(harness.sent("reply"))) == ([], 1)


def test_a_row_shows_the_customers_last_words_and_outlives_a_damaged_run(harness, console):
    first = harness.ask(UNANSWERABLE, subject="Bees")
    last = harness.ask("<b>Well?</b>\n\nMy card is 4111 1111 1111 1111.", answering=first)
    assert texts(console.get("/"), ".preview") == ["<b>Well?</b> My card is **** **** **** 1111."]

    harness.services.table.put({"pk": f"run#{last['email_id']}", "format": 3, "revision": 9, "record": b"torn"})
    assert [(row["subject"], row["preview"]) for row in console.get("/api/inbox").json()] == [("Bees", "")]


def test_a_closed_thread_comes_back_only_with_new_mail_and_nothing_unseen_is_closed(harness, console):
    first = harness.ask(UNANSWERABLE, subject="Bees")
    thread = f"/threads/{first['thread_id']}"
    chosen = found(console.get("/"), "[name=chosen]")[0].attrs["value"]
    harness.ask("Well?", answering=first)
    assert console.post(f"{thread}/close", data={"seen": 1}).status_code == 409
    refused = console.post("/inbox/close", data={"chosen": chosen})
    assert (texts(refused, ".notice.warn a"), texts(refused, ".notice.good")) == (["Bees"], [])
    assert (inbox(console), {each.status for each in audit.list_entries(harness.services)}) == (["Bees"], {409})

    console.post(f"{thread}/close", data={"seen": 2})
    harness.clock.advance(minutes=15)
    harness.stack.sweep()
    assert inbox(console) == []
    assert "sam closed it" in words(console.get(thread), ".event")
    harness.ask("Hello?", answering=first)
    assert inbox(console) == ["Bees"]


def test_a_note_reaches_no_mail_and_is_exported_and_erased_with_the_customer(harness, console):
    first = harness.ask(REFUND)
    for _ in range(2):
        page = console.post(f"/threads/{first['thread_id']}/note", data={"text": "Zeppelin owner.\r\nBe kind."})
    assert texts(page, ".message.note .text") == ["Zeppelin owner. Be kind."]
    harness.ask(INVOICE, answering=first)
    harness.ask(UNANSWERABLE, answering=first)
    assert not [mail for mail in harness.sent() if "Zeppelin" in mail.path.read_text()]
    too_long = console.post(f"/threads/{first['thread_id']}/note", data={"text": "x" * (tickets.MAX_NOTE_LENGTH + 1)})
    assert (too_long.status_code, len(words(too_long, "#note textarea"))) == (400, tickets.MAX_NOTE_LENGTH + 1)

    harness.stack.sweep()
    customer_data = find_customer_data(harness.services, ANA)
    assert [activity.text for activity in export.build_export(harness.services, customer_data).threads[0].activity] == [
        "Zeppelin owner.\nBe kind."
    ]
    customers.erase(harness.services, customer_data)
    assert stored_keys(harness) == set()


def test_a_hand_over_from_before_the_inbox_is_brought_in_by_the_sweep(harness, console):
    waiting, answered = harness.ask(UNANSWERABLE, subject="Bees"), harness.ask(UNANSWERABLE, sender=BEN)
    harness.ask("Yes, we would.", sender=STAFF, to=BEN, answering=answered)
    for receipt in (waiting, answered):
        harness.services.tickets.delete(receipt["thread_id"])
    assert inbox(console) == []
    harness.stack.sweep()
    assert inbox(console) == ["Bees"]


def test_two_people_on_one_thread_are_told_of_each_other(harness, console, console_of):
    here = f"/threads/{harness.ask(UNANSWERABLE)['thread_id']}/here"
    kim = console_of(harness, "kim")
    assert console.post(here, params={"state": "typing"}).json() == []
    assert kim.post(here).json() == [{"name": "sam", "typing": True}]
    kim.post(here, params={"state": "gone"})
    assert console.post(here).json() == []
    harness.clock.advance(minutes=2)
    assert kim.post(here).json() == []


def test_only_a_true_picture_is_shown_and_any_other_file_is_a_download(harness, console):
    mail = message_from_bytes(harness.mail(UNANSWERABLE), policy=policy.default)
    mail.add_attachment(b"GIF89a", "application", "octet-stream", filename="screen")
    mail.add_attachment(b"<svg onload='alert(1)'/>", "image", "png", filename='lo"go.png')
    files = f"/emails/{harness.receive(mail.as_bytes())[0]['email_id']}/files"
    assert [image.attrs["src"] for image in found(console.get(files), "img")] == [f"{files}/1"]
    picture, other = (console.get(f"{files}/{number}").headers for number in (1, 2))
    assert (picture["content-type"], other["content-type"]) == ("image/gif", "application/octet-stream")
    assert other["content-disposition"] == "attachment; filename*=UTF-8''lo%22go.png"


def test_a_proposed_action_shows_its_call_is_approved_and_shows_its_ending(harness_with, console_of):
    harness = harness_with(fake_actions.RULES)
    harness.models.always("draft", fake_actions.draft)
    console, asked = console_of(harness), harness.ask("Please cancel order A.")
    assert words(console.get("/"), ".proposed-call") == 'Cancel order "A"'
    for path in (f"/review/{asked['email_id']}", f"/threads/{asked['thread_id']}"):
        assert 'cancel_order(order="A")' in words(console.get(path), ".decision")
    assert "queued to run" in words(console.post(f"/review/{asked['email_id']}", data={"action": "approve"}))
    harness.settle()
    for path in ("/actions?status=done", f"/threads/{asked['thread_id']}"):
        assert "Done Approved by sam" in words(console.get(path), ".calls")


def test_next_follows_the_queue_in_the_same_view_and_is_never_a_colleagues(harness, console):
    theirs, free, mine = (harness.ask(UNANSWERABLE, subject=name)["thread_id"] for name in ("Theirs", "Free", "Mine"))
    for thread_id, person in ((theirs, "kim@acme.example"), (mine, "sam")):
        console.post(f"/threads/{thread_id}/assign", data={"to": person})
    queries = ("", f"after={free}", f"after={mine}", "view=mine")
    assert [words(console.get(f"/inbox/next?{each}"), "h1") for each in queries] == ["Free", "Mine", "Free", "Mine"]
    assert [words(console.post(f"/threads/{each}/close"), "h1") for each in (mine, free)] == ["Free", "Inbox"]


def test_a_long_thread_opens_on_its_latest_messages_and_offers_the_whole_team(harness, console):
    here = f"/threads/{harness.ask(UNANSWERABLE)['thread_id']}"
    access.add_user(harness.services, "lee@acme.example", "agent", "sam")
    for number in range(7):
        console.post(f"{here}/note", data={"text": f"<b>{number}"})
    page = console.get(here)
    assert texts(page, "#earlier .message > .text") == [UNANSWERABLE, "<b>0", "<b>1"]
    assert texts(page, "#conversation > .outgoing .text") == [f"<b>{number}" for number in range(2, 7)]
    assert [each.attrs["value"] for each in found(page, "#assign .choices button")] == [
        "sam",
        "lee@acme.example",
        "",
    ]


def test_close_takes_seen_in_a_json_body_and_refuses_it_anywhere_else(harness, console):
    first = harness.ask(UNANSWERABLE, subject="Bees")
    harness.ask("Well?", answering=first)
    thread = f"/api/threads/{first['thread_id']}"
    assert console.post(f"{thread}/close", json={"seen": 1}).status_code == 409
    as_form = {"Content-Type": "application/x-www-form-urlencoded"}
    misplaced = [
        ("in the JSON body", {"params": {"seen": 1}}),
        ("in the JSON body", {"params": {"seen": 1}, "json": {}}),
        ("Content-Type: application/json", {"content": '{"seen": 1}'}),
        ("Content-Type: application/json", {"content": '{"seen": 1}', "headers": as_form}),
        ("Content-Type: application/json", {"data": {"seen": 1}}),
        ("must be a JSON object", {"json": [{"seen": 1}]}),
        ("Seen: Extra", {"json": {"Seen": 1}}),
        ("valid integer", {"json": {"seen": "all"}}),
    ]
    for why, request in misplaced:
        refused = console.post(f"{thread}/close", **request)
        assert (refused.status_code, why in refused.json()["detail"]) == (400, True), request
    assert console.post(f"{thread}/reply", params={"seen": 1}, json={"text": "No."}).status_code == 400
    assert inbox(console) == ["Bees"]
    for accepted in ({"json": {"seen": 2}}, {}, {"headers": {"Content-Type": "application/json"}}):
        assert console.post(f"{thread}/close", **accepted).json()["waiting_since"] is None


def test_a_users_short_name_is_theirs_and_the_page_says_when_a_name_is_nobodys(harness, console, console_of):
    thread_id = harness.ask(UNANSWERABLE, subject="Bees")["thread_id"]
    thread = f"/threads/{thread_id}"

    def assign(name):
        # The console refuses a name that it does not know, but a stored ticket may hold one.
        harness.services.tickets.change(thread_id, lambda old: old.model_copy(update={"assignee": name}))
        assignee = console.get(f"/api{thread}").json()["assignee"]
        assert len(console.get("/api/inbox", params={"assignee": name}).json()) == 1
        return assignee, "not a user's name" in words(console.get(thread))

    assert assign("lee") == ("lee", False)
    access.add_user(harness.services, "lee@acme.example", "agent", "sam")
    lee = console_of(harness, "lee@acme.example")
    for name, is_lees in {"Finance": False, "lee@other.example": False, "Lee": True, "lee@acme.example": True}.items():
        assert (assign(name), inbox(lee, view="mine")) == ((name, not is_lees), ["Bees"] * is_lees)
    assert len(console.get("/api/inbox", params={"assignee": "lee"}).json()) == 1


def test_whoever_replies_in_nobodys_thread_gets_the_customers_next_email(harness, console):
    free, kims, programs = (harness.ask(UNANSWERABLE, subject=name) for name in ("Free", "Kim's", "Program's"))
    console.post(f"/threads/{kims['thread_id']}/assign", data={"to": "kim@acme.example"})
    for receipt, prefix, kind in ((free, "", "data"), (kims, "", "data"), (programs, "/api", "json")):
        console.post(f"{prefix}/threads/{receipt['thread_id']}/reply", **{kind: {"text": "Yes."}})
        harness.settle()
        harness.ask("When?", cites=[harness.id_of(harness.sent("reply")[-1])])
    assert (inbox(console, view="mine"), inbox(console, view="unassigned")) == (["Free"], ["Program's"])


def test_a_threads_page_says_whether_it_is_open_and_when_its_subject_is_cut(harness, console):
    short, long = (f"/threads/{harness.ask(UNANSWERABLE, subject='Bees ' * n)['thread_id']}" for n in (1, 40))
    assert [words(console.get(thread), "h1").endswith("…") for thread in (short, long)] == [False, True]
    assert texts(console.get(short), "#summary .badge") == ["Open"]
    console.post(f"{short}/close")
    console.post(f"{long}/reply", data={"text": "Yes."})
    harness.settle()
    states = [words(console.get(thread), "#summary .badge") for thread in (short, long)]
    assert states == ["Closed", "Waiting for the customer"]
    assert words(console.post(f"{short}/reopen"), "#summary .badge") == "Open"


def test_chosen_threads_are_assigned_tagged_and_closed_and_the_filters_stay(harness, console):
    for subject in ("Bees", "Wasps", "Ants"):
        harness.ask(UNANSWERABLE, subject=subject)
    chosen = [each.attrs["value"] for each in found(console.get("/"), "[name=chosen]")[:2]]
    console.post("/inbox/tag", data={"chosen": chosen, "tag": "stings"})
    assert inbox(console, tag="stings") == ["Bees", "Wasps"]
    assigned = console.post("/inbox/assign?view=mine", data={"chosen": chosen[1:], "to": "sam"})
    assert texts(assigned, ".thread-rows b") == ["Wasps"]
    assert texts(console.post("/inbox/close", data={"chosen": chosen}), ".thread-rows b") == ["Ants"]
    assert console.post("/inbox/close").status_code == 400


def test_search_results_stay_beside_the_thread_that_is_opened_from_them(harness, console):
    harness.ask(UNANSWERABLE, subject="Bees")
    harness.ask(REFUND, subject="Money", sender=BEN)
    [result] = found(console.get("/", params={"search": "refund"}), ".thread-rows a")
    page = console.get(result.attrs["href"])
    assert (words(page, "h1"), texts(page, ".thread-rows [aria-current] b")) == ("Money", ["Money"])
