"""Archives a home that a team has worked in: `python -m tests.formats.write_workspace NAME`.

The home has each kind of record that staff make, from notes and saved answers to settings and incidents, and a queued
message of each type that `write_queues` lacks. An existing archive is never overwritten.
"""

import sys
from datetime import date, timedelta

from replydesk.domain.rating_links import rating_links
from replydesk.domain.tasks import FillDue, WeeklySummaryDue
from replydesk_admin.exam_gate import model_pair, record_exam
from replydesk_admin.operate import (
    access,
    answers,
    assistance,
    audit,
    customer_panel,
    incident_suggestions,
    incidents,
    people,
    previews,
    quality,
    ratings,
    releases,
    replying,
    reruns,
    reviews,
    running_actions,
    saved_cases,
    sources,
    threads,
    tickets,
    topics,
)
from replydesk_admin.operate.settings_changes import SettingEdit, change_settings
from tests.formats.write_queues import HomeBuilder
from tests.formats.write_state import archived
from tests.support import fake_actions, outage
from tests.support.harness import CARDS, INVOICE, REFUND, TRIAL, UNANSWERABLE, write_kb
from tests.support.model_servers import OpenAIServer, call, reply
from tests.support.offline import stay_offline

KIM = "kim@acme.example"
LEE = "lee@acme.example"
REMOVED = "max@acme.example"
BEES = "We sponsor a beekeeping festival once a year."
INSTRUCTION = "fine, we will send honey"
HONEY = "Hello,\n\nWe will send honey."
CONNECTOR = """
[connectors.shop]
kind = "http"
base_url = "https://api.acme.example/v2"
[connectors.shop.calls.get_parcel]
description = "One of this customer's parcels."
request = "GET /parcels/{parcel}"
owner = "email"
fields = ["id", "status"]
"""


def script(models):
    def draft(request):
        return reply(HONEY) if INSTRUCTION in request.text else outage.draft(request)

    models.always("triage", outage.triage)
    models.always("draft", draft)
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


def new_thread(builder, name, text):
    """Start a thread whose subject sets it apart from those that every archived workspace has."""
    builder.run(name, text, subject="Request")
    return thread_id(builder, name)


def add_settings(builder):
    for signature in ("The Acme team", "Acme support"):
        change_settings(builder.harness.services, [SettingEdit("signature", signature)], KIM)
        builder.harness.settle()
    services = builder.harness.services
    record_exam(services, "support", model_pair(services.live_settings()), "passed")


def add_feedback(builder):
    """Rate a reply, check it and save it as a case. Return the token of its rating links."""
    services = builder.harness.services
    new_thread(builder, "rated", INVOICE)
    email_id = builder.ids["rated"]
    ratings.rate(services, services.runs.get(email_id), helpful=True, comment="Quick.")
    quality.check(services, email_id, KIM, is_right=True, note="Good.", sampled=True)
    saved_cases.save_case(services, email_id, must_say="Billing page")
    return rating_links("", email_id, services.rating_key.get_or_create()).yes.rpartition("/")[2]


def add_staff_work(builder):
    harness, services = builder.harness, builder.harness.services
    snoozed = new_thread(builder, "snoozed", UNANSWERABLE)
    tickets.tag(services, snoozed, KIM, ["vip"])
    tickets.snooze(services, snoozed, KIM, harness.clock() + timedelta(days=1))
    assistance.ask_for_draft(services, snoozed, INSTRUCTION, KIM)
    run_action(builder, "ran", "E")
    harness.settle()
    access.add_user(services, REMOVED, "agent", KIM)
    people.remove_colleague(services, REMOVED, None, KIM, audit=lambda *_: None)


def run_action(builder, name, order):
    services, thread = builder.harness.services, new_thread(builder, name, TRIAL)
    request_id = running_actions.ask_check(services, thread, KIM, "resend_receipt", {"order": order}).request_id
    builder.harness.settle()
    confirmation = running_actions.find_check(services, thread, KIM, request_id).confirmation
    running_actions.run_action(services, thread, KIM, request_id, confirmation)


def add_incidents(builder):
    """Leave one incident at each stage, each with a customer of the same name. Return their ids."""
    harness, services, ids = builder.harness, builder.harness.services, {}
    for name in ("cleared", "clearing", "resolved", "affected"):
        ids[name] = incidents.open_incident(services, f"{outage.ABOUT} ({name})", outage.MESSAGE, KIM).incident_id
        new_thread(builder, name, outage.SYNC)
        if name != "affected":
            incidents.resolve_incident(services, ids[name], KIM, outage.ALL_CLEAR)
        if name == "cleared":
            harness.settle()
        elif name == "clearing":
            harness.step("reconcile")
        builder.park()
    topics.rename(services, "Sync", "Syncing")
    incident_suggestions.dismiss(services, "Syncing")
    return ids


def add_previews(builder):
    """Finish a preview, and leave a tried email waiting for each of its steps. Return their ids."""
    harness, services, steps = builder.harness, builder.harness.services, ("intake", "retrieve")
    preview = previews.start_preview(services, [SettingEdit("departments.sales.mode", "review")], KIM)
    harness.clock.advance(minutes=1)
    harness.settle()
    tries = []
    for done in range(len(steps) + 1):
        mail = {"sender": "tried@customer.example", "to": "", "subject": "Request", "text": CARDS}
        tries.append(previews.try_email(services, KIM, **mail, is_admin=True).preview_id)
        harness.step(*steps[:done])
        builder.park()
    return {"preview": preview.preview_id, "tries": tries}


def add_queued_requests(builder):
    """Queue what staff and customers ask for from a page. Return the ids under which the results will be."""
    harness, services = builder.harness, builder.harness.services
    run_action(builder, "ending", "F")
    harness.step("act")
    builder.park()
    run_action(builder, "confirmed", "G")
    builder.park()
    thread = new_thread(builder, "unhelped", INVOICE)
    assistance.ask_for_draft(services, thread, INSTRUCTION, KIM)
    harness.step("retrieve")
    assistance.ask_for_draft(services, thread, INSTRUCTION, LEE)
    ratings.rate(services, services.runs.get(builder.ids["unhelped"]), helpful=False)
    tickets.assign(services, thread, KIM, LEE)
    look_up = customer_panel.ask_look_ups(services, thread, KIM)
    check = running_actions.ask_check(services, thread, KIM, "resend_receipt", {"order": "H"})
    change_settings(services, [SettingEdit("guidance", "Be brief.")], KIM)
    services.queues.send(WeeklySummaryDue(monday=date(2027, 2, 22), subject="[Weekly] A week", text="It was quiet."))
    builder.park()
    return {"look-up": look_up.request_id, "check": check.request_id}


def main(name):
    with OpenAIServer() as models, archived(name) as (harness, facts):
        builder, services = HomeBuilder(harness), harness.services
        script(models)
        harness.stack.publish_folder(write_kb(harness.kb, models, fake_actions.RULES + CONNECTOR))
        add_settings(builder)
        facts["confirmation"] = add_settled_runs(builder)
        facts["session"] = access.start_session(services, access.add_user(services, KIM, "admin", "sam"))
        facts["token"] = access.add_token(services, "crm", "agent", "sam")[1]
        audit.record_success(services, "sam", "users add")
        facts["rating token"] = add_feedback(builder)
        add_staff_work(builder)
        facts.update(add_previews(builder))
        facts["incidents"] = add_incidents(builder)
        facts.update(add_queued_requests(builder))
        add_queued_work(builder)
        builder.put_back()
        facts.update({"emails": builder.ids, "model url": models.url})


if __name__ == "__main__":
    stay_offline()
    main(*sys.argv[1:])
