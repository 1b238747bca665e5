"""Does the parts of setting up a stack that CloudFormation cannot do. It is safe to run again.

All checks run before anything changes, and the rule set that lets mail in is activated last.
"""

from pathlib import Path
from typing import NamedTuple

from replydesk_ops.deploy import domains, publishing, rule_sets
from replydesk_ops.deploy.domains import DnsRecord
from replydesk_ops.deploy.stack import Deployment


class SetupResult(NamedTuple):
    rule_set: str
    release: str | None
    records: list[DnsRecord]


def set_up(deployment: Deployment, folder: Path | None, *, replace_rule_set: bool) -> SetupResult:
    """Create the SES identities, publish the first release and activate the rule set.

    `folder` is published only if no release is live yet. Later releases are made with `replydesk kb publish`.
    """
    services = deployment.services
    rule_sets.require_no_other_active(deployment, replace=replace_rule_set)
    rule_sets.require_rule(deployment)
    first_release = (
        publishing.prepare_release(folder, deployment) if folder and not services.flags.live_release() else None
    )

    records = register_domains(deployment)
    if first_release:
        publishing.make_live(first_release, services, deployment)
    # Check again, because indexing may have taken minutes and another rule set may have become active.
    rule_sets.require_no_other_active(deployment, replace=replace_rule_set)
    rule_sets.activate(deployment)
    records = [*records, domains.mx_record(deployment.receives_at, deployment)]
    return SetupResult(rule_sets.stack_rule_set(deployment), services.flags.live_release(), records)


def register_domains(deployment: Deployment) -> list[DnsRecord]:
    """Create each SES identity that the stack lacks, and return the DKIM records of all that it uses."""
    records: list[DnsRecord] = []
    for domain in domains.required_domains(deployment):
        identity = domains.find_identity(domain, deployment) or domains.create_identity(domain, deployment)
        records += identity.records()
    return list(dict.fromkeys(records))
