"""The chat client that the agent uses, whichever provider hosts the model.

Every call has a time limit and has its tokens counted. A call that fails raises a `ModelError`, and is not retried.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol, TypeVar

from pydantic import BaseModel, ValidationError

from replydesk.domain.deadline import Deadline
from replydesk.domain.errors import PermanentError, UserError
from replydesk.domain.outcomes import Reason
from replydesk.domain.settings import Provider, Settings
from replydesk.domain.usage import Tokens, record_tokens
from replydesk.llm.catalogue import chat_model_name
from replydesk.llm.messages import (
    AssistantMessage,
    CaptionedImage,
    ChatMessage,
    SystemMessage,
    ToolCall,
    ToolSpec,
    UserMessage,
    parse_arguments,
)
from replydesk.llm.providers import errors, http

Schema = TypeVar("Schema", bound=BaseModel)

# Models that reason spend part of this before they write anything.
MAX_OUTPUT_TOKENS = 4096
_THINKING = re.compile(r"\A\s*<(think|thinking|reasoning)>.*?(</\1>|\Z)", re.DOTALL)

refused_schemas: set[tuple[str | None, str, str]] = set()
"""Each server, model and schema for which structured output was refused, so that this process does not ask again."""


class ChatApi(Protocol):
    """One provider's chat API. It translates our messages to the provider's format, and the response back.

    With `output`, the server is asked for text that is JSON in that schema.
    """

    def complete(
        self, messages: Sequence[ChatMessage], tools: Sequence[ToolSpec], max_tokens: int, output: ToolSpec | None
    ) -> tuple[AssistantMessage, Tokens]: ...


class Chat:
    """The model that `[model]` or `[judge]` in replydesk.toml names.

    `deadline` limits all calls together. `images` are added to the first user message of every call.
    """

    def __init__(
        self, provider: Provider | None, deadline: Deadline | None = None, images: Sequence[CaptionedImage] = ()
    ) -> None:
        if provider is None:
            raise PermanentError("No chat model is set. Add [model] to replydesk.toml.", Reason.MODEL_ERROR)
        try:
            self.name = chat_model_name(provider)
        except UserError as error:
            raise PermanentError(str(error), Reason.MODEL_ERROR) from error
        self._api = _choose_api(provider, self.name)
        self._base_url, self._timeout = provider.base_url, provider.timeout
        self._deadline = deadline
        self._images = tuple(images)
        self._tokens: list[int] = []

    @property
    def tokens_used(self) -> int:
        """The input and output tokens of all calls so far, including those of the chat that `for_judge` returned."""
        return sum(self._tokens)

    def for_judge(self, settings: Settings) -> "Chat":
        """Return a chat with the model that judges, which shares this chat's deadline, images and count of tokens."""
        if settings.judge is None:
            return self
        judge = Chat(settings.judge_model, self._deadline, self._images)
        judge._tokens = self._tokens
        return judge

    def drop_images(self) -> bool:
        """Send no images from now on. Returns whether there were any."""
        had_images, self._images = bool(self._images), ()
        return had_images

    def ask(self, messages: Sequence[ChatMessage], tools: Sequence[ToolSpec]) -> AssistantMessage:
        """Get the model's next turn. The model is never forced to call a tool, because some models refuse that."""
        response = self._complete(messages, tools)
        return replace(response, calls=response.calls or _calls_in_text(response.text, tools))

    def ask_structured(self, name: str, schema: type[Schema], instructions: str, material: str) -> Schema | None:
        """Get one answer with the fields of `schema`. Returns None if two answers in a row are incomplete or invalid.

        The first request uses the provider's structured output. Some servers ignore that, so the second asks for a call
        to a tool called `name` instead. If the server refuses structured output, both requests ask for the tool call.
        """
        spec, problem = ToolSpec.from_schema(name, schema), ""
        for ask in (self._ask_for_json, self._ask_for_call):
            response = ask(spec, instructions, f"{material}\n\n{problem}")
            problem = "Your last answer was not one whole JSON object. "
            if response.finished and [call.name for call in response.calls] == [name]:
                try:
                    return schema.model_validate(response.calls[0].arguments)
                except ValidationError as error:
                    fields = dict.fromkeys(str(each["loc"][0]) for each in error.errors() if each["loc"])
                    problem = f"Your last answer had no valid {', '.join(fields) or 'fields'}. "
        return None

    def _ask_for_json(self, spec: ToolSpec, instructions: str, material: str) -> AssistantMessage:
        """Ask through structured output, and return the answer in the form of a call to `spec`."""
        if (key := (self._base_url, self.name, spec.name)) in refused_schemas:
            return self._ask_for_call(spec, instructions, material)
        request = f"Now answer, as JSON with every one of these fields: {', '.join(spec.parameters['properties'])}."
        try:
            response = self._complete([SystemMessage(instructions), UserMessage(material + request)], (), spec)
        except errors.ModelError as error:
            if not errors.may_refuse_schema(error):
                raise
        else:
            calls = response.calls or _calls_in_text(response.text, [spec])
            return replace(response, calls=calls or (ToolCall(spec.name, _json_in(response.text)),))
        response = self._ask_for_call(spec, instructions, material)
        # Only now is it known that the schema was the cause, and not something else in the request.
        refused_schemas.add(key)
        return response

    def _ask_for_call(self, spec: ToolSpec, instructions: str, material: str) -> AssistantMessage:
        # The request names the fields because llama.cpp drops the tools if the model's template has no place for them.
        fields = ", ".join(spec.parameters["properties"])
        request = f"Now call {spec.name}, as JSON with every one of these fields: {fields}."
        return self.ask([SystemMessage(instructions), UserMessage(material + request)], [spec])

    def _complete(
        self, messages: Sequence[ChatMessage], tools: Sequence[ToolSpec], output: ToolSpec | None = None
    ) -> AssistantMessage:
        with http.exchange(self.name, self._timeout, self._deadline):
            response, tokens = self._api.complete(self._with_images(messages), tools, MAX_OUTPUT_TOKENS, output)
        record_tokens(self.name, *tokens)
        self._tokens.append(tokens.sent + tokens.written)
        return replace(response, text=strip_thinking(response.text))

    def _with_images(self, messages: Sequence[ChatMessage]) -> list[ChatMessage]:
        first = next((message for message in messages if isinstance(message, UserMessage)), None)
        return [
            replace(first, images=self._images + first.images) if first and message is first else message
            for message in messages
        ]


def _choose_api(provider: Provider, model: str) -> ChatApi:
    # Imported here so that a stack on Bedrock never loads the `openai` package, which would slow its cold starts.
    if provider.provider == "bedrock":
        from replydesk.llm.providers.bedrock_chat import ConverseApi

        return ConverseApi(provider, model)
    from replydesk.llm.providers.openai_access import is_openai
    from replydesk.llm.providers.openai_chat import ChatCompletionsApi, ResponsesApi

    return ResponsesApi(provider, model) if is_openai(provider, model) else ChatCompletionsApi(provider, model)


def strip_thinking(text: str) -> str:
    """Remove the `<think>` block that some servers leave at the start of a model's text."""
    return _THINKING.sub("", text).strip()


def _json_in(text: str) -> dict[str, Any] | None:
    """Return the one JSON object in the text, which may be inside a code fence or a sentence."""
    return parse_arguments(text[text.find("{") : text.rfind("}") + 1]) if "{" in text else None


def _calls_in_text(text: str, tools: Sequence[ToolSpec]) -> tuple[ToolCall, ...]:
    """Find the tool call, if any, that the model wrote in its text and that the server did not recognise.

    The JSON is either `{"name": ..., "arguments": ...}`, or the arguments alone. In the second case the tool is the
    first one whose required arguments are all there.
    """
    if not (found := _json_in(text)):
        return ()
    if isinstance(name := found.get("name"), str) and (key := {"arguments", "parameters"} & found.keys()):
        return (ToolCall(name, parse_arguments(found[min(key)])),)
    for tool in tools:
        required = tool.parameters.get("required", ())
        if required and found.keys() >= set(required):
            return (ToolCall(tool.name, found),)
    return ()
