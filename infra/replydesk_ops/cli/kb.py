"""`replydesk kb build`, `check`, `show` and `search`. The other `kb` commands are in `releases` and `sync`."""

import sys
from collections import defaultdict
from typing import Annotated

import typer
from rich.padding import Padding

from replydesk.domain.errors import UserError
from replydesk_ops import paths
from replydesk_ops.cli import output
from replydesk_ops.cli.options import Json, Kb, Stack

app = typer.Typer(help="Check, index, search and publish the knowledge folder.", no_args_is_help=True)

_LISTED_IN_FULL = 5


@app.command()
def build(kb: Kb = None, as_json: Json = False) -> None:
    """Index the folder and make it the local stack's live release. Only what changed is embedded.

    Example: replydesk kb build --kb ./kb
    """
    from replydesk_ops.local.stack import open_stack

    with open_stack(paths.home()) as stack:
        built = stack.publish_folder(stack.folder_to_publish(kb), force=True, replace=kb is not None)
    row = built.manifest.model_dump(include={"release", "documents", "passages"}) | {"embedded": built.embedded or 0}
    sentence = "Release {release} is live: {documents} documents, {passages} passages, {embedded} newly embedded."
    output.result(row, sentence.format(**row), as_json=as_json)


@app.command()
def check(kb: Kb = None, as_json: Json = False) -> None:
    """Name all text that is left out or in doubt, then sum up lesser problems, such as dead links and copies.

    Exits 1 if it finds any. With --json, each is listed. Example: replydesk kb check
    """
    from replydesk_admin.ingest.inspection import inspect_folder
    from replydesk_admin.ingest.reading import list_examples

    documents, problems = inspect_folder(paths.kb_folder(kb))
    summed_up = defaultdict(list)
    many = sum(problem.minor for problem in problems) > _LISTED_IN_FULL
    for problem in problems:
        if problem.minor and many and not as_json:
            summed_up[problem.kind].append(problem.document)
            continue
        row = {"document": problem.document, "kind": problem.kind, "message": problem.message}
        output.result(row, f"{problem.document}: {problem.kind}: {problem.message}", as_json=as_json)
    for kind, names in summed_up.items():
        line = f"{kind}, with no text lost: {list_examples(names, 3)}. `replydesk kb show DOCUMENT` gives the details."
        output.show(output.plain(line))
    output.remark(f"Documents read: {len(documents)}. Problems: {len(problems)}.")
    if problems:
        raise typer.Exit(1)


@app.command()
def show(
    document: Annotated[str, typer.Argument(help="Its path, as a citation gives it, or its file name or public link.")],
    stack: Stack = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """Print what the agent will read of a document, a source's article or a saved answer.

    Example: replydesk kb show billing/refunds.md
    """
    from replydesk_admin.ingest import inspection
    from replydesk_ops.target import open_services

    documents, problems = ([], []) if stack else inspection.inspect_folder(paths.kb_folder(kb))
    found = inspection.find_document(documents, document)
    if found is None and not any(problem.document == document for problem in problems):
        with open_services(stack, kb) as services:
            live = services.releases.live()
            stored = live.library.documents if live else ()
        found = inspection.find_document(stored, document)
        documents += stored
    if found is None:
        raise inspection.document_not_found(document, documents, problems)
    if not as_json:
        output.show(output.plain(" ".join(filter(None, [f"{found.path}:", found.title, found.url])), "bold"))
    for passage in found.passages:
        if as_json:
            output.json_line(passage.model_dump(include={"document", "title", "headings", "url", "text"}))
        else:
            output.show(output.plain(f"\n[{' > '.join(passage.headings) or passage.title}]", "bold"))
            output.show_unwrapped(passage.text)
    for problem in (each for each in problems if each.document == found.path):
        output.remark(f"{problem.kind}: {problem.message}")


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
    from replydesk.domain.context import Turn
    from replydesk.mail.cards import mask_cards
    from replydesk_ops.target import open_target

    if not query.strip():
        raise UserError("The query is empty. Give a question in quotes.")
    with open_target(stack, kb, changes=True) as (services, local):
        if local and not paths.own_kb_folder(kb):
            # If nothing has been built yet, build the bundled sample and search that.
            local.refresh(None)
        release = services.releases.live()
        if release is None:
            raise UserError(f"Stack {stack} has no release. Run `replydesk kb publish --stack {stack}`.")
        if department:
            release.settings.department(department)
        index = services.models.searcher(release)
    lines = (line.decode("utf-8-sig", "replace").strip() for line in sys.stdin.buffer) if query == "-" else [query]
    for text in filter(None, lines):
        asked = Turn(email_id="", author="customer", at=services.now(), text=mask_cards(text))
        passages = index.find([asked], department=department, top=top)
        if as_json:
            found = [passage.model_dump(include={"document", "text", "score"}) for passage in passages]
            output.json_line({"query": text, "passages": found})
            continue
        for passage in passages:
            output.show(output.plain(f"{passage.score:.2f}  {passage.location}", "bold"))
            output.show(Padding(output.plain(passage.text), (0, 2, 1, 6)))
