"""Finds the domains that SES must verify, and the DNS records that they need.

The SES identities are not in the template. A company's other mail may depend on them, so they must survive when the
stack is deleted.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from botocore.exceptions import ClientError

from replydesk_admin.operate.aws_errors import error_code
from replydesk_ops.deploy.mail_routes import domain_of, mail_hosts, other_hosts, ses_host
from replydesk_ops.deploy.stack import Deployment


class DnsRecord(NamedTuple):
    type: str
    name: str
    value: str

    def line(self) -> str:
        return f"{self.type:<5}  {self.name}  {self.value}"


class Identity(NamedTuple):
    """An SES domain identity. `dkim` holds the `DkimAttributes` that SES returned."""

    domain: str
    verified: bool
    dkim: Mapping[str, Any]

    def records(self) -> list[DnsRecord]:
        """Return the CNAME records for Easy DKIM. A domain that signs with its own key needs none."""
        if self.dkim.get("SigningAttributesOrigin") == "EXTERNAL":
            return []
        zone = self.dkim.get("SigningHostedZone") or "dkim.amazonses.com"
        tokens = self.dkim.get("Tokens", [])
        return [DnsRecord("CNAME", f"{token}._domainkey.{self.domain}", f"{token}.{zone}") for token in tokens]


def required_domains(deployment: Deployment) -> list[str]:
    """Return the domains that we send from or receive at. A parent domain is listed before its subdomains."""
    addresses = (deployment.services.resources.address, deployment.receives_at, *deployment.aliases)
    return sorted(set(map(domain_of, addresses)), key=lambda domain: (len(domain), domain))


def find_identity(domain: str, deployment: Deployment) -> Identity | None:
    """Return the identity that covers `domain`, which may be a parent domain's.

    The closest verified identity is preferred. If none is verified, the closest one is returned.
    """
    found = list(_covering_identities(domain, deployment))
    return next((identity for identity in found if identity.verified), found[0] if found else None)


def create_identity(domain: str, deployment: Deployment) -> Identity:
    created = deployment.services.connect("sesv2").create_email_identity(EmailIdentity=domain)
    return _parse_identity(domain, created)


def mx_record(address: str, deployment: Deployment) -> DnsRecord:
    return DnsRecord("MX", domain_of(address), f"10 {ses_host(deployment.region)}")


def other_mail_hosts(address: str, deployment: Deployment) -> list[str]:
    """Return the hosts that would lose mail if the `mx_record` for one of the stack's addresses were set.

    A domain can have mailboxes without an MX record, since its mail then goes to its A record. A staff inbox at the
    domain proves that it has mailboxes.
    """
    inbox = deployment.services.resources.fallback_inbox
    if domain_of(inbox) == domain_of(address) and not mail_hosts(domain_of(address)):
        return [f"the host of {inbox}"]
    is_forwarding_address = address == deployment.parameters["ForwardedTo"]
    parent = domain_of(deployment.services.resources.address) if is_forwarding_address else None
    return other_hosts(domain_of(address), deployment.region, forwarded_from=parent)


def _covering_identities(domain: str, deployment: Deployment) -> Iterator[Identity]:
    """Yield the identities that exist for `domain` and its parent domains, closest first."""
    while "." in domain:
        try:
            yield _parse_identity(domain, deployment.services.connect("sesv2").get_email_identity(EmailIdentity=domain))
        except ClientError as error:
            if error_code(error) != "NotFoundException":
                raise
        domain = domain.partition(".")[2]


def _parse_identity(domain: str, described: Mapping[str, Any]) -> Identity:
    return Identity(domain, bool(described.get("VerifiedForSendingStatus")), described.get("DkimAttributes", {}))
