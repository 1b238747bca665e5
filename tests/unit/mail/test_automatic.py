"""Telling bounces, auto-replies and list mail from email that a person wrote."""

import pytest

from replydesk_ops.keyless.automatic_mail import automated_by_wording
from tests.unit.mail.samples import multipart, part, read

STATUS = part("message/delivery-status", "Final-Recipient: rfc822; bob@x.example\r\nStatus: 5.1.1")
FAILURE = "Your message could not be delivered.\n550 5.1.1 User unknown"
AWAY = "I am out of the office until Monday."


def report(kind):
    return multipart(f"report; report-type={kind}", part("text/plain", "A report."))


@pytest.mark.parametrize(
    ("kind", "mail"),
    [
        ("bounce", report("delivery-status")),
        ("bounce", {"From": "MAILER-DAEMON"}),
        ("bounce", {"From": "MAILER-DAEMON <>"}),
        ("feedback", {"From": "no-reply@sns.example", "body": '{"notificationType":"Complaint"}'}),
        ("bounce", {"From": "Mail Delivery Subsystem <mailer-daemon@mx.example>"}),
        ("bounce", {"From": "postmaster@mx.example", "Subject": "Unzustellbar: Invoice"}),
        ("bounce", {"From": "cats-owner@lists.example", "Subject": "Message rejected", "List_Id": "<cats>"}),
        ("bounce", {"Return_Path": "<>", "body": FAILURE}),
        ("bounce", {"X_Failed_Recipients": "bob@x.example"}),
        ("feedback", report("feedback-report")),
        ("feedback", {"Subject": "Report Domain: acme.example Submitter: mx.example Report-ID: 1"}),
        ("auto-reply", report("disposition-notification")),
        ("auto-reply", {"Auto_Submitted": "Auto-Replied (vacation)"}),
        ("auto-reply", {"Auto_Submitted": "auto-generated"}),
        ("auto-reply", {"X_Autoreply": "yes"}),
        ("auto-reply", {"Precedence": "auto_reply"}),
        ("auto-reply", {"Return_Path": "<>"}),
        ("list", {"List_Id": "Cats <cats.lists.example>", "Sender": "group@acme.example"}),
        ("list", {"List_Id": "<group.acme.example.evil.example>"}),
        ("list", {"List_Unsubscribe": "<https://news.example/leave>"}),
        ("list", {"Precedence": "bulk"}),
        ("no-reply", {"From": "Do_Not_Reply@bank.example", "Reply_To": "help@bank.example"}),
        ("no-reply", {"From": "billing-noreply+7@bank.example"}),
    ],
)
def test_automated_mail_is_classified_by_kind(kind, mail):
    assert read(**mail).automated == kind


@pytest.mark.parametrize(
    ("kind", "mail"),
    [
        ("bounce", {"From": "postmaster@mx.example", "Subject": "Re: Invoice", "body": "550 - no such user"}),
        ("bounce", {"From": "post_master@mx.example", "body": FAILURE}),
        ("auto-reply", {"Subject": "Réponse automatique : Invoice", "body": "Je reviens lundi."}),
        ("auto-reply", {"Subject": "Out of Office: Re: Invoice", "body": AWAY}),
        ("auto-reply", {"Subject": "Out of Office: Invoice", "body": AWAY, "In_Reply_To": "<1@acme.example>"}),
        ("auto-reply", {"body": "Hello,\n\nThis is an automated reply. We have your message."}),
    ],
)
def test_wording_alone_is_left_to_triage_and_the_keyless_model_detects_it(kind, mail):
    email = read(**mail)
    assert (email.automated, automated_by_wording(email)) == (None, kind)


@pytest.mark.parametrize(
    "mail",
    [
        {"Subject": "Undeliverable: my invoice", "body": f"I keep getting this:\n\n{FAILURE}"},
        {"Subject": "Delivery failed", "body": FAILURE},
        {"Subject": "Fwd: Undelivered Mail", **multipart("mixed", part("text/plain", FAILURE), STATUS)},
        {"Subject": "Out of office", "body": f"{AWAY} Please pause my plan."},
        {"Subject": "Vacation: pause my plan", "body": f"{AWAY} Please pause my plan."},
        {"Subject": "Auto-reply: not working", "body": "Mine never goes out."},
        {"Subject": "Automatic reply: how do I turn it off?", "body": "It is on all the time."},
        {"Subject": "Re: Automatic reply: Invoice", "body": "I am back now."},
        {"Subject": "Re: Invoice", "body": f"{AWAY} Send it to Bob.", "In_Reply_To": "<1@acme.example>"},
        {"Subject": "Complaint about message from your agent"},
        {"body": "If this is an automated reply, get me a person."},
        {"From": "postmaster@shop.example", "body": "Can we have a second seat?"},
        {"From": "it-admin@shop.example", "Subject": "Delivery failure", "body": "Why do your invoices bounce?"},
        {"From": "it-admin@shop.example", "body": "Our users see 550 5.1.1 User unknown. Please fix it."},
        {"From": "bruno.reply@shop.example"},
        {"From": "shop-owner@shop.example", "Subject": "Delivery problem", "body": "My parcel is late."},
        {"Auto_Submitted": "no"},
        {"X_Auto_Response_Suppress": "All"},
        {"Precedence": "first-class", "Feedback_ID": "1:ses"},
        {"body": "I am out of the office until June, so please pause my plan."},
    ],
)
def test_mail_from_people_is_never_classified_as_automated(mail):
    email = read(**mail)
    assert (email.automated, automated_by_wording(email)) == (None, None)


def test_an_unlisted_form_goes_to_a_person():
    email = read(From="no-reply@forms.example", Reply_To="ann@shop.example")
    assert (email.automated, bool(email.why_unverified)) == (None, True)
