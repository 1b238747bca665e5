"""The only code that sends mail through SES.

It tells two failures apart. After a refusal the mail certainly did not leave, so trying again is safe. After a time-out
or a server error nobody knows, so the mail must not be sent again.
"""

from collections.abc import Sequence

from botocore.exceptions import BotoCoreError, ClientError, ConnectTimeoutError, EndpointConnectionError

from replydesk.domain.errors import PermanentError, TransientError
from replydesk.domain.events import ThreadEvent
from replydesk.domain.outcomes import Reason
from replydesk.domain.settings import Settings
from replydesk.mail.composing import OutgoingMessage, compose
from replydesk.runtime.services import Services

_THROTTLES = {"Throttling", "ThrottlingException", "TooManyRequestsException", "LimitExceededException"}
_RETRY_SECONDS = (1, 2, 4, 8)


class SendRefused(PermanentError):
    """The mail certainly did not leave."""

    def __init__(self, code: str) -> None:
        # Only the error code is kept, because SES's own message can name the recipient.
        super().__init__(f"SES refused the mail: {code}", Reason.SEND_REFUSED)


class SendThrottled(SendRefused):
    """SES was throttled or unreachable. Nothing is wrong with the mail, so it is tried again after a pause."""


class AlreadyClaimed(TransientError):
    """Another attempt has claimed the reply. It may be sending it just now, so this one must not."""

    def __init__(self) -> None:
        super().__init__("The reply was claimed, and SES has not confirmed it", Reason.SEND_UNKNOWN)


class Outbox:
    def __init__(self, services: Services) -> None:
        self._services = services

    def to_customer(self, mail: OutgoingMessage, about: ThreadEvent, copies: Sequence[str] = ()) -> None:
        """Send a mail at most once, with `copies` in Bcc.

        If SES's answer is lost, the tags let reconcile match SES's own event to this email, and record that the mail
        left.
        """
        tags = {"kind": mail.kind, "email_id": about.email_id, "audience": "customer"}
        self._services.known_ids.remember(self._send(mail, tags, copies), about, to_customer=True)

    def send_claimed_reply(self, mail: OutgoingMessage, about: ThreadEvent, settings: Settings) -> None:
        """Send a reply that the caller has claimed. If SES refuses it, record that on the thread, and raise."""
        try:
            self.to_customer(mail, about, [settings.inbox(about.department)] if settings.copy_replies else [])
        except SendRefused:
            self._services.threads.mark_refused(about.thread_id, about.email_id)
            raise

    def to_staff(self, mail: OutgoingMessage, about: ThreadEvent | None = None) -> None:
        """Send a mail to staff. With `about`, an answer to it finds that email's thread, and a bounce of it is
        reported.
        """
        tags = {"kind": mail.kind, "audience": "staff"} | ({"email_id": about.email_id} if about else {})
        ses_id = self._send(mail, tags)
        if about:
            self._services.known_ids.remember(ses_id, about)

    def _send(self, mail: OutgoingMessage, tags: dict[str, str], copies: Sequence[str] = ()) -> str:
        raw = compose(mail)
        for pause in _RETRY_SECONDS:
            try:
                return self._call(mail, raw, tags, copies)
            except SendThrottled:
                self._services.sleep(pause)
        return self._call(mail, raw, tags, copies)

    def _call(self, mail: OutgoingMessage, raw: bytes, tags: dict[str, str], copies: Sequence[str]) -> str:
        try:
            return self._services.ses.send_email(
                Destination={"ToAddresses": [mail.to], "CcAddresses": mail.cc, "BccAddresses": copies},
                Content={"Raw": {"Data": raw}},
                ConfigurationSetName=self._services.resources.configuration_set,
                EmailTags=[{"Name": name, "Value": value} for name, value in tags.items()],
            )["MessageId"]
        except ClientError as error:
            code = error.response["Error"]["Code"]
            if error.response["ResponseMetadata"]["HTTPStatusCode"] >= 500:
                raise TransientError(f"SES failed: {code}", Reason.SEND_UNKNOWN) from error
            raise (SendThrottled if code in _THROTTLES else SendRefused)(code) from error
        except (EndpointConnectionError, ConnectTimeoutError) as error:
            raise SendThrottled("no connection") from error
        except BotoCoreError as error:
            raise TransientError(f"SES's answer was lost: {type(error).__name__}", Reason.SEND_UNKNOWN) from error
