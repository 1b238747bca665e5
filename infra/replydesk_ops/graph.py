"""Reads the pipeline's graph from each step's type hints, which name the events that it takes and returns."""

import pkgutil
from typing import NamedTuple, get_args, get_type_hints

from replydesk.domain.events import STEPS, Event
from replydesk.tasks.registry import TASKS


class Edge(NamedTuple):
    source: str
    event: str
    target: str | None
    """None if no step takes the event, because the run has ended or waits for a person."""


def signature(step: str) -> tuple[tuple[type[Event], ...], tuple[type[Event], ...]]:
    """The events that a step takes, and those that it returns."""
    hints = get_type_hints(pkgutil.resolve_name(f"replydesk.steps.{step}.handler").work)
    return get_args(hints["event"]) or (hints["event"],), get_args(hints["return"]) or (hints["return"],)


def edges() -> list[Edge]:
    inner = [Edge(step, event.__name__, event.step) for step in STEPS for event in signature(step)[1]]
    # No step returns these. They come from a reviewer, `emails retry`, and a reply or an action by staff.
    by_people = (
        Edge("AwaitingReview", "ReplyDrafted", "send"),
        Edge("AwaitingReview", "ActionApproved", "act"),
        Edge("Finished", "EmailParsed", "intake"),
        Edge("staff", "ReplyWritten", "send"),
        Edge("staff", "StaffActionConfirmed", "act"),
    )
    return [Edge("SES", "EmailReceived", "intake"), *inner, *by_people]


def task_edges() -> list[Edge]:
    """For each background task, an edge from whoever queues it to the function that runs it."""
    return [Edge(source, task.__name__, task.step) for task, spec in TASKS.items() for source in spec.queued_by]


def mermaid() -> str:
    lines = [
        f"{edge.source} -->|{edge.event}| {edge.target}"
        if edge.target
        else f"{edge.source} -.-> {edge.event}([{edge.event}])"
        for edge in edges()
    ]
    # The tasks get nodes of their own, since their edges would hide an email's path among the steps.
    tasks = [f"  from_{it.source}[{it.source}] -->|{it.event}| to_{it.target}[{it.target}]" for it in task_edges()]
    return "\n  ".join(["flowchart LR", *lines, "subgraph tasks [Background tasks]", *tasks, "end"])
