"""Replays a company's old mail through the pipeline, with the clock set to the time when each email was written."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from replydesk.domain.errors import UserError
from replydesk.domain.outcomes import Outcome
from replydesk.domain.settings import Settings
from replydesk.llm.catalogue import chat_model_name, cost
from replydesk.readmodel.segments import UNFINISHED
from replydesk.runtime.services import utc_now
from replydesk_admin.ingest.settings_file import load_settings
from replydesk_admin.operate.gaps import gaps
from replydesk_admin.operate.stats import tally
from replydesk_admin.operate.views import Gap
from replydesk_ops.cli import output
from replydesk_ops.evaluate.history import PastEmail, read_history
from replydesk_ops.evaluate.sandbox import EmailResult, Sandbox, open_sandbox
from replydesk_ops.evaluate.scores import Share
from replydesk_ops.local.mailboxes import MailSource

_NEEDS_NO_ANSWER = (Outcome.IGNORED, Outcome.QUARANTINED, Outcome.DUPLICATE, Outcome.CLOSED)


@dataclass(frozen=True)
class Exchange:
    """An old email, and what the pipeline did with it."""

    arrival: PastEmail
    result: EmailResult

    @property
    def needs_answer(self) -> bool:
        return self.result.run.outcome not in _NEEDS_NO_ANSWER


@dataclass(frozen=True)
class Replay:
    """The results of replaying a mailbox."""

    settings: Settings
    release: str
    exchanges: list[Exchange]
    unpaired: int
    gaps: list[Gap]

    def summary(self) -> dict[str, Any]:
        runs = [exchange.result.run for exchange in self.exchanges]
        usage = [used for run in runs for used in run.event.usage]
        return {
            "release": self.release,
            "model": chat_model_name(self.settings.model) if self.settings.model else None,
            "emails": len(runs),
            "answered": Share.among(each.result.replied for each in self.exchanges if each.needs_answer).fields(),
            "outcomes": tally(run.outcome or UNFINISHED for run in runs),
            "reasons": tally(run.reason for run in runs),
            "staff_answers": sum(len(exchange.arrival.answers) for exchange in self.exchanges),
            "unpaired": self.unpaired,
            "faults": sum(bool(exchange.result.fault) for exchange in self.exchanges),
            "tokens_in": sum(used.tokens_in for used in usage),
            "tokens_out": sum(used.tokens_out for used in usage),
            "cost": cost(usage, self.settings),
            "gaps": self.gaps,
        }


def replay(
    kb: Path, sources: Sequence[MailSource], since: datetime | None = None, until: datetime | None = None
) -> Replay:
    now = utc_now()
    history = read_history(output.progress(sources, "Reading", len(sources)), load_settings(kb), now)
    if not history.arrivals:
        raise UserError("All of this mail is the company's own. Export the inbox too, not only what was sent.")
    arrivals = [mail for mail in history.arrivals if (since or mail.at) <= mail.at <= (until or mail.at)]
    if not arrivals:
        first, last = history.arrivals[0].at, history.arrivals[-1].at
        raise UserError(f"The mail is from {first:%Y-%m-%d} to {last:%Y-%m-%d}. Give a period that has some of it.")
    exchanges = []
    with open_sandbox(kb, lambda: now) as sandbox:
        for arrival in output.progress(arrivals, "Replaying", len(arrivals)):
            now = arrival.at
            exchanges.append(_replay_email(arrival, sandbox))
        return Replay(sandbox.settings, sandbox.release, exchanges, history.unpaired, gaps(sandbox.services))


def _replay_email(arrival: PastEmail, sandbox: Sandbox) -> Exchange:
    result = sandbox.process_email(arrival.source.read())
    for answer in arrival.answers:
        # The customer's next email cites the answer that staff really sent. Record its Message-ID, so that the next
        # email joins this thread.
        if answer.message_id and (about := result.run.thread_event):
            sandbox.services.known_ids.remember(answer.message_id, about, to_customer=True)
    return Exchange(arrival, result)
