"""The gaps report: questions that the documents did not answer, grouped by meaning, to show what to write next.

The questions come from the read model. Their embeddings are cached, and the cache is deleted when any is erased.

A document that resembles a question may still not answer it, as one about Windows does not answer for Linux. So a gap
counts as answered only once each of its wordings has been tried again, and has got a full answer.
"""

import io
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from replydesk.domain import ids
from replydesk.domain.backports import batched
from replydesk.domain.rerun import Rerun
from replydesk.llm.catalogue import embedding_model_name
from replydesk.readmodel.gaps import UnansweredQuestion, unanswered_in
from replydesk.runtime.services import Services
from replydesk.store.question_vectors import QuestionVectors
from replydesk.store.releases import Release
from replydesk_admin.operate.views import Gap, GapExample, GapStatus

MAX_TRIED_AT_ONCE = 10
_MAX_EMAILS = 2_000
"""Limits the calls to the embedder. If a period has more unanswered emails, the report uses the latest."""
_MIN_SIMILARITY = 0.55
"""The cosine similarity from which two questions count as the same."""

_MAX_EXAMPLES = 5
_MAX_GAPS_CHECKED = 50
_MAX_CACHED_VECTORS = 5_000
_EMBEDDING_BATCH = 100


def gaps(services: Services, since: datetime | None = None, until: datetime | None = None) -> list[Gap]:
    """List the gaps in a period, most frequent first.

    A gap's `count` is its number of emails, and its `question` is the most typical wording.
    """
    if not (asked := unanswered_in(services, since, until, _MAX_EMAILS)):
        return []
    groups = cluster_vectors(_embed([question.text for question in asked], services))
    found = sorted(([asked[row] for row in rows] for rows in groups), key=lambda each: -_gap(each).count)
    live = services.releases.live()
    checked = [_with_reruns(each, live, services) for each in found[:_MAX_GAPS_CHECKED]] if live else []
    return [*checked, *map(_gap, found[len(checked) :])]


def cluster_vectors(vectors: NDArray[np.float32], min_similarity: float = _MIN_SIMILARITY) -> Iterator[list[int]]:
    """Cluster vectors, and yield the row numbers of each cluster with its centre first.

    Every member must be similar to the centre itself, so that a chain of similar questions cannot join two topics.
    """
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    weights = unit @ unit.T
    weights[weights < min_similarity] = 0
    support = weights.sum(axis=1)
    free = np.ones(len(unit), bool)
    while free.any():
        centre = int(np.where(free, support, -np.inf).argmax())
        near = [int(row) for row in np.flatnonzero(free & (weights[centre] > 0)) if row != centre]
        members = [centre, *sorted(near, key=lambda row: -weights[centre, row])]
        yield members
        free[members] = False
        support -= weights[members].sum(axis=0)


def _with_reruns(asked: Sequence[UnansweredQuestion], live: Release, services: Services) -> Gap:
    """Return a gap with what its reruns show. They are read one wording at a time, up to the first with no answer."""
    wordings: dict[str, list[UnansweredQuestion]] = {}
    for question in asked:
        wordings.setdefault(question.text.casefold(), []).append(question)
    documents: list[str] = []
    for at, emails in enumerate(wordings.values()):
        rerun = _latest_rerun(emails, services)
        if (status := _status(rerun, live, services)) != "answered":
            to_try = dict.fromkeys(each[0].email_id for each in islice(wordings.values(), at, at + MAX_TRIED_AT_ONCE))
            return _gap(asked).model_copy(update={"status": status, "to_try": list(to_try)})
        documents += _cited_documents(rerun, live) if rerun else ()
    return _gap(asked).model_copy(update={"status": "answered", "answered_by": next(iter(documents), None)})


def _latest_rerun(emails: Sequence[UnansweredQuestion], services: Services) -> Rerun | None:
    """The latest rerun of a question, unless the question has gone unanswered again since."""
    failed_at = max(each.received_at for each in emails)
    reruns = filter(None, (services.contexts.rerun(each.email_id) for each in emails[:_MAX_EXAMPLES]))
    return max((each for each in reruns if each.asked_at >= failed_at), key=lambda each: each.asked_at, default=None)


def _status(rerun: Rerun | None, live: Release, services: Services) -> GapStatus:
    """What a rerun shows about the live release. It is `untried` if the documents it cited have changed since."""
    if rerun is None:
        return "untried"
    if rerun.drafted is None:
        return "drafting"
    draft = rerun.drafted.draft
    if rerun.drafted.reason or rerun.context.for_staff or draft is None or draft.kind != "answer":
        return "unanswered" if rerun.release == live.name else "untried"
    then = services.releases.get(rerun.release)
    now = {document.path: document.passages for document in live.library.documents}
    cited = _cited_documents(rerun, then)
    is_current = all(now.get(each.path) == each.passages for each in then.library.documents if each.path in cited)
    return "answered" if is_current else "untried"


def _cited_documents(rerun: Rerun, release: Release) -> list[str]:
    """The documents of a release that a rerun's draft cites, as opposed to look-ups and other sources."""
    paths = {document.path for document in release.library.documents}
    citations = rerun.drafted.draft.citations if rerun.drafted and rerun.drafted.draft else ()
    return [passage.document for passage in citations if passage.document in paths]


def _embed(texts: Sequence[str], services: Services) -> NDArray[np.float32]:
    """Return one embedding for each text, using the cache where possible.

    The cache is saved after every batch, so a page that times out gets further when it is opened again.
    """
    provider = services.live_settings().embedding
    keys = {
        text: ids.hash_parts(embedding_model_name(provider), str(provider and provider.base_url), text)
        for text in texts
    }
    known = _read_cache(services)
    vectors = {key: known[key] for key in keys.values() if key in known}
    for batch in batched((text for text, key in keys.items() if key not in known), _EMBEDDING_BATCH):
        found = services.models.embedder(provider).get_text_embedding_batch(list(batch))
        vectors |= {keys[text]: np.array(vector, np.float16) for text, vector in zip(batch, found, strict=True)}
        others = ((key, row) for key, row in known.items() if len(row) == len(found[0]))
        _write_cache(dict(islice(others, max(0, _MAX_CACHED_VECTORS - len(vectors)))) | vectors, services)
    return np.array([vectors[keys[text]] for text in texts], np.float32)


def _read_cache(services: Services) -> dict[str, NDArray[np.float16]]:
    if (data := QuestionVectors(services.bucket).read()) is None:
        return {}
    stored = np.load(io.BytesIO(data))
    return dict(zip(stored["keys"].tolist(), stored["vectors"], strict=True))


def _write_cache(vectors: dict[str, NDArray[np.float16]], services: Services) -> None:
    np.savez(file := io.BytesIO(), keys=list(vectors), vectors=list(vectors.values()))
    QuestionVectors(services.bucket).write(file.getvalue())


def _gap(asked: Sequence[UnansweredQuestion]) -> Gap:
    by_email: dict[str, GapExample] = {}
    for each in asked:
        by_email.setdefault(each.email_id, GapExample(email_id=each.email_id, thread_id=each.thread_id, text=each.text))
    return Gap(question=asked[0].text, count=len(by_email), examples=list(by_email.values())[:_MAX_EXAMPLES])
