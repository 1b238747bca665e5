"""A reviewer's decision on a waiting draft, by email, CLI or console. The commit lets only one decision count."""

from enum import StrEnum
from typing import Literal

from replydesk.domain.dossier import Dossier, Draft
from replydesk.domain.events import AwaitingReview, ReplyDrafted
from replydesk.domain.outcomes import Outcome, Reason
from replydesk.domain.record import Frozen
from replydesk.domain.run import Entry, Run
from replydesk.runtime.desk import Desk
from replydesk.runtime.runner import advance

_WARNED = "warned"


class Decision(Frozen):
    action: Literal["approve", "edit", "reject"]
    by: str
    text: str = ""
    """For `edit`: what to send instead."""
    via: str | None = None
    """The id of the email that carried it."""


class Result(StrEnum):
    ACCEPTED = "accepted"
    SETTLED = "settled"
    OVERTAKEN = "overtaken"
    OWNED = "owned"
    SOURCE_CHANGED = "source_changed"

    @property
    def explanation(self) -> str:
        return _EXPLANATIONS[self]


_EXPLANATIONS = {
    Result.ACCEPTED: "Done.",
    Result.SETTLED: "This draft has already been settled, so nothing was sent.",
    Result.OVERTAKEN: (
        "The customer has written again since this draft, so nothing was sent. "
        "Their newer email reaches you separately, together with this question."
    ),
    Result.OWNED: "A person has taken this thread, so nothing was sent. Answer the customer yourself, or release it.",
    Result.SOURCE_CHANGED: (
        "A document that this draft cites has changed since it was written, so nothing was sent. "
        "Send your own text, or approve again to send the draft as it is."
    ),
}


def decide(run: Run, decision: Decision, desk: Desk) -> Result:
    """Act on a draft. Only ACCEPTED means that anything will be sent."""
    while True:
        if (repeated := _repeated(run, decision, desk)) is not None:
            return repeated
        if not isinstance(run.event, AwaitingReview):
            return Result.SETTLED
        if (result := _try(run, run.event, decision, desk)) is not None:
            return result
        # Another write came first. It may have been only a reminder, so look again.
        if (current := desk.runs.get(run.email_id)) is None:
            return Result.SETTLED
        run = current


def changed_sources(run: Run, dossier: Dossier, desk: Desk) -> list[str]:
    """The cited documents that no longer say what the draft rests on."""
    live = desk.releases.live()
    if not (live and run.release and dossier.draft) or live.name == run.release:
        return []
    then, now = (
        {document.path: document.passages for document in release.library.documents}
        for release in (desk.releases.get(run.release), live)
    )
    cited = {passage.document for passage in dossier.draft.citations}
    return sorted(path for path in cited if then.get(path) != now.get(path))


def _repeated(run: Run, decision: Decision, desk: Desk) -> Result | None:
    """A command whose intake is retried must get the answer that it got before, and finish publishing."""
    earlier = next((entry for entry in run.entries if decision.via and entry.via == decision.via), None)
    if earlier is None:
        return None
    desk.queues.publish(run)
    return {_WARNED: Result.SOURCE_CHANGED, "overtaken": Result.OVERTAKEN}.get(earlier.name, Result.ACCEPTED)


def _try(run: Run, waiting: AwaitingReview, decision: Decision, desk: Desk) -> Result | None:
    def entry(name: str) -> Entry:
        return Entry(name=name, at=desk.now(), by=decision.by, via=decision.via)

    if decision.action == "reject":
        rejected = waiting.escalate(Reason.REJECTED, f"Rejected by {decision.by}")
        return Result.ACCEPTED if advance(run, rejected, entry("reject"), desk) else None
    thread = desk.threads.get(waiting.thread_id)
    if thread and thread.is_overtaken(run.email_id):
        merged = waiting.finish(Outcome.MERGED, Reason.OVERTAKEN)
        return Result.OVERTAKEN if advance(run, merged, entry("overtaken"), desk) else None
    if thread and thread.person:
        return Result.OWNED
    dossier = desk.dossiers.get(waiting)
    if decision.action == "edit":
        waiting = desk.dossiers.put(waiting, dossier.model_copy(update={"draft": Draft(text=decision.text)}))
    elif not _was_warned(run, decision.by) and changed_sources(run, dossier, desk):
        return Result.SOURCE_CHANGED if advance(run, waiting, entry(_WARNED), desk) else None
    approved = waiting.then(ReplyDrafted, approved_by=decision.by)
    return Result.ACCEPTED if advance(run, approved, entry(decision.action), desk) else None


def _was_warned(run: Run, reviewer: str) -> bool:
    return any(entry.name == _WARNED and entry.by == reviewer for entry in run.entries)
