"""`replydesk customers`: exports or erases a customer's data, and lifts a suppression."""

import json
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from replydesk.domain.quantities import counted
from replydesk_ops.cli import customer_records, output
from replydesk_ops.cli.options import Address, Json, Kb, Stack, Yes
from replydesk_ops.target import open_services, open_target

if TYPE_CHECKING:
    from replydesk_admin.operate.customer_data import CustomerData

app = typer.Typer(help="Look a customer up, or export or erase what is stored about them.", no_args_is_help=True)
app.command("look-up")(customer_records.look_up)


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
    from replydesk_admin.operate.customer_data import find_customer_data
    from replydesk_ops import exports

    if out:
        exports.check_export_path(out)
    with open_target(stack, kb) as (services, local):
        customer_data = find_customer_data(services, address, output)
        record, files = export.build_export(services, customer_data), export.mail_files(services, customer_data)
        if local:
            from replydesk_ops.local.sent_copies import sent_about

            files = chain(files, sent_about(local.aws, {run.email_id for run in customer_data.runs}))
        if out:
            exports.write_export(out, record, files)
            sentence = f"Wrote {out}: {_describe_counts(customer_data)}."
            output.result(dict(customer_data.summary()) | {"path": str(out.absolute())}, sentence, as_json=as_json)
        else:
            print(json.dumps(exports.export_as_json(record, files), indent=None if as_json else 2))
    if not customer_data.runs:
        output.remark(f"No mail from {customer_data.address} is stored.", "yellow")
    if withheld := len(record.withheld):
        output.remark(f"Emails by others that mention them, listed as `withheld` and not copied: {withheld}.", "yellow")


@app.command()
def erase(address: Address, yes: Yes = False, stack: Stack = None, kb: Kb = None, as_json: Json = False) -> None:
    """Delete all that is stored about a customer. It cannot be undone.

    Example: replydesk customers erase ana@customer.example
    """
    from replydesk.domain.run import RunStatus
    from replydesk_admin.operate import customers
    from replydesk_admin.operate.customer_data import find_customer_data

    with open_target(stack, kb) as (services, local):
        customer_data = find_customer_data(services, address, output)
        mentions = counted(len(customer_data.mentions), "email")
        extent = f"{_describe_counts(customer_data)}, and {mentions} by staff or machines about them"
        if customer_data.anything and not yes:
            if waiting := sum(run.status not in (RunStatus.DONE, RunStatus.ASIDE) for run in customer_data.runs):
                output.remark(f"{counted(waiting, 'email')} will never be answered.", "yellow")
            typer.confirm(f"Erase {customer_data.address} for good: {extent}?", abort=True, err=True)
        # Erase even if nothing was found, because an earlier erase may have been interrupted near its end.
        customers.erase(services, customer_data)
        if local:
            local.forget_erased()
    sentence = f"Erased {extent}." if customer_data.anything else f"Nothing is stored about {customer_data.address}."
    output.result(customer_data.summary(), sentence, as_json=as_json)
    for run in customer_data.kept:
        output.remark(f"Kept email {run.email_id}: it mentions them, but is another customer's.", "yellow")


@app.command()
def unsuppress(address: Address, stack: Stack = None, kb: Kb = None, as_json: Json = False) -> None:
    """Let the agent write again to an address that bounced or complained.

    Example: replydesk customers unsuppress ana@customer.example
    """
    from replydesk_admin.operate import customers
    from replydesk_admin.operate.customer_data import customer_address

    customer = customer_address(address)
    with open_services(stack, kb) as services:
        lifted = customers.unsuppress(services, customer)
    sentence = f"The agent may write to {customer} again." if lifted else f"{customer} was not suppressed."
    output.result({"customer": customer, "was_suppressed": lifted}, sentence, as_json=as_json)


def _describe_counts(customer_data: "CustomerData") -> str:
    return f"{counted(len(customer_data.threads), 'thread')} and {counted(len(customer_data.runs), 'email')}"
