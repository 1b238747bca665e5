"""The exceptions that replydesk raises, and a helper for their messages.

An expected outcome, such as a hand-over, is an event and never an exception.
"""

import difflib
from collections.abc import Iterable

from replydesk.domain.outcomes import Reason


class UserError(Exception):
    """A mistake that the user can fix. The message is one line with the cause and the remedy.

    The message may be shown on a page, so a remedy that is a shell command goes in `hint`, which only the command line
    prints.
    """

    def __init__(self, message: str = "", *, hint: str = "") -> None:
        super().__init__(message)
        self.hint = hint


class NotFound(UserError):
    """No email or thread has that id."""


class Conflict(UserError):
    """Something has changed since the user looked, so their request was not carried out."""


class NewerFormat(UserError):
    """Stored data was written by a later version of replydesk. It is left untouched, and a step that meets it is
    retried.
    """

    def __init__(self, what: str, found: int, known: int) -> None:
        super().__init__(f"{what} has format {found}, but this replydesk reads up to {known}. Upgrade replydesk.")


class Refused(Exception):
    """Raise this in a look-up, or in an action that has changed nothing. The customer may be told its message."""


class StepError(Exception):
    """A step could not do its work. The message goes to the logs and to staff, so it must never quote a customer.

    `reason` is what the hand-over says if the step gives up.
    """

    def __init__(self, message: str, reason: Reason = Reason.FAULT) -> None:
        super().__init__(message)
        self.reason = reason


class TransientError(StepError):
    """Trying again may help. If the last attempt fails too, a person gets the email."""


class DatabaseUnavailable(TransientError):
    """The SQL database behind search and reports cannot be used just now. Mail does not depend on it."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"Search and reports are unavailable, because {cause}")


class PermanentError(StepError):
    """Trying again cannot help, so a person gets the email now."""


class AttemptDied(PermanentError):
    """The last attempt ended without a result or an error, as when the Lambda ran out of time or memory."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence that helps with a misspelt name: "Did you mean ...?", or the list of valid names."""
    names = sorted(known)
    if close := difflib.get_close_matches(word, names, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {', '.join(names)}."
