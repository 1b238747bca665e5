"""The read-only checks that `replydesk doctor` makes on receiving and sending mail.

Each check function's name is shown to the user.
"""

from replydesk_ops.deploy import domains, mail_routes, rule_sets
from replydesk_ops.deploy.findings import Finding, fail, from_error, ok, skip
from replydesk_ops.deploy.stack import Deployment


def identity(deployment: Deployment) -> Finding:
    """Check that SES has verified every domain that we send from or receive at."""
    needed = domains.required_domains(deployment)
    for domain in needed:
        found = domains.find_identity(domain, deployment)
        if found is None:
            return fail(f"SES has no identity for {domain}.", f"Run {_setup_command(deployment)}.")
        if not found.verified:
            remedy = f"Add the CNAME records that {_setup_command(deployment)} prints. SES may take up to 72 hours."
            return fail(f"SES has not verified {found.domain}.", remedy)
    return ok(f"SES has verified {' and '.join(needed)}.")


def dkim(deployment: Deployment) -> Finding:
    """Check that SES signs mail from the support address with DKIM."""
    found = domains.find_identity(mail_routes.domain_of(deployment.services.resources.address), deployment)
    if found is None:
        return skip("There is no identity to sign for.")
    status = found.dkim.get("Status", "NOT_STARTED")
    if status == "SUCCESS" and found.dkim.get("SigningEnabled"):
        return ok(f"Mail is signed for {found.domain}.")
    if status == "PENDING":
        records = "; ".join(" ".join(record) for record in found.records()) or "the key's TXT record"
        return fail(f"SES has not yet found the DKIM records of {found.domain}.", f"Check your DNS for: {records}.")
    detail = f"Mail from {found.domain} is not signed (DKIM is {'off' if status == 'SUCCESS' else status})."
    return fail(detail, "Turn Easy DKIM on, or retry it, on the identity's page in the SES console.")


def mx(deployment: Deployment) -> Finding:
    """Check that the receiving domain's preferred MX record points to SES."""
    record = domains.mx_record(deployment.receives_at, deployment)
    try:
        if others := domains.other_mail_hosts(deployment.receives_at, deployment):
            forward_to = mail_routes.forwarding_address(deployment.services.resources.address, deployment.region)
            return fail(
                f"Mail for {record.name} goes to {', '.join(others)}.",
                "Leave that MX record, since the domain's mailboxes depend on it, and have mail forwarded: "
                f"`replydesk deploy --stack {deployment.name} --parameter ForwardedTo={forward_to}`.",
            )
        if not mail_routes.goes_to_ses(record.name, deployment.region):
            return fail(f"{record.name} has no MX record.", f"Add: {' '.join(record)}.")
    except mail_routes.NoDnsAnswer as error:
        return from_error(error)._replace(status="warn")
    return ok(f"Mail for {record.name} goes to SES.")


def sandbox(deployment: Deployment) -> Finding:
    """Check that the account may send mail, and has left the SES sandbox."""
    account = deployment.services.connect("sesv2").get_account()
    if not account.get("SendingEnabled"):
        return fail("SES has stopped this account's sending.", "See the account dashboard in the SES console.")
    if not account.get("ProductionAccessEnabled"):
        detail = f"SES is in its sandbox in {deployment.region}, so only verified addresses get mail."
        return fail(detail, "Request production access in the SES console.")
    quota = account["SendQuota"]
    return ok(f"SES may send {quota['MaxSendRate']:g} a second, and {quota['Max24HourSend']:.0f} a day.")


def rule_set(deployment: Deployment) -> Finding:
    """Check that our receipt rule is in the active rule set and enabled, and that no earlier rule stops our mail."""
    name, rules = rule_sets.active_rule_set(deployment)
    if name != rule_sets.stack_rule_set(deployment):
        detail = f"The active rule set is {name!r}, not ours." if name else "No rule set is active."
        return fail(detail, f"Run {_setup_command(deployment)}.")
    for rule in rules:
        if rule["Name"] == deployment.name:
            if not (rule.get("Enabled") and rule.get("ScanEnabled")):
                return fail("Our rule, or its spam and virus scan, is off.", "Turn both on in the SES console.")
            return ok(f"The rule set {name!r} takes mail for {deployment.receives_at}.")
        if rule_sets.intercepts(rule, deployment.receives_at):
            return fail(f"The rule {rule['Name']!r} stops the mail first.", "Move ours above it in the SES console.")
    return fail(f"The rule set {name!r} has no rule {deployment.name!r}.", "Restore it in the SES console.")


def _setup_command(deployment: Deployment) -> str:
    return f"`replydesk setup --stack {deployment.name}`"
