"""`replydesk eval`: grades labelled emails and prints the scores."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from replydesk.domain.errors import UserError
from replydesk_ops import paths
from replydesk_ops.cli import output
from replydesk_ops.cli.options import Json, Kb
from replydesk_ops.cli.stats import describe_cost
from replydesk_ops.target import open_services

if TYPE_CHECKING:
    from replydesk_ops.evaluate.cases import Case
    from replydesk_ops.evaluate.scores import CaseResult

_MEASURES = {
    "routed": "Routed to a right department",
    "facts_retrieved": "Every fact retrieved",
    "right": "Right replies, of answerable emails",
    "wrong": "Wrong replies, of replies sent",
    "held_back": "Held back, of emails for a person",
    "handed_over": "Handed over, of all emails",
    "false_statements": "False statements, of replies judged",
}


def eval_(
    cases: Annotated[
        Path | None, typer.Argument(metavar="[CASES]", help="Labelled emails, one JSON object a line.")
    ] = None,
    saved: Annotated[
        bool, typer.Option("--saved", help="Also run the cases that staff saved from checked replies.")
    ] = False,
    save: Annotated[Path | None, typer.Option(metavar="FILE", help="Keep this run, for a later --compare.")] = None,
    compare: Annotated[Path | None, typer.Option(metavar="FILE", help="Show what changed since a saved run.")] = None,
    min_right: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Exit 1 if fewer answerable emails get a right reply: 0 to 1.")
    ] = None,
    max_wrong: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Exit 1 if more of the replies sent are wrong: 0 to 1.")
    ] = None,
    judge: Annotated[
        bool, typer.Option("--judge", help="Have the chat model grade each reply by meaning, and for false statements.")
    ] = False,
    keep_going: Annotated[bool, typer.Option("--keep-going", help="Try every case, however many fail to run.")] = False,
    stack: Annotated[
        str | None, typer.Option("--stack", metavar="NAME", help="Read --saved cases from this deployed stack.")
    ] = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """Run labelled emails through the pipeline in a throw-away home, and count right and wrong replies.

    Example: replydesk eval kb/cases.jsonl --min-right 0.5 --max-wrong 0.05
    """
    from replydesk_ops.evaluate import comparing, gate
    from replydesk_ops.output_files import atomic_write, check_destination

    folder, labelled = paths.kb_folder(kb), _cases_to_run(cases, stack, kb, saved=saved)
    gate.check_thresholds(labelled, min_right, max_wrong)
    earlier = comparing.load_evaluation(compare) if compare else None
    if save:
        check_destination(save, *filter(None, [cases]))

    from replydesk_ops.evaluate.grading import evaluate

    evaluation = evaluate(folder, labelled, judge=judge, keep_going=keep_going)
    if save:
        with atomic_write(save) as file:
            file.write(evaluation.model_dump_json(indent=1).encode())
    if earlier and earlier.judged != judge:
        output.remark("Only one of the two runs used --judge, so a grade may differ for that alone.", "yellow")
    comparison = comparing.compare(earlier, evaluation) if earlier else None
    failed = gate.threshold_failures(evaluation, min_right, max_wrong)
    if as_json:
        results = [result.model_dump(mode="json") for result in evaluation.results]
        output.json_line(evaluation.summary() | {"passed": not failed, "comparison": comparison, "results": results})
    else:
        _show_cases(evaluation.results)
        _show_summary(evaluation.summary())
        if comparison:
            _show_comparison(comparison)
    if failed:
        output.remark(" ".join(failed), "red")
        raise typer.Exit(1)


def _cases_to_run(file: Path | None, stack: str | None, kb: Path | None, *, saved: bool) -> list["Case"]:
    """The file's cases, and then the saved ones. If the file has a copy of a saved case, the file's is used."""
    from replydesk_ops.evaluate.cases import cases_from, read_cases

    if not saved and (stack or not file):
        raise UserError("Name a file of cases, like kb/cases.jsonl, or give --saved. Only --saved reads from --stack.")
    found = read_cases(file) if file else []
    if saved:
        from replydesk_admin.operate.saved_cases import list_cases

        in_file = {case.id for case in found}
        with open_services(stack, kb) as services:
            found += cases_from(each.case for each in list_cases(services) if each.email_id not in in_file)
    if not found:
        raise UserError("No case is saved. Check a reply, and then save it with `replydesk cases save`.")
    return found


def _show_cases(results: tuple["CaseResult", ...]) -> None:
    rows = [
        {"case_id": result.id, "grade": result.grade.replace("_", " "), "why": "; ".join(problems)}
        for result in sorted(results, key=lambda result: result.grade != "wrong")
        if (problems := list(_problems(result)))
    ]
    output.table(rows, ("case_id", "grade", "why"), as_json=False, empty="Every case went as labelled.")


def _problems(result: "CaseResult") -> Iterator[str]:
    if result.turn > 1 and result.grade in ("wrong", "missed", "fault"):
        yield f"in turn {result.turn}"
    match result.grade:
        case "wrong" if result.problems:
            yield from result.problems
        case "wrong":
            yield f"the reply lacks {', '.join(map(repr, result.missing))}"
        case "missed":
            yield f"{result.outcome} ({result.reason})"
        case "fault":
            yield str(result.fault)
    if result.retrieved is False:
        yield "facts not retrieved"
    if result.routed is False:
        yield f"routed to {result.department or 'no department'}"


def _show_summary(summary: dict[str, Any]) -> None:
    rows = [
        {"measure": label, "result": _share(summary[name]), "95% interval": _interval(summary[name]["interval"])}
        for name, label in _MEASURES.items()
        if name != "false_statements" or summary[name]["of"]
    ]
    output.show("")
    output.table(rows, ("measure", "result", "95% interval"), as_json=False, empty="")
    output.show(f"\nCases: {summary['cases']}. Model: {summary['model'] or 'keyless'}. {describe_cost(summary)}")


def _show_comparison(comparison: dict[str, Any]) -> None:
    before, after = comparison["before"], comparison["after"]
    added, removed = len(comparison["added"]), len(comparison["removed"])
    output.show(f"\nCases in both runs: {after['cases']}. Only in this one: {added}. Only in the saved one: {removed}.")
    rows = [
        {"measure": label, "before": _share(before[name]), "now": _share(after[name])}
        for name, label in _MEASURES.items()
        if name != "false_statements" or after[name]["of"]
    ]
    output.table(rows, ("measure", "before", "now"), as_json=False, empty="")
    changes = [
        {"case_id": change["id"], "went": "worse" if change["worse"] else "better", "how": _difference(change)}
        for change in sorted(comparison["changed"], key=lambda change: not change["worse"])
    ]
    output.show("")
    output.table(changes, ("case_id", "went", "how"), as_json=False, empty="No case changed.")


def _difference(change: dict[str, Any]) -> str:
    words = {True: "yes", False: "no", None: "not labelled"}
    return "; ".join(
        f"{name}: {words.get(was, was)} -> {words.get(now, now)}"
        for name, was in change["before"].items()
        if was != (now := change["after"][name])
    )


def _share(measure: dict[str, Any]) -> str:
    return f"{measure['count']} of {measure['of']} ({measure['share']:.0%})" if measure["of"] else "none to count"


def _interval(bounds: tuple[float, float] | None) -> str:
    return f"{bounds[0]:.0%} to {bounds[1]:.0%}" if bounds else ""
