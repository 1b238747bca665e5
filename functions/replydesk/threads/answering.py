"""Searching and drafting for one email. The retrieve and draft steps use these, and so does a rerun."""

from replydesk.domain.context import INCIDENT_PREFIX, PROCEDURE_PREFIX, DraftResult, EmailContext, Passage
from replydesk.runtime.services import Services
from replydesk.store.releases import Release
from replydesk.threads.earlier_threads import read_earlier_threads


def with_passages(context: EmailContext, release: Release, department: str, services: Services) -> EmailContext:
    """Return the context with its incident, its procedures, and what a search finds for its unanswered emails."""
    # An email that only confirms an action has no question. Its reply needs the passages for the request that led to
    # the action, such as when a refund arrives.
    requests = tuple(turn for turn in context.history if turn.proposal) if context.triage.confirms else ()
    passages = services.models.searcher(release).find((*requests, *context.unanswered), context.history, department)
    return context.model_copy(
        update={"passages": (*_incident(context, services), *_procedures(context, release), *passages)}
    )


def _incident(context: EmailContext, services: Services) -> list[Passage]:
    """The present message of the incident that triage chose, unless that incident has ended."""
    chosen = context.triage.incident_id
    live = services.incidents.get_open().live(services.now()) if chosen else ()
    return [
        Passage(document=INCIDENT_PREFIX + chosen, title="Incident", text=each.text)
        for each in live
        if each.incident_id == chosen
    ]


def _procedures(context: EmailContext, release: Release) -> list[Passage]:
    return [
        Passage(document=PROCEDURE_PREFIX + name, title=procedure.when, text=procedure.steps)
        for name, procedure in release.settings.procedures.items()
        if name in context.triage.procedures
    ]


def write_draft(context: EmailContext, release: Release, department: str, services: Services) -> DraftResult:
    """Have the model write and check a reply, with the end of the customer's other threads in view."""
    threads = services.threads.get_many(context.earlier_threads)
    earlier = read_earlier_threads(threads, release.settings, services, context.triage.secret_hashes)
    return services.models.draft(context, release, department, services.functions(release.settings), earlier)
