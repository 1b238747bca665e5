"""An incident is a passing problem, such as an outage, with the message that every customer who writes about it gets.

It is a table item and not part of a release, so that it is live as soon as it is opened.
"""

from datetime import datetime

from replydesk.domain.record import Frozen, Record

MAX_OPEN = 10
"""Triage reads what every open incident is about with each email, so their number is limited."""
MAX_ABOUT = 300
MAX_TEXT = 2000


class Incident(Frozen):
    incident_id: str
    about: str
    """What is wrong, in the words that triage matches emails against. Customers do not see it."""
    text: str
    """What to tell customers."""
    opened_at: datetime
    ends_at: datetime
    """When the agent stops giving the message, if the incident has not been resolved by then."""


class OpenIncidents(Record):
    """The incidents that have not been resolved. They share one item, so that intake reads them all at once."""

    incidents: tuple[Incident, ...] = ()

    def live(self, now: datetime) -> tuple[Incident, ...]:
        """Those whose message the agent still gives, oldest first."""
        return tuple(each for each in self.incidents if now < each.ends_at)
