"""Works out who the customer is, from an email's headers.

SES authenticates only the From address. So an email can name somebody else as the customer only if it comes from a
relay: a group or a contact form listed in the `relays` setting. For any other sender, Reply-To at most decides where a
reply from staff goes, and the customer is always marked as unverified.
"""

import re
from dataclasses import dataclass

from replydesk.domain.addresses import is_listed, untagged
from replydesk.domain.settings import Settings
from replydesk.mail.addresses import Mailbox, addresses, mailboxes
from replydesk.mail.mime import Part
from replydesk.mail.rules import automatic_mail
from replydesk.mail.syntax import REPLYDESK_HEADER

_MAX_FROM_LENGTH = 4000
_NOBODY = Mailbox(None, "")
_ORIGINAL_SENDER = ("x-original-from", "x-original-sender")
# Captures the signing domain from a result such as "dkim=pass header.d=example.com".
_DKIM_PASS = re.compile(r"\bdkim=pass\b[^;]{0,200}?header\.[id]=(?:[^\s;@]{0,64}@)?([\w.-]+)")


@dataclass(frozen=True)
class Origin:
    """Who sent an email, and whom to answer."""

    sender: str | None
    """The address in From."""
    customer: Mailbox = _NOBODY
    relayed: bool = False
    why_unverified: str | None = None
    """Why the customer may not be who the email says, or None if there is no such reason."""
    ours: bool = False
    """Whether replydesk itself sent the email."""


def find_origin(headers: Part, settings: Settings, authentic: bool = False) -> Origin:
    """Identifies the sender and the customer. `authentic` means that From passed SES's authentication checks."""
    authors = mailboxes(headers.all("from"))
    author = next((mailbox for mailbox in authors if mailbox.address), _NOBODY)
    reply_to = _external_mailboxes(mailboxes(headers.all("reply-to")), settings)
    # Treat a very long From as suspect: padding could push a second address past the part of the header that is read.
    is_single = len(authors) == 1 and len(headers.all("from")) == 1 and len(headers.first("from")) < _MAX_FROM_LENGTH
    reason = None if is_single else "From is not one address"
    if author.address is None:
        return Origin(None, reply_to[0], why_unverified="From holds no usable address") if reply_to else Origin(None)
    if not settings.is_ours(author.address):
        # A forger may put a real customer in From and their own address in Reply-To. So Reply-To is used only if From
        # is authentic, or is an address that cannot be a customer's.
        is_form = is_unmonitored(author.address) or _is_company_domain(author.address, settings)
        if is_single and (authentic or is_form) and (named := _named_in_reply_to(author, reply_to, settings)):
            return named
        return Origin(author.address, author, why_unverified=reason or _reply_to_mismatch(author, reply_to))
    stated = mailboxes(value for name in _ORIGINAL_SENDER for value in headers.all(name))
    originals = _external_mailboxes(stated, settings)
    if REPLYDESK_HEADER in headers and not originals:
        # This is our own email coming back. A hand-over has the customer in Reply-To, but the customer did not write
        # it.
        return Origin(author.address, ours=True)
    if not is_listed(author.address, settings.relays):
        return _named_in_reply_to(author, reply_to, settings) or Origin(author.address, why_unverified=reason)
    if originals:
        reason = reason or _why_relay_unverified(headers, originals) or _reply_to_mismatch(originals[0], reply_to)
    elif len(reply_to) > 1:
        reason = "the relay names more than one sender"
    return Origin(
        author.address, _customer_behind_relay(originals, reply_to, author), relayed=True, why_unverified=reason
    )


def is_unmonitored(address: str) -> bool:
    """Whether the address says that nobody reads its mail, as `no-reply@shop.example` does."""
    local, _, domain = untagged(address).partition("@")
    names = (local, *domain.split(".")[:-2])
    is_no_reply = any(re.search(automatic_mail.NO_REPLY_NAME, name, re.IGNORECASE) for name in names)
    return is_no_reply or re.fullmatch(automatic_mail.DAEMONS, local, re.IGNORECASE) is not None


def is_our_list(headers: Part, settings: Settings) -> bool:
    """Whether the list headers name one of our relays. Forging them gains nothing, as From is still the customer."""
    if ids := [value.lower().rpartition("<")[2].strip("> ") for value in headers.all("list-id")]:
        names = {name for relay in settings.relays for name in (relay, relay.replace("@", "."))}
        if names.issuperset(ids):
            return True
        if len(ids) > 1:
            return False
    posts = " ".join(headers.first(name) for name in ("list-post", "mailing-list", "x-beenthere"))
    named = re.split(r"[\s<>:;,?]+", posts.lower()) + ([] if ids else addresses(headers.all("sender")))
    return not set(named).isdisjoint(settings.relays)


def _external_mailboxes(found: list[Mailbox], settings: Settings) -> list[Mailbox]:
    return [mailbox for mailbox in found if mailbox.address and not settings.is_ours(mailbox.address)]


def _is_company_domain(address: str, settings: Settings) -> bool:
    domain = address.rpartition("@")[2]
    return settings.is_company(address) or any(ours.endswith(f"@{domain}") for ours in settings.addresses)


def _named_in_reply_to(author: Mailbox, reply_to: list[Mailbox], settings: Settings) -> Origin | None:
    """Takes the customer from Reply-To, as unverified, or returns None if Reply-To names nobody else to answer.

    This covers a contact form that is missing from `relays`, and a sender who wants the answer at another address.
    """
    if not _reply_to_mismatch(author, reply_to):
        return None
    for mailbox in reply_to:
        if mailbox.address and not (is_unmonitored(mailbox.address) or settings.is_company(mailbox.address)):
            reason = (
                f"The email came from {author.address}, with {mailbox.address} in Reply-To, and your reply goes there. "
                "If the sender is your own contact form, add it to the relays setting."
            )
            return Origin(author.address, mailbox, why_unverified=reason)
    return None


def _customer_behind_relay(originals: list[Mailbox], reply_to: list[Mailbox], relay: Mailbox) -> Mailbox:
    """Returns whoever wrote to the relay. A group may give their name only in From, as "'Ann Lee' via Support"."""
    address, name = next(iter(originals or reply_to), _NOBODY)
    rewritten_name, via, _ = relay.name.partition(" via ")
    return Mailbox(address, name or (rewritten_name.strip("'") if via and address else ""))


def _reply_to_mismatch(customer: Mailbox, reply_to: list[Mailbox]) -> str | None:
    """Returns a reason for `why_unverified` if there is a Reply-To and the customer is not in it."""
    named = {untagged(mailbox.address or "") for mailbox in reply_to}
    return "Reply-To is not the sender" if named and untagged(customer.address or "") not in named else None


def _why_relay_unverified(headers: Part, originals: list[Mailbox]) -> str | None:
    """Returns a reason to doubt the sender that a relay names, or None.

    A group signs everything that it forwards, so SES's verdicts are about the group. Only the authentication results
    that the group recorded are about the original sender.
    """
    if len(originals) > 1:
        return "the relay names more than one sender"
    # A sender can forge an extra results header but cannot remove the group's, so every one of them must pass.
    checks = [value.lower() for value in headers.all("x-original-authentication-results")]
    if all(_passed_authentication(check, (originals[0].address or "").rpartition("@")[2]) for check in checks):
        return None
    return "the sender failed authentication at the relay"


def _passed_authentication(results: str, domain: str) -> bool:
    """Whether an Authentication-Results value has a DMARC pass for `domain` or, with no DMARC verdict, a DKIM pass."""
    results = re.sub(r"\([^()]*\)", " ", results)
    if dmarc := re.search(r"(?:^|;) ?dmarc=(pass|fail)\b([^;]*)", results):
        checked = re.search(r"header\.from=([\w.-]+)", dmarc[2])
        return dmarc[1] == "pass" and (not checked or _aligned(checked[1], domain))
    return any(_aligned(signer, domain) for signer in _DKIM_PASS.findall(results))


def _aligned(signer: str, domain: str) -> bool:
    """Whether the two domains are the same, or one is a subdomain of the other."""
    return f".{domain}".endswith(f".{signer}") or signer.endswith(f".{domain}")
