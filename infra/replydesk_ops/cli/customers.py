"""`replydesk customers`."""

import json
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from replydesk_admin.operate.figures import counted
from replydesk_ops.cli import output
from replydesk_ops.cli.options import Json, Kb, Stack, Yes
from replydesk_ops.target import open_desk, open_target

if TYPE_CHECKING:
    from replydesk_admin.operate.holdings import Holdings

app = typer.Typer(help="Export or erase what is stored about a customer.", no_args_is_help=True)

Address = Annotated[str, typer.Argument(metavar="ADDRESS")]


@app.command("export")
def export_(
    address: Address,
    out: Annotated[
        Path | None, typer.Option(metavar="PATH", help="A new folder or a .zip. By default, JSON on standard output.")
    ] = None,
    stack: Stack = None,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """Copy out a customer's threads, drafts and raw mail.

    Example: replydesk customers export ana@customer.example --out ana.zip
    """
    from replydesk_admin.operate import export
    from replydesk_admin.operate.holdings import find_holdings
    from replydesk_ops import exports

    if out:
        exports.check_place(out)
    with open_target(stack, kb) as (desk, local):
        holdings = find_holdings(desk, address, output)
        record, files = export.record(desk, holdings), export.received(desk, holdings)
        if local:
            from replydesk_ops.local.copies import sent_about

            files = chain(files, sent_about(local.aws, {run.email_id for run in holdings.runs}))
        if out:
            exports.write(out, record, files)
            sentence = f"Wrote {out}: {_extent(holdings)}."
            output.result(dict(holdings.summary()) | {"path": str(out.absolute())}, sentence, as_json=as_json)
        else:
            print(json.dumps(exports.inline(record, files), indent=None if as_json else 2))
    if not holdings.runs:
        output.remark(f"No mail from {holdings.address} is stored.", "yellow")
    if withheld := len(record.withheld):
        output.remark(f"Emails by others that mention them, listed as `withheld` and not copied: {withheld}.", "yellow")


@app.command()
def erase(address: Address, yes: Yes = False, stack: Stack = None, kb: Kb = None, as_json: Json = False) -> None:
    """Delete all that is stored about a customer. It cannot be undone.

    Example: replydesk customers erase ana@customer.example
    """
    from replydesk.domain.run import Shelf
    from replydesk_admin.operate import customers
    from replydesk_admin.operate.holdings import find_holdings

    with open_target(stack, kb) as (desk, local):
        holdings = find_holdings(desk, address, output)
        extent = f"{_extent(holdings)}, and {counted(len(holdings.mentions), 'email')} by staff or machines about them"
        if holdings.anything and not yes:
            if waiting := sum(run.shelf not in (Shelf.DONE, Shelf.ASIDE) for run in holdings.runs):
                output.remark(f"{counted(waiting, 'email')} will never be answered.", "yellow")
            typer.confirm(f"Erase {holdings.address} for good: {extent}?", abort=True, err=True)
        # Even with nothing found: an earlier erase may have been cut short near its end.
        customers.erase(desk, holdings)
        if local:
            local.forget_erased()
    sentence = f"Erased {extent}." if holdings.anything else f"Nothing is stored about {holdings.address}."
    output.result(holdings.summary(), sentence, as_json=as_json)
    for run in holdings.kept:
        output.remark(f"Kept email {run.email_id}: it mentions them, but is another customer's.", "yellow")


@app.command()
def unsuppress(address: Address, stack: Stack = None, kb: Kb = None, as_json: Json = False) -> None:
    """Let the agent write again to an address that bounced or complained.

    Example: replydesk customers unsuppress ana@customer.example
    """
    from replydesk_admin.operate import customers
    from replydesk_admin.operate.holdings import customer_address

    customer = customer_address(address)
    with open_desk(stack, kb) as desk:
        lifted = customers.unsuppress(desk, customer)
    sentence = f"The agent may write to {customer} again." if lifted else f"{customer} was not suppressed."
    output.result({"customer": customer, "was_suppressed": lifted}, sentence, as_json=as_json)


def _extent(holdings: "Holdings") -> str:
    return f"{counted(len(holdings.threads), 'thread')} and {counted(len(holdings.runs), 'email')}"
