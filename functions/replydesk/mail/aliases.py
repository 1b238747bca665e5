"""Which of the company's addresses an email was sent to."""

from collections.abc import Sequence

from replydesk.domain.settings import Settings, untagged


def ours_among(addresses: Sequence[str], settings: Settings) -> list[str]:
    """As the settings spell them, in the order given."""
    spelt = {untagged(each): each for each in reversed(settings.addresses)}
    found = (each if each in settings.addresses else spelt.get(untagged(each)) for each in addresses)
    return [each for each in found if each]


def alias_asked(envelope: Sequence[str], named: Sequence[str], settings: Settings) -> str | None:
    """The envelope knows of a blind copy. But mail that is forwarded to `address` names its alias only in To or Cc."""
    delivered = ours_among(envelope, settings)
    written = ours_among(named, settings)
    asked = (
        delivered if delivered and settings.address not in delivered and {*delivered}.isdisjoint(written) else written
    )
    return next((each for each in asked[:1] if each != settings.address), None)
