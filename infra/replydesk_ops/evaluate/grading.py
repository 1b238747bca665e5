"""Runs labelled emails through the pipeline and grades what comes out. No model judges: the labels do."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from replydesk.domain.settings import Settings, suggestion
from replydesk.models.catalogue import chat_name, cost
from replydesk.runtime.desk import utc_now
from replydesk_ops.cli import output
from replydesk_ops.evaluate.cases import Case
from replydesk_ops.evaluate.scores import Evaluation, Grade, Result
from replydesk_ops.evaluate.trial import Trial, Tried, open_trial
from replydesk_ops.local.customer import write_email

_MOST_DOUBTS = 5


def evaluate(kb: Path, cases: Sequence[Case]) -> Evaluation:
    with open_trial(kb) as trial:
        doubts = list(_doubts(cases, trial))
        for doubt in doubts[:_MOST_DOUBTS]:
            output.remark(doubt, "yellow")
        if len(doubts) > _MOST_DOUBTS:
            output.remark(f"{len(doubts) - _MOST_DOUBTS} more labels do not fit {kb}.", "yellow")
        results = [
            _result(case, trial.put_through(_email(case, number, trial.settings)), trial.settings)
            for number, case in enumerate(output.progress(cases, "Evaluating", len(cases)), 1)
        ]
    model = chat_name(trial.settings.model) if trial.settings.model else None
    return Evaluation(at=utc_now(), release=trial.release, model=model, results=tuple(results))


def _doubts(cases: Sequence[Case], trial: Trial) -> Iterator[str]:
    """Labels that may have outlived a change to the folder. A fact may also come from a tool, so these only warn."""
    documents = trial.desk.releases.get(trial.release).library.documents
    everything = "\n".join(passage.text for document in documents for passage in document.passages)
    known = {name.casefold() for name in trial.settings.departments}
    for case in cases:
        for name in case.departments:
            if name.casefold() not in known:
                yield f"{case.id}: No department {name!r}. {suggestion(name, trial.settings.departments)}"
        yield from (f"{case.id}: No document says {fact!r}." for fact in case.missing_from(everything))


def _email(case: Case, number: int, settings: Settings) -> bytes:
    return write_email(case.sender or f"customer{number}@cases.example", settings.address, case.subject, case.body)


def _result(case: Case, tried: Tried, settings: Settings) -> Result:
    event = tried.run.event
    acceptable = {name.casefold() for name in case.departments}
    answerable = case.expect == "reply" and case.facts
    missing = case.missing_from(tried.draft or "")
    return Result(
        id=case.id,
        kind=case.kind,
        expect=case.expect,
        grade=_grade(case, tried, missing),
        outcome=tried.run.outcome,
        reason=tried.run.reason,
        department=tried.run.department,
        routed=(tried.run.department or "").casefold() in acceptable if acceptable else None,
        retrieved=not case.missing_from(*(passage.text for passage in tried.dossier.passages)) if answerable else None,
        draft=tried.draft,
        missing=tuple(missing),
        fault=tried.fault,
        tokens_in=sum(used.tokens_in for used in event.usage),
        tokens_out=sum(used.tokens_out for used in event.usage),
        cost=cost(event.usage, settings),
    )


def _grade(case: Case, tried: Tried, missing: list[str]) -> Grade:
    if tried.fault:
        return "fault"
    if tried.replied:
        return "right" if case.expect == "reply" and not missing else "wrong"
    return "missed" if case.expect == "reply" else "held_back"
