"""`replydesk setup` and `doctor`. Only `doctor` works without a deployed stack."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer
from rich.text import Text

from replydesk.domain.errors import UserError
from replydesk_ops import paths
from replydesk_ops.cli import output
from replydesk_ops.cli.options import Json, Kb

if TYPE_CHECKING:
    from replydesk_ops.deploy.findings import Finding

DeployedStack = Annotated[str, typer.Option("--stack", metavar="NAME", help="The deployed stack's name.")]

_COLOURS = {"ok": "green", "warn": "yellow", "fail": "bold red", "skip": "dim"}


def setup(
    stack: DeployedStack,
    replace_rule_set: Annotated[
        bool, typer.Option("--replace-rule-set", help="Activate ours even though another set is taking mail.")
    ] = False,
    no_publish: Annotated[
        bool, typer.Option("--no-publish", help="Publish nothing yet. Mail goes to the fallback inbox.")
    ] = False,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """Register the domain with SES, publish the first release, start taking mail, and print the DNS records.

    It is safe to run again. Example: replydesk setup --stack support
    """
    from replydesk_admin.operate.aws_errors import ADMINISTRATOR
    from replydesk_ops.deploy.setup import set_up
    from replydesk_ops.deploy.stack import open_deployment

    folder = None if no_publish else paths.kb_folder(kb)
    with open_deployment(stack, ADMINISTRATOR) as deployment:
        done = set_up(deployment, folder, replace_rule_set=replace_rule_set)
    if as_json:
        output.json_line(done._asdict() | {"records": [record._asdict() for record in done.records]})
        return
    live = f"Release {done.release} is live" if done.release else "Nothing is published yet"
    output.remark(f"{live}, and the rule set {done.rule_set!r} is active. Add these records to your DNS:", "")
    for record in done.records:
        output.show_unwrapped(record.line())
    output.remark(
        f"The MX record takes all mail for {done.records[-1].name}. If people have mailboxes there, leave it out and "
        "deploy with ForwardedTo. Add it last, once SES has granted production access: until then, mail would come in "
        f"that cannot be answered. Then run `replydesk doctor --stack {stack} --probe`.",
        "yellow",
    )


def doctor(
    stack: Annotated[
        str | None,
        typer.Option("--stack", metavar="NAME", help="The deployed stack. Leave out to check a folder."),
    ] = None,
    exam: Annotated[
        bool, typer.Option("--exam", help="Instead, test whether the model is safe. A stack needs a pass for `auto`.")
    ] = False,
    probe: Annotated[bool, typer.Option("--probe", help="Also mail the support address, and wait for it.")] = False,
    kb: Kb = None,
    as_json: Json = False,
) -> None:
    """Check the domain, DNS, SES, the release, models, connectors, dead letters and alarms, and say how to fix each.

    Without --stack, it checks the knowledge folder's model, judge, embedder and connectors from this computer.

    --exam plays built-in emails through the model and the judge of the live release, or of --kb, and sends no mail.

    Exits 1 if any check fails, or the exam is not passed. Example: replydesk doctor --stack support --probe
    """
    if exam:
        if probe:
            raise UserError("--exam sends no mail, so it does not go with --probe. Run them one after the other.")
        from replydesk_ops.cli.exam import run_exam

        raise typer.Exit(0 if run_exam(stack, kb, as_json=as_json) else 1)
    if probe and stack is None:
        raise UserError("--probe mails a deployed stack. Name it with --stack.")

    from replydesk_admin.ingest.settings_file import load_settings
    from replydesk_ops.deploy.doctor import run_checks, run_local_checks
    from replydesk_ops.deploy.stack import open_deployment

    if stack is None:
        folder = paths.kb_folder(kb)
        output.remark(f"Checking {folder} from this computer. To check a deployed stack, name it with --stack.")
        statuses = _print_findings(run_local_checks(load_settings(folder)), as_json=as_json)
        if statuses == {"skip"}:
            output.remark("There is nothing to check: this is the keyless trial, with no model or connector set.", "")
    else:
        with open_deployment(stack) as deployment:
            statuses = _print_findings(run_checks(deployment, with_probe=probe), as_json=as_json)
    if "fail" in statuses:
        raise typer.Exit(1)


def _print_findings(findings: Iterable[tuple[str, "Finding"]], *, as_json: bool) -> set[str]:
    """Print each finding as it comes, and return their statuses."""
    statuses: set[str] = set()
    for check, finding in findings:
        statuses.add(finding.status)
        print_finding(check, finding, as_json=as_json)
    return statuses


def print_finding(check: str, finding: "Finding", *, as_json: bool) -> None:
    if as_json:
        output.json_line({"check": check, **finding._asdict()})
        return
    status = (f"{finding.status:<6}", _COLOURS[finding.status])
    output.show(Text.assemble(status, f"{check.replace('_', ' '):<14}", output.plain(finding.detail)))
    if finding.remedy:
        output.show(output.plain(f"{'':<20}{finding.remedy}", "bold"))
