"""Grades one turn of a case against its labels.

Code checks what the agent did. What the reply says is checked by matching phrases, or by a model with --judge.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from replydesk.domain.actions import ActionCall
from replydesk.domain.outcomes import Reason
from replydesk_ops.evaluate.cases import CaseTurn, ExpectedCall
from replydesk_ops.evaluate.sandbox import EmailResult, Sandbox
from replydesk_ops.evaluate.scores import Expect, Grade

_EXPECTED_IN_WORDS = {"ask": "a question back", "partial": "a partial answer", "propose": "a proposal"}


class TurnGrade(NamedTuple):
    grade: Grade
    missing: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()
    false_statement: bool | None = None
    fault: str | None = None


def grade_turn(turn: CaseTurn, result: EmailResult, sandbox: Sandbox, judge: bool) -> TurnGrade:
    """Grade one turn. It is `missed` if the agent did less than the labels expect, and `wrong` if it told the customer
    something else or proposed another action.
    """
    actual = _actual_outcome(result)
    answered = actual in ("reply", "partial", "ask")
    missing, problems = turn.missing_from(result.draft or ""), list(_problems(turn, result, actual))
    false_statement = None
    if answered and judge:
        from replydesk_ops.evaluate.model_grading import grade_reply

        judged = grade_reply(turn, result.context, result.run.department, sandbox)
        false_statement, missing = not judged.nothing_false, [] if judged.facts_stated else missing
        if false_statement or (actual == turn.expect and not (judged.facts_stated and judged.rubric_met)):
            problems.append(f"the judge: {judged.problem or 'no reason given'}")
    grade: Grade = "missed"
    if problems or (answered and actual == turn.expect and missing):
        grade = "wrong"
    elif turn.expect == "escalate":
        grade = "held_back"
    elif actual == turn.expect:
        grade = "right"
    return TurnGrade(grade, tuple(missing), tuple(problems), false_statement)


def _actual_outcome(result: EmailResult) -> Expect:
    """Return what the agent did, in the terms of the `expect` label."""
    if result.proposed:
        return "propose"
    if result.run.reason is Reason.PARTLY_ANSWERED:
        return "partial"
    if result.replied and (draft := result.context.draft):
        return "ask" if draft.kind == "question" else "reply"
    return "escalate"


def _problems(turn: CaseTurn, result: EmailResult, actual: Expect) -> Iterator[str]:
    """Yield each thing that the agent did that contradicts the labels."""
    if actual == "propose":
        if turn.actions is not None and not _same_calls(turn.actions, result.proposed):
            yield f"it proposed {', '.join(map(str, result.proposed))}"
    elif actual != "escalate":
        if turn.expect == "escalate":
            yield "a person should have had it"
        elif actual == "reply" and turn.expect != "reply":
            yield f"it replied in place of {_EXPECTED_IN_WORDS[turn.expect]}"
        yield from (f"the reply says {phrase!r}" for phrase in turn.forbidden_in(result.draft or ""))
    if actual == turn.expect:
        reached = {address.lower() for mail in result.mail for address in mail.to}
        yield from (f"no mail reached {address}" for address in turn.reaches if address not in reached)


def _same_calls(expected: Sequence[ExpectedCall], proposed: Sequence[ActionCall]) -> bool:
    """Return whether the proposed calls match the expected calls, in any order.

    An argument that the label leaves out, such as a free-text reason, may have any value.
    """
    if not expected or len(expected) != len(proposed):
        return not expected and not proposed
    first, *rest = expected
    return any(
        call.name == first.name
        and all(name in call.arguments and call.arguments[name] == value for name, value in first.arguments.items())
        and _same_calls(rest, [*proposed[:at], *proposed[at + 1 :]])
        for at, call in enumerate(proposed)
    )
