"""Sends a case's emails as its customer would: first their earlier threads, then each turn of the case."""

from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from email.utils import format_datetime

from replydesk.domain import ids
from replydesk_admin.operate.customer_data import find_customer_data
from replydesk_admin.operate.customers import erase
from replydesk_ops.cli import output
from replydesk_ops.evaluate.cases import Case, CaseEmail, CaseTurn
from replydesk_ops.evaluate.sandbox import EmailResult, Sandbox
from replydesk_ops.local.customer import message_id, write_email
from replydesk_ops.local.stack import ShiftedClock


def send_case(case: Case, sandbox: Sandbox, clock: ShiftedClock) -> Iterator[tuple[CaseTurn | None, EmailResult]]:
    """Send each email, and yield the turn to grade it against (None for an earlier thread) with its result."""
    sender = case.sender or f"customer-{ids.hash_parts(case.id)[:12].lower()}@cases.example"
    if sandbox.services.threads.of_customer(ids.customer_key(sender)):
        # The agent sees a customer's earlier threads, so erase them or one case would affect the next.
        erase(sandbox.services, find_customer_data(sandbox.services, sender, output))
    for message in case.earlier:
        _move_to_day(clock, message.day or case.day)
        yield None, sandbox.process_email(_build_email(message, sender, message.subject, (), sandbox))
    _move_to_day(clock, case.day)
    cites: list[str] = []
    for turn in case.turns:
        if turn.day:
            _move_to_day(clock, turn.day)
        raw = _build_email(turn, sender, turn.subject or (f"Re: {case.subject}" if cites else ""), cites, sandbox)
        result = sandbox.process_email(raw)
        cites += [message_id(raw), *result.reply_ids]
        yield turn, result


def _move_to_day(clock: ShiftedClock, day: date | None) -> None:
    """Move the clock to noon on `day` unless it is already on that day. None returns it to the real time."""
    if day is None:
        clock.offset = timedelta()
    elif day != clock().date():
        clock.offset = datetime(day.year, day.month, day.day, 12, tzinfo=UTC) - datetime.now(UTC)


def _build_email(message: CaseEmail, sender: str, subject: str, cites: Sequence[str], sandbox: Sandbox) -> bytes:
    headers = {"Date": format_datetime(sandbox.services.now())} | {
        name.title(): value for name, value in message.headers.items()
    }
    to, files = sandbox.settings.address, message.attachments
    return write_email(sender, to, subject, message.body, cites=cites, headers=headers, attachments=files)
