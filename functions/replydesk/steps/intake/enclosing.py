"""Reads attachments once, here, and only for mail that a model may answer: a forger's files are never opened."""

from replydesk.domain.events import EmailRead
from replydesk.domain.message import Email
from replydesk.domain.settings import Settings
from replydesk.mail.files.finding import meant_files
from replydesk.mail.files.opening import open_files
from replydesk.runtime.desk import Desk
from replydesk.store.pictures import keep_pictures


def will_read(email: Email, settings: Settings) -> bool:
    return bool(email.attachments and settings.read_attachments and settings.model)


def with_enclosures(event: EmailRead, email: Email, settings: Settings, desk: Desk) -> Email:
    if not will_read(email, settings):
        return email
    with desk.bucket.open(event.envelope.key) as raw:
        files = meant_files(raw)
    email = email.model_copy(update={"enclosures": open_files(files)})
    keep_pictures(event.email_id, email, desk.bucket)
    return email
