"""Identifying the customer from From, Reply-To and a relay's headers."""

import pytest

from replydesk.mail.composing import OutgoingMessage, compose
from tests.unit.mail.samples import ANN, read, read_bytes

GROUP = {"List_ID": "<group.acme.example>", "Precedence": "list", "List_Unsubscribe": "<mailto:leave@acme.example>"}
REWRITTEN = {**GROUP, "From": "'Ann Lee' via Support <group@acme.example>"}


def answered(email):
    return None if email.why_unverified or email.automated else email.customer


@pytest.mark.parametrize(
    "written",
    [
        "ANN@Shop.Example",
        f"Lee, Ann <{ANN}>",
        f'"Lee, Ann (Sales" <{ANN}>',
        f'"Ann <{ANN}>',
        f"Ann :-) [Shop] <{ANN}",
        f"{ANN} (Ann, at home)",
        f"boss@bank.example <{ANN}>",
        f'"Boss <boss@bank.example>" <{ANN}>',
        f"=?utf-8?q?Boss_<boss@bank.example>,?= <{ANN}>",
        f"Änn <<{ANN}>>",
        f"Team: {ANN};",
        f"<@relay.example:{ANN}>",
        '"ann"@shop.example',
    ],
)
def test_a_valid_from_is_answered_whatever_its_display_name(written):
    assert answered(read(From=written)) == ANN


@pytest.mark.parametrize(
    "written",
    [
        None,
        "",
        "Ann",
        "<>",
        "ann@localhost",
        "a..b@shop.example",
        f'"{ANN}" <jörg@shop.example>',
        "help+x@acme.example",
    ],
)
def test_no_usable_address_gives_no_customer(written):
    assert read(From=written).customer is None


def test_a_domain_in_any_script_is_punycoded():
    assert read(From="ann@straße.example").customer == "ann@xn--strae-oqa.example"


def test_display_name_is_decoded():
    assert read(From=f"=?utf-8?q?L=C3=A9e=2C_Ann?= <{ANN}>").customer_name == "Lée, Ann"


@pytest.mark.parametrize(
    "reply_to", ["", "<>", "nobody", "jörg@shop.example", "help@acme.example", "Ann+x@shop.example"]
)
def test_an_unusable_or_harmless_reply_to_is_ignored(reply_to):
    assert answered(read(Reply_To=reply_to)) == ANN


@pytest.mark.parametrize(
    "headers",
    [{"Reply_To": "bob@shop.example"}, {"From": f"{ANN}, bob@x.example"}, {"from": "bob@x.example"}],
)
def test_a_second_identity_raises_doubt(headers):
    email = read(**headers)
    assert email.customer == ANN
    assert email.why_unverified


def test_reply_to_without_a_from_is_for_a_person_to_judge():
    email = read(From="Ann", Reply_To=ANN)
    assert (email.customer, bool(email.why_unverified)) == (ANN, True)


def test_recipients_are_to_then_cc():
    email = read(To="undisclosed-recipients:;, Help+t@acme.example", Cc="broken@, Bob <bob@shop.example>")
    assert email.recipients == ("help+t@acme.example", "bob@shop.example")


def test_mail_that_reached_us_by_bcc_has_its_customer():
    assert answered(read(To=None)) == ANN


@pytest.mark.parametrize(
    "headers",
    [
        {"From": "forms@acme.example", "Reply_To": ANN, "Precedence": "junk"},
        {"From": "forms@acme.example", "Reply_To": ANN, "Auto_Submitted": "auto-generated", "Return_Path": "<>"},
        {**REWRITTEN, "X_Original_From": f"Ann <{ANN}>", "Reply_To": "group@acme.example"},
        {**REWRITTEN, "X_Original_Sender": ANN},
        {**REWRITTEN, "X_Original_Sender": "forms@acme.example", "Reply_To": ANN, "Auto_Submitted": "auto-generated"},
        {
            **REWRITTEN,
            "X_Original_From": ANN,
            "X_Original_Authentication_Results": "mx; dkim=pass header.i=@shop.example",
        },
    ],
)
def test_the_customer_behind_a_relay_is_answered(headers):
    email = read(**headers)
    assert (answered(email), email.relayed) == (ANN, True)


@pytest.mark.parametrize(
    "headers",
    [
        GROUP,
        {"Precedence": "list", "Mailing_list": "list group@acme.example; contact group+owners@acme.example"},
        {"X_Auto_Response_Suppress": "DR, OOF, AutoReply"},
        {"Auto_Submitted": "auto-generated", "X_MS_Exchange_Inbox_Rules_Loop": "help@acme.example"},
    ],
)
def test_a_relay_that_leaves_from_alone_is_not_a_list_or_automated(headers):
    assert answered(read(**headers)) == ANN


@pytest.mark.parametrize("results", ["mx; spf=pass", "mx; dmarc=fail", "mx; dkim=pass header.i=@evil.example"])
def test_a_sender_who_failed_at_the_group_is_doubted(results):
    assert read(**REWRITTEN, X_Original_From=ANN, X_Original_Authentication_Results=results).why_unverified


def test_a_sender_cannot_name_another_customer_through_the_group():
    assert read(**REWRITTEN, X_Original_From="victim@bank.example", X_Original_Sender=ANN).why_unverified
    assert read(**REWRITTEN, X_Original_From=ANN, Reply_To="victim@bank.example").why_unverified


def test_headers_alone_do_not_make_a_relay():
    email = read(**GROUP, Sender="group@acme.example", X_Original_From="victim@bank.example")
    assert (email.customer, email.relayed) == (ANN, False)


def test_a_relay_with_nobody_behind_it_has_no_customer_even_in_the_body():
    email = read(f"From: {ANN}\nHelp!", **REWRITTEN)
    assert (email.customer, email.automated) == (None, None)


@pytest.mark.parametrize(
    ("headers", "kind"),
    [
        ({"X_Original_From": ANN, "Auto_Submitted": "auto-replied"}, "auto-reply"),
        ({"X_Original_From": ANN, "Auto_Submitted": "auto-generated"}, "auto-reply"),
        ({"X_Original_From": "Mail Delivery System <MAILER-DAEMON>"}, "bounce"),
        ({"X_Original_Sender": "no-reply@bank.example"}, "no-reply"),
    ],
)
def test_automated_mail_through_a_relay_is_still_automated(headers, kind):
    assert read(**REWRITTEN, **headers).automated == kind


@pytest.mark.parametrize("sender", [b"help@acme.example", b"group@acme.example"])
def test_our_own_mail_is_recognised_when_it_comes_back(sender):
    data = compose(OutgoingMessage("forward", "help@acme.example", "", "team@acme.example", "Hi", "Text", reply_to=ANN))
    email = read_bytes(data.replace(b"help@acme.example", sender))
    assert (email.ours, email.customer) == (True, None)


def test_another_companys_replydesk_is_not_ours():
    assert not read(X_Replydesk="reply").ours
    assert not read(**REWRITTEN, X_Original_From=ANN, X_Replydesk="reply").ours
