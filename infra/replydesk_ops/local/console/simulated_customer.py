"""Sends mail to the local stack as a customer would. It enters through the local SES, like any other mail."""

import tempfile
from dataclasses import dataclass, field
from email.utils import formataddr
from pathlib import Path

from replydesk.domain.errors import UserError
from replydesk.mail.addresses import mailboxes
from replydesk.mail.composing import reply_subject
from replydesk.threads.customer_mail import references
from replydesk_admin.operate.emails import find_run
from replydesk_admin.operate.threads import find_thread
from replydesk_ops import paths
from replydesk_ops.local.customer import message_id, write_email
from replydesk_ops.local.mailboxes import find_mail
from replydesk_ops.local.smtp import MAX_MAIL_BYTES
from replydesk_ops.local.stack import LocalStack
from replydesk_ops.local.watching import Watcher


@dataclass
class SimulatedCustomer:
    """Does the work of the console's Write page. `write`, `reply` and `deliver_file` each return the new email's id."""

    stack: LocalStack
    smtp: str
    watcher: Watcher
    _delivered: set[str] = field(default_factory=set)

    def uses_sample(self) -> bool:
        """Whether the knowledge is the sample that comes with replydesk."""
        return self.watcher.watches(paths.bundled("kb"))

    def write(self, sender: str, subject: str, text: str) -> str:
        found = mailboxes([sender])
        if len(found) != 1 or not found[0].address:
            raise UserError("From needs one address, like Dana <dana@customer.example>.")
        if not (subject.strip() or text.strip()):
            raise UserError("The email is empty. Write a subject or a message.")
        return self._send(formataddr((found[0].name, found[0].address)), subject, text)

    def reply(self, thread_id: str, text: str) -> str:
        """Replies to the agent's answer to the customer's last email, or follows up that email if it has no answer."""
        services = self.stack.services
        thread = find_thread(services, thread_id)
        if not text.strip():
            raise UserError("The reply is empty. Write what the customer says next.")
        if not (thread.emails and thread.customer):
            raise UserError("No customer has written in this thread. Write a new email instead.")
        last = services.contexts.of(find_run(services, thread.emails[-1])).email
        with self.stack.aws.lock():
            about = [sent for sent in self.stack.aws.ses.sent() if sent.tags.get("email_id") == thread.emails[-1]]
            answers = [message_id(sent.path.read_bytes()) for sent in about if sent.kind == "reply"]
        sender = formataddr((last.customer_name, thread.customer))
        return self._send(sender, reply_subject(last.subject), text, (*references(last), *answers))

    def deliver_file(self, content: bytes) -> str:
        if len(content) > MAX_MAIL_BYTES:
            raise UserError("That file is over 40 MB, which SES would refuse. Choose a smaller one.")
        with tempfile.TemporaryDirectory() as folder:
            # The file has no extension, so that `find_mail` detects its format from the content.
            (file := Path(folder) / "mail").write_bytes(content)
            try:
                mails = find_mail([str(file)])
            except UserError as error:
                raise UserError("That file is not an email. Save the message from your mail client as .eml.") from error
            if len(mails) != 1:
                raise UserError(f"That file holds {len(mails)} emails. Give it to `replydesk receive` instead.")
            return self._deliver(mails[0].read())

    def awaits_intake(self, email_id: str) -> bool:
        """Says whether an email that was sent from here is still queued. It has no run until intake commits."""
        return email_id in self._delivered and self.stack.services.runs.get(email_id) is None

    def forget_erased(self) -> None:
        self.stack.forget_erased()

    def _send(self, sender: str, subject: str, text: str, cites: tuple[str, ...] = ()) -> str:
        return self._deliver(
            write_email(sender, self.stack.services.live_settings().address, subject, text, cites=cites)
        )

    def _deliver(self, raw: bytes) -> str:
        email_id = self.stack.deliver(raw)
        self._delivered.add(email_id)
        return email_id
