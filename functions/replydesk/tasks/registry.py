"""Every background task: its message, who queues it, and the Python function that runs it.

A task has no queue of its own. It goes to the Lambda whose role may do the work, which its class names as `step`. Mail
to staff goes to escalate, for example, and work that needs a model goes to intake or draft. A task may be delivered
twice, so each checks the stored state again before it acts. `replydesk graph` draws this list.

To add a task, give it a class in `domain/tasks.py`, a function in this package, and a line here. Then queue it with
`services.queues.send`, or from `sweep.py` if it runs on a schedule.
"""

from pkgutil import resolve_name
from typing import NamedTuple

from replydesk.domain import tasks
from replydesk.domain.errors import PermanentError
from replydesk.runtime.services import Services


class TaskSpec(NamedTuple):
    queued_by: tuple[str, ...]
    """For the diagram only: steps, `sweep`, `reconcile`, `customer`, or `staff` for the console and commands."""
    function: str | None
    """`module:function` in this package. It is imported on first use, since each Lambda has only the libraries for its
    own tasks. None for the tasks that build a release, which `replydesk_admin/publish.py` runs.
    """


TASKS: dict[type[tasks.Task], TaskSpec] = {
    tasks.ReviewOverdue: TaskSpec(("sweep",), "staff_notices:follow_up_review"),
    tasks.HeldMailDue: TaskSpec(("sweep",), "held_mail:forward_held_mail"),
    tasks.DigestDue: TaskSpec(("sweep",), "digest:send_digest"),
    tasks.WeeklySummaryDue: TaskSpec(("sweep",), "digest:send_weekly_summary"),
    tasks.ExpiryDue: TaskSpec(("sweep",), "retention:delete_expired_batch"),
    tasks.FillDue: TaskSpec(("sweep", "reconcile"), "sweep:continue_fill"),
    tasks.DeliveryFailed: TaskSpec(("reconcile", "intake"), "delivery_failures:report_delivery_failure"),
    tasks.StaffNoticeDue: TaskSpec(("intake", "act", "send", "escalate"), "staff_notices:send_staff_notice"),
    tasks.SuggestionDue: TaskSpec(("send", "escalate"), "suggestions:suggest_answer"),
    tasks.ThreadReleased: TaskSpec(("staff",), "staff_notices:remind_of_released_thread"),
    tasks.AssignmentDue: TaskSpec(("staff", "retrieve", "escalate"), "staff_notices:tell_assignee"),
    tasks.RatedUnhelpful: TaskSpec(("customer",), "ratings:report_unhelpful_rating"),
    tasks.RerunAsked: TaskSpec(("staff",), "reruns:retrieve_again"),
    tasks.RerunRetrieved: TaskSpec(("retrieve",), "reruns:draft_again"),
    tasks.InstructionGiven: TaskSpec(("staff",), "assistance:search_for_instruction"),
    tasks.AssistanceDue: TaskSpec(("staff", "retrieve"), "assistance:write_assistance"),
    tasks.LookUpAsked: TaskSpec(("staff",), "customer_records:look_up_customer"),
    tasks.CheckAsked: TaskSpec(("staff",), "customer_records:check_staff_call"),
    tasks.PreviewAsked: TaskSpec(("staff", "intake"), "previews:continue_preview"),
    tasks.PreviewRouted: TaskSpec(("intake", "retrieve"), "previews:continue_preview"),
    tasks.PreviewRetrieved: TaskSpec(("retrieve", "draft"), "previews:continue_preview"),
    tasks.IncidentResolved: TaskSpec(("staff", "sweep"), "all_clear:queue_all_clears"),
    tasks.AllClearDue: TaskSpec(("reconcile",), "all_clear:send_all_clears"),
    tasks.AnswersChanged: TaskSpec(("staff",), None),
    tasks.SettingsChanged: TaskSpec(("staff",), None),
    tasks.SyncRequested: TaskSpec(("staff",), None),
    tasks.RollbackAsked: TaskSpec(("staff",), None),
}


def run_task(task: tasks.Task, services: Services) -> None:
    if (function := TASKS[type(task)].function) is None:
        raise PermanentError(f"Only {task.step} can run {task.kind}")
    resolve_name(f"replydesk.tasks.{function}")(task, services)
