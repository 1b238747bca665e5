"""The keyless drafter: it quotes the passage that answers, and hands over when unsure."""

from replydesk.dossier import Dossier, Draft, Drafted, Usage
from replydesk.knowledge.documents import Library
from replydesk.models.downloads import EMBEDDER
from replydesk.models.minilm import embed
from replydesk.outcomes import Reason
from replydesk.settings import Settings


def quote(dossier: Dossier, settings: Settings, library: Library) -> Drafted:
    if not dossier.passages:
        return Drafted(reason=Reason.NO_ANSWER)
    best = dossier.passages[0]
    draft = Draft(
        text=f"Hello,\n\nThanks for writing. Here is what we say about that:\n\n{best.text}", citations=(best,)
    )
    sure = embed(dossier.unanswered[-1].text) @ embed(best.text) > 0.35
    return Drafted(
        draft=draft, reason=None if sure else Reason.NO_ANSWER, usage=(Usage(step="draft", model=EMBEDDER.name),)
    )
