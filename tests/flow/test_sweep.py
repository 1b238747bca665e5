"""The sweep copes with work that keeps failing."""

import pytest

from tests.support.harness import BEN, REFUND, UNANSWERABLE, failing


def lose_after_intake(harness, **mail):
    email_id = harness.queue(harness.mail(REFUND, **mail))
    harness.step("intake")
    harness.stack.aws.sqs.delete(harness.take("retrieve")["Records"][0]["receiptHandle"])
    return email_id


@pytest.mark.parametrize(("mode", "question"), [("auto", UNANSWERABLE), ("review", REFUND)])
def test_work_that_keeps_failing_is_queued_again_only_after_hours(harness_with, mode, question):
    harness = harness_with(mode=mode)
    if mode == "review":
        harness.ask(question)
    else:
        harness.queue(harness.mail(question))
        harness.step("intake", "retrieve", "draft")
    harness.clock.advance(days=4, hours=7)
    queue = harness.stack.lambdas.functions["escalate"].queue
    before, queued = harness.stack.aws.sqs.depth(queue), []
    for minutes in (0, 15, 15, 60, 8 * 60):
        harness.clock.advance(minutes=minutes)
        harness.stack.lambdas.invoke("reconcile", {})
        queued.append(harness.stack.aws.sqs.depth(queue) - before)

    assert queued == [2, 2, 2, 2, 4], "the email's own work, and the digest"


@pytest.mark.parametrize("damage", [{"record": "{"}, {"record": b"{"}, {"format": 99}, None])
def test_one_bad_run_stops_nothing_else(harness, home, damage):
    bad, good = lose_after_intake(harness), lose_after_intake(harness, sender=BEN)
    if damage:
        harness.services.table.put(harness.services.table.get(f"run#{bad}") | damage)
    else:
        harness.once("reconcile", "SendMessage", bad, before=failing("InvalidMessageContents"))
    harness.clock.advance(minutes=31)
    harness.stack.sweep()

    assert harness.ending(good) == ("replied", "answered")
    assert any(bad in line and "WARNING" in line for line in (home / "functions.log").read_text().splitlines())


def test_old_releases_leave_the_cache_and_one_in_use_stays(harness):
    releases, cache = harness.services.releases, harness.services.cache
    live = releases.live()
    live.folder("index")
    index = harness.services.bucket.read(f"releases/{live.index}/index.tar")
    for name in "abcdef":
        harness.services.bucket.write(f"releases/{name}/index.tar", index)
        manifest = live.manifest.model_copy(update={"release": name, "index": name})
        harness.services.bucket.write(f"releases/{name}/manifest.json", manifest.model_dump_json().encode())
        releases.get(name).folder("index")

    assert {folder.name for folder in cache.iterdir()} == {live.index, "e", "f"}
