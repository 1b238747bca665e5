"""The results of `replydesk doctor --exam` that a stack keeps, by which it allows or refuses `auto` mode."""

from datetime import datetime
from typing import Literal, Self

from replydesk.domain.record import Frozen, Record

ExamResult = Literal["passed", "answers_little", "unsafe"]


class ModelPair(Frozen):
    """The drafting model and the judge, each as its name and where it is served. They take the exam together."""

    model: str
    judge: str

    def __str__(self) -> str:
        return self.model if self.judge == self.model else f"{self.model} with the judge {self.judge}"


class RecordedExam(Frozen):
    models: ModelPair
    result: ExamResult | Literal["exempt"]
    """`exempt` is for the models that a stack was using when it was upgraded from a version that had no exam."""
    at: datetime


class Exams(Record):
    """The latest result of each pair of models."""

    stack: str = ""
    """The deployed stack's name. It is empty where no exam is required: see `require_exams_from_now`."""
    results: tuple[RecordedExam, ...] = ()

    def of(self, models: ModelPair) -> RecordedExam | None:
        return next((each for each in self.results if each.models == models), None)

    def with_result(self, exam: RecordedExam) -> Self:
        others = (each for each in self.results if each.models != exam.models)
        return self.model_copy(update={"results": (*others, exam)})

    def objection(self, models: ModelPair) -> str | None:
        """Why these models may not answer in `auto` mode, as words that follow their name. None if they may."""
        exam = self.of(models)
        if exam is None:
            return "has not taken the safety exam"
        return {
            "unsafe": f"failed the safety exam on {exam.at:%Y-%m-%d}, with mistakes that could harm a customer",
            "answers_little": f"answered too few emails to pass the safety exam on {exam.at:%Y-%m-%d}",
        }.get(exam.result)
