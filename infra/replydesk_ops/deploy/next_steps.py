"""Lists what only a person can do after a deploy, in the order to do it. What is already done is left out."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from replydesk_admin.operate.access import list_users
from replydesk_ops.deploy import domains, mail_routes
from replydesk_ops.deploy.doctor import run_checks
from replydesk_ops.deploy.domains import DnsRecord
from replydesk_ops.deploy.findings import Finding
from replydesk_ops.deploy.mail_routes import domain_of
from replydesk_ops.deploy.plan import DeployPlan
from replydesk_ops.deploy.stack import Deployment

_FORWARDING_BY_HOST = {
    ("google.com", "googlemail.com"): "In Google's Admin console, add a recipient address map under Gmail's Routing.",
    ("outlook.com", "mx.microsoft"): (
        "In Microsoft 365, set forwarding on the mailbox, and allow it in the outbound anti-spam policy."
    ),
}


class NextStep(NamedTuple):
    text: str
    records: Sequence[DnsRecord] = ()


def next_steps(plan: DeployPlan, preflight: Mapping[str, Finding], deployment: Deployment) -> Iterator[NextStep]:
    """Run `doctor`'s checks, and turn what they and the preflight checks found into steps."""
    checked = dict(run_checks(deployment, with_probe=False))
    # Doctor's findings replace the older preflight ones, unless doctor found nothing wrong. Only preflight checks the
    # account's agreement to use a Bedrock model, so its warning must not be lost.
    problems = {
        name: finding for name, finding in [*preflight.items(), *checked.items()] if finding.status in ("warn", "fail")
    }
    if records := _dkim_records(deployment):
        yield NextStep("Add these DNS records, which let SES send as you. They do not affect other mail.", records)
        problems.pop("identity", None)
        problems.pop("dkim", None)
    problems.pop("mx", None)
    exam = problems.pop("exam", None)
    for finding in problems.values():
        yield NextStep(f"{finding.detail} {finding.remedy}")
    yield from _console_steps(plan, deployment)

    # Mail is let in last, because until the steps above are done it could be neither answered nor handed over.
    try:
        incoming = list(_incoming_mail_steps(plan, checked["mx"], deployment))
    except mail_routes.NoDnsAnswer as error:
        incoming = [NextStep(f"{error} Then run `replydesk doctor --stack {deployment.name}` for the MX record.")]
    yield from incoming
    if incoming or plan.first_release:
        yield NextStep(f"Run `replydesk doctor --stack {deployment.name} --probe` until nothing fails.")
    if exam:
        yield NextStep(f"{exam.detail} {exam.remedy}")


def _dkim_records(deployment: Deployment) -> list[DnsRecord]:
    """Return the CNAME records of each identity that SES has not verified, or whose DKIM records it is waiting for."""
    identities = filter(
        None, (domains.find_identity(each, deployment) for each in domains.required_domains(deployment))
    )
    waiting = (each for each in identities if not each.verified or each.dkim.get("Status") == "PENDING")
    return list(dict.fromkeys(record for identity in waiting for record in identity.records()))


def _console_steps(plan: DeployPlan, deployment: Deployment) -> Iterator[NextStep]:
    resources = deployment.services.resources
    if not resources.console_url:
        return
    if plan.admin:
        how = " Cognito mails a new admin a password, which is good for 7 days." if resources.user_pool else ""
        yield NextStep(f"Sign in at {resources.console_url} as {plan.admin}.{how}")
    elif next(list_users(deployment.services), None) is None:
        command = f"replydesk users add ADDRESS --role admin --stack {deployment.name}"
        yield NextStep(f"Nobody can sign in to the console yet. Run `{command}`.")


def _incoming_mail_steps(plan: DeployPlan, mx: Finding, deployment: Deployment) -> Iterator[NextStep]:
    """Advise an MX record only for a domain whose mail goes nowhere today, and forwarding for any other."""
    address, receives_at = deployment.services.resources.address, deployment.receives_at
    if domains.other_mail_hosts(receives_at, deployment):
        yield NextStep(f"{mx.detail} {mx.remedy}")
        return
    forwarded = [alias for alias in deployment.aliases if _alias_has_mailboxes(alias, deployment)]
    direct = [receives_at, *(alias for alias in deployment.aliases if alias not in forwarded)]
    without_mx = (each for each in direct if not mail_routes.goes_to_ses(domain_of(each), deployment.region))
    missing = [domains.mx_record(each, deployment) for each in without_mx]
    if missing:
        text = "When the steps above are done, let mail in. Make this the only MX record of its name:"
        yield NextStep(text, list(dict.fromkeys(missing)))
    # We cannot see a provider's forwarding rules, so they are listed only while something about them is new.
    if missing or plan.first_release or {"Address", "ForwardedTo", "Aliases"} & plan.overrides.keys():
        for each in forwarded if address == receives_at else [address, *forwarded]:
            text = f"Have your mail provider forward {each} to {receives_at}, unchanged. {_forwarding_hint(each)}"
            yield NextStep(text.strip())


def _alias_has_mailboxes(alias: str, deployment: Deployment) -> bool:
    """The support address's own domain has mailboxes if that address is forwarded, whatever DNS says."""
    address = deployment.services.resources.address
    if domain_of(alias) == domain_of(address) != domain_of(deployment.receives_at):
        return True
    return bool(domains.other_mail_hosts(alias, deployment))


def _forwarding_hint(address: str) -> str:
    """Return how to set up forwarding at the address's mail provider, if its MX hosts show one that we know."""
    hosts = mail_routes.mail_hosts(domain_of(address))
    return next((how for ends, how in _FORWARDING_BY_HOST.items() if any(host.endswith(ends) for host in hosts)), "")
