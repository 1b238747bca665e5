"""The checks in code, which no email or model can talk round. Each problem is a sentence for model and staff."""

import re

from replydesk.dossier import Dossier, Draft, Passage
from replydesk.settings import Settings
from replydesk.steps.draft.forms import SubmitReply
from replydesk.steps.draft.overlap import borrows
from replydesk.steps.draft.sources import Sources, without_markers


def check(
    form: SubmitReply, sources: Sources, dossier: Dossier, settings: Settings, *, infer_citations: bool
) -> tuple[Draft, list[str]]:
    text, markers = without_markers(form.reply)
    names = [*form.citations, *markers]
    problems = [f"The citation {name[:80]!r} is not a given source." for name in names if not sources.named(name)]
    cited: list[Passage] = [passage for name in names for passage in sources.named(name)]
    if infer_citations and not names:
        cited = [passage for passage in sources.given if borrows(text, passage.text)]
    if not cited:
        problems.append("The reply cites no source.")
    known = set(re.findall(r"\d+", " ".join(passage.text for passage in cited)))
    problems += [f"{number} is in no cited source." for number in re.findall(r"\d+", text) if number not in known]
    return Draft(text=text, citations=tuple(dict.fromkeys(cited))), problems
