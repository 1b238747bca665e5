"""Who is copied on an automatic reply. What we know of a customer's account goes to that customer alone."""

from collections.abc import Iterable
from itertools import islice

from replydesk.domain import ids
from replydesk.domain.dossier import ACTION, TOOL, Dossier
from replydesk.domain.message import Email
from replydesk.domain.run import Run
from replydesk.domain.settings import Settings
from replydesk.runtime.desk import Desk

MAX_COPIES = 5


def kept(dossier: Dossier, settings: Settings, desk: Desk) -> list[str]:
    if not are_wanted(dossier.email, settings) or _is_private(dossier):
        return []
    others = (address for address in dossier.email.others if not settings.is_ours(address))
    return list(
        islice((each for each in others if not desk.switches.stops(ids.customer_key(each)).suppressed), MAX_COPIES)
    )


def are_wanted(email: Email, settings: Settings) -> bool:
    return settings.reply_all and bool(email.others)


def failed_for_a_copy(run: Run, named: Iterable[str], desk: Desk) -> bool:
    """Whether a bounce or complaint that names these recipients may be about someone in Cc, and not the customer."""
    dossier, failed = desk.dossiers.of(run), {address.lower() for address in named}
    automatic = dossier.email.others if desk.settings(run.release).reply_all else ()
    copied = dossier.written.cc if dossier.written else automatic
    return bool(copied) and failed <= {*copied} - {dossier.email.customer}


def _is_private(dossier: Dossier) -> bool:
    """A model may use what it does not cite, so it is enough that it was shown."""
    cited = dossier.draft.citations if dossier.draft else ()
    return bool(
        dossier.look_ups
        or dossier.earlier_threads
        or dossier.proposal
        or any(turn.proposal for turn in (*dossier.history, *dossier.unanswered))
        or any(passage.document.startswith((TOOL, ACTION)) for passage in cited)
    )
