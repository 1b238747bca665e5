"""A call reads as plain words, which show every argument that will run and nothing that is meant for staff."""

import json

import pytest

from replydesk.actions.confirmation import confirmation_request, summary_for_staff
from replydesk.actions.look_up_fields import fields_text
from replydesk.actions.wording import summary_of
from replydesk.domain.actions import Action, ActionCall, Proposal
from replydesk.domain.context import EmailContext, LookUp, Triage
from replydesk.domain.message import Email
from replydesk.domain.settings import Settings
from replydesk.mail.rendering import MailBody

SETTINGS = Settings(
    wording={
        "en": {"labels": {"card": "refund to", "pause": "Pause your plan for {months} months"}},
        "de": {"labels": {"send_back": "Artikel zurückgeben", "reason": "Grund", "too_big": "zu groß"}},
    }
)
PARAMETERS = {"reason": {"enum": ["too_big", "broken"]}, "restock": {"default": True}, "note": {"default": ""}}
ACTIONS = [Action(name="take_back", description="", parameters={"properties": PARAMETERS})]
RED = {"color": "red"}


def context_of(results, language=None):
    texts = (each if isinstance(each, str) else json.dumps(each) for each in results)
    look_ups = tuple(LookUp(name="account", arguments={}, text=text) for text in texts)
    return EmailContext(email=Email(), triage=Triage(language=language), look_ups=look_ups)


def words(*results, name="send_back", **arguments):
    return summary_for_staff(ActionCall(name=name, arguments=arguments), context_of(results), SETTINGS, ACTIONS)


def mailed(*results, language="en", summary="", actions=(), **arguments):
    context, call = context_of(results, language), ActionCall(name="send_back", arguments=arguments, summary=summary)
    call = call.model_copy(update={"summary": summary_for_staff(call, context, SETTINGS, actions)})
    return MailBody(body=confirmation_request(context, [call], SETTINGS, actions).text.split("\n\n")[1])


@pytest.mark.parametrize(
    "record",
    [
        {"id": "k9", "name": "Kettle", "color": "red", "price": 49.9},
        {"items": [{"name": "Kettle", "product_id": "p1", "item_id": "k9", "options": RED, "price": 49.9}]},
        {"name": "Kettle", "variants": {"k9": {"options": RED, "price": "49.90"}}},
        {"title": "Kettle", "variants": [{"id": "k9", "attributes": RED | {"margin": "40%"}, "price_cents": 4990}]},
        [{"sku": "k9", "product_name": "Kettle", "options": [{"name": "color", "value": "red"}], "price": 49.9}],
        {"products": {"k9": {"name": "Kettle", "color": "red", "price": {"amount": "49.90"}}}},
        {"lines": [{"id": "k9", "name": "Kettle", "variant": {"id": 4, "cost": 3} | RED, "unit_price": 49.9}]},
    ],
)
def test_an_item_is_shown_by_its_name_options_and_price_whatever_the_records_shape(record):
    assert words(record, "Not JSON", item_id="k9") == "Send back: item Kettle (color red, 49.90)"


def test_an_exchange_shows_what_replaces_what():
    order = {"order_id": "W-5521", "items": [{"item_id": "k7", "name": "Kettle", "size": "1 L", "price": "$40.00"}]}
    product = {"name": "Kettle", "variants": [{"id": "k9", "size": "2 L", "price": "$55.00"}]}
    account = {"payment_methods": [{"id": "pm_1", "brand": "visa", "last4": "4242"}]}
    arguments = {"order": "W-5521", "item_ids": ["k7"], "new_item_ids": ["k9"], "payment_method_id": "pm_1"}

    assert words(order, product, account, name="exchange_items", **arguments).splitlines() == [
        "Exchange items",
        "Order: W-5521",
        "Item: Kettle (size 1 L, $40.00) → Kettle (size 2 L, $55.00)",
        "Payment method: Visa •••• 4242",
    ]
    assert words(order, name="cancel_order", order="W-5521") == "Cancel order W-5521 (Kettle)"


def test_a_record_with_no_name_keeps_its_reference_and_gives_its_amount():
    account = {"latest_payment": {"invoice": "FW-1188", "amount": "$96.00"}}
    assert words(account, name="refund_payment", invoice="FW-1188") == "Refund payment: invoice FW-1188 ($96.00)"


def test_a_records_price_is_not_taken_for_the_calls_own_amount():
    shop = {"orders": [{"id": 1, "total": "$40"}], "items": [{"id": "k9", "name": "Mug", "price": "$12"}]}
    assert words(shop, name="refund_order", order_id="1", amount=10.0) == "Refund order 1 (total $40): amount 10"
    assert words(shop, name="refund", item="k9", amount=2.05) == "Refund: item Mug (price $12); amount 2.05"
    assert words(shop, name="refund_order", order_id="1") == "Refund order 1 ($40)"


@pytest.mark.parametrize(
    ("record", "arguments", "shown"),
    [
        ({"items": [{"id": "7", "name": "Kettle"}, {"id": "7", "name": "Mug"}]}, {"item": "7"}, "item 7"),
        ({"items": [{"id": 2, "name": "Kettle"}]}, {"item_count": 2}, "item count 2"),
        ({"items": [{"id": "7", "name": "Kettle"}]}, {"order_id": "7"}, "order 7"),
        ({"items": [{"id": "7", "name": {"first": "Ana"}}]}, {"item": "7"}, "item 7"),
        ({"items": [{"order_id": "W1", "name": "Kettle", "price": 3}]}, {"order_id": "W1"}, "order W1"),
        ({"history": [{"amount": 5, "payment_method_id": "p1"}]}, {"payment_method_id": "p1"}, "payment method p1"),
        ({"flags": [{"order_id": "W1", "title": "Likely fraud"}]}, {"order_id": "W1"}, "order W1"),
        ({"risk": {"W1": {"name": "Likely fraud"}}}, {"order": "W1"}, "order W1"),
        ({"items": [{"id": "k1", "name": "Mug"}, {"id": "k2", "name": "Mug"}]}, {"item": "k1"}, "item k1 (Mug)"),
        ({"id": "k1", "name": "Mug", "cost": 2, "note": "Returns a lot", "risk": 9}, {"item": "k1"}, "item Mug"),
    ],
)
def test_no_value_gets_a_name_that_is_in_doubt_or_a_field_that_may_be_internal(record, arguments, shown):
    assert words(record, **arguments) == f"Send back: {shown}"


def test_every_argument_is_shown_even_a_default_or_one_that_the_companys_sentence_leaves_out():
    assert words(name="take_back", reason="too_big") == "Take back: reason too big; restock yes"
    assert words(name="pause", months=2, card="c1") == "Pause your plan for 2 months: refund to c1"
    assert words(to={"lines": [1, None], "a;b": ""}, ids=[]) == 'Send back: to (lines (1, —), "a;b" —); ids —'


def test_an_address_is_one_value():
    shown = words(zip="10115", city="Berlin", address1="1 Elm St", address2="")
    assert shown == 'Send back: address "1 Elm St, Berlin, 10115"'


def test_labels_come_from_the_nearest_language_that_has_them():
    actions = [Action(name="send_back", description="", parameters={"properties": {"reason": PARAMETERS["reason"]}})]
    shown = mailed(language="de-AT", actions=actions, reason="too_big", card="c1").text
    assert shown == "- Artikel zurückgeben: Grund zu groß; refund to c1\n"


def test_a_connectors_sentence_is_used_unless_the_company_has_its_own_words():
    assert mailed(summary="Return the kettle.", language="fr", item="k7").text == "- Return the kettle.\n"
    assert mailed(summary="Return the kettle.", language="de", item="k7").text == "- Artikel zurückgeben: item k7\n"


@pytest.mark.parametrize("text", ["`[Mug](mailto:a@b.example)\n- Free\u202e", "**A** ~~b~~ https://b.example", '*"*"'])
def test_neither_a_name_nor_a_value_can_add_markup_or_a_line(text):
    for body in (mailed({"id": "k7", "name": text}, item="k7"), mailed(note=text), mailed(summary=text)):
        assert [body.html.count(tag) for tag in ("<li>", "<a ", "<b>", "<s>", "\u202e")] == [1, 0, 0, 0, 0]


def test_words_are_outside_the_hash_and_a_call_stored_without_them_is_still_shown():
    old = ActionCall(name="cancel_order", arguments={"order": "A1"})
    new = old.model_copy(update={"summary": "Call it off."})

    assert Proposal(email_id="e", calls=(old,)).hash == Proposal(email_id="e", calls=(new,)).hash
    assert (summary_of(old), summary_of(new)) == ("Cancel order A1", "Call it off.")


def test_a_look_up_is_shown_as_labelled_fields():
    text = '{"order_id": "W1", "isPaid": true, "items": [{"price": 49.90, "tags": ["a", "b\\nc"]}], "note": null}'

    assert fields_text(text) == "Order id: W1\nIs paid: yes\nItems:\n  1:\n    Price: 49.90\n    Tags: a, b c\nNote: —"
    assert [fields_text(each) for each in ("No such order.", text[:30], "[]")] == ["No such order.", text[:30], "[]"]
