"""Default model names, and model prices. It imports no model SDK, so any command can use it at no start-up cost."""

import re
from collections.abc import Iterable

from replydesk.domain.context import Usage
from replydesk.domain.errors import UserError
from replydesk.domain.settings import Provider, Settings

BEDROCK_CHAT = "global.anthropic.claude-haiku-5-5"
BEDROCK_EMBEDDER = "amazon.titan-embed-text-v2:0"
LOCAL_EMBEDDER = "all-MiniLM-L6-v2"
OPENAI_CHAT = "gpt-6-luna"
OPENAI_EMBEDDER = "text-embedding-3-small"
OPENAI_URL = "https://api.openai.com/v1"

# Dollars per million input and output tokens. These are list prices that third parties quoted in 2026.
BEDROCK_PRICES = {
    "anthropic.claude-haiku-5-5": (0.10, 0.50),
    "anthropic.claude-haiku-4-5-20251001-v1:0": (1.00, 5.00),
    "amazon.nova-micro-v1:0": (0.035, 0.14),
    "amazon.nova-lite-v1:0": (0.06, 0.24),
    "amazon.nova-2-lite-v1:0": (0.33, 2.75),
    "openai.gpt-oss-20b-1:0": (0.07, 0.30),
    "openai.gpt-oss-120b-1:0": (0.15, 0.60),
    BEDROCK_EMBEDDER: (0.02, 0.0),
}
# The price of a prompt cache read and of a write, as multiples of the input price, by the model's vendor.
_CACHE_MULTIPLIERS = {"anthropic": (0.1, 1.25), "amazon": (0.25, 1.0)}
_INFERENCE_PROFILE = re.compile(r"^(global|us|us-gov|eu|apac|jp|au|ca)\.")


def chat_model_name(provider: Provider) -> str:
    """Return the chat model that the settings name, or Bedrock's default. Raises UserError if there is neither."""
    return _model_name(provider, "model", BEDROCK_CHAT, OPENAI_CHAT)


def embedding_model_name(provider: Provider | None) -> str:
    """Return the embedding model that the settings name, or the default. With no provider, that is the local one."""
    if provider is None:
        return LOCAL_EMBEDDER
    return _model_name(provider, "embedding", BEDROCK_EMBEDDER, OPENAI_EMBEDDER)


def without_profile(model: str) -> str:
    """Return a Bedrock model's id without the prefix of its inference profile, such as `global.` or `eu.`."""
    return _INFERENCE_PROFILE.sub("", model)


def cost(usage: Iterable[Usage], settings: Settings) -> float | None:
    """Return the cost of the usage in dollars, or None if a model that was used has no known price."""
    total = 0.0
    for use in usage:
        counts = (use.tokens_in - use.cache_read - use.cache_write, use.tokens_out, use.cache_read, use.cache_write)
        for tokens, price in zip(counts, _prices(use.model, settings), strict=True):
            if tokens and price is None:
                return None
            total += tokens * (price or 0) / 1e6
    return total


def _model_name(provider: Provider, table: str, bedrock_default: str, example: str) -> str:
    if name := (provider.name or "").strip():
        return name
    if provider.provider == "bedrock":
        return bedrock_default
    raise UserError(f'[{table}] in replydesk.toml names no model. Add one, such as name = "{example}".')


def _prices(model: str, settings: Settings) -> tuple[float | None, ...]:
    """Return dollars per million tokens for input, output, cache reads and cache writes. None means unknown.

    A price in the settings overrides the list price.
    """
    model_id = without_profile(model)
    listed = (0.0, 0.0) if model.endswith(LOCAL_EMBEDDER) else BEDROCK_PRICES.get(model_id, (None, None))
    configured: tuple[float | None, ...] = (None,) * 4
    tables = (settings.embedding, BEDROCK_EMBEDDER), (settings.judge, BEDROCK_CHAT), (settings.model, BEDROCK_CHAT)
    for provider, default in tables:
        if provider and model == (provider.name or default).strip():
            listed = (0.0, 0.0) if provider.is_local else listed
            configured = (provider.price_in, provider.price_out, provider.price_cache_read, provider.price_cache_write)
    price_in = listed[0] if configured[0] is None else configured[0]
    cached = (
        price_in and price_in * multiplier for multiplier in _CACHE_MULTIPLIERS.get(model_id.partition(".")[0], (1, 1))
    )
    return tuple(usual if own is None else own for own, usual in zip(configured, (*listed, *cached), strict=True))
