"""What staff can do with a thread without writing to the customer: add a note, tag it, assign it and close it."""

from collections.abc import Iterable
from difflib import get_close_matches

from replydesk.domain.errors import Conflict, UserError
from replydesk.domain.run import RunStatus
from replydesk.domain.settings import Settings, clean_tag
from replydesk.domain.tasks import AssignmentDue
from replydesk.domain.thread import Thread
from replydesk.domain.ticket import Activity, Ticket, Wait, same_person
from replydesk.mail.addresses import addresses
from replydesk.runtime.services import Services
from replydesk.threads.rules import is_colleague
from replydesk_admin.operate import views
from replydesk_admin.operate.threads import (
    change_ticket,
    find_thread,
    thread_with_ticket,
    withdraw_drafts,
)

MAX_NOTE_LENGTH = 5000
MAX_NAME_LENGTH = 100
MAX_TAGS = 20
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
    in_review = any(run.status is RunStatus.REVIEW for run in services.runs.get_many(thread.emails[-1:]))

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
    try:
        added, removed = {*map(clean_tag, add)}, {*map(clean_tag, remove)}
    except ValueError as error:
        raise UserError(f"{error}.") from error
    now = services.now()

    def tagged(ticket: Ticket) -> Ticket:
        for name in sorted(removed.intersection(ticket.tags)):
            ticket = ticket.with_activity(Activity(verb="untag", by=person, at=now, text=name))
        for name in sorted(added.difference(ticket.tags)):
            if len(ticket.tags) >= MAX_TAGS:
                raise UserError(f"A thread can have {MAX_TAGS} tags. Remove one first.")
            ticket = ticket.with_activity(Activity(verb="tag", by=person, at=now, text=name))
        return ticket

    return thread_with_ticket(change_ticket(find_thread(services, thread_id), tagged, services), services)


def close(services: Services, thread_id: str, person: str, seen: int | None = None) -> views.ThreadWithTicket:
    """Take a thread out of the inbox, and withdraw its waiting drafts. The next hand-over brings it back."""
    thread = find_thread(services, thread_id)
    require_no_new_messages(thread, services.tickets.get(thread.thread_id), seen, "the thread stays open")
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


def clean_typed_text(text: str, what: str, max_length: int) -> str:
    """Trim text that a user typed and normalize its line breaks. Raises `UserError` if it is empty or too long."""
    text = "\n".join(text.encode(errors="replace").decode().strip().splitlines())
    if not text:
        raise UserError(f"The {what} is empty. Write one.")
    if len(text) > max_length:
        raise UserError(f"The {what} has {len(text):,} characters, and the limit is {max_length:,}. Shorten it.")
    return text
