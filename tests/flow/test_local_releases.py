"""The commands that publish and roll back releases on the local stack, and `replydesk local event`."""

import json
from contextlib import closing
from pathlib import Path

import pytest

from replydesk_ops.local.customer import write_email
from replydesk_ops.local.endpoint import serve_aws
from replydesk_ops.local.stack import LocalStack, open_stack
from replydesk_ops.local.template import load_template
from tests.support.command_line import replydesk
from tests.support.harness import ADDRESS, ANA, REFUND, UNANSWERABLE, write_kb
from tests.support.traces import files_containing


@pytest.fixture(autouse=True)
def kb(model_server, tmp_path, monkeypatch):
    model_server.reset()
    monkeypatch.setenv("REPLYDESK_KB", str(tmp_path / "kb"))
    return write_kb(tmp_path / "kb", model_server)


@pytest.fixture
def mail(tmp_path):
    def write(text):
        (tmp_path / "mail.eml").write_bytes(write_email(ANA, ADDRESS, "Question", text))
        return tmp_path / "mail.eml"

    return write


def test_a_local_rollback_lasts_until_the_folder_changes_or_is_published(kb, mail):
    [first] = replydesk("kb", "publish", "--json").lines
    (kb / "billing" / "refunds.md").write_text("# Refunds\n\nA refund can take as long as 9 business days.\n")
    [second] = replydesk("kb", "publish", "--json").lines

    assert first["release"] in replydesk("kb", "rollback").out
    assert "5 business days" in replydesk("receive", mail(REFUND), "--json").lines[0]["reply"]
    listed = [(line["release"], line["live"]) for line in replydesk("kb", "releases", "--json").lines]
    assert listed == [(first["release"], True), (second["release"], False)]
    assert replydesk("kb", "publish", "--json").lines == [second]


@pytest.mark.parametrize(
    ("step", "then"),
    [
        ("intake", "retrieve"),
        ("draft", "send"),
        ("send", "replied"),
        ("escalate", "escalated"),
        ("reconcile", "replied"),
    ],
)
def test_local_event_can_be_invoked_on_its_function_and_leaves_nothing_queued(step, then, mail, home):
    [prepared] = replydesk("local", "event", step, mail(REFUND), "--json").lines

    with open_stack(home) as stack:
        assert not any(stack.aws.sqs.depth(queue) for queue in stack.template.queues)
        assert stack.lambdas.invoke(step, json.loads(Path(prepared["event"]).read_text())) == {"batchItemFailures": []}
        run = stack.services.runs.get(prepared["email_id"])
    assert (run.outcome or run.event.step) == then
    assert prepared["command"][:4] == ["sam", "local", "invoke", f"{step.title()}Function"]


def test_the_variables_are_declared_and_name_the_running_server(mail, home):
    with closing(LocalStack(home)) as stack, serve_aws(stack) as url:
        ran = replydesk("local", "event", "ReconcileFunction", mail(REFUND), "--json")
    variables = json.loads(Path(ran.lines[0]["env_vars"]).read_text())["Parameters"]

    assert set(variables) == set(load_template().variables()) - {"OPENAI_API_KEY", "REPLYDESK_JUDGE_API_KEY"}
    assert variables["REPLYDESK_AWS_ENDPOINT"].endswith(url.rpartition(":")[2])
    assert "replydesk serve" not in ran.err
    assert replydesk("customers", "erase", ANA, "--yes").status == 0
    assert files_containing(home, ANA) == set()


def test_an_event_that_cannot_be_made_says_why(mail):
    misspelt, handed = (replydesk("local", "event", step, mail(UNANSWERABLE)) for step in ("sned", "send"))

    assert (misspelt.status, handed.status) == (2, 2)
    assert "Did you mean 'send'?" in misspelt.err
    assert "ended escalated (no_answer) and never reached send" in handed.err
