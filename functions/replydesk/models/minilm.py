"""The keyless embedder: all-MiniLM-L6-v2 in ONNX, loaded once a process."""

from functools import cache

import numpy as np
from llama_index.core.base.embeddings.base import BaseEmbedding

from replydesk.models.downloads import EMBEDDER
from replydesk.models.encoder import Encoder, Floats
from replydesk.settings import Settings


def fetch_models(settings: Settings) -> None:
    """Download what these settings need now, so that being offline fails a command rather than a step."""
    if settings.embedding is None or settings.model is None:
        EMBEDDER.fetch()


@cache
def _encoder() -> Encoder:
    return Encoder(*EMBEDDER.fetch())


def embed(text: str) -> Floats:
    """A vector of length one."""
    mean: Floats = _encoder().run(text).mean(axis=0)
    return mean / np.linalg.norm(mean)


class MiniLM(BaseEmbedding):
    model_name: str = EMBEDDER.name

    def _get_text_embedding(self, text: str) -> list[float]:
        return list(embed(text).tolist())

    def _get_query_embedding(self, query: str) -> list[float]:
        return self._get_text_embedding(query)

    async def _aget_query_embedding(self, query: str) -> list[float]:
        return self._get_text_embedding(query)
