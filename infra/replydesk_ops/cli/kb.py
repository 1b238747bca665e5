"""`replydesk kb`: the commands that work on the knowledge folder. Those on releases are in `releases`."""

import sys
from dataclasses import asdict
from typing import Annotated

import typer
from rich.padding import Padding

from replydesk.domain.errors import UserError
from replydesk_ops import paths
from replydesk_ops.cli import output
from replydesk_ops.cli.options import Json, Kb, Stack

app = typer.Typer(help="Check, index, search and publish the knowledge folder.", no_args_is_help=True)


@app.command()
def build(kb: Kb = None, as_json: Json = False) -> None:
    """Index the folder and make it the local stack's live release. Only what changed is embedded.

    Example: replydesk kb build --kb ./kb
    """
    from replydesk_ops.local.stack import open_stack

    folder = paths.kb_folder(kb)
    with open_stack(paths.home()) as stack:
        built = stack.follow(folder, anew=True)
    row = built.manifest.model_dump(include={"release", "documents", "passages"}) | {"embedded": built.embedded or 0}
    sentence = "Release {release} is live: {documents} documents, {passages} passages, {embedded} newly embedded."
    output.result(row, sentence.format(**row), as_json=as_json)


@app.command()
def check(kb: Kb = None, as_json: Json = False) -> None:
    """Name every file that is unreadable, empty, scanned or a duplicate, and every template leftover.

    Exits 1 if it finds any. Example: replydesk kb check
    """
    from replydesk_admin.library.folder import check_folder
    from replydesk_admin.library.settings_file import load_settings

    folder = paths.kb_folder(kb)
    library, problems = check_folder(folder, load_settings(folder))
    for problem in problems:
        output.result(asdict(problem), f"{problem.document}: {problem.kind}: {problem.message}", as_json=as_json)
    output.remark(f"Documents read: {len(library.documents)}. Problems: {len(problems)}.")
    if problems:
        raise typer.Exit(1)


@app.command()
def search(
    query: Annotated[str, typer.Argument(help="A question, or - to read one a line from standard input.")],
    department: Annotated[str | None, typer.Option(metavar="NAME", help="As for a thread in this one.")] = None,
    top: Annotated[int, typer.Option(min=1, max=100, help="How many passages.")] = 5,
    stack: Stack = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """Show what retrieve would find.

    Example: replydesk kb search "How long does a refund take?" --department billing
    """
    from replydesk.domain.dossier import Turn
    from replydesk.mail.cards import mask_cards
    from replydesk_ops.target import open_desk

    if not query.strip():
        raise UserError("The query is empty. Give a question in quotes.")
    with open_desk(stack, kb if stack else paths.kb_folder(kb), changes=True) as desk:
        release = desk.releases.live()
        if release is None:
            raise UserError(f"Stack {stack} has no release. Run `replydesk kb publish --stack {stack}`.")
        if department:
            release.settings.department(department)
        index = desk.models.searcher(release)
    lines = (line.decode("utf-8-sig", "replace").strip() for line in sys.stdin.buffer) if query == "-" else [query]
    for text in filter(None, lines):
        asked = Turn(email_id="", author="customer", at=desk.now(), text=mask_cards(text))
        passages = index.find([asked], department=department, top=top)
        if as_json:
            found = [passage.model_dump(include={"document", "text", "score"}) for passage in passages]
            output.json_line({"query": text, "passages": found})
            continue
        for passage in passages:
            where = " > ".join([passage.document, *passage.headings])
            output.show(output.plain(f"{passage.score:.2f}  {where}", "bold"))
            output.show(Padding(output.plain(passage.text), (0, 2, 1, 6)))
