"""`replydesk demo`: runs sample emails through the pipeline and shows each step."""

import shlex
import shutil
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.padding import Padding
from rich.panel import Panel
from rich.rule import Rule
from rich.text import Text

from replydesk_ops import paths
from replydesk_ops.cli import output
from replydesk_ops.cli.actions import action_text
from replydesk_ops.cli.options import Json
from replydesk_ops.cli.receive import outcome_text
from replydesk_ops.cli.threads import step_text
from replydesk_ops.demo.scenes import LEAD, REFUND_SCENE, SCENES, Scene

if TYPE_CHECKING:
    from replydesk_ops.local.ses import Sent
    from replydesk_ops.local.stack import LocalStack


def demo(
    kb: Annotated[
        Path | None, typer.Option("--kb", metavar="DIR", help="Play the emails against this folder, not the sample.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Play nine emails through the whole pipeline, step by step, in a throw-away home.

    Example: replydesk demo
    """
    from replydesk_ops.local.stack import open_stack

    folder = paths.kb_folder(kb or paths.bundled("kb"))
    with tempfile.TemporaryDirectory(prefix="replydesk-demo-") as home, open_stack(Path(home)) as stack:
        stack.temporary = True
        stack.publish_folder(folder)
        for scene in SCENES:
            if not as_json:
                output.show(Rule(Text(scene.title, "bold")))
            _play_scene(scene, stack, as_json=as_json)
        if kb is None:
            _play_refund_scene(stack, as_json=as_json)
    # `make demo` runs the program from a virtual environment that may not be on PATH.
    program = "replydesk" if shutil.which("replydesk") else shlex.quote(sys.argv[0])
    output.remark(f"To try your own documents, `{program} init mine` makes a folder to edit.")
    output.remark(f"Next, open the console on a week of invented mail:\n\n    {program} serve --demo\n", "bold")


def _play_scene(scene: Scene, stack: "LocalStack", *, as_json: bool) -> None:
    from replydesk_ops.local.customer import message_id, write_email
    from replydesk_ops.local.receiving import receipt_of

    address = stack.services.live_settings().address
    cites: list[str] = []
    for text in scene.texts:
        subject = f"Re: {scene.subject}" if cites else scene.subject
        raw = write_email(scene.sender, address, subject, text, cites=cites, headers=scene.headers)
        before, email_id = stack.aws.ses.last_number(), stack.deliver(raw)
        if as_json:
            stack.lambdas.drain()
        else:
            output.show(_email_panel(f"{scene.sender}: {subject}", text, "blue"))
            _run_and_show_steps(email_id, stack)
        sent = stack.aws.ses.sent(before)
        if as_json:
            output.json_line(receipt_of(stack, scene.title, email_id, sent))
        else:
            _show_sent(sent)
        cites += [message_id(raw), *(message_id(mail.path.read_bytes()) for mail in sent if mail.kind == "reply")]


def _play_refund_scene(stack: "LocalStack", *, as_json: bool) -> None:
    """Plays the scene in which the agent proposes a refund and staff approve it."""
    from replydesk.domain.actions import ActionCall
    from replydesk_admin.operate import actions, emails, reviews
    from replydesk_ops.demo.scripted import Script, ScriptedModels
    from replydesk_ops.local.receiving import receipt_of

    if not as_json:
        output.show(Rule(Text(REFUND_SCENE.title, "bold")))
    output.remark("Choosing an action takes a chat model, so in this scene the model's part is scripted.", "yellow")
    refund = ActionCall(name="refund_payment", arguments={"invoice": "FW-1188"})
    script = Script(look_up="look_up_account", action=refund)
    stack.services.models = ScriptedModels({REFUND_SCENE.subject: script}, stack.services)
    _play_scene(REFUND_SCENE, stack, as_json=as_json)
    [waiting], before = actions.list_actions(stack.services), stack.aws.ses.last_number()
    shown = len(emails.find_run(stack.services, waiting.email_id).entries)
    reviews.submit_review(stack.services, waiting.email_id, "approve", LEAD)
    if as_json:
        stack.lambdas.drain()
        output.json_line(receipt_of(stack, REFUND_SCENE.title, waiting.email_id, stack.aws.ses.sent(before)))
        return
    _run_and_show_steps(waiting.email_id, stack, shown)
    output.show(Padding(action_text(next(actions.list_actions(stack.services))), (0, 2)))
    _show_sent(stack.aws.ses.sent(before))


def _run_and_show_steps(email_id: str, stack: "LocalStack", shown: int = 0) -> None:
    """Runs the queued steps and prints each as it commits, skipping the first `shown`."""
    from replydesk_admin.operate.emails import email_detail

    def show_new_steps() -> None:
        nonlocal shown
        run = stack.services.runs.get(email_id)
        if run is None or len(run.entries) == shown:
            return
        email = email_detail(run, stack.services)
        documents = ", ".join(dict.fromkeys(passage.document for passage in email.passages))
        findings = {"intake": email.department, "retrieve": documents}
        for step in email.steps[shown:]:
            output.show(Padding(step_text(step), (0, 2)))
            if finding := findings.get(step.step):
                output.show(Padding(output.plain(finding), (0, 2, 0, 12)))
        if run.outcome:
            output.show(Padding(outcome_text(run.outcome, run.reason), (0, 2)))
        shown = len(run.entries)

    stack.lambdas.drain(show_new_steps)


def _show_sent(sent: list["Sent"]) -> None:
    for mail in sent:
        output.show(
            _email_panel(
                f"{mail.kind.title()} to {mail.to[0]}", mail.text(), "green" if mail.kind == "reply" else "yellow"
            )
        )
    output.show("")


def _email_panel(title: str, text: str, colour: str) -> Panel:
    return Panel(output.plain(text), title=output.plain(title), title_align="left", border_style=colour)
