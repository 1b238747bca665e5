"""The keyless embedder: all-MiniLM-L6-v2 in ONNX, loaded once a process."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replydesk.domain.settings import Settings
from replydesk.domain.spending import spend
from replydesk.knowledge.embedder import Embedder
from replydesk_ops.keyless.downloads import EMBEDDER, RERANKER, damaged, has_judge
from replydesk_ops.keyless.tokens import Tokenizer


def fetch_models(settings: Settings) -> None:
    """Download what these settings need now, so that being offline fails a command rather than a step."""
    if settings.embedding is None or settings.model is None:
        EMBEDDER.fetch()
        RERANKER.fetch()
    if settings.model is None:
        has_judge()


@cache
def _load() -> tuple[Any, Tokenizer]:
    import onnxruntime

    network, vocabulary = EMBEDDER.fetch()
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    # One text to a core. Threads that share a text wait for each other, and starve the local stack as they do.
    options.intra_op_num_threads = 1
    try:
        session = onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # the runtime's errors share no other base
        raise damaged(network) from error
    return session, Tokenizer(vocabulary)


def embed(text: str) -> NDArray[np.float32]:
    spend(EMBEDDER.name)
    return _embedded(text)


@lru_cache(maxsize=4096)
def _embedded(text: str) -> NDArray[np.float32]:
    """A vector of length one. Texts go singly: on a CPU a padded batch is no faster."""
    session, tokenizer = _load()
    ids = np.array([tokenizer.encode(text).ids], np.int64)
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    vector: NDArray[np.float32] = session.run(None, inputs)[0][0].mean(axis=0)
    vector /= np.linalg.norm(vector)
    vector.flags.writeable = False
    return vector


class MiniLM(Embedder):
    model_name: str = EMBEDDER.name
    embed_batch_size: int = 32

    def _get_text_embedding(self, text: str) -> list[float]:
        return list(embed(text).tolist())

    def _get_text_embeddings(self, texts: list[str]) -> list[list[float]]:
        _load()
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as cores:
            return [vector.tolist() for vector in cores.map(_embedded, texts)]
