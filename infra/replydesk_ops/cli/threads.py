"""`replydesk threads`: lists and shows threads, and changes their owner. The inbox commands are in `tickets`."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.rule import Rule
from rich.text import Text

from replydesk.domain.quantities import format_utc
from replydesk_ops.cli import assistance, output, tickets
from replydesk_ops.cli.actions import action_text
from replydesk_ops.cli.options import By, Json, Kb, Limit, Page, Since, Stack, ThreadId, Until, actor, paged
from replydesk_ops.cli.receive import outcome_text
from replydesk_ops.target import open_services

if TYPE_CHECKING:
    from replydesk_admin.operate.views import EmailDetail, ListedThread, StepTiming, ThreadDetail, TranscriptEntry

app = typer.Typer(help="See conversations, answer them, and take them from the agent.", no_args_is_help=True)

_COLUMNS = ("thread_id", "customer", "subject", "department", "status", "resolution")
_FOLLOW_SECONDS = 2


@app.command("list")
def list_(
    status: Annotated[Literal["open", "answered", "escalated"] | None, typer.Option(help="Only these.")] = None,
    department: Annotated[str | None, typer.Option(metavar="NAME", help="Only this department's.")] = None,
    customer: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Only this customer's.")] = None,
    search: Annotated[
        str, typer.Option(metavar="WORDS", help="In the mail, replies or notes, or the address, name, subject or id.")
    ] = "",
    resolution: Annotated[
        Literal["confirmed", "assumed", "not_helped", "by_staff", "abandoned", "open"] | None,
        typer.Option(help="Only those that ended so."),
    ] = None,
    topic: Annotated[str | None, typer.Option(metavar="NAME", help="Only this topic's.")] = None,
    tag: Annotated[str | None, typer.Option(metavar="NAME", help="Only those with this tag.")] = None,
    rating: Annotated[Literal["helpful", "unhelpful", "any"] | None, typer.Option(help="Only those rated so.")] = None,
    needed_person: Annotated[
        str | None,
        typer.Option(metavar="REASON", help="Only those that first needed a person for this reason, or `any`."),
    ] = None,
    since: Since = None,
    until: Until = None,
    limit: Limit = None,
    page: Page = 1,
    stack: Stack = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """List threads by their last email, newest first.

    Example: replydesk threads list --status escalated --since 2026-12-01
    """
    from replydesk_admin.operate.filters import known_reason, require_known_department, require_known_topic
    from replydesk_admin.operate.thread_lists import Filter, list_threads

    reason = known_reason(needed_person)
    wanted = Filter(status, department, customer, since, until, search, resolution, topic, tag, rating, reason)
    with open_services(stack, kb) as services:
        require_known_department(services, department)
        require_known_topic(services, topic)
        rows = paged(list_threads(services, wanted), limit, page, as_json=as_json)
        if search.strip():
            output.entries(rows, _found_thread, as_json=as_json, empty="No threads found.")
        else:
            output.table(rows, _COLUMNS, as_json=as_json, empty="No threads found.")


@app.command()
def show(
    thread_id: ThreadId,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep showing changes, until Ctrl-C.")] = False,
    stack: Stack = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """Show a thread's transcript, and every step of each email with its time, passages, model and tokens.

    Example: replydesk threads show 5f0c1d2e3a4b5c6d7e8f --follow
    """
    from replydesk_admin.operate.threads import show_thread

    shown = None
    while True:
        # Reopen the services for each poll, so that other commands can lock the local stack in between.
        with open_services(stack, kb) as services:
            thread = show_thread(services, thread_id)
        if thread != shown:
            output.json_line(thread) if as_json else output.show(Group(*_thread(thread, shown)))
        if not follow:
            return
        shown = thread
        time.sleep(_FOLLOW_SECONDS)


@app.command()
def take(thread_id: ThreadId, by: By = None, stack: Stack = None, kb: Kb = None, as_json: Json = False) -> None:
    """Stop the agent replying in a thread. Later mail in it goes to the department's inbox.

    Example: replydesk threads take 5f0c1d2e3a4b5c6d7e8f
    """
    from replydesk_admin.operate import threads

    with open_services(stack, kb, changes=True) as services:
        thread = threads.take(services, thread_id, actor(by))
    output.result(thread, f"{thread.owner} now owns the thread.", as_json=as_json)


@app.command()
def release(thread_id: ThreadId, by: By = None, stack: Stack = None, kb: Kb = None, as_json: Json = False) -> None:
    """Give a thread back to the agent. The replies that it has sent still count toward the cap.

    Example: replydesk threads release 5f0c1d2e3a4b5c6d7e8f
    """
    from replydesk_admin.operate import threads

    with open_services(stack, kb, changes=True) as services:
        thread = threads.release(services, thread_id, actor(by))
        waiting = threads.left_unanswered(threads.find_thread(services, thread_id), services)
    rest = f" Email {waiting} is still the inbox's to answer: `replydesk threads reply` does that." if waiting else ""
    output.result(thread, f"The agent has the thread. Replies so far: {thread.reply_count}.{rest}", as_json=as_json)


@app.command()
def cancel(thread_id: ThreadId, by: By = None, stack: Stack = None, kb: Kb = None, as_json: Json = False) -> None:
    """Take a thread and withdraw its waiting drafts. What is unanswered goes to the department's inbox.

    Example: replydesk threads cancel 5f0c1d2e3a4b5c6d7e8f
    """
    from replydesk_admin.operate import threads

    with open_services(stack, kb, changes=True) as services:
        thread = threads.cancel(services, thread_id, actor(by))
    output.result(thread, "The agent will send nothing more in the thread.", as_json=as_json)


for command in (
    tickets.inbox,
    tickets.reply,
    assistance.draft,
    tickets.note,
    tickets.tag,
    tickets.assign,
    tickets.snooze,
    tickets.reopen,
    tickets.close,
):
    app.command()(command)


def step_text(step: "StepTiming") -> Text:
    facts = [
        step.by and f"by {step.by}",
        f"attempt {step.attempt}" if step.attempt > 1 else None,
        step.model,
        f"{step.tokens_in} tokens in, {step.tokens_out} out" if step.tokens_in or step.tokens_out else None,
    ]
    took = "" if step.ms is None else f"{step.ms} ms"
    details = output.plain(f"{took:>8}  {', '.join(filter(None, facts))}".rstrip(), "dim")
    return Text.assemble((f"{step.at:%H:%M:%S}  ", "dim"), (f"{step.step:<9}", "cyan"), details)


def _found_thread(thread: "ListedThread") -> Iterator[RenderableType]:
    """Renders a thread that a search found, with the matching words in their context."""
    yield Text.assemble((thread.thread_id, "cyan"), "  ", output.plain(thread.subject or "(no subject)", "bold"))
    facts = (thread.customer, thread.department, thread.status, thread.resolution, thread.topic, *thread.tags)
    yield Padding.indent(output.plain(", ".join(filter(None, facts)), "dim"), 2)
    for match in thread.matches:
        pieces = (output.plain(text, "bold yellow" if is_match else "") for text, is_match in match.pieces)
        yield Padding.indent(Text.assemble((f"{match.author}: ", "dim"), *pieces), 2)


def _thread(thread: "ThreadDetail", shown: "ThreadDetail | None") -> Iterator[RenderableType]:
    """Renders a thread. With `shown`, the version that `--follow` last printed, renders only the new entries."""
    from replydesk_admin.operate.threads import undelivered

    failed = undelivered(thread)
    yield Rule(output.plain(thread.subject or "(no subject)", "bold"))
    owner = f", owned by {thread.owner}" if thread.owner else ""
    facts = f"{thread.customer}, {thread.department}, {thread.status}{owner}"
    counts = f"Automatic replies: {thread.reply_count}. Staff's replies: {thread.staff_reply_count}"
    yield output.plain(f"{facts}. {counts}. State: {thread.state}{', overdue' if thread.overdue else ''}\n")
    for failure in thread.delivery_failures:
        yield output.plain(f"Delivery failed ({failure.failure}) for email {failure.email_id}\n", "red")
    for turn in thread.transcript:
        if not shown or turn not in shown.transcript:
            yield from _turn(turn, None if turn.author == "customer" else failed.get(turn.email_id))
    for activity in thread.activity[len(shown.activity) if shown else 0 :]:
        if activity.verb != "reply":
            yield output.plain(f"{activity.by}, {format_utc(activity.at)}: {activity.verb} {activity.text}\n", "yellow")
    yield Rule("Steps")
    for email in thread.emails:
        if not shown or email not in shown.emails:
            yield Text.assemble(f"Email {email.email_id}: ", outcome_text(email.outcome, email.reason))
            yield Padding(Group(*_steps(email)), (0, 2, 1, 2))


def _turn(turn: "TranscriptEntry", failure: str | None) -> Iterator[RenderableType]:
    doubt = f" ({failure})" if failure else " (possibly sent)" if turn.unconfirmed else ""
    yield output.plain(f"{turn.by or turn.author.title()}, {format_utc(turn.at)}{doubt}", "bold")
    for head, names in (("Also to", turn.others), ("Attached", turn.attachments)):
        if names:
            yield output.plain(f"{head}: {', '.join(names)}", "dim")
    yield output.indented(turn.text)


def _steps(email: "EmailDetail") -> Iterator[Text]:
    for step in email.steps:
        yield step_text(step)
        passages = {"retrieve": email.passages, "draft": email.citations}.get(step.step, ())
        for passage in passages:
            yield output.plain(f"{'':10}{'found' if step.step == 'retrieve' else 'cites'} {passage.location}")
    yield from map(action_text, email.actions)
    if email.note:
        yield output.plain(email.note, "italic")
