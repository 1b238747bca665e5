"""Chat with a model on Bedrock, through the Converse API."""

import json
import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from replydesk.domain.settings import Provider
from replydesk.domain.usage import Tokens
from replydesk.llm.messages import (
    AssistantMessage,
    ChatMessage,
    SystemMessage,
    ToolCall,
    ToolMessage,
    ToolSpec,
    UserMessage,
)
from replydesk.llm.providers import bedrock

Json = dict[str, Any]

# Matches Claude 4 and later, whose ids put the family before the version. Some older models refuse a cache point.
_SUPPORTS_CACHING = re.compile(r"anthropic\.claude-[a-z]+-\d")
_CACHE_POINT = {"cachePoint": {"type": "default"}}


class ConverseApi:
    def __init__(self, provider: Provider, model: str) -> None:
        self._client = bedrock.make_client(provider, model)
        self._model, self._extra = model, provider.extra

    def complete(
        self, messages: Sequence[ChatMessage], tools: Sequence[ToolSpec], max_tokens: int, output: ToolSpec | None
    ) -> tuple[AssistantMessage, Tokens]:
        # No temperature is sent, because current Claude models refuse one.
        request: Json = {"messages": _encode_messages(messages), "inferenceConfig": {"maxTokens": max_tokens}}
        if system := "\n".join(each.text for each in messages if isinstance(each, SystemMessage)).strip():
            request["system"] = [{"text": system}]
        if tools:
            request["toolConfig"] = {"tools": [*map(_encode_tool, tools)], "toolChoice": {"auto": {}}}
        if output:
            request["outputConfig"] = {"textFormat": _encode_output(output)}
        if self._extra:
            request["additionalModelRequestFields"] = self._extra
        if _SUPPORTS_CACHING.search(self._model):
            _add_cache_points(request, len(tools))
        with bedrock.translate_errors(self._model):
            response = self._client.converse(modelId=self._model, **request)
        return _decode_response(response), _count_tokens(response.get("usage") or {})


def _encode_tool(tool: ToolSpec) -> Json:
    return {"toolSpec": {"name": tool.name, "description": tool.description, "inputSchema": {"json": tool.parameters}}}


def _encode_output(output: ToolSpec) -> Json:
    schema = {"name": output.name, "description": output.description, "schema": json.dumps(output.strict_parameters)}
    return {"type": "json_schema", "structure": {"jsonSchema": schema}}


def _encode_messages(messages: Sequence[ChatMessage]) -> list[Json]:
    """Converse requires user and assistant to alternate, so the results of parallel calls share one user message."""
    turns = [message for message in messages if not isinstance(message, SystemMessage)]
    return [
        {"role": role, "content": [block for message in group for block in _encode_content(message)]}
        for role, group in groupby(turns, lambda each: "assistant" if isinstance(each, AssistantMessage) else "user")
    ]


def _encode_content(message: UserMessage | AssistantMessage | ToolMessage) -> list[Json]:
    if isinstance(message, AssistantMessage):
        # Claude needs its reasoning blocks back unchanged, even empty or redacted ones. Bedrock refuses blank text.
        return [block for block in message.raw if "text" not in block or block["text"].strip()]
    text = [{"text": message.text}] if message.text else []
    if isinstance(message, ToolMessage):
        return [{"toolResult": {"toolUseId": message.call_id, "content": text}}]
    blocks: list[Json] = []
    for image in message.images:
        blocks.append({"text": image.caption})
        blocks.append({"image": {"format": image.media_type.removeprefix("image/"), "source": {"bytes": image.data}}})
    return blocks + text


def _add_cache_points(request: Json, tool_count: int) -> None:
    """Mark the parts of the prompt that Claude should cache. It ignores a point whose prefix is too short.

    The tools and the system prompt are much the same for every email, so they are always cached. The conversation is
    cached only in the drafting loop, the one caller that offers several tools and sends the conversation again. For any
    other caller we would pay the higher price of a cache write, and never read it.
    """
    if "system" in request:
        request["system"].append(_CACHE_POINT)
    if tool_count > 1:
        request["messages"][-1]["content"].append(_CACHE_POINT)


def _decode_response(response: Json) -> AssistantMessage:
    blocks = response["output"]["message"]["content"]
    uses = [block["toolUse"] for block in blocks if block.get("toolUse")]
    return AssistantMessage(
        text="\n".join(block["text"] for block in blocks if block.get("text")),
        calls=tuple(ToolCall.from_response(use["name"], use.get("input", {}), use["toolUseId"]) for use in uses),
        finished=response["stopReason"] in ("end_turn", "tool_use"),
        raw=blocks,
    )


def _count_tokens(usage: dict[str, int]) -> Tokens:
    """Bedrock leaves cached tokens out of `inputTokens`, while our count of input includes them."""
    read, written = usage.get("cacheReadInputTokens", 0), usage.get("cacheWriteInputTokens", 0)
    return Tokens.of(usage.get("inputTokens", 0) + read + written, usage.get("outputTokens"), read, written)
