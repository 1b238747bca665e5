"""Makes a year of mail for the read model's benchmark, much faster than the pipeline and the projector could.

1. The pipeline handles a few conversations: answered, thanked, rated, handed over, answered by staff, and set aside.
2. Their items are copied into a week of 2,000 emails with made-up text, and the real projector makes that week's rows.
3. SQL copies those rows into each week of the year, as often as needed.

Every id, address, order number and rare word has a tag in it, which each copy replaces with its own. The table holds
only the first week, and makes up a copy's items when they are read.
"""

import json
import random
import re
import zlib
from base64 import b64decode, b64encode
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import accumulate, count, product

from sqlalchemy import Column, Integer, MetaData, Table, Text, func, insert, literal, select, text, true
from sqlalchemy.schema import CreateIndex, DropIndex

from replydesk.domain.ticket import Rating
from replydesk.readmodel import schema
from replydesk_ops.local.customer import message_id
from replydesk_ops.local.dynamodb import DynamoDb
from tests.support import simple_model
from tests.support.harness import ADDRESS, ANA, DOCUMENTS, REFUND, STAFF, UNANSWERABLE

EMAILS_PER_COPY = 2_000
WEEKS = 52

_SYLLABLES = [consonant + vowel for consonant in "bcdfghlmnprstv" for vowel in "aeiou"]
VOCABULARY = ["".join(each) for size in (2, 3) for each in product(_SYLLABLES, repeat=size)][:30_000]
"""Most common first. They are drawn by Zipf's law, so the first few are in nearly every email."""
_WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(VOCABULARY) + 1)))
_RARE = frozenset(VOCABULARY[10_000:])
_ANSWER = DOCUMENTS["billing/refunds.md"].splitlines()[-1]
_BODY, _TOPIC, _SUBJECT = "Bodytext", "Topicname", "Subjectline"
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d")
_ID = re.compile(r"(?<![0-9a-f])[0-9a-f]{20}(?![0-9a-f])")
_TAGGED_KEY = re.compile(r"#[0-9a-f]{13}907(\d{4})$")
_WEEK = timedelta(weeks=1)

_copies = Table(
    "copies",
    MetaData(),
    Column("digits", Text),
    Column("letters", Text),
    Column("weeks", Integer),
    prefixes=["TEMPORARY"],
)


def digit_tag(copy):
    return f"907{copy:04}"


def letter_tag(copy):
    return "qx" + f"{copy:04}".translate(str.maketrans("0123456789", "abcdefghij"))


def weeks_back(copy):
    """The step shares no factor with 52, so that any number of copies is spread over the year."""
    return copy * 11 % WEEKS


def store_first_week(harness):
    """Put a week of mail in the table."""
    harness.models.always("triage", _triage)
    journal, rng = harness.stack.aws.journal, random.Random(0)
    models = [_items_made_by(play, harness) for play in _CONVERSATIONS]
    emails, conversations = 0, count()
    journal.execute("BEGIN")
    while emails < EMAILS_PER_COPY:
        items, number = rng.choices(models, list(_CONVERSATIONS.values()))[0], next(conversations)
        rewrite = _made_up(number, rng)
        for item in items:
            stored = _rewritten(item, rewrite)
            journal.execute("INSERT INTO items VALUES (?, ?)", stored["pk"]["S"], json.dumps(stored))
            emails += stored["pk"]["S"].startswith("run#")
    journal.execute("COMMIT")


def details(number, copy):
    """Return what only one conversation of one copy has: a word, an order number and the start of an address."""
    name = f"{VOCABULARY[number]}{digit_tag(copy)}"
    return f"{VOCABULARY[-1 - number]}z{letter_tag(copy)}", f"{10_000 + number}{digit_tag(copy)}", name


def add_copies(database, copies):
    """Copy the first week's rows once for each number in `copies`."""
    is_postgres = database.engine.name == "postgresql"
    tables = [table for table in schema.metadata.tables.values() if table is not schema.progress]
    indexes = [index for table in tables for index in table.indexes]

    def add(connection):
        _copies.create(connection)
        rows = [{"digits": digit_tag(n), "letters": letter_tag(n), "weeks": weeks_back(n)} for n in copies]
        connection.execute(insert(_copies), rows)
        for index in indexes:
            connection.execute(DropIndex(index))
        if is_postgres:  # Sorting once for a new index is many times faster than adding each row to one.
            connection.execute(text("ALTER TABLE words DROP CONSTRAINT words_pkey"))
        else:
            connection.execute(text("PRAGMA cache_size = -500000"))
        for table in tables:
            connection.execute(insert(table).from_select(table.c.keys(), _copied_rows(table, is_postgres)))
        if is_postgres:
            connection.execute(text(f"ALTER TABLE words ADD PRIMARY KEY ({', '.join(schema.words.c.keys())})"))
        for index in indexes:
            connection.execute(CreateIndex(index))
        _copies.drop(connection)

    database.write(add)
    database.close()


def make_up_copies_when_read():
    """Make the local table answer for the items of every copy, from those of the first week."""
    read_items = DynamoDb._read_items

    def read_copies(table, keys):
        return [item for key in keys for item in read_items(table, [key]) or copy_of(table, key["pk"]["S"])]

    def copy_of(table, key):
        copy = int(found[1]) if (found := _TAGGED_KEY.search(key)) else 0
        first = read_items(table, [{"pk": {"S": key[:-7] + digit_tag(0)}}]) if copy else []
        return [_rewritten(item, lambda stored: _retagged(stored, copy)) for item in first]

    DynamoDb._read_items = read_copies


def _copied_rows(table, is_postgres):
    """Select the first week's rows of a table as each copy has them."""
    week = literal(_WEEK // timedelta(microseconds=1), schema.BigInteger)

    def copied(column):
        if isinstance(column.type, Text):
            retagged = func.replace(column, digit_tag(0), _copies.c.digits)
            return func.replace(retagged, letter_tag(0), _copies.c.letters)
        if isinstance(column.type, schema.Moment):
            return column.op("-")((week * _copies.c.weeks).self_group())
        per_week = {"ago": week, "week": -1}.get(column.name)
        return column if per_week is None else column + per_week * _copies.c.weeks

    owner = next(table.c[name] for name in ("document_id", "item", "email_id", "thread_id") if name in table.c)
    first = select(table).where(owner.endswith(digit_tag(0))).cte("first").prefix_with("MATERIALIZED")
    columns = [copied(column).label(column.name) for column in first.c]
    rows = select(*columns).select_from(_copies.join(first, true()))
    if table is not schema.words:
        return rows.order_by(_copies.c.weeks.desc())  # Real rows are stored in about the order that they came.
    return rows if is_postgres else rows.order_by(*columns)


def _retagged(stored, copy):
    return (
        _earlier(stored, weeks_back(copy) * _WEEK)
        .replace(digit_tag(0), digit_tag(copy))
        .replace(letter_tag(0), letter_tag(copy))
    )


def _earlier(stored, age):
    return _TIME.sub(lambda found: (datetime.fromisoformat(found[0]) - age).isoformat(timespec="seconds"), stored)


def _rewritten(item, rewrite):
    """Apply `rewrite` to all of an item's text, including a run's compressed record."""
    item = dict(item)
    packed = item.pop("record")["B"] if "B" in item.get("record", ()) else None
    item = json.loads(rewrite(json.dumps(item)))
    if packed:
        record = rewrite(zlib.decompress(b64decode(packed)).decode())
        item["record"] = {"B": b64encode(zlib.compress(record.encode(), 1)).decode()}
    return item


def _made_up(number, rng):
    """Return a function that gives one conversation its own ids, times, customer, topic and words."""

    def words(length):
        drawn = rng.choices(VOCABULARY, cum_weights=_WEIGHTS, k=length)
        return " ".join(word + letter_tag(0) if word in _RARE else word for word in drawn)

    rare, order, name = details(number, 0)
    age, new_ids, same_throughout = _WEEK * rng.random(), {}, {ANA: f"{name}@customer.example", _SUBJECT: words(4)}
    same_throughout[_TOPIC] = f"Topic {int(rng.paretovariate(0.7)) % 60}"

    def new_id(found):
        return new_ids.setdefault(found[0], f"a{rng.getrandbits(48):012x}{digit_tag(0)}")

    def rewrite(stored):
        stored = _ID.sub(new_id, _earlier(stored, age))
        texts = {_BODY: f"{words(rng.randint(20, 120))} {rare} PO-{order}", _ANSWER: words(rng.randint(30, 80))}
        for old, new in (same_throughout | texts).items():
            stored = stored.replace(old, new)
        return stored

    return rewrite


def _items_made_by(play, harness):
    """Play a conversation, and take its runs, thread and ticket out of the table."""
    play(harness)
    journal, wanted = harness.stack.aws.journal, "key GLOB 'run#*' OR key GLOB 'thread#*' OR key GLOB 'handling#*'"
    items = [json.loads(item) for (item,) in journal.rows(f"SELECT item FROM items WHERE {wanted}")]
    journal.execute(f"DELETE FROM items WHERE {wanted} OR key GLOB 'count#*' OR key GLOB 'id#*'")
    harness.stack.aws.discard_moto_state()
    return items


def _triage(request):
    [(tool, arguments)] = (says := simple_model.answer(request)).calls
    return replace(says, calls=((tool, arguments | {"topic": _TOPIC}),))


def _send(harness, words, **mail):
    email_id = harness.queue(raw := harness.mail(words, subject=_SUBJECT, **mail))
    harness.settle()
    return email_id, raw


def _answered(harness):
    return _send(harness, f"{REFUND} {_BODY}")[0]


def _follow_up(harness, words):
    _answered(harness)
    _send(harness, words, cites=[harness.id_of(harness.sent("reply")[-1])])


def _rated(harness):
    email_id = _answered(harness)
    rating = Rating(email_id=email_id, helpful=True, at=harness.services.now())
    harness.services.tickets.change(
        harness.thread(email_id).thread_id, lambda it: it.model_copy(update={"rating": rating})
    )


def _answered_by_staff(harness):
    _, asked = _send(harness, f"{UNANSWERABLE} {_BODY}")
    _send(harness, _BODY, sender=STAFF, to=ANA, Cc=ADDRESS, cites=[message_id(asked)])


_CONVERSATIONS = {
    _answered: 35,
    lambda harness: _follow_up(harness, "Thanks!"): 15,
    lambda harness: _follow_up(harness, f"{REFUND} Again: {_BODY}"): 15,
    _rated: 8,
    _answered_by_staff: 20,
    lambda harness: _send(harness, f"{UNANSWERABLE} {_BODY}"): 2,
    lambda harness: _send(harness, _BODY, Auto_Submitted="auto-replied"): 5,
}
"""Each kind of conversation, and its percentage of all."""
