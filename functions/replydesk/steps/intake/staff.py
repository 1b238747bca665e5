"""Mail from staff: a command about a draft, or their own answer to a customer.

A command counts only from an authenticated staff address, with the review's secret. Nothing that staff
write joins a transcript unless the customer was among its recipients.
"""

import secrets

from replydesk.conversation import commands, review
from replydesk.domain import ids, tokens
from replydesk.domain.chores import StaffAnswerDue
from replydesk.domain.dossier import Dossier
from replydesk.domain.errors import PassingFault
from replydesk.domain.events import AwaitingReview, EmailRead, Finished, ReviewRequested, StaffReplied
from replydesk.domain.message import Email
from replydesk.domain.outcomes import Outcome, Reason
from replydesk.domain.settings import Settings
from replydesk.runtime.desk import Desk
from replydesk.steps.intake import placing

_NOT_UNDERSTOOD = f"Your mail held no command that could be used, so nothing was sent.\n\n{commands.HELP}"
_NO_TOKEN = (
    "Your mail did nothing. To act on a draft, use Reply on its review request, and keep the address that it gives. "
    "To take a thread, answer the customer and copy this address."
)


def from_staff(event: EmailRead, email: Email, settings: Settings, desk: Desk) -> StaffReplied | Finished | None:
    """None for everyone else, and for a staff member who writes in as any customer might."""
    # Behind a relay that rewrites From, the address is only what a header or a form claims.
    direct = email.sender == email.customer and not email.doubt and event.envelope.verdicts.authentic
    if not (direct and email.sender and settings.is_staff(email.sender)):
        return None
    if token := tokens.review_in(placing.tags(event, email, settings)):
        return _command(event, email, token, settings, desk)
    inboxes = {settings.inbox(name) for name in settings.departments}
    outsiders = [to for to in email.recipients if not (settings.is_ours(to) or settings.is_staff(to) or to in inboxes)]
    if outsiders:
        return _own_answer(event, email, outsiders, desk)
    about = next((known for known in placing.cited_ids(email, desk) if known.customer_key != event.customer_key), None)
    if about:
        event = event.then(placing.InThread, thread_id=about.thread_id, customer_key=about.customer_key)
    if about or commands.read_command(email.new_text):
        return _tell(event, email, _NO_TOKEN, Reason.NOT_UNDERSTOOD, desk)
    return None


def _command(event: EmailRead, email: Email, token: tokens.ReviewToken, settings: Settings, desk: Desk) -> Finished:
    run = desk.runs.get(token.email_id)
    if run is None or (about := run.placed) is None:
        return _tell(event, email, _NO_TOKEN, Reason.NOT_UNDERSTOOD, desk)
    # The command quotes the customer, so it is kept and erased with them.
    event = event.then(
        placing.InThread, thread_id=about.thread_id, customer_key=about.customer_key, department=about.department
    )
    if isinstance(run.event, ReviewRequested):
        raise PassingFault("The review that this answers is not recorded yet")
    if isinstance(run.event, AwaitingReview) and not secrets.compare_digest(run.event.secret, token.secret):
        return _tell(event, email, _NO_TOKEN, Reason.NOT_UNDERSTOOD, desk)
    # A second copy of one approval must not count as approving again after a warning.
    event, duplicate = placing.register(event, about.thread_id, email, desk)
    if duplicate:
        return event.finish(Outcome.DUPLICATE, Reason.DUPLICATE)
    again = tokens.review_address(settings.address, token)
    command = commands.read_command(email.new_text)
    if command is None or token.secret in command.text.lower():
        return _tell(event, email, _NOT_UNDERSTOOD, Reason.NOT_UNDERSTOOD, desk, again)
    decision = review.Decision(action=command.action, text=command.text, by=str(email.sender), via=event.email_id)
    result = review.decide(run, decision, desk)
    if result is review.Result.ACCEPTED:
        return event.finish(Outcome.STAFF, Reason.COMMAND)
    return _tell(event, email, result.explanation, Reason.COMMAND, desk, again)


def _own_answer(event: EmailRead, email: Email, outsiders: list[str], desk: Desk) -> StaffReplied | Finished:
    by_key = {ids.customer_key(address): address for address in outsiders}
    known = next((known for known in placing.cited_ids(email, desk) if known.customer_key in by_key), None)
    customer = by_key[str(known.customer_key)] if known else outsiders[0]
    thread_id = known.thread_id if known else placing.new_thread_id(customer, email)
    event, duplicate = placing.register(event.knowing(customer_key=ids.customer_key(customer)), thread_id, email, desk)
    if duplicate:
        return event.finish(Outcome.DUPLICATE, Reason.DUPLICATE)
    return desk.dossiers.put(event, Dossier(email=email.model_copy(update={"customer": customer}))).then(StaffReplied)


def _tell(
    event: EmailRead, email: Email, text: str, reason: Reason, desk: Desk, reply_to: str | None = None
) -> Finished:
    desk.queues.send(StaffAnswerDue(email_id=event.email_id, to=str(email.sender), text=text, reply_to=reply_to))
    return event.finish(Outcome.STAFF, reason)
