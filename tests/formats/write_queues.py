"""Archives a home with work in progress: `python -m tests.formats.write_queues NAME`.

The home has a queued message of every type, a run in every state in which one can wait or end, and a release that uses
a chat model and searches by department. An existing archive is never overwritten.
"""

import sys
from datetime import timedelta
from unittest.mock import patch

from replydesk.runtime import erasure
from replydesk.tasks import retention
from replydesk_admin.operate.aside import retry
from replydesk_ops.local.customer import message_id
from tests.formats.write_state import archived
from tests.support.harness import (
    ADDRESS,
    CARDS,
    INVOICE,
    PASSWORD,
    REFUND,
    STAFF,
    TRIAL,
    UNANSWERABLE,
    parsed,
    write_kb,
)
from tests.support.model_servers import OpenAIServer
from tests.support.offline import stay_offline

SETTINGS = 'search = "department"\nretention_days = 30\n[limits]\nper_sender_per_day = 1\n[digest]\nhour = 0'


class HomeBuilder:
    """Builds up a home. Queued messages are set aside so that later mail does not run them, and are put back last."""

    def __init__(self, harness):
        self.harness, self.parked, self.ids = harness, [], {}

    def put_back(self):
        for queue, body in self.parked:
            self.harness.stack.aws.sqs.send(queue, body)

    def park(self):
        for name in self.harness.stack.lambdas.functions:
            while batch := self.harness.stack.lambdas.take(name):
                for record in batch["Records"]:
                    self.parked.append((record["eventSourceARN"].rpartition(":")[2], record["body"]))
                    self.harness.stack.aws.sqs.delete(record["receiptHandle"])

    def mail(self, name, text, **mail):
        return self.harness.mail(text, **{"sender": f"{name}@customer.example"} | mail)

    def run(self, name, text, *steps, **mail):
        """Process an email to the end, or only through `steps`. No sweep runs, as it would advance the other emails."""
        raw = self.mail(name, text, **mail)
        self.ids[name] = self.harness.queue(raw)
        self.harness.step(*steps) if steps else self.harness.settle()
        self.park()
        return raw

    def review_address(self):
        return str(parsed(self.harness.sent("review")[-1])["Reply-To"])


def add_settled_runs(builder):
    harness = builder.harness
    harness.clock.advance(days=-40)
    builder.run("expired", REFUND)
    harness.clock.advance(days=38)
    builder.run("thanks", REFUND)
    thanked = harness.id_of(harness.sent()[-1])
    builder.run("overdue", PASSWORD)
    harness.clock.advance(days=1)
    builder.run("aside", TRIAL, Auto_Submitted="auto-generated")
    harness.clock.advance(days=1)
    builder.run("waiting", PASSWORD)
    builder.run("answered", REFUND)
    builder.run("thanks", "Thank you!", cites=[thanked])
    builder.ids["duplicate"] = harness.queue(builder.run("handed", UNANSWERABLE))
    harness.settle()
    for number in range(4):
        builder.run("held", f"{INVOICE} Ticket {number}.", sender="answered@customer.example")
    for name in ("erased", "erasing"):
        builder.run(name, CARDS)
        tombstone = harness.services.runs.begin_erasing(harness.services.runs.get(builder.ids[name]))
        if name == "erased":
            erasure.finish_erasing([tombstone], harness.services)


def add_queued_work(builder):
    harness, steps = builder.harness, ("intake", "retrieve", "draft", "send")
    builder.ids["received"] = harness.queue(builder.mail("received", REFUND))
    builder.park()
    for done, name in enumerate(("routed", "retrieved", "drafted"), 1):
        builder.run(name, REFUND, *steps[:done])
    builder.run("unanswerable", UNANSWERABLE, *steps[:3])
    builder.run("reviewable", PASSWORD, *steps[:3])
    builder.run("forced", TRIAL, Auto_Submitted="auto-generated")
    retry(harness.services, builder.ids["forced"], "sam")
    builder.park()
    builder.run("approved", PASSWORD)
    builder.run("approval", "approve", "intake", sender=STAFF, to=builder.review_address())
    builder.run("mistake", "approve", "intake", sender=STAFF)
    cites = [message_id(builder.run("taken", UNANSWERABLE))]
    builder.run(
        "takeover", "I have this.", "intake", sender=STAFF, to="taken@customer.example", Cc=ADDRESS, cites=cites
    )
    for name in ("bounce", "complaint"):
        builder.run(name, TRIAL, *steps, sender=f"{name}@simulator.amazonses.com")
    for name in ("rejected", "failed"):
        builder.run(name, INVOICE)
        harness.stack.aws.ses.report(harness.sent()[-1], "Reject", {"reason": "Bad content"})
        if name == "failed":
            harness.step("reconcile")
        builder.park()
    with patch.object(retention, "BUDGET", timedelta(0)):
        harness.stack.lambdas.invoke("reconcile", {})
    builder.park()


def main(name):
    with OpenAIServer() as models, archived(name) as (harness, facts):
        builder = HomeBuilder(harness)
        harness.stack.publish_folder(write_kb(harness.kb, models, SETTINGS, mode={"support": "review"}))
        add_settled_runs(builder)
        facts["review address"] = builder.review_address()
        facts["held for"] = harness.services.runs.get(builder.ids["held"]).department or "support"
        facts["sends notices"] = harness.services.live_settings().handover_notice is not False
        add_queued_work(builder)
        builder.put_back()
        facts.update({"emails": builder.ids, "model url": models.url})


if __name__ == "__main__":
    stay_offline()
    main(*sys.argv[1:])
