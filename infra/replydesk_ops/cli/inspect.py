"""`replydesk inspect`: shows how an email is parsed, without a stack or a model."""

from io import BytesIO
from typing import TYPE_CHECKING, Annotated

import typer

from replydesk_ops import paths
from replydesk_ops.cli import options, output

if TYPE_CHECKING:
    from replydesk.domain.message import Email

_EXCERPT = 200


def inspect(
    mail: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="An .eml file, an mbox, a folder of them, or - for stdin.")
    ],
    kb: options.Kb = None,
    as_json: options.Json = False,
) -> None:
    """Show how mail is read: the customer, the new text, and whether a robot sent it.

    Example: replydesk inspect inbox.mbox --json
    """
    from replydesk.mail.reading import read_email
    from replydesk_admin.ingest.settings_file import load_settings
    from replydesk_ops.local.mailboxes import find_mail

    sources = find_mail(mail)
    settings = load_settings(paths.kb_folder(kb))
    emails = (
        (source.name, read_email(BytesIO(source.read()), settings))
        for source in output.progress(sources, "Reading", len(sources))
    )
    if as_json:
        for name, email in emails:
            output.json_line(_fields(name, email))
    else:
        rows = (_summary(name, email) for name, email in emails)
        output.table(rows, ("source", "customer", "subject", "new_text", "notes"), as_json=False, empty="No mail.")


def _fields(name: str, email: "Email") -> dict[str, object]:
    from replydesk.mail.secrets import mask_secrets

    shown = {"customer", "subject", "text", "new_text", "automated", "attachments", "why_unverified", "unreadable"}
    return {"source": name, **email.model_dump(mode="json", include=shown), "subject": mask_secrets(email.subject)}


def _summary(name: str, email: "Email") -> dict[str, object]:
    text = " ".join(email.new_text.split())
    notes = [email.automated, email.why_unverified, email.unreadable, *(file.name for file in email.attachments)]
    return {
        **_fields(name, email),
        "new_text": text if len(text) <= _EXCERPT else text[:_EXCERPT] + "…",
        "notes": "; ".join(filter(None, notes)),
    }
