"""Closes, assigns, tags or answers many threads at once, and reports what happened to each.

`chosen` maps each thread's id to the `messages` count that was shown, or to None to skip that check. Every change here
can be repeated safely: after a time-out or a double click, the same request finishes the work and sends nothing twice.
"""

import time
from collections.abc import Callable, Iterable, Mapping

from botocore.exceptions import BotoCoreError, ClientError
from pydantic import Field

from replydesk.domain.errors import StepError, UserError
from replydesk.domain.ticket import same_person
from replydesk.runtime import telemetry
from replydesk.runtime.services import Services
from replydesk.threads.transcript import MAX_TURN_LENGTH
from replydesk_admin.operate import replying, tickets, views
from replydesk_admin.operate.threads import find_thread
from replydesk_admin.operate.typed_text import clean_typed_text

MAX_THREADS = 50
_MAX_SECONDS = 20
"""No further thread is started after this long, since a hosted request is cut off at 29 seconds."""

Chosen = Mapping[str, int | None]


class BulkResult(views.View):
    thread_id: str
    done: bool
    detail: str = Field(description="What happened to this thread, or why nothing did.")


def close(services: Services, chosen: Chosen, person: str) -> list[BulkResult]:
    return _for_each(chosen, "Closed.", lambda thread_id, seen: tickets.close(services, thread_id, person, seen))


def assign(services: Services, chosen: Chosen, person: str, to: str | None) -> list[BulkResult]:
    if (to := (to or "").strip()) and not same_person(to, person):
        to = tickets.check_assignee(services, to, services.live_settings())

    def assign_one(thread_id: str, seen: int | None) -> None:
        _require_unchanged(thread_id, seen, "it was not assigned", services)
        tickets.assign(services, thread_id, person, to)

    return _for_each(chosen, f"Assigned to {to or 'nobody'}.", assign_one)


def tag(
    services: Services, chosen: Chosen, person: str, add: Iterable[str] = (), remove: Iterable[str] = ()
) -> list[BulkResult]:
    added, removed = tickets.clean_tags(add), tickets.clean_tags(remove)
    if not (added or removed):
        raise UserError("No tag was given. Name one to add or to remove.")

    def tag_one(thread_id: str, seen: int | None) -> None:
        _require_unchanged(thread_id, seen, "its tags were not changed", services)
        tickets.tag(services, thread_id, person, added, removed)

    return _for_each(chosen, "Tags changed.", tag_one)


def reply(
    services: Services, chosen: Chosen, person: str, text: str, *, keep_open: bool = False, adopt: bool = False
) -> list[BulkResult]:
    """Send the same words in each thread, as a mail of its own."""
    text = clean_typed_text(text, "reply", MAX_TURN_LENGTH)

    def reply_in_one(thread_id: str, seen: int | None) -> None:
        if seen is None:
            tickets.require_result_seen(find_thread(services, thread_id), None, services)
        replying.reply(services, thread_id, person, text, seen=seen, adopt=adopt, keep_open=keep_open)

    return _for_each(chosen, "The reply is on its way.", reply_in_one)


def _require_unchanged(thread_id: str, seen: int | None, consequence: str, services: Services) -> None:
    thread = find_thread(services, thread_id)
    tickets.require_no_new_messages(thread, services.tickets.get(thread.thread_id), seen, consequence)


def _for_each(chosen: Chosen, success: str, change: Callable[[str, int | None], object]) -> list[BulkResult]:
    """Apply a change to each thread. A refusal or a failure in one does not stop the rest."""
    if not chosen:
        raise UserError("No thread was chosen, so nothing was done.")
    if len(chosen) > MAX_THREADS:
        raise UserError(f"{len(chosen):,} threads were chosen, and the most is {MAX_THREADS}. Nothing was done.")
    deadline, results = time.monotonic() + _MAX_SECONDS, []
    for thread_id, seen in chosen.items():
        try:
            if time.monotonic() > deadline:
                raise UserError("Time ran out before this thread was reached. Do it again for this one.")
            change(thread_id, seen)
        except UserError as refusal:
            results.append(BulkResult(thread_id=thread_id, done=False, detail=str(refusal)))
        except (StepError, BotoCoreError, ClientError) as error:
            detail = f"It may not have been finished: {telemetry.describe(error)}. It is safe to do it again."
            results.append(BulkResult(thread_id=thread_id, done=False, detail=detail))
        else:
            results.append(BulkResult(thread_id=thread_id, done=True, detail=success))
    return results
