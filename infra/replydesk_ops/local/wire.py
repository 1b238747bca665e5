"""AWS requests and responses as plain HTTP values, and functions that pass them to moto without using a socket."""

import base64
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, lru_cache
from typing import Any, NamedTuple

from botocore import xform_name
from botocore.awsrequest import AWSPreparedRequest
from botocore.compat import HTTPHeaders

from replydesk_ops.local.template import ACCOUNT, REGION

_JSON = {"content-type": "application/x-amz-json-1.0"}


@dataclass(frozen=True)
class AwsCall:
    service: str
    """The service's signing name: `dynamodb`, `s3`, `ses`, `sns` or `sqs`."""
    method: str
    path: str
    """The URL's path, including any query string."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """The request's headers, with their names in lower case."""
    body: bytes = b""
    operation: str = ""
    caller: str = ""
    """The name of the Lambda function that made the call, if it is known."""

    @property
    def target(self) -> str:
        """The operation's name, for a service that uses the JSON protocol."""
        return self.headers["x-amz-target"].rpartition(".")[2]

    def json(self) -> Any:
        return json.loads(self.body)


class AwsResponse(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes

    @property
    def ok(self) -> bool:
        return self.status < 300

    def json(self) -> Any:
        return json.loads(self.body or b"{}")


def json_response(payload: object, status: int = 200) -> AwsResponse:
    return AwsResponse(status, _JSON, json.dumps(payload, default=_encoded).encode())


def _encoded(value: bytes | datetime) -> str | float:
    return value.timestamp() if isinstance(value, datetime) else base64.b64encode(value).decode()


def error_response(code: str, message: str, status: int = 400) -> AwsResponse:
    response = json_response({"__type": code, "message": message}, status)
    return response._replace(headers={**response.headers, "x-amzn-errortype": code})


def unsupported(what: str) -> AwsResponse:
    """Return an error for an operation that we do not persist. moto would accept it, and then lose the write."""
    return error_response("UnsupportedOperation", f"The local stack does not emulate {what}")


def moto(call: AwsCall) -> AwsResponse:
    """Pass a request through moto's HTTP layer, and return the response."""
    from moto.core.botocore_stubber import BotocoreStubber

    host = _host(call.service)
    headers = HTTPHeaders()
    for name, value in {**call.headers, "host": host, "content-length": str(len(call.body))}.items():
        headers[name] = value
    headers["x-moto-account-id"] = ACCOUNT
    request = AWSPreparedRequest(call.method, f"https://{host}{call.path}", headers, call.body, stream_output=False)
    status, response_headers, body = BotocoreStubber().process_request(request) or unsupported(call.service)
    content = body.encode() if isinstance(body, str) else bytes(body)
    return AwsResponse(
        int(status), {name.lower(): str(value) for name, value in dict(response_headers).items()}, content
    )


def moto_action(service: str, target: str, request: dict[str, Any]) -> AwsResponse:
    """Call moto's handler for a JSON operation directly, skipping its HTTP layer, which costs more than the work."""
    from moto.core.exceptions import JsonRESTError, ServiceException

    handler = _handlers(service)()
    handler.body, handler.params, handler.uri_match = request, request, {}
    handler.current_account, handler.region, handler.uri = ACCOUNT, REGION, f"https://{_host(service)}/"
    try:
        return json_response(getattr(handler, xform_name(target))().result or {})
    except ServiceException as error:
        return error_response(error.code, error.message)
    except JsonRESTError as error:
        return AwsResponse(error.code, _JSON, str(error.description).encode())


def moto_json(service: str, target: str, **payload: object) -> Any:
    """Make one of the local stack's own calls to moto, which must succeed, and return the parsed response."""
    response = moto_action(service, target, payload)
    assert response.ok, response.body
    return response.json()


def reset_moto(service: str) -> Any:
    """Reset moto's state for a service, and return its backend."""
    from moto.backends import get_backend

    backend = get_backend(service)[ACCOUNT]["aws" if service == "s3" else REGION]  # type: ignore[call-overload]
    backend.reset()
    return backend


@cache
def _handlers(service: str) -> Any:
    if service == "sqs":
        from moto.sqs.responses import SQSResponse

        return SQSResponse
    from moto.dynamodb.parsing.expressions import UpdateExpressionParser  # type: ignore[attr-defined]
    from moto.dynamodb.responses import DynamoHandler

    # Cache the parsed update expressions, which moto would parse twice per update. This is safe because moto works on a
    # copy of the tree, and the store uses only a few dozen distinct expressions.
    UpdateExpressionParser.make = lru_cache(UpdateExpressionParser.make)
    return DynamoHandler


def _host(service: str) -> str:
    return f"{service}.{REGION}.amazonaws.com"
