"""Checks an evaluation against the --min-right and --max-wrong thresholds.

A case that could not be run also fails the check. Otherwise a model that is down would pass, because it sends no wrong
replies.
"""

from pathlib import Path

from replydesk.domain.errors import UserError
from replydesk.domain.quantities import counted
from replydesk_ops.cli import output
from replydesk_ops.evaluate.cases import Case, read_cases
from replydesk_ops.evaluate.scores import Evaluation


def require_thresholds_met(kb: Path, cases: Path, min_right: float | None, max_wrong: float | None) -> None:
    """Evaluate the folder, and raise UserError if it misses a threshold. Thresholds are fractions from 0 to 1."""
    from replydesk_ops.evaluate.grading import evaluate

    labelled = read_cases(cases)
    check_thresholds(labelled, min_right, max_wrong)
    evaluation = evaluate(kb, labelled)
    if failed := threshold_failures(evaluation, min_right, max_wrong):
        raise UserError(f"{' '.join(failed)} `replydesk eval {cases} --kb {kb}` shows the cases.")
    right, wrong = evaluation.measures["right"], evaluation.measures["wrong"]
    output.remark(f"Right replies: {right.hits} of {right.of}. Wrong replies: {wrong.hits} of {wrong.of} sent.")


def check_thresholds(cases: list[Case], min_right: float | None, max_wrong: float | None) -> None:
    """Reject unusable thresholds before the evaluation starts, because it takes time and may cost money."""
    for option, share in (("--min-right", min_right), ("--max-wrong", max_wrong)):
        if share is not None and not 0 <= share <= 1:
            raise UserError(f"{option} cannot be {share:g}. Give a share from 0 to 1, such as 0.05 for 5%.")
    if min_right and not any(case.turns[-1].expect != "escalate" for case in cases):
        raise UserError("--min-right has nothing to measure, since no case expects a reply. Add some, or leave it out.")


def threshold_failures(evaluation: Evaluation, min_right: float | None, max_wrong: float | None) -> list[str]:
    """Return one sentence for each reason why the evaluation fails. An empty list means that it passes."""
    right, wrong = evaluation.measures["right"], evaluation.measures["wrong"]
    failed = []
    if faults := evaluation.faults:
        failed.append(
            f"{len(faults)} of {counted(len(evaluation.results), 'case')} could not be run ({faults[0].fault})."
        )
    if min_right is not None and right.value is not None and right.value < min_right:
        failed.append(f"{right.hits} of {right.of} answerable emails got a right reply, under {100 * min_right:g}%.")
    if max_wrong is not None and wrong.value is not None and wrong.value > max_wrong:
        failed.append(f"{wrong.hits} of {wrong.of} replies were wrong, over {100 * max_wrong:g}%.")
    return failed
