"""What a person does with a thread short of writing to the customer: note, assign and close."""

from replydesk.domain.errors import Conflict, UserError
from replydesk.domain.handling import Deed, Handling, Wait
from replydesk.domain.run import Shelf
from replydesk.domain.thread import Thread
from replydesk.runtime.desk import Desk
from replydesk_admin.operate import views
from replydesk_admin.operate.threads import change_handling, find_thread, handled, thread_to_change, withdraw_drafts

LONGEST_NOTE = 5000
LONGEST_NAME = 100
# A DynamoDB item holds 400 KB, and the rest is for who did what.
_NOTES_BYTES = 200_000


def note(desk: Desk, thread_id: str, person: str, text: str) -> views.Handled:
    """For staff alone. Neither the customer's mail nor a model is ever given it."""
    deed = Deed(verb="note", by=person, at=desk.now(), text=typed(text, "note", LONGEST_NOTE))

    def noted(old: Handling) -> Handling:
        if sum(len(each.model_dump_json().encode()) for each in (*old.deeds, deed)) > _NOTES_BYTES:
            raise UserError("This thread has no room for more notes, so yours was not added.")
        again = old.deeds and old.deeds[-1].model_copy(update={"at": deed.at}) == deed
        return old if again else old.after(deed)

    return handled(change_handling(find_thread(desk, thread_id), noted, desk), desk)


def assign(desk: Desk, thread_id: str, person: str, to: str | None) -> views.Handled:
    """It says whose job the thread is, and puts it in their inbox. The agent keeps it until somebody takes it."""
    thread = thread_to_change(desk, thread_id)
    name = " ".join(typed(to, "name", LONGEST_NAME).split()) if to and to.strip() else ""
    deed = Deed(verb="assign", by=person, at=desk.now(), text=name)
    in_review = any(run.shelf is Shelf.REVIEW for run in desk.runs.get_many(thread.emails[-1:]))

    def assigned(old: Handling) -> Handling:
        new = old if (old.assignee or "") == name else old.after(deed)
        return new.waiting(Wait(since=deed.at)) if name and not (new.waits or in_review) else new

    return handled(change_handling(thread, assigned, desk), desk)


def close(desk: Desk, thread_id: str, person: str, seen: int | None = None) -> views.Handled:
    """Take it out of the inbox, and withdraw its waiting drafts. The next hand-over brings it back."""
    thread = find_thread(desk, thread_id)
    unless_moved(thread, desk.handlings.get(thread.thread_id), seen, "the thread stays open")
    deed = Deed(verb="close", by=person, at=desk.now())

    def closed(old: Handling) -> Handling:
        new = old.settling(thread.emails)
        return old if new == old else new.after(deed)

    change_handling(thread, closed, desk)
    withdraw_drafts(thread, person, desk)
    return handled(find_thread(desk, thread_id), desk)


def unless_moved(thread: Thread, handling: Handling, seen: int | None, consequence: str) -> None:
    if seen is not None and seen != handling.messages(thread):
        raise Conflict(f"The customer or a colleague has written since you looked, so {consequence}. Read that first.")


def typed(text: str, what: str, longest: int) -> str:
    """With the line breaks of a browser or of Windows made plain."""
    text = "\n".join(text.encode(errors="replace").decode().strip().splitlines())
    if not text:
        raise UserError(f"The {what} is empty. Write one.")
    if len(text) > longest:
        raise UserError(f"The {what} has {len(text):,} characters, and the limit is {longest:,}. Shorten it.")
    return text
