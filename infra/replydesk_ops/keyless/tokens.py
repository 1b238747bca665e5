"""Text as a keyless model reads it. Lambda has no `tokenizers`, so it is imported on first use."""

from pathlib import Path
from typing import TYPE_CHECKING

from replydesk_ops.keyless.downloads import damaged

if TYPE_CHECKING:
    from tokenizers import Encoding

MAX_TOKENS = 256
_MAX_CHARACTERS = 20 * MAX_TOKENS


class Tokenizer:
    def __init__(self, file: Path) -> None:
        import tokenizers

        try:
            recipe = tokenizers.Tokenizer.from_file(str(file))
        except Exception as error:  # the library raises nothing narrower
            raise damaged(file) from error
        recipe.padding = None
        recipe.truncation = tokenizers.Truncation(MAX_TOKENS)
        self._compiled = recipe.compile()

    def encode(self, *texts: str) -> "Encoding":
        """One text or a pair. A customer who types `[SEP]` has typed five characters, not a marker."""
        clean = [text[:_MAX_CHARACTERS].encode(errors="replace").decode() for text in texts]
        return self._compiled.encode(clean[0] if len(clean) == 1 else clean, encode_special_tokens=True)
