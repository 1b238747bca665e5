"""Finds everything that is stored about one customer, for an export or an erasure.

The table's customer index finds the customer's own mail. Mail that a staff member or a machine wrote about them is
indexed under its writer, and mail that intake has not read is not indexed at all. So those emails are searched, except
where the read model's mention hashes rule them out. Other customers' ordinary mail is not searched. Any email that the
read model has yet to see is read from the table.
"""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain

from replydesk.domain import ids
from replydesk.domain.backports import batched
from replydesk.domain.errors import UserError
from replydesk.domain.events import EmailReceived
from replydesk.domain.run import Run, RunStatus
from replydesk.domain.settings import Settings
from replydesk.domain.thread import Thread
from replydesk.mail.addresses import addresses
from replydesk.mail.reading import read_email
from replydesk.readmodel import customers as read_model
from replydesk.readmodel.mentions import CustomerIdentifiers, is_customer, is_ordinary_customer_mail
from replydesk.runtime import notifications
from replydesk.runtime.services import Services
from replydesk.store.bucket import Missing
from replydesk_admin.operate import views
from replydesk_admin.progress import SILENT, Progress

_BATCH = 500


@dataclass
class CustomerData:
    identifiers: CustomerIdentifiers
    threads: list[Thread]
    runs: list[Run]
    """The customer's own mail, and what is filed with it: staff's answers and commands, and delivery reports."""
    suppressed: bool
    mentions: list[Run] = field(default_factory=list)
    """Mail about the customer that belongs to no customer.

    It may be about others too, so it is erased but never exported.
    """
    kept: list[Run] = field(default_factory=list)
    """Mail about the customer in another customer's thread. It is reported, but neither erased nor exported."""
    was_tried: bool = False
    """Staff tried an email as this customer, so the stored result may hold their records."""

    @property
    def address(self) -> str:
        return self.identifiers.address

    @property
    def anything(self) -> bool:
        """Whether an erasure would delete anything."""
        return bool(self.runs or self.threads or self.mentions or self.suppressed or self.was_tried)

    def summary(self) -> views.CustomerDataSummary:
        kept = [views.KeptEmail(email_id=run.email_id, thread_id=run.thread_id) for run in self.kept]
        counts = {"threads": len(self.threads), "emails": len(self.runs), "mentions": len(self.mentions)}
        return views.CustomerDataSummary(customer=self.address, kept=kept, **counts)


def customer_address(written: str) -> str:
    """Normalize an address as intake does, so that a pasted `Ana <ANA@bücher.example>` finds the customer."""
    found = addresses([written.strip().removeprefix("mailto:")])
    if len(found) != 1:
        raise UserError(f"{written!r} is not one address. Write it like ana@customer.example.")
    return found[0]


def find_customer_data(services: Services, written: str, progress: Progress = SILENT) -> CustomerData:
    """Find all that is stored about the customer whose address the operator has `written`."""
    address, settings = customer_address(written), services.live_settings()
    if settings.is_ours(address):
        raise UserError(f"{address} is your own address, which is on every email. Give a customer's.")
    key = ids.customer_key(address)
    threads, runs = _own_mail(address, services)
    theirs = frozenset([*(thread.thread_id for thread in threads), *(run.email_id for run in runs)])
    identifiers = CustomerIdentifiers(address, theirs, frozenset(services.known_ids.fingerprints_of_customer(key)))
    customer_data = CustomerData(identifiers, threads, runs, services.flags.reply_flags(key).suppressed)
    customer_data.was_tried = bool(services.previews.typed_as(address))
    _add_mentions(customer_data, settings, services, progress)
    customer_data.runs.sort(key=lambda run: run.event.received_at)
    return customer_data


def _own_mail(address: str, services: Services) -> tuple[list[Thread], list[Run]]:
    """Find the customer's threads and runs. The customer index and the read model each lag, so both are asked."""
    key = ids.customer_key(address)
    runs = {run.email_id: run for run in services.runs.of_customer(key)}
    known = [*read_model.threads_of(services, address), *(run.thread_id for run in runs.values())]
    threads = own_threads(key, known, services)
    others = {*read_model.emails_of(services, address), *run_ids_in(threads)} - runs.keys()
    runs |= {run.email_id: run for run in services.runs.get_many(others) if run.customer_key == key}
    return threads, list(runs.values())


def own_threads(customer_key: str, known_ids: Iterable[str | None], services: Services) -> list[Thread]:
    """The customer's threads in the customer index, and those of `known_ids` that it does not list yet."""
    threads = list(services.threads.of_customer(customer_key))
    unlisted = set(filter(None, known_ids)) - {thread.thread_id for thread in threads}
    found = services.threads.get_many(sorted(unlisted))
    return threads + [each for each in found if each.customer and ids.customer_key(each.customer) == customer_key]


def run_ids_in(threads: Iterable[Thread]) -> Iterator[str]:
    """Yield the id of every run that these threads list."""
    for thread in threads:
        yield from (*thread.emails, *thread.staff_emails, *thread.staff_actions, *thread.related_emails)


def _add_mentions(customer_data: CustomerData, settings: Settings, services: Services, progress: Progress) -> None:
    """Search the mail that the customer index did not find, and add each match to the right list in `customer_data`."""
    identifiers, key = customer_data.identifiers, ids.customer_key(customer_data.address)
    suspects: list[Run] = []
    customers: dict[str, str | None] = {}
    for runs in _possible_mentions(identifiers, settings, services):
        threads = services.threads.get_many({run.thread_id for run in runs if run.thread_id})
        their_customers = {thread.thread_id: thread.customer for thread in threads}
        for run in runs:
            customer = their_customers.get(thread_id := run.thread_id or "")
            if run.customer_key == key:
                customer_data.runs.append(run)
            elif not is_ordinary_customer_mail(run.outcome, run.reason, customer, settings):
                suspects.append(run)
                customers |= {thread_id: customer} if thread_id in their_customers else {}
    for run in progress.progress(suspects, "Searching", len(suspects)):
        try:
            raw = services.raw_mail.read(run.envelope)
        except Missing:
            continue
        if not identifiers.are_in(raw):
            continue
        its_customer = _customer_of(run, raw, customers, settings)
        if its_customer == customer_data.address:
            customer_data.runs.append(run)
        else:
            (customer_data.kept if is_customer(its_customer, settings) else customer_data.mentions).append(run)
    # A staff member's thread about the customer is erased whole, since each email's context quotes the earlier ones.
    named = {run.email_id for run in customer_data.mentions}
    mention_threads = {run.thread_id for run in customer_data.mentions if run.thread_id}
    rest = {*read_model.emails_in(services, mention_threads), *run_ids_in(services.threads.get_many(mention_threads))}
    others = {run.email_id: run for run in chain(suspects, services.runs.get_many(sorted(rest - identifiers.ids)))}
    customer_data.mentions[:0] = [
        run for run in others.values() if run.thread_id in mention_threads and run.email_id not in named
    ]


def _possible_mentions(identifiers: CustomerIdentifiers, settings: Settings, services: Services) -> Iterator[list[Run]]:
    """Go through the raw mail in batches, and yield the runs of the emails that the read model cannot rule out.

    An email has no run while its SES notification is still queued or is a dead letter, so one is made up for it.
    """
    stored = ((notifications.email_id(ses_id), envelope) for ses_id, envelope in services.raw_mail.list_all())
    for batch in map(dict, batched((each for each in stored if each[0] not in identifiers.ids), _BATCH)):
        for email_id, row in read_model.emails_at_rest(services, list(batch)).items():
            is_ordinary = is_ordinary_customer_mail(row.outcome, row.reason, row.customer, settings)
            if row.customer != identifiers.address and (is_ordinary or not identifiers.may_be_in(row.mention_hashes)):
                del batch[email_id]
        runs = {run.email_id: run for run in services.runs.get_many_including_erased(batch)}
        yield [
            runs.get(email_id)
            or Run(
                envelope=envelope, event=EmailReceived(email_id=email_id, received_at=services.now(), envelope=envelope)
            )
            for email_id, envelope in batch.items()
        ]


def _customer_of(run: Run, raw: bytes, customers: dict[str, str | None], settings: Settings) -> str | None:
    """Return the address of the customer that an email belongs to, or None if it belongs to nobody."""
    if (thread_id := run.thread_id or "") in customers:
        return customers[thread_id]
    if run.status is RunStatus.ASIDE:
        return None
    email = read_email(io.BytesIO(raw), settings)
    return None if email.automated in ("bounce", "feedback") else email.customer
