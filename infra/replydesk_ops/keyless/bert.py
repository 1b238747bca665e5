"""A BERT or ELECTRA classifier's forward pass, in numpy.

The cross-encoders are published as safetensors, which would otherwise need torch. The file is mapped, not read,
so a model is ready at once and processes share its memory.
"""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from replydesk_ops.keyless.downloads import damaged

Floats = NDArray[np.float32]

_HEADS = 12


class Bert:
    def __init__(self, file: Path) -> None:
        try:
            self._weights = _mapped(file)
        except (ValueError, LookupError) as error:
            raise damaged(file) from error
        self._layers = sum(name.endswith("attention.self.query.weight") for name in self._weights)

    def logit(self, ids: Sequence[int], segments: Sequence[int]) -> float:
        states = self._embedded(ids, segments)
        for layer in range(self._layers):
            # The classifier reads only the first token, so the last layer computes no other.
            wanted = states[:1] if layer == self._layers - 1 else states
            states = self._layer(f"encoder.layer.{layer}", wanted, states)
        return float(self._head(states)[0, 0])

    def _head(self, first: Floats) -> Floats:
        if "pooler.dense.weight" in self._weights:
            return self._linear("classifier", np.tanh(self._linear("pooler.dense", first)))
        return self._linear("classifier.out_proj", _gelu(self._linear("classifier.dense", first)))

    def _embedded(self, ids: Sequence[int], segments: Sequence[int]) -> Floats:
        words = self._weights["embeddings.word_embeddings.weight"][list(ids)]
        words += self._weights["embeddings.position_embeddings.weight"][: len(ids)]
        words += self._weights["embeddings.token_type_embeddings.weight"][list(segments)]
        return self._normalised("embeddings.LayerNorm", words)

    def _layer(self, name: str, wanted: Floats, states: Floats) -> Floats:
        attended = self._linear(f"{name}.attention.output.dense", self._attention(name, wanted, states))
        middle = self._normalised(f"{name}.attention.output.LayerNorm", wanted + attended)
        widened = _gelu(self._linear(f"{name}.intermediate.dense", middle))
        return self._normalised(f"{name}.output.LayerNorm", middle + self._linear(f"{name}.output.dense", widened))

    def _attention(self, name: str, wanted: Floats, states: Floats) -> Floats:
        queries, keys, values = (
            self._linear(f"{name}.attention.self.{part}", source).reshape(len(source), _HEADS, -1).swapaxes(0, 1)
            for part, source in (("query", wanted), ("key", states), ("value", states))
        )
        shares = (queries * queries.shape[-1] ** -0.5) @ keys.swapaxes(1, 2)
        shares -= shares.max(axis=-1, keepdims=True)
        np.exp(shares, out=shares)
        mixed: Floats = (shares @ values) / shares.sum(axis=-1, keepdims=True)
        return mixed.swapaxes(0, 1).reshape(len(wanted), -1)

    def _linear(self, name: str, states: Floats) -> Floats:
        result = states @ self._weights[f"{name}.weight"].T
        result += self._weights[f"{name}.bias"]
        return result

    def _normalised(self, name: str, states: Floats) -> Floats:
        centred: Floats = states - states.mean(axis=-1, keepdims=True)
        centred /= np.sqrt(np.square(centred).mean(axis=-1, keepdims=True) + 1e-12)
        return centred * self._weights[f"{name}.weight"] + self._weights[f"{name}.bias"]


def _gelu(states: Floats) -> Floats:
    """The tanh approximation, in place: temporary arrays of this size cost as much as the arithmetic."""
    gate = np.square(states)
    gate *= 0.0356774
    gate += 0.7978846
    gate *= states
    np.tanh(gate, out=gate)
    gate += 1
    gate *= states
    gate *= 0.5
    return gate


def _mapped(file: Path) -> dict[str, Floats]:
    """A safetensors file is the length of a JSON header, the header, then the tensors' bytes."""
    content = np.asarray(np.memmap(file, np.uint8, "r"))
    start = 8 + int.from_bytes(content[:8].tobytes(), "little")
    weights = {}
    for name, tensor in json.loads(content[8:start].tobytes()).items():
        if tensor.get("dtype") == "F32":
            begin, end = tensor["data_offsets"]
            numbers = content[start + begin : start + end].view("<f4").reshape(tensor["shape"])
            weights[re.sub(r"^(bert|electra)\.", "", name)] = np.require(numbers, requirements=["ALIGNED"])
    return weights
