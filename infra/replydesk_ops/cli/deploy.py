"""`replydesk deploy`: takes a knowledge folder live on AWS, or upgrades the stack that it is live on."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from replydesk.domain.errors import UserError
from replydesk_ops import paths
from replydesk_ops.cli import output
from replydesk_ops.cli.options import By, Json, Yes, actor
from replydesk_ops.cli.setup import print_finding

if TYPE_CHECKING:
    from replydesk_ops.deploy.findings import Finding
    from replydesk_ops.deploy.next_steps import NextStep
    from replydesk_ops.deploy.plan import DeployPlan
    from replydesk_ops.deploy.stack import Deployment


def deploy(
    address: Annotated[
        str | None, typer.Option("--address", metavar="ADDRESS", help="The address that customers write to.")
    ] = None,
    inbox: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A staff mailbox, for the mail that needs a person.")
    ] = None,
    admin: Annotated[str | None, typer.Option(metavar="ADDRESS", help="The console's first admin.")] = None,
    stack: Annotated[
        str | None, typer.Option(metavar="NAME", help="By default, the region's replydesk stack, or else `support`.")
    ] = None,
    parameter: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="Set a parameter of the template. Can be repeated.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the checks and the plan, and stop.")] = False,
    yes: Yes = False,
    by: By = None,
    kb: Annotated[
        Path | None, typer.Option(envvar="REPLYDESK_KB", metavar="DIR", help="The knowledge folder. By default, ./kb.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Go live on AWS in suggest mode, or upgrade a stack. It checks the account and DNS, and shows its plan first.

    It is safe to run again after any failure. Exits 1, with nothing changed, if a check fails.

    Example: replydesk deploy --address help@acme.example --inbox team@acme.example --admin kim@acme.example
    """
    from replydesk_admin.operate.aws_errors import ADMINISTRATOR, explaining_aws_errors
    from replydesk_ops.deploy.applying import applied
    from replydesk_ops.deploy.next_steps import next_steps
    from replydesk_ops.deploy.plan import DeployOptions, make_plan
    from replydesk_ops.deploy.stack import connect_as_operator

    if (folder := paths.own_kb_folder(kb)) is None:
        raise UserError("There is no knowledge folder at ./kb. Name yours with --kb, or run `replydesk init kb`.")
    options = DeployOptions(folder, stack, address, inbox, admin, dict(map(_parse_parameter, parameter or ())))
    with explaining_aws_errors(ADMINISTRATOR):
        plan = make_plan(options, connect_as_operator(), _ask)
        findings = _run_checks(plan, as_json=as_json)
        _print_plan(plan, as_json=as_json)
        if dry_run:
            output.remark("Nothing was changed. To go ahead, leave out --dry-run.")
            return
        if not yes:
            _confirm()
        try:
            with applied(plan, actor(by)) as deployment:
                _print_result(deployment, list(next_steps(plan, findings, deployment)), as_json=as_json)
        except KeyboardInterrupt:
            raise UserError("Stopped. CloudFormation finishes what it has begun. Run this again to go on.") from None


def _parse_parameter(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise UserError(f"--parameter {text!r} has no value. Write it like ModelConcurrency=8.")
    return name, value


def _ask(option: str, question: str, suggestion: str | None) -> str:
    if sys.stdin.isatty():
        return str(typer.prompt(question, default=suggestion, err=True))
    if suggestion is None:
        raise UserError(f"{question} is needed, and there is no terminal to ask in. Give it with {option}.")
    return suggestion


def _confirm() -> None:
    if not sys.stdin.isatty():
        raise UserError("Nothing was changed, because there is no terminal to confirm the plan in. Add --yes.")
    typer.confirm("Go ahead?", abort=True, err=True)


def _run_checks(plan: "DeployPlan", *, as_json: bool) -> Mapping[str, "Finding"]:
    from replydesk_ops.deploy.preflight import run_preflight

    findings = {}
    for check, finding in run_preflight(plan):
        print_finding(check, finding, as_json=as_json)
        findings[check] = finding
    if any(finding.status == "fail" for finding in findings.values()):
        output.remark("Nothing was changed. Fix what failed, and run this again.", "red")
        raise typer.Exit(1)
    return findings


def _print_plan(plan: "DeployPlan", *, as_json: bool) -> None:
    target, steps = plan.target, list(plan.in_words())
    account = target.services.connect("sts").get_caller_identity()["Account"]
    if as_json:
        where = {"stack": target.name, "account": account, "region": target.region}
        output.json_line(where | {"parameters": dict(target.parameters), "plan": steps})
        return
    output.show(output.plain(f"\nThe plan, for account {account} in {target.region}:", "bold"))
    for number, step in enumerate(steps, 1):
        _print_numbered(number, step)


def _print_result(deployment: "Deployment", steps: Sequence["NextStep"], *, as_json: bool) -> None:
    release, console = deployment.services.flags.live_release(), deployment.services.resources.console_url
    if as_json:
        listed = [{"text": step.text, "records": [record._asdict() for record in step.records]} for step in steps]
        done = {"stack": deployment.name, "release": release, "console_url": console or None}
        output.json_line(done | {"next_steps": listed})
        return
    ending = "What is left for you to do:" if steps else "There is nothing left to do."
    output.show(output.plain(f"\nStack {deployment.name} is deployed. {ending}", "bold"))
    for number, step in enumerate(steps, 1):
        _print_numbered(number, "\n".join([step.text, *(record.line() for record in step.records)]))


def _print_numbered(number: int, text: str) -> None:
    output.show_unwrapped(f"{number:>2}. " + text.replace("\n", "\n      "))
