"""Carries on filling the read model from the table, after an upgrade or `replydesk database rebuild`."""

from replydesk.domain.tasks import FillDue
from replydesk.readmodel import rebuild
from replydesk.runtime.services import Services


def continue_fill(_: FillDue, services: Services) -> None:
    rebuild.continue_fill(services)
