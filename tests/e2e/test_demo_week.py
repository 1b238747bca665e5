"""The week of invented mail that `serve --demo` shows."""

from datetime import timedelta

import httpx

from replydesk_ops.demo import week
from replydesk_ops.local.serving import serve_local
from tests.support.pages import words

# The whole week takes too long for a test. Between them, these threads do everything that any thread does.
SUBJECTS = {
    "Self-hosting",
    "Jira",
    "Calendar is empty",
    "Refund timing",
    "Forgot my password",
    "Pause for the winter",
    "Contract for 400 users",
    "Paying by bank transfer",
    "Renewed by mistake",
}


def test_nothing_in_the_week_happens_in_the_future_and_no_two_threads_share_a_script():
    threads = week.load_week().threads
    for thread in threads:
        assert timedelta(minutes=sum(each.minutes for each in thread.then)) < timedelta(hours=thread.hours_ago)
    assert len({thread.subject for thread in threads}) == len(threads)


def test_the_demo_fills_the_main_pages_and_leaves_the_users_home_alone(home, monkeypatch):
    whole = week.load_week()
    part = whole.model_copy(update={"threads": [each for each in whole.threads if each.subject in SUBJECTS]})
    monkeypatch.setattr(week, "load_week", lambda: part)
    expected = {
        "/": ("Draft to approve", "Refund payment: invoice FW-1188 ($96.00)", "Incident: Exports do not arrive"),
        "/?view=snoozed": ("Contract for 400 users",),
        "/answers": ("Can we install Fernway on our own servers?",),
        "/gaps": ("Does Fernway sync with Jira?",),
        "/automation/incidents": ("1 customer",),
        "/reports": ("New threads 9", "1 not helpful", "Signing in"),
        "/reports/quality": ("0 of 1",),
        "/actions": ("Your subscription is paused for 2 months.",),
    }
    with serve_local(None, 0, 0, "sam@fernway.example", demo=True) as addresses:
        origin, token = addresses.console.partition("/?")[0], {"Authorization": f"Bearer {addresses.token}"}
        with httpx.Client(base_url=origin, headers=token, trust_env=False, timeout=120) as browser:
            for path, phrases in expected.items():
                page = words(browser.get(path), "body")
                assert [each for each in (*phrases, "All mail and people are invented") if each not in page] == []
    assert not home.exists()
