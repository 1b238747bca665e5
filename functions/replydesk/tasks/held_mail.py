"""Mail that is past a loop limit. The first few emails in an hour are handed over singly, and the rest in one mail."""

from collections import defaultdict

from replydesk.domain.events import Finished, Held
from replydesk.domain.outcomes import Outcome, Reason
from replydesk.domain.quantities import counted
from replydesk.domain.run import Run, RunEntry
from replydesk.domain.settings import Settings
from replydesk.domain.tasks import HeldMailDue
from replydesk.runtime.runner import advance
from replydesk.runtime.services import Services
from replydesk.threads import staff_mail
from replydesk.threads.outbox import Outbox

SINGLY_PER_HOUR = 3
_MAX_THREAD_LENGTH = 100_000


def is_flooding(services: Services) -> bool:
    """Count one email that hit a loop limit, and return whether this hour has had more than `SINGLY_PER_HOUR`."""
    now = services.now()
    return not services.counters.increment(f"limited#{now:%FT%H}", now, SINGLY_PER_HOUR)


def forward_held_mail(task: HeldMailDue, services: Services) -> None:
    """Send each inbox one mail with all of its held emails, and finish their runs."""
    settings = services.live_settings()
    by_inbox: defaultdict[str, list[Run]] = defaultdict(list)
    for run in services.runs.get_many(task.email_ids):
        if isinstance(run.event, Held):
            by_inbox[settings.inbox(run.department)].append(run)
    for inbox, runs in by_inbox.items():
        opening = (
            "These emails got no automatic reply, because a loop limit was reached. They may be from a robot.\n"
            "Write to each customer afresh: a reply to this mail would quote all of them."
        )
        text = "\n\n".join([opening, *(_section(run, settings, services) for run in runs)])
        subject = f"[Loop limit] {counted(len(runs), 'more email')} not answered"
        Outbox(services).to_staff(staff_mail.mail_to_staff("forward", inbox, subject, text, settings))
        for run in runs:
            finished = run.event.then(Finished, outcome=Outcome.ESCALATED, reason=Reason.RATE_LIMIT)
            advance(run, finished, RunEntry(name="held mail", at=services.now()), services)


def _section(run: Run, settings: Settings, services: Services) -> str:
    heading = f"== Email {run.email_id}, thread {run.thread_id} =="
    thread = services.threads.of(run)
    text = staff_mail.thread_text(thread, settings, services) if thread else ""
    return f"{heading}\nOriginal: {services.raw_mail.url(run.envelope)}\n\n{text[-_MAX_THREAD_LENGTH:]}"
