"""Ends an email that a newer one in its thread has overtaken."""

from replydesk.domain.events import EscalationRequested, Finished, ThreadEvent
from replydesk.domain.outcomes import Outcome, Reason
from replydesk.runtime.services import Services


def merge_into_newer(event: ThreadEvent, services: Services) -> Finished | EscalationRequested:
    """Leave the email to the reply to the newer one. If that one is erased, no such reply will come, so hand it over.

    A slow worker can add an erased email to a thread that its customer has since begun again under the same id.
    """
    thread = services.threads.get(event.thread_id)
    newest = services.runs.get(thread.emails[-1]) if thread and thread.emails else None
    if newest and newest.erased:
        return event.escalate(Reason.FAULT, "An email that was being erased stopped the reply to this one.")
    return event.finish(Outcome.MERGED, Reason.OVERTAKEN)
