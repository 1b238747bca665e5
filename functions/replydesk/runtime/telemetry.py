"""Logs and metrics. They hold ids and reasons, never a body or an address."""

import logging
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

from aws_lambda_powertools import Logger
from aws_lambda_powertools.metrics import EphemeralMetrics, MetricUnit
from botocore.exceptions import ClientError

from replydesk.domain.errors import NewerFormat, StepError

NAMESPACE = "replydesk"

_observer: ContextVar[Callable[[Exception], None] | None] = ContextVar("observer", default=None)


@cache
def logger() -> Logger:
    """The process's logger. Its service name is the stack's name, from `POWERTOOLS_SERVICE_NAME`."""
    return Logger(utc=True)


def log_handler() -> "logging.StreamHandler[Any]":
    """The handler that writes the logs to stdout. Commands redirect it, to keep logs out of their own output."""
    handler = logger().registered_handler
    assert isinstance(handler, logging.StreamHandler)
    return handler


@contextmanager
def invocation(context: Any) -> Iterator[None]:
    """Add Lambda's request id to each log line in the block, which ties it to Lambda's own START and REPORT lines."""
    logger().thread_safe_append_keys(function_request_id=getattr(context, "aws_request_id", None))
    try:
        yield
    finally:
        logger().thread_safe_remove_keys(["function_request_id"])


@contextmanager
def logging_for_email(email_id: str) -> Iterator[None]:
    """Add the email's id to each log line in the block, even lines from code that does not know the id."""
    logger().thread_safe_append_keys(correlation_id=email_id)
    try:
        yield
    finally:
        logger().thread_safe_remove_keys(["correlation_id"])


def count(metric: str, value: int = 1, /, **facts: object) -> None:
    """Write one line that is both a log entry and a CloudWatch metric, with the stack as its dimension."""
    metrics = EphemeralMetrics(namespace=NAMESPACE, service=logger().service)
    metrics.add_metric(metric, MetricUnit.Count, value)
    logger().info(metric, extra={**metrics.serialize_metric_set(), **facts})


def describe(error: Exception) -> str:
    """Describe an error for a log. A library's message can quote an address or the input, so only ours are repeated."""
    if isinstance(error, StepError | NewerFormat):
        return str(error)
    if isinstance(error, ClientError):
        return f"{error.operation_name} failed: {error.response['Error']['Code']}"
    return type(error).__name__


@contextmanager
def observing(observer: Callable[[Exception], None]) -> Iterator[None]:
    """Show `observer` each error that the block reports. The local stack sees a handler's caught errors this way."""
    token = _observer.set(observer)
    try:
        yield
    finally:
        _observer.reset(token)


def report(error: Exception, **facts: object) -> None:
    """Log an error with its stack frames, but without any text that could hold customer data."""
    if observer := _observer.get():
        observer(error)
    frames = [f"{Path(at.filename).name}:{at.lineno} {at.name}" for at in traceback.extract_tb(error.__traceback__)]
    logger().warning(describe(error), extra={"frames": frames, **facts})
