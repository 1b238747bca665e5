"""Fakes of Gemini, DeepSeek and OpenAI's Responses API, which are stricter than a plain OpenAI-compatible server."""

import json
from typing import ClassVar

from tests.support.model_servers import ModelServer
from tests.support.model_wire import OpenAI, Request, check_strict, require


class Gemini(OpenAI):
    """Gemini signs the first tool call of a turn, and rejects a history that lacks the signature."""

    _SIGNED: ClassVar = {"google": {"thought_signature": "c2lnbmVk"}}

    def read(self, path, headers, payload):
        request = super().read(path, headers, payload)
        for first, *_ in (turn["tool_calls"] for turn in request.body.get("messages", ()) if "tool_calls" in turn):
            require(first.get("extra_content") == self._SIGNED, "Function call is missing a thought_signature.")
        return request

    def says(self, request, says):
        response = super().says(request, says)
        for call in response["choices"][0]["message"].get("tool_calls", ())[:1]:
            call["extra_content"] = self._SIGNED
        return response


class DeepSeek(OpenAI):
    """DeepSeek has tool calls, but no structured output."""

    def read(self, path, headers, payload):
        request = super().read(path, headers, payload)
        require(not request.structured, "This response_format type is unavailable now")
        return request


class Responses(OpenAI):
    """OpenAI's own host with a reasoning model: tools need /v1/responses, and reasoning must be replayed intact."""

    _FIELDS = frozenset({"model", "input", "tools", "max_output_tokens", "store", "reasoning", "text"})

    def read(self, path, headers, payload):
        body = json.loads(payload)
        if path != "/v1/responses":
            require(not body.get("tools"), "Function tools are not supported here. Use /v1/responses.")
            return super().read(path, headers, payload)
        require(body.keys() <= self._FIELDS, f"Unknown parameters: {body.keys() - self._FIELDS}")
        require(
            all("name" in tool and "strict" in tool for tool in body["tools"]), "A tool needs a name, and is strict."
        )
        tools = {tool["name"]: tool["parameters"] for tool in body["tools"]}
        if output := body.get("text", {}).get("format"):
            require(output["type"] == "json_schema" and output["strict"], "Invalid text.format.")
            tools |= check_strict(output["name"], output["schema"])
        texts = tuple(self._texts(body["input"]))
        return Request(body["model"], body, dict(headers), tools, texts, structured=bool(output))

    def _texts(self, items):
        waiting, reasoned = set(), False
        for item in items:
            match item.get("type"):
                case "reasoning":
                    require(item.get("encrypted_content"), "Items are not persisted when `store` is false.", 404)
                    reasoned = True
                case "function_call":
                    require(reasoned or "id" not in item, "A call was provided without its required reasoning item.")
                    json.loads(item["arguments"])
                    waiting.add(item["call_id"])
                case "function_call_output":
                    require(item["call_id"] in waiting, "No tool call found for function call output.")
                    waiting.remove(item["call_id"])
                    yield item["output"]
                case _ if isinstance(item["content"], str):
                    yield item["content"]
                case _:
                    known = {"output_text"} if item["role"] == "assistant" else {"input_text", "input_image"}
                    require({part["type"] for part in item["content"]} <= known, "Invalid type of content.")
                    yield "".join(part.get("text", "") for part in item["content"])
        require(not waiting, "No tool output found for function call.")

    def says(self, request, says):
        chat = super().says(request, says)
        output = [{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2VhbGVk"}]
        if says.text:
            content = [{"type": "output_text", "text": says.text, "annotations": []}]
            output.append({"type": "message", "id": "msg_1", "role": "assistant", "content": content})
        for call in chat["choices"][0]["message"].get("tool_calls", ()):
            output.append(
                {"type": "function_call", "id": f"fc_{call['id']}", "call_id": call["id"], **call["function"]}
            )
        usage = {"input_tokens": chat["usage"]["prompt_tokens"], "output_tokens": chat["usage"]["completion_tokens"]}
        return {"status": "incomplete" if says.stop else "completed", "output": output, "usage": usage}


class GeminiServer(ModelServer):
    wire = Gemini


class DeepSeekServer(ModelServer):
    wire = DeepSeek


class ResponsesServer(ModelServer):
    wire = Responses
