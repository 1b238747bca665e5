"""The Bedrock runtime client that chat and embeddings share, and the translation of its errors."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from io import BytesIO
from typing import Any

from botocore import exceptions as boto
from botocore.awsrequest import AWSPreparedRequest, AWSResponse
from botocore.config import Config
from botocore.loaders import create_loader
from botocore.session import Session
from urllib3 import HTTPResponse
from urllib3.util import parse_url

from replydesk.domain.settings import Provider
from replydesk.llm.providers import errors, http

_loader = cache(create_loader)

_THROTTLING_CODES = {"ThrottlingException", "ServiceQuotaExceededException", "TooManyRequestsException"}
_TRANSIENT_CODES = {"ModelTimeoutException", "ModelNotReadyException", "ModelErrorException"}
_SIGN_IN = "Sign in to AWS, or set AWS_PROFILE."
_REMEDIES = {
    "AccessDeniedException": "Allow bedrock:InvokeModel, and have an administrator call the model once.",
    "ResourceNotFoundException": "It may be retired, or absent from this region. Check `name` in replydesk.toml.",
    "ValidationException": "Check `name` in replydesk.toml: most chat models need a profile id, as in global.ID.",
    "UnrecognizedClientException": _SIGN_IN,
    "InvalidSignatureException": _SIGN_IN,
    "ExpiredTokenException": _SIGN_IN,
}


def make_client(provider: Provider, model: str) -> Any:
    """Create a client that never retries. It uses the user's real credentials even when the rest of AWS is emulated."""
    config = Config(retries={"total_max_attempts": 1, "mode": "standard"})
    # A new session reads the credentials again. The loader is shared, so service descriptions are parsed only once.
    session = Session()
    session.register_component("data_loader", _loader())
    with translate_errors(model):
        try:
            parse_url(provider.base_url or "")  # botocore would notice a bad port only while it signs a request.
            client: Any = session.create_client("bedrock-runtime", endpoint_url=provider.base_url, config=config)
        except ValueError as error:
            raise errors.permanent(model, "has a `base_url` that is not a URL. Fix it in replydesk.toml.") from error
    client.meta.events.register("before-send", partial(_send, session.get_config_variable("ca_bundle")))
    return client


def _send(ca_bundle: str | None, request: AWSPreparedRequest, **_: object) -> AWSResponse:
    """Send a request that botocore has signed through our transport, which can be cut off and limits the size."""
    body: Any = request.body
    response = http.send(request.method, request.url, dict(request.headers), body, ca_bundle)
    raw = HTTPResponse(BytesIO(response.body), preload_content=False)
    return AWSResponse(request.url, response.status, response.headers, raw)  # type: ignore[arg-type]


@contextmanager
def translate_errors(model: str) -> Iterator[None]:
    """Turn botocore's errors into `ModelError`s, whose messages say what to do."""
    try:
        yield
    except boto.ClientError as error:
        # The cause is dropped because Bedrock's message may quote the prompt, and tracebacks reach the logs.
        raise _to_model_error(model, error).with_server_message(_server_message(error)) from None
    except (boto.ConnectionError, boto.HTTPClientError, boto.IncompleteReadError) as error:
        raise errors.unreachable(model) from error
    except boto.NoRegionError as error:
        raise errors.permanent(model, "needs an AWS region. Set AWS_DEFAULT_REGION, or AWS_PROFILE.") from error
    except boto.ParamValidationError:
        raise errors.bad_response(model, "a turn that Bedrock would not take back") from None
    except boto.BotoCoreError as error:
        raise errors.permanent(model, f"needs AWS credentials ({type(error).__name__}). {_SIGN_IN}") from error


def _server_message(error: boto.ClientError) -> str:
    return error.response.get("Error", {}).get("Message") or ""


def _to_model_error(model: str, error: boto.ClientError) -> errors.ModelError:
    code = error.response.get("Error", {}).get("Code", "")
    status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
    if code in _THROTTLING_CODES:
        return errors.throttled(model, code)
    if code in _TRANSIENT_CODES or status in (408, 429) or status >= 500:
        return errors.transient(model, f"is failing ({code}). If that goes on, check Bedrock's health in this region.")
    # A missing use-case form has the same error code as a retired model, so only the message tells them apart.
    if "use case details" in _server_message(error).lower():
        remedy = "Submit it in the Bedrock console's model catalog, and allow 15 minutes."
        return errors.permanent(model, f"needs Anthropic's use-case form, once for the account. {remedy}")
    remedy = _REMEDIES.get(code, "Check `name` and `base_url` in replydesk.toml.")
    make_error = errors.request_refused if code == "ValidationException" else errors.permanent
    return make_error(model, f"was refused by Bedrock ({code}). {remedy}")
