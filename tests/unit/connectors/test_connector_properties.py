"""No value changes the shape of a connector's request, and no answer shows more than the settings allow."""

import json
from contextlib import suppress
from decimal import Decimal
from urllib.parse import parse_qsl, unquote, urlsplit

from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from replydesk.domain.connectors import HttpCall
from replydesk.domain.errors import Refused
from replydesk.mail.syntax import valid_text
from replydesk.tools.connectors import http, http_answers, stripe_amounts
from replydesk.tools.connectors.base import ConnectorSession
from replydesk.tools.results import ServiceFailed
from tests.support.fake_service import CUSTOMER, SIMILAR
from tests.support.strategies import NUMBERS, json_values, typed

SESSION = ConnectorSession("https://api.acme.example/v2", "key", CUSTOMER, None, True, None)
# Pydantic refuses a lone surrogate before a connector is given its arguments.
arguments = typed("W-1", "..", "%2e", "?a=", "&", "#", "{customer}", "{note}").map(valid_text)
keys = st.sampled_from(["orders", "email", "id", "secret"])
answers = json_values(st.sampled_from([CUSTOMER, SIMILAR, "packed"]), keys)


@given(typed("/", "orders", "{order}", "{customer}", "?a=", "&b=", "..", "%", "[", "{", "}"), arguments)
def test_a_declared_request_never_leaves_the_api(path, value):
    with suppress(ValidationError, Refused):
        call = HttpCall(description="It.", request=f"GET /{path}", fields=["id"])
        url = urlsplit(http._url(call, SESSION, dict.fromkeys(call.arguments, value)))
        assert (url.netloc, url.path[:4], url.fragment) == ("api.acme.example", "/v2/", "")
        assert {".", ".."}.isdisjoint(url.path.split("/"))


@given(arguments, arguments)
def test_a_value_fills_only_its_own_place_in_an_address(order, note):
    call = HttpCall(description="It.", request="GET /orders/{order}/x?email={customer}&note={note}", fields=["id"])
    with suppress(Refused):
        url = urlsplit(http._url(call, SESSION, {"order": order, "note": note}))
        assert [unquote(part) for part in url.path.split("/")] == ["", "v2", "orders", order, "x"]
        assert parse_qsl(url.query, keep_blank_values=True) == [("email", CUSTOMER), ("note", note)]


@given(arguments)
def test_a_value_fills_only_its_own_place_in_a_body(note):
    call = HttpCall(description="It.", request="POST /notes", body={"to": "{customer}", "a": ["{note}", "Re: {note}"]})
    assert json.loads(http._body(call, SESSION, {"note": note})) == {"to": CUSTOMER, "a": [note, f"Re: {note}"]}


@given(st.lists(st.tuples(st.sampled_from([CUSTOMER, SIMILAR, None]), answers), max_size=3), st.booleans())
def test_another_customers_record_is_never_kept(records, has_owner):
    answer = {"orders": [{"email": email, "id": f"of {email}", "more": more} for email, more in records]}
    owner = "orders.email" if has_owner else None
    kept = json.dumps(http_answers.owned_records(answer, owner, "email", SESSION))
    assert f"of {SIMILAR}" not in kept
    assert kept.count(f"of {CUSTOMER}") == [email for email, _ in records].count(CUSTOMER)


@given(answers, st.sampled_from([None, "email", "orders.email"]))
def test_any_answer_is_cut_down_to_the_listed_fields(answer, owner):
    with suppress(ServiceFailed):
        owned = http_answers.owned_records(answer, owner, "email", SESSION)
        shown = http_answers.pick(owned, ["orders.id"])
        assert all(key not in json.dumps(shown).partition('"id"')[0] for key in ("secret", "email"))


@given(st.binary(max_size=8) | typed(*NUMBERS, '{"id": ', "[", "}").map(valid_text).map(str.encode))
def test_an_actions_answer_that_is_not_json_gives_no_words(body):
    assert http_answers.in_words(body + b"}{", ["id"]) == ""


@given(answers, answers)
def test_an_actions_answer_is_told_without_its_other_fields(shown, hidden):
    def told(answer):
        return http_answers.in_words(json.dumps(answer).encode(), ["id"])

    assert told({"id": shown, "secret": hidden}) == told({"id": shown})


@given(
    st.floats(0, 1e9) | st.integers(0, 10**8).map(lambda cents: cents / 100),
    st.sampled_from(["usd", "jpy", "kwd", "isk"]),
)
def test_an_amount_is_paid_exactly_or_refused(amount, currency):
    with suppress(Refused):
        assert stripe_amounts.to_major_units(stripe_amounts.to_minor_units(amount, currency), currency) == Decimal(
            str(amount)
        )


def test_a_customer_is_not_told_a_field_that_is_blank_or_not_a_number():
    body = b'{"status": " refunded ", "note": "", "total": NaN, "left": 0}'
    assert http_answers.in_words(body, ["status", "note", "total", "left"]) == "Status: refunded. Left: 0."
