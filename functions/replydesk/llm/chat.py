"""The chat client that the agent uses, whichever provider hosts the model.

Every call has a time limit and has its tokens counted. A call that fails raises a `ModelError`, and is not retried.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol, TypeVar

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
from replydesk.llm.providers import http

Schema = TypeVar("Schema", bound=BaseModel)

# Models that reason spend part of this before they write anything.
MAX_OUTPUT_TOKENS = 4096
_THINKING = re.compile(r"\A\s*<(think|thinking|reasoning)>.*?(</\1>|\Z)", re.DOTALL)


class ChatApi(Protocol):
    """One provider's chat API. It translates our messages to the provider's format, and the response back."""

    def complete(
        self, messages: Sequence[ChatMessage], tools: Sequence[ToolSpec], max_tokens: int
    ) -> tuple[AssistantMessage, Tokens]: ...


class Chat:
    """The model that `[model]` in replydesk.toml names.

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
        self._timeout = provider.timeout
        self._deadline = deadline
        self._images = tuple(images)
        self.tokens_used = 0
        """The input and output tokens of all calls so far."""

    def for_judge(self, settings: Settings) -> "Chat":
        """Return a chat with the model that judges, which has this chat's deadline and images."""
        return Chat(settings.judge_model, self._deadline, self._images) if settings.judge else self

    def ask(self, messages: Sequence[ChatMessage], tools: Sequence[ToolSpec]) -> AssistantMessage:
        """Get the model's next turn. The model is never forced to call a tool, because some models refuse that."""
        with http.exchange(self.name, self._timeout, self._deadline):
            response, tokens = self._api.complete(self._with_images(messages), tools, MAX_OUTPUT_TOKENS)
        record_tokens(self.name, *tokens)
        self.tokens_used += tokens.sent + tokens.written
        text = strip_thinking(response.text)
        return replace(response, text=text, calls=response.calls or _calls_in_text(text, tools))

    def ask_structured(self, tool_name: str, schema: type[Schema], instructions: str, material: str) -> Schema | None:
        """Get structured output, by asking the model to call one tool whose arguments are the fields of `schema`.

        If the response is incomplete or invalid, the model is asked once more. Returns None if that fails too.
        """
        tools = [ToolSpec.from_schema(tool_name, schema)]
        # The request names the fields because llama.cpp drops the tools if the model's template has no place for them.
        request = f"Now call {tool_name}, as JSON with every one of these fields: {', '.join(schema.model_fields)}."
        problem = ""
        for _ in range(2):
            response = self.ask([SystemMessage(instructions), UserMessage(f"{material}\n\n{problem}{request}")], tools)
            problem = "Your last answer was not one whole call. "
            if response.finished and [call.name for call in response.calls] == [tool_name]:
                try:
                    return schema.model_validate(response.calls[0].arguments)
                except ValidationError as error:
                    fields = dict.fromkeys(str(each["loc"][0]) for each in error.errors() if each["loc"])
                    problem = f"Your last answer had no valid {', '.join(fields) or 'arguments'}. "
        return None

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


def _calls_in_text(text: str, tools: Sequence[ToolSpec]) -> tuple[ToolCall, ...]:
    """Find the tool call, if any, that the model wrote in its text and that the server did not recognise.

    The JSON is either `{"name": ..., "arguments": ...}`, or the arguments alone. In the second case the tool is the
    first one whose required arguments are all there.
    """
    found = parse_arguments(text[text.find("{") : text.rfind("}") + 1]) if "{" in text else None
    if not found:
        return ()
    if isinstance(name := found.get("name"), str) and (key := {"arguments", "parameters"} & found.keys()):
        return (ToolCall(name, parse_arguments(found[min(key)])),)
    for tool in tools:
        required = tool.parameters.get("required", ())
        if required and found.keys() >= set(required):
            return (ToolCall(tool.name, found),)
    return ()
