"""The tables of the read model. The same definitions serve SQLite, PostgreSQL and Aurora DSQL.

Every row is made from one email's run or from one thread, and the projector replaces the rows of each together. An
erased email or thread has no rows, so a query need not look out for tombstones.

DSQL has no foreign keys, sequences, descending indexes or partial indexes, so none is used. A list that is read newest
first is indexed by `ago`, which is the time negated.
"""

from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Dialect,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    case,
)

VERSION = 1
"""Raise this when a table changes, or the rows that are made from an item do. The copy is then dropped and refilled."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def ago(moment: datetime) -> int:
    """The value of an `ago` column, which sorts newer times first."""
    return -microseconds(moment)


def week(ago: Any) -> Any:
    """Count the whole weeks from 1970 to the time in `ago`, which is a number or a column."""
    return -ago // (timedelta(weeks=1) // _MICROSECOND)


class Moment(TypeDecorator[datetime]):
    """A time, stored as microseconds since 1970, so that every database compares and subtracts it in the same way."""

    impl = BigInteger
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> int | None:
        return None if value is None else microseconds(value)

    def process_result_value(self, value: int | None, dialect: Dialect) -> datetime | None:
        return None if value is None else _EPOCH + int(value) * _MICROSECOND


metadata = MetaData()

# Rows that are made from one email's run.

emails = Table(
    "emails",
    metadata,
    Column("email_id", Text, primary_key=True),
    Column("thread_id", Text),
    Column("customer_key", Text),
    Column("received_at", Moment, nullable=False),
    Column("moved_at", Moment, nullable=False, doc="When the run last changed."),
    Column("status", Text, nullable=False, doc="A `RunStatus`."),
    Column("outcome", Text, doc="Null while the email is on its way."),
    Column("reason", Text),
    Column("department", Text),
    Column("release", Text),
    Column("agent_answered", Boolean, nullable=False, doc="The agent's own answer left. A question back is not one."),
    Column("mention_hashes", Text, doc="See `readmodel.mentions`. Null if the raw email has not been searched."),
    Index("emails_by_time", "received_at"),
    Index("emails_by_thread", "thread_id"),
    Index("emails_by_customer", "customer_key"),
    Index("emails_by_status", "status", "received_at"),
)

token_usage = Table(
    "token_usage",
    metadata,
    Column("email_id", Text, primary_key=True),
    Column("model", Text, primary_key=True),
    Column("received_at", Moment, nullable=False),
    Column("release", Text),
    Column("tokens_in", BigInteger, nullable=False),
    Column("tokens_out", BigInteger, nullable=False),
    Column("cache_read", BigInteger, nullable=False),
    Column("cache_write", BigInteger, nullable=False),
    Index("token_usage_by_time", "received_at"),
)

TOKEN_COUNTS = ("tokens_in", "tokens_out", "cache_read", "cache_write")
"""The columns of `token_usage` that are also fields of `Usage`."""

actions = Table(
    "actions",
    metadata,
    Column("email_id", Text, primary_key=True),
    Column("position", Integer, primary_key=True, autoincrement=False),
    Column("thread_id", Text),
    Column("received_at", Moment, nullable=False),
    Column("ago", BigInteger, nullable=False),
    Column("reason", Text, doc="The email's reason. With `confirming`, the call was only put to the customer."),
    Column("name", Text, nullable=False),
    Column("status", Text, nullable=False, doc="As the run has it. A proposed call may have become void since."),
    Column("proposal", Text, doc="The proposal's hash, which the email that asked and the one that confirmed share."),
    Index("actions_by_time", "ago", "email_id"),
    Index("actions_by_status", "status", "ago"),
    Index("actions_by_proposal", "proposal"),
)

questions = Table(  # What a customer asked, and the documents did not answer.
    "questions",
    metadata,
    Column("email_id", Text, primary_key=True),
    Column("position", Integer, primary_key=True, autoincrement=False),
    Column("thread_id", Text),
    Column("received_at", Moment, nullable=False),
    Column("release", Text),
    Column("text", Text, nullable=False),
    Index("questions_by_time", "received_at"),
)

set_aside = Table(
    "set_aside",
    metadata,
    Column("email_id", Text, primary_key=True),
    Column("ago", BigInteger, nullable=False),
    Column(
        "heading", Text, nullable=False, doc="The address, name, subject and id, as `search_words.heading` has them."
    ),
    Index("set_aside_by_time", "ago"),
)

damaged_emails = Table(  # Runs that are stored, and cannot be read.
    "damaged_emails",
    metadata,
    Column("email_id", Text, primary_key=True),
)

# Rows that are made from one thread, with its ticket and its emails.

threads = Table(  # It has a column for each field of `ThreadResult`, which explains them.
    "threads",
    metadata,
    Column("thread_id", Text, primary_key=True),
    Column("customer", Text),
    Column("department", Text),
    Column("status", Text, nullable=False),
    Column("assignee", Text),
    Column("started_at", Moment, nullable=False, doc="When its first email was received."),
    Column("ago", BigInteger, nullable=False, doc="Of `Thread.updated_at`, the time of its last email."),
    Column("resolution", Text, nullable=False, doc="Read it through `resolution_at`."),
    Column("resolution_from", Moment),
    Column("topic", Text, doc="The topic's key."),
    Column("rating", Boolean),
    Column("person_reason", Text),
    Column("waits_for_staff", Boolean, nullable=False),
    Column("agent_wait_ms", BigInteger),
    Column("staff_wait_ms", BigInteger),
    Column("last_email", Text),
    Column("is_stale", Boolean, nullable=False, doc="Staff have owned it since `last_email` joined."),
    Column("needs_backfill", Boolean, nullable=False, doc="See `readmodel.backfills`."),
    Column(
        "heading", Text, nullable=False, doc="The address, name, subject and id, as `search_words.heading` has them."
    ),
    Index("threads_by_time", "ago"),
    Index("threads_by_start", "started_at"),
    Index("threads_by_customer", "customer", "ago"),
    Index("threads_to_backfill", "needs_backfill"),
)

thread_emails = Table(  # Every email that belongs to a thread, whether or not it joined it.
    "thread_emails",
    metadata,
    Column("thread_id", Text, primary_key=True),
    Column("email_id", Text, primary_key=True),
    Index("thread_emails_by_email", "email_id"),
)

tags = Table(
    "tags",
    metadata,
    Column("thread_id", Text, primary_key=True),
    Column("tag", Text, primary_key=True),
    Index("tags_by_name", "tag"),
)

checks = Table(  # Staff's verdicts on the agent's replies.
    "checks",
    metadata,
    Column("thread_id", Text, primary_key=True),
    Column("email_id", Text, primary_key=True),
    Column("is_right", Boolean, nullable=False),
    Column("sampled", Boolean, nullable=False),
    Column("at", Moment, nullable=False),
    Index("checks_by_time", "at"),
)

citations = Table(  # The documents behind each reply that was sent, or may have been.
    "citations",
    metadata,
    Column("thread_id", Text, primary_key=True),
    Column("email_id", Text, primary_key=True, doc="The email that the reply was drafted for."),
    Column("document_hash", Text, primary_key=True, doc="A hash of the path, which may be too long for a key."),
    Column("ago", BigInteger, nullable=False),
    Index("citations_by_document", "document_hash", "ago"),
)

# The text index. A document is a thread, or an email that was set aside. A search reads the newest weeks first,
# and stops once it has a page. A thread's words move only when it has an email in a later week.

words = Table(
    "words",
    metadata,
    Column("word", Text, primary_key=True),
    Column("week", Integer, primary_key=True, autoincrement=False, doc="The `week` of the document's `ago`."),
    Column("document_id", Text, primary_key=True),
    sqlite_with_rowid=False,
)

word_lists = Table(  # The keys of a document's rows in `words`, so that they can be deleted without a second index.
    "word_lists",
    metadata,
    Column("document_id", Text, primary_key=True),
    Column("digest", Text, primary_key=True),
    Column("week", Integer, nullable=False),
    Column("words", Text, nullable=False, doc="Separated by spaces."),
)

# The projector's own records.

revisions = Table(  # One row for each email and thread, which stays behind as a tombstone when that is erased.
    "revisions",
    metadata,
    Column("item", Text, primary_key=True, doc="The key of the run or the thread in the table."),
    Column("revision", BigInteger, nullable=False, doc="Raised by every write to the item's rows."),
    Column("fingerprint", Text, doc="Of the state that the rows were made from. Null while they are half written."),
    Column("erased_at", Moment),
)

progress = Table(  # How far the fill and the repair have got.
    "progress",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)


def resolution_at(now: datetime) -> ColumnElement[str]:
    """A thread's resolution. One that rests on the customer's silence is `open` until that has lasted long enough."""
    return case((threads.c.resolution_from > now, "open"), else_=threads.c.resolution)
