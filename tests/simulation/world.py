"""Runs the real handlers on the local stack, in an order and with faults that a seed decides.

Each invocation is a greenlet that pauses before every AWS call, so exactly one thing happens at a time and a seed
always runs the same way. All queues are replaced by one pool, from which any message may be delivered next, or twice.
"""

import itertools
import json
import math
import random
import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from botocore.exceptions import ReadTimeoutError
from greenlet import greenlet

from replydesk.runtime import notifications
from replydesk_ops.local.wire import AwsResponse, error_response, json_response
from tests.simulation.fast_transport import THROTTLES
from tests.simulation.indexes import LaggingIndexes
from tests.support.harness import Crash

_CLAIM = "ADD (claimed|acted)"
_WATCHED = ("run#", "thread#", "id#", "handling#", "control", "affected#", "incident#")
_MAX_TICKS = 20_000


@dataclass(frozen=True)
class FaultRates:
    """The probability of each kind of fault. `fault` is per AWS call; most others are per message or invocation."""

    fault: float = 0.0
    duplicate: float = 0.0
    lose_event: float = 0.0
    stall: float = 0.0
    model_error: float = 0.0
    switch: float = 0.0
    """The probability that the scheduler picks afresh who runs next, instead of continuing the current worker."""
    lag: float = 0.0
    """The probability that the table's indexes are slow to show a write."""
    service_error: float = 0.0
    """The probability that a connector's write fails or loses its answer. For a read it is a tenth of this."""


@dataclass
class Message:
    function: str
    body: str
    receives: int = 0


@dataclass(eq=False)
class Worker:
    """A Lambda invocation or a staff command. Its times are values of `World.now`."""

    name: str
    message: Message | None
    began: int
    can_fail: bool
    """Whether faults may be injected into its AWS calls."""
    ended: float = math.inf
    had_fault: bool = False
    has_stalled: bool = False
    task: greenlet = None
    service: str = ""
    summary: str = ""
    """The service that it is about to call, and the call in a few words."""
    throttled: int = 0
    stalled_until: int = 0
    stall_at: str | None = None


class Write(NamedTuple):
    at: int
    by: Worker
    pk: str
    before: dict
    after: dict
    """The item in DynamoDB's wire format. Like `before`, it is empty if the item does not exist."""


class Queued(NamedTuple):
    time: datetime
    by: Worker
    body: str


@dataclass
class World:
    """The scheduler. It intercepts every AWS call, injects faults, and records what happened for the checks."""

    stack: object
    clock: object
    rng: random.Random
    fault_rates: FaultRates
    forced: dict = field(default_factory=dict)
    """Faults to inject whatever the rates are, keyed by the number of the AWS call."""

    def __post_init__(self):
        self.trace, self.names, self.pool, self.workers, self.dead = [], {}, [], [], []
        self.writes, self.queued, self.left_at = [], [], {}
        """Each change to the table; each message that was queued; and when each mail was sent, by its number."""
        self.situations = Counter()
        self.indexes = LaggingIndexes()
        self.refusing = False
        """Whether SES refuses all mail."""
        self.losing = None
        """A function of a message's body, which says whether to drop the message."""
        self.each_tick = lambda: None
        """Called before each step. The projectors take their own steps here."""
        self.before_a_long_wait = lambda: None
        """Called before hours pass. The projectors that are running end here, as Lambda's timeout would ensure."""
        self.tick = self.calls = 0
        self._numbers = itertools.count(1)
        self._current = None
        self._functions = {function.queue: function for function in self.stack.lambdas.functions.values()}
        self._handle, self.stack.aws.handle = self.stack.aws.handle, self._intercept
        self.stack.aws.ses.enqueue = self._enqueue

    @property
    def now(self):
        """The logical time, which is the number of lines in the trace so far."""
        return len(self.trace)

    def writes_to(self, prefix):
        return [write for write in self.writes if write.pk.startswith(prefix)]

    def record_situation(self, what):
        """Count a situation that this schedule reached, so that a soak can report what it covered."""
        self.situations[what] += 1

    def note(self, line):
        self.trace.append(f"{self.tick:4} {line}")

    def formatted_trace(self):
        """Return the trace, with each id replaced by the name of its email."""
        return re.sub(r"[0-9a-f]{20}", lambda found: self.names.get(found[0], "…"), "\n".join(self.trace))

    def spawn(self, name, work, message=None, *, can_fail=False):
        worker = Worker(f"{name}#{next(self._numbers)}", message, self.now, can_fail or bool(message))
        worker.task = greenlet(lambda *_: self._run_worker(worker, work))
        if self.rng.random() < self.fault_rates.stall:
            worker.stall_at = self.rng.choice([_CLAIM, _CLAIM, "outbound-emails", "run#", "thread#"])
        self.workers.append(worker)
        self._resume(worker, None)
        return worker

    def advance(self):
        """Deliver one message, or let one worker make one AWS call. Return False if nothing is ready."""
        self.tick += 1
        assert self.tick < _MAX_TICKS, "the stack never settles"
        self.each_tick()
        ready = [worker for worker in self.workers if worker.stalled_until <= self.tick]
        if self._current in ready and self.rng.random() >= self.fault_rates.switch:
            choice = self._current
        elif ready or self.pool:
            choice = self.rng.choice([*ready, *self.pool])
        else:
            return False
        if isinstance(choice, Message):
            self._deliver(choice)
        else:
            self._resume(choice, self._choose_fault(choice))
        return True

    def wake(self):
        """Wake all stalled workers. Return False if there were none."""
        stalled = [worker for worker in self.workers if worker.stalled_until > self.tick]
        for worker in stalled:
            worker.stalled_until = 0
        return bool(stalled)

    def settle(self):
        while self.advance() or self.wake():
            pass

    def run_until(self, has_happened):
        """Advance until the condition holds. Return False if all work finishes first."""
        while not has_happened():
            if not (self.advance() or self.wake()):
                return False
        return True

    def pass_time(self, span):
        if span >= timedelta(hours=1):
            self.before_a_long_wait()
        self.clock.time += span

    def stall(self, worker):
        worker.stall_at, worker.stalled_until = None, self.tick + self.rng.choice([30, 100, 400])
        worker.has_stalled = True
        self.note(f"{worker.name} stalls")
        self.record_situation("a worker stalls")

    def pause(self, service, summary):
        """Pause the running worker before a call. Return the worker, and the fault that the call is to meet, if any."""
        worker = self._running_worker()
        worker.service, worker.summary = service, summary
        if fault := worker.task.parent.switch():
            worker.had_fault = True
            self.record_situation(f"fault: {fault}")
        return worker, fault

    def _running_worker(self):
        return next((worker for worker in self.workers if worker.task is greenlet.getcurrent()), None)

    def _enqueue(self, queue, body):
        function = self._functions[queue].name
        if "eventType" in body and self.rng.random() < self.fault_rates.lose_event:
            self.record_situation("SES's event is lost")
            return self.note("SES's event is lost")
        if self.losing and self.losing(body):
            return self.note(f"a message for {function} is lost")
        copies = 2 if self.rng.random() < self.fault_rates.duplicate else 1
        if copies > 1:
            self.record_situation("a message comes twice")
        self.pool.extend(Message(function, body) for _ in range(copies))
        return None

    def _deliver(self, message):
        self.pool = [other for other in self.pool if other is not message]
        queue = self.stack.template.queues[self.stack.lambdas.functions[message.function].queue]
        if message.receives == queue.max_receives:
            self.dead.append(message)
            self.record_situation("a message is a dead letter")
            return self.note(f"a message for {message.function} goes to the dead-letter queue")
        message.receives += 1
        attributes = {"ApproximateReceiveCount": str(message.receives)}
        batch = {"Records": [{"messageId": "m", "receiptHandle": "r", "body": message.body, "attributes": attributes}]}

        def invoke():
            return not self.stack.lambdas.invoke(message.function, batch)["batchItemFailures"]

        self.note(f"{message.function} receives {_describe(message)}, attempt {message.receives}")
        return self.spawn(message.function, invoke, message)

    def _run_worker(self, worker, work):
        try:
            done = work()
        except Crash:
            done = False
        self.workers.remove(worker)
        worker.ended = self.now
        if worker.message and not done:
            self.note(f"{worker.name} fails, and its message comes back")
            self.pool.append(worker.message)

    def _resume(self, worker, fault):
        self._current = worker
        worker.task.switch(fault)
        if worker.stall_at and not worker.task.dead and re.search(worker.stall_at, worker.summary):
            self.stall(worker)

    def _choose_fault(self, worker):
        """Choose the fault to inject into the worker's next AWS call, or None."""
        if worker.throttled:
            worker.throttled -= 1
            return "throttled"
        if not worker.can_fail:
            return None
        self.calls += 1
        # Faults are more likely where they can do most harm: at SES, at a claim or a connector's write, and in act.
        is_critical = worker.service == "ses" or re.search(f"{_CLAIM}|WRITE", worker.summary)
        odds = self.fault_rates.fault * (8 if is_critical else 3 if worker.name.startswith("act#") else 1)
        if self.calls in self.forced or self.rng.random() >= odds:
            return self.forced.get(self.calls)
        fault = self.rng.choice(["crash before", "crash after", "answer lost", "throttled"])
        if fault == "throttled":
            worker.throttled = self.rng.choice([0, 2, 4])
        return fault

    def _intercept(self, call):
        if self._running_worker() is None:
            return self._handle(call)
        if call.operation == "ChangeMessageVisibility":
            self.clock.advance(seconds=call.json()["VisibilityTimeout"] / 10)
            return json_response({})
        worker, fault = self.pause(call.service, _summary(call))
        answer = None if fault in ("crash before", "throttled") else self._perform(call, worker)
        refused = " (refused)" if answer and not answer.ok else ""
        self.note(f"  {worker.name} {worker.summary[:110]}{refused}{f' <- {fault.upper()}' if fault else ''}")
        if fault in ("crash before", "crash after"):
            raise Crash
        if fault == "answer lost" or (fault == "throttled" and call.service not in THROTTLES):
            raise ReadTimeoutError(endpoint_url=call.service)
        if fault == "throttled" and call.operation == "TransactWriteItems":
            reasons = [{"Code": "TransactionConflict"} for _ in call.json()["TransactItems"]]
            return json_response({"__type": "TransactionCanceledException", "CancellationReasons": reasons}, 400)
        return answer or error_response(THROTTLES[call.service][0], "Slow down.", THROTTLES[call.service][1])

    def _perform(self, call, worker):
        match call.operation:
            case "SendMessage":
                request = call.json()
                self.queued.append(Queued(self.clock.time, worker, request["MessageBody"]))
                self._enqueue(request["QueueUrl"].rpartition("/")[2], request["MessageBody"])
                return json_response({"MessageId": "m"})
            case "Publish":
                return AwsResponse(200, {}, b"<PublishResponse><PublishResult/></PublishResponse>")
            case "SendEmail" if self.refusing:
                return error_response("SendingPausedException", "Sending is paused.")
            case "SendEmail":
                answer = self._handle(call)
                self.left_at.setdefault(self.stack.aws.ses.last_number(), self.now)
                return answer
            case "Query":
                fresh = self._handle(call)
                if (answer := self.indexes.answer(call.json(), fresh, self.tick)) is not fresh:
                    self.record_situation("an index gives stale rows")
                return answer
            case "PutItem" | "UpdateItem" | "DeleteItem" if (pk := _key(call.json())).startswith(_WATCHED):
                return self._write(call, pk, worker)
        return self._handle(call)

    def _write(self, call, pk, worker):
        before, answer = self._stored(pk), self._handle(call)
        if (after := self._stored(pk)) != before:
            self.writes.append(Write(self.now, worker, pk, before, after))
            if self.rng.random() < self.fault_rates.lag:
                self.indexes.hold(pk, before, self.tick, self.rng.choice([10, 60, 300]))
        return answer

    def _stored(self, pk):
        return json.loads(self.stack.aws.journal.value("SELECT item FROM items WHERE key = ?", pk) or "{}")


def members(item, name):
    """Return the strings in a stored item's set or list attribute."""
    return [*item.get(name, {}).get("SS", ()), *(each["S"] for each in item.get(name, {}).get("L", ()))]


def added(write, name):
    """Return the strings that a write added to a set or list attribute."""
    return set(members(write.after, name)) - set(members(write.before, name))


def _key(request):
    return (request.get("Key") or request.get("Item") or {}).get("pk", {}).get("S", "")


def _summary(call):
    if call.service != "dynamodb":
        return f"{call.operation} {call.path.removeprefix('/bucket')}".removesuffix(" /").strip()
    request = call.json()
    partition = request.get("Item", {}).get("shelf", {}).get("S", "")
    return f"{call.operation} {_key(request)} {request.get('UpdateExpression') or partition}".strip()


def _describe(message):
    if "eventType" in (event := json.loads(message.body)):
        return f"{event['eventType']} for {event['mail']['tags'].get('email_id', ['no email'])[0]}"
    event = notifications.parse_message(message.body)
    return f"{type(event).__name__} {getattr(event, 'email_id', '')}"
