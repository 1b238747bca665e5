"""The record of actions: what was proposed, who approved, when it ran and how it ended."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import chain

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
    """Those with an unknown ending first, and then the newest."""
    return list(find_actions(desk, status, since, until))


def find_actions(
    desk: Desk, status: Status | None = None, since: datetime | None = None, until: datetime | None = None
) -> Iterator[views.Action]:
    """The same for a page: a dossier is read only when its turn comes, and only if it may hold such a call."""
    marked = [(line.email_id, {mark.status for mark in line.actions}) for line in ledger.lines(desk, since, until)]
    # A call that is marked as proposed may have ended since, under a later email.
    likely = [each for each in marked if each[1] and (status is None or each[1] & {status, "proposed"})]
    unknown = _read((email_id for email_id, statuses in likely if "unknown" in statuses), desk)
    every = _read((email_id for email_id, _ in likely), desk)
    seen = set()  # a call that a customer confirmed belongs to two emails
    for action in chain((action for action in unknown if action.status == "unknown"), every):
        if action.key not in seen and status in (None, action.status):
            seen.add(action.key)
            yield action


def _read(email_ids: Iterable[str], desk: Desk) -> Iterator[views.Action]:
    for run in desk.runs.get_many(email_ids):
        yield from actions_of(run, desk.dossiers.of(run), desk)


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
