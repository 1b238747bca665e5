"""Scores passages against a question, and decides whether the best one answers it.

Embeddings cannot tell a passage that answers the question from one that is only on the same topic. A slower model, the
judge, can, so it is run whenever its verdict could change the decision. docs/figures.md says how the weights were
chosen.
"""

import math
import re
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from replydesk.domain.context import Passage
from replydesk.domain.documents import Library
from replydesk.knowledge.words import searchable_text, stems
from replydesk_ops.keyless.crossencoders import answer_scores, relevance
from replydesk_ops.keyless.downloads import has_judge
from replydesk_ops.keyless.excerpts import Quotation, statements
from replydesk_ops.keyless.minilm import embed
from replydesk_ops.keyless.questions import Question, topic_words

# A passage's score is a weighted sum of signals, and must reach a threshold to count as an answer. The first four
# constants weight the signals, and the last four adjust the threshold.
COSINE_WEIGHT = 6
_SHARED_WORDS_WEIGHT = 0.9
_RELEVANCE_WEIGHT = 0.06
_VERDICT_WEIGHT = 0.3
_UNKNOWN_NAME_PENALTY = 1.5
_UNCLEAR_LEAD_PENALTY = 2.25
_CLEAR_LEAD = 1.5
_NO_JUDGE_PENALTY = 1.0

# The judge is sometimes confident and wrong, so this caps how far its verdict can move a score.
_MAX_VERDICT_SHIFT = 2.1
_NEAR_TIE = 0.4
_MAX_JUDGED_PASSAGES = 2
_MAX_JUDGED_WORDS = 110
_MAX_STATEMENTS = 60

# A capitalised word in the middle of a sentence.
_NAME = re.compile(r"(?<=[a-z,] )(?!I\b)[A-Z][A-Za-z]{2,}")
_CALENDAR = re.compile(r"\w+day|(?:Jan|Febr)uary|March|April|May|June|July|August|\w+ber")


class Candidate(NamedTuple):
    """A passage, with its score for one question."""

    passage: Passage
    score: float
    similarities: list[float]
    """The cosine similarity between each of the passage's statements and the question."""

    @property
    def nearest_first(self) -> list[int]:
        """The indexes of the passage's statements, starting at the most similar one and moving outwards."""
        centre = self.similarities.index(max(self.similarities))
        return sorted(range(len(self.similarities)), key=lambda index: (abs(index - centre), -index))


class RankedPassages(NamedTuple):
    """A question, its scored passages, and whether the best of them answers it."""

    question: Question
    candidates: list[Candidate]
    """The passages, best first."""
    answered: bool


def rank_passages(
    question: Question, mail_words: int, passages: Sequence[Passage], library: Library, company: str
) -> RankedPassages:
    """Rank the passages for a question. `mail_words` is the email's length, which affects the threshold."""
    logits = relevance((question.with_context, searchable_text(passage)) for passage in passages)
    scored = [_score_passage(question, *each) for each in zip(passages, logits, strict=True)]
    # Break near ties by the search's order, because the search took the thread's department into account.
    ranked = [each for _, each in sorted(enumerate(scored), key=lambda at: _NEAR_TIE * at[0] ** 0.5 - at[1].score)]
    threshold = _threshold(ranked, mail_words, library) + _UNKNOWN_NAME_PENALTY * _has_unknown_name(
        question, library, company
    )
    best = ranked[0]
    contested = best is not scored[0] and best.score < scored[0].score + _MAX_VERDICT_SHIFT / 2
    if (
        best.score < threshold - _MAX_VERDICT_SHIFT
        or (best.score > threshold + _MAX_VERDICT_SHIFT and not contested)
        or not has_judge()
    ):
        return RankedPassages(question, ranked, answered=best.score > threshold)
    borderline = list(
        takewhile(lambda each: each.score >= threshold - _MAX_VERDICT_SHIFT, ranked[:_MAX_JUDGED_PASSAGES])
    )
    verdicts = answer_scores((question.text, _text_for_judge(each)) for each in borderline)
    final = [
        each.score + max(-_MAX_VERDICT_SHIFT, min(_MAX_VERDICT_SHIFT, _VERDICT_WEIGHT * verdict)) - _NEAR_TIE * index
        for index, (each, verdict) in enumerate(zip(borderline, verdicts, strict=True))
    ]
    if answered := max(final) >= threshold:
        ranked.insert(0, ranked.pop(final.index(max(final))))
    return RankedPassages(question, ranked, answered)


def _score_passage(question: Question, passage: Passage, logit: float) -> Candidate:
    """Score one passage.

    Statements are scored against the question without its context, because the context alone could make an
    unanswerable question look like a match.
    """
    alone, with_context = embed(question.text), embed(question.with_context)
    whole = embed(searchable_text(passage))
    parts = [embed(statement.text) for statement in statements(passage)[:_MAX_STATEMENTS]] or [whole]
    cosines = max(part @ alone for part in parts) + max(whole @ alone, whole @ with_context)
    similarities = [float(part @ (alone + with_context)) / 2 for part in parts]
    words = topic_words(question.text)
    shared = len(words.intersection(stems(searchable_text(passage)))) / max(1, len(words))
    return Candidate(
        passage,
        float(COSINE_WEIGHT * cosines) + _SHARED_WORDS_WEIGHT * shared + _RELEVANCE_WEIGHT * logit,
        similarities,
    )


def _text_for_judge(candidate: Candidate) -> str:
    """Return the text for the judge.

    Its input is limited, so a long passage is cut to the part around the best match.
    """
    if len(candidate.passage.text.split()) <= _MAX_JUDGED_WORDS:
        return searchable_text(candidate.passage)
    part = Quotation()
    for index in candidate.nearest_first:
        if not part.add(candidate.passage, [index], _MAX_JUDGED_WORDS):
            break
    return part.text or searchable_text(candidate.passage)


def _threshold(ranked: Sequence[Candidate], mail_words: int, library: Library) -> float:
    """Return the score that the best passage must reach.

    The threshold rises with the number of passages, because the best of many scores higher by chance. A long email also
    matches more by chance, so its best passage must be clearly ahead of the second best.
    """
    passages = sum(len(document.passages) for document in library.documents)
    library_size = _ramp(math.log(max(passages, 1)), math.log(8), math.log(200))
    lead = ranked[0].score - ranked[1].score if len(ranked) > 1 else _CLEAR_LEAD
    caution = library_size * _ramp(mail_words, 10, 16)
    penalty = _UNCLEAR_LEAD_PENALTY * (1 - _ramp(lead, 0, _CLEAR_LEAD)) + (
        _NO_JUDGE_PENALTY if caution and not has_judge() else 0
    )
    return 4.0 + 1.35 * library_size + caution * penalty


def _ramp(value: float, low: float, high: float) -> float:
    """Scale `value` linearly from 0 at `low` to 1 at `high`, and clamp it to that range."""
    return min(max((value - low) / (high - low), 0), 1)


def _has_unknown_name(question: Question, library: Library, company: str) -> bool:
    """Return whether the question has a proper name that no document mentions.

    A passage about integrations would otherwise look like an answer about any product.
    """
    names = {name for name in _NAME.findall(question.text) if not _CALENDAR.fullmatch(name)}
    unknown = set(stems(" ".join(names))) - set(stems(company))
    for passage in library.passages:
        if not unknown:
            break
        text = searchable_text(passage).casefold()
        unknown = {stem for stem in unknown if stem.rstrip("i") not in text}
    return bool(unknown)
