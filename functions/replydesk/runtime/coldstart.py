"""Shortens a Lambda's start. Anywhere else, importing replydesk changes nothing."""

import gc
import os


def begin() -> None:
    """Before anything else is imported."""
    if _in_lambda():
        # Importing makes many objects and little garbage, and by default Python would search them all several times.
        gc.set_threshold(500_000)
        # Imported after Pydantic, this would also load a model of every AWS event.
        import aws_lambda_powertools.utilities.batch  # noqa: F401


def end() -> None:
    """At the first invocation. The threshold stays above the default, since a model's libraries load later."""
    if _in_lambda():
        gc.freeze()
        gc.set_threshold(10_000)


def _in_lambda() -> bool:
    return "AWS_LAMBDA_FUNCTION_NAME" in os.environ
