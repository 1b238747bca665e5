"""The everyday commands behave on a deployed stack as they do on the local one."""

import json
import zlib

import httpx
import pytest

from replydesk_ops.local.customer import write_email
from replydesk_ops.local.serving import serve_deployed
from tests.support.account import STACK, on_stack, raising, refused
from tests.support.harness import ADDRESS, ANA, BEN, INVOICE, REFUND, TRIAL, UNANSWERABLE, write_kb
from tests.support.traces import files_containing


@pytest.fixture
def running(account, kb):
    account.deploy()
    on_stack("setup")
    return account


def ask(account, text, sender=ANA, **verdicts):
    return account.receive(write_email(sender, ADDRESS, f"Question {len(account.sent)}", text), **verdicts)


def test_threads_stats_gaps_and_search_work_on_a_deployed_stack(running):
    ask(running, REFUND)
    ask(running, UNANSWERABLE, BEN)
    [thread] = on_stack("threads", "list", "--customer", ANA)

    assert len(on_stack("threads", "list")) == 2
    assert (thread["department"], thread["reply_count"]) == ("billing", 1)
    assert "5 business days" in str(on_stack("threads", "show", thread["thread_id"]))
    for command, owned in [("take", True), ("release", False), ("cancel", True)]:
        on_stack("threads", command, thread["thread_id"])
        running.settle()
        assert bool(on_stack("threads", "list", "--customer", ANA, "--status", "escalated")) is owned
    assert on_stack("stats")[0]["outcomes"] == {"replied": 1, "escalated": 1}
    assert "beekeeping" in str(on_stack("gaps"))
    assert on_stack("kb", "search", REFUND)[0]["passages"][0]["document"] == "billing/refunds.md"
    with (
        serve_deployed(STACK, 0, "sam") as served,
        httpx.Client(trust_env=False, follow_redirects=True, timeout=60) as browser,
    ):
        inbox = browser.get(served.console)
        assert thread["thread_id"] in browser.get(inbox.url.join("/threads")).text
    running.answers["Query"] = raising("AccessDeniedException", "Query")
    assert "AWS denied Query" in refused("threads", "list")


def test_pause_retry_and_review_work_on_a_deployed_stack(running, kb, bedrock):
    on_stack("pause")
    ask(running, REFUND)
    on_stack("resume")
    spam = ask(running, REFUND, spam="FAIL")
    assert [line["email_id"] for line in on_stack("emails", "list")] == [spam]
    on_stack("emails", "retry", spam)
    running.settle()
    assert [mail["To"] for mail in running.sent] == ["billing@acme.example", ANA]

    on_stack("kb", "publish", "--kb", write_kb(kb, bedrock, mode="review"))
    waiting = [ask(running, question, BEN) for question in (REFUND, INVOICE, TRIAL)]
    assert {line["email_id"] for line in on_stack("review", "list")} == set(waiting)
    running.sent.clear()
    on_stack("review", "approve", waiting[0])
    on_stack("review", "edit", waiting[1], "--text", "In our own words.")
    on_stack("review", "reject", waiting[2])
    running.settle()
    assert sorted(mail["To"] for mail in running.sent) == [BEN, BEN, "sales@acme.example"]
    assert on_stack("review", "list") == []


def test_a_dead_letter_is_listed_and_redriven(running):
    with running.as_aws():
        sqs = running.client("sqs")
        dead = sqs.get_queue_url(QueueName=running.names()["IntakeDeadLetters"])["QueueUrl"]
    running.answers["SendMessage"] = lambda asked: (
        None if asked["QueueUrl"] == dead else sqs.send_message(**asked | {"QueueUrl": dead})
    )
    email_id = ask(running, REFUND)
    running.answers.clear()

    assert [(line["queue"], line["email_id"]) for line in on_stack("dlq", "list")] == [("intake", email_id)]
    on_stack("dlq", "redrive")
    running.settle()
    assert [mail["To"] for mail in running.sent] == [ANA]
    assert on_stack("dlq", "list") == []


def test_an_erased_customer_is_nowhere_in_the_table_the_bucket_or_the_home(running, home):
    def everything():
        with running.as_aws():
            names, s3 = running.names(), running.client("s3")
            keys = [each["Key"] for each in s3.list_objects_v2(Bucket=names["Bucket"])["Contents"]]
            objects = [s3.get_object(Bucket=names["Bucket"], Key=key)["Body"].read() for key in keys]
            items = running.client("dynamodb").scan(TableName=names["Table"])["Items"]
            return json.dumps(items, default=lambda packed: zlib.decompress(packed).decode()) + str(objects)

    ask(running, f"{REFUND} It was for the zeppelin.")
    ask(running, TRIAL, BEN)
    assert "zeppelin" in str(on_stack("customers", "export", ANA))
    assert all(words in everything() for words in (ANA, "zeppelin"))
    on_stack("customers", "unsuppress", ANA)
    on_stack("customers", "erase", ANA, "--yes")

    assert [words for words in (ANA, "zeppelin", BEN) if words in everything()] == [BEN]
    assert files_containing(home, ANA, "zeppelin") == set()
