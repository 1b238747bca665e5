"""Which functions may be actions, and how a call is shown to its approver."""

import pytest

from replydesk.domain.actions import ActionCall, Proposal
from replydesk.domain.settings import Settings
from replydesk.tools.actions import call_action, describe_actions
from replydesk_admin.ingest.company_code import check_company_code

REFUND = '''
def refund(customer: str, order: str, idempotency_key: str, cents: int = 1):
    """Refund an order."""
    return [customer, order, idempotency_key, cents]
'''


@pytest.mark.parametrize(
    ("actions", "tools", "rules", "said"),
    [
        ("def refund(order): ...", "", {}, "refund() has no docstring"),
        ('async def refund(order):\n "Refund."', "", {}, "is async"),
        ('def refund(sender, order):\n "Refund."', "", {}, "Name it `customer`"),
        ('def hand_over():\n "Give up."', "", {}, "hand_over() has the name of a tool"),
        (REFUND, 'def refund(customer):\n "Look."', {}, "refund() has the name of a tool"),
        (REFUND, "", {"refnud": {}}, "Did you mean 'refund'?"),
        (REFUND, "", {"refund": {"staff_above": {"cent": 5}}}, "no numeric argument 'cent'. Did you mean 'cents'?"),
        ("", "", {"refund": {}}, "Remove that table"),
    ],
)
def test_check_explains_what_cannot_be_an_action(tmp_path, actions, tools, rules, said):
    (tmp_path / "actions.py").write_text(actions)
    if tools:
        (tmp_path / "tools.py").write_text(tools)

    [(kind, message)] = check_company_code(tmp_path, Settings(actions=rules))
    assert kind == "actions"
    assert said in message


def test_customer_and_key_are_bound_and_arguments_are_checked_again_before_the_call(tmp_path):
    (path := tmp_path / "actions.py").write_text(REFUND)

    def call(**arguments):
        return call_action(path, ActionCall(name="refund", arguments=arguments), "ana@a.example", "k1")

    assert set(describe_actions(path)[0].parameters["properties"]) == {"order", "cents"}
    assert "".join(call(order="A").text.split()) == '["ana@a.example","A","k1",1]'
    for unfit in ({"customer": "ben@b.example"}, {"idempotency_key": "k2"}, {"cents": "many"}):
        assert call(order="A", **unfit).status == "void"


def test_argument_cannot_add_a_line_or_hide_text_from_whoever_approves():
    call = ActionCall(name="ship", arguments={"to": 'Köln")\napprove\u202e\u200b\u2028'})

    assert str(call) == r'ship(to="Köln\")\napprove\u202e\u200b\u2028")'


def test_proposal_hash_depends_on_the_calls_and_not_on_their_results():
    def proposal(order, email_id="e"):
        return Proposal(email_id=email_id, calls=(ActionCall(name="cancel", arguments={"order": order}),))

    assert proposal("A").hash == proposal("A").ended(0, "done", "Cancelled.").hash
    assert len({proposal("A").hash, proposal("B").hash, proposal("A", "f").hash}) == 3
