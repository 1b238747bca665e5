"""Connects the handlers straight to the local stack and the fake model, because the SDKs took most of the time.

The commonest AWS calls skip botocore's signing and parsing, and are retried as often as each client is configured to.
SES keeps the whole SDK, because its retries could send a mail twice. `test_simulation.py` checks that a seed gives the
same trace without this shortcut.
"""

import base64
import io
import json
import pickle
from contextlib import contextmanager, nullcontext
from email.headerregistry import HeaderRegistry
from functools import cache, lru_cache, partial
from unittest import mock

import httpx
from botocore.exceptions import ReadTimeoutError
from moto.dynamodb.comparisons import ConditionExpressionParser
from moto.dynamodb.parsing import validators

from replydesk.llm.providers import http
from replydesk_ops.local.aws import local_client
from replydesk_ops.local.wire import AwsCall, json_response

THROTTLES = {
    "dynamodb": ("ProvisionedThroughputExceededException", 400),
    "ses": ("TooManyRequestsException", 429),
    "sqs": ("RequestThrottled", 403),
}
_OBJECTS = {"GetObject": "GET", "PutObject": "PUT", "DeleteObject": "DELETE"}
# Cached, because the standard library parses a header again each time that it is read.
_parse_header = lru_cache(1024)(HeaderRegistry.__call__)
_lex, _lexed = ConditionExpressionParser._lex_condition_expression, {}


class FastTransport:
    """Owns the fast clients, which are built once and then attached to each schedule's stack in turn."""

    def __init__(self, server):
        self._server, self._aws = server, None
        self._connect = cache(self._client)
        self._http = httpx.Client(transport=httpx.MockTransport(self._ask_model), trust_env=False)

    @contextmanager
    def attached_to(self, stack):
        self._aws = stack.aws
        stack.services.connect = self._connect
        with (
            mock.patch.multiple(http, client=lambda: self._http),
            mock.patch.multiple("replydesk.domain.deadline", cut_off=lambda *_: nullcontext()),
            mock.patch.object(HeaderRegistry, "__call__", _parse_header),
            mock.patch.object(ConditionExpressionParser, "_lex_condition_expression", _lex_once),
            mock.patch.object(validators, "deepcopy", _copy),
        ):
            yield

    def _ask_model(self, request):
        status, headers, body = self._server.respond(request.url.path, request.headers, request.content)
        return httpx.Response(status, headers=headers, json=body)

    def _client(self, service):
        client = local_client(service, lambda call: self._aws.handle(call))
        client._make_api_call = partial(self._call, client, client._make_api_call)
        return client

    def _call(self, client, through_sdk, operation, given):
        service = client.meta.service_model.service_name
        if service == "dynamodb" or operation in ("SendMessage", "ChangeMessageVisibility"):
            call = AwsCall(service, "POST", "/", {"x-amz-target": operation}, json_response(given).body, operation)
        elif operation == "Publish":
            call = AwsCall(service, "POST", "/", {}, given["Message"].encode(), operation)
        elif operation in _OBJECTS and given.keys() <= {"Bucket", "Key", "Body"}:
            call = AwsCall("s3", _OBJECTS[operation], f"/bucket/{given['Key']}", {}, given.get("Body", b""), operation)
        else:
            return through_sdk(operation, given)
        answer = self._retried(call, client.meta.config.retries["total_max_attempts"])
        if answer.ok:
            return _decoded(answer) if service in ("dynamodb", "sqs") else {"Body": io.BytesIO(answer.body)}
        facts = {"__type": "NoSuchKey"} if b"<Code>NoSuchKey" in answer.body else _decoded(answer)
        code = facts["__type"].rpartition("#")[2]
        raise client.exceptions.from_code(code)({**facts, "Error": {"Code": code}}, operation)

    def _retried(self, call, attempts):
        for _ in range(attempts - 1):
            try:
                answer = self._aws.handle(call)
            except ReadTimeoutError:
                continue
            if answer.ok or (answer.headers.get("x-amzn-errortype"), answer.status) not in THROTTLES.values():
                return answer
        return self._aws.handle(call)


def _decoded(answer):
    return json.loads(answer.body, object_hook=lambda each: {"B": base64.b64decode(each["B"])} if "B" in each else each)


def _lex_once(parser):
    if parser.condition_expression not in _lexed:
        _lexed[parser.condition_expression] = _lex(parser)
    return _lexed[parser.condition_expression].copy()


def _copy(tree):
    return pickle.loads(pickle.dumps(tree))
