"""Stands in for a chat model in the demo's refund scene, because the keyless models cannot choose an action."""

from collections.abc import Sequence

from replydesk.domain.actions import ActionCall
from replydesk.domain.context import Draft, DraftResult, EarlierThread, EmailContext, Triage, TriageChoices, Turn
from replydesk.domain.message import Email
from replydesk.store.releases import Release
from replydesk.tools.functions import Functions
from replydesk_ops.keyless.models import KeylessModels


class ScriptedModels(KeylessModels):
    """Proposes one fixed call, whatever the email says. After the call has run, it replies with the call's result."""

    def __init__(self, department: str, call: ActionCall) -> None:
        super().__init__()
        self._department, self._call = department, call

    def triage(
        self,
        email: Email,
        history: Sequence[Turn],
        release: Release,
        staff_threads: Sequence[EarlierThread],
        choices: TriageChoices,
    ) -> Triage:
        return Triage(department=self._department)

    def draft(
        self,
        context: EmailContext,
        release: Release,
        department: str,
        functions: Functions,
        earlier: Sequence[EarlierThread] = (),
    ) -> DraftResult:
        if context.proposal is None:
            return DraftResult(calls=(self._call,))
        text = "\n\n".join(["Hello,", *(call.result for call in context.unreported_calls)])
        return DraftResult(draft=Draft(text=text, citations=context.results))
