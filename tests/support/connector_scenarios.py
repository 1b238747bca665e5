"""What must hold for every connector, from `replydesk init` to the mail that is sent.

A test class inherits `ConnectorScenarios`, and has two fixtures: `service` gives a `ConnectedService`, and `write`
gives each `Write` in turn. See tests/flow/test_connectors.py.
"""

import re
from typing import NamedTuple

import pytest

from replydesk.runtime import telemetry
from replydesk.tools.connectors.secrets import variable_name
from replydesk.tools.web import BoundedClient
from replydesk_admin.operate import reviews
from replydesk_admin.operate.actions import list_actions
from replydesk_ops.evaluate.sandbox import open_sandbox
from replydesk_ops.local.stack import open_stack
from tests.support.command_line import replydesk
from tests.support.connectors import parse_settings, skip_pauses
from tests.support.fake_service import CUSTOMER, DROP, Answer, FakeService
from tests.support.harness import Clock, Crash, Harness, body, ending
from tests.support.model_servers import call, hand_over, reply, route
from tests.support.model_wire import Says

PROPOSAL_IS_WHOLE = call("submit_reply", reply="", citations=[], kind="proposal")
_ADDRESS, _STAFF = "help@fernway.example", "sam@fernway.example"
_SOURCE = r'<source id="(S\d+)"[^>]*document="{}[^>]*>\n(.*?)\n</source>'


class ConnectedService(NamedTuple):
    fake: FakeService
    settings: str
    """The connector's TOML, with its actions listed."""
    secret: str
    look_up: Says
    """The model's call of a look-up."""
    fact: str
    """Something of CUSTOMER's that the look-up finds."""
    private: tuple[str, ...]
    """Texts that the service holds, of SIMILAR's or for staff only, which no model may see."""
    refund: "Write"
    others_refund: Says
    """The model's proposal to refund what belongs to SIMILAR."""


class Write(NamedTuple):
    call: Says
    """The model's proposal."""
    change: object
    """What the fake then adds to its `changes`."""
    told: str
    """Part of the result, which the customer is told."""
    idempotent: bool = True


def tell_result(request):
    source, text = re.findall(_SOURCE.format("action:"), request.inputs[1], re.DOTALL)[-1]
    return reply(f"Hello,\n\n{text.splitlines()[-1]}", source)


def ask(desk, *steps):
    desk.models.script("draft", *steps)
    return desk.ask("Please help with what I bought.", sender=CUSTOMER, to=_ADDRESS)


def _propose(desk, service, proposal):
    asked = ask(desk, service.look_up, proposal, PROPOSAL_IS_WHOLE)
    assert ending(asked) == ("review", "action_review")
    assert not service.fake.changes
    desk.models.always("draft", tell_result)
    return asked


def _approve(desk, asked):
    reviews.submit_review(desk.services, asked["email_id"], "approve", _STAFF)
    desk.settle()
    return [action.status for action in list_actions(desk.services)]


class ConnectorScenarios:
    @pytest.fixture
    def kb(self, service, model_server, tmp_path, monkeypatch):
        """A new folder with one setting and one key, and a model."""
        skip_pauses(monkeypatch)
        model_server.reset()
        model_server.always("triage", route("billing"))
        assert replydesk("init", tmp_path / "kb").status == 0
        with (tmp_path / "kb" / "replydesk.toml").open("a") as file:
            file.write(model_server.toml() + service.settings)
        [name] = parse_settings(service.settings).connectors
        monkeypatch.setenv(variable_name(name, "read"), service.secret)
        return tmp_path / "kb"

    @pytest.fixture
    def desk(self, kb, service, model_server, home):
        clock = Clock()
        with open_stack(home, clock) as stack:
            stack.publish_folder(kb)
            yield Harness(stack, clock, kb, model_server)
        seen = "\n".join(request.text for request in model_server.requests)
        assert [text for text in (service.secret, *service.private) if text in seen] == []
        stored = [file for file in home.rglob("*") if file.is_file() and service.secret.encode() in file.read_bytes()]
        assert stored == []
        assert service.secret not in telemetry.logger().registered_handler.stream.getvalue()

    def test_the_new_folder_passes_its_check_and_the_key_its_test(self, kb, service):
        [name] = parse_settings(service.settings).connectors
        assert replydesk("kb", "check", "--kb", kb).status == 0
        [tested] = replydesk("connect", name, "--kb", kb, "--json").lines
        assert (tested["missing"], service.fake.changes) == ([], [])

    def test_a_customer_is_told_what_a_look_up_found(self, desk, service):
        def tell_fact(request):
            [(source, text)] = re.findall(_SOURCE.format("tool:"), request.inputs[-1], re.DOTALL)
            assert service.fact in text
            return reply(f"Hello,\n\nYou can see it at {service.fact}", source)

        asked = ask(desk, service.look_up, tell_fact)

        assert ending(asked) == ("replied", "answered")
        assert service.fact in body(asked["sent"][0])
        assert "look_up_account" not in desk.models.asked("draft")[0].tools, (
            "the sample's invented records are left out"
        )

    def test_a_write_waits_for_staff_runs_once_and_is_told(self, desk, service, write):
        asked = _propose(desk, service, write.call)

        assert _approve(desk, asked) == ["done"]
        assert service.fake.changes == [write.change]
        assert write.told in body(desk.sent("reply")[0])

    def test_the_refund_of_a_customer_with_a_similar_address_cannot_be_proposed(self, desk, service):
        asked = ask(desk, service.look_up, service.others_refund, hand_over())

        assert "not proposed" in desk.models.asked("draft")[-1].inputs[-1]
        assert (asked["outcome"], list(list_actions(desk.services)), service.fake.changes) == ("escalated", [], [])

    @pytest.mark.parametrize("fault", [Answer(429), Answer(503), DROP], ids=["throttled", "down", "dropped"])
    def test_a_person_gets_the_email_when_a_look_up_gets_no_answer(self, desk, service, fault):
        service.fake.fail(fault)

        asked = ask(desk, service.look_up, reply("Hello,\n\nYou have no order with us."))

        assert ending(asked) == ("escalated", "look_up_failed")
        assert (len(desk.models.asked("draft")), desk.sent("reply")) == (1, [])

    @pytest.mark.parametrize("after", [False, True], ids=["before", "after"])
    def test_a_crash_at_a_write_neither_repeats_nor_hides_it(self, desk, service, write, after, monkeypatch):
        asked, fake, send, crashes = _propose(desk, service, write.call), service.fake, BoundedClient.request, []
        fake.fail(Answer(500), when=fake.is_write, times=1, after=after)

        def request(*arguments, **options):
            answer = send(*arguments, **options)
            if not crashes and not fake.faults[-1].times:
                crashes.append(answer)
                raise Crash
            return answer

        monkeypatch.setattr(BoundedClient, "request", request)
        statuses = _approve(desk, asked)

        assert crashes
        if write.idempotent:
            assert (statuses, fake.changes) == (["done"], [write.change])
            assert write.told in body(desk.sent("reply")[0])
        else:
            assert (statuses, fake.changes) == (["unknown"], [write.change] * after)
            assert (desk.ending(asked["email_id"]), desk.sent("reply")) == (("escalated", "action_unknown"), [])

    def test_a_write_that_is_parked_goes_to_a_person_and_is_not_sent_again(self, desk, service):
        asked = _propose(desk, service, service.refund.call)
        service.fake.fail(Answer(202), when=service.fake.is_write)

        assert _approve(desk, asked) == ["unknown"]
        assert desk.ending(asked["email_id"]) == ("escalated", "action_unknown")
        assert sum(map(service.fake.is_write, service.fake.requests)) == 1

    def test_an_evaluation_records_the_proposal_and_runs_nothing(self, kb, service, model_server):
        [(name, _)] = service.refund.call.calls
        with (kb / "replydesk.toml").open("a") as file:
            file.write(f'\n[actions.{name}]\napproval = "none"\n')
        model_server.script("draft", service.refund.call, PROPOSAL_IS_WHOLE)

        with open_sandbox(kb) as sandbox:
            result = sandbox.process_email(f"From: {CUSTOMER}\nTo: {_ADDRESS}\nSubject: Help\n\nRefund me.\n".encode())

        assert [each.name for each in result.proposed] == [name]
        assert not any(map(service.fake.is_write, service.fake.requests))
