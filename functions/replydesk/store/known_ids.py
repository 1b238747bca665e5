"""Which email and thread each Message-ID belongs to. The first to claim an id keeps it."""

from collections.abc import Iterable

from replydesk import ids
from replydesk.events import EmailEvent
from replydesk.record import Record
from replydesk.store.table import Item, Table

PREFIX = "id#"


class KnownId(Record):
    email_id: str
    thread_id: str
    customer_key: str | None = None
    content: str | None = None
    """For mail that came in: a hash of what it said."""
    to_customer: bool = False
    """For mail that we sent: whether it went to the customer, rather than to staff."""


class KnownIds:
    def __init__(self, table: Table) -> None:
        self._table = table

    def find(self, message_ids: Iterable[str]) -> list[KnownId]:
        """In the order asked. Our own mail is found by its Message-ID or by SES's bare id."""
        return [_known(item) for item in self._table.get_many(map(_key, message_ids))]

    def remember(self, message_id: str, event: EmailEvent, **facts: object) -> KnownId:
        """Returns what is stored, which names another email if that one came first."""
        known = KnownId.model_validate(
            {"email_id": event.email_id, "thread_id": event.thread_id, "customer_key": event.customer_key} | facts
        )
        _, stored = self._table.put({"pk": _key(message_id)} | known.model_dump(), "attribute_not_exists(pk)")
        return _known(stored) if stored else known


def _key(message_id: str) -> str:
    # Hashed, since a sender chooses the id and its length.
    return PREFIX + ids.digest(ids.ses_id(message_id) or message_id)


def _known(item: Item) -> KnownId:
    return KnownId.model_validate({name: value for name, value in item.items() if name != "pk"})
