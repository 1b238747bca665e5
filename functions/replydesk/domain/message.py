"""An email as replydesk has parsed it, and SES's verdicts on it."""

from datetime import datetime
from typing import Annotated, Literal

from replydesk.domain.attachments import AttachmentContent
from replydesk.domain.record import Frozen, stored_as

Automated = Literal["bounce", "auto-reply", "feedback", "list", "no-reply"]
"""The kinds of mail that programs send."""


class Attachment(Frozen):
    name: str
    type: str
    size: int
    digest: str = ""
    """A hash of the file's bytes."""


class Email(Frozen):
    """A parsed email. Addresses have no display name, and are valid, ASCII and lower case.

    Message ids keep their `<>`.
    """

    sender: str | None = None
    """The address in From."""
    customer: str | None = None
    """The address that a reply would go to: the sender, or the person behind a contact form, group or forwarder."""
    customer_name: str = ""
    relayed: bool = False
    why_unverified: Annotated[str | None, stored_as("doubt")] = None
    """Why `customer` may not be who wrote, even if SES's verdicts pass. For example, the mail has two From headers."""
    recipients: tuple[str, ...] = ()
    """The addresses in To, and then those in Cc."""
    others: tuple[str, ...] = ()
    """The recipients that are neither our addresses nor the writer."""
    only_copied: bool = False
    """The email is written to someone else, and we are only in Cc."""
    alias: str | None = None
    """Which of the company's `aliases` it was sent to, if any."""
    message_id: str | None = None
    references: tuple[str, ...] = ()
    """The ids in References and then In-Reply-To, without repeats. The first is the root of the conversation."""
    date: datetime | None = None
    subject: str = ""
    text: str = ""
    new_text: str = ""
    """`text` without quoted history."""
    attachments: tuple[Attachment, ...] = ()
    attachment_contents: Annotated[tuple[AttachmentContent, ...], stored_as("enclosures")] = ()
    """The text and pictures of the attachments. They are read only if `read_attachments` is on."""
    automated: Automated | None = None
    ours: bool = False
    """replydesk itself wrote this mail, and it has come back in."""
    unreadable: str | None = None
    """Why the mail could not be read to the end, if it could not. The other fields hold what was read before that."""

    @property
    def has_content(self) -> bool:
        return bool(self.new_text.strip()) or any(not each.unread for each in self.attachment_contents)

    def without_pictures(self) -> "Email":
        unseen = (
            each.as_unread("the model takes no pictures") if each.pictures else each
            for each in self.attachment_contents
        )
        return self.model_copy(update={"attachment_contents": tuple(unseen)})


class Verdicts(Frozen):
    """The results of SES's checks. They are taken from its notification, since a sender can forge the headers."""

    spam: str = "MISSING"
    virus: str = "MISSING"
    spf: str = "MISSING"
    dkim: str = "MISSING"
    dmarc: str = "MISSING"

    @property
    def authentic(self) -> bool:
        """Whether the From address can be trusted: DMARC passed, or DKIM passed and DMARC did not fail.

        SPF alone is not enough, because it checks the envelope's sender and not From.
        """
        return self.dmarc == "PASS" or (self.dkim == "PASS" and self.dmarc != "FAIL")
