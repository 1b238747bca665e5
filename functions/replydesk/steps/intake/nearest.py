"""Classifies an email without a chat model, by what the release learnt from the knowledge folder."""

from functools import lru_cache
from pathlib import Path

from replydesk.dossier import Usage
from replydesk.knowledge.letters import letter_sentences
from replydesk.knowledge.questions import gist
from replydesk.knowledge.routing import Classifier
from replydesk.message import Email
from replydesk.models.downloads import EMBEDDER
from replydesk.models.minilm import embed
from replydesk.settings import Settings


def classify(email: Email, settings: Settings, routing: Path) -> tuple[str | None, tuple[Usage, ...]]:
    """None if the email says nothing, or nothing like any department's mail."""
    if len(settings.departments) < 2:
        return next(iter(settings.departments), None), ()
    if not (text := gist(email.subject, letter_sentences(email.new_text or email.text))):
        return None, ()
    classifier = _load(routing, routing.stat().st_mtime_ns)
    return classifier.department(text, embed(text)), (Usage(step="intake", model=EMBEDDER.name),)


@lru_cache(maxsize=4)
def _load(routing: Path, _written: int) -> Classifier:
    return Classifier.load(routing)
