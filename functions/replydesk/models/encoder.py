"""A tokenizer and an ONNX network, run together.

Lambda has neither library, so they are imported only when a keyless model is first used.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

MAX_TOKENS = 256
_MAX_CHARACTERS = 20 * MAX_TOKENS


class Encoder:
    def __init__(self, network: Path | bytes, tokenizer: Path, weights: Mapping[str, Floats] | None = None) -> None:
        import onnxruntime
        import tokenizers

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        # Idle threads would otherwise spin, and starve the local stack on a small machine.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])
        reader = tokenizers.Tokenizer.from_file(str(tokenizer))
        reader.padding = None
        reader.truncation = tokenizers.Truncation(MAX_TOKENS)
        self._tokenizer = reader.compile()
        self.tokens = 0

    def run(self, *texts: str) -> Floats:
        """The network's output for a text or a pair. On a CPU, padded batches are no faster than this."""
        clean: Sequence[str] = [text[:_MAX_CHARACTERS].encode(errors="replace").decode() for text in texts]
        encoding = self._tokenizer.encode(clean[0] if len(clean) == 1 else clean, encode_special_tokens=True)
        self.tokens += len(encoding)
        inputs = {
            "input_ids": encoding.ids,
            "attention_mask": encoding.attention_mask,
            "token_type_ids": encoding.type_ids,
        }
        feed = {each.name: np.array([inputs[each.name]], np.int64) for each in self._session.get_inputs()}
        output: Floats = self._session.run(None, feed)[0][0]
        return output
