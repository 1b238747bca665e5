"""Finds out from DNS where a domain's mail goes today, so that we never advise a record that would take it away."""

import secrets

import dns.exception
import dns.resolver

from replydesk.domain.errors import UserError

_DNS_TIMEOUT_SECONDS = 5
_FORWARDING_SUBDOMAINS = ("in", "replydesk")


class NoDnsAnswer(UserError):
    """DNS did not say whether a domain has an MX record. That must never be taken to mean that it has none."""

    def __init__(self, domain: str) -> None:
        super().__init__(f"DNS gave no answer for {domain}. Try again, or run `dig MX {domain}`.")


def domain_of(address: str) -> str:
    return address.partition("@")[2]


def ses_host(region: str) -> str:
    return f"inbound-smtp.{region}.amazonaws.com"


def mail_hosts(domain: str) -> set[str]:
    """Return the hosts of the domain's most preferred MX records. It is empty if the domain takes no mail."""
    try:
        answers = list(dns.resolver.resolve(f"{domain}.", "MX", lifetime=_DNS_TIMEOUT_SECONDS))
    except (dns.resolver.NXDOMAIN, dns.resolver.NoAnswer):
        return set()
    except dns.exception.DNSException as error:
        raise NoDnsAnswer(domain) from error
    first = min(answer.preference for answer in answers)
    # A host of "." is a null MX record, which says that the domain accepts no mail.
    return {str(answer.exchange).rstrip(".").lower() for answer in answers if answer.preference == first} - {""}


def goes_to_ses(domain: str, region: str) -> bool:
    """Return whether SES in this region is the domain's only most preferred mail host."""
    return mail_hosts(domain) == {ses_host(region)}


def other_hosts(domain: str, region: str, *, forwarded_from: str | None = None) -> list[str]:
    """Return the hosts that would lose mail if the domain's MX record pointed to SES.

    A wildcard record gives every subdomain an MX. Such an MX is ignored for a subdomain of `forwarded_from`, because
    that subdomain exists only to receive forwarded mail.
    """
    hosts = mail_hosts(domain) - {ses_host(region)}
    parent = domain.partition(".")[2]
    if hosts and parent == forwarded_from and hosts == mail_hosts(f"{secrets.token_hex(8)}.{parent}"):
        return []
    return sorted(hosts)


def forwarding_address(address: str, region: str) -> str:
    """Return an address for a provider to forward `address` to, on a subdomain that has no mail of its own."""
    name, _, domain = address.partition("@")
    for label in _FORWARDING_SUBDOMAINS:
        if not other_hosts(f"{label}.{domain}", region, forwarded_from=domain):
            return f"{name}@{label}.{domain}"
    raise UserError(
        f"The usual subdomains of {domain} already receive mail. Choose an unused one, and deploy with "
        f"--parameter ForwardedTo={name}@SUBDOMAIN.{domain}."
    )
