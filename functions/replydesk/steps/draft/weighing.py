"""How sure the keyless drafter is that a passage answers a question.

Being on the topic is not answering, and embeddings cannot tell the two apart. A slower model can, so it is asked
whenever its verdict could change the decision. docs/quality.md says how the weights were settled.
"""

import math
import re
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from replydesk.dossier import Passage
from replydesk.knowledge.documents import Library
from replydesk.knowledge.questions import Question
from replydesk.knowledge.words import searchable, stems
from replydesk.models.crossencoders import answerhood, relevance
from replydesk.models.minilm import embed
from replydesk.steps.draft.excerpts import statements

COSINE = 6
_RELEVANCE = 0.06
_VERDICT = 0.3
_STRONGEST_VERDICT = 7
_RANK = 0.4
_UNKNOWN_NAME = 1.5
_JUDGED = 2
_MAX_STATEMENTS = 60

_NAME = re.compile(r"(?<=[a-z,] )(?!I\b)[A-Z][A-Za-z]{2,}")
_CALENDAR = re.compile(r"\w+day|(?:Jan|Febr)uary|March|April|May|June|July|August|\w+ber")


class Candidate(NamedTuple):
    passage: Passage
    score: float
    closeness: list[float]
    """The cosine of each of its statements to the question."""


class Weighed(NamedTuple):
    question: Question
    candidates: list[Candidate]
    """Best first."""
    answered: bool
    judged: bool = False


def weigh(question: Question, passages: Sequence[Passage], library: Library, company: str) -> Weighed:
    logits = relevance((question.situated, searchable(passage)) for passage in passages)
    candidates = [_candidate(question, *each) for each in zip(passages, logits, strict=True)]
    # Search knows the thread's department, so its order settles near ties.
    candidates = [each for _, each in sorted(enumerate(candidates), key=lambda at: _RANK * at[0] ** 0.5 - at[1].score)]
    bar = _bar(library) + _UNKNOWN_NAME * _names_the_unknown(question, library, company)
    reach = _VERDICT * _STRONGEST_VERDICT
    if abs(candidates[0].score - bar) > reach:
        return Weighed(question, candidates, candidates[0].score > bar)
    doubtful = list(takewhile(lambda each: each.score >= bar - reach, candidates[:_JUDGED]))
    verdicts = answerhood((question.text, searchable(each.passage)) for each in doubtful)
    final = [each.score + max(-reach, min(reach, _VERDICT * v)) for each, v in zip(doubtful, verdicts, strict=True)]
    if max(final) >= bar and (final[0] < bar or max(final) > final[0] + _RANK):
        candidates.insert(0, candidates.pop(final.index(max(final))))
    return Weighed(question, candidates, max(final) >= bar, judged=True)


def _candidate(question: Question, passage: Passage, logit: float) -> Candidate:
    """The question alone must match a statement, or its context could carry a question that nothing answers."""
    alone, situated = embed(question.text), embed(question.situated)
    whole = embed(searchable(passage))
    parts = [embed(statement.text) for statement in statements(passage)[:_MAX_STATEMENTS]] or [whole]
    cosines = max(part @ alone for part in parts) + max(whole @ alone, whole @ situated)
    closeness = [float(part @ (alone + situated)) / 2 for part in parts]
    return Candidate(passage, float(COSINE * cosines) + _RELEVANCE * logit, closeness)


def _bar(library: Library) -> float:
    """The more passages there are, the better the best of them looks by chance."""
    passages = sum(len(document.passages) for document in library.documents)
    return 3.9 + 0.27 * math.log(min(max(passages, 8), 200) / 8)


def _names_the_unknown(question: Question, library: Library, company: str) -> bool:
    """A passage on integrations looks like an answer about any product, even one that no document names."""
    names = {name for name in _NAME.findall(question.text) if not _CALENDAR.fullmatch(name)}
    unknown = set(stems(" ".join(names))) - set(stems(company))
    for passage in (passage for document in library.documents for passage in document.passages):
        if not unknown:
            break
        text = searchable(passage).casefold()
        unknown = {stem for stem in unknown if stem.rstrip("i") not in text}
    return bool(unknown)
