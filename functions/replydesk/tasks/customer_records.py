"""Reads a customer's records for staff: makes look-ups, and checks a call before staff confirm it.

These tasks run in the draft function, which has the read keys and the company's `tools.py`. They call no model.
"""

from collections.abc import Iterator

from pydantic import JsonValue

from replydesk.actions import amounts, confirmation, staff_actions, warnings
from replydesk.actions.records import in_words
from replydesk.domain.actions import Action, ActionCall
from replydesk.domain.context import EmailContext, LookUp
from replydesk.domain.deadline import Deadline, OutOfTime
from replydesk.domain.errors import UserError
from replydesk.domain.message import Email
from replydesk.domain.settings import Settings
from replydesk.domain.staff_requests import CheckRequest, LookUpRequest, LookUpResult, OfferedLookUp
from replydesk.domain.tasks import CheckAsked, LookUpAsked
from replydesk.domain.text import truncated
from replydesk.domain.thread import Thread
from replydesk.mail.cards import mask_cards
from replydesk.runtime.services import Services
from replydesk.tasks.staff_requests import answer_request
from replydesk.tools.functions import Functions
from replydesk.tools.results import Declined, InvalidArguments, Returned, ServiceFailed, TimedOut

_MAX_RESULT = 100_000
_CALL_SECONDS = 15
_REQUEST_SECONDS = 120
"""The time for all the look-ups of one request. The draft function is stopped after 180."""


def look_up_customer(task: LookUpAsked, services: Services) -> None:
    def looked_up(request: LookUpRequest, thread: Thread) -> dict[str, object]:
        settings = services.settings(request.release)
        look_ups = _LookUps(services.functions(settings), settings, staff_actions.verified_customer(thread, services))
        call = request.call
        results = (look_ups.make(call.name, call.arguments),) if call else tuple(look_ups.needing({}))
        return {"results": results, "offered": look_ups.offered}

    answer_request(task, LookUpRequest, looked_up, services)


def check_staff_call(task: CheckAsked, services: Services) -> None:
    def checked(request: CheckRequest, thread: Thread) -> dict[str, object]:
        manifest = services.releases.get(request.release).manifest
        action = next(each for each in manifest.actions if each.name == request.call.name)
        customer, functions = staff_actions.verified_customer(thread, services), services.functions(manifest.settings)
        call, look_ups = _checked(request.call, action, customer, functions, manifest.settings)
        context = EmailContext(email=Email(), look_ups=look_ups)
        summary = confirmation.summary_for_staff(call, context, manifest.settings, manifest.actions)
        call = call.model_copy(update={"summary": summary, "signature": action.signature})
        # Record the call under the id that its run will have, so that the run is found the moment that it is stored.
        event, proposal = staff_actions.planned_run(thread, request.model_copy(update={"call": call}), services)
        warnings.record_request(event, proposal, services)
        amounts.record_action(event, call.name, services)
        return {"call": call}

    answer_request(task, CheckRequest, checked, services)


def _checked(
    call: ActionCall, action: Action, customer: str, functions: Functions, settings: Settings
) -> tuple[ActionCall, tuple[LookUp, ...]]:
    """Return what would run, and the look-ups that help to put it into words. Raises UserError if it cannot run."""
    from jsonschema import Draft202012Validator

    if error := next(Draft202012Validator(action.parameters).iter_errors(call.arguments), None):
        field = in_words(str(error.path[0])).capitalize() if error.path else "The form"
        raise UserError(f"{field}: {error.message[:200]}.")
    try:
        checked = functions.check(call, customer, _CALL_SECONDS)
    except ServiceFailed as failure:
        raise UserError(f"The service could not be reached to check this. {failure}") from failure
    if isinstance(checked, Declined):
        raise UserError(mask_cards(checked.why))
    if checked:
        call = ActionCall(name=call.name, arguments=checked.arguments, summary=mask_cards(checked.summary))
    if call.summary and call.name not in settings.phrases(None).labels:
        return call, ()
    look_ups = _LookUps(functions, settings, customer)
    results = list(look_ups.needing({}))
    for name, value in call.arguments.items():
        by_argument = list(look_ups.needing({name: value}))
        # The company's own actions cannot be asked beforehand, so its look-ups say whose record this is.
        if not checked and by_argument and all(each.problem for each in by_argument):
            label = in_words(name)
            raise UserError(f"This customer's records do not show that {label}. {by_argument[0].problem}")
        results += by_argument
    return call, tuple(LookUp(name=it.name, arguments=it.arguments, text=it.text) for it in results if it.text)


class _LookUps:
    """The look-ups that the agent would be offered for one customer."""

    def __init__(self, functions: Functions, settings: Settings, customer: str) -> None:
        self._customer, self._deadline = customer, Deadline(_REQUEST_SECONDS)
        self._by_name = {
            spec.name: (spec, source)
            for spec, source in functions.look_ups()
            if "customer" in spec.bound or settings.is_public_tool(spec.name)
        }

    @property
    def offered(self) -> tuple[OfferedLookUp, ...]:
        return tuple(OfferedLookUp(**spec.model_dump(exclude={"bound"})) for spec, _ in self._by_name.values())

    def needing(self, arguments: dict[str, JsonValue]) -> Iterator[LookUpResult]:
        """Make each look-up that needs the customer and exactly these arguments."""
        for name, (spec, _) in self._by_name.items():
            if "customer" in spec.bound and spec.parameters.get("required", []) == list(arguments):
                yield self.make(name, arguments)

    def make(self, name: str, arguments: dict[str, JsonValue]) -> LookUpResult:
        if name not in self._by_name:
            raise UserError(f"There is no look-up {name!r}. There are: {', '.join(self._by_name) or 'none'}.")
        try:
            result = self._by_name[name][1].look_up(name, arguments, self._customer, self._deadline.left(_CALL_SECONDS))
        except ServiceFailed as failure:
            return LookUpResult(name=name, arguments=arguments, problem=f"The service is not available. {failure}")
        except OutOfTime:
            result = TimedOut()
        match result:
            case Returned(text=text):
                shown = truncated(mask_cards(text).strip() or "(nothing)", _MAX_RESULT)
                return LookUpResult(name=name, arguments=arguments, text=shown)
            case Declined(why=why) | InvalidArguments(errors=why):
                problem = mask_cards(why)[:500] or "There is no such record."
            case TimedOut():
                problem = "The service did not answer in time."
            case _:
                # An unexpected error's text may hold a password.
                problem = "The look-up failed, so nothing is known of the record, not even whether it exists."
        return LookUpResult(name=name, arguments=arguments, problem=problem)
