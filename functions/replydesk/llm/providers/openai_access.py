"""The URL and the API key of an OpenAI-compatible server. Both are checked before any request is made."""

import os
import re

from botocore.exceptions import BotoCoreError

from replydesk.domain.settings import Provider, SeparateJudge
from replydesk.llm.catalogue import OPENAI_URL
from replydesk.llm.providers import errors

_OPENAI = re.compile(r"https://([a-z]+\.)?api\.openai\.com(:443)?(/|$)", re.IGNORECASE)


def is_openai(provider: Provider, model: str) -> bool:
    """Whether the provider is OpenAI's own service, in any of its regions, rather than a compatible server."""
    return bool(_OPENAI.match(base_url(provider, model)))


def base_url(provider: Provider, model: str) -> str:
    import httpx

    url = (provider.base_url or OPENAI_URL).strip().rstrip("/")
    if not url.lower().startswith(("http://", "https://")):
        raise errors.permanent(model, "has a `base_url` that is not a URL. Write it like http://localhost:11434/v1.")
    try:
        httpx.URL(url)
    except httpx.InvalidURL as error:
        raise errors.unreachable(model) from error
    return url


def checked_api_key(provider: Provider, model: str) -> str:
    """Return the API key to send. It is read for each use, so that a rotated secret takes effect in a warm function."""
    from aws_lambda_powertools.utilities.parameters.exceptions import GetParameterError

    try:
        found = (read_api_key(provider) or "").strip()
    except (GetParameterError, BotoCoreError) as error:
        remedy = "Check that the secret exists and that the function may read it."
        raise errors.transient(model, f"has an API key that could not be fetched. {remedy}") from error
    if not found and not provider.base_url:
        remedy = f"Set {key_variable(provider)}, or on a stack put it in its secret."
        raise errors.permanent(model, f"needs an API key. {remedy}")
    if not (found.isascii() and found.isprintable()):
        raise errors.permanent(model, "has an API key with a stray character in it. Store the key alone, on one line.")
    # The SDK requires a key, and a server that needs none ignores this placeholder.
    return found or "none"


def key_variable(provider: Provider | None) -> str:
    """Return the environment variable that holds the provider's API key on a laptop."""
    return "REPLYDESK_JUDGE_API_KEY" if isinstance(provider, SeparateJudge) else "OPENAI_API_KEY"


def read_api_key(provider: Provider | None) -> str | None:
    """Read the API key, or return None if there is none, as is normal for a server such as Ollama.

    A deployed function's environment holds only the name of the secret or SSM parameter, never the key itself.
    """
    has_own_key = isinstance(provider, SeparateJudge)
    if secret := os.environ.get("REPLYDESK_JUDGE_API_KEY_SECRET" if has_own_key else "REPLYDESK_API_KEY_SECRET"):
        from aws_lambda_powertools.utilities.parameters import get_secret

        return str(get_secret(secret)).strip()
    if not has_own_key and (parameter := os.environ.get("REPLYDESK_API_KEY_PARAMETER")):
        from aws_lambda_powertools.utilities.parameters import get_parameter

        return get_parameter(parameter, decrypt=True).strip()
    return os.environ.get(key_variable(provider)) or None
