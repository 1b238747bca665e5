"""Tests that the local stack's HTTP endpoint answers an AWS SDK, and never a web page."""

import json

import httpx
import pytest

from replydesk.domain.errors import UserError
from replydesk.runtime.wiring import client_factory, dummy_session
from replydesk.store.bucket import Bucket, Missing
from replydesk_ops.local.endpoint import serve_aws
from replydesk_ops.local.loopback import listen, port_of
from replydesk_ops.local.server_urls import announcing, served_url
from replydesk_ops.local.serving import serve_local
from replydesk_ops.local.stack import LocalStack

SIGNED = {"authorization": "AWS4-HMAC-SHA256 Credential=local/20270301/us-east-1/s3/aws4_request, Signature=0"}


@pytest.fixture
def stack(home):
    stack = LocalStack(home)
    yield stack
    stack.close()


@pytest.fixture
def url(stack):
    with serve_aws(stack) as url:
        yield url


def test_an_sdk_shares_the_stacks_state(stack, url):
    bucket = Bucket(client_factory(dummy_session(), url)("s3"), stack.services.resources.bucket)
    bucket.write("dossiers/a b", b"\xff" * 100_000)

    assert stack.services.bucket.read("dossiers/a b") == bucket.read("dossiers/a b") == b"\xff" * 100_000
    with pytest.raises(Missing):
        bucket.read("absent")


def test_each_queue_names_its_dead_letter_queue(stack, url):
    sqs = client_factory(dummy_session(), url)("sqs")
    for name, queue in stack.services.resources.queues.items():
        found = sqs.get_queue_attributes(QueueUrl=queue, AttributeNames=["RedrivePolicy"])["Attributes"]
        assert json.loads(found["RedrivePolicy"])["deadLetterTargetArn"].endswith(f":{name.title()}DeadLetters")
    assert "reconcile" in stack.services.resources.queues


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"content-type": "application/json"},
        {**SIGNED, "origin": "https://page.example"},
        {**SIGNED, "sec-fetch-site": "same-origin"},
        {**SIGNED, "host": "rebound.example"},
        {**SIGNED, "host": "localhost.page.example"},
    ],
)
def test_a_web_page_cannot_write(stack, url, headers):
    target = f"{url}/{stack.services.resources.bucket}/planted"

    assert httpx.put(target, content=b"x", headers=headers, trust_env=False).status_code == 403
    assert not list(stack.services.bucket.keys("planted"))
    assert httpx.put(target, content=b"x", headers=SIGNED, trust_env=False).is_success


def test_embeddings_come_in_openais_format(url):
    def post(body):
        return httpx.post(f"{url}/v1/embeddings", json=body, trust_env=False, timeout=120)

    assert [len(row["embedding"]) for row in post({"input": ["refund", "invoice"]}).json()["data"]] == [384, 384]
    assert post({"input": [1]}).status_code == 400


def test_a_second_serve_says_that_the_home_is_in_use_before_it_tries_a_port(stack, home):
    with listen(0, "--port") as taken, announcing(home, "console", "http://127.0.0.1"):
        second = serve_local(None, port_of(taken), 0, "sam")
        with pytest.raises(UserError, match="already running"), second:
            pass


def test_the_endpoints_url_is_found_only_while_the_server_runs(stack, home):
    with serve_aws(stack) as url:
        assert served_url(home, "endpoint") == url
        with pytest.raises(UserError, match="already running"), serve_aws(stack):
            pass
    assert (home / "endpoint.url").read_text() == url, "the file stays, as it would after a crash"
    assert served_url(home, "endpoint") == ""
