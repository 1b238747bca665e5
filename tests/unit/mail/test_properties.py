"""Seeded, so that a failure comes back on every run."""

import email
import email.policy
import re

from hypothesis import given, settings
from hypothesis import strategies as st

from replydesk.mail.cards import mask_cards
from replydesk.mail.composing import File, Outgoing, compose
from replydesk.mail.syntax import is_address, one_line
from replydesk_ops.keyless.thanks import is_thank_you
from tests.unit.mail.samples import multipart, part, raw, read_bytes, reply

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)

SYNTAX = [
    *"\r\n\t\x00 \"\\()<>@,;:=*'%&ü",
    *[
        "\r\n",
        "\r\n\r\n",
        "=?",
        "?=",
        "=?utf-8?b?",
        "=?utf-7?q?+2AA-?=",
        "=?utf-16?q?",
        "=0D=0A",
        "Bcc: ",
        "a@b.example",
    ],
    *["--b", "--b--", "; charset=", "; boundary=", "; name*0*=", "multipart/mixed", "message/rfc822", "text/html"],
    *["base64", "<!--", "<blockquote>", "</blockquote>", "&#0;", "&#xD800;", "> ", "On 1/2/26 10:15 ", " wrote:"],
]
HEADERS = """From Reply_To To Subject Date Message_ID References
    Content_Type Content_Transfer_Encoding Content_Disposition"""
awkward = st.lists(st.sampled_from(SYNTAX) | st.text(max_size=5), max_size=20).map("".join)
WORDS = "on my plan we wrote from sent to 2026 why"
sentences = st.lists(st.sampled_from(WORDS.split()), min_size=1).map(" ".join)


def assert_sound(read):
    assert "failed" not in (read.unreadable or "")
    assert "\\u0000" not in read.model_dump_json().replace("\\\\", "")
    assert all(is_address(each) and each == each.lower() for each in filter(None, [read.customer, *read.recipients]))
    is_thank_you(read)


@seeded
@given(st.dictionaries(st.sampled_from(HEADERS.split()), awkward), awkward.map(str.encode) | st.binary())
def test_any_headers_and_body_are_read(headers, body):
    assert_sound(read_bytes(raw(body, **headers)))


@seeded
@given(st.lists(st.tuples(st.integers(0, 400), st.integers(0, 20), awkward), max_size=4))
def test_a_damaged_multipart_is_read(edits):
    data = raw(**multipart("mixed", part("text/html", "<p>Hi</p>"), part("message/rfc822", raw().decode())))
    for place, length, text in edits:
        data = data[:place] + text.encode() + data[place + length :]
    assert_sound(read_bytes(data))


@seeded
@given(st.lists(sentences, min_size=1, max_size=5))
def test_no_answer_between_quotes_is_lost(answers):
    text = "On 2 Mar 2026, at 10:15, Acme wrote:\n" + "".join(f"> Question\n{answer}\n" for answer in answers)
    assert reply(text).new_text.split("\n") == answers


@seeded
@given(awkward, awkward, awkward, st.lists(st.builds(File, awkward, awkward, st.binary()), max_size=2))
def test_composed_mail_is_legal_and_says_what_it_was_given(subject, text, other, files):
    mail = Outgoing("reply", "a@b.example", other, "c@d.example", subject, text, None, other, (other,), tuple(files))
    data = compose(mail)
    assert re.fullmatch(rb"(?:[\t -~]{0,998}\r\n)+", data)
    message = email.message_from_bytes(data, policy=email.policy.default)
    assert "Bcc" not in message
    assert message["Subject"] == one_line(subject)
    assert [each.addr_spec for each in message["From"].addresses] == ["a@b.example"]
    assert message.get_body().get_content().split() == text.replace("\x00", "").split()
    assert [each.get_payload(decode=True) for each in message.iter_attachments()] == [file.data for file in files]


@seeded
@given(st.text("0123456789 -", max_size=30), st.sampled_from(["", " ", "-", ". "]), st.text("0123456789 ", max_size=30))
def test_a_card_is_masked_whatever_numbers_surround_it(before, gap, after):
    card = gap.join(["5555", "5555", "5555", "4444"])
    masked = mask_cards(f"{before} {card} {after}")[len(before) + 1 :]
    assert masked.startswith(gap.join(["****"] * 3))
