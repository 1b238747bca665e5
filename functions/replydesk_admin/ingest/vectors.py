"""Embeds a build's texts, and caches the vectors in SQLite so that the next build embeds only what has changed.

Each batch is cached as it arrives, so a build that is interrupted or throttled loses nothing that was paid for.
"""

import hashlib
import sqlite3
import time
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from replydesk.domain.backports import batched
from replydesk.domain.deadline import Deadline
from replydesk.domain.errors import PermanentError, TransientError, UserError
from replydesk.domain.settings import Provider
from replydesk.knowledge.embedder import Embedder
from replydesk.llm.providers.errors import Throttled
from replydesk.store.vectors import VectorRow
from replydesk_admin.ingest.checkpoints import Checkpoint, EmbeddingUnfinished
from replydesk_admin.progress import Progress

_FORMAT = 1
_BATCH = 32
_SAVE_SECONDS = 20
"""How often vectors are saved to the checkpoint. A function that is killed loses at most this much work."""
_PAUSES = (0.5, 2.0)
# Quotas are per minute, so the pauses after a throttle add up to just over two minutes.
_THROTTLED_PAUSES = (0.5, 2.0, 5.0, 10.0, 15.0, 30.0, 30.0, 30.0)


class CachingEmbedder:
    """An embedder with a cache, retries and a progress bar."""

    def __init__(
        self,
        embedder: Embedder,
        provider: Provider | None,
        cache: Path,
        progress: Progress,
        checkpoint: Checkpoint | None = None,
    ) -> None:
        self._embedder, self._progress, self._checkpoint = embedder, progress, checkpoint
        self.model = self._embedder.model_name
        self.embedded = 0
        """How many texts were not in the cache."""
        # Two servers may use one name for different models, so the cache file's name depends on the server too.
        origin = f"{provider.provider} {provider.base_url}" if provider else "local"
        if provider and provider.extra:
            origin += f" {provider.extra}"
        self._file = cache / f"vectors-{_FORMAT}-{_digest(f'{origin} {self.model}').hex()[:16]}.sqlite"

    def embed(self, texts: Sequence[str], description: str) -> NDArray[np.float32]:
        """Returns a vector for each text. Raises EmbeddingUnfinished if the checkpoint's deadline passes first."""
        self._file.parent.mkdir(parents=True, exist_ok=True)
        try:
            vectors = self._cached_or_embedded(texts, description)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
                raise  # The disk has failed, not the cache, so keep the vectors that were paid for.
            vectors = []
        if len({len(vector) for vector in vectors}) != 1:
            # The cache is damaged, or the server has changed its model. Discard the cache and embed again.
            self._file.unlink(missing_ok=True)
            if self._checkpoint and vectors:
                self._checkpoint.vectors.clear(self._checkpoint.task)
            vectors = self._cached_or_embedded(texts, description)
        return np.frombuffer(b"".join(vectors), "<f4").reshape(len(texts), -1)

    def _cached_or_embedded(self, texts: Sequence[str], description: str) -> list[bytes]:
        with closing(sqlite3.connect(self._file, timeout=60)) as cache:
            cache.execute("CREATE TABLE IF NOT EXISTS vectors (digest BLOB PRIMARY KEY, vector BLOB NOT NULL)")
            if self._checkpoint:
                _write_cache(cache, self._checkpoint.vectors.load(self._checkpoint.task, self._file.stem))
            known = {text: row[0] for text in set(texts) if (row := _read_cache(cache, text))}
            missing = [text for text in dict.fromkeys(texts) if text not in known]
            known |= self._embed_and_cache(missing, cache, description)
        return [known[text] for text in texts]

    def _embed_and_cache(self, texts: list[str], cache: sqlite3.Connection, description: str) -> dict[str, bytes]:
        # If the embedder takes one text per call, retrying a batch would spend quota on texts that already succeeded.
        size = _BATCH if self._embedder.embed_batch_size > 1 else 1
        batches = [list(batch) for batch in batched(texts, size)]
        done: dict[str, bytes] = {}
        unsaved: list[VectorRow] = []
        next_save = Deadline(_SAVE_SECONDS)
        try:
            for batch in self._progress.progress(batches, description, len(batches)):
                # The first batch always runs, so that every attempt gets further than the last.
                if done and self._checkpoint and self._checkpoint.deadline.has_passed():
                    raise EmbeddingUnfinished(len(texts) - len(done))
                done.update(zip(batch, self._embed_with_retries(batch), strict=True))
                _write_cache(cache, rows := [(_digest(text), done[text]) for text in batch])
                self.embedded += len(batch)
                unsaved += rows
                if next_save.has_passed():
                    self._save_checkpoint(unsaved)
                    unsaved, next_save = [], Deadline(_SAVE_SECONDS)
        finally:
            self._save_checkpoint(unsaved)
        return done

    def _save_checkpoint(self, rows: list[VectorRow]) -> None:
        if self._checkpoint and rows:
            self._checkpoint.vectors.save(self._checkpoint.task, self._file.stem, rows)

    def _embed_with_retries(self, texts: list[str], attempt: int = 0) -> list[bytes]:
        try:
            return [np.array(vector, "<f4").tobytes() for vector in self._embedder.get_text_embedding_batch(texts)]
        except (TransientError, PermanentError) as error:
            pauses = _THROTTLED_PAUSES if isinstance(error, Throttled) else _PAUSES
            if isinstance(error, PermanentError) or attempt >= len(pauses):
                raise UserError(
                    f"Could not embed the documents: {str(error).rstrip('.')}. "
                    "Check [embedding] in replydesk.toml and run this again; what was embedded is kept."
                ) from error
        time.sleep(pauses[attempt])
        return self._embed_with_retries(texts, attempt + 1)


def _write_cache(cache: sqlite3.Connection, rows: Iterable[VectorRow]) -> None:
    with cache:
        cache.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)


def _read_cache(cache: sqlite3.Connection, text: str) -> tuple[bytes] | None:
    row: tuple[bytes] | None = cache.execute("SELECT vector FROM vectors WHERE digest = ?", [_digest(text)]).fetchone()
    return row


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="replace")).digest()
