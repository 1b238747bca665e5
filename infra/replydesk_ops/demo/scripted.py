"""The demo's models. A script supplies the choices that take a chat model, and the keyless models do the rest."""

from collections.abc import Mapping, Sequence

from replydesk.domain.actions import ActionCall
from replydesk.domain.context import (
    Draft,
    DraftResult,
    EarlierThread,
    EmailContext,
    LookUp,
    Triage,
    TriageChoices,
    Turn,
)
from replydesk.domain.errors import TransientError
from replydesk.domain.message import Email
from replydesk.domain.record import Frozen
from replydesk.runtime.services import Services
from replydesk.store.releases import Release
from replydesk.tools.functions import Functions
from replydesk.tools.results import Returned
from replydesk_ops.keyless.models import KeylessModels

_LOOK_UP_SECONDS = 10


class Script(Frozen):
    """What a chat model would choose for one email."""

    topic: str | None = None
    incident: str | None = None
    """The `about` of the incident that the email reports."""
    look_up: str | None = None
    """The look-up to make before the action is proposed. It takes no arguments."""
    action: ActionCall | None = None


class ScriptedModels(KeylessModels):
    def __init__(self, scripts: Mapping[str, Script], services: Services) -> None:
        """`scripts` is keyed by subject. An email with any other subject is left to the keyless models."""
        super().__init__()
        self._scripts, self._services = scripts, services

    def triage(
        self,
        email: Email,
        history: Sequence[Turn],
        release: Release,
        staff_threads: Sequence[EarlierThread],
        choices: TriageChoices,
    ) -> Triage:
        triage = super().triage(email, history, release, staff_threads, choices)
        script = self._scripts.get(email.subject, Script())
        # With no chat model in the settings, intake leaves the incidents out of `choices`.
        incidents = self._services.triage_choices().incidents
        incident_id = next((each.incident_id for each in incidents if each.about == script.incident), None)
        needs_person = None if script.action or incident_id else triage.needs_person
        return triage.model_copy(
            update={"topic": script.topic, "incident_id": incident_id, "needs_person": needs_person}
        )

    def draft(
        self,
        context: EmailContext,
        release: Release,
        department: str,
        functions: Functions,
        earlier: Sequence[EarlierThread] = (),
    ) -> DraftResult:
        if context.proposal:
            text = "\n\n".join(["Hello,", *(call.result for call in context.unreported_calls)])
            return DraftResult(draft=Draft(text=text, citations=context.results))
        if incident := context.incident:
            return DraftResult(draft=Draft(text=f"Hello,\n\n{incident.text}", citations=(incident,)))
        script = self._scripts.get(context.email.subject, Script())
        if script.action:
            look_ups = (_look_up(script.look_up, context, functions),) if script.look_up else ()
            return DraftResult(calls=(script.action,), look_ups=look_ups)
        return super().draft(context, release, department, functions, earlier)


def _look_up(name: str, context: EmailContext, functions: Functions) -> LookUp:
    """Call one of the sample company's look-ups for the email's sender."""
    source = next(source for spec, source in functions.look_ups() if spec.name == name)
    result = source.look_up(name, {}, context.email.sender, _LOOK_UP_SECONDS)
    if not isinstance(result, Returned):
        raise TransientError(f"The demo's look-up {name} gave no result.")
    return LookUp(name=name, arguments={}, text=result.text, on=context.today)
