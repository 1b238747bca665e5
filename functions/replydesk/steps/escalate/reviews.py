"""Mail to reviewers. Its Reply-To is our own address with the review's token, never the customer."""

from datetime import timedelta

from replydesk.conversation import commands, limits, proposals
from replydesk.conversation.outbox import Outbox
from replydesk.domain import tokens
from replydesk.domain.chores import ReviewOverdue, StaffAnswerDue
from replydesk.domain.dossier import Dossier
from replydesk.domain.errors import PassingFault
from replydesk.domain.events import AwaitingReview, Read, ReviewRequested
from replydesk.domain.outcomes import Outcome, Reason
from replydesk.domain.run import Entry
from replydesk.domain.settings import Settings
from replydesk.mail.composing import reply_subject
from replydesk.runtime.desk import Desk
from replydesk.runtime.runner import advance
from replydesk.steps.escalate import enclosed, wording

_ACTION_HELP = """\
Reply with one of these as your first line:

    approve    runs the actions below, exactly as shown, and then the agent tells the customer
    reject     runs nothing, and hands the thread to your inbox
    send       runs nothing, and sends the text that you write below it"""


def request(event: ReviewRequested, dossier: Dossier, settings: Settings, desk: Desk) -> AwaitingReview:
    waiting = event.then(AwaitingReview, since=desk.now())
    _mail(waiting, "Review", dossier, settings, desk)
    return waiting


def follow_up(chore: ReviewOverdue, desk: Desk) -> None:
    """Remind the inbox, or give up on it, if the draft is still waiting and still worth sending."""
    run = desk.runs.get(chore.email_id)
    if run is None or not isinstance(waiting := run.event, AwaitingReview):
        # If an earlier attempt committed and then died, the run is stalled, and the sweep republishes it.
        return
    settings = desk.settings(waiting.release)
    thread = desk.threads.get(waiting.thread_id)
    now = desk.now()
    if thread and thread.is_overtaken(run.email_id):
        advance(run, waiting.finish(Outcome.MERGED, Reason.OVERTAKEN), Entry(name="overtaken", at=now), desk)
    elif now - waiting.since >= timedelta(hours=settings.review.escalate_after_hours):
        advance(run, waiting.escalate(Reason.REVIEW_TIMEOUT), Entry(name="time-out", at=now), desk)
    elif not waiting.reminded:
        if not (thread and thread.person):
            _mail(waiting, "Reminder", desk.dossiers.get(waiting), settings, desk)
        advance(run, waiting.knowing(reminded=True), Entry(name="reminder", at=now), desk)


def answer_staff(chore: StaffAnswerDue, desk: Desk) -> None:
    run = desk.runs.get(chore.email_id)
    if run and run.erased:
        return
    if run is None or not isinstance(run.event, Read):
        raise PassingFault("The email that this answers is not recorded yet")
    if not limits.may_answer_staff(chore.to, desk):
        return
    email = desk.dossiers.of(run).email
    text = f"{chore.text}\n\nYour mail is on record as email {run.email_id}."
    mail = wording.staff_mail(
        "notice",
        chore.to,
        reply_subject(email.subject),
        f"{commands.MARKER}\n\n{text}" if chore.reply_to else text,
        desk.settings(run.release),
        reply_to=chore.reply_to,
    )
    Outbox(desk).to_staff(mail, run.placed)


def _mail(waiting: AwaitingReview, label: str, dossier: Dossier, settings: Settings, desk: Desk) -> None:
    question, draft, sources = commands.HEADINGS
    actions = proposals.account([*(turn.proposal for turn in dossier.unanswered), dossier.proposal])
    sections = [
        commands.MARKER,
        commands.HELP if dossier.draft else _ACTION_HELP,
        *([wording.indented(dossier.note)] if dossier.note else []),
        question,
        wording.turns((*dossier.history, *dossier.unanswered), dossier.email.customer, settings),
        *enclosed.unread(dossier.unanswered),
        *(["== Actions ==", wording.indented(actions)] if actions else []),
        *([draft, wording.indented(dossier.draft.text)] if dossier.draft else []),
        sources,
        wording.sources(proposals.grounds(dossier)),
        f"Email {waiting.email_id}, thread {waiting.thread_id}",
    ]
    mail = wording.staff_mail(
        "review",
        settings.inbox(waiting.department),
        f"[{label}] {dossier.email.subject}",
        "\n\n".join(sections),
        settings,
        reply_to=tokens.review_address(settings.address, tokens.ReviewToken(waiting.email_id, waiting.secret)),
        files=enclosed.pictures(reversed(dossier.unanswered), desk),
    )
    Outbox(desk).to_staff(mail, waiting)
