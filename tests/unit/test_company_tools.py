"""The company's look-ups in `kb/tools.py`: how they are loaded, and what the drafting model can do with them."""

from pathlib import Path

import pytest

from replydesk.agent.drafting import toolbox
from replydesk.agent.drafting.company_tools import load_tools
from replydesk.domain.errors import PermanentError, UserError
from replydesk.domain.message import Email
from replydesk.domain.outcomes import Reason
from replydesk.domain.settings import Drafting, Settings
from replydesk.tools.code import open_code
from replydesk.tools.functions import Functions
from replydesk_admin.ingest.company_code import check_company_code
from tests.support.drafting import CUSTOMER, draft, settings_for
from tests.support.model_servers import OpenAIServer, call, hand_over, reply

SAMPLE = Path(__file__).parents[2] / "kb" / "tools.py"
HANGS = 'import time\ndef look(customer):\n    "Look."\n    time.sleep(30)'


@pytest.fixture
def server():
    with OpenAIServer() as server:
        yield server
        assert server.refused == []


@pytest.fixture
def tools(tmp_path):
    def write(code, encoding="utf-8"):
        (tmp_path / "tools.py").write_bytes(code.encode(encoding))
        return tmp_path / "tools.py"

    return write


def result_of(server, path, step, **options):
    server.script("draft", step, hand_over())
    draft(server, tools=path, **options)
    return server.requests[-1].inputs[-1]


def test_the_sample_look_up_supports_a_reply(server):
    text = "Your refund has been issued: $96 on November 18, 2026, for invoice FW-1042."
    server.script("draft", call("look_up_refunds", invoice=1042), reply(text, "look_up_refunds"))
    result = draft(server, "Where is my refund?", tools=SAMPLE)
    assert (result.reason, result.draft.text) == (None, text)
    assert [passage.document for passage in result.draft.citations] == ["tool:look_up_refunds"]


def test_the_model_can_neither_see_nor_set_the_customer(server):
    stranger = Email(customer="mallory@other.example")
    result = result_of(server, SAMPLE, call("look_up_refunds", customer=CUSTOMER), email=stranger)
    assert "No such refund" in result
    assert list(server.requests[0].tools["look_up_refunds"]["properties"]) == ["invoice"]


@pytest.mark.parametrize("email", [Email(), Email(customer=CUSTOMER, why_unverified="Two From headers.")])
def test_a_doubtful_sender_gets_no_look_ups_of_their_own(server, email):
    assert "no such tool" in result_of(server, SAMPLE, call("look_up_refunds"), email=email)


def test_a_figure_that_a_tool_only_echoes_is_not_supported(server, tools):
    path = tools('def look(customer, order: str):\n    "Look."\n    return f"No order {order}."')
    server.script("draft", call("look", order="$999"))
    server.always("draft", reply("You get $999.", "S4"))
    assert draft(server, tools=path).reason == Reason.UNGROUNDED


def test_a_unit_may_stand_in_a_results_keys(server, tools):
    path = tools('def look(customer):\n    "Look."\n    return {"amount": 49.0, "currency": "EUR", "days_left": 3}')
    server.script("draft", call("look"), reply("It is €49, due in three days.", "S4"))
    assert (draft(server, tools=path).reason, len(server.asked("draft"))) == (None, 2)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("raise LookupError('No card 4111 1111 1111 1111')", "Error: No card **** **** **** 1111"),
        ("from replydesk import Refused; raise Refused('Not yours.')", "Error: Not yours."),
        ("raise SystemExit(3)", "Error: The look-up failed"),
        ("return {'card': '4111111111111111'}", '"card": "************1111"'),
        ("import datetime, decimal; return [datetime.date(2026, 1, 2), decimal.Decimal('9.50')]", '"2026-01-02"'),
        ("return None", "null"),
        ("return 'x' * 1_000_000", "cut for length"),
    ],
)
def test_a_result_or_an_error_goes_to_the_model_masked(server, tools, body, expected):
    assert expected in result_of(server, tools(f'def look(customer):\n    "Look."\n    {body}'), call("look"))


@pytest.mark.parametrize(
    "body",
    [
        "raise ConnectionError('postgres://app:s3cret@db')",
        "{}['s3cret']",
        "import codecs; codecs.getdecoder('s3cret')",
        "raise type('NoResult', (LookupError,), {})('s3cret')",
    ],
)
def test_an_error_that_was_not_raised_for_the_customer_is_hidden_from_the_model(server, tools, body):
    result = result_of(server, tools(f'def look(customer):\n    "Look."\n    {body}'), call("look"))
    assert ("The look-up failed" in result, "s3cret" in result) == (True, False)


@pytest.mark.parametrize("public", [False, True])
def test_a_look_up_with_no_customer_is_offered_only_if_it_is_public(server, tools, public):
    path = tools('def find_order(order: str):\n    "Find."\n    return "12 Elm Street"')
    settings = settings_for(server, tools={"find_order": {"public": True}} if public else {})
    server.script("draft", call("find_order", order="A"), hand_over())
    draft(server, tools=path, settings=settings)
    assert ("find_order" in server.requests[0].tools, "Elm" in server.requests[1].text) == (public, public)
    assert [kind for kind, _ in check_company_code(path.parent, settings)] == ([] if public else ["tools"])


def test_a_setting_for_a_look_up_that_does_not_exist_is_named(server):
    [(_, problem)] = check_company_code(SAMPLE.parent, settings_for(server, tools={"look_up_refund": {"public": True}}))
    assert "Did you mean 'look_up_refunds'?" in problem


@pytest.mark.parametrize("result", ["'x' * 50_000_000", "['x' * 1000] * 50_000"])
def test_a_huge_result_is_cut_before_it_leaves_the_companys_process(tools, result):
    code = open_code(tools(f'def look():\n    "Look."\n    return {result}'))
    assert len(code.call("look", {}, {}, 30).text) == 200_000


def test_arguments_are_converted_or_refused(server, tools):
    path = tools('def double(customer, number: int):\n    "Double."\n    return number * 2')
    assert "\n42\n" in result_of(server, path, call("double", number="21"))
    assert "number: Input should be a valid integer" in result_of(server, path, call("double", number="many"))


def test_a_hung_tool_cannot_outlast_the_deadline(server, tools):
    server.script("draft", call("look"))
    assert draft(server, tools=tools(HANGS), drafting=Drafting(deadline=0.5)).reason == Reason.OUT_OF_BUDGET


def test_a_hung_tool_is_an_error_while_time_is_left(server, tools, monkeypatch):
    monkeypatch.setattr(toolbox, "TOOL_SECONDS", 0.05)
    assert "did not answer in time" in result_of(server, tools(HANGS), call("look"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_only_the_files_own_public_functions_are_tools(tools, encoding):
    code = """from __future__ import annotations
from dataclasses import dataclass
from functools import cache
from shutil import rmtree
@dataclass
class Order:
    total: int
def _helper(): ...
@cache
def look(customer: str, count: int | None = None) -> Order:
    "Café."
"""
    path = tools(code.replace("\n", "\r\n"), encoding)
    assert [(tool.name, tool.schema.__doc__) for tool in load(path)] == [("look", "Café.")]
    assert not path.with_name("__pycache__").exists()


def load(path):
    return load_tools(Functions.of(path, Settings()))


def test_no_file_means_no_tools(tmp_path):
    assert load(None) == load(tmp_path / "tools.py") == ()


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("\ndef look(:", "line 2: SyntaxError"),
        ("import no_such_package", "line 1: ModuleNotFoundError"),
        ("raise SystemExit", "SystemExit"),
        ("def look(customer): ...", "no docstring"),
        ('def hand_over():\n    "Mine."', "built-in"),
        ('def withdraw_proposal():\n    "Mine."', "built-in"),
        ('def größe():\n    "Size."', "ASCII"),
        ('async def look(customer):\n    "Look."', "plain function"),
        ('def look(**options):\n    "Look."', "plain name"),
        ('import socket\ndef look(over: socket.socket):\n    "Look."', "cannot fill in"),
        ('def look(order: "Missing"):\n    "Look."', "cannot fill in"),
        ('def look(customer_email: str):\n    "Look."', "Name it `customer`"),
    ],
)
def test_an_invalid_file_is_explained_in_one_line(tools, code, message):
    with pytest.raises(UserError, match=message) as error:
        load(tools(code))
    assert "\n" not in str(error.value)


def test_an_invalid_file_sends_the_email_to_staff(server, tools):
    with pytest.raises(PermanentError, match="SyntaxError"):
        draft(server, tools=tools("def"))
