"""Chat through the `openai` SDK: the Responses API for OpenAI itself, and Chat Completions for compatible servers.

Responses are read as raw JSON rather than as the SDK's typed objects, because a turn must be replayed with every field
that it came with, including those that only one server knows.
"""

import base64
import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import openai

from replydesk.domain.settings import Provider
from replydesk.domain.usage import Tokens
from replydesk.llm.messages import (
    AssistantMessage,
    CaptionedImage,
    ChatMessage,
    SystemMessage,
    ToolCall,
    ToolMessage,
    ToolSpec,
    UserMessage,
    parse_arguments,
)
from replydesk.llm.providers import errors, http, openai_access

Json = dict[str, Any]


class _OpenAIApi:
    """The SDK client and the error handling that both APIs share."""

    def __init__(self, provider: Provider, model: str) -> None:
        self._provider, self._model, self._extra = provider, model, provider.extra
        http_client: Any = http.client()  # The SDK accepts an httpx client, although it is annotated for httpx2.
        self._client = openai.OpenAI(
            base_url=openai_access.base_url(provider, model),
            api_key=openai_access.checked_api_key(provider, model),
            max_retries=0,
            http_client=http_client,
        )

    def _call(self, create: Callable[..., Any], request: Json) -> Any:
        """Send the request with one of the SDK's `with_raw_response.create` methods, and return the response's JSON."""
        try:
            response = create(model=self._model, **request, extra_body=self._extra)
        except openai.APIConnectionError as error:
            raise errors.unreachable(self._model) from error
        except openai.APIStatusError as error:
            # The cause is dropped because the server's message may quote the prompt, and tracebacks reach the logs.
            variable = openai_access.key_variable(self._provider)
            raise errors.for_response(self._model, error.status_code, error.response.text, variable) from None
        body = json.loads(response.content)
        # The Responses API can also report a failure with status 200.
        if isinstance(body, dict) and errors.is_billing_error(body.get("error")):
            raise errors.out_of_credit(self._model)
        return body


class ChatCompletionsApi(_OpenAIApi):
    """Any OpenAI-compatible server. Apart from `response_format`, requests hold only what every such server accepts."""

    def complete(
        self, messages: Sequence[ChatMessage], tools: Sequence[ToolSpec], max_tokens: int, output: ToolSpec | None
    ) -> tuple[AssistantMessage, Tokens]:
        if output:
            messages = [_with_field_descriptions(message, output) for message in messages]
        # Azure's models refuse `max_tokens`, and not every other server knows its newer name.
        uses_new_name = self._client.base_url.host.endswith(".azure.com") or "max_completion_tokens" in self._extra
        request: Json = {
            "messages": [*map(_encode_chat_message, messages)],
            "stream": False,
            "max_completion_tokens" if uses_new_name else "max_tokens": max_tokens,
        }
        if tools:
            request["tools"] = [{"type": "function", "function": _encode_tool(tool)} for tool in tools]
            request["tool_choice"] = "auto"
        if output:
            request["response_format"] = {"type": "json_schema", "json_schema": _encode_output(output)}
        body = self._call(self._client.chat.completions.with_raw_response.create, request)
        return _decode_choice(body["choices"][0]), _count_tokens(body, "prompt_tokens", "completion_tokens")


def _with_field_descriptions(message: ChatMessage, output: ToolSpec) -> ChatMessage:
    """Describe the fields in the system prompt. Ollama, llama.cpp and vLLM enforce a schema but never show it."""
    if not isinstance(message, SystemMessage):
        return message
    lines = (f"- {name}: {field.get('description', '')}" for name, field in output.parameters["properties"].items())
    return SystemMessage("\n".join([message.text, "", "The fields of your answer:", *lines]))


def _encode_chat_message(message: ChatMessage) -> Json:
    match message:
        case SystemMessage(text):
            return {"role": "system", "content": text}
        case UserMessage(text, images):
            parts: list[Json] = []
            for image in images:
                parts.append({"type": "text", "text": image.caption})
                parts.append({"type": "image_url", "image_url": {"url": _data_url(image)}})
            return {"role": "user", "content": [*parts, {"type": "text", "text": text}] if parts else text}
        case ToolMessage(call_id, text):
            return {"role": "tool", "content": text, "tool_call_id": call_id}
        case AssistantMessage():
            return _replay_chat_message(message)


def _replay_chat_message(message: AssistantMessage) -> Json:
    """Keep every field that the turn came with. Gemini, for example, refuses a tool call that lacks its signature."""
    turn = {key: value for key, value in message.raw.items() if value not in (None, [])}
    calls = []
    for raw, call in zip(turn.get("tool_calls", ()), (call for call in message.calls if call.id), strict=True):
        function = {"name": call.name, "arguments": _replay_arguments(call, raw["function"].get("arguments"))}
        calls.append(raw | {"id": call.id, "type": "function", "function": function})
    return {"role": "assistant", "content": None if calls else ""} | turn | ({"tool_calls": calls} if calls else {})


def _decode_choice(choice: Json) -> AssistantMessage:
    turn = choice["message"]
    if not isinstance(text := turn.get("content") or "", str):
        raise TypeError("The response's content is not text.")
    calls = tuple(
        ToolCall.from_response(
            call["function"].get("name") or "",
            call["function"].get("arguments") or {},
            call.get("id") or f"call_{number}",  # Some servers give no id, but the tool's result needs one.
        )
        for number, call in enumerate(turn.get("tool_calls") or (), 1 if text else 0)
    )
    return AssistantMessage(text, calls, finished=choice.get("finish_reason") in ("stop", "tool_calls"), raw=turn)


class ResponsesApi(_OpenAIApi):
    """OpenAI's own service, whose current models accept tools only through this API. It is told to store nothing."""

    def complete(
        self, messages: Sequence[ChatMessage], tools: Sequence[ToolSpec], max_tokens: int, output: ToolSpec | None
    ) -> tuple[AssistantMessage, Tokens]:
        request: Json = {
            "input": [item for message in messages for item in _encode_input_items(message)],
            "tools": [{"type": "function", **_encode_tool(tool)} for tool in tools],
            "max_output_tokens": max_tokens,
            "store": False,
        }
        if output:
            request["text"] = {"format": {"type": "json_schema", **_encode_output(output)}}
        body = self._call(self._client.responses.with_raw_response.create, request)
        return _decode_output(body), _count_tokens(body, "input_tokens", "output_tokens")


def _encode_input_items(message: ChatMessage) -> Iterator[Json]:
    match message:
        case SystemMessage(text):
            yield {"role": "system", "content": text}
        case UserMessage(text, images):
            parts: list[Json] = []
            for image in images:
                parts.append({"type": "input_text", "text": image.caption})
                parts.append({"type": "input_image", "image_url": _data_url(image), "detail": "auto"})
            yield {"role": "user", "content": [*parts, {"type": "input_text", "text": text}] if parts else text}
        case ToolMessage(call_id, text):
            yield {"type": "function_call_output", "call_id": call_id, "output": text}
        case AssistantMessage():
            yield from _replay_output_items(message)


def _replay_output_items(message: AssistantMessage) -> Iterator[Json]:
    """Yield the turn's items as they came, unless OpenAI would refuse its reasoning.

    OpenAI refuses a reasoning item that has no encrypted content, or that nothing follows. The reasoning is then left
    out, and so are the ids of the other items, because an item with an id is refused without its reasoning.
    """
    items, calls = message.raw, iter(message.calls)
    reasoning = [item for item in items if item["type"] == "reasoning"]
    if not all(item.get("encrypted_content") and item is not items[-1] for item in reasoning):
        items = [{key: item[key] for key in item if key != "id"} for item in items if item not in reasoning]
    for item in items:
        is_call = item["type"] == "function_call"
        yield item | {"arguments": _replay_arguments(next(calls), item["arguments"])} if is_call else item


def _decode_output(body: Json) -> AssistantMessage:
    items = body["output"]
    parts = [part for item in items if item["type"] == "message" for part in item["content"]]
    texts = [part["text"] for part in parts if part["type"] == "output_text"]
    calls = tuple(
        ToolCall.from_response(item["name"], item["arguments"], item["call_id"] or f"call_{number}")
        for number, item in enumerate((item for item in items if item["type"] == "function_call"), len(texts))
    )
    # A part that is not text is the model's refusal to answer.
    finished = body["status"] == "completed" and len(texts) == len(parts)
    return AssistantMessage("\n".join(texts), calls, finished, raw=items)


def _encode_tool(tool: ToolSpec) -> Json:
    # Strict mode is off because it requires every argument, and our tools have optional ones.
    parameters = tool.parameters | {"additionalProperties": False}
    return {"name": tool.name, "description": tool.description, "parameters": parameters, "strict": False}


def _encode_output(output: ToolSpec) -> Json:
    return {"name": output.name, "description": output.description, "schema": output.strict_parameters, "strict": True}


def _replay_arguments(call: ToolCall, raw: object) -> str:
    """Return a call's arguments as the server sent them, or encoded again if they were not a clean JSON object.

    Servers parse the arguments in the history, and refuse the whole request if they cannot.
    """
    if isinstance(raw, str) and raw.startswith("{") and raw.isprintable() and parse_arguments(raw) is not None:
        return raw
    return json.dumps(call.arguments or {})


def _data_url(image: CaptionedImage) -> str:
    return f"data:{image.media_type};base64,{base64.b64encode(image.data).decode()}"


def _count_tokens(body: Json, input_key: str, output_key: str) -> Tokens:
    usage = body.get("usage") or {}
    cache = usage.get(f"{input_key}_details") or {}
    read, written = cache.get("cached_tokens"), cache.get("cache_write_tokens")
    return Tokens.of(usage.get(input_key), usage.get(output_key), read, written)
