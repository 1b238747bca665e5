"""Calls the hosted embedding model that the settings name, on Bedrock or on an OpenAI-compatible server.

The retrieve step imports this module, and its package has no `openai` SDK, so that API is called through httpx.
"""

import json
import math
from abc import abstractmethod
from typing import Any

from replydesk.domain.settings import Provider
from replydesk.domain.usage import record_tokens
from replydesk.knowledge.embedder import Embedder, Vector
from replydesk.llm.catalogue import embedding_model_name
from replydesk.llm.providers import bedrock, errors, http, openai_access

# Titan and OpenAI refuse more than about 8,192 tokens. A token is at least one byte, in any script.
MAX_BYTES = 8000


def make_embedder(provider: Provider) -> Embedder:
    return TitanEmbedding(provider) if provider.provider == "bedrock" else OpenAIEmbedding(provider)


class HostedEmbedding(Embedder):
    """Cuts each text to a size that the service accepts, and rejects vectors that would corrupt an index."""

    def __init__(self, provider: Provider) -> None:
        self.provider, self.model_name = provider, embedding_model_name(provider)
        self._dimensions = 0

    @abstractmethod
    def _request(self, texts: list[str]) -> tuple[list[Any], int]:
        """Makes one call to the service, and returns the unchecked vector for each text and the tokens used."""

    def _embed(self, texts: list[str]) -> list[Vector]:
        # Titan and OpenAI also refuse an empty text.
        fitted = [text.encode(errors="ignore")[:MAX_BYTES].decode(errors="ignore").strip() or "." for text in texts]
        with http.exchange(self.model_name, self.provider.timeout):
            found, tokens = self._request(fitted)
            vectors = [[float(number) for number in vector] for vector in found if isinstance(vector, list)]
        record_tokens(self.model_name, tokens)
        self._check(vectors, len(texts))
        return vectors

    def _check(self, vectors: list[Vector], expected: int) -> None:
        if len(vectors) != expected:
            raise errors.bad_response(self.model_name, f"{len(vectors)} vectors for {expected} texts")
        if not all(any(vector) and all(map(math.isfinite, vector)) for vector in vectors):
            raise errors.bad_response(self.model_name, "a vector that is empty, zero or not a number")
        dimensions = self._dimensions or len(vectors[0])
        if any(len(vector) != dimensions for vector in vectors):
            raise errors.bad_response(self.model_name, "vectors of different lengths")
        self._dimensions = dimensions


class TitanEmbedding(HostedEmbedding):
    """Amazon Titan on Bedrock, which takes one text in each call."""

    embed_batch_size = 1
    _client: Any = None

    def _request(self, texts: list[str]) -> tuple[list[Any], int]:
        (text,) = texts
        self._client = self._client or bedrock.make_client(self.provider, self.model_name)
        with bedrock.translate_errors(self.model_name):
            response = self._client.invoke_model(
                modelId=self.model_name,
                body=json.dumps({"inputText": text} | self.provider.extra),
                contentType="application/json",
                accept="application/json",
            )
            body = json.loads(response["body"].read())
        return [body["embedding"]], int(body.get("inputTextTokenCount") or 0)


class OpenAIEmbedding(HostedEmbedding):
    def _request(self, texts: list[str]) -> tuple[list[Any], int]:
        response = http.client().post(
            f"{openai_access.base_url(self.provider, self.model_name)}/embeddings",
            headers={"Authorization": f"Bearer {openai_access.checked_api_key(self.provider, self.model_name)}"},
            json={"model": self.model_name, "input": texts, "encoding_format": "float"} | self.provider.extra,
        )
        if not response.is_success:
            raise errors.for_response(self.model_name, response.status_code, response.text)
        body = response.json()
        rows = sorted(body["data"], key=lambda row: row.get("index") or 0)
        return [row["embedding"] for row in rows], int((body.get("usage") or {}).get("prompt_tokens") or 0)
