"""AWS calls as they are on the wire, and moto as a function of one. No socket is involved."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from botocore.awsrequest import AWSPreparedRequest
from botocore.compat import HTTPHeaders

from replydesk_ops.local.template import ACCOUNT, REGION

_TARGETS = {"dynamodb": "DynamoDB_20120810", "sqs": "AmazonSQS"}


@dataclass(frozen=True)
class Call:
    service: str
    """As in a signature's scope: `dynamodb`, `s3`, `ses`, `sns` or `sqs`."""
    method: str
    path: str
    """With its query string."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """Their names are in lower case."""
    body: bytes = b""
    operation: str = ""
    caller: str = ""
    """The function that made it, where that is known."""

    @property
    def target(self) -> str:
        """The operation of a JSON service."""
        return self.headers["x-amz-target"].rpartition(".")[2]

    def json(self) -> Any:
        return json.loads(self.body)


class Answer(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes

    @property
    def ok(self) -> bool:
        return self.status < 300

    def json(self) -> Any:
        return json.loads(self.body or b"{}")


def json_answer(payload: object, status: int = 200) -> Answer:
    return Answer(status, {"content-type": "application/x-amz-json-1.0"}, json.dumps(payload).encode())


def error_answer(code: str, message: str, status: int = 400) -> Answer:
    answer = json_answer({"__type": code, "message": message}, status)
    return answer._replace(headers={**answer.headers, "x-amzn-errortype": code})


def unsupported(what: str) -> Answer:
    """Rather than let moto accept a write that would not outlive the command."""
    return error_answer("UnsupportedOperation", f"The local stack does not emulate {what}")


def moto(call: Call) -> Answer:
    from moto.core.botocore_stubber import BotocoreStubber

    host = f"{call.service}.{REGION}.amazonaws.com"
    headers = HTTPHeaders()
    for name, value in {**call.headers, "host": host, "content-length": str(len(call.body))}.items():
        headers[name] = value
    headers["x-moto-account-id"] = ACCOUNT
    request = AWSPreparedRequest(call.method, f"https://{host}{call.path}", headers, call.body, stream_output=False)
    status, answered, body = BotocoreStubber().process_request(request) or unsupported(call.service)
    content = body.encode() if isinstance(body, str) else bytes(body)
    return Answer(int(status), {name.lower(): str(value) for name, value in dict(answered).items()}, content)


def moto_json(service: str, target: str, **payload: object) -> Any:
    """One of the stack's own calls to moto. It has no reason to fail."""
    headers = {"x-amz-target": f"{_TARGETS[service]}.{target}", "content-type": "application/x-amz-json-1.0"}
    answer = moto(Call(service, "POST", "/", headers, json.dumps(payload).encode()))
    assert answer.ok, answer.body
    return answer.json()


def empty_moto(service: str) -> None:
    from moto.backends import get_backend

    get_backend(service)[ACCOUNT]["aws" if service == "s3" else REGION].reset()  # type: ignore[call-overload]
