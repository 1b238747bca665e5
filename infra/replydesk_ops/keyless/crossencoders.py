"""The keyless models that read a question and a text together. Both give a logit, where 0 is even odds."""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from typing import Any

from replydesk.domain.spending import spend
from replydesk_ops.keyless.bert import Bert
from replydesk_ops.keyless.downloads import JUDGE, RERANKER, ModelFiles
from replydesk_ops.keyless.tokens import Tokenizer

Pair = tuple[str, str]


def relevance(pairs: Iterable[Pair]) -> list[float]:
    """Whether each text is about what its question asks. Learnt from web searches (MS MARCO)."""
    return _logits(RERANKER, list(pairs))


def answerhood(pairs: Iterable[Pair]) -> list[float]:
    """Whether each text holds its question's answer. Learnt from sentences that do and near misses (QNLI)."""
    return _logits(JUDGE, list(pairs))


def _logits(model: ModelFiles, pairs: list[Pair]) -> list[float]:
    if not pairs:
        return []
    _load(model)
    spend(model.name)
    # One pair to a core. BLAS's own threads spin as they wait for each other, which crawls on a busy machine.
    with _blas().limit(limits=1), ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as cores:
        return list(cores.map(lambda pair: _logit(model, *pair), pairs))


@lru_cache(maxsize=4096)
def _logit(model: ModelFiles, question: str, text: str) -> float:
    network, tokenizer = _load(model)
    encoding = tokenizer.encode(question, text)
    return network.logit(encoding.ids, encoding.type_ids)


@cache
def _load(model: ModelFiles) -> tuple[Bert, Tokenizer]:
    weights, vocabulary = model.fetch()
    return Bert(weights), Tokenizer(vocabulary)


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
