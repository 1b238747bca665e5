"""Finds our own instructions in a reply, by comparing it with what the model was sent in this conversation.

Nothing here knows what the prompts say, so they can change freely. Only copied wording is found. A paraphrase or a
translation is left to the judge.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from replydesk.agent.drafting.checks.markdown import as_rendered, without_code
from replydesk.agent.drafting.overlap import split_statements
from replydesk.llm.messages import AssistantMessage, ChatMessage, SystemMessage, ToolSpec

RUN_WORDS = 9
"""This many words in a row are a copy. Fewer may be a phrase that the prompt told the model to say."""
OPENING_WORDS = 6
"""So are this many, if a sentence of ours and one of the reply both start with them."""
SENTENCE_WORDS = 4
"""So is a whole sentence of this many."""

# What `tagged` wraps is somebody else's text. No tag of ours can occur inside it, so this matches the innermost tags.
_MATERIAL = re.compile(r"^<(\w+)(?: [^<>\n]*)?>\n(?:(?!^<(?:source|email|message|thread)\b).)*?^</\1>$", re.S | re.M)
_TAG = re.compile(r"</?([a-z_]+)(?=[ >])")
_IDENTIFIER = re.compile(r"(?<![\w/.@=-])[a-z]+(?:_[a-z]+)+(?![\w/@]|\.\w)")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")

_Fingerprint = tuple[str, ...]


def leaked_instructions(
    text: str, messages: Sequence[ChatMessage], tools: Sequence[ToolSpec], sayable: Iterable[str]
) -> list[str]:
    """Return a problem if the reply copies from `messages` or `tools`.

    `sayable` has the texts that a reply may repeat even though they were sent among ours, such as the sources and the
    company's guidance.
    """
    said = _fingerprints(as_rendered(text)) | _tags(without_code(text))
    sayable = [each for each in sayable if each.strip()]
    copied = {each: said[each] for each in _our_fingerprints(messages, tools, sayable) if each in said}
    for allowed in sayable if copied else ():
        for each in _fingerprints(allowed) | _tags(allowed):
            copied.pop(each, None)
    if not copied:
        return []
    first = next(quote for each, quote in said.items() if each in copied)
    return [f"The reply has parts of the prompt, which are not for the customer: {first[:120]!r}."]


def _our_fingerprints(
    messages: Sequence[ChatMessage], tools: Sequence[ToolSpec], sayable: Sequence[str]
) -> set[_Fingerprint]:
    ours = set(_fingerprints("\n\n".join(each for tool in tools for each in tool_texts(tool))))
    models_own: set[_Fingerprint] = set()
    for message in messages:
        if isinstance(message, AssistantMessage):
            written = [message.text, *(each for call in message.calls for each in _strings(call.arguments))]
            models_own.update(_fingerprints("\n\n".join(written)))
            continue
        own_words = message.text if isinstance(message, SystemMessage) else _MATERIAL.sub(r"\n<\1>\n", message.text)
        # Cut these out, so that no run of words is half ours and half the company's.
        for each in sayable:
            own_words = own_words.replace(each, "\n\n") if len(each.split()) >= SENTENCE_WORDS else own_words
        # Advice on a repair quotes the model's draft, and that does not make the draft's words ours.
        ours |= (_fingerprints(own_words) | _tags(own_words)).keys() - models_own
    return ours


def tool_texts(tool: ToolSpec) -> list[str]:
    """Return all that the model is told about a tool."""
    return [tool.name, tool.description, *_strings(tool.parameters), *tool.parameters.get("properties", ())]


def _strings(value: object) -> Iterator[str]:
    """Yield the texts in a JSON value. A list of choices is one text, since it may be read out as a whole."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        for each in value.values():
            yield from _strings(each)
    elif isinstance(value, list):
        yield " ".join(text for each in value for text in _strings(each))


def _fingerprints(text: str) -> dict[_Fingerprint, str]:
    """Return everything by which a copy of the text would be recognised, each with the words that it stands for."""
    found: dict[_Fingerprint, str] = {}
    for paragraph in re.split(r"\n\s*\n", unicodedata.normalize("NFKC", text)):
        for sentence in (each for line in paragraph.split("\n") for each in split_statements(line)):
            words = _words(sentence)
            # A short sentence with a date, such as today's, is a fact and no instruction.
            if len(words) >= OPENING_WORDS or (len(words) >= SENTENCE_WORDS and not _DATE.search(sentence)):
                found.setdefault(("opening", *words[:OPENING_WORDS]), sentence)
        words = _words(paragraph)
        for at in range(len(words) - RUN_WORDS + 1):
            found.setdefault(("run", *words[at : at + RUN_WORDS]), " ".join(words[at : at + RUN_WORDS]))
    return found | {("identifier", name): name for name in _IDENTIFIER.findall(text)}


def _tags(text: str) -> dict[_Fingerprint, str]:
    return {("tag", name): f"<{name}>" for name in _TAG.findall(text)}


def _words(text: str) -> list[str]:
    """The words, whatever their case and punctuation."""
    return list(filter(None, (re.sub(r"[\W_]", "", word) for word in text.casefold().split())))
