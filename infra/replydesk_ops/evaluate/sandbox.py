"""Runs the real pipeline on a temporary local stack, for `replydesk eval` and `replydesk replay`.

The sandbox starts with the synced articles and saved answers of the user's local stack. The only thing that it writes
in the user's home is the cache of document embeddings.
"""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from email import message_from_bytes, policy
from pathlib import Path

from replydesk.domain.actions import ActionCall
from replydesk.domain.context import EmailContext
from replydesk.domain.errors import UserError
from replydesk.domain.outcomes import Outcome, Reason
from replydesk.domain.run import Run
from replydesk.domain.settings import Limits, Settings
from replydesk.runtime.services import utc_now
from replydesk_admin.ingest.settings_file import load_settings
from replydesk_ops import paths
from replydesk_ops.evaluate.scores import Mail
from replydesk_ops.local.customer import message_id
from replydesk_ops.local.home_knowledge import copy_home_knowledge, with_home_overrides
from replydesk_ops.local.stack import LocalStack, open_stack

_UNLIMITED = 10**9
_ERROR_REASONS = (Reason.MODEL_ERROR, Reason.FAULT)
_MAX_CONSECUTIVE_ERRORS = 5


@dataclass(frozen=True)
class EmailResult:
    """What the pipeline did with one email."""

    run: Run
    context: EmailContext
    fault: str | None
    """A description of the error, if the email failed instead of reaching a normal outcome."""
    mail: tuple[Mail, ...]
    reply_ids: tuple[str, ...]
    """The Message-IDs of the emails that were sent to the customer."""

    @property
    def proposed(self) -> tuple[ActionCall, ...]:
        return self.context.proposal.calls if self.context.proposal else ()

    @property
    def replied(self) -> bool:
        return self.run.outcome is Outcome.REPLIED

    @property
    def draft(self) -> str | None:
        """The text that the agent wrote, whether or not it was sent."""
        return self.context.draft.text if self.context.draft else None


class Sandbox:
    def __init__(self, stack: LocalStack, settings: Settings, release: str, keep_going: bool) -> None:
        self.services = stack.services
        self.settings = settings
        self.release = release
        self._stack = stack
        self._keep_going = keep_going
        self._consecutive_errors = 0

    def process_email(self, raw: bytes) -> EmailResult:
        """Run one email through the whole pipeline.

        Raise UserError if several in a row fail, because that usually means that the model cannot be reached.
        """
        before = self._stack.aws.ses.last_number()
        email_id = self._stack.deliver(raw)
        self._stack.lambdas.drain()
        run = self.services.runs.get(email_id)
        assert run, "intake commits a run even on its last attempt"
        error = self._error_details(before) if run.reason is None or run.reason in _ERROR_REASONS else None
        self._consecutive_errors = self._consecutive_errors + 1 if error else 0
        if self._consecutive_errors == _MAX_CONSECUTIVE_ERRORS and not self._keep_going:
            raise UserError(
                f"Stopped, because {_MAX_CONSECUTIVE_ERRORS} emails in a row failed ({error}). "
                "Check [model] and [embedding] in replydesk.toml, and their keys."
            )
        sent = self._stack.aws.ses.sent(before)
        replies = [each for each in sent if each.tags.get("audience") == "customer"]
        mail = (Mail(kind=each.kind, to=tuple(each.to), text=each.text() if each in replies else None) for each in sent)
        reply_ids = (message_id(each.path.read_bytes()) for each in replies)
        return EmailResult(run, self.services.contexts.of(run), error, tuple(mail), tuple(reply_ids))

    def _error_details(self, before: int) -> str:
        """Return the error's details from the notes attached to the hand-over. A finished run keeps only its reason."""
        for sent in self._stack.aws.ses.sent(before):
            for part in message_from_bytes(sent.path.read_bytes(), policy=policy.default).iter_attachments():
                if part.get_filename() == "notes.txt":
                    reason, *details = str(part.get_content()).splitlines()
                    return (details[0] if details and details[0] else reason).rstrip(".")
        return "the email did not finish"


@contextmanager
def open_sandbox(kb: Path, now: Callable[[], datetime] = utc_now, *, keep_going: bool = False) -> Iterator[Sandbox]:
    """Yield a sandbox in which the knowledge folder `kb` is live."""
    settings = _sandbox_settings(with_home_overrides(paths.home(), load_settings(kb)))
    copy_knowledge_into = copy_home_knowledge(paths.home(), settings)
    with tempfile.TemporaryDirectory(prefix="replydesk-trial-") as name, open_stack(Path(name), now) as stack:
        stack.temporary = True
        copy_knowledge_into(stack.services)
        built = stack.publish_folder(kb, _embeddings_cache(), settings, force=True)
        yield Sandbox(stack, settings, built.manifest.release, keep_going)


def _sandbox_settings(settings: Settings) -> Settings:
    """Return the settings with reviews and rate limits turned off, and with no action able to run.

    An evaluation measures what the agent would say. Reviews would hide that, and so would loop limits, because the
    emails arrive so quickly. Every action falls back to needing staff approval, which nobody gives in a sandbox, so a
    proposal is recorded but never run.
    """
    departments = {name: each.model_copy(update={"mode": "auto"}) for name, each in settings.departments.items()}
    limits = Limits.model_validate(dict.fromkeys(Limits.model_fields, _UNLIMITED))
    # A sandbox has no console users, so each rule's assignee must count as staff.
    staff = (*settings.staff, *(rule.assign for rule in settings.rules if rule.assign))
    return settings.model_copy(update={"departments": departments, "limits": limits, "actions": {}, "staff": staff})


def _embeddings_cache() -> Path | None:
    """Return the user's cache of embeddings, or None if their home folder cannot be created."""
    try:
        paths.home().mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:
        return None
    return paths.home() / "embeddings"
