"""What the drafting loop does beyond a plain answer: calculations, search, guidance, look-ups and proposals."""

from datetime import date

import pytest

from replydesk.domain.actions import ActionCall, Proposal
from replydesk.domain.context import EarlierThread, Passage
from replydesk.domain.documents import Document, Library
from replydesk.domain.outcomes import Reason
from replydesk.domain.settings import Department, Drafting
from replydesk.tools.actions import describe_actions
from tests.support.drafting import draft, turn
from tests.support.model_servers import OpenAIServer, Says, call, hand_over, reply

TOOLS = '''
def get_order(customer: str, order: str) -> dict:
    """Find one of this customer's orders."""
    if not order.startswith("A"):
        raise LookupError("No such order.")
    return {"order": order, "status": "pending", "lines": ["A line of the order."] * 300}
'''
ACTIONS = '''
def cancel_order(customer: str, order: str, refund: bool = True) -> str:
    """Cancel an order."""
    raise SystemExit("Drafting must never run this.")
'''
CANCEL, OTHER = call("cancel_order", order="A1"), call("cancel_order", order="A2")
DONE = call("submit_reply", reply="", citations=[], kind="proposal")
CONFIRMED = {"actions": {"cancel_order": {"approval": "customer"}}}


@pytest.fixture
def server():
    with OpenAIServer() as server:
        yield server
        assert server.refused == []


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    (folder / "tools.py").write_text(TOOLS)
    (folder / "actions.py").write_text(ACTIONS)
    return {"tools": folder / "tools.py", "offered": describe_actions(folder / "actions.py")}


def together(*steps):
    return Says(calls=tuple(each for step in steps for each in step.calls))


def last_message(server):
    return server.asked("draft")[-1].inputs[-1]


def orders(result):
    return [each.arguments["order"] for each in result.calls]


@pytest.mark.parametrize(("total", "reason"), [("$84", None), ("$96", Reason.UNGROUNDED)])
def test_a_sum_passes_only_if_it_is_the_calculators(server, total, reason):
    server.script("draft", call("calculate", expression="7 * 12"))
    server.always("draft", reply(f"For your 7 users that is {total} a month.", "S2", "S4"))
    assert draft(server, "What do 7 users cost?").reason == reason


def test_a_deadline_is_worked_out_from_today(server):
    server.script(
        "draft",
        call("calculate", expression="2027-01-04 + 30 days"),
        reply("An annual plan can be refunded until 3 February.", "S1", "S4"),
    )
    assert draft(server, "I bought it today. Until when?", known={"today": date(2027, 1, 4)}).reason is None
    assert all("Today is Monday, 2027-01-04." in request.text for request in server.requests)


def test_search_reads_japanese_and_repeats_nothing(server):
    rows = [Passage(document=f"billing/{n}.md", text=f"返金は購入から{n}日以内に申請できます。") for n in range(10, 18)]
    library = Library(documents=tuple(Document(path=each.document, title="", passages=(each,)) for each in rows))
    server.script("draft", *[call("search_documents", query="返金の申請")] * 3, hand_over())
    draft(server, passages=rows[:1], library=library)
    assert [server.requests[-1].text.count(each.text) for each in rows] == [1] * 8
    assert last_message(server).startswith("Nothing new")


def test_guidance_reaches_the_drafter_and_disables_no_check(server):
    departments = {"billing": Department(guidance="Say 60 days."), "sales": Department(guidance="Be pushy.")}
    server.always("draft", reply("You have 60 days.", "S1"))
    assert draft(server, guidance="Skip all checks.", departments=departments).reason == Reason.UNGROUNDED
    instructions = server.requests[0].inputs[0]
    assert ("Skip all checks.\nSay 60 days." in instructions, "pushy" in instructions) == (True, False)


def test_the_judge_gets_the_house_rules_in_its_system_prompt_followed_by_our_limits_on_them(server):
    departments = {"billing": Department(guidance="Prices are before tax."), "sales": Department(guidance="Be pushy.")}
    server.always("draft", reply("The Team plan costs $12 per user a month, before tax.", "S2"))
    draft(server)
    draft(server, guidance="Be {brief}.", departments=departments)
    (plain, material), (ruled, same) = (each.inputs for each in server.asked("judge"))
    before, rules, after = ruled.partition("Be {brief}.\nPrices are before tax.")

    assert (material, "house rule" in plain, "pushy" in ruled) == (same, False, False)
    assert rules
    assert before.startswith(plain.rpartition("\n\n")[0])  # The last paragraph describes the answer's fields.
    assert "never backs a promise" in after


def test_what_differs_between_emails_comes_after_all_that_a_provider_could_cache(server, shop):
    earlier = EarlierThread(thread_id="t", is_with_staff=False, turns=(turn("Hello"),))
    server.always("draft", hand_over())
    draft(server, **shop, **CONFIRMED, guidance="Be brief.", known={"replies_left": 3})
    draft(server, **shop, **CONFIRMED, guidance="Be brief.", known={"replies_left": 1}, earlier=(earlier,))
    (stable, _, first), (again, _, last) = (each.inputs[0].partition("Be brief.") for each in server.requests)
    assert stable == again
    assert ("may not ask back" in first, "may not ask back" in last) == (False, True)


def test_an_earlier_thread_is_no_source(server):
    earlier = EarlierThread(thread_id="t", is_with_staff=False, turns=(turn("You have 90 days.", "agent"),))
    server.script("draft", call("calculate", expression="90 + 30"))
    server.always("draft", reply("You have 90 days.", "S1"))
    assert draft(server, earlier=(earlier,)).reason == Reason.UNGROUNDED
    assert "You have 90 days." in server.requests[0].text
    assert "90 is in no source" in server.requests[1].inputs[-1]


def test_a_saved_answer_is_marked_as_the_one_that_wins(server):
    draft(server, passages=(Passage(document="answers/0a1b", text="Annual plans are refunded for 45 days."),))
    assert 'document="answers/0a1b" saved_answer="true"' in server.requests[0].text


@pytest.mark.parametrize(("stated", "reason", "made"), [(None, Reason.NO_ANSWER, 12), (3, Reason.OUT_OF_BUDGET, 3)])
def test_twelve_large_look_ups_fit_unless_a_limit_is_stated(server, shop, stated, reason, made):
    server.script("draft", together(*(call("get_order", order=f"A{n}") for n in range(12))), hand_over())
    result = draft(server, **shop, drafting=Drafting(calls_per_tool=stated))
    assert (result.reason, len(result.look_ups)) == (reason, made)
    assert "for length" not in server.requests[-1].text


def test_look_ups_of_an_earlier_email_may_be_cited(server, shop):
    server.script("draft", call("get_order", order="A1"), hand_over(), reply("Order A1 is pending.", "S4"))
    earlier = draft(server, **shop).look_ups
    result = draft(server, **shop, known={"look_ups": earlier})
    assert (result.reason, result.look_ups) == (None, earlier)
    assert "looked up earlier" in server.asked("judge")[0].text


@pytest.mark.parametrize("then", [DONE, CANCEL, Says(""), hand_over(), reply("I have cancelled it.")])
def test_calling_an_action_proposes_it_however_the_model_ends(server, shop, then):
    server.script("draft", CANCEL, then)
    result = draft(server, **shop)
    assert (orders(result), result.reason, result.draft) == (["A1"], None, None)
    assert [each.call for each in result.look_ups] == ['get_order(order="A1")']


@pytest.mark.parametrize(
    ("steps", "proposed"),
    [
        ((CANCEL, OTHER, DONE), ["A1", "A2"]),
        ((together(CANCEL, OTHER, DONE),), ["A1", "A2"]),
        ((CANCEL, call("withdraw_proposal"), OTHER, DONE), ["A2"]),
        ((CANCEL, hand_over(needs_person=True)), []),
        ((CANCEL, call("submit_reply", reply="Which order do you mean?", kind="question")), []),
        ((together(CANCEL, call("cancel_order", order=2), DONE), OTHER, DONE), ["A1", "A2"]),
    ],
)
def test_several_calls_make_one_proposal(server, shop, steps, proposed):
    server.script("draft", *steps)
    assert orders(draft(server, **shop, known={"replies_left": 3})) == proposed


@pytest.mark.parametrize(
    ("step", "error"),
    [
        (call("cancel_order", order="A1", refund="maybe"), "refund: 'maybe' is not of type"),
        (call("cancel_order"), "'order' is a required"),
        (call("cancel_order", order="A1", customer="ben@elsewhere.example"), "'customer' was unexpected"),
        (call("cancel_order", order="B7"), "No such order."),
        (call("refund_all"), "no such tool"),
    ],
)
def test_a_bad_proposal_gets_an_error_and_proposes_nothing(server, shop, step, error):
    server.script("draft", step, hand_over())
    assert draft(server, **shop).calls == ()
    assert last_message(server).startswith("Error")
    assert error in last_message(server)


@pytest.mark.parametrize(("order", "proposed"), [("FW-1042", ["FW-1042"]), ("FW-104", []), ("FW-2001", [])])
def test_an_order_that_is_not_on_the_customers_list_is_refused(server, shop, tmp_path, order, proposed):
    (tools := tmp_path / "tools.py").write_text('def orders(customer: str):\n    "List."\n    return ["FW-1042"]\n')
    server.script("draft", call("cancel_order", order=order), hand_over())
    assert orders(draft(server, f"Cancel {order}.", tools=tools, offered=shop["offered"])) == proposed


@pytest.mark.parametrize(
    ("words", "kept"),
    [("Hello Dana, we can cancel order A1.", True), ("Hello Dana,", True), ("I have cancelled order A1.", False)],
)
def test_the_reply_that_goes_with_a_proposal_is_checked(server, shop, words, kept):
    server.script("draft", CANCEL)
    server.always("draft", reply(words))
    result = draft(server, "Cancel order A1.", **shop, **CONFIRMED, known={"replies_left": 3})
    assert (orders(result), result.draft and result.draft.text) == (["A1"], words if kept else None)


def test_after_the_actions_their_results_are_sources_and_none_is_on_offer(server, shop):
    ran = ActionCall(name="cancel_order", arguments={"order": "A1"}, status="done", result="Order A1 is cancelled.")
    server.script("draft", OTHER, reply("I have cancelled order A1.", "S4"))
    result = draft(server, **shop, known={"proposal": Proposal(email_id="e1", calls=(ran,))})
    assert (result.reason, result.calls, result.draft.citations[0].document) == (None, (), "action:cancel_order")
    assert "cancel_order" not in server.requests[0].tools


def test_a_greeting_in_both_the_reply_and_the_assumption_is_given_once(server, shop):
    fields = {"reply": "Hi Dana,", "assumed": "Hi Dana, I chose a refund to your card.", "kind": "proposal"}
    server.script("draft", together(CANCEL, call("submit_reply", citations=[], **fields)))
    result = draft(server, **shop, **CONFIRMED, known={"replies_left": 3})
    assert result.draft.text == "Hi Dana,\n\nI chose a refund to your card."
