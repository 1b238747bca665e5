"""The shared body of `emails retry` and `review approve`, `edit` and `reject`."""

from collections.abc import Callable
from pathlib import Path

from replydesk.domain.events import ActionApproved, ContextRetrieved
from replydesk.runtime.services import Services
from replydesk_admin.operate.emails import email_summary, find_run
from replydesk_admin.operate.reviews import result_may_need_review, result_not_told
from replydesk_ops.cli import output
from replydesk_ops.cli.receive import show_receipt
from replydesk_ops.target import open_target


def act_on_email(
    email_id: str, action: Callable[[Services], None], stack: str | None, kb: Path | None, *, as_json: bool
) -> None:
    """Calls `action`, then prints the email's receipt as `receive` does. A deployed stack only queues it."""
    with open_target(stack, kb, changes=True) as (services, local):
        before = local.aws.ses.last_number() if local else 0
        action(services)
        run = find_run(services, email_id)
        if local is None:
            sentence = f"Email {run.email_id} is queued. `replydesk threads show` follows it."
            is_running = isinstance(run.event, ActionApproved | ContextRetrieved) and run.actions
            if is_running and result_may_need_review(run, services.contexts.of(run), services):
                sentence += " If the reply about its result needs approval too, `review list` will have it."
            output.result(email_summary(run, services), sentence, as_json=as_json)
            return

        from replydesk_ops.local.receiving import receipt_of

        local.lambdas.drain()
        receipt = receipt_of(local, run.email_id, run.email_id, local.aws.ses.sent(before))
        notice = result_not_told(find_run(services, email_id), services)
    output.json_line(receipt) if as_json else show_receipt(receipt, whole=True)
    if notice and not as_json:
        output.show(output.plain(f"{notice} To send it: replydesk review approve {run.email_id}", "yellow"))
