"""Lists the drafts and proposed actions that wait for review, and passes on a reviewer's decision."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Literal

from replydesk.actions import proposals
from replydesk.domain.backports import batched
from replydesk.domain.context import EmailContext
from replydesk.domain.errors import Conflict, UserError
from replydesk.domain.events import AwaitingReview
from replydesk.domain.run import Run, RunStatus
from replydesk.domain.thread import Thread
from replydesk.mail.composing import File
from replydesk.runtime.services import Services
from replydesk.store.flags import ReplyFlags
from replydesk.threads import review
from replydesk_admin.operate import views
from replydesk_admin.operate.actions import actions_in
from replydesk_admin.operate.emails import email_summary, find_run
from replydesk_admin.operate.paging import LazyRows
from replydesk_admin.operate.tickets import end_snooze
from replydesk_admin.operate.typed_text import clean_typed_text, normalize_text

Action = Literal["approve", "edit", "reject"]

_BATCH = 50
"""How many reviews are read at a time. Each batch costs a fixed number of calls to DynamoDB."""


def list_reviews(services: Services) -> LazyRows[views.PendingReview]:
    """List what waits for review, oldest first."""
    show = _ReviewViews(services).show

    def read(email_ids: Iterable[str]) -> Iterator[views.PendingReview]:
        return show(run for run in services.runs.get_many(email_ids) if run.status is RunStatus.REVIEW)

    return LazyRows(lambda count: services.runs.ids_with_status(RunStatus.REVIEW, expected=count), read)


def review_of(run: Run, services: Services) -> views.PendingReview:
    return next(_ReviewViews(services).show([run]))


def result_may_need_review(run: Run, context: EmailContext, services: Services) -> bool:
    """Whether the email's replies wait for review, so that one about its approved actions might too."""
    return services.settings(run.release).mode(run.department, context.triage.rules) == "review"


def result_not_told(run: Run, services: Services) -> str | None:
    """A notice for the reviewer if the run waits with the reply that tells how its actions ended."""
    waits = isinstance(run.event, AwaitingReview) and review.reports_results(run.event, services.contexts.of(run))
    return review.RESULT_NOT_TOLD if waits else None


def decide(services: Services, email_id: str, decision: review.Decision) -> review.ReviewResult:
    """Apply a reviewer's decision, and return whether it was accepted or why it was not."""
    run = find_run(services, email_id)
    if decision.action == "edit" and not decision.text.strip():
        raise UserError("The text to send is empty. Give some, or reject the draft.")
    return review.apply_decision(run, decision, services)


def submit_review(
    services: Services,
    email_id: str,
    action: Action,
    person: str,
    text: str = "",
    files: Sequence[File] = (),
    cc: Sequence[str] = (),
    shown: Iterable[str] = (),
    version: str | None = None,
    why: str = "",
) -> None:
    """Like `decide`, but take the decision as a user typed it, and raise `Conflict` if it is not accepted.

    `shown` holds the keys of the warnings about related mail that the reviewer has read. `version` is that of the
    review that they were shown, and `why` is their reason for a rejection.
    """
    if (files or cc) and action == "approve":
        raise UserError("Files and copies go only with your own text, so nothing was sent. Use `edit`.")
    if why := " ".join(why.split()):
        if action != "reject":
            raise UserError("A reason goes only with a rejection, so nothing was sent.")
        why = clean_typed_text(why, "reason", review.MAX_REASON_LENGTH)
    text = normalize_text(text)
    decision = review.Decision(
        action=action,
        by=person,
        text=text,
        files=tuple(files),
        cc=tuple(cc),
        shown=frozenset(shown),
        version=version,
        why=why,
    )
    result = decide(services, email_id, decision)
    run = find_run(services, email_id)
    if result is review.ReviewResult.SETTLED:
        hint = "`replydesk review list` shows it, with the --version to give."
        raise Conflict(
            review.what_happened(run.email_id, services), hint=hint if run.status is RunStatus.REVIEW else ""
        )
    if result is review.ReviewResult.RELATED:
        related = review_of(run, services).related
        lines = (f"{each.summary} {each.quote and repr(each.quote)} (thread {each.thread_id})" for each in related)
        raise Conflict(" ".join([result.explanation, *lines]))
    if result is not review.ReviewResult.ACCEPTED:
        raise Conflict(result.explanation)
    end_snooze(str(run.thread_id), services)


class _ReviewViews:
    """Builds the view of each review. The live release and the pause are read once for all of them."""

    def __init__(self, services: Services) -> None:
        self._services, self._live, self._paused = services, services.releases.live(), services.flags.paused()

    def show(self, runs: Iterable[Run]) -> Iterator[views.PendingReview]:
        services = self._services
        for batch in batched(runs, _BATCH):
            thread_ids, customers = [str(run.thread_id) for run in batch], [str(run.customer_key) for run in batch]
            threads = {thread.thread_id: thread for thread in services.threads.get_many(thread_ids)}
            suppressed = services.suppressions.among(customers)
            for run, thread_id, customer in zip(batch, thread_ids, customers, strict=True):
                yield self._view(run, threads.get(thread_id), ReplyFlags(self._paused, customer in suppressed))

    def _view(self, run: Run, thread: Thread | None, reply_flags: ReplyFlags) -> views.PendingReview:
        services, context = self._services, self._services.contexts.of(run)
        blocked = (
            review.review_blocker_in(run.event, thread, reply_flags, services)
            if isinstance(run.event, AwaitingReview)
            else None
        )
        return views.PendingReview(
            **dict(email_summary(run, services, context)),
            version=review.review_version(run, context),
            question="\n\n".join(turn.text for turn in context.unanswered),
            actions=actions_in(run, context, thread, services),
            draft=context.draft.text if context.draft else "",
            citations=proposals.sources_for_reviewer(context),
            overtaken=blocked is review.ReviewResult.OVERTAKEN,
            blocked=blocked,
            warning=blocked.warning if blocked else None,
            related=[views.RelatedItem(**asdict(each)) for each in review.warnings_for(run, context, services)],
            changed_sources=review.changed_sources(run, context, self._live, services),
        )
