"""What staff can do with a thread without writing to the customer: add a note, tag, assign, snooze and close it."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, time, timedelta
from difflib import get_close_matches
from zoneinfo import ZoneInfo

from replydesk.domain.errors import Conflict, UserError
from replydesk.domain.events import AwaitingReview
from replydesk.domain.hours import next_change
from replydesk.domain.settings import Settings, clean_tag
from replydesk.domain.tasks import AssignmentDue
from replydesk.domain.thread import Thread
from replydesk.domain.ticket import Activity, Snooze, Ticket, Wait, same_person
from replydesk.mail.addresses import addresses
from replydesk.runtime.services import Services
from replydesk.threads import review
from replydesk.threads.rules import is_colleague
from replydesk_admin.operate import views
from replydesk_admin.operate.threads import (
    change_ticket,
    find_thread,
    thread_with_ticket,
    threads_in_review,
    withdraw_drafts,
)
from replydesk_admin.operate.typed_text import clean_typed_text

MAX_NOTE_LENGTH = 5000
MAX_NAME_LENGTH = 100
MAX_TAGS = 20
MAX_SNOOZE = timedelta(days=366)
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_MORNING = time(9)
# No note is added beyond this size. A DynamoDB item holds 400 KB, and the rest is left for other activity.
_MAX_ACTIVITY_BYTES = 200_000


def note(services: Services, thread_id: str, person: str, text: str) -> views.ThreadWithTicket:
    """Add a note for staff. Notes are never sent to the customer or shown to a model."""
    activity = Activity(verb="note", by=person, at=services.now(), text=clean_typed_text(text, "note", MAX_NOTE_LENGTH))

    def noted(old: Ticket) -> Ticket:
        if sum(len(each.model_dump_json().encode()) for each in (*old.activities, activity)) > _MAX_ACTIVITY_BYTES:
            raise UserError("This thread has no room for more notes, so yours was not added.")
        is_repeat = old.activities and old.activities[-1].model_copy(update={"at": activity.at}) == activity
        return old if is_repeat else old.with_activity(activity)

    return thread_with_ticket(change_ticket(find_thread(services, thread_id), noted, services), services)


def assign(services: Services, thread_id: str, person: str, to: str | None) -> views.ThreadWithTicket:
    """Assign a thread to `to`, put it in their inbox, and mail it to them unless they are `person`.

    An empty `to` removes the assignee. This does not change the thread's owner, so the agent keeps answering until
    someone takes the thread.
    """
    thread = find_thread(services, thread_id)
    name = " ".join(clean_typed_text(to, "name", MAX_NAME_LENGTH).split()) if to and to.strip() else ""
    for_colleague = bool(name) and not same_person(name, person)
    name = check_assignee(services, name, services.live_settings()) if for_colleague else name and person
    is_new = services.tickets.get(thread.thread_id).assignee != name
    activity = Activity(verb="assign", by=person, at=services.now(), text=name)
    in_review = threads_in_review([thread], services)

    def assigned(old: Ticket) -> Ticket:
        new = old if (old.assignee or "") == name else old.with_activity(activity)
        return new.with_wait(Wait(since=activity.at)) if name and not (new.waits or in_review) else new

    thread = change_ticket(thread, assigned, services)
    if for_colleague and is_new:
        services.queues.send(AssignmentDue(thread_id=thread.thread_id, to=name))
    return thread_with_ticket(thread, services)


def check_assignee(services: Services, name: str, settings: Settings) -> str:
    """Return the address of the colleague whom `name` means. `kim` will do if only one known address starts so.

    Raises `UserError` unless that is a console user, a staff address or a department's inbox.
    """
    name = name.strip().lower()
    if addresses([name]) == [name] and is_colleague(name, settings, services):
        return name
    if addresses([name]) == [name] and services.access.was_removed(name):
        raise UserError(f"{name} was removed from the console, so gets no threads. Choose someone else.")
    known = known_colleagues(services, settings)
    if len(meant := [address for address in known if same_person(address, name)]) == 1:
        return meant[0]
    by_first_part = {address.partition("@")[0]: address for address in known}
    close = get_close_matches(name, known, n=1, cutoff=0.8) or get_close_matches(name, by_first_part, n=1)
    hint = f"Did you mean {by_first_part.get(close[0], close[0])}?" if close else "Give a colleague's email address."
    raise UserError(f"{name!r} is neither a console user nor a staff address. {hint}")


def known_colleagues(services: Services, settings: Settings) -> list[str]:
    """The addresses of the console's users and of those in the `staff` setting. A whole domain there names nobody."""
    listed = {entry for entry in settings.staff if not entry.startswith("@")}
    listed -= services.access.removed_among(listed)
    return sorted({*listed, *(user.name for user in services.access.list_users())})


def tag(
    services: Services, thread_id: str, person: str, add: Iterable[str] = (), remove: Iterable[str] = ()
) -> views.ThreadWithTicket:
    """Add and remove tags. Raises `UserError` for a name that is no tag, or if the thread would have too many."""
    added, removed, now = clean_tags(add), clean_tags(remove), services.now()

    def tagged(ticket: Ticket) -> Ticket:
        for name in sorted(removed.intersection(ticket.tags)):
            ticket = ticket.with_activity(Activity(verb="untag", by=person, at=now, text=name))
        for name in sorted(added.difference(ticket.tags)):
            if len(ticket.tags) >= MAX_TAGS:
                raise UserError(f"A thread can have {MAX_TAGS} tags. Remove one first.")
            ticket = ticket.with_activity(Activity(verb="tag", by=person, at=now, text=name))
        return ticket

    return thread_with_ticket(change_ticket(find_thread(services, thread_id), tagged, services), services)


def clean_tags(names: Iterable[str]) -> set[str]:
    try:
        return set(map(clean_tag, names))
    except ValueError as error:
        raise UserError(f"{error}.") from error


def snooze(
    services: Services,
    thread_id: str,
    person: str,
    until: datetime | None,
    seen: int | None = None,
    *,
    version: str | None = None,
) -> views.ThreadWithTicket:
    """Keep a thread out of the inbox until a time, or with None until the customer writes, which ends any snooze.

    A thread in which nothing waits comes to the inbox then too, so that staff can follow it up. `version` is that
    of the draft or proposal that was shown, if one was.
    """
    thread, now = find_thread(services, thread_id), services.now()
    if until and until <= now:
        raise UserError("That time has passed, so the thread is not snoozed. Choose a later one.")
    if until and until - now > MAX_SNOOZE:
        raise UserError("A thread can be snoozed for a year at most. Choose an earlier time.")
    until, in_review = until and until.astimezone(UTC), threads_in_review([thread], services)
    activity = Activity(verb="snooze", by=person, at=now, text=until.isoformat() if until else "")
    before = services.tickets.get(thread.thread_id)
    require_no_new_messages(thread, before, seen, "the thread is not snoozed")
    require_result_seen(thread, version, services)

    def require_nothing_new(old: Ticket) -> None:
        if find_thread(services, thread.thread_id).emails != thread.emails:
            raise Conflict("The customer has just written, so the thread is not snoozed. Read that first.")
        if old.snooze is None or any(wait.reason and wait not in before.waits for wait in old.waits):
            raise Conflict("Something new has come up in the thread, so it is not snoozed. Read that first.")

    def prepared(old: Ticket) -> Ticket:
        new = old if old.waits or in_review else old.with_wait(Wait(since=now))
        return new if new.snooze else new.model_copy(update={"snooze": Snooze(until=now)})

    def snoozed(old: Ticket) -> Ticket:
        require_nothing_new(old)
        if old.snooze == Snooze(until=until):
            return old
        return old.with_activity(activity).model_copy(update={"snooze": Snooze(until=until)})

    # An email changes the ticket only if it finds a snooze to end. So first store one that is already over, which hides
    # nothing. Any email that `require_nothing_new` is too early to see then ends the snooze, or makes its write fail.
    change_ticket(thread, prepared, services)
    return thread_with_ticket(change_ticket(thread, snoozed, services), services)


def parse_snooze_time(text: str, services: Services) -> datetime | None:
    """Read when a snooze ends, in the company's time zone. `reply` gives None, for until the customer writes.

    A day with no time means when work starts on that day, or 09:00 if nobody works then.
    """
    settings, word = services.live_settings(), text.strip().lower()
    now = services.now().astimezone(zone := ZoneInfo(settings.timezone))
    if word == "reply":
        return None
    if span := re.fullmatch(r"([0-9]{1,4}) ?([mhdw])", word):
        # Days follow the clock on the wall, and hours do not, which differs when daylight saving starts or ends.
        start = now if span[2] in "dw" else now.astimezone(UTC)
        return start + timedelta(**{_UNITS[span[2]]: int(span[1])})
    if word == "tomorrow" or word in _WEEKDAYS:
        day = now.date() + timedelta(1 if word == "tomorrow" else (_WEEKDAYS.index(word) - now.weekday() - 1) % 7 + 1)
    else:
        try:
            found = datetime.fromisoformat(word.upper())
        except ValueError:
            examples = "2027-03-01T09:30, 2027-03-01, tomorrow, monday, 4h or 3d"
            raise UserError(f"{text!r} is not a time. Write it like {examples}, or reply.") from None
        if len(word) > len("2027-03-01") or abs(found.year - now.year) > 1:
            return found if found.tzinfo else found.replace(tzinfo=zone)
        day = found.date()
    change = next_change(settings.hours, datetime.combine(day, time.min, zone)) if settings.hours else None
    if change and not change.open_now and change.at.date() == day:
        return change.at
    return datetime.combine(day, _MORNING, zone)


def reopen(services: Services, thread_id: str, person: str) -> views.ThreadWithTicket:
    """Put a thread in the inbox now, whether it was snoozed, closed or waiting for the customer."""
    thread, now = find_thread(services, thread_id), services.now()
    in_review = threads_in_review([thread], services)

    def reopened(old: Ticket) -> Ticket:
        new = old.model_copy(update={"snooze": Snooze(until=now)}) if old.is_snoozed(now) else old
        new = new if new.waits or in_review else new.with_wait(Wait(since=now))
        return old if new == old else new.with_activity(Activity(verb="reopen", by=person, at=now))

    return thread_with_ticket(change_ticket(thread, reopened, services), services)


def end_snooze(thread_id: str, services: Services) -> None:
    """Forget the snooze of a thread that was in the inbox only for a draft, now that the draft is settled."""
    services.tickets.change(thread_id, lambda old: old if old.waits else old.model_copy(update={"snooze": None}))


def close(
    services: Services, thread_id: str, person: str, seen: int | None = None, *, version: str | None = None
) -> views.ThreadWithTicket:
    """Take a thread out of the inbox, and withdraw its waiting drafts. The next hand-over brings it back.

    `version` is that of the draft or proposal that was shown, if one was.
    """
    thread = find_thread(services, thread_id)
    require_no_new_messages(thread, services.tickets.get(thread.thread_id), seen, "the thread stays open")
    require_result_seen(thread, version, services)
    activity = Activity(verb="close", by=person, at=services.now())

    def closed(old: Ticket) -> Ticket:
        new = old.with_emails_settled(thread.emails)
        return old if new == old else new.with_activity(activity)

    change_ticket(thread, closed, services)
    withdraw_drafts(thread, person, services)
    return thread_with_ticket(find_thread(services, thread_id), services)


def require_no_new_messages(thread: Thread, ticket: Ticket, seen: int | None, consequence: str) -> None:
    """Raise `Conflict` if anyone has written in the thread since its `messages` count was `seen`."""
    if seen is not None and seen != ticket.messages(thread):
        raise Conflict(f"The customer or a colleague has written since you looked, so {consequence}. Read that first.")


def require_result_seen(thread: Thread, version: str | None, services: Services) -> None:
    """Raise `Conflict` if a draft waits that tells the customer an action's result, unless `version` names it.

    A colleague's approval adds no message, so `seen` cannot tell that an action has run since the thread was shown.
    """
    for run in services.runs.get_many(thread.emails[-1:] if thread.claimed_calls else ()):
        if isinstance(run.event, AwaitingReview):
            context = services.contexts.of(run)
            if review.reports_results(run.event, context) and version != review.review_version(run, context):
                raise Conflict(f"{review.what_happened(run.email_id, services)} Decide on that reply first.")
