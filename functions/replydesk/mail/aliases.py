"""Works out which of the company's addresses an email was sent to."""

from collections.abc import Sequence

from replydesk.domain.addresses import untagged
from replydesk.domain.settings import Settings


def company_addresses_in(addresses: Sequence[str], settings: Settings) -> list[str]:
    """Returns the company's own addresses among `addresses`, in order and spelled as in the settings."""
    configured = {untagged(each): each for each in reversed(settings.addresses)}
    found = (each if each in settings.addresses else configured.get(untagged(each)) for each in addresses)
    return [each for each in found if each]


def addressed_alias(envelope: Sequence[str], named: Sequence[str], settings: Settings) -> str | None:
    """Returns the alias that the email was sent to, or None if it was sent to the main address.

    `envelope` holds the SMTP recipients, and `named` the addresses in To and Cc. Both are needed: only the envelope
    shows a Bcc, and only the headers show an alias that forwards to the main address.
    """
    delivered = company_addresses_in(envelope, settings)
    written = company_addresses_in(named, settings)
    is_bcc = delivered and settings.address not in delivered and {*delivered}.isdisjoint(written)
    first = next(iter(delivered if is_bcc else written), None)
    return None if first == settings.address else first
