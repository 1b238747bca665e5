"""The wire formats of Bedrock and of OpenAI-compatible servers, and the rules that each enforces on a request."""

import json
import re
from dataclasses import dataclass
from itertools import count
from typing import ClassVar
from urllib.parse import unquote

_TOOL_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
_KINDS = {"suggest_answer": "suggestion", "route_email": "triage", "give_verdict": "judge", "grade_reply": "grade"}
_NOT_STRICT = {"default", "minimum", "maximum", "multipleOf", "minLength", "maxLength", "maxItems", "allOf", "oneOf"}


class InvalidRequest(Exception):
    def __init__(self, message, status=400):
        self.message, self.status = message, status


def require(condition, message, status=400):
    if not condition:
        raise InvalidRequest(message, status)


@dataclass(frozen=True)
class Request:
    model: str
    body: dict
    headers: dict
    tools: dict | None = None
    """Each tool's JSON schema by its name. None in a request for embeddings."""
    inputs: tuple[str, ...] = ()
    """The texts to embed, or the text of each message and tool result, the system prompt first."""
    dimensions: int = 0
    structured: bool = False
    """Whether it asks for structured output. That schema is then in `tools`, under its name."""

    @property
    def kind(self):
        if self.tools is None:
            return "embed"
        return next((kind for tool, kind in _KINDS.items() if tool in self.tools), "draft")

    @property
    def text(self):
        return "\n".join(self.inputs)


@dataclass(frozen=True)
class Says:
    """A scripted turn of the model. Each call is a tool's name and its arguments; a string is sent unchanged."""

    text: str = ""
    calls: tuple = ()
    stop: str | None = None
    """`length`, `filter`, or one of the service's own stop reasons."""

    def as_json(self, name):
        """The same turn as structured output, in which a call to `name` is its arguments as text."""
        values = (given if tool == name else {"name": tool, "arguments": given} for tool, given in self.calls)
        texts = (value if isinstance(value, str) else json.dumps(value) for value in values)
        return Says("\n".join(filter(None, [self.text, *texts])), stop=self.stop)


def _json(payload):
    try:
        body = json.loads(payload)
    except ValueError:
        raise InvalidRequest("Not JSON.") from None
    require(isinstance(body, dict), "Not a JSON object.")
    return body


def _tokens(text):
    return len(text) // 4 + 1


def _words(content):
    if isinstance(content, str):
        return content
    require({part["type"] for part in content} <= {"text", "image_url"}, "Invalid type of content.")
    return "".join(part.get("text", "") for part in content)


def _check_tool(name, schema):
    require(_TOOL_NAME.fullmatch(name), "Invalid tool name.")
    require(schema.get("type") == "object", "A tool's schema must be an object.")


def check_strict(name, schema):
    """Apply the rules of strict mode, OpenAI's and Bedrock's together. Return the schema by its name."""
    _check_tool(name, schema)
    _check_strict_part(schema)
    return {name: schema}


def _check_strict_part(schema):
    require("$ref" not in schema or len(schema) == 1, "$ref cannot have keywords.")
    require(schema.keys() & {"type", "anyOf", "$ref"}, "A schema must have a 'type' key.")
    require(not schema.keys() & _NOT_STRICT, f"Not permitted: {schema.keys() & _NOT_STRICT}")
    require(schema.get("enum") != [], "An enum must not be empty.")
    require(schema.get("type") != "array" or "items" in schema, "An array's schema is missing 'items'.")
    if schema.get("type") == "object":
        require(schema.get("additionalProperties") is False, "'additionalProperties' must be supplied and be false.")
        require(set(schema.get("required", ())) == set(schema["properties"]), "'required' must include every key.")
    named = (schema.get("properties", {}) | schema.get("$defs", {})).values()
    for part in (*named, *schema.get("anyOf", ()), *([schema["items"]] if "items" in schema else ())):
        _check_strict_part(part)


class OpenAI:
    PROVIDER, ROOT, CHAT, EMBEDDER = "openai", "/v1", "test-chat", "test-embedding"
    _CODES: ClassVar = {401: "invalid_api_key", 404: "model_not_found", 429: "rate_limit_exceeded"}
    _PARAMETERS = frozenset(
        {
            "model",
            "messages",
            "tools",
            "tool_choice",
            "stream",
            "max_tokens",
            "max_completion_tokens",
            "response_format",
        }
    )

    def __init__(self, key):
        self._key, self._ids = key, count(1)

    def read(self, path, headers, payload):
        require(path in ("/v1/chat/completions", "/v1/embeddings"), "Unknown URL.", 404)
        require(self._key is None or headers.get("Authorization") == f"Bearer {self._key}", "Incorrect API key.", 401)
        body = _json(payload)
        require(body.get("model"), "You must provide a model parameter.")
        if path.endswith("embeddings"):
            texts = [body["input"]] if isinstance(body.get("input"), str) else body.get("input")
            require(texts and len(texts) <= 2048 and all(texts), "'$.input' is invalid.")
            require(all(len(text.encode()) <= 8192 * 3 for text in texts), "The maximum context length is 8192 tokens.")
            return Request(body["model"], body, dict(headers), inputs=tuple(texts), dimensions=512)
        require(body.keys() <= self._PARAMETERS, f"Unsupported parameters: {body.keys() - self._PARAMETERS}")
        require(not body.get("stream"), "This server does not stream.")
        tools = {tool["function"]["name"]: tool["function"]["parameters"] for tool in body.get("tools") or ()}
        for name, schema in tools.items():
            _check_tool(name, schema)
        self._check_history(body.get("messages"))
        texts = tuple(_words(message.get("content") or "") for message in body["messages"])
        if output := body.get("response_format"):
            require(output["type"] == "json_schema" and output["json_schema"]["strict"], "Invalid response_format.")
            tools |= check_strict(output["json_schema"]["name"], output["json_schema"]["schema"])
        return Request(body["model"], body, dict(headers), tools, texts, structured=bool(output))

    def _check_history(self, messages):
        require(messages, "'messages' must not be empty.")
        waiting = set()
        for message in messages:
            require(message["role"] in ("system", "developer", "user", "assistant", "tool"), "Invalid role.")
            kinds = str | list if message["role"] == "user" else str
            require(isinstance(message.get("content"), kinds) or message.get("tool_calls"), "Content must be a string.")
            if message["role"] == "tool":
                require(message.get("tool_call_id") in waiting, "A tool message must answer a tool call.")
                waiting.remove(message["tool_call_id"])
                continue
            require(not waiting, "Each tool call must be followed by a tool message.")
            for call in message.get("tool_calls") or ():
                _json(call["function"]["arguments"])
                waiting.add(call["id"])
        require(not waiting, "Each tool call must be followed by a tool message.")

    def says(self, request, says):
        calls = [
            {
                "id": f"call_{next(self._ids)}",
                "type": "function",
                "function": {"name": name, "arguments": given if isinstance(given, str) else json.dumps(given)},
            }
            for name, given in says.calls
        ]
        message = {"role": "assistant", "content": says.text or None, **({"tool_calls": calls} if calls else {})}
        stop = {None: "tool_calls" if calls else "stop", "filter": "content_filter"}.get(says.stop, says.stop)
        used, made = _tokens(request.text), _tokens(json.dumps(message))
        return {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "created": 0,
            "model": request.model,
            "choices": [{"index": 0, "message": message, "finish_reason": stop}],
            "usage": {"prompt_tokens": used, "completion_tokens": made, "total_tokens": used + made},
        }

    def vectors(self, request, vectors):
        rows = [{"object": "embedding", "index": index, "embedding": vector} for index, vector in enumerate(vectors)]
        used = _tokens(request.text)
        return {"object": "list", "data": rows, "usage": {"prompt_tokens": used, "total_tokens": used}}

    def error(self, status, code, message):
        return status, {}, {"error": {"message": message, "type": "error", "code": code or self._CODES.get(status)}}


class Bedrock:
    """Like a current Claude model, this rejects a temperature, a forced tool, and any change to its thinking blocks."""

    PROVIDER, ROOT = "bedrock", ""
    CHAT, EMBEDDER = "global.anthropic.claude-haiku-5-5", "amazon.titan-embed-text-v2:0"
    _NO_STRUCTURED_OUTPUT = re.compile(r"amazon\.nova|claude-3|claude-sonnet-5")
    _THINKING: ClassVar = {"reasoningContent": {"reasoningText": {"text": "", "signature": "c2lnbmVk"}}}
    _CODES: ClassVar = {
        400: "ValidationException",
        403: "AccessDeniedException",
        404: "ResourceNotFoundException",
        408: "ModelTimeoutException",
        429: "ThrottlingException",
        503: "ServiceUnavailableException",
    }

    def __init__(self, _key):
        self._ids = count(1)

    def read(self, path, headers, payload):
        match = re.fullmatch(r"/model/([^/]+)/(converse|invoke)", path)
        require(match, "Unknown operation.", 404)
        require("/bedrock/aws4_request" in headers.get("Authorization", ""), "Missing authentication token.", 403)
        model, body = unquote(match[1]), _json(payload)
        if match[2] == "invoke":
            text, size = body.get("inputText"), body.get("dimensions", 1024)
            require(body.keys() <= {"inputText", "dimensions", "normalize", "embeddingTypes"}, "Malformed input.")
            require(isinstance(text, str) and 0 < len(text.encode()) <= 8192 * 3, "inputText has a bad length.")
            require(size in (256, 512, 1024), "Bad dimensions.")
            return Request(model, body, dict(headers), inputs=(text,), dimensions=size)
        require(not model.startswith("anthropic."), "On-demand throughput isn't supported. Use an inference profile.")
        require(body.get("inferenceConfig", {}).keys() <= {"maxTokens"}, "This model takes no sampling parameters.")
        config = body.get("toolConfig", {})
        require("auto" in config.get("toolChoice", {"auto": {}}), "This model does not support a forced tool.")
        specs = [tool["toolSpec"] for tool in config.get("tools", ())]
        for spec in specs:
            _check_tool(spec["name"], spec["inputSchema"]["json"])
        system = body.get("system", [])
        points = sum("cachePoint" in block for block in system + [b for m in body["messages"] for b in m["content"]])
        require(points <= 4, "A maximum of 4 blocks with cache_control may be provided.")
        texts = [block["text"] for block in system if "text" in block] + self._history(body["messages"], bool(specs))
        require(all(text.strip() for text in texts), "A text field is blank.")
        tools = {spec["name"]: spec["inputSchema"]["json"] for spec in specs}
        if output := body.get("outputConfig"):
            require(not self._NO_STRUCTURED_OUTPUT.search(model), "This model doesn't support the outputConfig field.")
            require(output["textFormat"]["type"] == "json_schema", "Invalid textFormat.")
            definition = output["textFormat"]["structure"]["jsonSchema"]
            tools |= check_strict(definition["name"], _json(definition["schema"]))
        return Request(model, body, dict(headers), tools, tuple(texts), structured=bool(output))

    def _history(self, messages, has_tools):
        roles = [message["role"] for message in messages]
        require(
            roles == ["user", "assistant"] * (len(roles) // 2) + ["user"], "Roles must alternate, user first and last."
        )
        texts, waiting = [], set()
        for message in messages:
            blocks = message["content"]
            require(blocks, "A message has no content.")
            require(message["role"] == "user" or blocks[0] == self._THINKING, "Thinking blocks cannot be modified.")
            results = [block["toolResult"] for block in blocks if "toolResult" in block]
            require({result["toolUseId"] for result in results} == waiting, "Each toolUse needs its toolResult next.")
            waiting = {block["toolUse"]["toolUseId"] for block in blocks if "toolUse" in block}
            require(has_tools or not waiting, "toolConfig must be defined when using toolUse blocks.")
            parts = blocks + [part for result in results for part in result["content"]]
            texts += [part["text"] for part in parts if "text" in part]
        return texts

    def says(self, request, says):
        blocks = [self._THINKING, *([{"text": says.text}] if says.text else [])]
        for name, given in says.calls:
            blocks.append({"toolUse": {"toolUseId": f"tooluse_{next(self._ids)}", "name": name, "input": given}})
        reply_flags = {
            None: "tool_use" if says.calls else "end_turn",
            "length": "max_tokens",
            "filter": "content_filtered",
        }
        used, made = _tokens(request.text), _tokens(json.dumps(blocks))
        return {
            "output": {"message": {"role": "assistant", "content": blocks}},
            "stopReason": reply_flags.get(says.stop, says.stop),
            "usage": {"inputTokens": used, "outputTokens": made, "totalTokens": used + made},
            "metrics": {"latencyMs": 1},
        }

    def vectors(self, request, vectors):
        return {"embedding": vectors[0] if vectors else None, "inputTextTokenCount": _tokens(request.text)}

    def error(self, status, code, message):
        kind = code or self._CODES.get(status, "InternalServerException")
        return status, {"x-amzn-ErrorType": kind}, {"message": message}
