"""`replydesk settings preview`: tries a change of settings on real emails, and shows old beside new."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich.console import RenderableType
from rich.rule import Rule
from rich.table import Table

from replydesk_ops.cli import output
from replydesk_ops.cli.options import actor

if TYPE_CHECKING:
    from replydesk.domain.previews import Prediction, Preview
    from replydesk_admin.operate.preview_results import EmailComparison, PreviewReport
    from replydesk_ops.target import Target

_POLL_SECONDS = 2


def run_preview(target: "Target", key: str, value: str, by: str | None) -> "PreviewReport":
    """Start a preview and wait for it. An interrupt stops it, so that it costs no more."""
    from replydesk_admin.operate import previews
    from replydesk_admin.operate.preview_results import preview_report
    from replydesk_admin.operate.settings_changes import edits_to_set

    services = target.services
    preview = previews.start_preview(services, edits_to_set(services, key, value), actor(by))
    try:
        for _ in output.progress(_as_they_finish(target, preview), "Trying it", len(preview.emails)):
            pass
    except KeyboardInterrupt:
        previews.stop_preview(services, preview)
        raise
    return preview_report(services, previews.find_preview(services, preview.preview_id))


def _as_they_finish(target: "Target", preview: "Preview") -> Iterator[int]:
    from replydesk_admin.operate.preview_results import preview_report
    from replydesk_admin.operate.previews import find_preview

    services, local = target
    finished, is_running = 0, True
    while is_running:
        if local is None:
            time.sleep(_POLL_SECONDS)
        elif any(local.lambdas.poll(name) for name in local.lambdas.functions):
            continue
        else:
            is_running = local.aws.sqs.skip_ahead()
        report = preview_report(services, find_preview(services, preview.preview_id))
        yield from range(finished, report.finished)
        finished, is_running = report.finished, is_running and report.status == "running"


def show_preview(report: "PreviewReport", *, as_json: bool) -> None:
    from replydesk.domain.quantities import counted
    from replydesk_admin.operate.preview_results import DIFFERENCE_LABELS, HOW_COMPARED

    empty = "This change would not have affected any recent email or saved case."
    output.entries(report.emails, _render_comparison, as_json=as_json, empty=empty)
    for note in report.notes:
        output.remark(note, "yellow")
    if report.emails:
        counts = " ".join(f"{DIFFERENCE_LABELS[name]}: {count}." for name, count in report.differences.items())
        output.remark(f"Tried on {counted(report.finished, 'email')}. {counts} Cost: {report.cost_in_words}.", "bold")
        output.remark(HOW_COMPARED)
    output.remark("Nothing was saved, sent or run. `replydesk settings set` with the same KEY and VALUE saves it.")


def _render_comparison(email: "EmailComparison") -> Iterator[RenderableType]:
    from replydesk_admin.operate.preview_results import DIFFERENCE_LABELS

    heading = f"{DIFFERENCE_LABELS[email.difference]}: {email.subject or '(no subject)'} ({email.email_id})"
    if email.difference == "none" or not (email.old and email.new):
        yield output.plain(heading, "dim")
        return
    yield Rule(output.plain(heading, "bold"), align="left")
    yield output.indented(email.question)
    sides = Table(box=None, expand=True, padding=(0, 2, 1, 0))
    for column in ("With today's settings", "With the change"):
        sides.add_column(column, ratio=1, overflow="fold")
    both = ((email.old, email.old_passes), (email.new, email.new_passes))
    sides.add_row(*(output.plain("\n".join(_lines(prediction, passes))) for prediction, passes in both))
    yield sides


def _lines(prediction: "Prediction", passes: bool | None) -> Iterator[str]:
    from replydesk_admin.operate.preview_results import RESULT_LABELS, facts, why

    yield " ".join((f"{RESULT_LABELS[prediction.result]}.", *why(prediction)))
    yield from (f"{name}: {value}" for name, value in facts(prediction).items())
    if passes is not None:
        yield f"Saved case: {'passes' if passes else 'fails'}"
    if prediction.reply:
        yield f"\n{prediction.reply}"
