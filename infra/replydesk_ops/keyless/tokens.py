"""Tokenizes text for the keyless models."""

from pathlib import Path
from typing import TYPE_CHECKING

from replydesk.domain.text import without_surrogates
from replydesk_ops.keyless.downloads import damaged

if TYPE_CHECKING:
    from tokenizers import Encoding

MAX_TOKENS = 256
_MAX_CHARACTERS = 20 * MAX_TOKENS


class Tokenizer:
    def __init__(self, file: Path) -> None:
        import tokenizers

        try:
            tokenizer = tokenizers.Tokenizer.from_file(str(file))
        except Exception as error:  # the library raises nothing narrower
            raise damaged(file) from error
        tokenizer.padding = None
        tokenizer.truncation = tokenizers.Truncation(MAX_TOKENS)
        self._compiled = tokenizer.compile()

    def encode(self, *texts: str) -> "Encoding":
        """Encode one text or a pair. If a customer types `[SEP]`, it is ordinary text and not a special token."""
        clean = [without_surrogates(text[:_MAX_CHARACTERS]) for text in texts]
        return self._compiled.encode(clean[0] if len(clean) == 1 else clean, encode_special_tokens=True)
