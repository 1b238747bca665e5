"""Runs the projector beside the pipeline, on stream records that come late, twice, out of order or never.

The projectors have a random generator and a scheduler of their own, so they change nothing in how a seed orders the
pipeline. Each is a greenlet that pauses before every AWS call and every transaction, and may stall or die there.
"""

import random
from contextlib import closing
from dataclasses import dataclass, replace

from greenlet import greenlet
from sqlalchemy import select

from replydesk.domain.errors import DatabaseUnavailable, TransientError
from replydesk.readmodel import rebuild, schema
from replydesk.store.database import Database
from replydesk.store.database_schema import DatabaseSchema
from replydesk_ops.local.stream import stream_event
from tests.simulation.sent_mail import markers
from tests.support.harness import ANA, Crash

_MAX_PROJECTORS = 3
_BOOKKEEPING = (schema.revisions, schema.progress, schema.word_lists)
"""Their rows depend on the order in which changes were projected."""


@dataclass(frozen=True)
class StreamRates:
    """Probabilities. With the defaults, nothing is projected until the schedule's end."""

    start: float = 0.0
    """That a projector starts, at each tick."""
    lose: float = 0.0
    repeat: float = 0.0
    """That a record is lost, or is delivered again later."""
    stall: float = 0.0
    fail: float = 0.0
    """That a projector stalls, or dies or finds the database down, at each of its pauses."""


UNORDERED = StreamRates(start=0.15, repeat=0.2, stall=0.06, fail=0.02)
LOSSY = replace(UNORDERED, lose=0.4)


@dataclass(eq=False)
class Projector:
    keys: list
    task: greenlet = None
    stalled_until: int = 0


class Projectors:
    """Stands in for the local stack's stream, with `database` as the read model."""

    def __init__(self, world, database, rates, seed):
        self.lost, self.ran_concurrently = 0, rates.start > 0
        self.contents = []
        """The logical time and the read model's ids and markers, each time that those changed."""
        self._world, self._database, self._rates, self._rng = world, database, rates, random.Random(seed)
        self._waiting, self._running, self._steps = [], [], 0
        self._read_up_to = world.stack.aws.journal.value("SELECT max(number) FROM changes")
        self._handle, world.stack.aws.handle = world.stack.aws.handle, self._intercept
        world.stack.services.database, world.each_tick = database, self._tick
        database.before_transaction, world.before_a_long_wait = self._pause, self._finish_running

    def settle(self):
        """Stop the faults, and project every record that has not been lost."""
        self._rates = StreamRates()
        self._finish_running()
        self._read_stream()
        if self._waiting:
            self._invoke(self._waiting)
            self._waiting = []
        self._note_contents()

    def _finish_running(self):
        while self._running:
            self._resume(self._rng.choice(self._running))

    def _tick(self):
        self._steps += 1
        self._read_stream()
        if self._waiting and len(self._running) < _MAX_PROJECTORS and self._rng.random() < self._rates.start:
            self._start()
        if ready := [each for each in self._running if each.stalled_until <= self._steps]:
            self._resume(self._rng.choice(ready))

    def _read_stream(self):
        journal, prefixes = self._world.stack.aws.journal, self._world.stack.template.projector.key_prefixes
        for number, key in journal.rows("SELECT number, key FROM changes WHERE number > ?", self._read_up_to):
            self._read_up_to = number
            if key.startswith(prefixes) and self._rng.random() < self._rates.lose:
                self.lost += 1
                self._world.record_situation("a stream record is lost")
            elif key.startswith(prefixes):
                self._waiting.append(key)

    def _start(self):
        self._rng.shuffle(self._waiting)
        size = self._rng.choice([1, 3, 100])
        projector, self._waiting = Projector(self._waiting[:size]), self._waiting[size:]
        if repeated := [key for key in projector.keys if self._rng.random() < self._rates.repeat]:
            self._world.record_situation("a stream record comes twice")
            self._waiting += repeated
        projector.task = greenlet(lambda: self._run(projector))
        self._running.append(projector)
        if len(self._running) > 1:
            self._world.record_situation("projectors run at once")

    def _run(self, projector):
        try:
            self._invoke(projector.keys)
        except (Crash, TransientError):
            self._world.record_situation("a projector fails, and its records come back")
            self._waiting += projector.keys
        self._running.remove(projector)

    def _invoke(self, keys):
        assert self._world.stack.lambdas.invoke("projector", stream_event(keys)) == {"skipped": []}

    def _resume(self, projector):
        projector.task.switch()
        self._note_contents()

    def _intercept(self, call):
        self._pause(Crash)
        return self._handle(call)

    def _pause(self, failure=None):
        if projector := next((each for each in self._running if each.task is greenlet.getcurrent()), None):
            if self._rng.random() < self._rates.stall:
                projector.stalled_until = self._steps + self._rng.choice([30, 100, 400])
            projector.task.parent.switch()
            if self._rng.random() < self._rates.fail:
                raise failure or DatabaseUnavailable("the simulation says so")

    def _note_contents(self):
        query = "SELECT email_id FROM emails UNION SELECT word FROM words WHERE word BETWEEN 'zq' AND 'zr'"
        found = self._database.read(lambda connection: set(connection.exec_driver_sql(query).scalars()))
        if not self.contents or found != self.contents[-1][1]:
            self.contents.append((self._world.now, found))


def dump(database):
    """Return the rows of each table, apart from the projector's bookkeeping."""
    tables = (table for table in schema.metadata.tables.values() if table not in _BOOKKEEPING)
    # A fill also completes the table's threads, and so changes whether they need that.
    queries = {it.name: select(*(column for column in it.c if column.name != "needs_backfill")) for it in tables}
    return database.read(lambda connection: {name: set(connection.execute(it)) for name, it in queries.items()})


def stored_text(database):
    """Yield each table's name and everything in it, for the checks of erasure and retention."""
    for table in schema.metadata.tables.values():
        yield f"the read model's {table.name}", str(database.rows(select(table)))


def violations(world, people, projectors, spare):
    """`spare` is an empty read model. It is filled from the table, to show what the other should hold."""
    services = world.stack.services
    yield from _nothing_comes_back(world, people, projectors)
    copy = dump(services.database)
    runs = services.runs.get_many(email_id for email_id in world.names)
    in_table = {(run.email_id, run.outcome, run.thread_id) for run in runs if not run.erased}
    in_copy = {(row.email_id, row.outcome, row.thread_id) for row in copy["emails"] if row.email_id in world.names}
    for email_id, *_ in in_table ^ in_copy:
        yield f"the copy and the table differ on {world.names[email_id]}"
    if not projectors.ran_concurrently:
        return
    filling = replace(services, open_database=lambda *_: spare)
    filling.releases = services.releases
    rebuild.fill(filling)
    for name, rows in dump(spare).items():
        if rows != copy[name]:
            has, lacks = _values(copy[name] - rows), _values(rows - copy[name])
            yield f"the copy and a new fill differ in {name}: it has {has - lacks}, and lacks {lacks - has}"


def _values(rows):
    return {f"{name}={value}" for row in rows for name, value in row._mapping.items()}


def _nothing_comes_back(world, people, projectors):
    """Check that an email never returns once its rows have gone, nor appears at all once its erasure has ended.

    An erasure that was cut short and run again may no longer know which rows to guard. A stalled projector can then
    write them, until the stream's next record removes them. `deletion.violations` checks that it does.
    """
    seen, gone = set(), set()
    for at, found in projectors.contents:
        ids = found - markers(" ".join(found))
        yield from (f"{world.names.get(email_id)} came back" for email_id in ids & gone)
        seen |= ids
        gone |= seen - ids
        for erasure in (each for each in people.activities["erase"] if each.ended < at and not each.had_fault):
            later = {email.marker for email in people.emails if email.at > erasure.began}
            erased = {email.marker for email in people.emails if email.sender == ANA} - later
            yield from (f"{marker} came back after its erasure" for marker in erased & found)


class ReadModels:
    """The two databases that every schedule reuses, since SQLAlchemy compiles each statement anew for each."""

    def __init__(self, folder):
        self._files = [folder / "copy.sqlite", folder / "spare.sqlite"]
        self._databases = [Database.in_file(file) for file in self._files]
        with closing(Database.in_file(folder / "empty.sqlite")) as empty:
            DatabaseSchema(empty, schema.metadata, schema.VERSION).recreate(lambda: None)
        self._empty = (folder / "empty.sqlite").read_bytes()

    def emptied(self):
        for database, file in zip(self._databases, self._files, strict=True):
            database.close()
            database.before_transaction = lambda: None
            file.write_bytes(self._empty)
        return self._databases
