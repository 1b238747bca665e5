"""Suggests opening an incident when many customers write about one new topic."""

from collections.abc import Sequence
from datetime import timedelta

from pydantic import Field

from replydesk.domain import ids
from replydesk.domain.errors import NotFound
from replydesk.domain.incidents import DismissedTopics, Incident
from replydesk.readmodel.surges import WINDOW, Surge, find_surges
from replydesk.runtime.services import Services
from replydesk_admin.operate import views

DISMISSED_FOR = timedelta(hours=24)

_MAX_SUGGESTIONS = 3
_CUSTOMERS_SAMPLED = 20


class IncidentSuggestion(views.View):
    topic: str
    customers: int = Field(description="How many customers started a thread on it in the last hour.")


def suggest_incidents(services: Services) -> list[IncidentSuggestion]:
    """The surges that no incident covers and nobody has dismissed. Raises `DatabaseUnavailable`."""
    now, topics = services.now(), services.topics.get()
    unresolved = services.incidents.get_open().incidents
    # Mail from before an incident was opened was never matched against it, so there is no telling that it is about
    # something else. If it is, and that trouble goes on, later mail brings the suggestion back.
    since = max(
        [
            now - WINDOW,
            *(each.opened_at for each in unresolved),
            *(each.at for each in services.incidents.recently_resolved(now - WINDOW)),
        ]
    )
    if not (surges := find_surges(services.database, topics, since, now)):
        return []
    dismissed_at = services.incidents.get_dismissed().dismissed_at
    dismissed = {topics.name(key) for key, at in dismissed_at.items() if now - at < DISMISSED_FOR}
    wanted = [each for each in surges if each.topic not in dismissed and not _is_covered(each, unresolved, services)]
    return [IncidentSuggestion(topic=each.topic, customers=len(each.customers)) for each in wanted[:_MAX_SUGGESTIONS]]


def dismiss(services: Services, topic: str) -> None:
    """Stop suggesting an incident for this topic, to anyone, for a day."""
    if (key := services.topics.get().key(topic)) is None:
        raise NotFound("There is no such topic. It may have been renamed, so reload the inbox.")
    now = services.now()

    def added(old: DismissedTopics) -> DismissedTopics:
        kept = {each: at for each, at in old.dismissed_at.items() if now - at < DISMISSED_FOR}
        return DismissedTopics(dismissed_at=kept | {key: now})

    services.incidents.change_dismissed(added)


def _is_covered(surge: Surge, incidents: Sequence[Incident], services: Services) -> bool:
    """Whether triage has put at least half of the surge's latest customers under an incident."""
    keys = [ids.customer_key(address) for address in surge.customers[:_CUSTOMERS_SAMPLED]]
    listed = {it.customer_key for each in incidents for it in services.incidents.affected(each.incident_id, keys)}
    return 2 * len(listed) >= len(keys)
