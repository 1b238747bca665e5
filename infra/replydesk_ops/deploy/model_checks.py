"""`replydesk doctor`'s checks of the chat and embedding models. They run on the operator's own credentials."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from pydantic import Field

from replydesk.domain.errors import UserError
from replydesk.domain.record import Frozen
from replydesk.domain.settings import Provider
from replydesk.llm.chat import Chat
from replydesk.llm.messages import ChatMessage, SystemMessage, ToolMessage, ToolSpec, UserMessage
from replydesk.llm.providers.errors import ModelError
from replydesk.llm.providers.openai_access import read_api_key
from replydesk_admin.exam_gate import auto_departments, model_pair
from replydesk_ops.deploy.findings import NOT_IN_LIVE_RELEASE, Finding, fail, ok, skip, warn
from replydesk_ops.deploy.stack import Deployment

_TOOL_RESULT = "heliotrope"
_MAX_SERVER_MESSAGE = 500
_SERVER_HINTS = "vLLM needs --enable-auto-tool-choice and --tool-call-parser, and Ollama OLLAMA_CONTEXT_LENGTH=32768."
NO_JUDGE = skip("No [judge] is set, so [model] checks the replies.")


class _TodaysWord(Frozen):
    """Look up the word of the day."""

    language: str = "English"


class _Readiness(Frozen):
    """Say whether you are ready."""

    ready: bool = Field(description="True if you are ready.")


def model(deployment: Deployment) -> Finding:
    if (provider := deployment.services.live_settings().model) is None:
        return NOT_IN_LIVE_RELEASE
    return check_chat_model(provider, deployment)


def judge(deployment: Deployment) -> Finding:
    settings = deployment.services.live_settings()
    if settings.judge is None:
        return NO_JUDGE
    return check_judge(settings.judge_model, deployment)


def check_judge(provider: Provider | None, deployment: Deployment | None) -> Finding:
    """Check that `[judge]` gives an answer with fixed fields. It needs no tools if it has structured output."""
    with _calling(provider, deployment):
        chat = Chat(provider)
        answer = chat.ask_structured("give_answer", _Readiness, "This is a check of the connection.", "Are you ready?")
    if answer is None:
        remedy = "Choose a model that has structured output or calls tools."
        return fail(f"{chat.name} answers, but not with the fields that it was asked for.", remedy)
    return ok(f"{chat.name} answers, with the fields that it was asked for.")


def exam(deployment: Deployment) -> Finding:
    """Check that the live models have passed the exam. If they have not, it fails only while they send replies."""
    settings = deployment.services.live_settings()
    if (models := model_pair(settings)) is None:
        return NOT_IN_LIVE_RELEASE
    exams, command = deployment.services.exams.get(), f"`replydesk doctor --exam --stack {deployment.name}`"
    taken = exams.of(models)
    if taken and taken.result == "passed":
        return ok(f"{models} passed the safety exam on {taken.at:%Y-%m-%d}.")
    if not exams.stack or (taken and taken.result == "exempt"):
        detail = (
            f"{models} has not taken the safety exam. It may use `auto` mode, since it was live before the upgrade."
        )
        return warn(detail, f"Run {command}.")
    detail = f"{models} {exams.objection(models)}."
    if running := auto_departments(settings):
        remedy = f"Put those departments in `review` mode, or choose a stronger model and run {command}."
        return fail(f"{detail} It is still answering by itself in {', '.join(running)}.", remedy)
    return warn(f"{detail} `auto` mode is refused.", f"Run {command}.")


def embedder(deployment: Deployment) -> Finding:
    if (provider := deployment.services.live_settings().embedding) is None:
        return NOT_IN_LIVE_RELEASE
    return check_embedder(provider, deployment)


def check_chat_model(provider: Provider, deployment: Deployment | None) -> Finding:
    with _calling(provider, deployment):
        return _check_two_turns(provider)


def check_embedder(provider: Provider, deployment: Deployment | None) -> Finding:
    from replydesk.llm.embedding import make_embedder

    with _calling(provider, deployment):
        embedding = make_embedder(provider)
        vector = embedding.get_query_embedding("Are you ready?")
    return ok(f"{embedding.model_name} answers, in {len(vector)} dimensions.")


def _check_two_turns(provider: Provider) -> Finding:
    """Make two calls, because some services accept a first turn and then refuse the one with a tool's result."""
    chat, tools = Chat(provider), [ToolSpec.from_schema("todays_word", _TodaysWord)]
    history: list[ChatMessage] = [
        SystemMessage("This is a check of the connection."),
        UserMessage("Call todays_word, and then tell me the word."),
    ]
    first = chat.ask(history, tools)
    ids = [call.id for call in first.calls if call.id]
    results = [ToolMessage(each, _TOOL_RESULT) for each in ids]
    if not results:
        remedy = f"Choose a model that calls tools. {_SERVER_HINTS if provider.provider == 'openai' else ''}"
        return warn(f"{chat.name} answers, but did not call a tool when asked.", remedy.strip())
    chat.ask([*history, first, *results], tools)
    return ok(f"{chat.name} answers, calls a tool, and takes its result.")


def with_server_message(error: ModelError, *providers: Provider | None) -> str:
    """Add the server's own error text, without these providers' keys. The prompt must have held no customer data."""
    if not (message := " ".join(error.server_message.split())):
        return str(error)
    for key in filter(None, map(read_api_key, providers)):
        message = message.replace(key, "[the key]")
    return f"{error} The service said: {message[:_MAX_SERVER_MESSAGE]}"


@contextmanager
def _calling(provider: Provider | None, deployment: Deployment | None) -> Iterator[None]:
    """Use the stack's API keys, or with no stack this computer's, and add the server's own text to an error."""
    try:
        with deployment.api_key() if deployment else nullcontext():
            yield
    except ModelError as error:
        raise UserError(with_server_message(error, provider)) from None
