"""Reports volume, outcomes, resolutions, speed and cost over any range of time, by UTC day."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, timedelta
from functools import cache

from sqlalchemy import Connection

from replydesk.domain.outcomes import Outcome
from replydesk.llm.catalogue import cost
from replydesk.readmodel import progress, reports
from replydesk.readmodel.reports import EmailGroup, TimeRange, TokenGroup, totals
from replydesk.runtime.services import Services
from replydesk_admin.operate import views

_END_OF_TIME = datetime.max.replace(tzinfo=UTC)


def stats(services: Services, since: datetime | None = None, until: datetime | None = None) -> views.Stats:
    """Report on the emails that were received, and the threads that began, from `since` up to and including `until`."""
    span = TimeRange(since, until + timedelta.resolution if until and until < _END_OF_TIME else None)
    topics, now = services.topics.get(), services.now()

    def read(connection: Connection) -> views.Stats:
        emails, calls = reports.email_groups(connection, span), reports.call_groups(connection, span)
        overall, days = mail_totals(emails, reports.token_groups(connection, span), services)
        resolutions, topic_counts = reports.resolutions_and_topics(connection, span, topics, now)
        return views.Stats(
            **dict(overall),
            reasons=totals((each.reason, each.emails) for each in emails),
            departments=totals((each.department, each.emails) for each in emails),
            actions={
                name: {each.status: each.calls for each in calls if each.name == name}
                for name in totals((each.name, each.calls) for each in calls)
            },
            seconds_to_reply=reports.seconds_to_reply(connection, span, overall.outcomes.get(Outcome.REPLIED, 0)),
            resolutions=resolutions,
            topics=topic_counts,
            days=days,
            left_out=reports.damaged_email_ids(connection),
        )

    return progress.read(services, read)


def mail_totals(
    emails: Sequence[EmailGroup], tokens: Sequence[TokenGroup], services: Services
) -> tuple[views.Totals, list[views.Day]]:
    """Return the totals overall, and for each day that had mail. Tokens are priced by the release that used them."""
    settings = cache(services.settings)

    def added_up(emails: Sequence[EmailGroup], tokens: Sequence[TokenGroup]) -> views.Totals:
        return views.Totals(
            emails=sum(each.emails for each in emails),
            outcomes=totals((each.outcome, each.emails) for each in emails),
            tokens_in=sum(each.usage.tokens_in for each in tokens),
            tokens_out=sum(each.usage.tokens_out for each in tokens),
            cost=total_cost([cost([each.usage], settings(each.release)) for each in tokens]),
        )

    days: defaultdict[date, tuple[list[EmailGroup], list[TokenGroup]]] = defaultdict(lambda: ([], []))
    for email_group in emails:
        days[email_group.day][0].append(email_group)
    for token_group in tokens:
        days[token_group.day][1].append(token_group)
    return added_up(emails, tokens), [views.Day(**dict(added_up(*days[day])), day=day) for day in sorted(days)]


def total_cost(costs: Sequence[float | None]) -> float | None:
    """Add up costs. Returns None if any is unknown, since a partial sum would be mistaken for the total."""
    return None if None in costs else round(math.fsum(filter(None, costs)), 6)


def tally(words: Iterable[str | None]) -> dict[str, int]:
    """Count each value, most common first, ignoring None."""
    return dict(Counter(filter(None, words)).most_common())
