"""A suggested answer with no chat model: the person's own sentences, under the customer's first question."""

from replydesk.domain.dossier import Dossier
from replydesk.domain.suggestions import Lesson
from replydesk.models.drafting.checks.figures import supported_by
from replydesk.models.learning import impersonal
from replydesk_ops.keyless.letters import letter_sentences


def lesson(asked: Dossier, draft: str | None, reply: str) -> Lesson | None:
    """With no model to tell a new fact from new wording, an edit counts only if it brings a new figure."""
    question = next((question for turn in asked.unanswered for question in turn.questions), None)
    if question is None or (draft and supported_by(reply) <= supported_by(draft)):
        return None
    return impersonal(Lesson(question=question, answer=" ".join(letter_sentences(reply))), asked)
