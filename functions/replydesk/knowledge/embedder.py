"""What search needs of an embedder: LlamaIndex's interface, with one method to fill in."""

from llama_index.core.base.embeddings.base import BaseEmbedding


class Embedder(BaseEmbedding):
    """A subclass gives `_get_text_embedding`. A query is embedded as any other text is."""

    def _get_query_embedding(self, query: str) -> list[float]:
        return self._get_text_embedding(query)

    async def _aget_query_embedding(self, query: str) -> list[float]:
        return self._get_text_embedding(query)
