"""The periods that reports cover, and the figures that they give about threads. Their JSON is a public interface."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Literal, NamedTuple, Self

from pydantic import Field

from replydesk.domain.quantities import format_days
from replydesk.domain.record import Frozen
from replydesk.domain.resolution import Resolution

Responder = Literal["agent", "staff"]

RESOLUTION_LABELS = {
    Resolution.CONFIRMED: "Confirmed",
    Resolution.ASSUMED: "Assumed",
    Resolution.BY_STAFF: "By staff",
    Resolution.NOT_HELPED: "Not helped",
    Resolution.ABANDONED: "Abandoned",
    Resolution.OPEN: "Open",
}
"""What people read for each resolution, in the order that reports list them."""


@dataclass(frozen=True)
class Period:
    """Whole days on the company's clock, from `first_day` to `last_day` inclusive. Some last 23 or 25 hours."""

    first_day: date
    last_day: date
    zone: tzinfo

    @classmethod
    def ending(cls, last_day: date, days: int, zone: tzinfo) -> Self:
        return cls(last_day - timedelta(days - 1), last_day, zone)

    @property
    def days(self) -> list[date]:
        return [self.first_day + timedelta(offset) for offset in range((self.last_day - self.first_day).days + 1)]

    @property
    def start(self) -> datetime:
        return self.start_of(self.first_day)

    @property
    def end(self) -> datetime:
        """The first moment after the period."""
        return self.start_of(self.last_day + timedelta(1))

    @property
    def previous(self) -> Self:
        """The same number of days, just before."""
        return self.ending(self.first_day - timedelta(1), len(self.days), self.zone)

    def start_of(self, day: date) -> datetime:
        return datetime.combine(day, time.min, self.zone).astimezone(UTC)


class WaitBand(NamedTuple):
    """A range of waiting times. It includes its start, and not its end."""

    label: str
    start: timedelta
    end: timedelta | None


WAIT_BANDS = {
    "under_1m": WaitBand("Under a minute", timedelta(), timedelta(minutes=1)),
    "1m_15m": WaitBand("1 to 15 minutes", timedelta(minutes=1), timedelta(minutes=15)),
    "15m_1h": WaitBand("15 to 60 minutes", timedelta(minutes=15), timedelta(hours=1)),
    "1h_4h": WaitBand("1 to 4 hours", timedelta(hours=1), timedelta(hours=4)),
    "4h_24h": WaitBand("4 to 24 hours", timedelta(hours=4), timedelta(hours=24)),
    "over_24h": WaitBand("Over a day", timedelta(hours=24), None),
}


class ThreadCounts(Frozen):
    """How some threads have gone so far."""

    threads: int
    resolutions: dict[str, int] = Field(description="A count for each of the six.")
    answered_recently: int = Field(
        description="The `open` threads that will be `assumed` if the customer stays silent."
    )
    helpful: int = Field(description="Threads whose latest rating is a yes.")
    unhelpful: int = Field(description="Threads whose latest rating is a no.")
    needed_person: int
    person_reasons: dict[str, int] = Field(description="Why each of those first needed one, most common first.")
    waiting_for_staff: int = Field(description="Threads that are in the inbox or in review now.")

    @property
    def rated(self) -> int:
        return self.helpful + self.unhelpful


class WaitTimes(Frozen):
    """How long customers waited for a first reply, round the clock."""

    threads: int = Field(description="How many threads have had such a reply.")
    median_seconds: float | None
    p90_seconds: float | None = Field(description="Nine in ten waited no longer than this.")
    bands: dict[str, int] = Field(description="A count for each range of times, from `under_1m` to `over_24h`.")


class PeriodFigures(ThreadCounts):
    """The threads that began in one period."""

    first_day: date
    last_day: date
    agent_wait: WaitTimes
    staff_wait: WaitTimes = Field(description="For a reply that staff wrote or approved, in the console or by email.")

    @property
    def dates(self) -> str:
        return format_days(self.first_day, self.last_day)

    def wait(self, responder: Responder) -> WaitTimes:
        return self.staff_wait if responder == "staff" else self.agent_wait


class GroupFigures(Frozen):
    """The threads of one topic or department."""

    name: str | None = Field(description="Null for the threads that have none.")
    current: ThreadCounts
    previous: ThreadCounts

    @property
    def growth(self) -> int:
        return self.current.threads - self.previous.threads


class ThreadReport(Frozen):
    """The threads that began in a period, beside those of the period before."""

    timezone: str
    current: PeriodFigures
    previous: PeriodFigures
    topics: list[GroupFigures] = Field(description="Largest first.")
    departments: list[GroupFigures] = Field(description="Largest first.")
    resolutions_by_day: dict[date, dict[str, int]] = Field(description="For the threads that began on each day.")

    @property
    def growing_topics(self) -> list[GroupFigures]:
        """The topics that have more threads than before, by how many more."""
        return sorted((each for each in self.topics if each.name and each.growth > 0), key=lambda each: -each.growth)

    @property
    def topics_needing_people(self) -> list[GroupFigures]:
        """The topics that needed a person, by how many of their threads did."""
        topics = (each for each in self.topics if each.name and each.current.needed_person)
        return sorted(topics, key=lambda each: -each.current.needed_person)
