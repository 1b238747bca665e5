"""The model presets that `replydesk init --model` can write into a new replydesk.toml."""

import re
from typing import NamedTuple

from replydesk.llm.catalogue import OPENAI_CHAT, OPENAI_EMBEDDER

_OLLAMA = 'provider = "openai"\nbase_url = "http://localhost:11434/v1"'
_OLLAMA_CHAT, _OLLAMA_EMBEDDER = "gpt-oss:20b", "nomic-embed-text"
_MODEL_COMMENT = re.compile(r"^# With no \[model\].*\n(#.*\n)*", re.MULTILINE)


class ModelPreset(NamedTuple):
    """The TOML for the [model] and [embedding] tables, and what the user must set up before they work."""

    model: str
    embedding: str
    needs: str

    def insert_into(self, sample: str) -> str:
        """Return the sample settings file, with its comment on choosing a model replaced by this preset's tables."""
        return _MODEL_COMMENT.sub(f"# {self.needs}\n[model]\n{self.model}\n\n[embedding]\n{self.embedding}\n", sample)


MODEL_PRESETS = {
    "bedrock": ModelPreset(
        'provider = "bedrock"',
        'provider = "bedrock"',
        "Set AWS_PROFILE and AWS_DEFAULT_REGION, and submit Anthropic's use-case form in the Bedrock console.",
    ),
    "openai": ModelPreset(
        f'provider = "openai"\nname = "{OPENAI_CHAT}"',
        f'provider = "openai"\nname = "{OPENAI_EMBEDDER}"',
        "Set OPENAI_API_KEY.",
    ),
    "ollama": ModelPreset(
        f'{_OLLAMA}\nname = "{_OLLAMA_CHAT}"',
        f'{_OLLAMA}\nname = "{_OLLAMA_EMBEDDER}"',
        f"Start Ollama with OLLAMA_CONTEXT_LENGTH=32768, and `ollama pull` {_OLLAMA_CHAT} and {_OLLAMA_EMBEDDER}.",
    ),
}
