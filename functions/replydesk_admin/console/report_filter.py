"""Reads the query parameters by which a report's figure links to its threads, and puts them into words for the list."""

from collections.abc import Iterator
from datetime import date
from typing import Annotated, Literal, NamedTuple

from fastapi import Depends

from replydesk.domain.actions import CallStatus
from replydesk.domain.errors import UserError
from replydesk.domain.outcomes import Outcome, Reason
from replydesk.domain.quantities import format_days
from replydesk.domain.report import WAIT_BANDS, Responder
from replydesk.readmodel.segments import ANY, Condition, Segment
from replydesk_admin.console.console_request import CurrentRequest
from replydesk_admin.console.formatting import label
from replydesk_admin.console.report_tables import action_label
from replydesk_admin.operate.reports import choose_period

_RATINGS = {"helpful": "rated helpful", "unhelpful": "rated not helpful", ANY: "rated"}


class FromReport(NamedTuple):
    conditions: list[Condition]
    description: str
    """Empty if the list was not opened from a report."""


def _from_report(
    request: CurrentRequest,
    *,
    first_day: date | None = None,
    last_day: date | None = None,
    rating: Literal["helpful", "unhelpful", "any"] | None = None,
    needed_person: Reason | Literal["any"] | None = None,
    waiting_for_staff: bool = False,
    answered_recently: bool = False,
    no_topic: bool = False,
    replied_by: Responder | None = None,
    wait: str | None = None,
    outcome: Outcome | Literal["unfinished"] | None = None,
    action: str | None = None,
    ending: CallStatus | None = None,
) -> FromReport:
    if not (first_day or last_day):
        return FromReport([], "")
    if wait and wait not in WAIT_BANDS:
        raise UserError(f"{wait!r} is not a range of waiting times. Open the list from the report again.")
    if action and not action.isprintable():
        raise UserError(f"{action!r} is not the name of an action. Open the list from the report again.")
    segment = Segment(
        choose_period(request.services, None, first_day, last_day),
        rating=rating,
        needed_person=needed_person,
        waiting_for_staff=waiting_for_staff,
        answered_recently=answered_recently,
        no_topic=no_topic,
        replied_by=replied_by,
        wait=wait,
        outcome=outcome,
        action=action,
        ending=ending,
    )
    return FromReport(segment.conditions(request.services.now()), ", ".join(_in_words(segment)))


ReportFilter = Annotated[FromReport, Depends(_from_report)]


def _in_words(segment: Segment) -> Iterator[str]:
    days = format_days(segment.period.first_day, segment.period.last_day)
    if segment.action:
        ending = f" ({label(segment.ending).lower()})" if segment.ending else ""
        yield f"With the action “{action_label(segment.action)}”{ending}"
        yield days
    else:
        yield f"With an email counted as “{label(segment.outcome)}”, {days}" if segment.outcome else f"Began {days}"
    why = "" if segment.needed_person == ANY else f" ({label(segment.needed_person).lower()})"
    took = f" ({WAIT_BANDS[segment.wait].label.lower()})" if segment.wait else ""
    parts = (
        (segment.rating, _RATINGS.get(segment.rating or "", "")),
        (segment.needed_person, f"needed a person{why}"),
        (segment.waiting_for_staff, "still waiting for staff"),
        (segment.answered_recently, "answered by the agent in the last 72 hours"),
        (segment.no_topic, "with no topic"),
        (segment.replied_by, f"had a reply from {'staff' if segment.replied_by == 'staff' else 'the agent'}{took}"),
    )
    yield from (words for is_set, words in parts if is_set)
