"""Drafts a stored email again for staff to compare, as two tasks: one in the retrieve function, and one in draft.

They write only the `Rerun` record. Nothing is sent, and no action is queued.
"""

from replydesk.domain.rerun import RERUN, Rerun
from replydesk.domain.tasks import RerunAsked, RerunRetrieved
from replydesk.runtime.services import Services
from replydesk.tasks.awaited_work import continue_work
from replydesk.threads import answering


def retrieve_again(task: RerunAsked, services: Services) -> None:
    def retrieved(rerun: Rerun) -> dict[str, object]:
        release = services.releases.get(rerun.release)
        return {"context": answering.with_passages(rerun.context, release, rerun.department, services)}

    if continue_work(task, RERUN, Rerun, retrieved, services):
        services.queues.send(RerunRetrieved(email_id=task.email_id, asked_at=task.asked_at))


def draft_again(task: RerunRetrieved, services: Services) -> None:
    def drafted(rerun: Rerun) -> dict[str, object]:
        release = services.releases.get(rerun.release)
        context = services.contexts.with_pictures(rerun.context)
        return {"drafted": answering.write_draft(context, release, rerun.department, services)}

    continue_work(task, RERUN, Rerun, drafted, services)
