"""The record of actions: what was proposed, who approved, when it ran and how it ended."""

from datetime import datetime

from replydesk.conversation import ledger
from replydesk.conversation.proposals import standing
from replydesk.domain.actions import Status
from replydesk.domain.dossier import Dossier
from replydesk.domain.run import Run
from replydesk.runtime.desk import Desk
from replydesk_admin.operate import views


def list_actions(
    desk: Desk, status: Status | None = None, since: datetime | None = None, until: datetime | None = None
) -> list[views.Action]:
    """Those with an unknown ending first, and then the newest. Only the dossiers that hold a proposal are read."""
    runs = desk.runs.get_many(line.email_id for line in ledger.lines(desk, since, until) if line.actions)
    # By key, since a call that a customer confirmed belongs to two emails.
    calls = {action.key: action for run in runs for action in actions_of(run, desk.dossiers.of(run), desk)}
    wanted = (action for action in calls.values() if status in (None, action.status))
    return sorted(wanted, key=lambda action: action.status != "unknown")


def actions_of(run: Run, dossier: Dossier, desk: Desk) -> list[views.Action]:
    thread = desk.threads.of(run) if dossier.proposal else None
    proposal = thread and standing(run, dossier, thread, desk)
    if not (thread and proposal):
        return []
    return [
        views.Action(
            key=proposal.key(at),
            email_id=proposal.email_id,
            thread_id=thread.thread_id,
            customer=thread.customer,
            name=call.name,
            arguments=call.arguments,
            call=str(call),
            status=call.status,
            result=call.result or None,
            approval=proposal.approval,
            approved_by=proposal.approved_by,
            approved_at=proposal.approved_at,
            ran_at=call.ran_at,
        )
        for at, call in enumerate(proposal.calls)
    ]
