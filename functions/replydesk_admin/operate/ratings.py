"""Records a customer's answer to "Did this help?". The customer has no account, so the link's token authorises it."""

import re
from datetime import timedelta

from replydesk.domain.errors import Conflict, NotFound, UserError
from replydesk.domain.message import Email
from replydesk.domain.outcomes import Reason
from replydesk.domain.rating_links import email_in_token
from replydesk.domain.run import Run
from replydesk.domain.tasks import RatedUnhelpful
from replydesk.domain.thread import Thread
from replydesk.domain.ticket import Rating, Ticket, Wait
from replydesk.mail.secrets import masked_email
from replydesk.runtime.services import Services
from replydesk.threads.rules import unassign_if_removed
from replydesk.threads.transcript import read_transcript
from replydesk_admin.operate.threads import change_ticket

MAX_COMMENT_LENGTH = 1000
MAX_CHANGES = 10
"""After this many changes a thread's rating is locked for a day, so that a flood of posts stores nothing."""
_CHANGE_LIMIT_RESETS_AFTER = timedelta(days=1)
_REQUEUE_AFTER = timedelta(minutes=1)


def find_rated_email(services: Services, token: str) -> Run:
    """Return the run of the email whose reply a link rates. A forged link and an erased email raise the same error."""
    key = services.rating_key.get()
    email_id = key and email_in_token(token, key)
    run = services.runs.get(email_id) if email_id else None
    if run is None or run.erased:
        raise NotFound("No reply has this link.")
    return run


def rate(services: Services, run: Run, *, helpful: bool, comment: str = "") -> Rating:
    """Record a rating of the reply to this email, and return the thread's rating as it now stands.

    A "no" puts the thread in the inbox, and a later "yes" takes it out again. Repeating a rating changes nothing, so
    it does not reopen a thread that staff have closed.
    """
    if (thread := services.threads.of(run)) is None:
        raise NotFound("No reply has this link.")
    given = Rating(email_id=run.email_id, helpful=helpful, comment=_clean(comment, thread, services), at=services.now())
    change_ticket(thread, lambda old: _with_rating(old, given, thread), services)
    if not helpful:
        unassign_if_removed(thread.thread_id, services)
    ticket = services.tickets.get(thread.thread_id)
    rating = ticket.rating or given
    # A repeat queues the mail to staff again only if the first attempt to queue it seems to have failed.
    is_due = rating.at == given.at or given.at - rating.at > _REQUEUE_AFTER
    if not helpful and is_due and _waits_for_rating(ticket) and run.email_id not in ticket.reported_ratings:
        services.queues.send(RatedUnhelpful(email_id=run.email_id))
    return rating


def _with_rating(ticket: Ticket, given: Rating, thread: Thread) -> Ticket:
    if old := ticket.rating:
        is_repeat = (old.email_id, old.helpful) == (given.email_id, given.helpful) and given.comment in (
            "",
            old.comment,
        )
        # That an earlier reply helped does not take back that a later one did not.
        is_about_earlier = thread.emails.index(given.email_id) < thread.emails.index(old.email_id)
        if is_repeat or (given.helpful and not old.helpful and is_about_earlier):
            return ticket
        changes = old.changes + 1 if given.at - old.at < _CHANGE_LIMIT_RESETS_AFTER else 0
        if changes > MAX_CHANGES:
            raise Conflict("This rating has been changed too often.")
        given = given.model_copy(update={"changes": changes})
    rated = ticket.model_copy(update={"rating": given})
    if given.helpful:
        others = tuple(wait for wait in ticket.waits if wait.reason is not Reason.RATED_UNHELPFUL)
        return rated.model_copy(update={"waits": others})
    return rated if _waits_for_rating(ticket) else rated.with_wait(Wait(since=given.at, reason=Reason.RATED_UNHELPFUL))


def _waits_for_rating(ticket: Ticket) -> bool:
    return any(wait.reason is Reason.RATED_UNHELPFUL for wait in ticket.waits)


def _clean(comment: str, thread: Thread, services: Services) -> str:
    """Return a comment without control characters, and with card numbers and the thread's known secrets masked."""
    text = re.sub(r"[\x00-\x08\x0e-\x1f\x7f-\x9f]", "", "\n".join(comment.splitlines())).strip()
    if len(text) > MAX_COMMENT_LENGTH:
        raise UserError(f"The comment is over {MAX_COMMENT_LENGTH:,} characters.")
    return text and masked_email(Email(text=text), read_transcript(thread, services).secret_hashes).text
