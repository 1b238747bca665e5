"""Lists topics, and renames, merges and archives them. No thread is rewritten: each keeps its topic's key."""

from collections import Counter
from collections.abc import Callable

from pydantic import Field

from replydesk.domain.errors import Conflict, NotFound, UserError, did_you_mean
from replydesk.domain.report import Period
from replydesk.domain.topics import MAX_NAME, MAX_TOPICS, Topics
from replydesk.readmodel.topics import threads_by_topic_key
from replydesk.runtime.services import Services
from replydesk_admin.operate import views
from replydesk_admin.operate.typed_text import clean_typed_text


class TopicState(views.View):
    name: str
    archived: bool = Field(description="Triage is no longer offered it, and it takes none of the 100 places.")


class TopicCount(TopicState):
    threads: int = Field(description="How many began in the period.")


def list_topics(services: Services, period: Period) -> list[TopicCount]:
    """List every topic, the most frequent first, and archived ones last."""
    topics, counts = services.topics.get(), Counter[str]()
    for key, count in threads_by_topic_key(services, period).items():
        counts[topics.name(key)] += count
    in_use = topics.in_use
    found = (TopicCount(name=name, archived=name not in in_use, threads=counts[name]) for name in topics.all_names)
    return sorted(found, key=lambda topic: (topic.archived, -topic.threads, topic.name.casefold()))


def rename(services: Services, name: str, new_name: str) -> TopicState:
    new_name = " ".join(clean_typed_text(new_name, "new name", MAX_NAME).split())
    if not new_name.isprintable() or ";" in new_name:
        raise UserError("A topic's name cannot have a semicolon or a control character. Leave it out.")

    def renamed(topics: Topics) -> Topics:
        old_name = _known_name(topics, name)
        if topics.keys(new_name) and old_name.casefold() != new_name.casefold():
            raise Conflict(f"There is a topic called {new_name!r} already. Merge the two, or choose another name.")
        return topics.renamed(old_name, new_name)

    return _change(services, renamed, new_name)


def merge(services: Services, name: str, into: str) -> TopicState:
    """File all the threads of one topic, past and future, under another."""

    def merged(topics: Topics) -> Topics:
        source, target = _known_name(topics, name), _known_name(topics, into)
        if source == target:
            raise UserError(f"{source!r} cannot be merged with itself. Choose another topic.")
        return topics.renamed(source, target)

    return _change(services, merged, into)


def archive(services: Services, name: str) -> TopicState:
    """Stop offering a topic to triage, which makes room for a new one. Its threads keep it."""
    return _change(services, lambda topics: topics.with_archived(_known_name(topics, name), archived=True), name)


def restore(services: Services, name: str) -> TopicState:
    def restored(topics: Topics) -> Topics:
        new = topics.with_archived(_known_name(topics, name), archived=False)
        if len(new.in_use) > MAX_TOPICS:
            raise Conflict(f"{MAX_TOPICS} topics are in use, which is the most. Archive or merge one first.")
        return new

    return _change(services, restored, name)


def _change(services: Services, apply: Callable[[Topics], Topics], name: str) -> TopicState:
    topics = services.topics.change(apply)
    name = _known_name(topics, name)
    return TopicState(name=name, archived=name not in topics.in_use)


def _known_name(topics: Topics, typed: str) -> str:
    """Return a topic's name as it is stored, whatever case it was typed in."""
    if not (keys := topics.keys(" ".join(typed.split()))):
        hint = did_you_mean(typed, topics.all_names) if topics.names else "There are none yet."
        raise NotFound(f"No topic {typed!r}. {hint}")
    return topics.name(keys[0])
