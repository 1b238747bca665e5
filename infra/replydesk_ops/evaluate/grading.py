"""Runs labelled cases through the pipeline and grades them. A case stops at its first bad turn, and gets its grade."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from replydesk.domain.errors import StepError, UserError, did_you_mean
from replydesk.domain.usage import counting_tokens
from replydesk.llm.catalogue import chat_model_name, cost
from replydesk.runtime.services import utc_now
from replydesk_admin.ingest.settings_file import load_settings
from replydesk_ops.cli import output
from replydesk_ops.evaluate.cases import Case, CaseTurn
from replydesk_ops.evaluate.sandbox import EmailResult, Sandbox, open_sandbox
from replydesk_ops.evaluate.scores import CaseResult, Evaluation
from replydesk_ops.evaluate.sending import send_case
from replydesk_ops.evaluate.turn_grading import TurnGrade, grade_turn
from replydesk_ops.local.stack import ShiftedClock

_MAX_WARNINGS = 5


def evaluate(kb: Path, cases: Sequence[Case], *, judge: bool = False, keep_going: bool = False) -> Evaluation:
    """Run and grade every case against the knowledge folder `kb`.

    With `judge`, a chat model grades what each reply says. With `keep_going`, repeated errors do not stop the run.
    """
    if judge and not load_settings(kb).model:
        raise UserError("--judge needs a chat model. Add [model] to replydesk.toml, or leave it out.")
    clock = ShiftedClock()
    with open_sandbox(kb, clock, keep_going=keep_going) as sandbox:
        warnings = list(_label_warnings(cases, sandbox, judge))
        for warning in warnings[:_MAX_WARNINGS]:
            output.remark(warning, "yellow")
        if len(warnings) > _MAX_WARNINGS:
            output.remark(f"{len(warnings) - _MAX_WARNINGS} more labels do not fit {kb}.", "yellow")
        results = [_run_case(case, sandbox, clock, judge) for case in output.progress(cases, "Evaluating", len(cases))]
    model = chat_model_name(sandbox.settings.model) if sandbox.settings.model else None
    return Evaluation(at=utc_now(), release=sandbox.release, model=model, judged=judge, results=tuple(results))


def _label_warnings(cases: Sequence[Case], sandbox: Sandbox, judge: bool) -> Iterator[str]:
    """Yield a warning for each label that does not match the knowledge folder, and so may be out of date.

    These are not errors, because a fact may also come from a tool.
    """
    documents = sandbox.services.releases.get(sandbox.release).library.documents
    everything = "\n".join(passage.text for document in documents for passage in document.passages)
    known = {name.casefold() for name in sandbox.settings.departments}
    for case in cases:
        for name in case.departments:
            if name.casefold() not in known:
                yield f"{case.id}: No department {name!r}. {did_you_mean(name, sandbox.settings.departments)}"
        for turn in () if judge else case.turns:
            yield from (f"{case.id}: No document says {fact!r}." for fact in turn.missing_from(everything))
            if turn.rubric:
                yield f"{case.id}: Its rubric is graded only with --judge."


def _run_case(case: Case, sandbox: Sandbox, clock: ShiftedClock, judge: bool) -> CaseResult:
    played: list[tuple[CaseTurn | None, EmailResult]] = []
    with counting_tokens("eval") as usage:
        for turn, result in send_case(case, sandbox, clock):
            played.append((turn, result))
            turn_grade = _grade(turn, result, sandbox, judge)
            if turn_grade.grade not in ("right", "held_back"):
                break
    usage += [used for _, each in played for used in each.run.event.usage]
    acceptable = {name.casefold() for name in case.departments}
    passages = [passage.text for passage in result.context.passages]
    return CaseResult(
        id=case.id,
        kind=case.kind,
        expect=case.turns[-1].expect,
        turn=sum(graded is not None for graded, _ in played),
        outcome=result.run.outcome,
        reason=result.run.reason,
        department=result.run.department,
        routed=(result.run.department or "").casefold() in acceptable if acceptable else None,
        retrieved=not turn.missing_from(*passages) if turn and turn.facts and turn.expect != "escalate" else None,
        draft=result.draft,
        note=result.context.note,
        actions=result.proposed,
        mail=tuple(mail for _, each in played for mail in each.mail),
        tokens_in=sum(used.tokens_in for used in usage),
        tokens_out=sum(used.tokens_out for used in usage),
        cost=cost(usage, sandbox.settings),
        **turn_grade._asdict(),
    )


def _grade(turn: CaseTurn | None, result: EmailResult, sandbox: Sandbox, judge: bool) -> TurnGrade:
    if result.fault:
        return TurnGrade("fault", fault=result.fault)
    try:
        return grade_turn(turn, result, sandbox, judge) if turn else TurnGrade("right")
    except StepError as error:
        return TurnGrade("fault", fault=f"judge: {str(error).rstrip('.')}")
