"""Runs a BERT or ELECTRA classifier's forward pass in numpy.

The cross-encoders are published as safetensors, which would otherwise need torch. The file is memory-mapped, so a model
loads immediately and processes share its memory.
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
            self._weights = _map_weights(file)
        except (ValueError, LookupError) as error:
            raise damaged(file) from error
        self._layers = sum(name.endswith("attention.self.query.weight") for name in self._weights)

    def logit(self, ids: Sequence[int], segments: Sequence[int]) -> float:
        states = self._embed(ids, segments)
        for layer in range(self._layers):
            # The classifier reads only the first token, so the last layer is computed for that token alone.
            query_states = states[:1] if layer == self._layers - 1 else states
            states = self._layer(f"encoder.layer.{layer}", query_states, states)
        return float(self._head(states)[0, 0])

    def _head(self, first: Floats) -> Floats:
        """Apply the classification head. BERT's has a pooler, and ELECTRA's does not."""
        if "pooler.dense.weight" in self._weights:
            return self._linear("classifier", np.tanh(self._linear("pooler.dense", first)))
        return self._linear("classifier.out_proj", _gelu(self._linear("classifier.dense", first)))

    def _embed(self, ids: Sequence[int], segments: Sequence[int]) -> Floats:
        words = self._weights["embeddings.word_embeddings.weight"][list(ids)]
        words += self._weights["embeddings.position_embeddings.weight"][: len(ids)]
        words += self._weights["embeddings.token_type_embeddings.weight"][list(segments)]
        return self._layer_norm("embeddings.LayerNorm", words)

    def _layer(self, name: str, query_states: Floats, states: Floats) -> Floats:
        attended = self._linear(f"{name}.attention.output.dense", self._attention(name, query_states, states))
        middle = self._layer_norm(f"{name}.attention.output.LayerNorm", query_states + attended)
        widened = _gelu(self._linear(f"{name}.intermediate.dense", middle))
        return self._layer_norm(f"{name}.output.LayerNorm", middle + self._linear(f"{name}.output.dense", widened))

    def _attention(self, name: str, query_states: Floats, states: Floats) -> Floats:
        queries, keys, values = (
            self._linear(f"{name}.attention.self.{part}", source).reshape(len(source), _HEADS, -1).swapaxes(0, 1)
            for part, source in (("query", query_states), ("key", states), ("value", states))
        )
        scores = (queries * queries.shape[-1] ** -0.5) @ keys.swapaxes(1, 2)
        scores -= scores.max(axis=-1, keepdims=True)
        np.exp(scores, out=scores)
        mixed: Floats = (scores @ values) / scores.sum(axis=-1, keepdims=True)
        return mixed.swapaxes(0, 1).reshape(len(query_states), -1)

    def _linear(self, name: str, states: Floats) -> Floats:
        result = states @ self._weights[f"{name}.weight"].T
        result += self._weights[f"{name}.bias"]
        return result

    def _layer_norm(self, name: str, states: Floats) -> Floats:
        centred: Floats = states - states.mean(axis=-1, keepdims=True)
        centred /= np.sqrt(np.square(centred).mean(axis=-1, keepdims=True) + 1e-12)
        return centred * self._weights[f"{name}.weight"] + self._weights[f"{name}.bias"]


def _gelu(states: Floats) -> Floats:
    """GELU's tanh approximation. It reuses one buffer, because temporary arrays cost as much as the arithmetic."""
    gate = np.square(states)
    gate *= 0.0356774
    gate += 0.7978846
    gate *= states
    np.tanh(gate, out=gate)
    gate += 1
    gate *= states
    gate *= 0.5
    return gate


def _map_weights(file: Path) -> dict[str, Floats]:
    """Memory-map a safetensors file, which holds the length of a JSON header, the header, and the tensors' bytes."""
    content = np.asarray(np.memmap(file, np.uint8, "r"))
    start = 8 + int.from_bytes(content[:8].tobytes(), "little")
    weights = {}
    for name, tensor in json.loads(content[8:start].tobytes()).items():
        if tensor.get("dtype") == "F32":
            begin, end = tensor["data_offsets"]
            numbers = content[start + begin : start + end].view("<f4").reshape(tensor["shape"])
            # BLAS needs aligned numbers, which can mean a copy. Only a few rows of the large word table are ever read.
            usable = numbers if "word_embeddings" in name else np.require(numbers, requirements=["ALIGNED"])
            weights[re.sub(r"^(bert|electra)\.", "", name)] = usable
    return weights
