"""`replydesk graph`."""

from replydesk_ops.cli import output
from replydesk_ops.cli.options import Json, Kb


def graph(kb: Kb = None, as_json: Json = False) -> None:
    """Draw the steps and the events between them, in Mermaid, from the steps' own signatures.

    Example: replydesk graph > flow.mmd
    """
    from replydesk_ops.graph import edges, mermaid

    if as_json:
        output.json_line({"mermaid": mermaid(), "edges": [edge._asdict() for edge in edges()]})
    else:
        print(mermaid())
