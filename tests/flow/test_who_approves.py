"""When an amount or an assumption sends a call to staff, and when one approval is enough in a `review` department."""

import re

import pytest

from replydesk_admin.operate import reviews
from tests.support import fake_actions
from tests.support.harness import BEN, INVOICE, STAFF, body, ending, parsed
from tests.support.model_servers import call, route
from tests.support.model_wire import Says

WAITS, ASKS, DONE = ("review", "action_review"), ("replied", "confirming"), ("replied", "answered")
CREDIT = '''

def give_credit(customer: str, amount: float | str | None = None) -> str:
    """Credit this customer's account."""
    return "Your account has its credit."
'''
ASSUMED = "I assumed that you meant the newer order."


@pytest.fixture
def credit_shop(shop):
    """Returns a function that publishes `give_credit`, which the fake model proposes for `Credit 50 and 60`."""

    def draft(request):
        asked = re.search(r"Credit (.*)!", request.inputs[1].rpartition("<email")[2])
        if asked and "give_credit" in request.tools:
            return Says(calls=tuple(("give_credit", {"amount": float(each)}) for each in asked[1].split(" and ")))
        return fake_actions.draft(request)

    actions, settings = ((shop.kb / name).read_text() for name in ("actions.py", "replydesk.toml"))

    def publish(approval, limit=200):
        rules = f'\n[actions.give_credit]\napproval = "{approval}"\nstaff_above = {{ amount = {limit} }}\n'
        (shop.kb / "actions.py").write_text(actions + CREDIT)
        (shop.kb / "replydesk.toml").write_text(settings + rules)
        shop.stack.publish_folder(shop.kb)
        shop.services.tools_file = shop.kb / "tools.py"
        shop.models.always("draft", draft)
        return shop

    return publish


def approve(shop, receipt):
    reviews.submit_review(shop.services, receipt["email_id"], "approve", STAFF)
    shop.settle()


def test_amounts_are_summed_over_a_customers_threads_for_24_hours(credit_shop):
    shop = credit_shop("none")
    assert [ending(shop.ask(f"Credit {each}!")) for each in ("199.7", "0.1 and 0.2")] == [DONE, DONE]
    assert ending(shop.ask("Credit 150!", sender=BEN)) == DONE

    over = shop.ask("Credit 1!")
    assert ending(over) == WAITS
    assert "comes to 201, of which 200 is from this customer's other requests" in body(over["sent"][0])

    shop.clock.advance(hours=25)
    assert ending(shop.ask("Credit 199!")) == DONE
    assert ending(shop.ask("Credit 101 and 102!", sender=BEN)) == WAITS


def test_amount_that_cannot_be_added_up_goes_to_staff(credit_shop):
    shop = credit_shop("none")
    for number, given in enumerate([{}, {"amount": None}, {"amount": -5}, {"amount": "NaN"}, {"amount": "1,000"}]):
        shop.models.always("draft", call("give_credit", **given))
        asked = shop.ask(f"Credit, please. {number}", sender=f"c{number}@customer.example")
        assert "missing, negative or not a number" in body(asked["sent"][0])


def test_calls_that_wait_for_a_yes_count_and_the_limit_is_checked_again_at_the_yes(credit_shop):
    shop = credit_shop("customer")
    first, second = shop.ask("Credit 150!"), shop.ask("Credit 140!")
    yes = shop.ask("Yes", answering=first)
    assert [*map(ending, (first, second, yes))] == [ASKS, WAITS, WAITS]
    assert "comes to 290" in body(yes["sent"][0])

    within = shop.ask("Credit 200!", sender=BEN)
    assert ending(shop.ask("Yes", answering=within, sender=BEN)) == DONE


def test_two_emails_drafted_at_once_cannot_both_stay_under_the_limit(credit_shop):
    shop = credit_shop("none")
    older = shop.queue(shop.mail("Credit 150!"))
    shop.clock.advance(seconds=1)
    newer = shop.queue(shop.mail("Credit 140!"))
    shop.step("intake", "intake", "retrieve", "retrieve")
    shop.once("draft", "PutItem", "run#", before=lambda _: shop.step("draft"))
    shop.settle()

    assert shop.all_hooks_fired()
    assert (shop.ending(older), shop.ending(newer)) == (WAITS, WAITS)
    assert any("at the same moment" in body(mail) for mail in shop.sent("review"))


def assume(shop, action, reply):
    submit = ("submit_reply", {"reply": reply, "citations": [], "kind": "proposal", "assumed": ASSUMED})
    shop.models.always("draft", Says(calls=((action, {"order": "A1"}), submit)))


def test_confirmation_gives_the_assumption_first_and_the_call_once(shop):
    assume(shop, "refund_order", "Hello Ana,\n\nThank you for writing.")
    reply = shop.ask("Please refund my order.")["reply"].replace("\r", "")

    assert reply.startswith(f"Hello Ana,\n\n{ASSUMED}\n\nThank you for writing.\n\nHere is exactly")
    assert (reply.count("A1"), "- Refund order A1\n" in reply) == (1, True)


@pytest.mark.parametrize(("action", "reply"), [("resend_receipt", ""), ("refund_order", "I have refunded it.")])
def test_assumption_that_the_customer_would_not_see_goes_to_staff(shop, action, reply):
    assume(shop, action, reply)
    asked = shop.ask("Please see to my order.")

    assert ending(asked) == WAITS
    assert ASSUMED in body(asked["sent"][0])


@pytest.mark.parametrize("verb", ["cancel", "refund"])
def test_one_approval_is_enough_in_a_review_department(shop_with, verb):
    shop = shop_with("review")
    approve(shop, shop.ask(f"Please {verb} order A."))
    if verb == "refund":
        shop.ask("Yes", cites=[shop.id_of(shop.sent("reply")[0])])

    assert len(shop.sent("review")) == 1
    assert "Order A is seen to." in body(shop.sent("reply")[-1])
    assert "approved it" not in body(shop.sent("reply")[-1])


@pytest.mark.parametrize("case", ["refused", "another question"])
def test_reply_that_says_more_than_was_approved_is_put_to_the_approver_at_once(shop_with, case):
    shop = shop_with("review")
    if case == "another question":
        shop.models.always("triage", route("billing", questions=["cancel an order", INVOICE]))
    asked = shop.ask(f"Please cancel order {'shipped' if case == 'refused' else 'A'}.")

    approve(shop, asked)

    second = parsed(shop.sent("review")[1])
    assert not shop.sent("reply")
    assert (second["Cc"], "Tell the customer the result" in second["Subject"]) == (STAFF, True)
    assert "The customer has not been told" in body(shop.sent("review")[1])
