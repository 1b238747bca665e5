"""No IAM role grants an action that its function never needs.

The converse, that each role allows every call made, is checked in every flow test by conftest.py.
"""

from collections import defaultdict
from unittest.mock import patch

from replydesk.domain.events import STEPS
from replydesk_admin.ingest import vectors
from replydesk_admin.operate import answers, customers
from replydesk_admin.operate.customer_data import find_customer_data
from replydesk_ops.local.customer import message_id
from replydesk_ops.local.lambdas import LambdaContext
from replydesk_ops.local.template import load_template
from tests.support import fake_actions
from tests.support.harness import ADDRESS, ANA, BEN, INVOICE, LONG_PADDING, REFUND, STAFF, UNANSWERABLE, crash, write_kb
from tests.support.model_wire import Bedrock
from tests.support.permissions import HERE, Need, Policies, denied, needs, needs_of, of_model

TEMPLATE = load_template()
SETTINGS = "retention_days = 30" + fake_actions.RULES
MODELS = {"intake": Bedrock.CHAT, "retrieve": Bedrock.EMBEDDER, "draft": Bedrock.CHAT, "publish": Bedrock.EMBEDDER}


def asked_by_lambda(function):
    """Return the permissions that the Lambda service itself uses under a function's role."""
    if function is TEMPLATE.projector:
        stream = f"arn:aws:dynamodb:{HERE}:table/table/stream/1"
        source = {Need(f"dynamodb:{action}", stream) for action in ("DescribeStream", "GetRecords", "GetShardIterator")}
        source |= {Need("dynamodb:ListStreams", "*"), Need("sqs:SendMessage", TEMPLATE.queues["ProjectorFailures"].arn)}
    else:
        actions = ("ReceiveMessage", "DeleteMessage", "GetQueueAttributes")
        source = {Need(f"sqs:{action}", TEMPLATE.queues[name].arn) for action in actions for name in function.queues}
    return {
        *source,
        *(
            Need(f"logs:{action}", f"arn:aws:logs:{HERE}:log-group:loggroup:log-stream:1")
            for action in ("CreateLogStream", "PutLogEvents")
        ),
        *(Need(f"xray:{action}", "*") for action in ("PutTraceSegments", "PutTelemetryRecords")),
    }


def ordinary_mail(harness):
    """Cause a reply, a hand-over, a bounce, a pause, a review that times out, the digest, and their expiry."""
    harness.ask(REFUND)
    handed = harness.ask(UNANSWERABLE, sender=BEN)
    harness.ask("I am away.", sender=BEN, Auto_Submitted="auto-replied")
    harness.ask("I have this.", sender=STAFF, to=BEN, answering=handed)
    harness.ask("I am away.", sender=BEN, Auto_Submitted="auto-replied")
    harness.ask(REFUND, sender="bounce@simulator.amazonses.com")
    harness.services.flags.set_paused(True)
    harness.ask(REFUND, sender=BEN, subject="Paused")
    harness.services.flags.set_paused(False)
    harness.stack.publish_folder(write_kb(harness.kb, harness.models, SETTINGS, mode="review"))
    harness.ask(REFUND, sender=BEN, subject="Review")
    for days in (1.5, 2, 40):
        harness.clock.advance(days=days)
        # Locally all functions share one cache of releases. Clear it, so that the sweep reads them under its own role.
        harness.services.releases.get.cache_clear()
        harness.stack.sweep()
    harness.stack.publish_folder(write_kb(harness.kb, harness.models, SETTINGS))


def a_reply_that_only_ses_confirms(harness):
    harness.once("send", "SendEmail", after=crash)
    harness.queue(harness.mail(REFUND, sender=BEN))
    harness.settle()


def an_action_that_is_overtaken(harness):
    first = harness.mail("Please resend order B.", sender=BEN)
    harness.queue(first)
    harness.step("intake", "retrieve", "draft")
    harness.queue(harness.mail(INVOICE, sender=BEN, cites=[message_id(first)]))
    harness.step("intake", "retrieve")
    harness.settle()


def saved_answers_that_outdate_an_index(harness):
    for country in ("Norway", "Canada", "Chile"):
        harness.clock.advance(days=31)
        answers.add_answer(harness.services, f"Do you ship to {country}?", f"We ship to {country}.", "sam")
        harness.settle()


def a_build_that_takes_two_invocations(harness):
    for country in ("Peru", "Japan"):
        answers.add_answer(harness.services, f"Do you ship to {country}?", f"We ship to {country}.", "sam")
    with (
        patch.object(vectors, "_BATCH", 1),
        patch.object(LambdaContext, "get_remaining_time_in_millis", lambda _: 1000),
    ):
        harness.settle()


def messages_at(harness, step):
    """Give a step an unreadable message, a repeat after its run has ended, and a message for an erased email."""
    text = {"escalate": UNANSWERABLE, "act": "Please resend order A."}.get(step, REFUND)
    harness.queue(harness.mail(text + LONG_PADDING))
    harness.step(*STEPS[: min(STEPS.index(step), 3)])
    batch = harness.take(step)
    harness.deliver(step, batch)
    harness.settle()
    harness.stack.lambdas.invoke(step, batch)
    [run] = find_customer_data(harness.services, ANA).runs
    # As if the erasure had only begun, so that there is something left for the function to remove.
    harness.services.runs.begin_erasing(run)
    if step == "intake":
        # Intake's events name no thread, so intake removes a thread only if an email is erased while it is working.
        email_id = harness.queue(harness.mail(INVOICE, cites=[harness.id_of(harness.sent("reply")[-1])]))
        unread = run.model_copy(update={"event": run.event.with_fields(email_id=email_id)})
        harness.once(step, "PutItem", "run#", before=lambda call: harness.services.runs.begin_erasing(unread) and None)
        harness.step(step)
    harness.stack.lambdas.invoke(step, batch)
    customers.erase(harness.services, find_customer_data(harness.services, ANA))
    harness.stack.aws.sqs.send(TEMPLATE.functions[step].queue, "not an event")
    harness.step(step)
    harness.settle()


def test_each_role_grants_all_that_its_function_needs_and_no_other_action(harness_with):
    harness = harness_with(SETTINGS)
    harness.models.always("draft", fake_actions.draft)
    harness.stack.stream.catch_up()
    ordinary_mail(harness)
    a_reply_that_only_ses_confirms(harness)
    an_action_that_is_overtaken(harness)
    for step in STEPS:
        messages_at(harness, step)
    saved_answers_that_outdate_an_index(harness)
    a_build_that_takes_two_invocations(harness)
    harness.stack.aws.sqs.send("PublishQueue", "not an event")
    harness.settle()
    harness.stack.stream.catch_up()
    needed = defaultdict(set)
    for call in harness.calls:
        needed[call.caller].update(needs_of(call))

    for name in ("reconcile", "projector"):  # A token for the database is signed without a call.
        needed[name].add(Need("dsql:DbConnect", f"arn:aws:dsql:{HERE}:cluster/databasecluster"))
    for name, access in (("draft", "read"), ("act", "write")):  # The connectors' own tests make these calls.
        needed[name].update(needs("secretsmanager", "GetSecretValue", {"SecretId": f"replydesk/table/{access}/stripe"}))
    needed["reconcile"].add(Need("s3:PutObject", "arn:aws:s3:::bucket/dossiers/1"))  # for an all-clear that is long

    for name, function in (TEMPLATE.functions | {"projector": TEMPLATE.projector}).items():
        wanted = needed[name] | asked_by_lambda(function) | set(of_model(MODELS[name]) if name in MODELS else ())
        grants = Policies(TEMPLATE.document, Address=ADDRESS).of_function(name)
        assert not denied(wanted, grants), name
        assert {grant.action for grant in grants} == {need.action for need in wanted}, name
