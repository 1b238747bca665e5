"""An export has all of a customer's data and nobody else's. After an erasure, nothing of theirs is stored."""

import base64
import io
import json
import tarfile
from contextlib import suppress
from unittest.mock import patch

import pytest

from replydesk.readmodel import customers as read_model
from replydesk.store.threads import Threads
from replydesk_admin.operate import customers, export, threads
from replydesk_admin.operate.customer_data import find_customer_data
from replydesk_admin.operate.dead_letters import list_dead_letters
from replydesk_ops.exports import export_as_json
from replydesk_ops.local.aws import calling_as
from replydesk_ops.local.sent_copies import sent_about
from replydesk_ops.local.wire import json_response
from tests.support.harness import (
    ADDRESS,
    ANA,
    BEN,
    INVOICE,
    LONG_PADDING,
    REFUND,
    STAFF,
    TRIAL,
    UNANSWERABLE,
    Crash,
    body,
    crash,
    ending,
    failing,
    parsed,
)
from tests.support.model_servers import HttpError
from tests.support.traces import files_containing, stored_keys

HERS, HIS = "zeppelin", "marzipan"
QUESTION = f"{REFUND} It was for the {HERS}."
UNINITIALISED = ("data_level0.bin", "length.bin")
SPAM = {"spam": "FAIL"}


def erase(harness, address=ANA):
    customer_data = find_customer_data(harness.services, address)
    customers.erase(harness.services, customer_data)
    harness.stack.forget_erased()
    return customer_data


def exported(harness, address=ANA):
    customer_data = find_customer_data(harness.services, address)
    sent = sent_about(harness.stack.aws, {run.email_id for run in customer_data.runs})
    return export_as_json(
        export.build_export(harness.services, customer_data),
        [*export.mail_files(harness.services, customer_data), *sent],
    )


def bounce_of(original):
    """Build a bounce from a server that quotes the original in base64 and does not name the recipient."""
    return (
        (
            f"From: MAILER-DAEMON@mx.example\r\nTo: {ADDRESS}\r\nSubject: Undelivered Mail Returned to Sender\r\n"
            'Content-Type: multipart/report; report-type=delivery-status; boundary="b"\r\n\r\n'
            "--b\r\n\r\nIt failed.\r\n--b\r\nContent-Type: text/plain\r\nContent-Transfer-Encoding: base64\r\n\r\n"
        ).encode()
        + base64.encodebytes(original)
        + b"--b--\r\n"
    )


def test_erase_leaves_nothing_of_a_customer_and_all_of_another(harness, home):
    ben = harness.ask(f"{TRIAL} It is for {HIS}.", sender=BEN)
    before, bens = threads.show_thread(harness.services, ben["thread_id"]), stored_keys(harness)
    question = harness.mail(QUESTION, sender="Ana <ANA@Customer.example>", subject=f"My {HERS}")
    first, _ = harness.receive(question, question)
    harness.ask("Thanks!", answering=first)
    harness.ask(f"Sam here.\n\n> {QUESTION}", sender=STAFF, to=ANA, answering=first)
    harness.ask(f"{UNANSWERABLE} By {HERS}?")
    harness.ask(QUESTION, verdicts=SPAM)
    harness.ask(QUESTION, verdicts={"dmarc": "FAIL", "dkim": "FAIL"})
    harness.clock.advance(days=1, hours=8)
    harness.stack.sweep()
    assert any(HERS in mail.text() for mail in harness.sent("notice")), "the digest quotes her"
    assert files_containing(home, ANA)

    erase(harness, "Ana@CUSTOMER.example")

    assert files_containing(home, ANA, HERS) == set()
    assert stored_keys(harness) == bens
    assert threads.show_thread(harness.services, ben["thread_id"]) == before
    assert [mail.to for mail in harness.sent()] == [[BEN]]
    assert ending(harness.receive(question)[0]) == ("replied", "answered")


def test_erase_finds_mail_that_the_index_does_not_list_yet(harness, home):
    harness.ask(QUESTION)
    harness.once("operator", "Query", '"customers"', before=lambda call: json_response({"Items": []}), times=99)

    erase(harness)

    assert files_containing(home, ANA, HERS) == set()


def test_erase_deletes_a_thread_that_only_its_email_names_with_what_was_added_after_the_search(harness, home):
    first = harness.ask(QUESTION)
    with patch.object(Threads, "of_customer", return_value=[]), patch.object(read_model, "threads_of", return_value=[]):
        customer_data = find_customer_data(harness.services, ANA)
        harness.ask(f"{TRIAL} It is for the {HERS} too.", answering=first)
        harness.once("operator", "Query", '"customers"', before=lambda call: json_response({"Items": []}), times=99)

        customers.erase(harness.services, customer_data)

    harness.stack.forget_erased()
    assert files_containing(home, ANA, HERS) == set()
    assert [thread.thread_id for thread in customer_data.threads] == [first["thread_id"]]


def test_a_hand_over_that_an_erasure_overtakes_sends_her_no_notice(harness_with):
    harness = harness_with("handover_notice = true")
    harness.queue(harness.mail(UNANSWERABLE))
    harness.once("escalate", "UpdateItem", "list_append", before=lambda call: erase_in_mid_step(harness))

    harness.settle()

    assert harness.all_hooks_fired()
    assert not harness.sent("notice")


def erase_in_mid_step(harness):
    with calling_as("operator"):
        customers.erase(harness.services, find_customer_data(harness.services, ANA))


def test_erase_deletes_staff_and_automatic_mail_about_the_customer(harness_with, home):
    harness = harness_with(mode="review")
    waiting = harness.ask(QUESTION, subject=f"My {HERS}")
    request = parsed(waiting["sent"][0])
    quoted = {"sender": STAFF, "subject": request["Subject"]}
    harness.ask(f"hmm\n\n> {QUESTION}", to=request["Reply-To"], **quoted)
    harness.ask(f"approve\n\n> {QUESTION}", to=request["Reply-To"], verdicts=SPAM, **quoted)
    harness.ask(f"Away.\n\n> {QUESTION}", answering=waiting, Auto_Submitted="auto-replied", **quoted)
    harness.ask(f"approve\n\n> {ANA} wrote: {QUESTION}", **quoted)
    harness.ask(f"Unsigned.\n\n> {QUESTION}", to=ANA, verdicts={"dmarc": "FAIL", "dkim": "FAIL"}, **quoted)
    harness.ask(f"What do I tell {ANA} of her {HERS}?", sender=STAFF, Message_ID="<asking@acme.example>")
    harness.ask(TRIAL, sender=STAFF, cites=["<asking@acme.example>"])
    harness.receive(bounce_of(harness.mail(QUESTION)), request.as_bytes())
    harness.receive(bounce_of(request.as_bytes()), verdicts=SPAM)

    assert len(erase(harness).mentions) == 9

    assert files_containing(home, ANA, HERS) == set()
    assert stored_keys(harness) == set()


def test_erase_deletes_a_batch_of_held_mail_and_a_bounce_notice(harness_with, home):
    harness = harness_with("[limits]\nper_sender_per_day = 1")
    bouncing = "bounce@simulator.amazonses.com"
    harness.ask(QUESTION, sender=bouncing)
    harness.receive(*(harness.mail(f"{QUESTION} {number}") for number in range(5)))
    assert "[Loop limit]" in parsed(harness.sent()[-1])["Subject"]
    assert HERS not in json.dumps(exported(harness, BEN))
    assert exported(harness, bouncing)["suppressed"]
    erase(harness)
    erase(harness, bouncing)
    assert files_containing(home, ANA, bouncing, HERS) == set()
    assert stored_keys(harness) == set()


def test_another_customers_mail_about_her_is_reported_kept_and_never_exported(harness):
    first = harness.ask(QUESTION)
    ben = harness.ask(f"I work with her on {HIS}.", sender=BEN, answering=first)
    harness.ask(f"Buy {HIS}", sender=f"di{ANA}", verdicts=SPAM)
    harness.receive(bounce_of(f"{ANA} and {BEN} both want {HIS}".encode()))
    before = threads.show_thread(harness.services, ben["thread_id"])

    copy = exported(harness)
    customer_data = erase(harness)

    assert HIS not in json.dumps(copy)
    assert BEN not in json.dumps(copy)
    assert len(copy["withheld"]) == 2
    assert [run.email_id for run in customer_data.kept] == [ben["email_id"]]
    assert threads.show_thread(harness.services, ben["thread_id"]) == before
    assert len(find_customer_data(harness.services, f"di{ANA}").runs) == 1


def test_export_holds_each_mail_as_it_came_and_as_it_left(harness):
    question = harness.mail(QUESTION)
    latin = f"From: {ANA}\r\nSubject: Pills\r\n\r\nCaf\xe9".encode("latin-1")
    [first] = harness.receive(question)
    harness.receive(latin, verdicts=SPAM)
    unread = harness.mail(INVOICE)
    harness.queue(unread)

    copy = exported(harness)

    assert [turn["text"] for turn in copy["threads"][0]["transcript"]][::2] == [QUESTION]
    assert [email["outcome"] for email in copy["emails"]] == ["replied", "quarantined", None]
    contents = [(file["encoding"], file["content"]) for file in copy["files"]]
    assert contents[:3] == [
        ("utf-8", question.decode()),
        ("base64", base64.b64encode(latin).decode()),
        ("utf-8", unread.decode()),
    ]
    assert harness.id_of(first["sent"][0]) in contents[3][1]


@pytest.mark.parametrize("done", [0, 2, 4])
def test_an_email_on_its_way_is_dropped_and_its_notification_starts_nothing(harness, home, done):
    harness.queue(harness.mail(QUESTION))
    notification = harness.stack.aws.journal.value("SELECT body FROM messages")
    harness.step(*("intake", "retrieve", "draft", "send")[:done])
    erase(harness)
    harness.stack.aws.sqs.send("IntakeQueue", notification)
    harness.stack.sweep()
    assert files_containing(home, ANA, HERS) == set()
    assert (stored_keys(harness), harness.sent(), list_dead_letters(harness.services)) == (set(), [], [])


@pytest.mark.parametrize(
    ("step", "operation", "more"),
    [
        ("intake", "PutObject", LONG_PADDING),
        ("intake", "PutItem", ""),
        ("retrieve", "UpdateItem", ""),
        ("retrieve", "PutObject", LONG_PADDING),
        ("escalate", "UpdateItem", ""),
    ],
    ids=lambda value: value[:12].strip(),
)
def test_a_worker_deletes_what_it_wrote_during_the_erasure(harness, home, step, operation, more):
    harness.queue(harness.mail(f"{UNANSWERABLE} By {HERS}?{more}"))
    harness.once(
        step,
        operation,
        before=lambda call: customers.erase(harness.services, find_customer_data(harness.services, ANA)),
    )
    harness.settle()
    harness.stack.sweep()
    harness.stack.aws.journal.scrub()
    assert harness.all_hooks_fired()
    assert files_containing(home, ANA, HERS) == set()


def test_erase_deletes_her_dead_letters_and_keeps_those_of_a_customer_who_copied_her(harness, home):
    harness.once("intake", "PutItem", "run#", before=failing("AccessDeniedException"), times=16)
    harness.receive(harness.mail(QUESTION))
    [ben] = harness.receive(harness.mail(TRIAL, sender=BEN, Cc="carla@customer.example"))
    harness.stack.aws.sqs.send("ReconcileDeadLetters", f"a broken event about {ANA}")
    erase(harness)
    erase(harness, "carla@customer.example")
    assert files_containing(home, ANA, HERS) == set()
    assert [letter.email_id for letter in list_dead_letters(harness.services)] == [ben["email_id"]]


@pytest.mark.parametrize("writes", [1, 5, 9, 17])
def test_an_erase_that_was_cut_short_can_be_run_again(harness, home, writes):
    first = harness.ask(QUESTION + LONG_PADDING)
    harness.ask("Thanks!", answering=first)
    harness.ask(f"Away.\n\n> {QUESTION}", sender=STAFF, answering=first, Auto_Submitted="auto-replied")
    left = iter(range(writes - 1, -100, -1))
    for operation in ("PutItem", "DeleteItem", "DeleteObject"):
        harness.once("operator", operation, after=lambda call: None if next(left) else crash(call), times=100)
    with pytest.raises(Crash):
        erase(harness)
    erase(harness)
    assert files_containing(home, ANA, HERS) == set()
    assert stored_keys(harness) == set()


def test_an_erase_that_is_run_again_at_once_finds_what_the_index_does_not_list_yet(harness, home):
    harness.ask(QUESTION + LONG_PADDING)
    harness.once("operator", "DeleteObject", after=crash)
    with pytest.raises(Crash):
        erase(harness)
    harness.once("operator", "Query", '"erasing"', before=lambda call: json_response({"Items": []}))

    erase(harness)

    assert files_containing(home, ANA, HERS) == set()
    assert stored_keys(harness) == set()


def test_the_sweep_finishes_what_an_erase_began(harness, home):
    harness.ask(QUESTION)
    harness.once("operator", "DeleteItem", before=crash)
    with suppress(Crash):
        erase(harness)
    harness.stack.sweep()
    assert files_containing(home, ANA, HERS) == set()


def test_no_memory_of_the_process_is_left_in_the_index(harness, home):
    harness.ask(QUESTION)
    packed = harness.services.bucket.read(f"releases/{harness.services.releases.live().index}/index.tar")
    with tarfile.open(fileobj=io.BytesIO(packed)) as tar:
        built = [tar.extractfile(file).read() for file in tar if file.name.endswith(UNINITIALISED)]
    searched = [file.read_bytes() for file in home.glob("releases/**/*.bin") if file.name in UNINITIALISED]
    assert [any(content) for content in (*built, *searched)] == [False] * 4


def test_an_address_that_bounced_is_answered_again_once_unsuppressed(harness):
    bouncing = "bounce@simulator.amazonses.com"
    harness.ask(REFUND, sender=bouncing)
    assert customers.unsuppress(harness.services, bouncing.upper())
    assert not customers.unsuppress(harness.services, bouncing)
    assert "14 days" in body(harness.ask(TRIAL, sender=bouncing)["sent"][0])


def test_logs_hold_no_address_or_words_even_when_errors_quote_them(harness, home):
    def quoting(call):
        raise ValueError(f"{ANA} wrote {QUESTION}")

    harness.models.script("triage", HttpError(500, message=QUESTION))
    harness.models.script("draft", HttpError(400, message=f"{ANA}: {QUESTION}"))
    harness.once("retrieve", "UpdateItem", before=quoting)
    harness.once("escalate", "SendEmail", before=quoting)
    for queue in ("IntakeQueue", "SendQueue", "ReconcileQueue"):
        harness.stack.aws.sqs.send(queue, json.dumps({"version": 1, "type": ANA, "mail": QUESTION}))
    harness.ask(QUESTION, subject=HERS)
    log = (home / "functions.log").read_text()
    assert harness.all_hooks_fired()
    assert "ValueError" in log
    assert ANA not in log
    assert HERS not in log
