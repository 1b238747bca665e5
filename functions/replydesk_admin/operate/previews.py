"""Starts, stops and saves a preview of a change of settings, and tries a typed email. `preview_results` reads them.

A preview runs each email with the old settings and with the new, on the same documents and records.
"""

import re
import secrets
from collections.abc import Mapping, Sequence
from datetime import timedelta

from replydesk.domain.errors import Conflict, NotFound, UserError
from replydesk.domain.overrides import SettingsChange
from replydesk.domain.previews import (
    Preview,
    PreviewedEdit,
    PreviewedEmail,
    RecentPreviews,
    StartedPreview,
    TypedEmail,
)
from replydesk.domain.tasks import PreviewAsked
from replydesk.runtime.services import Services
from replydesk_admin.ingest.editable_settings import SettingKey
from replydesk_admin.ingest.overrides import value_of
from replydesk_admin.operate.customer_data import customer_address
from replydesk_admin.operate.preview_emails import ProposedChange, can_be_previewed, choose_emails
from replydesk_admin.operate.setting_values import value_version
from replydesk_admin.operate.settings_changes import SettingEdit, change_settings, proposed_settings, saved_settings
from replydesk_admin.operate.typed_text import clean_typed_text, normalize_text

MAX_RUNNING = 2
MAX_PREVIEWS_AN_HOUR = 20
MAX_TRIES_AN_HOUR = 100
MAX_SUBJECT_LENGTH = 200
MAX_TEXT_LENGTH = 20_000

_PREVIEW_LIFETIME = timedelta(hours=24)
_TRY_LIFETIME = timedelta(hours=1)
_SECONDS_APART = 2
"""A preview's emails start one after another, so that real mail never queues behind all of them."""
_ID = re.compile("[0-9a-f]{20}")


def start_preview(
    services: Services,
    edits: Sequence[SettingEdit],
    person: str,
    form_name: str = "",
    form: Mapping[str, str] | None = None,
) -> Preview:
    """Queue a preview of these edits, and stop any other of this person's. Raises what saving the edits would."""
    saved, new = saved_settings(services), proposed_settings(services, edits)
    changed = [edit for edit in edits if value_of(saved.settings, edit.key) != value_of(new, edit.key)]
    if not changed:
        raise UserError("Nothing is different from the saved settings, so there is nothing to preview.")
    if not (keys := [edit.key for edit in changed if can_be_previewed(edit.key)]):
        raise UserError(
            f"“{SettingKey.parse(changed[0].key).label}” does not alter what the agent makes of an email, so a preview "
            "would show nothing. You can save it as it is."
        )
    emails, cases_left_out = choose_emails(ProposedChange(keys, saved.settings, new), services)
    pinned = (
        PreviewedEdit(key=edit.key, value=value_of(new, edit.key), seen=value_version(saved.value(edit.key)))
        for edit in changed
    )
    return _start(
        services,
        person,
        _PREVIEW_LIFETIME,
        settings={"old": saved.settings, "new": new},
        edits=tuple(pinned),
        emails=emails,
        cases_left_out=cases_left_out,
        form_name=form_name,
        form=form or {},
    )


def try_email(
    services: Services, person: str, *, sender: str, to: str, subject: str, text: str, is_admin: bool
) -> Preview:
    """Queue one typed email. Only for an admin does it read the threads and the records of whoever it names."""
    settings = saved_settings(services).settings
    typed = TypedEmail(
        sender=customer_address(sender),
        to=customer_address(to) if to.strip() else settings.address,
        subject=" ".join(normalize_text(subject).split()),
        text=clean_typed_text(text, "email", MAX_TEXT_LENGTH),
        may_read_records=is_admin,
    )
    if len(typed.subject) > MAX_SUBJECT_LENGTH:
        raise UserError(f"The subject is longer than {MAX_SUBJECT_LENGTH} characters. Shorten it.")
    if settings.is_company(typed.sender):
        raise UserError(f"{typed.sender} is your company's, and the agent answers only customers. Type a customer's.")
    emails = (PreviewedEmail(email_id=secrets.token_hex(10)),)
    preview = _start(services, person, _TRY_LIFETIME, settings={"new": settings}, emails=emails, typed=typed)
    services.flags.mark("tried_email")
    return preview


def find_preview(services: Services, preview_id: str) -> Preview:
    preview = _unexpired(services, preview_id)
    if preview is None or preview.typed:
        raise NotFound("There is no such preview. A preview is kept for 24 hours.")
    return preview


def find_tried_email(services: Services, preview_id: str, person: str, *, is_admin: bool) -> Preview:
    """An admin may see any tried email. Others see only their own, and none that could read a customer's records."""
    preview = _unexpired(services, preview_id)
    if preview and preview.typed and (is_admin or (preview.by == person and not preview.typed.may_read_records)):
        return preview
    raise NotFound("There is no such try. A tried email is kept for an hour, for whoever typed it.")


def stop_preview(services: Services, preview: Preview) -> Preview:
    """Start no further step. What has finished can still be read, and the change can still be saved."""
    stopped = preview.model_copy(update={"stopped": True})
    services.previews.write(stopped)
    return stopped


def save_preview(services: Services, preview: Preview, person: str) -> SettingsChange | None:
    """Save exactly what was previewed. Raises `Conflict` if a colleague has changed one of those settings since."""
    change = change_settings(services, [SettingEdit(it.key, it.value, it.seen) for it in preview.edits], person)
    if _is_running(preview, services):
        stop_preview(services, preview)
    return change


def _unexpired(services: Services, preview_id: str) -> Preview | None:
    preview = services.previews.get(preview_id) if _ID.fullmatch(preview_id) else None
    return preview if preview and preview.expires_at > services.now() else None


def _is_running(preview: Preview, services: Services) -> bool:
    if not preview.may_continue(services.now()):
        return False
    # The last emails finish last, and an erased one never does.
    runs = services.runs.get_many(email.email_id for email in reversed(preview.emails))
    return any(services.previews.progress(preview.preview_id, run.email_id).next_work(preview) for run in runs)


def _start(services: Services, person: str, lifetime: timedelta, **fields: object) -> Preview:
    now, release = services.now(), services.flags.live_release()
    times = {"started_at": now, "expires_at": now + lifetime}
    preview = Preview.model_validate(
        {"preview_id": secrets.token_hex(10), "by": person, "release": release} | times | fields
    )
    # Store it first, so that a colleague who starts one at the same moment finds it running.
    services.previews.write(preview)
    try:
        replaced = _count_toward_limits(preview, services) if preview.emails else []
    except Conflict:
        services.previews.delete(preview)
        raise
    for each in replaced:
        stop_preview(services, each)
    for at, email in enumerate(preview.emails):
        asked = PreviewAsked(preview_id=preview.preview_id, email_id=email.email_id)
        services.queues.send(asked, delay_seconds=at * _SECONDS_APART)
    return preview


def _count_toward_limits(preview: Preview, services: Services) -> list[Preview]:
    """Raise `Conflict` if there is no room for the preview. Returns the same person's previews that are running."""
    new = StartedPreview(preview_id=preview.preview_id, at=preview.started_at, is_typed=bool(preview.typed))
    running: list[Preview] = []

    def with_new(old: RecentPreviews) -> RecentPreviews:
        recent = [each for each in old.started if new.at - each.at < timedelta(hours=1)]
        alike = [each for each in recent if each.is_typed == new.is_typed]
        most, what = (MAX_TRIES_AN_HOUR, "tried emails") if new.is_typed else (MAX_PREVIEWS_AN_HOUR, "previews")
        if len(alike) >= most:
            free_at = alike[-most].at + timedelta(hours=1, minutes=1)
            raise Conflict(f"There have been {most} {what} in an hour, which is the most. Try at {free_at:%H:%M} UTC.")
        stored = (services.previews.get(each.preview_id) for each in alike if not each.is_typed)
        running[:] = [each for each in stored if each and _is_running(each, services)]
        if len(others := [each.by for each in running if each.by != preview.by]) >= MAX_RUNNING:
            raise Conflict(f"{' and '.join(others)} each have a preview running. Try again in a few minutes.")
        return RecentPreviews(started=(*recent, new))

    services.previews.change_recent(with_new)
    return [each for each in running if each.by == preview.by]
