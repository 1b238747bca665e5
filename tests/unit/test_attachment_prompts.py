"""How pictures reach each provider, and how attachments share the space in a prompt."""

import base64
import json

import pytest

from replydesk.agent.attachments import render
from replydesk.agent.triage import TriageJob, triage
from replydesk.domain.attachments import AttachmentContent, Picture
from replydesk.domain.context import Turn
from replydesk.domain.errors import TransientError
from replydesk.domain.message import Email
from replydesk.domain.settings import Settings
from tests.support.files import picture
from tests.support.model_servers import BedrockServer, HttpError, OpenAIServer

SHOT = AttachmentContent(name="shot.png", pictures=(Picture(name="a.png", type="image/png", data=picture()),))
ENCODED = base64.b64encode(picture()).decode()


@pytest.fixture(params=[OpenAIServer, BedrockServer])
def server(request):
    with request.param() as running:
        yield running
    assert not running.refused


def run_triage(server, history=()):
    settings = Settings(model=server.provider(), departments={"support": {}})
    return triage(TriageJob(Email(new_text="Yes", attachment_contents=(SHOT,)), settings, history))


def shown(server):
    return [ENCODED in json.dumps(request.body) for request in server.requests]


def test_picture_reaches_the_model_whole(server):
    assert not run_triage(server).pictures_refused
    assert shown(server) == [True]


def test_refused_picture_is_left_out(server):
    server.script("triage", HttpError(400), HttpError(400))

    assert run_triage(server).pictures_refused
    assert shown(server) == [True, True, False]


def test_outage_is_not_taken_for_a_refusal(server):
    server.script("triage", HttpError(503))

    with pytest.raises(TransientError):
        run_triage(server)


def test_no_attachment_can_confirm_a_proposal(server):
    run_triage(server, [Turn(email_id="a", author="agent", at="2027-01-01T00:00Z", text="Shall we?", confirming=True)])

    assert shown(server) == [False]


def test_short_file_leaves_its_unused_budget_to_a_long_one():
    short, long = render(
        [AttachmentContent(name="a", text="x" * 100), AttachmentContent(name="b", text="z" * 5000)], 1000
    )

    assert (short.count("x"), long.count("z")) == (100, 900)
