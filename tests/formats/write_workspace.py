"""Archives a home that a team has worked in: `python -m tests.formats.write_workspace NAME`.

The home has actions, notes, saved and suggested answers, users and tokens, and a queued message of each type that
`write_queues` lacks. An existing archive is never overwritten.
"""

import sys

from replydesk.domain.tasks import FillDue
from replydesk_admin.operate import (
    access,
    answers,
    audit,
    releases,
    replying,
    reruns,
    reviews,
    sources,
    threads,
    tickets,
)
from tests.formats.write_queues import HomeBuilder
from tests.formats.write_state import archived
from tests.support import fake_actions
from tests.support.harness import CARDS, REFUND, UNANSWERABLE, write_kb
from tests.support.model_servers import OpenAIServer, call
from tests.support.offline import stay_offline

KIM = "kim@acme.example"
BEES = "We sponsor a beekeeping festival once a year."


def script(models):
    models.always("triage", fake_actions.triage)
    models.always("draft", fake_actions.draft)
    models.always("suggestion", call("suggest_answer", teaches=True, question=UNANSWERABLE, answer=BEES))


def thread_id(builder, name):
    return builder.harness.thread(builder.ids[name]).thread_id


def add_settled_runs(builder):
    harness, services = builder.harness, builder.harness.services
    answers.add_answer(services, "Do you ship to Norway?", "We ship to Norway in 5 days.", KIM)
    harness.settle()
    (harness.kb / "sales/mistake.md").write_text("# Mistake\n\nEverything is free on Fridays.\n")
    harness.stack.publish_folder(harness.kb)
    builder.run("done", "Please refund order A.")
    builder.run("done", "Yes, please.", cites=[harness.id_of(harness.sent()[-1])])
    builder.run("asked", "Please refund order B.")
    confirmation = harness.id_of(harness.sent()[-1])
    builder.run("waiting", "Please cancel order C.")
    builder.run("large", f"{REFUND}\n\n" + "It was a long story. " * 1500)
    for name in ("noted", "taught", "released", "written", "teaching"):
        builder.run(name, UNANSWERABLE)
    for name in ("rerun", "redrafted"):
        builder.run(name, CARDS)
    tickets.note(services, thread_id(builder, "noted"), "sam", "Asked marketing.")
    tickets.assign(services, thread_id(builder, "noted"), "sam", KIM)
    replying.reply(services, thread_id(builder, "taught"), KIM, BEES)
    harness.settle()
    harness.clock.advance(minutes=15)
    harness.stack.sweep()
    return confirmation


def add_queued_work(builder):
    harness, services = builder.harness, builder.harness.services
    builder.run("approved", "Please cancel order D.")
    replying.reply(services, thread_id(builder, "teaching"), KIM, BEES)
    harness.step("send")
    builder.park()
    reruns.rerun(services, builder.ids["redrafted"], KIM)
    harness.step("retrieve")
    reruns.rerun(services, builder.ids["rerun"], KIM)
    reviews.submit_review(services, builder.ids["approved"], "approve", KIM)
    replying.reply(services, thread_id(builder, "written"), KIM, "Not this year.")
    threads.release(services, thread_id(builder, "released"))
    releases.request_rollback(services, None)
    answers.add_answer(services, "Do you ship to Peru?", "We ship to Peru in 9 days.", KIM)
    sources.request_sync(services)
    services.queues.send(FillDue())


def main(name):
    with OpenAIServer() as models, archived(name) as (harness, facts):
        builder, services = HomeBuilder(harness), harness.services
        script(models)
        harness.stack.publish_folder(write_kb(harness.kb, models, fake_actions.RULES))
        facts["confirmation"] = add_settled_runs(builder)
        facts["session"] = access.start_session(services, access.add_user(services, KIM, "admin", "sam"))
        facts["token"] = access.add_token(services, "crm", "agent", "sam")[1]
        audit.record_success(services, "sam", "users add")
        add_queued_work(builder)
        builder.put_back()
        facts.update({"emails": builder.ids, "model url": models.url})


if __name__ == "__main__":
    stay_offline()
    main(*sys.argv[1:])
