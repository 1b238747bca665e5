"""Mail past a loop limit. The first few in an hour are forwarded; the rest reach staff together, at the sweep."""

from collections import defaultdict

from replydesk.conversation.outbox import Outbox
from replydesk.conversation.transcript import read_transcript
from replydesk.domain.chores import HeldMailDue
from replydesk.domain.events import Finished, Held
from replydesk.domain.outcomes import Outcome, Reason
from replydesk.domain.run import Entry, Run
from replydesk.domain.settings import Settings
from replydesk.runtime.desk import Desk
from replydesk.runtime.runner import advance
from replydesk.steps.escalate import wording

SINGLY_PER_HOUR = 3
_LONGEST_THREAD = 100_000


def is_flooding(desk: Desk) -> bool:
    now = desk.now()
    return not desk.switches.count(f"limited#{now:%FT%H}", now, SINGLY_PER_HOUR)


def release(chore: HeldMailDue, desk: Desk) -> None:
    settings = desk.live_settings()
    by_inbox: defaultdict[str, list[Run]] = defaultdict(list)
    for run in desk.runs.get_many(chore.email_ids):
        if isinstance(run.event, Held):
            by_inbox[settings.inbox(run.department)].append(run)
    for inbox, runs in by_inbox.items():
        opening = (
            "These emails got no automatic reply, because a loop limit was reached. They may be from a robot.\n"
            "Write to each customer afresh: a reply to this mail would quote all of them."
        )
        text = "\n\n".join([opening, *(_section(run, settings, desk) for run in runs)])
        subject = f"[Loop limit] {len(runs)} more email{'s' if len(runs) > 1 else ''} not answered"
        Outbox(desk).to_staff(wording.staff_mail("forward", inbox, subject, text, settings))
        for run in runs:
            finished = run.event.then(Finished, outcome=Outcome.ESCALATED, reason=Reason.RATE_LIMIT)
            advance(run, finished, Entry(name="held mail", at=desk.now()), desk)


def _section(run: Run, settings: Settings, desk: Desk) -> str:
    heading = f"== Email {run.email_id}, thread {run.thread_id} =="
    thread = desk.threads.of(run)
    text = wording.conversation(read_transcript(thread, desk), thread.customer, settings) if thread else ""
    return f"{heading}\nOriginal: {desk.bucket.url(run.envelope.key)}\n\n{text[-_LONGEST_THREAD:]}"
