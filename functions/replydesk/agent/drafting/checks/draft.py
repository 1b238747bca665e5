"""Resolves a draft's citations, and runs every check in this package on it.

Each problem is reported as a sentence, which is shown to the model so that it can fix the draft, and to staff.
"""

from collections.abc import Sequence

from replydesk.agent.drafting.checks.binding import incident_problems, quoted_instruction, quoted_procedures
from replydesk.agent.drafting.checks.claims import claim_problems
from replydesk.agent.drafting.checks.evidence import customer_figures
from replydesk.agent.drafting.checks.grounding import check_figures
from replydesk.agent.drafting.checks.markdown import tidy_reply, unquoted
from replydesk.agent.drafting.checks.sign_off import without_sign_off
from replydesk.agent.drafting.checks.wording import wording_problems
from replydesk.agent.drafting.overlap import borrows_wording
from replydesk.agent.drafting.schemas import SubmitReply
from replydesk.agent.drafting.sources import Sources, strip_citation_markers
from replydesk.domain.assistance import instruction_in
from replydesk.domain.context import Draft, EarlierThread, EmailContext, Passage
from replydesk.domain.settings import Settings

MAX_PROBLEMS = 6
MAX_REPLY = 8000
MAX_UNCITED = 700
"""The most characters in a question or proposal that cites no source. A longer one probably states facts too."""


def check_draft(
    submitted: SubmitReply,
    sources: Sources,
    context: EmailContext,
    settings: Settings,
    *,
    infer_citations: bool,
    earlier: Sequence[EarlierThread] = (),
) -> tuple[Draft, list[str]]:
    """Return the draft as it would be sent, and the problems that forbid sending it.

    Pass `infer_citations` when the model answered in plain text. It then had no field for citations, so they are
    inferred from the wording of its reply.
    """
    if len(submitted.reply) > MAX_REPLY:
        return Draft(text=tidy_reply(submitted.reply[:MAX_REPLY])), ["The reply is too long."]
    text, markers = strip_citation_markers(unquoted(submitted.reply))
    text = without_sign_off(tidy_reply(text), settings, context.triage.language)
    names = [*submitted.citations, *markers]
    cited, problems = _resolve_citations(names, text, sources)
    if infer_citations and not names:
        cited = [passage for passage in sources.given if borrows_wording(text, passage.text)]
    if instruction := instruction_in(context):
        # The whole reply rests on the instruction, whether or not the model thought to cite it.
        cited.append(instruction)
        problems += quoted_instruction(text, instruction, sources.given)
    is_final = submitted.kind not in ("question", "proposal")
    if not cited and not problems and (is_final or len(text) > MAX_UNCITED):
        problems.append("The reply cites no source.")
    cited, ungrounded = check_figures(text, cited, sources, customer_figures(context, earlier), context, settings)
    problems += wording_problems(text, cited) + claim_problems(text, cited, is_final=is_final) + ungrounded
    problems += incident_problems(submitted.kind, cited, context) + quoted_procedures(text, context, sources.given)
    return Draft(text=text, citations=tuple(cited)), problems[:MAX_PROBLEMS]


def _resolve_citations(names: list[str], text: str, sources: Sources) -> tuple[list[Passage], list[str]]:
    """Return the passages that the citations name, and a problem for each citation that names none."""
    cited, problems = [], []
    for name in dict.fromkeys(names):
        meant = sources.named(name)
        # A path names every passage of that document which the model was shown. Keep only those whose wording the reply
        # borrows, or all of them if it borrows from none.
        cited += [passage for passage in meant if borrows_wording(text, passage.text)] or meant
        if not meant:
            problems.append(f"The citation {name[:80]!r} is not a source that was given.")
    return cited, problems
