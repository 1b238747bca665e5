"""LlamaIndex's adapter for OpenAI-compatible servers, with no retries and only the parameters that all accept."""

from collections.abc import Sequence
from typing import Any

import openai
from llama_index.core.llms import ChatMessage, ChatResponse
from llama_index.llms.openai_like import OpenAILike

from replydesk.domain.settings import Provider
from replydesk.models.providers import faults, http, openai_access

# Reasoning models spend part of this before they write.
MAX_TOKENS = 4096


class OpenAIChat(OpenAILike):
    def __init__(self, provider: Provider, name: str) -> None:
        super().__init__(
            model=name,
            api_base=openai_access.base_url(provider, name),
            api_key=openai_access.key(provider, name),
            max_retries=0,
            http_client=http.client(),
            is_chat_model=True,
            is_function_calling_model=True,
        )

    def _get_model_kwargs(self, **kwargs: Any) -> dict[str, Any]:
        """OpenAI's reasoning models refuse a temperature and `max_tokens`; other servers know only `max_tokens`."""
        kwargs.pop("parallel_tool_calls", None)
        host = self._get_client().base_url.host
        limit = "max_completion_tokens" if host.endswith((".openai.com", ".azure.com")) else "max_tokens"
        return {"model": self.model, limit: MAX_TOKENS, **kwargs}

    def chat(self, messages: Sequence[ChatMessage], **kwargs: Any) -> ChatResponse:
        try:
            response = super().chat(messages, **kwargs)
        except openai.APIConnectionError as error:
            raise faults.unreachable(self.model) from error
        except openai.APIStatusError as error:
            # Not chained: the server's message may quote the prompt, and tracebacks reach the logs.
            raise faults.for_status(self.model, error.status_code, error.code) from None
        raw: Any = response.raw
        response.additional_kwargs["finished"] = raw.choices[0].finish_reason in ("stop", "tool_calls")
        return response
