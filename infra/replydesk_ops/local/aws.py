"""The emulated AWS account. It handles every call in this process, one at a time, because moto is not thread-safe."""

import io
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from functools import cache, cached_property
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import urlsplit

import boto3
from botocore.awsrequest import AWSPreparedRequest, AWSResponse
from filelock import FileLock, Timeout
from urllib3 import HTTPResponse

from replydesk.domain.errors import UserError
from replydesk.runtime.wiring import client_factory, dummy_session
from replydesk_ops import disk
from replydesk_ops.local.dynamodb import DynamoDb
from replydesk_ops.local.journal import JOURNAL_FILE, Journal
from replydesk_ops.local.s3 import S3
from replydesk_ops.local.ses import Ses
from replydesk_ops.local.sqs import Sqs
from replydesk_ops.local.template import Template
from replydesk_ops.local.wire import AwsCall, AwsResponse, moto, reset_moto, unsupported

# This host name cannot resolve, so a request that our botocore hook failed to intercept would reach nothing.
_UNREACHABLE_URL = "http://replydesk.invalid"
_CACHED_IN_MOTO = ("dynamodb", "s3", "sqs", "_topics")

_session: Callable[[], boto3.Session] = cache(dummy_session)
_OPERATOR = "operator"
_caller = ContextVar("caller", default=_OPERATOR)


@contextmanager
def calling_as(function: str) -> Iterator[None]:
    """Attribute the AWS calls in this block to the named Lambda function.

    A client cannot identify its caller, because the functions share clients, which are slow to build.
    """
    token = _caller.set(function)
    try:
        yield
    finally:
        _caller.reset(token)


class LocalAws:
    """Routes each AWS call to its emulated service. All state is stored in the `home` folder.

    `waiting` is called if another command keeps the home locked for more than two seconds.
    """

    # These are class attributes because moto's state is global. `_moto_owner` records which instance last filled moto,
    # and the journal's version at that time.
    _moto_lock = threading.RLock()
    _moto_owner: ClassVar[tuple["LocalAws", int] | None] = None

    def __init__(
        self, home: Path, template: Template, now: Callable[[], datetime], waiting: Callable[[], None]
    ) -> None:
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise UserError(f"Cannot use {home}: {error.strerror}. Set REPLYDESK_HOME to a folder.") from error
        self._template = template
        self._waiting = waiting
        self._clients: dict[str, Any] = {}
        self._home_lock = FileLock(home / "lock")
        with self._file_lock():
            self.journal = Journal(home / JOURNAL_FILE)
        self.ses = Ses(
            template,
            self.journal,
            home / "sent",
            put_object=lambda key, data: self.s3.put(key, data),
            enqueue=lambda queue, body: self.sqs.send(queue, body),
            now=now,
        )

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Lock the home against other threads and commands.

        The lock is re-entrant. If another command has written to the home since we last held the lock, moto's cached
        state is discarded.
        """
        with self._moto_lock, self._detect_full_disk():
            if self._home_lock.is_locked and LocalAws._moto_owner and LocalAws._moto_owner[0] is self:
                yield
                return
            with self._file_lock():
                current = (self, self.journal.data_version())
                if LocalAws._moto_owner != current:
                    self.discard_moto_state()
                    LocalAws._moto_owner = current
                yield

    @cached_property
    def dynamodb(self) -> DynamoDb:
        return DynamoDb(self._template, self.journal)

    @cached_property
    def s3(self) -> S3:
        return S3(self._template, self.journal)

    @cached_property
    def sqs(self) -> Sqs:
        return Sqs(self._template, self.journal)

    @cached_property
    def _topics(self) -> Callable[[AwsCall], AwsResponse]:
        reset_moto("sns")
        form = {"content-type": "application/x-www-form-urlencoded"}
        for name in self._template.of_type("AWS::SNS::Topic"):
            moto(AwsCall("sns", "POST", "/", form, f"Action=CreateTopic&Version=2010-03-31&Name={name}".encode()))
        return moto

    def handle(self, call: AwsCall) -> AwsResponse:
        with self.lock():
            match call.service:
                case "dynamodb":
                    return self.dynamodb.handle(call)
                case "s3":
                    return self.s3.handle(call)
                case "sqs":
                    return self.sqs.handle(call)
                case "ses":
                    return self.ses.handle(call)
                case "sns":
                    return self._topics(call)
            return unsupported(call.service)

    def connect(self, service: str) -> Any:
        with self._moto_lock:
            if service not in self._clients:
                self._clients[service] = local_client(service, lambda call: self.handle(call))
            return self._clients[service]

    def discard_moto_state(self) -> None:
        """Discard moto's cached state. Each service is reloaded from the journal when it is next used."""
        for service in _CACHED_IN_MOTO:
            vars(self).pop(service, None)

    @contextmanager
    def _detect_full_disk(self) -> Iterator[None]:
        """Raise DiskFull for a full disk, and reset moto, which may hold a write that never reached the journal."""
        try:
            yield
        except Exception as error:
            if not disk.is_full(error):
                raise
            self.discard_moto_state()
            raise disk.DiskFull from error

    @contextmanager
    def _file_lock(self) -> Iterator[None]:
        try:
            self._home_lock.acquire(timeout=2)
        except Timeout:
            self._waiting()
            self._home_lock.acquire()
        try:
            yield
        finally:
            self._home_lock.release()


def local_client(service: str, handle: Callable[[AwsCall], AwsResponse]) -> Any:
    """Return a real boto3 client whose requests go to `handle` instead of the network."""
    client = client_factory(_session(), _UNREACHABLE_URL)(service)

    def respond(request: AWSPreparedRequest, event_name: str, **_: object) -> AWSResponse:
        call = _to_aws_call(
            client.meta.service_model.signing_name, request, event_name.rpartition(".")[2], _caller.get()
        )
        with calling_as(_OPERATOR):
            status, headers, body = handle(call)
        raw = HTTPResponse(io.BytesIO(body), preload_content=False, enforce_content_length=False)
        return AWSResponse(request.url, status, headers, raw)  # type: ignore[arg-type]

    client.meta.events.register("before-send", respond)
    return client


def _to_aws_call(service: str, request: AWSPreparedRequest, operation: str, caller: str) -> AwsCall:
    url = urlsplit(request.url)
    body: Any = request.body or b""
    content = body.encode() if isinstance(body, str) else body if isinstance(body, bytes) else body.read()
    headers: dict[str, Any] = {name.lower(): value for name, value in request.headers.items()}
    texts = {name: value.decode() if isinstance(value, bytes) else value for name, value in headers.items()}
    path = f"{url.path}?{url.query}" if url.query else url.path
    return AwsCall(service, request.method, path, texts, content, operation, caller)
