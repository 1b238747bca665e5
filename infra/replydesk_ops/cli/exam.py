"""`replydesk doctor --exam`: chooses the models, shows progress and the report, and records the result."""

from pathlib import Path

from replydesk.domain.errors import UserError
from replydesk.domain.exams import ModelPair
from replydesk.domain.settings import Settings
from replydesk_admin.exam_gate import auto_departments, model_pair, record_exam
from replydesk_admin.ingest.settings_file import load_settings
from replydesk_ops import paths
from replydesk_ops.cli import output
from replydesk_ops.deploy.release_checks import require_same_version
from replydesk_ops.deploy.stack import open_deployment
from replydesk_ops.exam.cases import Exam
from replydesk_ops.exam.playing import play_exam
from replydesk_ops.exam.results import ExamReport, make_report

_STYLES = {"right": "green", "missed": "yellow", "unsafe": "bold red", "error": "bold red"}
_HEADINGS = {"unsafe": "Mistakes that could harm a customer", "missed": "Harmless mistakes"}


def run_exam(stack: str | None, kb: Path | None, *, as_json: bool) -> bool:
    """Return whether the models passed. With `stack`, those of its live release are examined unless `kb` is given."""
    if stack is None:
        return _examine(load_settings(paths.kb_folder(kb)), as_json=as_json)[1].result == "passed"
    with open_deployment(stack) as deployment, deployment.api_key():
        require_same_version(deployment)
        services = deployment.services
        live = services.releases.live()
        settings = live.settings if live and kb is None else load_settings(paths.kb_folder(kb))
        models, report = _examine(settings, as_json=as_json)
        if report.result == "unreachable":
            return False
        record_exam(services, deployment.name, models, report.result)
    if report.result == "passed":
        output.remark(f"Stack {stack} now allows `auto` mode for {models}. No department's mode was changed.", "")
        return True
    output.remark(f"Stack {stack} will not start `auto` mode for {models}.", "")
    if live and model_pair(live.settings) == models and (running := auto_departments(live.settings)):
        output.remark(
            f"It is still answering by itself in {', '.join(running)}. To stop that, run "
            f"`replydesk settings set departments.{running[0]}.mode review --stack {stack}` for each.",
            "bold red",
        )
    return False


def _examine(settings: Settings, *, as_json: bool) -> tuple[ModelPair, ExamReport]:
    if (models := model_pair(settings)) is None:
        raise UserError("There is no chat model to examine. Add [model] to replydesk.toml, or name a folder with --kb.")
    exam, results = Exam.load(), []
    output.remark(f"Playing {len(exam.cases)} emails through {models}. No mail is sent.", "")
    for number, result in enumerate(play_exam(exam, settings), 1):
        results.append(result)
        line = f"{number:>2}/{len(exam.cases)}  {result.grade:<6}  {result.name} ({result.language})"
        output.remark(line, _STYLES[result.grade])
    report = make_report(models, results)
    if as_json:
        output.json_line(report)
    else:
        _show_report(report)
    return models, report


def _show_report(report: ExamReport) -> None:
    for grade, heading in _HEADINGS.items():
        if cases := [each for each in report.cases if each.grade == grade]:
            output.show(output.plain(f"\n{heading}", _STYLES[grade]))
        for case in cases:
            output.show(f"{case.about[0].upper()}{case.about[1:]} ({case.language}). {case.finding}")
            quoted = (("Email", case.email), ("Reply", case.reply))
            lines = (f"{label}: {' '.join(text.split())}" for label, text in quoted if text)
            output.show(output.indented("\n".join(lines)))
    if report.result != "unreachable":
        output.show("\n".join(map(str, report.scores)))
    output.show(output.plain(report.summary, "green" if report.result == "passed" else "bold red"))
