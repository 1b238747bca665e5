"""A client for Shopify's Admin GraphQL API: getting a token, waiting out its rate limit, and reading its errors."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from time import sleep
from typing import Any
from urllib.parse import urlencode

from replydesk.tools.connectors.base import ConnectorSession
from replydesk.tools.connectors.shopify_queries import VERSION
from replydesk.tools.results import ServiceFailed
from replydesk.tools.web import BoundedClient, HttpAnswer, with_retries

ShopifyRecord = dict[str, Any]

_TRIES = 3
_PAUSE = 0.5
_MAX_PAUSE = 8
_THROTTLED = "Shopify is limiting the rate of requests."
_tokens: dict[tuple[str, str], str] = {}
"""The token for each shop's address and client credentials. One lasts a day, and is kept until Shopify rejects it."""


@contextmanager
def open_shopify(session: ConnectorSession) -> Iterator["ShopifyClient"]:
    with BoundedClient(session.address, public_only=session.public_only) as http:
        yield ShopifyClient(http, session)


class ShopifyClient:
    """The session's secret is a permanent token, or a Dev Dashboard app's `CLIENT_ID:CLIENT_SECRET`."""

    def __init__(self, http: BoundedClient, session: ConnectorSession) -> None:
        self._http, self._session = http, session
        self._token_key = (session.address, session.secret)
        self.served_version = VERSION
        """The version that last answered. Shopify answers a request for a retired version with a newer one."""

    def run(self, document: str, **variables: object) -> ShopifyRecord:
        """Return a query's or a mutation's data. Any error fails it, since a denied field looks like an empty one."""
        body = self.run_with_errors(document, **variables)
        codes = set(map(error_code, body.get("errors") or ()))
        if "ACCESS_DENIED" in codes:
            self.forget_token()
            lacks = "The Shopify app lacks a scope, or access to protected customer data."
            raise ServiceFailed(f"{lacks} An engineer can find which with `replydesk doctor`.", final=True)
        if codes or not body.get("data"):
            named = ", ".join(sorted(codes & {"MAX_COST_EXCEEDED", "INTERNAL_SERVER_ERROR", "SHOP_INACTIVE"}))
            raise ServiceFailed(f"Shopify answered with an error{f' ({named})' if named else ''}.")
        return dict(body["data"])

    def run_with_errors(self, document: str, **variables: object) -> ShopifyRecord:
        """Return the whole answer. A throttled request has not been started, so even a mutation is sent again."""
        content = json.dumps({"query": document, "variables": variables}).encode()
        send = self._send if document.lstrip().startswith("mutation") else self._send_query
        for tries_left in reversed(range(_TRIES)):
            body = _body(send(content))
            if body.get("data") or "THROTTLED" not in map(error_code, body.get("errors") or ()):
                return body
            if not tries_left or (wait := _seconds_to_refill(body)) >= self._session.deadline.left(_MAX_PAUSE):
                break
            self.pause(wait)
        raise ServiceFailed(_THROTTLED)

    def pause(self, seconds: float) -> None:
        sleep(self._session.deadline.left(seconds))

    def forget_token(self) -> None:
        """Have the next request ask for a new token, which has any scope that was granted since."""
        _tokens.pop(self._token_key, None)

    def _send_query(self, content: bytes) -> HttpAnswer:
        """Only a query is retried after a failure, because a mutation might have taken effect."""
        return with_retries(lambda: self._send(content), self._session.deadline, sleep)

    def _send(self, content: bytes) -> HttpAnswer:
        may_have_expired = self._token_key in _tokens
        headers = {"Content-Type": "application/json", "X-Shopify-Access-Token": self._token()}
        answer = self._post(f"/admin/api/{VERSION}/graphql.json", headers, content)
        if answer.status == 401 and may_have_expired:
            self.forget_token()
            return self._send(content)
        self.served_version = answer.headers.get("X-Shopify-API-Version", VERSION)
        return answer

    def _token(self) -> str:
        client_id, colon, client_secret = self._session.secret.partition(":")
        if not colon:
            return self._session.secret
        if not (token := _tokens.get(self._token_key)):
            token = _tokens[self._token_key] = self._new_token(client_id.strip(), client_secret.strip())
        return token

    def _new_token(self, client_id: str, client_secret: str) -> str:
        form = urlencode({"grant_type": "client_credentials", "client_id": client_id, "client_secret": client_secret})
        headers = {"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"}
        answer = self._post("/admin/oauth/access_token", headers, form.encode())
        if answer.status in (400, 401, 403):
            remedy = (
                "The app and the shop must belong to the same organisation."
                if b"shop_not_permitted" in answer.body
                else "Check both, and that the app is installed in this shop."
            )
            raise ServiceFailed(f"Shopify does not accept the client id and secret. {remedy}", final=True)
        return str(_body(answer)["access_token"])

    def _post(self, path: str, headers: dict[str, str], content: bytes) -> HttpAnswer:
        return self._http.request("POST", self._session.address + path, headers, self._session.deadline.left(), content)


def error_code(error: ShopifyRecord) -> str:
    return str((error.get("extensions") or {}).get("code") or "")


def _body(answer: HttpAnswer) -> ShopifyRecord:
    match answer.status:
        case 200:
            return dict(json.loads(answer.body))
        case 401:
            forms = "Give an Admin API access token, or the app's client id and secret as CLIENT_ID:CLIENT_SECRET."
            raise ServiceFailed(f"Shopify does not accept the token. {forms}", final=True)
        case 402 | 423:
            raise ServiceFailed("The Shopify shop is frozen or locked.", final=True)
        case 404:
            raise ServiceFailed("Shopify has no such shop. Check `shop`.", final=True)
        case 429:
            raise ServiceFailed(_THROTTLED)
    raise ServiceFailed(f"Shopify answered {answer.status}.", final=answer.status < 500)


def _seconds_to_refill(body: ShopifyRecord) -> float:
    """How long until the shop's bucket of points holds what the throttled request costs."""
    cost = (body.get("extensions") or {}).get("cost") or {}
    if not (bucket := cost.get("throttleStatus")):
        return _PAUSE
    return max(_PAUSE, float(cost["requestedQueryCost"] - bucket["currentlyAvailable"]) / float(bucket["restoreRate"]))
