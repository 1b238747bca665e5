"""Staff check replies, and save checked ones as `eval` cases."""

import json

import pytest

from replydesk.domain.errors import Conflict
from replydesk_admin.console.hosted.sign_in import SESSION_COOKIE
from replydesk_admin.operate import access, customers, quality, replying, saved_cases
from replydesk_admin.operate.customer_data import find_customer_data
from replydesk_admin.operate.export import build_export
from replydesk_ops.evaluate.cases import read_cases
from replydesk_ops.local.template import load_template
from tests.support import gateway
from tests.support.command_line import replydesk
from tests.support.harness import ANA, BEN, INVOICE, PASSWORD, REFUND, TRIAL, UNANSWERABLE
from tests.support.pages import found, texts, words
from tests.support.permissions import Policies, denied, needs_of


def check(harness, receipt, is_right, note=""):
    return quality.check(harness.services, receipt["email_id"], "sam", is_right=is_right, note=note)


def save(harness, receipt, is_right, **labels):
    check(harness, receipt, is_right)
    return saved_cases.save_case(harness.services, receipt["email_id"], **labels).case


def drawn(console):
    return {each["email_id"] for each in console.get("/api/quality/sample", params={"size": 50}).json()}


@pytest.mark.databases
def test_the_page_offers_each_answer_once_and_only_those_checks_make_the_share(harness, console):
    marked = harness.ask(REFUND)
    harness.ask(INVOICE, sender=BEN), harness.ask(TRIAL, sender="cy@customer.example")
    harness.ask(UNANSWERABLE, sender="di@customer.example")
    console.post(f"/emails/{marked['email_id']}/check", data={"verdict": "wrong", "note": "<i>Ten</i> days"})
    assert console.get("/api/quality").json() == {"sampled": 0, "right": 0, "share_right": None, "marked_wrong": 1}

    page, seen = console.get("/reports/quality"), []
    while forms := found(page, "#sample form"):
        seen.append(words(page, "#sample .customer .text"))
        assert words(page, "#sample .passage blockquote") in words(page, "#sample .agent .text")
        page = console.post(forms[0].attr("action"), data={"verdict": "wrong" if seen[-1] == REFUND else "right"})

    assert sorted(seen) == sorted([REFUND, INVOICE, TRIAL])
    assert words(page, "#share").startswith("67% 2 of 3")
    [wrong] = console.get("/api/quality/checks", params={"only_wrong": True}).json()
    assert (wrong["note"], wrong["sampled"]) == ("<i>Ten</i> days", True)
    assert "<i>Ten</i> days" in words(console.get(f"/threads/{marked['thread_id']}"), ".check")


def test_correcting_a_sampled_check_from_its_thread_corrects_the_share(harness, console):
    asked = harness.ask(REFUND)
    console.post(f"/api/emails/{asked['email_id']}/check", json={"is_right": True, "sampled": True})
    check(harness, asked, False)

    assert console.get("/api/quality").json() == {"sampled": 1, "right": 0, "share_right": 0, "marked_wrong": 0}
    assert drawn(console) == set()
    harness.clock.advance(days=31)
    assert console.get("/api/quality").json()["sampled"] == 0


def test_a_staff_members_reply_can_be_marked_but_is_never_sampled(harness, console):
    asked = harness.ask(UNANSWERABLE)
    assert console.post(f"/api/emails/{asked['email_id']}/check", json={"is_right": False}).status_code == 400
    theirs = replying.reply(harness.services, asked["thread_id"], "kim", "We would love to.").email_id
    harness.settle()

    assert drawn(console) == set()
    assert console.post(f"/api/emails/{theirs}/check", json={"is_right": True, "sampled": True}).status_code == 400
    assert console.post(f"/api/emails/{theirs}/case", json={}).status_code == 409
    assert texts(console.post(f"/emails/{theirs}/check", data={"verdict": "wrong"}), ".check .badge") == ["Wrong"]
    assert console.post(f"/api/emails/{theirs}/case", json={}).json()["case"]["body"] == UNANSWERABLE


def test_eval_plays_the_saved_cases_and_fails_those_that_would_go_wrong_again(harness):
    first = harness.ask(REFUND)
    cases = {
        "right": save(harness, harness.ask(INVOICE, answering=first), True),
        "repeated": save(harness, harness.ask(TRIAL, sender=BEN), False),
        "for a person": save(harness, harness.ask(PASSWORD, sender="cy@customer.example"), False, hand_over=True),
        "mended": save(harness, harness.ask(REFUND, sender="di@customer.example"), False, must_say="5 business days"),
    }
    [report] = replydesk("eval", "--saved", "--kb", harness.kb, "--json").lines
    grades = {result["id"]: result["grade"] for result in report["results"]}

    assert (cases["right"]["body"], [turn["body"] for turn in cases["right"]["then"]]) == (REFUND, [INVOICE])
    assert [grades[case["id"]] for case in cases.values()] == ["right", "wrong", "wrong", "right"]


def test_eval_says_what_to_do_when_it_has_no_cases(harness):
    results = [replydesk("eval", "--kb", harness.kb), replydesk("eval", "--saved", "--kb", harness.kb)]

    assert [(each.status, "save" in each.err) for each in results] == [(2, True), (2, True)]


def test_the_hosted_console_saves_cases_and_topics_within_its_role(harness, monkeypatch, tmp_path):
    asked = harness.ask(REFUND)
    harness.services.topics.change(lambda topics: topics.with_topic("Money back"))
    gateway.host(harness.services, monkeypatch)
    secret = access.start_session(
        harness.services, access.add_user(harness.services, "kim@acme.example", "agent", "sam")
    )
    kim = gateway.client(headers={"Cookie": f"{SESSION_COOKIE}={secret}", "Origin": gateway.ORIGIN})
    done = [
        kim.post(f"/emails/{asked['email_id']}/check", data={"verdict": "wrong", "note": "Ten days"}),
        kim.post(f"/emails/{asked['email_id']}/case"),
        kim.post("/reports/topics/rename", data={"name": "Money back", "new_name": "Refunds"}),
    ]
    (tmp_path / "cases.jsonl").write_bytes(kim.get("/reports/quality/cases/download").content)
    [case] = read_cases(tmp_path / "cases.jsonl")

    assert [each.status_code for each in done] == [303] * 3
    assert (case.sender, case.body, "Ten days" in case.rubric) == (ANA, REFUND, True)
    assert kim.post(f"/emails/{asked['email_id']}/case/remove").status_code == 303
    assert "No test cases yet" in words(kim.get("/reports/quality/cases"))
    made = {need for call in harness.calls if call.caller == "console" for need in needs_of(call)}
    assert not denied(made, Policies(load_template().document, Address="*").of_function("console"))


def test_checks_and_cases_are_exported_and_go_with_the_customer(harness, console):
    case = save(harness, harness.ask(REFUND), False, must_say="ten days")
    [thread] = build_export(harness.services, find_customer_data(harness.services, ANA)).threads
    assert (thread.cases, [each.is_right for each in thread.checks]) == ([case], [False])

    customers.erase(harness.services, find_customer_data(harness.services, ANA))
    assert console.get("/api/cases").json() == console.get("/api/quality/checks").json() == []
    assert json.loads(harness.services.table.get("cases")["record"])["email_ids"] == [case["id"]]


def test_a_case_expires_with_its_thread_and_frees_its_place(harness_with, monkeypatch):
    harness = harness_with("retention_days = 30")
    monkeypatch.setattr(saved_cases, "MAX_CASES", 1)
    save(harness, harness.ask(REFUND), True)
    harness.clock.advance(days=20)
    later = harness.ask(INVOICE, sender=BEN)
    with pytest.raises(Conflict, match="Remove one"):
        save(harness, later, True)
    harness.clock.advance(days=11)
    harness.stack.sweep()

    assert list(saved_cases.list_cases(harness.services)) == []
    assert save(harness, later, True)["body"] == INVOICE


def test_a_threads_page_adds_and_removes_tags_and_shows_what_rules_did(harness_with, console_of):
    harness = harness_with(f'[[rules]]\nname = "Key accounts"\nfrom = ["{ANA}"]\ntags = ["vip"]')
    console, here = console_of(harness), f"/threads/{harness.ask(REFUND)['thread_id']}"
    console.post(f"{here}/tags/add", data={"tag": "Late"})
    page = console.post(f"{here}/tags/remove", data={"tag": "vip"})
    events = " ".join(texts(page, ".event")).replace("“ ", "“").replace(" ”", "”")

    assert texts(page, ".tags a") == ["late"]
    assert words(page, "#resolution") == "Not known yet"
    for event in ("Rule “Key accounts” acted", "sam added the tag late", "sam removed the tag vip"):
        assert event in events
    assert console.post(f"{here}/tags/add", data={"tag": "<b>"}).status_code == 400
