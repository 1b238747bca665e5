"""Delivers emails to the local stack, runs the pipeline, and reports what happened to each email."""

from collections.abc import Iterable, Iterator
from typing import Any

from replydesk.domain.context import Passage
from replydesk.domain.message import Verdicts
from replydesk_admin.operate.actions import actions_of
from replydesk_ops.local.ses import Sent
from replydesk_ops.local.stack import LocalStack

Receipt = dict[str, Any]
"""One line of `replydesk receive --json`."""


def receive(
    stack: LocalStack, mails: Iterable[tuple[str, bytes]], verdicts: Verdicts | None = None, *, burst: bool = False
) -> Iterator[Receipt]:
    """Yield a receipt for each (source name, raw email), in the same order.

    With `burst`, all the emails are queued before any is processed.
    """
    # Finish an earlier command's work first, so that its mail does not appear in these receipts.
    stack.lambdas.drain()
    unreported: list[Receipt] = []
    for receipt in (_all_at_once if burst else _one_by_one)(stack, mails, verdicts):
        # An email that is held by a loop limit has no outcome until the sweep runs. The receipts after it wait too, so
        # that the order is kept.
        if unreported or receipt["outcome"] is None:
            unreported.append(receipt)
        else:
            yield receipt
    before = stack.aws.ses.last_number()
    stack.sweep()
    batches = [(sent, sent.text()) for sent in stack.aws.ses.sent(before) if sent.kind == "forward"]
    for receipt in unreported:
        email_id = receipt["email_id"]
        forwards = [sent for sent, text in batches if email_id in text]
        yield receipt if receipt["outcome"] else receipt_of(stack, receipt["source"], email_id, forwards)


def receipt_of(stack: LocalStack, source: str, email_id: str, sent: list[Sent]) -> Receipt:
    """Build the receipt for one email. `sent` is the outgoing mail that it caused."""
    run = stack.services.runs.get(email_id)
    context = stack.services.contexts.of(run) if run else None
    thread = stack.services.threads.of(run) if run else None
    draft = context.draft if context else None
    actions = actions_of(run, context, stack.services) if run and context else []
    replied = run is not None and run.replied
    return {
        "source": source,
        "email_id": email_id,
        "thread_id": thread.thread_id if thread else None,
        "outcome": run and run.outcome,
        "reason": run and run.reason,
        "department": thread.department if thread else None,
        "reply_count": thread.reply_count if thread else 0,
        "reply": next((mail.text() for mail in sent if mail.kind == "reply"), None),
        "draft": draft.text if draft and not replied else None,
        "passages": _passage_fields(context.passages if context else ()),
        "citations": _passage_fields(draft.citations if draft else ()),
        "actions": [action.model_dump(include={"name", "arguments", "status"}) for action in actions],
        "action_summaries": [action.summary for action in actions],
        "sent": [{"kind": mail.kind, "to": mail.to, "path": str(mail.path)} for mail in sent],
    }


def _one_by_one(stack: LocalStack, mails: Iterable[tuple[str, bytes]], verdicts: Verdicts | None) -> Iterator[Receipt]:
    for source, raw in mails:
        before = stack.aws.ses.last_number()
        email_id = stack.deliver(raw, verdicts)
        stack.lambdas.drain()
        yield receipt_of(stack, source, email_id, stack.aws.ses.sent(before))


def _all_at_once(stack: LocalStack, mails: Iterable[tuple[str, bytes]], verdicts: Verdicts | None) -> Iterator[Receipt]:
    before = stack.aws.ses.last_number()
    queued = [(source, stack.deliver(raw, verdicts)) for source, raw in mails]
    stack.lambdas.drain()
    caused: dict[str, list[Sent]] = {email_id: [] for _, email_id in queued}
    for sent in stack.aws.ses.sent(before):
        # An approved reply is tagged with the customer's email, but belongs on the receipt of the reviewer's email.
        about = sent.tags.get("email_id", "")
        run = None if about in caused else stack.services.runs.get(about)
        cause = next((entry.via for entry in reversed(run.entries) if entry.via), about) if run else about
        caused.get(cause, []).append(sent)
    return (receipt_of(stack, source, email_id, caused[email_id]) for source, email_id in queued)


def _passage_fields(passages: Iterable[Passage]) -> list[dict[str, str]]:
    return [{"document": passage.document, "text": passage.text} for passage in passages]
