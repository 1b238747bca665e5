"""The errors that a call to a model can raise. Each is either transient, so the step is retried, or permanent.

A server's own error text can repeat the prompt, and therefore the customer's words. It is kept out of the exception's
message, which reaches logs and staff, and is stored in `server_message` instead. Only `replydesk doctor` shows that,
because its prompts hold no customer data.
"""

import json
import re
from contextlib import suppress
from typing import Self

from replydesk.domain.errors import PermanentError, StepError, TransientError
from replydesk.domain.outcomes import Reason

# OpenAI sends these error codes with status 429, as it does for throttling, but waiting does not help.
_BILLING_CODES = (
    "insufficient_quota",
    "credit_balance_exhausted",
    "organization_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
    "project_spend_limit_exceeded",
    "api_key_spend_limit_exceeded",
    "billing_hard_limit_reached",
    "billing_not_active",
)
_ABOUT_SCHEMAS = re.compile("schema|grammar|response_format", re.IGNORECASE)


class ModelError(StepError):
    """A call to a model failed."""

    server_message = ""

    def with_server_message(self, server_message: str) -> Self:
        self.server_message = server_message
        return self


class TransientModelError(ModelError, TransientError): ...


class Throttled(TransientModelError):
    """The provider is rate-limiting us. Quotas reset each minute, so a caller that can wait that long should."""


class PermanentModelError(ModelError, PermanentError): ...


class ModelRequestRefused(PermanentModelError):
    """The server refused something in the request's body, so another form of the request may succeed."""


def may_refuse_schema(error: ModelError) -> bool:
    """Whether the error could mean that the server has no structured output. No provider has an error code for that.

    Most servers reject the request as invalid, while llama.cpp and Ollama may answer 500 and mention the schema.
    """
    return isinstance(error, ModelRequestRefused) or bool(_ABOUT_SCHEMAS.search(error.server_message))


def may_refuse_pictures(error: ModelError) -> bool:
    """Whether the error could mean that the model does not accept images. No provider has an error code for that.

    Most servers reject the request as invalid, while llama.cpp and Ollama answer 500 and mention images.
    """
    return isinstance(error, PermanentModelError) or "image" in error.server_message.lower()


def throttled(model: str, how: str) -> Throttled:
    message = f"The model {model} is throttled ({how}). If that goes on, ask its provider for a higher quota."
    return Throttled(message, Reason.MODEL_ERROR)


def transient(model: str, what: str) -> TransientModelError:
    return TransientModelError(f"The model {model} {what}", Reason.MODEL_ERROR)


def permanent(model: str, what: str) -> PermanentModelError:
    return PermanentModelError(f"The model {model} {what}", Reason.MODEL_ERROR)


def request_refused(model: str, what: str) -> ModelRequestRefused:
    return ModelRequestRefused(f"The model {model} {what}", Reason.MODEL_ERROR)


def unreachable(model: str) -> TransientModelError:
    return transient(model, "could not be reached. Check that its server is up and that `base_url` is right.")


def too_slow(model: str, seconds: float) -> TransientModelError:
    return transient(model, f"did not answer within {seconds:g} s. If that goes on, raise `timeout` in replydesk.toml.")


def bad_response(model: str, what: str = "an answer that could not be read") -> TransientModelError:
    return transient(model, f"gave {what}. Check `name` and `base_url` in replydesk.toml.")


def too_large(model: str, limit: int) -> TransientModelError:
    return bad_response(model, f"an answer of more than {limit // 2**20} MB, which was not read")


def out_of_credit(model: str) -> PermanentModelError:
    return permanent(model, "has no credit left, or has reached a spending limit. Check the provider's billing.")


def is_billing_error(error: object) -> bool:
    """Whether the `error` field of an OpenAI-compatible server's response reports a billing problem."""
    return isinstance(error, dict) and (error.get("code") in _BILLING_CODES or error.get("type") in _BILLING_CODES)


def for_response(model: str, status: int, text: str, key_variable: str = "OPENAI_API_KEY") -> ModelError:
    """Return the error to raise for an OpenAI-compatible server's HTTP status and body.

    `key_variable` is the environment variable that holds this server's API key.
    """
    error = None
    with suppress(ValueError, AttributeError):  # A proxy may answer with HTML, or with JSON of any shape.
        body = json.loads(text)
        error = body.get("error", body)
    return (
        out_of_credit(model) if status == 402 or is_billing_error(error) else _for_status(model, status, key_variable)
    ).with_server_message(text)


def _for_status(model: str, status: int, key_variable: str) -> ModelError:
    if status == 429:
        return throttled(model, "HTTP 429")
    if status in (408, 409, 425) or status >= 500:
        return transient(model, f"is failing (HTTP {status}). If that goes on, check its server.")
    if status in (401, 403):
        remedy = f"Set {key_variable}, or on a stack put a valid key in its secret."
        return permanent(model, f"refused the API key (HTTP {status}). {remedy}")
    if status in (404, 405) or status < 400:
        return permanent(model, f"was not found (HTTP {status}). Check `name`, and that `base_url` ends like /v1.")
    remedy = "Check `name`, and that the model suits its job: a chat model needs tools and a 16,000-token context."
    return request_refused(model, f"refused the request (HTTP {status}). {remedy}")
