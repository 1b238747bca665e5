"""Classifies an email without a chat model, by what the release learnt from the knowledge folder."""

from functools import lru_cache
from pathlib import Path

from replydesk.domain.dossier import Usage
from replydesk.domain.message import Email
from replydesk.domain.settings import Settings
from replydesk_ops.keyless.downloads import EMBEDDER
from replydesk_ops.keyless.letters import letter_sentences
from replydesk_ops.keyless.minilm import embed
from replydesk_ops.keyless.questions import gist
from replydesk_ops.keyless.routing import Classifier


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
