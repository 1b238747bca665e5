"""Keeps a deployed stack from putting a department in `auto` mode with models that have not passed the exam.

The gate refuses changes, and never stops what is running: a department that is already in `auto` with the same models
may stay so. Otherwise a failed exam would also block every saved answer and every fix to the documents.
"""

from replydesk.domain.errors import UserError
from replydesk.domain.exams import ExamResult, Exams, ModelPair, RecordedExam
from replydesk.domain.settings import Provider, Settings
from replydesk.llm.catalogue import OPENAI_URL, chat_model_name
from replydesk.runtime.services import Services


class AutoRefused(UserError):
    def __init__(self, departments: list[str], reason: str, stack: str) -> None:
        super().__init__(
            f"The agent may not send replies by itself (auto mode) in {', '.join(departments)}, because {reason}. "
            "Use review or suggest mode until an engineer has run the exam and the model has passed.",
            hint=f"Run `replydesk doctor --exam --stack {stack}`, with --kb DIR for models that are not live yet.",
        )
        self.departments = departments


def model_pair(settings: Settings) -> ModelPair | None:
    """The models that these settings use, or None in the keyless trial."""
    if settings.model is None:
        return None
    return ModelPair(model=_identity(settings.model), judge=_identity(settings.judge or settings.model))


def auto_departments(settings: Settings) -> list[str]:
    return [name for name in settings.departments if settings.mode(name) == "auto"]


def require_exams_from_now(services: Services, stack: str) -> None:
    """Turn the gate on for a deployed stack. Nothing calls this for the local stack, which therefore has no gate.

    Every command that can give a stack other models calls this first. So if a release is live when the gate is turned
    on, an earlier version published it, and its models are exempt.
    """

    def turn_on(exams: Exams) -> Exams:
        if exams.stack:
            return exams
        live = model_pair(services.live_settings())
        exempt = (RecordedExam(models=live, result="exempt", at=services.now()),) if live else ()
        return Exams(stack=stack, results=exempt)

    services.exams.change(turn_on)


def record_exam(services: Services, stack: str, models: ModelPair, result: ExamResult) -> None:
    require_exams_from_now(services, stack)
    exam = RecordedExam(models=models, result=result, at=services.now())
    services.exams.change(lambda exams: exams.with_result(exam))


def require_auto_allowed(services: Services, settings: Settings) -> None:
    """Raise `AutoRefused` if making these settings live would start `auto` mode for models that have not passed."""
    models, wanted = model_pair(settings), auto_departments(settings)
    if not (models and wanted):
        return
    live = services.live_settings()
    running = auto_departments(live) if model_pair(live) == models else []
    if starting := [name for name in wanted if name not in running]:
        exams = services.exams.get()
        if exams.stack and (objection := exams.objection(models)):
            raise AutoRefused(starting, f"the model {models} {objection}", exams.stack)


def _identity(provider: Provider) -> str:
    """A model's name and its server. The same name on another server may well be another model."""
    server = provider.server_url
    default = "on Bedrock" if provider.provider == "bedrock" else f"at {OPENAI_URL}"
    return f"{chat_model_name(provider)} {f'at {server}' if server else default}"
