"""The keyless classifier: the department whose description, examples and documents lie nearest."""

from pathlib import Path

import numpy as np

from replydesk.dossier import Usage
from replydesk.message import Email
from replydesk.models.downloads import EMBEDDER
from replydesk.models.minilm import embed
from replydesk.settings import Settings


def classify(email: Email, settings: Settings, routing: Path) -> tuple[str | None, tuple[Usage, ...]]:
    with np.load(routing / "classifier.npz") as stored:
        scores = stored["centres"] @ embed(f"{email.subject}\n{email.new_text}")
        return str(stored["departments"][scores.argmax()]), (Usage(step="intake", model=EMBEDDER.name),)
