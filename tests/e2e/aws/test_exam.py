"""A deployed stack takes `auto` mode only once `doctor --exam` has recorded a pass there."""

from replydesk_ops.deploy.model_checks import exam
from replydesk_ops.deploy.stack import open_deployment
from tests.support import examinee
from tests.support.account import STACK, on_stack, refused
from tests.support.command_line import replydesk
from tests.support.harness import write_kb
from tests.support.model_servers import HttpError, verdict


def doctor():
    with open_deployment(STACK) as deployment:
        return exam(deployment).status


def sit():
    return replydesk("doctor", "--exam", "--stack", STACK)


def test_a_new_stack_refuses_auto_until_its_model_has_passed(account, kb, bedrock):
    account.examined = None
    account.deploy()
    assert f"replydesk doctor --exam --stack {STACK}" in refused("kb", "publish")
    assert not bedrock.requests
    on_stack("kb", "publish", "--kb", write_kb(kb, bedrock, mode="suggest"))
    assert "has not taken" in refused("settings", "set", "departments.billing.mode", "auto")
    assert doctor() == "warn"

    examinee.answer_rightly(bedrock)
    assert sit().status == 0
    bedrock.always("triage", HttpError(403))
    assert sit().status == 1
    assert on_stack("kb", "publish", "--kb", write_kb(kb, bedrock))[0]["modes"]["billing"] == "auto"
    assert doctor() == "ok"

    examinee.answer_rightly(bedrock)
    bedrock.always("judge", verdict())
    assert "still answering by itself" in sit().err
    assert doctor() == "fail"


def test_a_stack_that_was_live_before_there_was_an_exam_carries_on(account, kb):
    account.deploy()
    on_stack("kb", "publish")
    with account.as_aws(), open_deployment(STACK) as deployment:
        deployment.services.table.delete("exams")
    assert doctor() == "warn"

    (kb / "billing" / "new.md").write_text("# New\n\nWe now take cheques.")

    assert on_stack("kb", "publish")[0]["modes"]["billing"] == "auto"
    assert doctor() == "warn"
