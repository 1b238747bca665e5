"""What an incident means for the mail in a thread: a draft that has outlived it, and how its all-clear ended."""

from replydesk.domain.context import INCIDENT_PREFIX, EmailContext
from replydesk.domain.incidents import AllClearProblem, AllClearStatus
from replydesk.domain.outcomes import Reason
from replydesk.domain.run import Run
from replydesk.runtime.services import Services


def gives_resolved_incident(context: EmailContext, services: Services) -> bool:
    """Whether the reply would give the message of an incident that is over. Staff's own text is their own concern."""
    if context.staff_reply or not (context.draft and context.cites_incident):
        return False
    still_open = {INCIDENT_PREFIX + each.incident_id for each in services.incidents.get_open().incidents}
    cited = (each.document for each in context.draft.citations if each.document.startswith(INCIDENT_PREFIX))
    return not still_open.issuperset(cited)


def all_clear_result(run: Run, services: Services) -> tuple[AllClearStatus, AllClearProblem | None]:
    """The status of the all-clear that this run sends."""
    if not run.ended:
        return "sending", None
    if run.reason is Reason.ALL_CLEAR:
        return "sent", None
    thread = services.threads.of(run)
    return "failed", "refused" if thread and run.email_id in thread.refused else "unknown"


def record_bounced_all_clear(run: Run, services: Services) -> None:
    """Show an all-clear that did not arrive as failed, on its incident's list."""
    reply = services.contexts.of(run).staff_reply
    if reply and reply.incident_id and run.customer_key:
        services.incidents.mark_bounced(reply.incident_id, run.customer_key)
