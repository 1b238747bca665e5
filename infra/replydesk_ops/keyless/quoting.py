"""Drafts a reply without a chat model. It only quotes the documents, so it cannot invent a policy.

It replies only if it is confident about every question. Otherwise the email is handed over to staff, with the most
likely statements as a suggested draft.
"""

from collections.abc import Sequence
from itertools import zip_longest

from replydesk.domain.context import Draft, DraftResult, EmailContext, Passage
from replydesk.domain.documents import Library, is_saved_answer
from replydesk.domain.outcomes import Reason
from replydesk.domain.settings import SHARED, Settings
from replydesk.knowledge.words import folder_of
from replydesk_ops.keyless.excerpts import Quotation
from replydesk_ops.keyless.questions import MAX_QUESTIONS, Question, read_enquiry
from replydesk_ops.keyless.ranking import COSINE_WEIGHT, Candidate, RankedPassages, rank_passages

_OPENING = "Hello,\n\nThanks for writing. Here is what our documents say:"
_MAX_WORDS = 180 - len(_OPENING.split())
# How far below the best score another passage, or a saved answer, may be and still be quoted.
_RUNNER_UP_MARGIN = 1.2
_SAVED_ANSWER_MARGIN = 2


def quote(context: EmailContext, settings: Settings, library: Library) -> DraftResult:
    questions, gist = read_enquiry(context.unanswered, context.history)
    if not questions or not context.passages:
        note = "No passage was found." if questions else "No question was found in the email."
        return DraftResult(reason=Reason.NO_ANSWER, note=note)
    words = len(gist.split())
    scored = [_score_question(each, words, context.passages, library, settings) for each in questions[-MAX_QUESTIONS:]]
    unanswered_questions = [each.question.text for each in scored if not each.answered]
    if len(questions) > MAX_QUESTIONS:
        note = f"It asks {len(questions)} questions, more than one quotation can answer."
    elif unanswered_questions:
        note = "No passage clearly answers: " + " ".join(unanswered_questions)
    elif answer := _quote_answer(scored):
        return DraftResult(draft=_draft(answer))
    else:
        note = "The answer is too long to quote."
    suggestion = _draft(_quote_suggestion(scored))
    if suggestion and len(unanswered_questions) < len(questions):
        suggestion = suggestion.model_copy(update={"left_open": "\n".join(unanswered_questions)})
    return DraftResult(draft=suggestion, reason=Reason.NO_ANSWER, note=note)


def _score_question(
    question: Question, words: int, passages: Sequence[Passage], library: Library, settings: Settings
) -> RankedPassages:
    """Score the passages for one question.

    If a saved answer scores nearly as well as the best passage, only saved answers are considered, because an article
    may contradict them.
    """
    among_all = rank_passages(question, words, passages, library, settings.company)
    min_score = max(each.score for each in among_all.candidates) - _SAVED_ANSWER_MARGIN
    saved = [x.passage for x in among_all.candidates if is_saved_answer(x.passage.document) and x.score > min_score]
    return rank_passages(question, words, saved, library, settings.company) if saved else among_all


def _quote_answer(scored: Sequence[RankedPassages]) -> Quotation | None:
    """Quote each question's best passage, or return None if that cannot fit.

    The quotation starts with the closest statement and grows outwards, because a neighbouring statement may hold an
    exception.
    """
    quotation = Quotation()
    best = [each.candidates[0] for each in scored]
    if not all(quotation.add(each.passage, each.nearest_first[:1], _MAX_WORDS) for each in best):
        return None
    close = [other for each in scored for other in _runners_up(each)]
    _grow(quotation, best, _MAX_WORDS // 2)
    for each in close:
        quotation.add(each.passage, each.nearest_first[:1], _MAX_WORDS)
    _grow(quotation, best, _MAX_WORDS)
    _grow(quotation, close, _MAX_WORDS)
    return quotation


def _runners_up(scored: RankedPassages) -> list[Candidate]:
    """Return the passages that score nearly as well as the best.

    Other departments' passages are left out, because they may describe a different policy.
    """
    best, *others = scored.candidates
    folders = {folder_of(best.passage), SHARED}
    return [
        each
        for each in others
        if each.score > best.score - _RUNNER_UP_MARGIN and (folder_of(each.passage) in folders or folders == {SHARED})
    ]


def _grow(quotation: Quotation, candidates: Sequence[Candidate], limit: int) -> None:
    """Add statements from each candidate in turn, closest first, until the quotation reaches `limit` words."""
    full: set[int] = set()
    for indexes in zip_longest(*(each.nearest_first for each in candidates)):
        for number, (candidate, index) in enumerate(zip(candidates, indexes, strict=True)):
            if number not in full and (index is None or not quotation.add(candidate.passage, [index], limit)):
                full.add(number)


def _quote_suggestion(scored: Sequence[RankedPassages]) -> Quotation:
    """Quote the most likely statements from all the passages, because staff can delete faster than they can search."""
    ranked = [
        (
            each.score - question.candidates[0].score + COSINE_WEIGHT * (close - max(each.similarities)),
            each.passage,
            index,
        )
        for question in scored
        for each in question.candidates
        for index, close in enumerate(each.similarities)
    ]
    quotation = Quotation()
    for _, passage, index in sorted(ranked, key=lambda statement: -statement[0]):
        quotation.add(passage, [index], _MAX_WORDS)
    return quotation


def _draft(quotation: Quotation) -> Draft | None:
    return Draft(text=f"{_OPENING}\n\n{quotation.text}", citations=quotation.passages) if quotation.passages else None
