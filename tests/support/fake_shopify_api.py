"""The protocol of Shopify's Admin API: tokens, scopes, protected data, query cost, paging and idempotency keys.

Every document is validated against Shopify's own schema, and run on it. fake_shopify.py holds the shop's records.
"""

import json
import math
import re
import time
from functools import cache
from urllib.parse import parse_qsl

from graphql import (
    FieldNode,
    GraphQLError,
    execute_sync,
    get_directive_values,
    get_named_type,
    is_leaf_type,
    parse,
    validate,
)

from tests.support.fake_service import Answer, FakeService
from tests.support.shopify_schema import admin_schema, required_access

TOKEN, CLIENT_ID, CLIENT_SECRET = "shpat_dummy-permanent-token", "dummy-client-id", "shpss_dummy+client/secret"
CREDENTIALS = f"{CLIENT_ID}:{CLIENT_SECRET}"
DAY, MAX_COST, MAX_PAGE = 86_400, 1000, 250
_PROTECTED = {
    ("Order", "email"): "email",
    ("MailingAddress", "phone"): "phone",
    **{("MailingAddress", field): "name" for field in ("firstName", "lastName")},
    **{("MailingAddress", field): "address" for field in ("address1", "address2", "zip")},
}


def error_answer(code):
    """A failure as Shopify reports most: with status 200."""
    return Answer(200, {"errors": [{"message": f"Internal: {code}", "extensions": {"code": code}}]})


def operation(name):
    """For `fail`: picks the requests whose GraphQL operation has this name."""
    return lambda request: bool(re.search(rf"(query|mutation) {name}\b".encode(), request.body))


@cache
def _checked(text):
    document = parse(text)
    return document, validate(admin_schema(), document)


def query_cost(text):
    """An object costs 1 and a mutation 10. A connection costs 2, and its node's cost by the logarithm of its size."""
    [definition] = parse(text).definitions
    root = admin_schema().get_root_type(definition.operation)
    return _cost(definition.selection_set, root) + (9 if root is admin_schema().mutation_type else 0)


def _cost(selections, parent):
    total = 0
    for node in selections.selections:
        if not isinstance(node, FieldNode):
            total += _cost(node.selection_set, admin_schema().get_type(node.type_condition.name.value))
            continue
        kind = get_named_type(parent.fields[node.name.value].type)
        if is_leaf_type(kind) or kind.name == "PageInfo":
            continue
        if kind.name.endswith("Connection"):
            [size] = [int(each.value.value) for each in node.arguments if each.name.value == "first"]
            assert size <= MAX_PAGE
            total += 2 + _cost(node.selection_set, kind) * int(2 * math.log(max(2, size)))
        else:
            total += 1 + _cost(node.selection_set, kind)
    return total


def _denied(message):
    return GraphQLError(message, extensions={"code": "ACCESS_DENIED"})


class FakeShopifyApi(FakeService):
    """A subclass gives `root`, the resolvers of queries and mutations. A list stands for a connection."""

    def __init__(self):
        admin_schema()
        super().__init__()
        self.scopes = {"write_orders", "write_returns"}
        self.protected_data = {"orders", "email", "name", "address", "phone"}
        self.version, self.same_organisation, self.page_size = "2026-10", True, MAX_PAGE
        self.points, self.bucket, self.restore_rate = 2000, 2000, 100
        self.tokens, self.answers_by_key, self.keys_in_progress = {}, {}, set()
        self.pauses, self._skipped, self._refilled_at = [], 0, time.monotonic()

    def root(self):
        raise NotImplementedError

    def now(self):
        return time.monotonic() + self._skipped

    def pass_time(self, seconds):
        """Stands in for the connector's `sleep` too."""
        self.pauses.append(seconds)
        self._skipped += seconds

    def is_write(self, request):
        return operation(r"\w+")(request) and json.loads(request.body)["query"].lstrip().startswith("mutation")

    def answer(self, request):
        if (request.method, request.path) == ("POST", "/admin/oauth/access_token"):
            return self._grant(dict(parse_qsl(request.body.decode())))
        if request.method != "POST" or not re.fullmatch(r"/admin/api/20\d\d-(01|04|07|10)/graphql\.json", request.path):
            return Answer(404, {"errors": "Not Found"})
        token = request.headers["X-Shopify-Access-Token"]
        expires, scopes = (math.inf, self.scopes) if token == TOKEN else self.tokens.get(token, (-math.inf, ()))
        if expires < self.now():
            return Answer(401, {"errors": "[API] Invalid API key or access token"})
        if request.headers["Content-Type"] != "application/json":
            return Answer(415)
        scopes = {*scopes, *(each.replace("write_", "read_") for each in scopes)}
        return Answer(200, self._run(json.loads(request.body), scopes), {"X-Shopify-API-Version": self.version})

    def _grant(self, form):
        if form != {"grant_type": "client_credentials", "client_id": CLIENT_ID, "client_secret": CLIENT_SECRET}:
            return Answer(400, {"error": "invalid_client"})
        if not self.same_organisation:
            return Answer(400, b"<title>400 - Oauth error shop_not_permitted</title>")
        token = f"shpat_dummy-granted-{len(self.tokens)}"
        self.tokens[token] = (self.now() + DAY - 1, set(self.scopes))
        return Answer(200, {"access_token": token, "scope": ",".join(self.scopes), "expires_in": DAY - 1})

    def _run(self, body, scopes):
        document, mistakes = _checked(body["query"])
        if mistakes:
            return {"errors": [each.formatted for each in mistakes]}
        if (cost := query_cost(body["query"])) > MAX_COST:
            return error_answer("MAX_COST_EXCEEDED").body
        now = self.now()
        self.points = min(self.bucket, self.points + (now - self._refilled_at) * self.restore_rate)
        self._refilled_at = now
        if cost > self.points:
            result = error_answer("THROTTLED").body
        else:
            self.points -= cost
            options = {"variable_values": body.get("variables"), "field_resolver": self._resolve}
            result = execute_sync(admin_schema(), document, self.root(), scopes, **options).formatted
        status = {
            "maximumAvailable": self.bucket,
            "currentlyAvailable": int(self.points),
            "restoreRate": self.restore_rate,
        }
        return {**result, "extensions": {"cost": {"requestedQueryCost": cost, "throttleStatus": status}}}

    def _resolve(self, source, info, first=None, after=None, **arguments):
        self._check_access(info)
        value = source.get(info.field_name)
        if info.field_name == "refundCreate":
            return self._once(info, value, arguments)
        value = value(info, **arguments) if callable(value) else value
        if not get_named_type(info.return_type).name.endswith("Connection"):
            return value
        start = int(after or 0)
        end = start + min(first, self.page_size)
        return {"nodes": value[start:end], "pageInfo": {"hasNextPage": end < len(value), "endCursor": str(end)}}

    def _check_access(self, info):
        field, kind = (info.parent_type.name, info.field_name), get_named_type(info.return_type).name
        for sentence in filter(None, map(required_access().get, (field, kind))):
            # Any scope of the first sentence will do. That of `refundCreate` leaves out the `write_`.
            first, _, more = sentence.replace("`orders`", "`write_orders`").partition("Also:")
            for part in (first, more if more.startswith(" Requires") else ""):
                choices = set(re.findall(r"`((?:read|write)_\w+)`", part))
                if choices and choices.isdisjoint(info.context):
                    raise _denied(f"Access denied for {info.field_name} field. Required access: {sentence}")
        if kind in ("Order", "OrderConnection") and "orders" not in self.protected_data:
            raise _denied("This app is not approved to access the Order object.")
        if field in _PROTECTED and _PROTECTED[field] not in self.protected_data:
            raise _denied(f"This app is not approved to use the {info.field_name} field.")

    def _once(self, info, mutate, arguments):
        """The schema does not require `@idempotent`, but Shopify does when it runs the mutation."""
        given = get_directive_values(info.schema.get_directive("idempotent"), info.field_nodes[0], info.variable_values)
        if not (key := (given or {}).get("key")):
            raise GraphQLError("The @idempotent directive is required.", extensions={"code": "BAD_REQUEST"})
        if key in self.keys_in_progress:
            return {"userErrors": [{"field": None, "message": "This request is currently in progress."}]}
        if self.answers_by_key.get(key, (-math.inf,))[0] < self.now():
            self.answers_by_key[key] = (self.now() + DAY, arguments, mutate(info, **arguments))
        _, first_arguments, answer = self.answers_by_key[key]
        if arguments != first_arguments:
            return {"userErrors": [{"field": None, "message": "This key was used with other parameters."}]}
        return answer
