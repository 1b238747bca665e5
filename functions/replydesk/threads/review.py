"""Applies a reviewer's decision on a waiting draft or action, whether it came by email, command or console.

The decision is committed conditionally, so if two reviewers decide at once, only one counts.
"""

from datetime import timedelta
from enum import StrEnum
from typing import Literal

from replydesk.actions import proposals
from replydesk.actions.warnings import ApprovalWarning, approval_warnings
from replydesk.actions.wording import on_one_line, summary_of
from replydesk.domain import ids
from replydesk.domain.context import EmailContext
from replydesk.domain.events import ActionApproved, AwaitingReview, ReplyDrafted
from replydesk.domain.outcomes import Reason
from replydesk.domain.record import Frozen
from replydesk.domain.run import Run, RunEntry
from replydesk.domain.thread import Thread
from replydesk.mail.composing import File
from replydesk.runtime.runner import advance
from replydesk.runtime.services import Services
from replydesk.store.flags import ReplyFlags
from replydesk.store.releases import Release
from replydesk.threads import policy, staff_replies
from replydesk.threads.incidents import gives_resolved_incident
from replydesk.threads.merging import merge_into_newer

RESULT_NOT_TOLD = (
    "The customer has not been told how the actions ended. This reply tells them, and needs your approval first."
)

MAX_REASON_LENGTH = 500

_DECIDED = {"approve": "approved this", "edit": "sent their own text instead", "reject": "rejected this"}
_CALL_ENDINGS = {
    "proposed": "About to run",
    "done": "It ran",
    "refused": "It was refused, so nothing changed",
    "unknown": "It may or may not have happened",
    "void": "It did not run",
}
_WARNED = "warned"
_SHOWN_RELATED = "shown related"


class Decision(Frozen):
    action: Literal["approve", "edit", "reject"]
    by: str
    text: str = ""
    """For `edit`: the text to send instead of the draft."""
    files: tuple[File, ...] = ()
    cc: tuple[str, ...] = ()
    name: str = ""
    """The reviewer's display name, which helps to recognise their signature."""
    via: str | None = None
    """If the decision came by email, the id of that email."""
    shown: frozenset[str] = frozenset()
    """The keys of the approval warnings on the page that the reviewer was looking at."""
    version: str | None = None
    """The `review_version` of what the reviewer was shown, if that is known."""
    why: str = ""
    """For `reject`: the reviewer's reason, for their colleagues."""


class ReviewResult(StrEnum):
    """What became of a decision. Only ACCEPTED means that it was carried out."""

    ACCEPTED = "accepted"
    SETTLED = "settled"
    OVERTAKEN = "overtaken"
    OWNED = "owned"
    CAPPED = "capped"
    PAUSED = "paused"
    SUPPRESSED = "suppressed"
    SOURCE_CHANGED = "source_changed"
    RELATED = "related"
    INCIDENT_OVER = "incident_over"

    @property
    def explanation(self) -> str:
        return _EXPLANATIONS[self]

    @property
    def warning(self) -> str:
        """The explanation, reworded to be shown before anyone has decided."""
        return self.explanation.replace("nothing was sent", "nothing can be sent")


_RESULT_OF_BLOCKER = {
    Reason.OVERTAKEN: ReviewResult.OVERTAKEN,
    Reason.HUMAN_OWNED: ReviewResult.OWNED,
    Reason.REPLY_CAP: ReviewResult.CAPPED,
    Reason.SUPPRESSED: ReviewResult.SUPPRESSED,
    Reason.PAUSED: ReviewResult.PAUSED,
}
_EXPLANATIONS = {
    ReviewResult.ACCEPTED: "Done.",
    ReviewResult.SETTLED: "This draft has already been settled, so nothing was sent.",
    ReviewResult.OVERTAKEN: (
        "The customer has written again since this draft, so nothing was sent. "
        "Their newer email reaches you separately, together with this question."
    ),
    ReviewResult.OWNED: (
        "A person has taken this thread, so nothing was sent. Answer the customer yourself, or release it."
    ),
    ReviewResult.CAPPED: (
        "This thread has had all the replies that `max_replies` allows, so nothing was sent. "
        "Reject the draft, and answer the customer yourself."
    ),
    ReviewResult.PAUSED: (
        "Replies are paused, so nothing was sent. The draft waits until they are resumed. "
        "To answer now, reject it and write to the customer yourself."
    ),
    ReviewResult.SUPPRESSED: (
        "Mail to this customer has bounced or drawn a complaint, so nothing was sent. Reject the draft."
    ),
    ReviewResult.SOURCE_CHANGED: (
        "A document that this draft cites has changed since it was written, so nothing was sent. "
        "Send your own text, or approve again to send the draft as it is."
    ),
    ReviewResult.INCIDENT_OVER: (
        "This draft gives the message of an incident that has been resolved, so nothing was sent. "
        "Send your own text, or reject the draft."
    ),
    ReviewResult.RELATED: (
        "Nothing ran, because something has come up since this was sent for approval. "
        "Read it, and approve again if the action should still run."
    ),
}


def apply_decision(run: Run, decision: Decision, services: Services) -> ReviewResult:
    """Apply a decision to a waiting run. Raises UserError if an edit's files or Cc cannot be sent."""
    shown = decision.version or _version_meant(run, decision, services)
    while True:
        if (repeated := _earlier_result(run, decision, services)) is not None:
            return repeated
        if not isinstance(run.event, AwaitingReview) or shown != review_version(run, services.contexts.of(run)):
            return ReviewResult.SETTLED
        if (result := _apply(run, run.event, decision, services)) is not None:
            return result
        # Another write to the run came first. It may have been only a reminder, so load the run and try again.
        if (current := services.runs.get(run.email_id)) is None:
            return ReviewResult.SETTLED
        run = current


def review_version(run: Run, context: EmailContext) -> str:
    """A hash of exactly what waits for review. One email may wait twice: with a proposal, and then with its result."""
    calls = [f"{call} {call.status}" for call in context.proposal.calls] if context.proposal else []
    return ids.hash_parts(run.email_id, str(run.reason), context.draft.text if context.draft else "", *calls)


def what_happened(email_id: str, services: Services) -> str:
    """Tell a reviewer whose decision came too late who settled the email, and how its actions ended."""
    run = services.runs.get(email_id)
    if run is None or (thread := services.threads.of(run)) is None:
        return ReviewResult.SETTLED.explanation
    context, said = services.contexts.of(run), []
    if decided := next((entry for entry in run.entries if entry.name in _DECIDED), None):
        said.append(f"{decided.by} {_DECIDED[decided.name]}.")
    if context.rejected_why:
        said.append(f"The reason for the rejection: “{context.rejected_why}”")
    proposal = proposals.current_proposal(run, context, thread, services)
    if proposal and (proposal.approved_by or run.ended):
        for call in proposal.calls:
            said.append(f"{_CALL_ENDINGS[call.status]}: {on_one_line(summary_of(call, context.look_ups)).rstrip('.')}.")
    if not isinstance(run.event, AwaitingReview):
        return " ".join([ReviewResult.SETTLED.explanation, *said])
    if reports_results(run.event, context):
        return " ".join(["Nothing was changed.", *said, "The reply that tells the customer still waits for approval."])
    return " ".join(["Nothing was changed, because what waits now is not what you were shown.", *said])


def time_in_review(waiting: AwaitingReview, services: Services) -> timedelta:
    """How long a draft has waited, for its reminder and time-out. A snooze stops that, and waking starts it afresh."""
    ticket, now = services.tickets.get(waiting.thread_id), services.now()
    return timedelta(0) if ticket.is_snoozed(now) else now - ticket.not_before_waking(waiting.since)


def review_blocker(waiting: AwaitingReview, services: Services) -> ReviewResult | None:
    """Why no reply could be sent for this draft now, whatever its text, or None."""
    return review_blocker_in(
        waiting, services.threads.get(waiting.thread_id), services.flags.reply_flags(waiting.customer_key), services
    )


def review_blocker_in(
    waiting: AwaitingReview, thread: Thread | None, reply_flags: ReplyFlags, services: Services
) -> ReviewResult | None:
    """Like `review_blocker`, for a caller that has already read the thread and the flags."""
    settings = services.settings(waiting.release)
    blocker = policy.why_not_reply(settings, thread=thread, email_id=waiting.email_id, reply_flags=reply_flags)
    return _RESULT_OF_BLOCKER[blocker.reason] if blocker else None


def reports_results(waiting: AwaitingReview, context: EmailContext) -> bool:
    """Whether what waits is the draft that tells the customer how actions ended."""
    return waiting.reason is Reason.REVIEW and bool(context.unreported_calls)


def warnings_for(run: Run, context: EmailContext, services: Services) -> list[ApprovalWarning]:
    """The approval warnings for a waiting action. A waiting draft has none."""
    if isinstance(run.event, AwaitingReview) and run.reason is Reason.ACTION_REVIEW and context.proposal:
        return approval_warnings(run.event, context.proposal, services)
    return []


def changed_sources(run: Run, context: EmailContext, live: Release | None, services: Services) -> list[str]:
    """The documents that the draft cites and that have changed since it was written."""
    if not (live and run.release) or live.name == run.release:
        return []
    then, now = (
        {document.path: document.passages for document in release.library.documents}
        for release in (services.releases.get(run.release), live)
    )
    cited = {passage.document for passage in proposals.sources_for_reviewer(context)}
    return sorted(path for path in cited if then.get(path) != now.get(path))


def _version_meant(run: Run, decision: Decision, services: Services) -> str | None:
    """What a decision that names no version is about: whatever waits now, or None if that is in doubt.

    Once a proposal has been approved, a rejection, or a colleague's own text, may have been meant for that proposal.
    Applied to the reply that waits now, it would keep the result from the customer.
    """
    if not isinstance(run.event, AwaitingReview):
        return None
    approvers = {entry.by for entry in run.entries if entry.name == "approve"}
    if approvers and (decision.action == "reject" or (decision.action == "edit" and decision.by not in approvers)):
        return None
    return review_version(run, services.contexts.of(run))


def _earlier_result(run: Run, decision: Decision, services: Services) -> ReviewResult | None:
    """If this emailed command was applied before, as when intake is retried, return the result that it had then."""
    earlier = next((entry for entry in run.entries if decision.via and entry.via == decision.via), None)
    if earlier is None:
        return None
    if earlier is run.entries[-1]:
        # The earlier attempt may have died before it queued the event. If the run has moved on since, the step that
        # moved it has queued its own.
        services.queues.publish(run)
    refusals = {
        _WARNED: ReviewResult.SOURCE_CHANGED,
        _SHOWN_RELATED: ReviewResult.RELATED,
        "overtaken": ReviewResult.OVERTAKEN,
    }
    return refusals.get(earlier.name, ReviewResult.ACCEPTED)


def _apply(run: Run, waiting: AwaitingReview, decision: Decision, services: Services) -> ReviewResult | None:
    """Apply the decision to the run as it was loaded. Returns None if another write to the run came first."""

    def entry(name: str) -> RunEntry:
        return RunEntry(name=name, at=services.now(), by=decision.by, via=decision.via)

    blocked = review_blocker(waiting, services)
    merged = merge_into_newer(waiting, services) if blocked is ReviewResult.OVERTAKEN else None
    if decision.action == "reject":
        # If the customer has written again, rejecting only drops this draft. A hand-over would also stop the draft for
        # their newer email.
        rejected = waiting.escalate(Reason.REJECTED, f"Rejected by {decision.by}")
        explained = services.contexts.get(waiting).model_copy(update={"rejected_why": decision.why})
        ending = services.contexts.put(merged or rejected, explained)
        return ReviewResult.ACCEPTED if advance(run, ending, entry("reject"), services) else None
    if merged:
        return ReviewResult.OVERTAKEN if advance(run, merged, entry("overtaken"), services) else None
    if blocked:
        return blocked
    context = services.contexts.get(waiting)
    warned_of: list[ApprovalWarning] = []
    if decision.action == "edit":
        staff_reply = staff_replies.store_staff_reply(
            run.email_id, decision.by, decision.text, services, decision.files, decision.cc
        )
        staff_reply = staff_reply.model_copy(update={"name": decision.name})
        context = context.model_copy(update={"staff_reply": staff_reply})
        # Staff's own text neither approves the proposed actions nor asks the customer to confirm them, so they are
        # void.
        closed = context.proposal and context.proposal.closed()
        waiting = (
            proposals.store_proposal(waiting, context, closed, services)
            if closed
            else services.contexts.put(waiting, context)
        )
    elif gives_resolved_incident(context, services):
        return ReviewResult.INCIDENT_OVER
    elif unseen := _unseen(warned_of := warnings_for(run, context, services), waiting, decision):
        shown = waiting.with_fields(shown=waiting.shown | unseen)
        return ReviewResult.RELATED if advance(run, shown, entry(_SHOWN_RELATED), services) else None
    elif not _was_warned(run, decision.by) and changed_sources(run, context, services.releases.live(), services):
        return ReviewResult.SOURCE_CHANGED if advance(run, waiting, entry(_WARNED), services) else None
    approved: ReplyDrafted | ActionApproved = waiting.then(ReplyDrafted, approved_by=decision.by)
    if decision.action == "approve" and waiting.reason is Reason.ACTION_REVIEW and context.proposal:
        proposal = context.proposal.approved(decision.by, services.now(), (each.key for each in warned_of))
        approved = proposals.store_proposal(waiting, context, proposal, services).then(ActionApproved)
    return ReviewResult.ACCEPTED if advance(run, approved, entry(decision.action), services) else None


def _unseen(found: list[ApprovalWarning], waiting: AwaitingReview, decision: Decision) -> set[str]:
    """The warnings that this reviewer has not been shown, as keys to store that will count for this reviewer only."""
    keys = {each.key for each in found} - waiting.shown - decision.shown
    return {ids.hash_parts(decision.by, key) for key in keys} - waiting.shown


def _was_warned(run: Run, reviewer: str) -> bool:
    return any(entry.name == _WARNED and entry.by == reviewer for entry in run.entries)
