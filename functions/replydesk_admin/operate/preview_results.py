"""Reads how far a preview or a tried email has come, and puts what would happen into words."""

from collections import Counter
from collections.abc import Iterator
from textwrap import shorten
from typing import Literal, get_args

from pydantic import Field, JsonValue

from replydesk.domain.context import Usage
from replydesk.domain.outcomes import Reason
from replydesk.domain.previews import Prediction, Preview, PreviewedEmail, PreviewProgress, Result
from replydesk.domain.quantities import counted
from replydesk.domain.run import Run
from replydesk.domain.ticket import CaseLabels
from replydesk.llm.catalogue import cost
from replydesk.runtime.services import Services
from replydesk.threads.needs_person import normalise_typing
from replydesk.threads.transcript import turn_of
from replydesk_admin.ingest.editable_settings import SettingKey, name_as_heading
from replydesk_admin.ingest.overrides import value_of
from replydesk_admin.operate import views
from replydesk_admin.operate.formatting import format_dollars
from replydesk_admin.operate.preview_emails import MAX_CASES, can_be_previewed
from replydesk_admin.operate.settings import setting_warning

Difference = Literal["outcome", "reply", "failed", "none", "waiting", "stopped"]
"""In the order in which the emails are listed."""

RESULT_LABELS: dict[Result, str] = {
    "reply": "The agent would reply",
    "review": "The reply would wait for review",
    "confirm": "The customer would be asked to confirm",
    "approve": "The action would wait for staff",
    "run": "The action would run",
    "hand_over": "A person would get it",
    "no_reply": "No reply is needed",
    "failed": "Could not be tried",
}
DIFFERENCE_LABELS: dict[Difference, str] = {
    "outcome": "Handled differently",
    "reply": "Worded differently",
    "failed": "Could not be tried",
    "none": "No change",
    "waiting": "Waiting",
    "stopped": "Not tried",
}
HOW_COMPARED = (
    "Each email is played twice, as its thread stood when it arrived: with today's settings, and with the change. "
    "Both use today's documents, incidents and customer records, so neither is what was really sent. A model also "
    "varies its wording a little by chance."
)
NO_MODEL = (
    "No chat model is set, so replies are quotations from your documents. The signature, modes and rules on addresses "
    "take effect here. Guidance, procedures, incidents, actions and rules on what an email is about need a model."
)

_MEANINGS = {
    **dict.fromkeys((Reason.ANSWERED, Reason.REVIEW, Reason.ACTION_REVIEW, Reason.CONFIRMING), ""),
    Reason.ASKED: "It would ask the customer a question back.",
    Reason.INCIDENT: "It would give the message of an open incident.",
    Reason.PARTLY_ANSWERED: "It would answer a part, and hand the rest to a person.",
}
"""In place of a reason's own meaning, where that repeats the label or reads as if mail had been sent."""
_TIMED_OUT = Prediction(result="failed", details=("It did not finish in time.",))
_MAX_INCIDENT_LENGTH = 120
_WORDING = {"reply", "sources", "details"}


class PreviewCost(views.View):
    tokens_in: int
    tokens_out: int
    cost: float | None = Field(description="In dollars, so far. Null if the model's price is not known.")

    @property
    def cost_in_words(self) -> str:
        if not (tokens := self.tokens_in + self.tokens_out):
            return "nothing"
        return counted(tokens, "token") if self.cost is None else format_dollars(self.cost)


class EmailComparison(views.View):
    email_id: str
    thread_id: str | None
    customer: str | None
    subject: views.Subject
    question: str
    received_at: views.Time
    difference: Difference = Field(description="`outcome` if it is handled differently, `reply` if only the words are.")
    old: Prediction | None = Field(description="With today's settings, played again.")
    new: Prediction | None = Field(description="With the change.")
    case: CaseLabels | None = Field(description="What staff expect, if the email is a saved case.")
    old_passes: bool | None = Field(description="Whether `old` meets those labels. Null if there are none.")
    new_passes: bool | None


class PreviewedSetting(views.View):
    key: str
    old: JsonValue
    new: JsonValue


class PreviewReport(PreviewCost):
    preview_id: str
    by: str
    started_at: views.Time
    expires_at: views.Time
    status: Literal["running", "done", "stopped"]
    settings: list[PreviewedSetting]
    total: int
    finished: int
    differences: dict[Difference, int] = Field(description="How many emails have each `difference`.")
    notes: list[str] = Field(description="What to know before trusting the result.")
    emails: list[EmailComparison] = Field(description="Those that change come first.")


class TriedEmail(PreviewCost):
    try_id: str
    prediction: Prediction | None = Field(description="Null while the agent is working on it.")
    notes: list[str]


def preview_report(services: Services, preview: Preview) -> PreviewReport:
    """An email that has been erased since the preview began is left out."""
    runs = {run.email_id: run for run in services.runs.get_many(each.email_id for each in preview.emails)}
    progress = {email_id: services.previews.progress(preview.preview_id, email_id) for email_id in runs}
    emails = [
        _comparison(preview, each, runs[each.email_id], progress[each.email_id], services)
        for each in preview.emails
        if each.email_id in runs
    ]
    emails.sort(key=lambda each: get_args(Difference).index(each.difference))
    counts, old = Counter(each.difference for each in emails), preview.settings["old"]
    return PreviewReport(
        **dict(_cost([used for each in progress.values() for used in each.usage], preview)),
        preview_id=preview.preview_id,
        by=preview.by,
        started_at=preview.started_at,
        expires_at=preview.expires_at,
        status="running" if counts["waiting"] else "stopped" if counts["stopped"] else "done",
        settings=[PreviewedSetting(key=it.key, old=value_of(old, it.key), new=it.value) for it in preview.edits],
        total=len(emails),
        finished=len(emails) - counts["waiting"] - counts["stopped"],
        differences=dict(counts),
        notes=list(_notes(preview, emails)),
        emails=emails,
    )


def tried_email(services: Services, preview: Preview) -> TriedEmail:
    progress = services.previews.progress(preview.preview_id, preview.emails[0].email_id)
    prediction = progress.predictions.get("new") or (None if preview.may_continue(services.now()) else _TIMED_OUT)
    notes = [] if preview.settings["new"].model else [NO_MODEL]
    return TriedEmail(
        **dict(_cost(list(progress.usage), preview)), try_id=preview.preview_id, prediction=prediction, notes=notes
    )


def why(prediction: Prediction) -> list[str]:
    """The sentences that explain a result."""
    reason = prediction.reason
    details = () if reason is Reason.RULE else prediction.details  # `facts` names the rule.
    return list(filter(None, (reason and _MEANINGS.get(reason, reason.meaning), *details)))


def facts(prediction: Prediction) -> dict[str, str]:
    """What acted on the email and where it would go, each under a label."""
    every = {
        "Rule": ", ".join(prediction.rules),
        "Procedure": ", ".join(prediction.procedures),
        "Incident": shorten(prediction.incident or "", _MAX_INCIDENT_LENGTH, placeholder="…"),
        "Action": " ".join(prediction.actions),
        "Department": name_as_heading(prediction.department) if prediction.department else None,
        "Goes to": prediction.goes_to,
        "Assigned to": prediction.assignee if prediction.assignee != prediction.goes_to else None,
        "Tags": ", ".join(prediction.tags),
        "Sources": ", ".join(prediction.sources),
    }
    return {name: value for name, value in every.items() if value}


def _cost(usage: list[Usage], preview: Preview) -> PreviewCost:
    return PreviewCost(
        tokens_in=sum(each.tokens_in for each in usage),
        tokens_out=sum(each.tokens_out for each in usage),
        cost=cost(usage, preview.settings["new"]),
    )


def _comparison(
    preview: Preview, email: PreviewedEmail, run: Run, progress: PreviewProgress, services: Services
) -> EmailComparison:
    context = services.contexts.of(run)
    missing = None if preview.stopped or preview.may_continue(services.now()) else _TIMED_OUT
    old, new = progress.predictions.get("old", missing), progress.predictions.get("new", missing)
    return EmailComparison(
        email_id=run.email_id,
        thread_id=run.thread_id,
        customer=context.email.customer,
        subject=context.email.subject,
        question=turn_of(run.event, context).text,
        received_at=run.event.received_at,
        difference=_difference(old, new) if old and new else "stopped" if preview.stopped else "waiting",
        old=old,
        new=new,
        case=email.case,
        old_passes=_passes(old, email.case),
        new_passes=_passes(new, email.case),
    )


def _difference(old: Prediction, new: Prediction) -> Difference:
    if "failed" in (old.result, new.result):
        return "failed"
    if old.model_dump(exclude=_WORDING) != new.model_dump(exclude=_WORDING):
        return "outcome"
    return "none" if old.reply == new.reply else "reply"


def _passes(prediction: Prediction | None, case: CaseLabels | None) -> bool | None:
    """Grade what code can: that a person gets the email, or that the reply has a phrase."""
    if not (prediction and case and (case.hand_over or case.must_say)) or prediction.result == "failed":
        return None
    if case.hand_over:
        return prediction.result == "hand_over"
    says = normalise_typing(case.must_say) in normalise_typing(prediction.reply or "")
    return says and prediction.result != "hand_over"


def _notes(preview: Preview, emails: list[EmailComparison]) -> Iterator[str]:
    settings = preview.settings["new"]
    if broken := sum(bool(each.old_passes) and each.new_passes is False for each in emails):
        yield f"With this change, {counted(broken, 'saved case')} would no longer pass."
    if not settings.model:
        yield NO_MODEL
    for edit in preview.edits:
        parts = SettingKey.parse(edit.key)
        if not can_be_previewed(edit.key):
            yield f"“{parts.label}” will be saved too, but a preview cannot show its effect."
        elif not settings.model and parts.table == "departments" and parts.leaf in ("description", "examples"):
            yield f"With no chat model, “{parts.label}” changes the routing only once it is saved."
        elif warning := setting_warning(edit.key, edit.value, settings):
            yield warning
    if preview.cases_left_out:
        yield f"Only the latest {MAX_CASES} saved cases are played, which leaves out {preview.cases_left_out}."
