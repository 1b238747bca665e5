"""Reads the topics and the open incidents in one call, since intake needs both for every email."""

from datetime import datetime

from replydesk.domain.context import TriageChoices
from replydesk.domain.incidents import OpenIncidents
from replydesk.domain.topics import Topics
from replydesk.store import incidents, topics
from replydesk.store.table import Table, record_in


def read_triage_choices(table: Table, now: datetime) -> TriageChoices:
    items = {item["pk"]: item for item in table.get_many([topics.KEY, incidents.KEY])}
    return TriageChoices(
        topics=record_in(items.get(topics.KEY), Topics),
        incidents=record_in(items.get(incidents.KEY), OpenIncidents).live(now),
    )
