"""The `Services` with which a preview runs the real steps. Nothing that they write, queue or send leaves it."""

from collections.abc import Callable, Sequence
from email.message import EmailMessage
from typing import TYPE_CHECKING, NoReturn

from replydesk.agent.models import Models
from replydesk.domain import ids
from replydesk.domain.context import DraftResult, EarlierThread, EmailContext, Triage, TriageChoices, Turn
from replydesk.domain.errors import PermanentError
from replydesk.domain.events import Event
from replydesk.domain.message import Email
from replydesk.domain.previews import Preview, PreviewedEmail, PreviewProgress, Side, TypedEmail
from replydesk.domain.run import Run
from replydesk.runtime.queues import Queues
from replydesk.runtime.services import Services
from replydesk.store.counters import Counters
from replydesk.store.dry_run import (
    DryRunBucket,
    DryRunTable,
    FixedCounters,
    OneRelease,
    ReleaseWithSettings,
    RewoundThreads,
)
from replydesk.store.releases import Release
from replydesk.store.threads import Threads

if TYPE_CHECKING:
    from replydesk.tools.functions import Functions


def _no_client(service: str) -> NoReturn:
    raise PermanentError(f"A preview may not use {service}")


class DroppedQueues(Queues):
    def send(self, event: Event, *, delay_seconds: int = 0) -> None:
        pass


class SharedAnswerModels(Models):
    """Asks the real models, unless the other side of the preview has had an answer that the change cannot affect.

    A model words things differently each time. Sharing its answers saves the cost, and keeps chance from looking like
    an effect of the change. Each key must therefore cover every editable setting that the prompt or its checks read.
    """

    def __init__(self, real: Models, stored: Release, progress: PreviewProgress, *, may_read_records: bool) -> None:
        # Search reads no setting that can be previewed, so it uses the index that this function has open already.
        self.searcher = lambda release: real.searcher(stored)  # type: ignore[assignment]
        self.triages, self.drafts = dict(progress.triages), dict(progress.drafts)
        self._real, self._may_read_records = real, may_read_records

    def triage(
        self,
        email: Email,
        history: Sequence[Turn],
        release: Release,
        staff_threads: Sequence[EarlierThread],
        choices: TriageChoices,
    ) -> Triage:
        settings = release.settings
        key = _key(
            settings.default_department,
            [(name, each.description, each.examples) for name, each in settings.departments.items()],
            [(rule.name, rule.about) for rule in settings.rules if rule.about],
            [(name, each.when) for name, each in settings.procedures.items()],
            [thread.thread_id for thread in staff_threads],
        )
        if key not in self.triages:
            self.triages[key] = self._real.triage(email, history, release, staff_threads, choices)
        return self.triages[key]

    def triage_without_model(self, email: Email, history: Sequence[Turn], release: Release) -> Triage:
        return self._real.triage_without_model(email, history, release)

    def draft(
        self,
        context: EmailContext,
        release: Release,
        department: str,
        functions: "Functions",
        earlier: Sequence[EarlierThread] = (),
    ) -> DraftResult:
        settings = release.settings
        if not self._may_read_records:
            # An unverified sender is offered no look-up or action that takes a customer.
            why = "The address was typed by a member of staff."
            context = context.model_copy(update={"email": context.email.model_copy(update={"why_unverified": why})})
        key = _key(
            department,
            settings.guidance_for(department),
            [settings.action(each.name).approval for each in release.manifest.actions],
            [each.text for each in context.binding_passages],
            (bool(context.for_staff), context.for_staff_after_incident, context.replies_left, context.today),
        )
        if key not in self.drafts:
            self.drafts[key] = self._real.draft(context, release, department, functions, earlier)
        return self.drafts[key]


def _key(*inputs: object) -> str:
    return ids.hash_parts(repr(inputs))


def _raw_mail(typed: TypedEmail, email_id: str) -> bytes:
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = typed.sender, typed.to, typed.subject
    message["Message-ID"] = f"<{email_id}@preview.invalid>"
    message.set_content(typed.text, cte="quoted-printable")
    return message.as_bytes()


class DryRunServices(Services):
    """The stack as one email found it on arrival, with one side's settings and today's documents and incidents.

    It cannot build an AWS client, so a step that tried to send mail would fail.
    """

    models: SharedAnswerModels

    def __init__(
        self, real: Services, preview: Preview, side: Side, email: PreviewedEmail, run: Run, progress: PreviewProgress
    ) -> None:
        stored, arrived_at = real.releases.get(preview.release), run.event.received_at
        may_read_records = preview.typed is None or preview.typed.may_read_records
        super().__init__(
            real.resources,
            _no_client,
            real.cache,
            real.tools_file,
            SharedAnswerModels(real.models, stored, progress, may_read_records=may_read_records),
            now=lambda: arrived_at,
            sleep=real.sleep,
            connector_secrets=real.connector_secrets,
        )
        typed_mail = {run.envelope.key: _raw_mail(preview.typed, run.email_id)} if preview.typed else {}
        self.table, self.bucket = table, bucket = DryRunTable(real.table), DryRunBucket(real.bucket, typed_mail)
        self.releases = OneRelease(table, bucket, ReleaseWithSettings(stored, preview.settings[side]))
        self.queues = DroppedQueues(_no_client, real.resources)
        self._threads = RewoundThreads(table, arrived_at if may_read_records else None, run.thread_id)
        is_real_sender_now = preview.typed and may_read_records
        self._counters = Counters(table) if is_real_sender_now else FixedCounters(table, email.tallies)
        self._real_choices: Callable[[], TriageChoices] = real.triage_choices

    @property
    def threads(self) -> Threads:
        return self._threads

    @property
    def counters(self) -> Counters:
        return self._counters

    def triage_choices(self) -> TriageChoices:
        return self._real_choices()
