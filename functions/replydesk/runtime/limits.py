"""Rate limits on automatic mail and on actions.

The cap bounds the replies in one thread. A robot that answers every reply in a new thread gets past it, so these limits
also bound the replies to one sender, to one text, and in all.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple, Self

from replydesk.domain import ids
from replydesk.domain.addresses import untagged
from replydesk.domain.message import Email
from replydesk.domain.settings import Limits, Settings
from replydesk.runtime.services import Services

STAFF_NOTICES_PER_HOUR = 20
_RECENT_MAIL_WINDOW = timedelta(hours=1)
_NO_LIMIT = 10**9


class _Counter(NamedTuple):
    name: str
    limit: int
    setting: str

    def __str__(self) -> str:
        return f"{self.setting} = {self.limit}"


class RateLimit:
    """The counters that one automatic mail, or one call of an action, counts toward.

    They are incremented before the claim, so a crash can only count one too many, and never one too few.
    """

    def __init__(self, counters: Sequence[_Counter], services: Services) -> None:
        self._counters, self._services = counters, services
        self._taken: list[str] = []

    @classmethod
    def for_mail(
        cls, email: Email, limits: Limits, services: Services, *, any_text: bool, awaited: bool = False
    ) -> Self:
        """The loop limits for one mail in answer to `email`.

        `any_text` lifts the limit on repeated texts. It is for a follow-up to our own mail or an email about an
        incident, which many people write in the same few words. Mail that is `awaited`, such as a yes that we asked
        for, is counted but never stopped. The cap bounds both.
        """
        now = services.now()
        counters = [
            _Counter(_sender_counter(email.customer or "", now), limits.per_sender_per_day, "limits.per_sender_per_day")
        ]
        if not any_text:
            text = ids.hash_parts(" ".join((email.new_text.strip() or email.subject).casefold().split()))
            counters.append(_Counter(f"text#{text}#{now:%F}", limits.per_text_per_day, "limits.per_text_per_day"))
        counters.append(_Counter(f"all#{now:%FT%H}", limits.overall_per_hour, "limits.overall_per_hour"))
        return cls([each._replace(limit=_NO_LIMIT) for each in counters] if awaited else counters, services)

    @classmethod
    def for_action(cls, name: str, email: Email, settings: Settings, services: Services) -> Self:
        """The daily limits of the action with this name."""
        rules, day = settings.action(name), f"{services.now():%F}"
        theirs = f"action#{name}#{ids.hash_parts(untagged(email.customer or ''))}#{day}"
        counters = (
            _Counter(theirs, rules.per_customer_per_day, f"actions.{name}.per_customer_per_day"),
            _Counter(f"action#{name}#{day}", rules.overall_per_day, f"actions.{name}.overall_per_day"),
        )
        return cls(counters, services)

    @property
    def counter_names(self) -> list[str]:
        return [counter.name for counter in self._counters]

    def reached_limit(self) -> str | None:
        """Return the setting whose limit has been reached, if any, without counting anything."""
        tallies = self._services.counters.values(counter.name for counter in self._counters)
        return next((str(counter) for counter in self._counters if tallies.get(counter.name, 0) >= counter.limit), None)

    def take(self) -> str | None:
        """Count one on every counter. If one is at its limit, count nothing and return that setting."""
        limits = {counter.name: counter.limit for counter in self._counters}
        full = self._services.counters.increment_all(limits, self._services.now())
        self._taken = [] if full else list(limits)
        return next((str(counter) for counter in self._counters if counter.name == full), None)

    def undo(self) -> None:
        """Undo `take`, after the claim was lost and nothing was sent."""
        while self._taken:
            self._services.counters.decrement(self._taken.pop())


def may_notify_staff(address: str, services: Services) -> bool:
    """Count one notice to this staff address. Returns False at the hourly limit.

    The address may be a ticket system that answers every mail, which would otherwise make a loop.
    """
    now = services.now()
    return services.counters.increment(f"staff#{ids.hash_parts(address)}#{now:%FT%H}", now, STAFF_NOTICES_PER_HOUR)


def count_staff_mail(customer: str, services: Services) -> None:
    """Record a mail that staff wrote or approved. No limit stops it, but `mailed_recently` must know of it."""
    services.counters.increment(_sender_counter(customer, services.now()), services.now(), limit=_NO_LIMIT)


def mailed_recently(customer: str, services: Services) -> bool:
    """Whether we have mailed this customer so recently that SES's id for that mail may not be stored yet."""
    now = services.now()
    days = {_sender_counter(customer, moment) for moment in (now, now - _RECENT_MAIL_WINDOW)}
    return any(at and now - at < _RECENT_MAIL_WINDOW for at in map(services.counters.last_incremented, days))


def _sender_counter(customer: str, now: datetime) -> str:
    return f"sender#{ids.hash_parts(untagged(customer))}#{now:%F}"
