"""Shows who else has a thread open, so that two staff members do not answer it at the same time."""

from datetime import timedelta

from replydesk.runtime.services import Services
from replydesk.store.presence import Viewer
from replydesk_admin.operate import views

PRESENT_FOR = timedelta(seconds=90)
"""How long someone counts as having a thread open after their browser last said so."""


class Colleague(views.View):
    name: str
    typing: bool


def mark_present(services: Services, thread_id: str, person: str, *, typing: bool) -> list[Colleague]:
    """Record that `person` has the thread open, and return the colleagues who have it open too."""
    now = services.now()
    viewers = services.presence.add(thread_id, Viewer(person, typing), now, now + PRESENT_FOR)
    return [Colleague(name=each.name, typing=each.typing) for each in sorted(viewers) if each.name != person]


def mark_absent(services: Services, thread_id: str, person: str) -> None:
    services.presence.remove(thread_id, person)
