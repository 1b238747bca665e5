"""The interface of an embedding model. It imports no library, since the draft step embeds queries too."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from replydesk.domain.backports import batched

Vector = list[float]


class Embedder(ABC):
    """Turns texts into vectors. Queries are embedded in the same way as passages."""

    model_name: str
    embed_batch_size = 32
    """The most texts that one call to `_embed` is given."""

    @abstractmethod
    def _embed(self, texts: list[str]) -> list[Vector]:
        """Returns a vector for each text."""

    def get_query_embedding(self, query: str) -> Vector:
        return self._embed([query])[0]

    def get_text_embedding_batch(self, texts: Sequence[str]) -> list[Vector]:
        return [vector for batch in batched(texts, self.embed_batch_size) for vector in self._embed(list(batch))]
