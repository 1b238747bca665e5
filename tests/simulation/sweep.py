"""Simulates failures that only the sweep can repair.

The checks are that the sweep requeues stalled work only rarely, and that it gets past a run that cannot be read.
"""

import json
from collections import defaultdict
from datetime import timedelta
from itertools import pairwise

from replydesk.domain.events import EmailEvent, EmailReceived
from replydesk.runtime import notifications

_MIN_REQUEUE_GAP = timedelta(hours=8)
_CORRUPT_RUN = "run#0"


class SweepMixin:
    """The steps of `People` that run the sweep, or cause the failures that it repairs."""

    def sweep(self, **span):
        self.world.pass_time(timedelta(**span or {"minutes": self.rng.choice([1, 31])}))
        self.world.note("SWEEP")
        return self.world.spawn("sweep", lambda: self.world.stack.lambdas.invoke("reconcile", {}), can_fail=True)

    def sweep_later(self):
        """Sweep again some hours later. The previous sweep ends first, as Lambda's timeout would ensure."""
        self.world.run_until(lambda: not any(worker.name.startswith("sweep") for worker in self.world.workers))
        self.sweep(hours=self.rng.choice([1, 1, 1, 9]))

    def lose_a_message(self):
        """Drop messages between steps, as if they outlived the queue's retention. This lasts until the faults stop."""
        self.world.record_situation("a message is lost")
        self.world.losing = _moves_a_run

    def refuse_all_mail(self):
        self.world.record_situation("SES refuses all mail")
        self.world.refusing = True

    def corrupt_a_run(self):
        """Store an unreadable run. It is the oldest in its index partition, so the sweep meets it first."""
        self.world.record_situation("a run cannot be read")
        partition = self.rng.choice(["open", "open", "review"])
        self.services.table.put(
            {"pk": _CORRUPT_RUN, "format": 1, "record": "{", "shelf": partition, "shelved_at": "2000"}
        )

    def delete_corrupt_run(self):
        """Remove the unreadable run before the checks, because the reports that they use would fail on it."""
        self.services.table.delete(_CORRUPT_RUN)


def violations(world):
    """Check that stalled work is not requeued too often. A sweep stopped by a bad run shows up as lost mail."""
    by_body = defaultdict(list)
    for queued in world.queued:
        if queued.by.name.startswith("sweep") and _moves_a_run(queued.body):
            world.record_situation("the sweep restarts a run")
            by_body[queued.body].append(queued)
    for body, times in by_body.items():
        for first, second in pairwise(times):
            # The sweep marks a run only after queueing it, so a fault or a race may cause one repeat.
            if (
                first.by.ended <= second.by.began
                and not first.by.had_fault
                and second.time - first.time < _MIN_REQUEUE_GAP
            ):
                name = world.names.get(json.loads(body)["email_id"])
                yield f"{name} was queued again after only {second.time - first.time}"


def _moves_a_run(body):
    event = None if "eventType" in body else notifications.parse_message(body)
    return isinstance(event, EmailEvent) and not isinstance(event, EmailReceived)
