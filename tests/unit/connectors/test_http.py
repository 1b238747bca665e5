"""The HTTP connector, against a fake API."""

import gzip
import json

import pytest

from replydesk.tools import web
from replydesk.tools.results import CheckedCall, Declined, InvalidArguments, ServiceFailed
from tests.support.connectors import Caller
from tests.support.fake_api import KEY, FakeApi
from tests.support.fake_service import CUSTOMER, DROP, HANG, SIMILAR, Answer

MINE, THEIRS = {"id": "A", "email": CUSTOMER.upper()}, {"id": "B", "email": SIMILAR}


@pytest.fixture
def fake():
    with FakeApi() as fake:
        yield fake


@pytest.fixture
def shop(fake):
    return Caller(fake.settings, KEY)


@pytest.fixture
def declare(fake):
    """Make a connector with one call, `it`, which gets this answer."""

    def connector(request, more='fields = ["id"]', answer=MINE, **options):
        fake.fail(Answer(200, answer))
        actions = [] if request.startswith("GET") else ["it"]
        table = f'[connectors.crm]\nkind = "http"\nbase_url = "{fake.url}"\nactions = {actions}\n'
        return Caller(
            f'{table}[connectors.crm.calls.it]\ndescription = "It."\nrequest = "{request}"\n{more}', KEY, **options
        )

    return connector


def test_only_the_listed_fields_of_the_senders_records_are_shown(shop):
    order = {"id": "W-5521", "status": "packed", "total": 96}

    assert shop.look_up("list_orders") == {"orders": [order]}
    assert shop.look_up("get_order", order="W-5521") == order | {"tracking": {"url": "https://track.example/W-5521"}}
    assert shop.look_up("get_order", order="W-7001") == shop.look_up("get_order", order="W-0")


@pytest.mark.parametrize(
    ("owner", "field", "answer", "shown"),
    [
        ("email", "id", [MINE, THEIRS, {"id": "C"}, {"id": "D", "email": None}, "E"], [{"id": "A"}]),
        ("data.email", "data.id", {"data": [THEIRS]}, None),
        ("data.email", "data.id", {"data": []}, None),
        ("data.email", "data.id", {"data": [THEIRS, MINE]}, {"data": [{"id": "A"}]}),
        ("buyer.email", "id", [{"id": 1, "buyer": MINE}, {"id": 2, "buyer": THEIRS}, {"id": 3}], [{"id": 1}]),
        ("buyer.email", "id", {"id": 2, "buyer": THEIRS}, None),
        ("emails", "id", {"id": 1, "emails": [SIMILAR, CUSTOMER]}, {"id": 1}),
        ("emails", "id", {"id": 2, "emails": [SIMILAR]}, None),
        ("contacts.email", "id", {"id": 1, "contacts": [MINE, THEIRS]}, {"id": 1}),
        ("contacts.email", "id", {"id": 2, "contacts": [THEIRS]}, None),
        ("contacts.email", "id", {"id": 2, "contacts": []}, None),
        ("contacts.email", "id", [{"id": 2, "contacts": [THEIRS]}], None),
    ],
)
def test_a_record_is_shown_only_if_its_owner_is_the_sender(declare, owner, field, answer, shown):
    found = declare("GET /things", f'owner = "{owner}"\nfields = ["{field}"]', answer).look_up("it")
    assert (None if isinstance(found, Declined) else found) == shown


def test_an_answer_that_lacks_the_owner_is_not_taken_for_having_no_record(declare):
    with pytest.raises(ServiceFailed, match="has no mail"):
        declare("GET /things", 'owner = "mail"\nfields = ["id"]', [MINE]).look_up("it")


def test_a_search_by_address_drops_other_peoples_records_even_with_no_owner_set(declare):
    answer = [MINE, THEIRS, {"id": "C", "buyer": THEIRS}, {"id": "D"}]
    assert declare("GET /things?email={customer}", answer=answer).look_up("it") == [{"id": "A"}, {"id": "D"}]


def test_the_model_can_neither_see_nor_set_the_customer(fake, declare):
    crm = declare("GET /accounts/{customer}/plan")
    crm.customer = "a+b/c?d#e@customer.example"
    crm.look_up("it", customer=SIMILAR)
    [spec] = crm.connector.look_ups(1)

    assert (spec.bound, spec.parameters["properties"]) == (("customer",), {})
    assert fake.requests[0].target == "/accounts/a%2Bb%2Fc%3Fd%23e%40customer.example/plan"
    assert fake.requests[0].headers["Authorization"] == f"Bearer {KEY}"


def test_values_are_typed_and_escaped_into_the_path_and_the_query(fake, declare):
    parameters = (
        'parameters = { copy = "integer", all = "boolean", note = { required = false }, size = { choices = ["S"] } }'
    )
    crm = declare("GET /items/{item}?q={words}", f'fields = ["id"]\n{parameters}')
    given = {"item": "a/b?%2e é", "words": "x&email={customer}", "copy": 2, "all": True, "size": "S"}
    crm.look_up("it", **given)

    assert fake.requests[0].target == (
        "/items/a%2Fb%3F%252e%20%C3%A9?q=x%26email%3D%7Bcustomer%7D&copy=2&all=true&size=S"
    )
    for wrong in ({"copy": "two"}, {"size": "XL"}, {"item": ""}, {"item": ["a"]}):
        assert isinstance(crm.look_up("it", **given | wrong), InvalidArguments)


@pytest.mark.parametrize("value", [".", "..", "../admin", "a/../../b", "..\\admin", "..;", "/", "a//b", " "])
def test_a_value_cannot_move_the_request_to_another_path(fake, shop, value):
    assert isinstance(shop.look_up("get_order", order=value), Declined)
    assert isinstance(shop.check("cancel_order", order=value), Declined)
    assert (shop.act("cancel_order", order=value).status, fake.requests) == ("refused", [])


def test_a_body_keeps_each_values_type_and_binds_the_customer(fake, declare):
    more = """parameters = { seats = "integer", why = { required = false } }
        body = { account = { email = "{customer}" }, seats = "{seats}", why = "{why}", note = "Asked: {note}" }"""
    crm = declare("PUT /seats", more)

    assert crm.act("it", seats=3, note='", "admin": "{customer}').text == "Done."
    assert json.loads(fake.requests[0].body) == {
        "account": {"email": CUSTOMER},
        "seats": 3,
        "note": 'Asked: ", "admin": "{customer}',
    }
    assert crm.connector.actions()[0].takes_customer
    assert crm.act("it", seats=3, note="x", customer=SIMILAR).status == "void"


def test_an_action_is_checked_when_it_is_proposed_and_again_before_it_is_sent(fake, shop):
    call = {"order": "W-5521", "amount": 5}
    assert shop.check("refund_order", **call) == CheckedCall(call)
    fake.orders["W-5521"]["email"] = SIMILAR

    assert isinstance(shop.check("refund_order", **call), Declined)
    assert (shop.act("refund_order", **call).status, fake.changes) == ("refused", [])


def test_a_check_that_finds_only_an_empty_list_refuses(fake):
    shop = Caller(
        fake.settings.replace('owner = "email"\nfields = ["id",', 'owner = "data.email"\nfields = ["count",'), KEY
    )
    fake.fail(Answer(200, {"count": 1, "data": [THEIRS]}))
    assert shop.act("cancel_order", order="B").status == "refused"


def test_a_refusal_shows_only_the_listed_fields(fake, shop):
    fake.orders["W-5521"]["status"] = "shipped"
    assert shop.act("cancel_order", order="W-5521")[:2] == (
        "refused",
        "The request was not accepted. Error: It has shipped.",
    )


@pytest.mark.parametrize(
    "answer",
    [
        *(Answer(status) for status in (202, 401, 403, 408, 409, 429, 500, 504)),
        Answer(307, headers={"Location": "/v2/orders/W-5521/cancel"}),
        Answer(200, b"<html>Sign in"),
        Answer(404, b"<html>No such site"),
        DROP,
    ],
)
def test_a_write_with_no_definite_answer_is_unknown_and_is_sent_once(fake, shop, answer):
    fake.fail(answer, when=fake.is_write)
    assert shop.act("cancel_order", order="W-5521").status == "unknown"
    assert sum(map(fake.is_write, fake.requests)) == 1


@pytest.mark.parametrize(
    "answer",
    [
        *(Answer(status) for status in (202, 400, 401, 403, 500)),
        Answer(429, headers={"Retry-After": "3600"}),
        Answer(200, b"{half"),
        Answer(200, b"[" * 100_000),
        Answer(200, {"error": "The database is down"}),
        Answer(200, None),
        Answer(404, b"<html>No such site"),
        Answer(200, gzip.compress(b" " * 6 * 2**20 + b'{"orders": []}'), {"Content-Encoding": "gzip"}),
    ],
    ids=lambda answer: f"{answer.status}",
)
def test_a_look_up_with_no_usable_answer_is_never_taken_for_an_empty_one(fake, shop, answer):
    fake.fail(answer)
    with pytest.raises(ServiceFailed):
        shop.look_up("list_orders")


def test_a_look_up_that_hangs_is_cut_off(fake, shop):
    fake.fail(HANG)
    with pytest.raises(ServiceFailed, match="no answer within"):
        shop.connector.look_up("list_orders", {}, CUSTOMER, 0.1)


def test_a_redirect_is_followed_only_on_the_same_host(fake, shop):
    fake.fail(Answer(302, headers={"Location": "/v2/orders/W-5521"}), times=1)
    assert shop.look_up("get_order", order="old")["id"] == "W-5521"
    with FakeApi() as other:
        fake.fail(Answer(302, headers={"Location": f"{other.url}/v2/orders/W-5521"}), times=1)
        with pytest.raises(ServiceFailed, match="another host"):
            shop.look_up("get_order", order="W-5521")
    assert not other.requests
    fake.fail(Answer(302, headers={"Location": "/round"}))
    with pytest.raises(ServiceFailed, match="more than 3 times"):
        shop.look_up("list_orders")


def test_a_secret_that_the_api_echoes_is_removed(declare):
    assert declare("GET /me", answer={"id": f"for {KEY}"}).look_up("it") == {"id": "for [secret]"}


def test_a_stack_sends_nothing_to_an_address_that_is_not_public(fake):
    for settings in (fake.settings, fake.settings.replace("http://", "https://")):
        with pytest.raises(ServiceFailed, match="only public https"):
            Caller(settings, KEY, public_only=True).look_up("list_orders")
    assert not fake.requests


def test_the_address_that_is_connected_to_is_checked_whatever_its_name_resolved_to_before(fake, monkeypatch):
    monkeypatch.setattr(web, "require_public", lambda url: None)
    with web.BoundedClient(fake.url, public_only=True) as client, pytest.raises(web.NotPublic):
        client.request("GET", fake.url, {}, 5)
    assert not fake.requests


def test_a_keys_test_makes_only_look_ups_and_names_those_that_are_forbidden(fake, shop):
    fake.fail(Answer(403), when=lambda request: request.path == "/v2/orders")

    assert shop.connector.test(KEY, ("refund_order",)).missing == ("GET /orders?email={customer}",)
    assert not any(map(fake.is_write, fake.requests))
    with pytest.raises(ServiceFailed, match="does not accept the key"):
        shop.connector.test("dummy-wrong-key", ())
