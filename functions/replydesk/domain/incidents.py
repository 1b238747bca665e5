"""An incident is a temporary problem, such as an outage, with the message for each customer who writes about it.

It is a table item and not part of a release, so that it is live as soon as it is opened. Resolving it sends each of
those customers one more mail, the all-clear: see `tasks/all_clear.py`.
"""

from datetime import datetime
from typing import Literal, Self, get_args

from pydantic import Field

from replydesk.domain import ids
from replydesk.domain.record import Frozen, Record

MAX_OPEN = 10
"""Triage reads what every open incident is about with each email, so their number is limited."""
MAX_ABOUT = 300
MAX_TEXT = 2000
DEFAULT_HOURS = 24
MAX_HOURS = 720

AllClearStatus = Literal["waiting", "sending", "sent", "skipped", "failed"]
"""How far one customer's all-clear has got. It is `waiting` from their first email until it is handed to the send step.
"""
ALL_CLEAR_STATUSES: tuple[AllClearStatus, ...] = get_args(AllClearStatus)

AllClearProblem = Literal["suppressed", "no_address", "refused", "unknown", "bounced"]
"""Why an all-clear was skipped or failed."""


class Incident(Frozen):
    incident_id: str
    about: str
    """What is wrong, in the words that triage matches emails against. Customers do not see it."""
    text: str
    """What to tell customers."""
    opened_at: datetime
    ends_at: datetime
    """When the agent stops giving the message, if the incident has not been resolved by then."""
    opened_by: str = ""


class OpenIncidents(Record):
    """The incidents that have not been resolved. They share one item, so that intake reads them all at once."""

    incidents: tuple[Incident, ...] = ()

    def live(self, now: datetime) -> tuple[Incident, ...]:
        """Those whose message the agent still gives, oldest first."""
        return tuple(each for each in self.incidents if now < each.ends_at)

    def find(self, incident_id: str) -> Incident | None:
        return next((each for each in self.incidents if each.incident_id == incident_id), None)

    def without(self, incident_id: str) -> Self:
        others = tuple(each for each in self.incidents if each.incident_id != incident_id)
        return self.model_copy(update={"incidents": others})


class ResolvedIncident(Record):
    incident: Incident
    by: str
    at: datetime
    all_clear: str | None = None
    """The text of the all-clear. None if the incident was resolved with no mail."""
    totals: dict[AllClearStatus, int] | None = None
    """The number of customers with each status, once no more will change. It outlasts their mail's retention."""


class AffectedCustomer(Record):
    """A customer who wrote about an incident, and how far their all-clear has got."""

    incident_id: str
    customer_key: str
    emails: frozenset[str]
    """Their emails about the incident, each as `thread_id:email_id`."""
    status: AllClearStatus = "waiting"
    problem: AllClearProblem | None = None
    attempt: int = 0
    """How many of their all-clears SES has refused."""

    @property
    def thread_of_email(self) -> dict[str, str]:
        """The thread id of each of their emails, by email id."""
        return {email_id: thread_id for thread_id, email_id in (each.split(":") for each in sorted(self.emails))}

    @property
    def all_clear_id(self) -> str:
        """The id of their all-clear's run. Every worker derives the same one, so only one run is ever stored."""
        return self.all_clear_ids[-1]

    @property
    def all_clear_ids(self) -> list[str]:
        """The run ids of all the attempts so far."""
        attempts = map(str, range(self.attempt + 1))
        return [ids.hash_parts("all-clear", self.incident_id, self.customer_key, attempt) for attempt in attempts]


class DismissedTopics(Record):
    """The topics for which staff do not want the inbox to suggest an incident, each with the time that they said so."""

    dismissed_at: dict[str, datetime] = Field(default_factory=dict)
