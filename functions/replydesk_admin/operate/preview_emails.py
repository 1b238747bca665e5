"""Chooses the real emails and the saved cases on which a change of settings is previewed."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from replydesk.domain.context import EmailContext
from replydesk.domain.errors import DatabaseUnavailable
from replydesk.domain.outcomes import Outcome, Reason
from replydesk.domain.previews import PreviewedEmail
from replydesk.domain.run import Run, RunStatus
from replydesk.domain.settings import Rule, Settings
from replydesk.readmodel.preview_candidates import latest_email_ids
from replydesk.runtime.limits import RateLimit
from replydesk.runtime.services import Services
from replydesk.threads.needs_person import matching_entry
from replydesk.threads.rules import matching_rules
from replydesk_admin.ingest.editable_settings import SettingKey
from replydesk_admin.operate.quality import read_checks

MAX_EMAILS = 20
MAX_CASES = 30
_MAX_CANDIDATES = 300
"""How many of the latest emails are read from each list. The hosted console must do that within one request."""

_NOT_PREVIEWABLE = ("hours", "handover_notice", "copy_replies", "review.", "digest.", "limits.")
"""The settings that act only after the agent has decided, or on floods of mail."""
_ALWAYS_HANDED_OVER = {
    Reason.HUMAN_OWNED,
    Reason.UNAUTHENTICATED,
    Reason.NO_ADDRESS,
    Reason.UNREADABLE,
    Reason.THIRD_PARTY,
    Reason.ONLY_COPIED,
    Reason.FORWARDED,
    Reason.NOT_STAFF,
}
"""A person gets such an email whatever the settings say."""


def can_be_previewed(key: str) -> bool:
    return not key.startswith(_NOT_PREVIEWABLE)


class ChosenEmails(NamedTuple):
    emails: tuple[PreviewedEmail, ...]
    cases_left_out: int


class ProposedChange(NamedTuple):
    keys: Sequence[str]
    old: Settings
    new: Settings

    def could_affect(self, run: Run, context: EmailContext) -> bool:
        return any(self._key_could_affect(key, run, context) for key in self.keys)

    def _key_could_affect(self, key: str, run: Run, context: EmailContext) -> bool:
        table, name, leaf = SettingKey.parse(key)
        was_drafted = bool(context.unanswered)
        if table == "rules":
            # Only the model can tell whether a rule's `about` matches, so assume here that it does.
            matched = (matching_rules(each, context.email, run.department, [name]) for each in (self.old, self.new))
            return any(rule.name == name for rules in matched for rule in rules)
        if table == "actions":
            return any(call.name == name for call in run.actions)
        if table == "departments" and leaf not in ("description", "examples"):
            return run.department == name and (was_drafted or leaf != "guidance")
        if key.startswith("needs_person."):
            return matching_entry(context.email, self.old) != matching_entry(context.email, self.new)
        return was_drafted or key not in ("guidance", "signature")

    def names(self, table: str) -> set[str]:
        return {parts.name for parts in map(SettingKey.parse, self.keys) if parts.table == table}

    @property
    def rules(self) -> list[Rule]:
        return [rule for each in (self.old, self.new) for rule in each.rules_named(self.names("rules"))]


def choose_emails(change: ProposedChange, services: Services) -> ChosenEmails:
    """Return the latest emails that the change could affect, and then the latest such saved cases."""

    def affected(runs: Iterable[Run]) -> Iterable[Run]:
        return (run for run in runs if _agent_could_answer(run) and change.could_affect(run, services.contexts.of(run)))

    latest = _latest_runs(change, services)
    chosen = {run.email_id: run for run in islice(affected(latest), MAX_EMAILS)}
    saved = {run.email_id: run for run in affected(services.runs.get_many(reversed(services.saved_cases.email_ids())))}
    checks = read_checks(((str(run.thread_id), email_id) for email_id, run in saved.items()), services)
    labels = {check.email_id: check.case_labels for check in checks if check.case_labels}
    more = [email_id for email_id in labels if email_id not in chosen]
    chosen |= {email_id: saved[email_id] for email_id in more[:MAX_CASES]}
    emails = (
        PreviewedEmail(email_id=name, case=labels.get(name), tallies=_calls_before(run, latest, change, services))
        for name, run in chosen.items()
    )
    return ChosenEmails(tuple(emails), len(more[MAX_CASES:]))


def _agent_could_answer(run: Run) -> bool:
    is_question = run.outcome in (Outcome.REPLIED, Outcome.ESCALATED, Outcome.REVIEW)
    return is_question and bool(run.customer_key) and run.reason not in _ALWAYS_HANDED_OVER


def _latest_runs(change: ProposedChange, services: Services) -> list[Run]:
    """The table has the very latest mail. The read model reaches further back for a sender, department or action."""
    email_ids: list[str] = []
    for status in (RunStatus.DONE, RunStatus.REVIEW):
        email_ids += islice(
            services.runs.ids_with_status(status, newest_first=True, expected=_MAX_CANDIDATES), _MAX_CANDIDATES
        )
    senders = {sender for rule in change.rules for sender in rule.senders}
    senders |= set(change.old.needs_person.senders) ^ set(change.new.needs_person.senders)
    departments = change.names("departments") | {
        it.department for it in change.rules if it.department and not it.senders
    }
    with suppress(DatabaseUnavailable):
        email_ids += latest_email_ids(
            services, senders=senders, departments=departments, actions=change.names("actions"), most=_MAX_CANDIDATES
        )
    runs = services.runs.get_many(dict.fromkeys(email_ids))
    return sorted(runs, key=lambda run: run.event.received_at, reverse=True)


def _calls_before(run: Run, latest: Sequence[Run], change: ProposedChange, services: Services) -> dict[str, int]:
    """Count the calls of the changed actions that were made earlier on the email's day, by their daily counter."""
    tallies, at, actions = Counter[str](), run.event.received_at, change.names("actions")
    then = replace(services, now=lambda: at)
    for other in latest:
        if other.event.received_at < at and other.event.received_at.date() == at.date():
            for call in (it for it in other.actions if it.name in actions and it.status not in ("proposed", "void")):
                email = services.contexts.of(other).email
                tallies.update(RateLimit.for_action(call.name, email, change.new, then).counter_names)
    return dict(tallies)
