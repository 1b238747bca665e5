"""`replydesk graph`: draws the pipeline's steps and events."""

from replydesk_ops.cli import output
from replydesk_ops.cli.options import Json, Kb


def graph(kb: Kb = None, as_json: Json = False) -> None:
    """Draw the steps, the events between them and the background tasks, in Mermaid.

    Example: replydesk graph > flow.mmd
    """
    from replydesk_ops.graph import edges, mermaid, task_edges

    if as_json:
        flow, tasks = ([edge._asdict() for edge in each] for each in (edges(), task_edges()))
        output.json_line({"mermaid": mermaid(), "edges": flow, "tasks": tasks})
    else:
        print(mermaid())
