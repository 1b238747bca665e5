"""The default models and what models cost. It loads no model library, so any command may ask."""

import ipaddress
import re
from collections.abc import Iterable
from urllib.parse import urlsplit

from replydesk.domain.dossier import Usage
from replydesk.domain.errors import UserError
from replydesk.domain.settings import Provider, Settings

BEDROCK_CHAT = "global.anthropic.claude-haiku-5-5"
BEDROCK_EMBEDDER = "amazon.titan-embed-text-v2:0"
LOCAL_EMBEDDER = "all-MiniLM-L6-v2"
OPENAI_URL = "https://api.openai.com/v1"

# Dollars per million tokens, in and out. These are list prices as third parties quoted them in 2026, not a bill.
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
_PROFILE = re.compile(r"^(global|us|us-gov|eu|apac|jp|au|ca)\.")


def chat_name(provider: Provider) -> str:
    return _name(provider, "model", BEDROCK_CHAT, "gpt-4o-mini")


def embedder_name(provider: Provider | None) -> str:
    if provider is None:
        return LOCAL_EMBEDDER
    return _name(provider, "embedding", BEDROCK_EMBEDDER, "text-embedding-3-small")


def cost(usage: Iterable[Usage], settings: Settings) -> float | None:
    """Dollars, or None if a model that was used has no known price."""
    total = 0.0
    for use in usage:
        for tokens, price in zip((use.tokens_in, use.tokens_out), _prices(use.model, settings), strict=True):
            if tokens and price is None:
                return None
            total += tokens * (price or 0) / 1e6
    return total


def _name(provider: Provider, table: str, bedrock_default: str, example: str) -> str:
    if name := (provider.name or "").strip():
        return name
    if provider.provider == "bedrock":
        return bedrock_default
    raise UserError(f'[{table}] in replydesk.toml names no model. Add one, such as name = "{example}".')


def _prices(model: str, settings: Settings) -> tuple[float | None, float | None]:
    listed = (0.0, 0.0) if model.endswith(LOCAL_EMBEDDER) else BEDROCK_PRICES.get(_PROFILE.sub("", model), (None, None))
    for provider, default in ((settings.model, BEDROCK_CHAT), (settings.embedding, BEDROCK_EMBEDDER)):
        if provider and model == (provider.name or default).strip():
            price_in, price_out = (0.0, 0.0) if _is_local(provider) else listed
            return (
                price_in if provider.price_in is None else provider.price_in,
                price_out if provider.price_out is None else provider.price_out,
            )
    return listed


def _is_local(provider: Provider) -> bool:
    """An OpenAI-compatible server on this machine, such as Ollama, sends no bill."""
    if provider.provider != "openai":
        return False
    try:
        host = urlsplit(provider.base_url or OPENAI_URL).hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
