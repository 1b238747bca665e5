"""Opens, changes, lists and resolves incidents."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import timedelta
from itertools import chain
from typing import Literal

from pydantic import Field

from replydesk.domain import ids
from replydesk.domain.backports import batched
from replydesk.domain.errors import Conflict, NotFound, UserError
from replydesk.domain.incidents import (
    DEFAULT_HOURS,
    MAX_ABOUT,
    MAX_HOURS,
    MAX_OPEN,
    MAX_TEXT,
    AffectedCustomer,
    AllClearProblem,
    AllClearStatus,
    Incident,
    OpenIncidents,
    ResolvedIncident,
)
from replydesk.domain.quantities import counted
from replydesk.domain.tasks import IncidentResolved
from replydesk.runtime.services import Services
from replydesk.threads.incidents import all_clear_result
from replydesk_admin.operate import views
from replydesk_admin.operate.paging import LazyRows
from replydesk_admin.operate.typed_text import clean_typed_text

NEEDS_MODEL = "Incidents need a chat model, and none is set up, so no customer gets an incident's message yet."
PROBLEMS: dict[AllClearProblem, str] = {
    "suppressed": "Earlier mail to this address bounced or drew a complaint.",
    "no_address": "Nobody reads mail to this address.",
    "refused": "The mail service refused it, so it certainly did not leave.",
    "unknown": "It is not known whether it left, so it is not sent again.",
    "bounced": "It could not be delivered.",
}

_ID_LENGTH = 10
_CUSTOMERS_PER_READ = 100


class AllClearProgress(views.View):
    """How many customers' all-clears have each status."""

    waiting: int = 0
    sending: int = 0
    sent: int = 0
    skipped: int = 0
    failed: int = 0

    @property
    def unfinished(self) -> int:
        return self.waiting + self.sending


class IncidentSummary(views.View):
    incident_id: str
    status: Literal["open", "expired", "resolved"] = Field(description="The message is given only while it is `open`.")
    about: str
    text: str
    opened_by: str
    opened_at: views.Time
    ends_at: views.Time
    customers: int = Field(description="How many customers have written about it.")
    resolved_by: str | None = None
    resolved_at: views.Time | None = None
    all_clear: str | None = Field(None, description="Null if it is not resolved, or was resolved with no mail.")
    progress: AllClearProgress | None = Field(None, description="Null unless there is an all-clear.")


class IncidentThread(views.View):
    thread_id: str
    customer: str | None
    subject: views.Subject
    updated_at: views.Time
    all_clear: AllClearStatus | None = Field(description="The status of this customer's all-clear, if there is one.")
    problem: AllClearProblem | None = Field(description="Why it was skipped or failed.")


def open_incident(
    services: Services, about: str, text: str, person: str, hours: float = DEFAULT_HOURS
) -> IncidentSummary:
    """Open an incident, which is live at once. The same request again returns the same incident."""
    about, text, now = _clean_about(about), clean_typed_text(text, "message", MAX_TEXT), services.now()
    new = Incident(
        incident_id=ids.hash_parts("incident", about, now.isoformat())[:_ID_LENGTH],
        about=about,
        text=text,
        opened_by=person,
        opened_at=now,
        ends_at=now + _duration(hours),
    )

    def added(old: OpenIncidents) -> OpenIncidents:
        if any((each.about, each.text) == (about, text) for each in old.live(now)):
            return old
        _require_distinct(new, old)
        if len(old.incidents) >= MAX_OPEN:
            raise UserError(f"{MAX_OPEN} incidents are not resolved yet, which is the limit. Resolve one first.")
        return old.model_copy(update={"incidents": (*old.incidents, new)})

    stored = services.incidents.change_open(added).incidents
    return _summary(next(each for each in stored if each.about == about), services)


def update_incident(
    services: Services, incident_id: str, about: str | None = None, text: str | None = None, hours: float | None = None
) -> IncidentSummary:
    """Change what is given. `hours` counts from now, so it also revives an incident whose time has passed."""
    changes = {
        "about": None if about is None else _clean_about(about),
        "text": None if text is None else clean_typed_text(text, "message", MAX_TEXT),
        "ends_at": None if hours is None else services.now() + _duration(hours),
    }
    if not any(changes.values()):
        raise UserError("Nothing was changed. Give a new description, a new message or a number of hours.")

    def updated(old: OpenIncidents) -> OpenIncidents:
        if isinstance(found := _find(services, incident_id, old), ResolvedIncident):
            raise Conflict(f"{found.by} has resolved this incident, so it was not changed. Open a new one.")
        new = found.model_copy(update={name: value for name, value in changes.items() if value})
        _require_distinct(new, old.without(incident_id))
        return old.model_copy(update={"incidents": tuple(new if each == found else each for each in old.incidents)})

    services.incidents.change_open(updated)
    return show_incident(services, incident_id)


def resolve_incident(services: Services, incident_id: str, person: str, text: str | None) -> IncidentSummary:
    """Stop giving an incident's message, and queue `text` for each of its customers. With None, nobody is mailed.

    The first to resolve an incident wins. The same request again only carries on with whoever has not been mailed.
    """
    text = None if text is None else clean_all_clear(text)
    found = _find(services, incident_id)
    incident = found.incident if isinstance(found, ResolvedIncident) else found
    resolved = services.incidents.resolve(
        ResolvedIncident(incident=incident, by=person, at=services.now(), all_clear=text)
    )
    if resolved.all_clear:
        services.queues.send(IncidentResolved(incident_id=incident_id))
    if resolved.all_clear != text:
        how = (
            "another all-clear" if resolved.all_clear and text else "an all-clear" if resolved.all_clear else "no mail"
        )
        raise Conflict(f"{resolved.by} has already resolved this incident with {how}, so nothing was changed.")
    return _summary(resolved, services)


def retry_all_clear(services: Services, incident_id: str) -> IncidentSummary:
    """Try the all-clear again for the customers whose mail SES refused, and carry on with any who still wait."""
    found = _find(services, incident_id)
    if not (isinstance(found, ResolvedIncident) and found.all_clear):
        raise Conflict("This incident has no all-clear, so there is nothing to try again.")
    services.incidents.set_totals(found, None)
    services.queues.send(IncidentResolved(incident_id=incident_id, retry_refused=True))
    return show_incident(services, incident_id)


def clean_all_clear(text: str) -> str:
    return clean_typed_text(text, "all-clear", MAX_TEXT)


def describe_mailing(services: Services, incident_id: str) -> tuple[int, str]:
    """Return how many customers an all-clear would go to now, and that in words for whoever is about to send it."""
    waiting = list(services.incidents.customer_keys(incident_id, "waiting"))
    suppressed = len(services.suppressions.among(waiting))
    mailed = len(waiting) - suppressed
    sentences = {
        f"This sends the all-clear to {counted(mailed, 'customer')}, and cannot be undone.": mailed,
        "Nobody will be mailed, unless they are writing just now.": not mailed,
        f"It leaves out {counted(suppressed, 'address', 'addresses')} that bounced or complained.": suppressed,
        "Replies are paused, but this is your own mail, so it still goes.": mailed and services.flags.paused(),
    }
    return mailed, " ".join(sentence for sentence, applies in sentences.items() if applies)


def show_incident(services: Services, incident_id: str) -> IncidentSummary:
    return _summary(_find(services, incident_id), services)


def list_incidents(services: Services) -> LazyRows[IncidentSummary]:
    """The incidents that are not resolved, and then the resolved ones, each newest first."""
    listed = {each.incident_id: each for each in reversed(services.incidents.get_open().incidents)}
    # A resolved incident stays among the open ones for a moment, or until the sweep if its resolver crashed.
    leaving = {each.incident.incident_id: each for each in services.incidents.get_many_resolved(listed)}
    current = (each for incident_id, each in listed.items() if incident_id not in leaving)
    past = (each for each in services.incidents.recently_resolved() if each.incident.incident_id not in leaving)
    found: Iterable[Incident | ResolvedIncident] = chain(current, leaving.values(), past)
    return LazyRows(lambda _: found, lambda page: (_summary(each, services) for each in page))


def list_threads(
    services: Services, incident_id: str, status: AllClearStatus | None = None
) -> LazyRows[list[IncidentThread]]:
    """Each customer's threads about an incident, latest customer first. `status` picks by their all-clear."""
    found = _find(services, incident_id)
    has_all_clear = isinstance(found, ResolvedIncident) and bool(found.all_clear)
    keys = [key for key, its in reversed(_statuses(incident_id, services).items()) if status in (None, its)]

    def read(customer_keys: Iterable[str]) -> Iterator[list[IncidentThread]]:
        for batch in batched(customer_keys, _CUSTOMERS_PER_READ):
            customers = _affected(incident_id, batch, services)
            wanted = {thread_id for each in customers for thread_id in each.thread_of_email.values()}
            threads = {each.thread_id: each for each in services.threads.get_many(wanted)}
            for customer in customers:
                theirs = [threads[each] for each in set(customer.thread_of_email.values()) if each in threads]
                yield [
                    IncidentThread(
                        thread_id=thread.thread_id,
                        customer=thread.customer,
                        subject=thread.subject,
                        updated_at=thread.updated_at,
                        all_clear=customer.status if has_all_clear else None,
                        problem=customer.problem,
                    )
                    for thread in sorted(theirs, key=lambda thread: thread.updated_at, reverse=True)
                ]

    return LazyRows(lambda _: keys, read)


def _find(services: Services, incident_id: str, known: OpenIncidents | None = None) -> Incident | ResolvedIncident:
    """Read the open incidents first: resolving stores the resolved one before it removes the open one."""
    if re.fullmatch(r"[\w-]{1,64}", incident_id, re.ASCII):
        unresolved = (known or services.incidents.get_open()).find(incident_id)
        if found := services.incidents.get_resolved(incident_id) or unresolved:
            return found
    raise NotFound(f"No incident has the id {incident_id[:64]!r}. Look it up in the list of incidents.")


def _summary(found: Incident | ResolvedIncident, services: Services) -> IncidentSummary:
    if isinstance(found, Incident):
        customers = len(list(services.incidents.customer_keys(found.incident_id, "waiting")))
        is_live = services.now() < found.ends_at
        return IncidentSummary(**found.model_dump(), status="open" if is_live else "expired", customers=customers)
    totals = Counter(_statuses(found.incident.incident_id, services).values()) if found.totals is None else found.totals
    return IncidentSummary(
        **found.incident.model_dump(),
        status="resolved",
        customers=sum(totals.values()),
        resolved_by=found.by,
        resolved_at=found.at,
        all_clear=found.all_clear,
        progress=AllClearProgress.model_validate(totals) if found.all_clear else None,
    )


def _statuses(incident_id: str, services: Services) -> dict[str, AllClearStatus]:
    statuses = services.incidents.statuses(incident_id)
    sending = _affected(incident_id, (key for key, status in statuses.items() if status == "sending"), services)
    return statuses | {each.customer_key: each.status for each in sending}


def _affected(incident_id: str, customer_keys: Iterable[str], services: Services) -> list[AffectedCustomer]:
    """Read these customers. An all-clear's result reaches its customer's item late, so it is taken from the run."""
    customers = list(services.incidents.affected(incident_id, customer_keys))
    runs = services.runs.get_many(each.all_clear_id for each in customers if each.status == "sending")
    results = {run.email_id: all_clear_result(run, services) for run in runs}
    return [
        each.model_copy(update={"status": result[0], "problem": result[1]})
        if (result := results.get(each.all_clear_id))
        else each
        for each in customers
    ]


def _clean_about(about: str) -> str:
    return clean_typed_text(" ".join(about.split()), "description", MAX_ABOUT)


def _duration(hours: float) -> timedelta:
    if not 0 < hours <= MAX_HOURS:
        raise UserError(f"An incident lasts more than 0 and at most {MAX_HOURS} hours. It can be extended later.")
    return timedelta(hours=hours)


def _require_distinct(new: Incident, others: OpenIncidents) -> None:
    """Triage could not tell two incidents with one description apart, so their customers would be split at random."""
    if any(each.about.casefold() == new.about.casefold() for each in others.incidents):
        raise Conflict(f"An incident about {new.about!r} is not resolved yet. Update or extend that one instead.")
