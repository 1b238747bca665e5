"""Manages who may use the console: users, who sign in, and programs, which send an API token.

Nothing is cached. Every request looks up its user or token, so a removal takes effect at once.

`people` has the rest of adding and removing a colleague: their invitation, their threads and their rules.
"""

import hashlib
import re
import secrets
from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from replydesk.domain.access import Grant as Grant
from replydesk.domain.access import Role, Session, Token
from replydesk.domain.errors import Conflict, NotFound, UserError
from replydesk.mail.syntax import is_address
from replydesk.runtime.services import Services

SESSION_LIFE = timedelta(hours=12)

_TOKEN_NAME = "[a-z0-9][a-z0-9-]{0,39}"


class Principal(NamedTuple):
    """The user or API token that is making a request."""

    name: str
    role: Role
    is_token: bool = False


def add_user(services: Services, address: str, role: Role, by: str) -> Grant:
    """Let a user sign in. Adding an existing user changes their role and keeps their sessions."""
    user = services.access.add_user(Grant(name=user_name(address), role=role, added_by=by, added_at=services.now()))
    return user if user.role == role else set_role(services, user.name, role)


def set_role(services: Services, address: str, role: Role) -> Grant:
    """Change a user's role. Raises `Conflict` if that would leave no admin."""
    while (user := require_user(services, address)).role != role:
        if role == "admin":
            services.access.promote(user.name)
        else:
            _demote(services, user.name)
    return user


def _demote(services: Services, name: str) -> None:
    """Try once to make an admin an agent. Nothing changes if someone else changes either admin's role first."""
    other = next((each for each in list_users(services) if each.role == "admin" and each.name != name), None)
    if other is None:
        raise Conflict(f"{name} is the only admin, and there must always be one. Make someone else an admin first.")
    services.access.demote(name, other.name)


def require_user(services: Services, address: str) -> Grant:
    if (user := find_user(services, name := user_name(address))) is None:
        raise NotFound(f"{name} is not a user.")
    return user


def find_user(services: Services, name: str) -> Grant | None:
    return services.access.get_user(name)


def list_users(services: Services) -> Iterator[Grant]:
    return services.access.list_users()


def remove_user(services: Services, address: str) -> bool:
    """Remove a user, which also ends their sessions. Returns whether there was such a user.

    An admin is first made an agent, which raises `Conflict` for the last one.
    """
    name, existed = user_name(address), False
    while user := find_user(services, name):
        existed = True
        if user.role == "admin":
            _demote(services, name)
        else:
            services.access.delete_agent(name)
    return existed


def user_name(address: str) -> str:
    """Check an email address, and return it in the lower-case form that users are stored under."""
    if not is_address(name := address.strip().lower()):
        raise UserError(f"{address!r} is not an address. Write it like kim@acme.example.")
    return name


def start_session(services: Services, user: Grant) -> str:
    """Start a session, and return the secret for its cookie. Only the secret's hash is stored."""
    secret, session = secrets.token_urlsafe(32), Session(name=user.name, started_at=services.now())
    services.access.put_session(_digest(secret), session, expires_at=session.started_at + SESSION_LIFE)
    return secret


def end_session(services: Services, secret: str) -> None:
    services.access.delete_session(_digest(secret))


def authenticate_session(services: Services, secret: str) -> Principal | None:
    """Return the user whose cookie has this secret, or None if the session is unknown or has ended."""
    session = services.access.get_session(_digest(secret))
    if session is None or services.now() - session.started_at >= SESSION_LIFE:
        return None
    user = find_user(services, session.name)
    # A user who was removed and then added again does not get their earlier sessions back.
    return Principal(user.name, user.role) if user and user.added_at <= session.started_at else None


def add_token(services: Services, name: str, role: Role, by: str) -> tuple[Token, str]:
    """Create an API token, and return it with its secret. The secret is not stored, so it cannot be shown again."""
    if not re.fullmatch(_TOKEN_NAME, name):
        raise UserError(f"{name!r} cannot name a token. Use up to 40 small letters, digits and hyphens, as in `crm`.")
    secret = f"rdk_{name}_{secrets.token_hex(32)}"
    token = Token(name=name, role=role, added_by=by, added_at=services.now(), digest=_digest(secret))
    if not services.access.add_token(token):
        raise Conflict(f"There is a token named {name} already. Choose another name, or remove that one first.")
    return token, secret


def list_tokens(services: Services) -> Iterator[Token]:
    return services.access.list_tokens()


def remove_token(services: Services, name: str) -> None:
    if not (re.fullmatch(_TOKEN_NAME, name) and services.access.delete_token(name)):
        raise NotFound(f"No token named {name!r}.", hint="`replydesk tokens list` shows them.")


def authenticate_token(services: Services, secret: str) -> Principal | None:
    """Return the API token that has this secret, or None if there is none."""
    named = re.fullmatch(f"rdk_({_TOKEN_NAME})_[0-9a-f]+", secret)
    token = services.access.get_token(named[1]) if named else None
    if token and secrets.compare_digest(token.digest, _digest(secret)):
        return Principal(f"token:{token.name}", token.role, is_token=True)
    return None


def _digest(secret: str) -> str:
    """Hash a secret for storage. A secret is 256 random bits, so a slow password hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
