"""The embedder that needs no API key: all-MiniLM-L6-v2 on ONNX Runtime, loaded once in each process."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replydesk.domain.settings import Settings
from replydesk.domain.usage import record_tokens
from replydesk.knowledge.embedder import Embedder, Vector
from replydesk_ops.keyless.downloads import EMBEDDER, RERANKER, damaged, has_judge
from replydesk_ops.keyless.tokens import Tokenizer


def fetch_models(settings: Settings) -> None:
    """Downloads the local models that these settings need, so that being offline fails the command and not a step."""
    if settings.embedding is None or settings.model is None:
        EMBEDDER.fetch()
        RERANKER.fetch()
    if settings.model is None:
        has_judge()


@cache
def _load_model() -> tuple[Any, Tokenizer]:
    import onnxruntime

    network, vocabulary = EMBEDDER.fetch()
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    # Give each text one core. Threads that share a text wait for each other, and starve the local stack meanwhile.
    options.intra_op_num_threads = 1
    try:
        session = onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors have no other common base class.
        raise damaged(network) from error
    return session, Tokenizer(vocabulary)


def embed(text: str) -> NDArray[np.float32]:
    """Returns the text's unit vector, and records the call in the current step's usage."""
    record_tokens(EMBEDDER.name)
    return _embed_cached(text)


@lru_cache(maxsize=4096)
def _embed_cached(text: str) -> NDArray[np.float32]:
    """Returns the text's unit vector. Texts are embedded one by one, because on a CPU a padded batch is no faster."""
    session, tokenizer = _load_model()
    ids = np.array([tokenizer.encode(text).ids], np.int64)
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    vector: NDArray[np.float32] = session.run(None, inputs)[0][0].mean(axis=0)
    vector /= np.linalg.norm(vector)
    vector.flags.writeable = False
    return vector


class MiniLM(Embedder):
    model_name = EMBEDDER.name

    def get_query_embedding(self, query: str) -> Vector:
        return list(embed(query).tolist())

    def _embed(self, texts: list[str]) -> list[Vector]:
        _load_model()
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as cores:
            return [vector.tolist() for vector in cores.map(_embed_cached, texts)]
