"""Applies `staff_above`: staff approve once an argument, summed over a customer's calls in 24 hours, passes a limit.

Calls that are still waiting count too, since they could all be confirmed at once. An amount that cannot be added up
also goes to staff.
"""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from decimal import Decimal

from pydantic import JsonValue

from replydesk.actions.other_requests import OtherRequests, is_replaced_by, other_requests
from replydesk.actions.records import in_words
from replydesk.domain import ids
from replydesk.domain.actions import ActionCall, Proposal
from replydesk.domain.events import RoutedEvent
from replydesk.runtime.services import Services

WINDOW = timedelta(hours=24)

_PLAIN_NUMBER = re.compile(r"[0-9]{1,30}(?:\.[0-9]{1,30})?")


def amounts_for_staff(event: RoutedEvent, proposal: Proposal, services: Services) -> list[str]:
    """A sentence for staff on each limit that the proposal passes, or may pass. Empty if it is within them all."""
    settings, now, found = services.settings(event.release), services.now(), []
    for name in dict.fromkeys(call.name for call in proposal.calls):
        if not (limits := settings.action(name).staff_above):
            continue
        # Record the request before reading, so that of two emails that are drafted at once, one finds the other.
        record_action(event, name, services)
        today, yesterday = (_request_key(event, name, day) for day in (now, now - WINDOW))
        recorded = set().union(*services.requested_calls.emails_by_call([today, yesterday]).values())
        others = other_requests(event, proposal, recorded, WINDOW, services)
        own = [call for call in proposal.calls if call.name == name]
        earlier = [call for call in _counted_calls(event, others, services) if call.name == name]
        problems = [_problem(argument, limit, own, earlier) for argument, limit in limits.items()]
        if others.being_drafted and not any(problems):
            problems = ["the customer asked for this in another email at the same moment, so the total is not known."]
        found += [f"{in_words(name).capitalize()}: {problem}" for problem in problems if problem]
    return found


def record_action(event: RoutedEvent, action: str, services: Services) -> None:
    """Record that this run asks for an action today, so that a sum finds it before the customer index lists it."""
    now = services.now()
    services.requested_calls.add(_request_key(event, action, now), event.email_id, now)


def _request_key(event: RoutedEvent, action: str, day: datetime) -> str:
    return ids.hash_parts(event.customer_key, action, day.date().isoformat())


def _counted_calls(event: RoutedEvent, others: OtherRequests, services: Services) -> Iterator[ActionCall]:
    """The customer's other calls that ran or may have run within the window, or that may still run."""
    now = services.now()
    longest_wait = timedelta(hours=services.settings(event.release).review.escalate_after_hours)
    # Of the two runs that hold a confirmed proposal, keep the later.
    by_age = sorted(others.proposals, key=lambda pair: pair[0].moved_at)
    for run, other in {other.hash: (run, other) for run, other in by_age}.values():
        has_lapsed = run.ended and now - run.moved_at > longest_wait
        for call in other.calls:
            has_run = call.status in ("done", "unknown") and now - (call.ran_at or run.moved_at) <= WINDOW
            if has_run or (call.status == "proposed" and not is_replaced_by(run, event) and not has_lapsed):
                yield call


def _problem(argument: str, limit: float, own: Sequence[ActionCall], earlier: Sequence[ActionCall]) -> str | None:
    label, most = in_words(argument), Decimal(str(limit))
    rule = f"Staff approve above {_figure(most)}."
    asked, before = _total(argument, own), _total(argument, earlier)
    if asked is None:
        return f"the {label} is missing, negative or not a number. {rule}"
    if before is None:
        return f"another of this customer's recent requests has no {label} that can be added up. {rule}"
    if asked + before <= most:
        return None
    if not before:
        return f"the {label} comes to {_figure(asked)}. {rule}"
    return (
        f"the {label} comes to {_figure(asked + before)}, of which {_figure(before)} is from this customer's other "
        f"requests that ran in the last 24 hours or are waiting. {rule}"
    )


def _total(argument: str, calls: Sequence[ActionCall]) -> Decimal | None:
    amounts = [_amount(call.arguments.get(argument)) for call in calls]
    return None if None in amounts else sum(filter(None, amounts), Decimal())


def _amount(value: JsonValue) -> Decimal | None:
    """The value as an amount of zero or more, or None. A `Decimal` parameter may be given as a string of digits."""
    text = format(Decimal(str(value)), "f") if isinstance(value, float) else str(value)
    return Decimal(text) if _PLAIN_NUMBER.fullmatch(text) else None


def _figure(amount: Decimal) -> str:
    return f"{amount:,.0f}" if amount == amount.to_integral_value() else f"{amount:,.2f}"
