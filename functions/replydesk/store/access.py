"""Stores the console's users, API tokens and sign-in sessions in the table."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import TypeVar

from replydesk.domain.access import Grant, Role, Session, Token
from replydesk.domain.record import Record
from replydesk.store.table import PLAIN_FORMAT, Item, Table, in_partition

R = TypeVar("R", bound=Record)

_USER_PREFIX, _USER_PARTITION = "user#", "users"
_TOKEN_PREFIX, _TOKEN_PARTITION = "token#", "tokens"
_SESSION_PREFIX = "session#"
_REMOVED_PREFIX = "removed#"


class Access:
    def __init__(self, table: Table) -> None:
        self._table = table

    def add_user(self, user: Grant) -> Grant:
        """Store a new user. If there is one of that name already, store nothing and return that one."""
        stored = self._table.put(_grant_item(user, _USER_PREFIX, _USER_PARTITION), "attribute_not_exists(pk)").item
        return _parse(stored, Grant) if stored else user

    def promote(self, name: str) -> None:
        """Make a user an admin, if there is such a user."""
        self._table.update(_USER_PREFIX + name, "SET #role = :role", "attribute_exists(pk)", role="admin")

    def demote(self, name: str, other_admin: str) -> bool:
        """Make an admin an agent, and return True, only if both they and `other_admin` are admins at that moment.

        It is one transaction, so of two admins who demote each other at once, exactly one succeeds.
        """
        roles: dict[str, Role] = {name: "agent", other_admin: "admin"}
        updates = {_USER_PREFIX + each: {"role": role, "admin": "admin"} for each, role in roles.items()}
        return self._table.update_in_transaction(updates, "SET #role = :role", "#role = :admin") is None

    def get_user(self, name: str) -> Grant | None:
        return self._get(_USER_PREFIX + name, Grant)

    def list_users(self) -> Iterator[Grant]:
        """Return the users in the order that they were added."""
        return self._list(_USER_PARTITION, Grant)

    def delete_agent(self, name: str) -> None:
        """Delete a user unless they are an admin, and remember that they were removed."""
        # Write the marker first, so that a crash cannot lose it. It means nothing while the user exists.
        self._table.put({"pk": _REMOVED_PREFIX + name, "format": PLAIN_FORMAT})
        self._table.delete(_USER_PREFIX + name, "#role <> :admin", admin="admin")

    def removed_among(self, names: Iterable[str]) -> set[str]:
        """Return those of the names that were users, and have been removed and not added again."""
        names = set(names)
        keys = (prefix + name for name in sorted(names) for prefix in (_USER_PREFIX, _REMOVED_PREFIX))
        stored = {item["pk"] for item in self._table.get_many(keys)}
        return {name for name in names if _REMOVED_PREFIX + name in stored and _USER_PREFIX + name not in stored}

    def was_removed(self, name: str) -> bool:
        return bool(self.removed_among([name]))

    def add_token(self, token: Token) -> bool:
        """Store a new token. Returns False, and stores nothing, if another token has its name."""
        # The SDK repeats a write whose response was lost, so finding this very token counts as success.
        name_is_free = "attribute_not_exists(pk) OR #digest = :ours"
        return self._table.put(_grant_item(token, _TOKEN_PREFIX, _TOKEN_PARTITION), name_is_free, ours=token.digest).won

    def get_token(self, name: str) -> Token | None:
        return self._get(_TOKEN_PREFIX + name, Token)

    def list_tokens(self) -> Iterator[Token]:
        """Return the tokens in the order that they were added."""
        return self._list(_TOKEN_PARTITION, Token)

    def delete_token(self, name: str) -> bool:
        """Delete a token, and return whether there was one."""
        return self._table.delete(_TOKEN_PREFIX + name, "attribute_exists(pk)")

    def put_session(self, digest: str, session: Session, expires_at: datetime) -> None:
        """Store a session under `digest`, the hash of the secret in its cookie."""
        keys = {"pk": _SESSION_PREFIX + digest, "expires_at": int(expires_at.timestamp())}
        self._table.put(keys | session.model_dump(mode="json"))

    def get_session(self, digest: str) -> Session | None:
        """Return a session even if it has expired, since DynamoDB may take days to delete an expired item."""
        return self._get(_SESSION_PREFIX + digest, Session)

    def delete_session(self, digest: str) -> None:
        self._table.delete(_SESSION_PREFIX + digest)

    def _get(self, pk: str, record_type: type[R]) -> R | None:
        item = self._table.get(pk)
        return _parse(item, record_type) if item else None

    def _list(self, partition: str, record_type: type[R]) -> Iterator[R]:
        return (_parse(item, record_type) for item in self._table.get_many(self._table.list_keys(partition)))


def _grant_item(grant: Grant, prefix: str, partition: str) -> Item:
    return {"pk": prefix + grant.name} | in_partition(partition, grant.added_at) | grant.model_dump(mode="json")


def _parse(item: Item, record_type: type[R]) -> R:
    return record_type.model_validate({name: item[name] for name in record_type.model_fields if name in item})
