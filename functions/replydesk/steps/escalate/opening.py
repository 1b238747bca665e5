"""The first lines of a hand-over mail: why it came, and what is open.

Staff's Reply quotes these lines to the customer. So they hold only fixed sentences and the customer's own words, and
never a rule's name, a judgement of the customer, or anything that a model wrote. The exact reason is in `notes.txt`.
"""

from collections.abc import Sequence
from itertools import takewhile

from replydesk.domain.context import Turn
from replydesk.domain.outcomes import Reason
from replydesk.threads.staff_mail import indented

MAX_LISTED = 3
MAX_EXCERPT = 200

_PERSONAL = "It is best answered by a person."
_NO_AUTOMATIC_ANSWER = "There was no automatic answer to give."
_NOT_THIS_TIME = "It could not be answered automatically this time."
_NOT_DELIVERED = "Our reply was not delivered."
_NOT_CARRIED_OUT = "The request could not be completed automatically."
_NEEDS_READING = "The email or its attachments need to be read by a person."

# Every other reason gets `_PERSONAL`. Those that concern the sender or the company's own choices, such as a rule, a
# legal threat, a limit, a suppressed address or a rejected draft, must not be told apart by someone who reads them.
_WHY = {
    Reason.REPLY_CAP: "The conversation has gone on after our automatic replies, so a person takes it from here.",
    Reason.HUMAN_OWNED: "The team is already looking after this conversation.",
    Reason.CHASING: "It follows up on an earlier conversation with the team.",
    Reason.PARTLY_ANSWERED: "Our automatic reply answered only part of it.",
    Reason.NO_ANSWER: _NO_AUTOMATIC_ANSWER,
    Reason.UNGROUNDED: _NO_AUTOMATIC_ANSWER,
    Reason.OUT_OF_BUDGET: _NOT_THIS_TIME,
    Reason.MODEL_ERROR: _NOT_THIS_TIME,
    Reason.LOOK_UP_FAILED: _NOT_THIS_TIME,
    Reason.NO_RELEASE: _NOT_THIS_TIME,
    Reason.PAUSED: _NOT_THIS_TIME,
    Reason.FAULT: _NOT_THIS_TIME,
    Reason.INCIDENT_OVER: "It is about a problem that has since been marked as resolved.",
    Reason.UNAUTHENTICATED: "The sending address could not be confirmed automatically.",
    Reason.NO_ADDRESS: "It came without an address to reply to.",
    Reason.NO_TEXT: _NEEDS_READING,
    Reason.UNREADABLE: _NEEDS_READING,
    Reason.ONLY_COPIED: "We were copied on a message to someone else.",
    Reason.FORWARDED: "A colleague passed it on.",
    Reason.UNKNOWN_THREAD: "It could not be matched to an earlier conversation automatically.",
    Reason.TOO_MANY_EMAILS: "There are several messages to answer together.",
    Reason.SEND_REFUSED: _NOT_DELIVERED,
    Reason.REPLY_BOUNCED: _NOT_DELIVERED,
    Reason.SEND_UNKNOWN: "Our reply may not have been delivered.",
    Reason.ACTION_UNKNOWN: "A person needs to confirm whether the request went through.",
    Reason.ACTION_LIMIT: _NOT_CARRIED_OUT,
    Reason.ACTION_CHANGED: _NOT_CARRIED_OUT,
}


def opening_lines(reason: Reason, email_id: str, turns: Sequence[Turn]) -> str:
    """What is open is the handed-over email, and every other that has come since our last message."""
    since_ours = takewhile(lambda turn: turn.author == "customer" or turn.all_clear, reversed(turns))
    open_ids = {email_id, *(turn.email_id for turn in since_ours)}
    waiting = [turn for turn in turns if turn.author == "customer" and turn.email_id in open_ids]
    what = "this message" if len(waiting) < 2 else f"{len(waiting)} messages"
    if reason is Reason.PARTLY_ANSWERED:
        what = f"the rest of {what}"
    if len(waiting) > MAX_LISTED:
        what += f", of which these are the last {MAX_LISTED}"
    lines = [f"Why this came to the team: {_WHY.get(reason, _PERSONAL)}", f"Still open: {what}."]
    return "\n".join([*lines, *(indented(_excerpt(turn)) for turn in waiting[-MAX_LISTED:])])


def _excerpt(turn: Turn) -> str:
    words = " ".join((turn.text or turn.subject)[: MAX_EXCERPT * 10].split())
    if not words:
        return "[No text]"
    return f'"{words}"' if len(words) <= MAX_EXCERPT else f'"{words[:MAX_EXCERPT].rstrip()}..."'
