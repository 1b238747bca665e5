"""Renders the inbox with one thread open: its timeline, and the draft or action that waits in it."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from fastapi import Response

from replydesk.domain.errors import UserError
from replydesk.domain.outcomes import Outcome, Reason
from replydesk.domain.run import RunStatus
from replydesk_admin.console.errors import http_status
from replydesk_admin.console.inbox_view import InboxRequest
from replydesk_admin.operate import replying, views
from replydesk_admin.operate.customer_panel import action_forms
from replydesk_admin.operate.reviews import result_not_told, review_of
from replydesk_admin.operate.threads import show_thread, undelivered


class TimelineMessage(NamedTuple):
    """One message in a thread's timeline. `turn` is None for an email outside the transcript, such as a thank-you."""

    turn: views.TranscriptEntry | None
    email: views.EmailDetail
    unsent: bool = False
    """True if the email has a draft that was never sent."""


def render_thread(
    inbox: InboxRequest,
    thread_id: str,
    error: UserError | None = None,
    typed: Mapping[str, str] | None = None,
    *,
    had_files: bool = False,
    writing_note: bool = False,
) -> Response:
    """Renders a thread. With `error`, the page says why a form was refused, and has what was `typed` in its boxes."""
    request, services = inbox.request, inbox.request.services
    thread = show_thread(services, thread_id)
    in_review = services.runs.get_many(email.email_id for email in thread.emails if email.outcome is Outcome.REVIEW)
    waiting = sorted(
        (run for run in in_review if run.status is RunStatus.REVIEW), key=lambda run: run.event.received_at
    )
    reviews = [review_of(run, services) for run in waiting]
    latest = reviews[-1] if reviews else None
    proposing = (run for run in waiting if run.reason is Reason.ACTION_REVIEW and run.release)
    forms = {run.email_id: action_forms(services.releases.get(str(run.release))) for run in proposing}
    # A form that was posted in the background still has its files.
    lost_files = had_files and not inbox.replydesk_background
    values = {
        "thread": thread,
        "emails": {email.email_id: email for email in thread.emails},
        "timeline": list(_with_activities(_timeline_messages(thread), thread)),
        "reviews": reviews,
        "version": latest.version if latest else "",
        "draft": latest if latest and latest.reason != Reason.ACTION_REVIEW and not latest.blocked else None,
        "result_not_told": waiting and result_not_told(waiting[-1], services),
        "action_forms": forms,
        "untold_actions": _untold_actions(thread),
        "unreachable": replying.why_unreachable(thread.customer, services),
        "undelivered": undelivered(thread),
        "problem": error and f"{error}{' Choose your files again.' if lost_files else ''}",
        "typed": typed or {},
        "writing_note": writing_note,
    }
    return request.render("thread.html", http_status(error), **inbox.queue() | values)


def _untold_actions(thread: views.ThreadDetail) -> list[views.ActionRecord]:
    """Returns the actions that were carried out since the last reply that reached the customer.

    While an email is on its way there are none, since its reply may be about to tell them.
    """
    if any(email.waits_at and email.outcome is not Outcome.REVIEW for email in thread.emails):
        return []
    failed = undelivered(thread)
    replies = [turn.at for turn in thread.transcript if turn.author != "customer" and turn.email_id not in failed]
    done = {action.key: action for email in thread.emails for action in email.actions if action.status == "done"}
    return [action for action in done.values() if action.ran_at and all(at < action.ran_at for at in replies)]


def _with_activities(
    timeline: Iterator[TimelineMessage], thread: views.ThreadDetail
) -> Iterator[TimelineMessage | views.ActivityEntry]:
    """Merges notes, assignments and other staff activity into the timeline, by time. Replies are there already."""
    activities = [activity for activity in thread.activity if activity.verb != "reply"]
    for entry in timeline:
        while activities and activities[0].at < (entry.turn.at if entry.turn else entry.email.received_at):
            yield activities.pop(0)
        yield entry
    yield from activities


def _timeline_messages(thread: views.ThreadDetail) -> Iterator[TimelineMessage]:
    """Yields the transcript in its own order, with the thread's other emails inserted by time of arrival."""
    turns, emails = thread.transcript, {email.email_id: email for email in thread.emails}
    in_transcript = {turn.email_id for turn in turns}
    answered = {turn.email_id for turn in turns if turn.is_reply}
    outside_transcript = [email for email in emails.values() if email.email_id not in in_transcript]
    for turn in turns:
        email = emails[turn.email_id]
        while outside_transcript and outside_transcript[0].received_at < email.received_at:
            yield TimelineMessage(None, outside_transcript.pop(0))
        yield TimelineMessage(turn, email, unsent=bool(email.draft) and email.email_id not in answered)
    yield from (TimelineMessage(None, email) for email in outside_transcript)
