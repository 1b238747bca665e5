"""Runs a command that moves one email on, and reports where that email ended, as `receive` would."""

from collections.abc import Callable
from pathlib import Path

from replydesk.runtime.desk import Desk
from replydesk_admin.operate.emails import dossier_of, email_summary, find_run
from replydesk_ops.cli import output
from replydesk_ops.cli.receive import show_receipt
from replydesk_ops.target import open_desk, open_local


def act_on_email(
    email_id: str, action: Callable[[Desk], None], stack: str | None, kb: Path | None, *, as_json: bool
) -> None:
    if stack:
        with open_desk(stack) as desk:
            action(desk)
            run = find_run(desk, email_id)
            row = email_summary(run, dossier_of(run, desk))
        output.result(row, f"Email {run.email_id} is queued. `replydesk threads show` follows it.", as_json=as_json)
        return

    from replydesk_ops.local.receiving import receipt_of

    with open_local(kb, changes=True) as local:
        before = local.aws.ses.last_number()
        action(local.desk)
        local.lambdas.drain()
        found = find_run(local.desk, email_id).email_id
        receipt = receipt_of(local, found, found, local.aws.ses.sent(before))
    output.json_line(receipt) if as_json else show_receipt(receipt, whole=True)
