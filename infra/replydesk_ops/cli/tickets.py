"""The inbox commands of `replydesk threads`, such as `inbox`, `reply`, `assign`, `snooze` and `close`."""

import mimetypes
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal
from zoneinfo import ZoneInfo

import typer

from replydesk.domain.errors import UserError
from replydesk_ops.cli import output
from replydesk_ops.cli.options import (
    By,
    Json,
    Kb,
    Limit,
    Page,
    Stack,
    ThreadId,
    actor,
    paged,
    read_stdin,
    skipping_damaged_emails,
)
from replydesk_ops.target import open_services, open_target

if TYPE_CHECKING:
    from replydesk.mail.composing import File

TextOption = Annotated[str, typer.Option("--text", metavar="TEXT", help="What to say, or - to read it from stdin.")]
KeepOpen = Annotated[bool, typer.Option("--keep-open", help="Leave the thread in the inbox.")]

_COLUMNS = ("thread_id", "kind", "customer", "subject", "reason", "assignee", "overdue")
_RESULT_MESSAGES = {
    None: "Your reply to {to} is queued. `replydesk threads show` follows it.",
    "takeover": "Your reply was sent to {to}, and you own the thread.",
    "send_refused": "Your reply was not sent. The thread is in the inbox.",
    "send_unknown": "It is not known whether your reply left. The thread is in the inbox.",
    "reply_bounced": "Your reply to {to} bounced. The thread is in the inbox.",
}


def inbox(
    assignee: Annotated[str | None, typer.Option(metavar="NAME", help="Only theirs. '' is nobody's.")] = None,
    view: Annotated[
        Literal["open", "snoozed", "waiting", "all"], typer.Option(help="`waiting` is for the customer.")
    ] = "open",
    department: Annotated[str | None, typer.Option(metavar="NAME", help="Only this department's.")] = None,
    tag: Annotated[str | None, typer.Option(metavar="NAME", help="Only those with this tag.")] = None,
    limit: Limit = None,
    page: Page = 1,
    stack: Stack = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """List the threads that need a person, longest wait first, each with its draft or proposed action.

    Example: replydesk threads inbox --assignee kim
    """
    from replydesk_admin.operate.filters import require_known_department
    from replydesk_admin.operate.inbox import InboxSelection, list_inbox

    with open_target(stack, kb) as (services, local), skipping_damaged_emails():
        if local and not local.stream.file.exists():
            # The first fill also puts in the inbox the hand-overs that an older version stored.
            local.update_read_model(fill=True)
        require_known_department(services, department)
        rows = paged(
            list_inbox(services, InboxSelection(assignee, department, tag, view)), limit, page, as_json=as_json
        )
        output.table(
            rows, _COLUMNS, as_json=as_json, empty="Nothing needs a person." if view == "open" else "No threads."
        )


def reply(
    thread_id: ThreadId,
    text: TextOption,
    attach: Annotated[list[Path] | None, typer.Option(metavar="FILE", help="A file to send with it.")] = None,
    cc: Annotated[list[str] | None, typer.Option(metavar="ADDRESS", help="Who else gets it.")] = None,
    keep_open: KeepOpen = False,
    by: By = None,
    stack: Stack = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """Mail the customer your own words, outside the cap, and take the thread. Running it twice sends one mail.

    Example: replydesk threads reply 5f0c1d2e3a4b5c6d7e8f --text "Your credit note is attached." --attach note.pdf
    """
    from replydesk_admin.operate import emails, replying, threads

    text, files = _text_or_stdin(text), _read_attachments(attach or [])
    with open_target(stack, kb, changes=True) as (services, local):
        queued = replying.reply(services, thread_id, actor(by), text, files, cc or [], keep_open=keep_open)
        if local:
            local.lambdas.drain()
        email = emails.email_summary(emails.find_run(services, queued.email_id), services)
        reason = "reply_bounced" if email.email_id in threads.find_thread(services, thread_id).bounced else email.reason
    output.result(email, _RESULT_MESSAGES[reason].format(to=email.customer), as_json=as_json)
    if reason not in (None, "takeover"):
        raise typer.Exit(1)


def note(
    thread_id: ThreadId, text: TextOption, by: By = None, stack: Stack = None, kb: Kb = None, as_json: Json = False
) -> None:
    """Add a note that only staff see.

    Example: replydesk threads note 5f0c1d2e3a4b5c6d7e8f --text "Asked finance."
    """
    from replydesk_admin.operate import tickets

    text = _text_or_stdin(text)
    with open_services(stack, kb) as services:
        output.result(tickets.note(services, thread_id, actor(by), text), "Noted.", as_json=as_json)


def assign(
    thread_id: ThreadId,
    to: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A console user or a staff address: by default you. '' is none."),
    ] = None,
    by: By = None,
    stack: Stack = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """Say whose job a thread is, and mail it to them. It does not stop the agent; `take` does.

    Example: replydesk threads assign 5f0c1d2e3a4b5c6d7e8f --to kim@acme.example
    """
    from replydesk_admin.operate import tickets

    with open_services(stack, kb, changes=True) as services:
        thread = tickets.assign(services, thread_id, actor(by), actor(by) if to is None else to)
    output.result(thread, f"It is assigned to {thread.assignee or 'nobody'}.", as_json=as_json)


def tag(
    thread_id: ThreadId,
    tags: Annotated[list[str] | None, typer.Argument(metavar="TAG...")] = None,
    remove: Annotated[list[str] | None, typer.Option(metavar="TAG", help="A tag to take off.")] = None,
    by: By = None,
    stack: Stack = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """Add tags to a thread, or take them off. `threads list --tag` finds the threads that have one.

    Example: replydesk threads tag 5f0c1d2e3a4b5c6d7e8f vip --remove trial
    """
    from replydesk_admin.operate import tickets

    with open_services(stack, kb) as services:
        thread = tickets.tag(services, thread_id, actor(by), tags or (), remove or ())
    output.result(thread, f"Its tags: {', '.join(thread.tags) or 'none'}.", as_json=as_json)


def snooze(
    thread_id: ThreadId,
    until: Annotated[
        str,
        typer.Option(
            metavar="TIME",
            help="In the company's time zone: 2027-03-01T09:30, 2027-03-01, tomorrow, monday, 4h or 3d. "
            "`reply` is until the customer writes.",
        ),
    ] = "reply",
    by: By = None,
    stack: Stack = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """Keep a thread out of the inbox until a time. An email from the customer always brings it back.

    Example: replydesk threads snooze 5f0c1d2e3a4b5c6d7e8f --until monday
    """
    from replydesk_admin.operate import tickets

    with open_services(stack, kb) as services:
        thread = tickets.snooze(services, thread_id, actor(by), tickets.parse_snooze_time(until, services))
        zone = ZoneInfo(services.live_settings().timezone)
    time = f"{thread.snoozed_until.astimezone(zone):%a %Y-%m-%d %H:%M %Z}, or until " if thread.snoozed_until else ""
    output.result(thread, f"Snoozed until {time}the customer writes.", as_json=as_json)


def reopen(thread_id: ThreadId, by: By = None, stack: Stack = None, kb: Kb = None, as_json: Json = False) -> None:
    """Put a thread in the inbox now, whether it was snoozed, closed or waiting for the customer.

    Example: replydesk threads reopen 5f0c1d2e3a4b5c6d7e8f
    """
    from replydesk_admin.operate import tickets

    with open_services(stack, kb) as services:
        output.result(tickets.reopen(services, thread_id, actor(by)), "It is in the inbox.", as_json=as_json)


def close(thread_id: ThreadId, by: By = None, stack: Stack = None, kb: Kb = None, as_json: Json = False) -> None:
    """Take a thread out of the inbox with no reply, and withdraw its waiting drafts.

    Example: replydesk threads close 5f0c1d2e3a4b5c6d7e8f
    """
    from replydesk_admin.operate import tickets

    with open_services(stack, kb, changes=True) as services:
        thread = tickets.close(services, thread_id, actor(by))
    output.result(thread, "Closed. It comes back with the next email that needs a person.", as_json=as_json)


def _text_or_stdin(text: str) -> str:
    return read_stdin() if text == "-" else text


def _read_attachments(paths: list[Path]) -> "list[File]":
    from replydesk.mail.composing import File
    from replydesk.threads.staff_replies import MAX_FILES_MB

    files = []
    for path in paths:
        try:
            with path.open("rb") as file:
                # Read at most one byte past the limit, which is enough for the reply to be refused as too large.
                data = file.read(MAX_FILES_MB * 1_000_000 + 1)
        except OSError as error:
            raise UserError(f"Cannot read {path}: {error.strerror}. Nothing was sent.") from error
        files.append(File(path.name, mimetypes.guess_type(path)[0] or "application/octet-stream", data))
    return files
