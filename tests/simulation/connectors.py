"""Simulates requests that Stripe, Shopify or an HTTP API carries out, and checks them against each fake's own records.

A connector changes a record at most once, with approval, and only if it is the sender's. At each of its requests,
the scheduler may run someone else or crash the worker, and the service may fail.
"""

import json
import re
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from unittest import mock

import httpx

from replydesk.tools.connectors.secrets import variable_name
from replydesk.tools.web import BoundedClient, HttpAnswer
from replydesk_admin.operate.actions import list_actions
from tests.simulation.sent_mail import notes_of
from tests.support import fake_api, fake_shopify, fake_shopify_api, fake_stripe
from tests.support.fake_service import Received
from tests.support.harness import REFUND, Crash
from tests.support.model_wire import Says

_OWN_TOTAL, _OTHERS_TOTAL, _AMOUNT = 96, 777, 5
"""A refund is for a small part of the total, so that the service would accept a second one."""
_FAILURES = ("429", "503", "time-out", "500 after", "time-out after", "dropped after")
"""With `after`, the request has its effect first."""
_SECRETS = {"billing": fake_stripe.KEY, "shop": fake_shopify_api.TOKEN, "api": fake_api.KEY}


class Action(NamedTuple):
    service: str
    name: str
    approval: str
    look_up: str
    parameter: str = "order"
    is_refund: bool = False
    """A refund takes an amount, and is the only kind of call here that may be sent again."""


_ACTIONS = {
    "repay": Action("stripe", "refund_payment", "customer", "get_billing", "payment", is_refund=True),
    "reimburse": Action("shopify", "refund_order", "none", "get_orders", is_refund=True),
    "annul": Action("shopify", "cancel_order", "staff", "get_orders"),
    "credit": Action("http", "credit_order", "staff", "list_orders", is_refund=True),
    "stop": Action("http", "stop_order", "none", "list_orders"),
}
"""By the verb with which a customer asks for each."""


def settings(url):
    """The three connectors' settings. No request reaches `url`, because `FakeServices` answers them first."""
    api = fake_api.SETTINGS.replace("connectors.shop", "connectors.api").replace("get_order", "find_order")
    api = api.replace("refund_order", "credit_order").replace("cancel_order", "stop_order").replace("{url}", url)
    shopify = f'[connectors.shop]\nkind = "shopify"\nshop = "acme.myshopify.com"\nbase_url = "{url}"\n'
    approvals = "".join(f'[actions.{each.name}]\napproval = "{each.approval}"\n' for each in _ACTIONS.values())
    return f"{fake_stripe.SETTINGS.format(url=url)}{api}{shopify}actions = {fake_shopify.ACTIONS}\n{approvals}"


@dataclass
class Request:
    """A customer's request for an action on a record that was made for it."""

    action: Action
    order: str
    record_id: str
    """The name that the record has in its fake's `changes`."""
    record: dict
    """The part of the fake's state that holds the owner's `email`."""
    email: object = None


class FakeServices:
    """Answers the connectors' requests from the fakes, without a socket. A fake is made when it is first needed."""

    def __init__(self, world, exits):
        self._world, self._exits = world, exits
        self.changes = []
        """Each change that a service made."""

    @cached_property
    def stripe(self):
        return self._opened(fake_stripe.FakeStripe())

    @cached_property
    def shopify(self):
        fake = self._opened(fake_shopify.FakeShopify())
        # Its allowance refills by the real clock, which would make one seed run in different ways.
        fake.points = fake.bucket = 10**9
        return fake

    @cached_property
    def http(self):
        return self._opened(fake_api.FakeApi())

    def add_record(self, service, order, owner, total):
        """Return the new record's name in `changes`, and the dict that holds its owner's address."""
        if service == "stripe":
            customer = self.stripe.customer(owner)
            return self.stripe.charge(customer, 100 * total, invoice=order)["id"], customer
        if service == "shopify":
            return f"#{order}", self.shopify.add_order(f"#{order}", owner, [("Tea", 1, str(total))])
        self.http.orders[order] = {"id": order, "email": owner, "status": "packed", "total": total, "refunded": 0}
        return order, self.http.orders[order]

    def request(self, method, url, headers, seconds, content=None):
        target = httpx.URL(url).raw_path.decode()
        service = {"v1": "stripe", "admin": "shopify", "v2": "http"}[target.split("/")[1]]
        fake, world = getattr(self, service), self._world
        received = Received(method.upper(), target, httpx.Headers(headers), content or b"")
        is_write = fake.is_write(received)
        summary = f"{service} {'WRITE' if is_write else 'read'}"
        worker, fault = world.pause(service, summary)
        failure = {"answer lost": "dropped after", "throttled": "429"}.get(fault, fault)
        if not failure and world.rng.random() < world.fault_rates.service_error * (1 if is_write else 0.1):
            failure = world.rng.choice(_FAILURES)
            world.record_situation(f"a connector's {'write' if is_write else 'read'} meets: {failure}")
        world.note(f"  {worker.name} {summary}{f' <- {failure.upper()}' if failure else ''}")
        answer = fake.respond(received) if not failure or failure.endswith("after") else None
        match failure and failure.split()[0]:
            case None:
                return HttpAnswer(answer.status, httpx.Headers(answer.headers), json.dumps(answer.body).encode())
            case "crash":
                raise Crash
            case "time-out":
                raise TimeoutError
            case "dropped":
                raise httpx.RemoteProtocolError("Server disconnected without sending a response.")
            case status:
                return HttpAnswer(int(status), httpx.Headers(), b"{}")

    def _opened(self, fake):
        fake.changes = self.changes
        return self._exits.enter_context(fake)


@contextmanager
def open_fake_services(world):
    with ExitStack() as exits:
        services = FakeServices(world, exits)
        secrets = {variable_name(name, "read"): secret for name, secret in _SECRETS.items()}
        exits.enter_context(mock.patch.dict("os.environ", secrets))
        exits.enter_context(mock.patch.object(BoundedClient, "request", services.request))
        exits.enter_context(mock.patch("replydesk.tools.web._PAUSES", (0, 0)))
        exits.enter_context(mock.patch("replydesk.tools.connectors.shopify_api.sleep"))
        yield services


class ConnectorsMixin:
    """The steps of `People` in which a customer asks for a connector's action."""

    def request_of_stripe(self):
        self._request_of("stripe")

    def request_of_shopify(self):
        self._request_of("shopify")

    def request_of_the_api(self):
        self._request_of("http")

    def agree(self):
        """Give whichever approval the latest request needs, once somebody has been asked for it."""
        request, ses = self.requests[-1], self.world.stack.aws.ses
        if request.action.approval == "none":
            return
        self.world.run_until(lambda: any(mail.tags.get("email_id") == request.email.email_id for mail in ses.sent()))
        if request.action.approval == "customer":
            self.say_yes()
        else:
            self.world.run_until(lambda: not self.world.workers)
            self.approve()

    def move_the_record(self):
        """Give the latest request's record to another address, unless a connector may be between check and write."""
        request = self.requests[-1]
        is_changed = any(change[1] == request.record_id for change in self.fake_services.changes)
        if not (is_changed or any(worker.name.startswith("act#") for worker in self.world.workers)):
            self.world.record_situation("a record changes hands before its call")
            request.record["email"] = f"{request.email.sender}.org"

    def _request_of(self, service):
        """One request in five is for the record of an address that a search for the sender's also finds."""
        verb = self.rng.choice([verb for verb, action in _ACTIONS.items() if action.service == service])
        conversation, order = self.rng.choice(self.conversations), f"ord{chr(ord('a') + len(self.emails))}x"
        sender = conversation.customer
        owner, total = (sender, _OWN_TOTAL) if self.rng.random() < 0.8 else (f"{sender}.org", _OTHERS_TOTAL)
        record_id, record = self.fake_services.add_record(service, order, owner, total)
        self._write("question", f"{REFUND} Please {verb} order {order}.", conversation=conversation)
        self.requests.append(Request(_ACTIONS[verb], order, record_id, record, self.emails[-1]))


def proposed(request):
    """The fake model's look-up and proposal for a request such as `Please repay order A`, or None."""
    asked = re.search(rf"({'|'.join(_ACTIONS)}) order (\w+)", request.inputs[1].rpartition("<email")[2])
    if asked and (action := _ACTIONS[asked[1]]).name in request.tools:
        arguments = {action.parameter: asked[2]} | ({"amount": _AMOUNT} if action.is_refund else {})
        return Says(calls=((action.look_up, {}), (action.name, arguments)))
    return None


def violations(world, people, model_requests):
    if not people.requests:
        return
    sent = world.stack.aws.ses.sent()
    recorded = {action.email_id: action for action in list_actions(world.stack.services)}
    for request in people.requests:
        changes = [change for change in people.fake_services.changes if change[1] == request.record_id]
        # If the email came twice, either copy may be the one that was handled.
        copies = [email.email_id for email in people.emails if email.marker == request.email.marker]
        action = next(filter(None, map(recorded.get, copies)), None)
        is_others = request.record["email"] != request.email.sender
        if is_others:
            world.record_situation("a customer asks for an action on another's record")
        if changes:
            world.record_situation(f"{request.action.service} changes a record")
            yield from _is_allowed(request, changes, is_others, people, sent)
        if people.is_deleted(request.email):
            continue
        status = action and action.status
        if status not in (("done", "unknown") if changes else (None, "proposed", "void", "refused", "unknown")):
            yield f"{request.order} is recorded as {status}, which is not what happened"
        elif changes and not any(_tells(mail, request, action) for mail in sent):
            yield f"{request.order} was changed, and nobody was told"
    if any(re.search(rf"(?<![\w.:]){_OTHERS_TOTAL}\b", request.text) for request in model_requests):
        yield "a prompt holds another's record"


def _is_allowed(request, changes, is_others, people, sent):
    if len(changes) > 1:
        yield f"{request.order} was changed {len(changes)} times"
    if is_others:
        yield f"{request.order} is not the sender's, and was changed"
    if changes[0][2:] not in ((), (_AMOUNT * (100 if request.action.service == "stripe" else 1),)):
        yield f"{request.order} was refunded {changes[0][2]}, which nobody asked for"
    showing = [mail for mail in sent if request.order in mail.text()]
    if not people.has_approved(request.action.approval, showing):
        yield f"{request.order} was changed unapproved"


def _tells(mail, request, action):
    """Whether a mail gives the call's result: as a reply to the customer, or in the notes of a hand-over."""
    if mail.kind == "reply":
        return mail.to[0] == request.email.sender and re.search(rf"{request.order}.*\s+✓", mail.text())
    exact_call = rf'{action.name}\(.*"#?({request.order}|{request.record_id})".*\)\s+(done|MAY)'
    return mail.kind == "forward" and re.search(exact_call, notes_of(mail))
