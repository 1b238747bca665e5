"""Adds and removes colleagues and changes their roles, for the console, its JSON routes and the commands alike.

`access` keeps the list of users. This adds the Cognito account, and hands on the work of someone who is removed.
"""

from collections.abc import Callable
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from botocore.exceptions import BotoCoreError, ClientError
from pydantic import Field

from replydesk.domain.access import Grant, Role
from replydesk.domain.errors import Conflict, NotFound, UserError
from replydesk.domain.record import Frozen
from replydesk.domain.ticket import same_person
from replydesk.runtime import telemetry
from replydesk.runtime.services import Services
from replydesk_admin.ingest.overrides import value_of
from replydesk_admin.operate import access, tickets
from replydesk_admin.operate.access import Principal
from replydesk_admin.operate.inbox import InboxSelection, list_inbox
from replydesk_admin.operate.setting_values import value_version
from replydesk_admin.operate.settings_changes import SettingEdit, change_settings, saved_settings
from replydesk_admin.operate.user_pool import UserPool

AuditChange = Callable[..., None]
"""Called with the address, and any new role, as soon as the list has changed. A later failure cannot then hide it."""


class TokenNotAllowed(UserError):
    """An API token asked for something that only a signed-in admin or an engineer may do."""


class AddedColleague(NamedTuple):
    user: Grant
    invited: bool
    """Whether Cognito has mailed them a temporary password."""


class Removal(Frozen):
    email: str
    removed: bool = True
    given_to: str | None = Field(description="Who got their threads and rules. Null if nobody did.")
    threads: int = Field(description="How many threads in the inbox were assigned to them.")
    rules: list[str] = Field(description="The names of the rules that assigned threads to them.")

    def in_words(self) -> str:
        sentences, rules = [f"Removed {self.email}."], ", ".join(f"“{name}”" for name in self.rules)
        if self.threads:
            sentences.append(
                f"Waiting threads now {f'with {self.given_to}' if self.given_to else 'unassigned'}: {self.threads}."
            )
        if rules:
            sentences.append(f"Rules that now assign to {self.given_to or 'nobody'}: {rules}.")
        return " ".join(sentences)


def add_colleague(
    services: Services, address: str, role: Role | None, by: Principal, audit: AuditChange
) -> AddedColleague:
    """Let a person in, as an agent by default. For an existing user, set any role given, and invite them again."""
    _require_person(by)
    name = access.user_name(address)
    if old := access.find_user(services, name):
        user = change_role(services, name, role or old.role, by, audit)
        return AddedColleague(user, _invite(services, name))
    # Invite first, so that a failure in Cognito does not list someone who has no way to sign in.
    invited = _invite(services, name)
    user = access.add_user(services, name, role or "agent", by.name)
    audit(name, user.role)
    return AddedColleague(user, invited)


def change_role(services: Services, address: str, role: Role, by: Principal, audit: AuditChange) -> Grant:
    if role == "admin":
        _require_person(by)
    user = access.set_role(services, address, role)
    audit(user.name, user.role)
    return user


def remove_colleague(services: Services, address: str, give_to: str | None, by: str, audit: AuditChange) -> Removal:
    """Shut a person out, and give their waiting threads and their rules to `give_to`, or to nobody.

    They are shut out first, so that holds whatever fails later. Repeating the call finishes the rest.
    """
    name, settings = access.user_name(address), services.live_settings()
    successor = tickets.check_assignee(services, give_to, settings) if give_to and give_to.strip() else None
    if successor == name:
        raise UserError(f"{name} is the one who is being removed. Give their threads to someone else, or to nobody.")
    if was_user := access.remove_user(services, name):
        audit(name)
    threads, rules = [], []
    if services.access.was_removed(name):
        threads, rules = waiting_threads(services, name), rules_by_assignee(services).get(name, [])
        _reassign(services, threads, rules, successor, by)
    had_account = _delete_account(services, name)
    if not was_user:
        if not (had_account or threads or (rules and successor)):
            raise NotFound(f"{name} is not a user.")
        audit(name)
    return Removal(email=name, given_to=successor, threads=len(threads), rules=rules)


def waiting_threads(services: Services, name: str) -> list[str]:
    """Return the ids of the threads in the inbox that are assigned to someone, including snoozed ones."""
    # A selection by assignee is answered from the read model, which may not have the latest assignment yet.
    rows = chain(list_inbox(services, InboxSelection()), list_inbox(services, InboxSelection(view="snoozed")))
    return list(dict.fromkeys(row.thread_id for row in rows if same_person(name, row.assignee or "")))


def rules_by_assignee(services: Services) -> dict[str, list[str]]:
    """Return the names of the rules that assign threads, by the address that they assign to."""
    names: dict[str, list[str]] = {}
    for rule in saved_settings(services).settings.rules if services.flags.live_release() else ():
        if rule.assign:
            names.setdefault(rule.assign, []).append(rule.name)
    return names


def rules_of_removed_people(services: Services) -> dict[str, list[str]]:
    """Like `rules_by_assignee`, for the rules that assign to nobody because their assignee was removed."""
    rules = rules_by_assignee(services)
    return {name: rules[name] for name in sorted(services.access.removed_among(rules))}


def _reassign(services: Services, threads: list[str], rules: list[str], successor: str | None, by: str) -> None:
    for thread_id in threads:
        with suppress(NotFound):  # The thread has just been erased.
            tickets.assign(services, thread_id, by, successor)
    if successor and rules:
        saved, edits = saved_settings(services), []
        for key in (f"rules.{name}" for name in rules):
            if isinstance(rule := value_of(saved.settings, key), dict):
                edits.append(SettingEdit(key, rule | {"assign": successor}, value_version(saved.value(key))))
        change_settings(services, edits, by)


def _require_person(by: Principal) -> None:
    if by.is_token:
        raise TokenNotAllowed(
            "A token cannot add a person or make an admin, because that access would outlast the token. "
            "Do it signed in as an admin."
        )


def _invite(services: Services, name: str) -> bool:
    pool = UserPool.of(services)
    return pool is not None and pool.invite(name)


def _delete_account(services: Services, name: str) -> bool:
    pool = UserPool.of(services)
    try:
        return pool is not None and pool.remove(name)
    except (BotoCoreError, ClientError) as error:
        raise Conflict(
            f"{name} is shut out of the console, but their Cognito account was not deleted: "
            f"{telemetry.describe(error).rstrip('.')}. Remove them again to finish."
        ) from error
