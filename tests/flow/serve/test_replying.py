"""A staff member's reply is sent exactly once, and is recorded under their name."""

import pytest

from tests.support.harness import (
    ANA,
    CARDS,
    INVOICE,
    REFUND,
    TRIAL,
    UNANSWERABLE,
    Crash,
    attachments,
    body,
    crash,
    failing,
    parsed,
)
from tests.support.pages import found, texts, words

WORDS = "Yes, gladly."


def reply(console, receipt, **more):
    return console.post(f"/api/threads/{receipt['thread_id']}/reply", json={"text": WORDS} | more)


def staff_replies(harness):
    return [mail for mail in harness.sent("reply") if WORDS in body(mail)]


def test_a_reply_goes_once_past_the_cap_and_a_pause_with_its_file_and_the_answer_finds_the_thread(harness, console):
    first = harness.ask(REFUND)
    for question in (INVOICE, CARDS):
        harness.ask(question, answering=first)
    assert harness.ask(TRIAL, answering=first, Message_ID="<fourth@customer.example>")["reason"] == "reply_cap"
    harness.services.flags.set_paused(True)
    form = {"data": {"text": WORDS, "seen": 7}, "files": {"files": ("note.pdf", b"%PDF-1.7", "application/pdf")}}
    for _ in range(2):
        console.post(f"/threads/{first['thread_id']}/reply", **form)
    assert texts(console.get(f"/threads/{first['thread_id']}"), ".staff h2") == ["sam Sending"]
    harness.settle()
    assert console.post(f"/threads/{first['thread_id']}/reply", **form).status_code == 200
    harness.settle()

    [sent] = staff_replies(harness)
    assert (sent.to, parsed(sent)["In-Reply-To"]) == ([ANA], "<fourth@customer.example>")
    assert attachments(sent)["note.pdf"].get_content() == b"%PDF-1.7"
    assert "automatic" not in body(sent)
    thread = console.get(f"/api/threads/{first['thread_id']}").json()
    assert (thread["owner"], thread["reply_count"], thread["transcript"][-1]["by"]) == ("sam", 3, "sam")
    assert console.get("/api/inbox").json() == []
    back = harness.ask("Great, when?", cites=[harness.id_of(sent)])
    assert (back["thread_id"], back["reason"]) == (first["thread_id"], "human_owned")


@pytest.mark.parametrize(
    ("caller", "operation", "containing"),
    [("operator", "PutItem", "run#"), ("operator", "SendMessage", ""), ("send", "SendEmail", "")],
)
def test_a_crash_and_a_retry_send_one_mail(harness, console, caller, operation, containing):
    from replydesk_admin.operate import replying

    handed = harness.ask(UNANSWERABLE)
    harness.once(caller, operation, containing, after=crash)
    for _ in range(2):
        try:
            queued = replying.reply(harness.services, handed["thread_id"], "sam", WORDS)
        except Crash:
            continue
        harness.settle()
    assert harness.all_hooks_fired()
    assert (len(staff_replies(harness)), harness.ending(queued.email_id)) == (1, ("staff", "takeover"))
    assert console.get("/api/inbox").json() == []


def test_a_reply_that_ses_refuses_is_back_in_the_inbox_and_may_be_tried_again(harness, console):
    handed = harness.ask(UNANSWERABLE)
    harness.once("send", "SendEmail", before=failing("MessageRejected"))
    reply(console, handed)
    harness.settle()
    assert [each["reason"] for each in console.get("/api/inbox").json()] == ["send_refused"]
    assert texts(console.get(f"/threads/{handed['thread_id']}"), ".staff h2") == ["sam Reply not sent"]
    assert len(console.get(f"/api/threads/{handed['thread_id']}").json()["transcript"]) == 1
    assert "was not sent" in body(harness.sent()[-1])
    reply(console, handed)
    harness.settle()
    assert (len(staff_replies(harness)), console.get("/api/inbox").json()) == (1, [])


def test_a_reply_whose_thread_is_erased_under_it_stays_unsent_and_leaves_nothing_in_the_inbox(harness, console):
    thread_id = harness.ask(UNANSWERABLE)["thread_id"]
    console.post(f"/threads/{thread_id}/reply", data={"text": "Gladly."})
    harness.services.threads.delete(thread_id)
    harness.settle()

    assert (harness.sent("reply"), words(console.get("/"), "#waiting")) == ([], "")
    assert "was not sent: The thread has been deleted." in (told := " ".join(body(harness.sent()[-1]).split()))
    assert "in the inbox" not in told


def test_the_second_of_two_people_is_stopped_and_keeps_their_text(harness, console, console_of):
    handed = harness.ask(UNANSWERABLE)
    reply(console_of(harness, "kim"), handed, seen=1)
    late = console.post(f"/threads/{handed['thread_id']}/reply", data={"text": "No, sorry.", "seen": 1})
    harness.settle()
    assert (late.status_code, words(late, "#reply textarea")) == (409, "No, sorry.")
    assert len(harness.sent("reply")) == 1


def test_a_reply_withdraws_a_waiting_draft_and_mails_staff_nothing_more(harness_with, console_of):
    harness = harness_with(mode="review")
    console, waiting = console_of(harness), harness.ask(REFUND)
    reply(console, waiting)
    harness.settle()
    assert harness.ending(waiting["email_id"]) == ("escalated", "cancelled")
    assert (len(harness.sent("reply")), harness.sent("forward"), console.get("/api/inbox").json()) == (1, [], [])


@pytest.mark.parametrize("page", ["/threads/{thread_id}/reply", "/review/{email_id}"])
def test_a_file_that_ses_refuses_is_named_at_once_and_any_other_keeps_its_name(harness_with, console_of, page):
    harness = harness_with(mode="review")
    console, address = console_of(harness), page.format(**harness.ask(REFUND))

    def attach(*names):
        files = [("files", (name, b"x", "application/octet-stream")) for name in names]
        return console.post(address, data={"action": "approve", "text": WORDS}, files=files)

    refused = attach("fix.bat", "exe.pdf", "a.EXE")
    assert (refused.status_code, texts(refused, "[data-main]")) == (400, [WORDS])
    assert "as 'fix.bat', 'a.EXE', so nothing was sent" in words(refused, "[role=alert]")
    attach('the "final" 100%25.pdf')
    harness.settle()
    [sent] = harness.sent("reply")
    assert list(attachments(sent)) == ['the "final" 100%25.pdf']


def test_reports_do_not_count_a_reply_as_an_email_that_came_in(harness, console):
    reply(console, harness.ask(UNANSWERABLE))
    harness.settle()
    page = console.get("/reports")
    assert (texts(page, ".figures b")[0], texts(page, "rect:not(.cost) title")) == ("1", ["1 Mar 2027, by staff: 1"])
    assert texts(page, "#emails tbody tr") == ["With a person 1 0 1", "Staff mail 1 0 1"]
    assert console.get("/api/stats").json()["emails"] == 2


def test_the_same_words_go_again_from_a_page_that_shows_them(harness, console):
    here = f"/threads/{harness.ask(UNANSWERABLE)['thread_id']}"
    for _ in range(2):
        seen = found(console.get(here), "#reply [name=seen]")[0].attrs["value"]
        for _ in range(2):
            console.post(f"{here}/reply", data={"text": WORDS, "seen": seen})
            harness.settle()
    assert len(staff_replies(harness)) == 2
