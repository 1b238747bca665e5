"""Finds what an approver must know before a proposal runs: the same call elsewhere, or a newer email from the customer.

Either one makes the proposal need staff's approval, and staff cannot approve it until they have been shown it.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal

from pydantic import JsonValue

from replydesk.actions.other_requests import is_replaced_by, other_requests
from replydesk.actions.proposals import current_proposal
from replydesk.actions.wording import on_one_line, summary_of
from replydesk.domain import ids
from replydesk.domain.actions import Action, ActionCall, Proposal
from replydesk.domain.events import RoutedEvent, StaffActionConfirmed
from replydesk.domain.quantities import format_utc
from replydesk.domain.run import Run
from replydesk.domain.text import truncated
from replydesk.mail.secrets import mask_secrets
from replydesk.runtime.services import Services

REPEAT_WINDOW = timedelta(days=30)
_MAX_QUOTE_LENGTH = 600
"""How many characters of a newer email staff are shown."""
_STATES = {
    "proposed": "is waiting for approval",
    "approved": "has been approved, and is about to run",
    "done": "was already done",
    "unknown": "may already have been done",
}


@dataclass(frozen=True)
class ApprovalWarning:
    key: str
    """Identifies the warning. It changes when there is something new to tell, as when a waiting call has since run."""
    thread_id: str
    summary: str
    quote: str = ""
    """The start of the newer email. These are the customer's words, so they must be escaped wherever they are shown."""


def record_request(event: RoutedEvent, proposal: Proposal, services: Services) -> None:
    """Record these calls before looking for repeats, so that of two emails drafted at once, one finds the other."""
    for fingerprint in _fingerprints(event, proposal.calls, services):
        services.requested_calls.add(fingerprint, event.email_id, services.now())


def approval_warnings(event: RoutedEvent, proposal: Proposal, services: Services) -> list[ApprovalWarning]:
    """Find this customer's equal calls of the last 30 days, and their newer emails in other threads."""
    wanted = dict(zip(_fingerprints(event, proposal.calls, services), proposal.calls, strict=True))
    requests = {
        email_id: wanted[each]
        for each, found in services.requested_calls.emails_by_call(wanted).items()
        for email_id in found
    }
    others = other_requests(event, proposal, requests, REPEAT_WINDOW, services)
    found = [_repeat(run, run.email_id, requests[run.email_id], "proposed") for run in others.being_drafted]
    for run, other in others.proposals:
        found += _repeats_in(other, run, event, wanted, services)
    found += (_newer_email(run, services) for run in others.runs if _is_newer(run, event))
    # A proposal that the customer confirmed is stored in two runs, so it was found twice.
    return list({each.key: each for each in found}.values())


def has_unseen_repeat(event: RoutedEvent, proposal: Proposal, services: Services) -> bool:
    """Whether a call that staff ran and an equal call were approved without either approver knowing of the other.

    Act asks this before each claim. Both runs are stored before they reach act, so at least one finds the other.
    """
    call = proposal.calls[proposal.waiting[0]]
    wanted = _fingerprints(event, [call], services)
    recorded = set().union(*services.requested_calls.emails_by_call(wanted).values()) - {event.email_id}
    own_key = _repeat_key(proposal.email_id, call, "approved")
    by_staff = isinstance(event, StaffActionConfirmed)
    for run in services.runs.get_many(sorted(recorded)):
        thread = services.threads.of(run) if by_staff or run.is_staff_action else None
        other = thread and current_proposal(run, services.contexts.of(run), thread, services)
        if other and other.approved_by and own_key not in other.acknowledged:
            repeats = _repeats_in(other, run, event, wanted, services)
            if any(each.key not in proposal.acknowledged for each in repeats):
                return True
    return False


def _is_newer(run: Run, event: RoutedEvent) -> bool:
    return run.thread_id != event.thread_id and run.event.received_at > event.received_at


def _repeats_in(
    other: Proposal, run: Run, event: RoutedEvent, wanted: Iterable[str], services: Services
) -> Iterator[ApprovalWarning]:
    for fingerprint, call in zip(_fingerprints(event, other.calls, services), other.calls, strict=True):
        may_yet_run = call.status == "proposed" and not is_replaced_by(run, event)
        is_recent = services.now() - (call.ran_at or run.event.received_at) <= REPEAT_WINDOW
        if fingerprint in wanted and is_recent and (may_yet_run or call.status in ("done", "unknown")):
            yield _repeat(run, other.email_id, call, "approved" if may_yet_run and other.approved_by else call.status)


def _repeat(run: Run, asked_in: str, call: ActionCall, state: str) -> ApprovalWarning:
    when = f" on {format_utc(call.ran_at)}" if call.ran_at else ""
    summary = f"The same call for this customer {_STATES[state]}{when}: {on_one_line(summary_of(call))}"
    return ApprovalWarning(_repeat_key(asked_in, call, state), str(run.thread_id), summary)


def _repeat_key(asked_in: str, call: ActionCall, state: str) -> str:
    return ids.hash_parts(asked_in, str(call), str(state == "proposed"))


def _newer_email(run: Run, services: Services) -> ApprovalWarning:
    email = services.contexts.of(run).email
    text = " ".join(mask_secrets(f"{email.subject}: {email.new_text}".strip(": ")).split())
    summary = f"The customer wrote again in another thread on {format_utc(run.event.received_at)}."
    return ApprovalWarning(run.email_id, str(run.thread_id), summary, truncated(text, _MAX_QUOTE_LENGTH))


def _fingerprints(event: RoutedEvent, calls: Sequence[ActionCall], services: Services) -> list[str]:
    actions = {action.name: action for action in services.releases.get(event.release).manifest.actions}
    return [_fingerprint(event.customer_key, call, actions.get(call.name)) for call in calls]


def _fingerprint(customer_key: str, call: ActionCall, action: Action | None) -> str:
    """A hash of the customer and the call. It ignores case, spacing, list order and arguments left at their default."""
    parameters = action.parameters.get("properties", {}) if action else {}
    defaults = {name: schema["default"] for name, schema in parameters.items() if "default" in schema}
    return ids.hash_parts(customer_key, call.name, _normalised(defaults | call.arguments))


def _normalised(value: JsonValue) -> str:
    if isinstance(value, dict):
        return json.dumps({name: _normalised(each) for name, each in value.items()}, sort_keys=True)
    if isinstance(value, list):
        return json.dumps(sorted(map(_normalised, value)))
    text = " ".join(str(value).casefold().split()).removeprefix("#")
    try:
        return str(Decimal(text).normalize())
    except ArithmeticError:
        return text
