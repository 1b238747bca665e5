"""The local stack is as strict as AWS, and its state survives from one command to the next."""

import sqlite3
import threading
from datetime import UTC, datetime, timedelta

import pytest
from botocore.exceptions import ClientError

from replydesk.domain.errors import NewerFormat
from replydesk.store.table import stamp
from replydesk_ops.local.stack import LocalStack, open_stack

PLAIN = b"From: help@example.com\r\nTo: ana@customer.example\r\nSubject: Hi\r\n"


def send(stack, raw=PLAIN + b"\r\nHello\r\n", to="ana@customer.example", **more):
    ses = stack.aws.connect("sesv2")
    return ses.send_email(Destination={"ToAddresses": [to]}, Content={"Raw": {"Data": raw}}, **more)["MessageId"]


def test_ses_refuses_what_the_real_one_refuses(home):
    refused = [
        {"raw": PLAIN + b"Subject: Again\r\n\r\nHello"},
        {"raw": PLAIN + b"\r\n" + b"x" * 999},
        {"raw": PLAIN + "X-Name: Zoë\r\n\r\nHello".encode()},
        {"raw": PLAIN + b'Content-Disposition: attachment; filename="a.EXE"\r\n\r\nMZ'},
        {"raw": PLAIN.replace(b"@example.com", b"@notexample.com") + b"\r\nHello"},
        {"to": "zoë@customer.example"},
        {"EmailTags": [{"Name": "id", "Value": "run#1"}]},
        {"ConfigurationSetName": "missing"},
    ]
    with open_stack(home) as stack:
        for request in refused:
            with pytest.raises(ClientError):
                send(stack, **request)
        assert not stack.aws.ses.sent()
        assert send(stack, PLAIN.replace(b"@example.com", b"@mail.example.com") + b"\r\nHello")


def test_ses_replaces_the_message_id(home):
    with open_stack(home) as stack:
        ses_id = send(stack, b"Message-ID:\r\n <mine@example.com>\r\n" + PLAIN + b"\r\nMessage-ID: in the body\r\n")
        delivered = stack.aws.ses.sent()[0].path.read_bytes()

    assert delivered.startswith(f"Message-ID: <{ses_id}@email.amazonses.com>".encode())
    assert b"mine@" not in delivered
    assert delivered.endswith(b"Message-ID: in the body\r\n")


def test_received_message_is_hidden_and_its_receive_count_outlives_the_command(home):
    with open_stack(home) as stack:
        stack.aws.sqs.send("SendQueue", "body")
        assert stack.lambdas.take("send")
        assert stack.lambdas.take("send") is None
        assert stack.aws.sqs.skip_ahead()
        assert stack.lambdas.take("send")
    with open_stack(home) as stack:
        [record] = stack.lambdas.take("send")["Records"]

    assert (record["body"], record["attributes"]["ApproximateReceiveCount"]) == ("body", "3")


@pytest.mark.parametrize("newest_first", [False, True])
def test_long_list_is_whole_and_in_order_when_loaded_a_page_at_a_time(home, newest_first):
    start = datetime(2027, 1, 1, tzinfo=UTC)
    times = {f"item{n}": stamp(start + timedelta(seconds=n // 7)) for n in range(230)}
    with open_stack(home) as stack:
        for pk, at in times.items():
            stack.services.table.put({"pk": pk, "shelf": "list", "shelved_at": at})
    with open_stack(home) as stack:
        keys = list(stack.services.table.list_keys("list", newest_first=newest_first))

    assert sorted(keys) == sorted(times)
    assert [times[pk] for pk in keys] == sorted(times.values(), reverse=newest_first)


def test_two_stacks_on_one_home_take_turns_and_see_each_others_writes(home):
    serving, command = LocalStack(home), LocalStack(home)
    assert not serving.services.flags.paused()
    with serving.aws.lock():
        pausing = threading.Thread(target=command.services.flags.set_paused, args=[True])
        pausing.start()
        assert not serving.services.flags.paused()
    pausing.join()

    assert serving.services.flags.paused()
    serving.close()
    command.close()


def test_home_from_a_later_version_is_refused_and_left_untouched(home):
    home.mkdir()
    database = sqlite3.connect(home / "state.sqlite")
    database.execute("PRAGMA user_version = 2")
    database.close()
    before = (home / "state.sqlite").read_bytes()

    with pytest.raises(NewerFormat, match="Upgrade replydesk"):
        LocalStack(home)
    assert (home / "state.sqlite").read_bytes() == before


def test_bucket_lists_every_key_of_a_prefix_once_over_several_pages(home):
    keys = [f"inbound/{number:04} <é&+%41>" for number in range(2001)]
    with open_stack(home) as stack:
        for key in ("inbound", "inbox/a", *keys):
            stack.aws.s3.put(key, b"")

        assert list(stack.services.bucket.keys("inbound/")) == keys
        assert list(stack.services.bucket.keys("none/")) == []
