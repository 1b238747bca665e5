"""Finding the stored mail that mentions a customer, and leaving none of their data behind after erasure."""

import base64
import quopri

import pytest
from hypothesis import given
from hypothesis import strategies as st

from replydesk.readmodel.mentions import CustomerIdentifiers, mention_hashes
from replydesk.store import known_ids
from replydesk_admin.operate.customer_data import customer_address
from replydesk_ops.local.journal import Journal
from tests.support.traces import files_containing

ANA = "ana@customer.example"
EMAIL_ID = "0123456789abcdef0123"
IDENTIFIERS = CustomerIdentifiers(
    ANA, frozenset([EMAIL_ID]), frozenset([known_ids.message_id_fingerprint("<1@customer.example>")])
)
NAMING = f"{'x ' * 33}{ANA} wrote this".encode()


def may_be_in(identifiers, raw):
    return identifiers.may_be_in(mention_hashes(raw))


@pytest.mark.parametrize(
    "raw",
    [
        b"To: 'Ana@Customer.example'.",
        quopri.encodestring(NAMING),
        b"Content-Transfer-Encoding: base64\n\n" + base64.encodebytes(b"\n" + base64.encodebytes(NAMING)),
        base64.encodebytes(NAMING.decode().encode("utf-16")).replace(b"\n", b"\r\n"),
        b"Subject: =?utf-8?B?" + base64.b64encode(NAMING) + b"?=",
        b"In-Reply-To: <1@customer.example>",
        f"To: help+r{EMAIL_ID}abcdefgh@acme.example".encode(),
    ],
)
def test_a_customer_is_found_through_any_encoding_or_by_an_id(raw):
    assert IDENTIFIERS.are_in(raw)
    assert may_be_in(IDENTIFIERS, raw)


@given(st.text("ab.@+-'=_é ", max_size=6), st.text("ab.+-'=_é", min_size=1, max_size=4), st.text("ab.-é@ ", max_size=6))
def test_mention_hashes_never_rule_out_a_mail_that_names_the_customer(before, local, after):
    for domain in ("a.b", "a-b.b.a", "a", "[1.2.3.4]"):
        identifiers = CustomerIdentifiers(f"{local}@{domain}", frozenset(), frozenset())
        raw = f"{before}{identifiers.address.upper()}{after}".encode("latin-1")
        assert may_be_in(identifiers, raw) or not identifiers.are_in(raw)


def test_mention_hashes_rule_out_mail_about_others_unless_there_are_too_many_to_keep():
    others = [f"To: <n{number}@customer.example>\n".encode() for number in range(300)]
    assert not may_be_in(IDENTIFIERS, b"".join(others[:200]))
    assert may_be_in(IDENTIFIERS, b"".join(others))


@pytest.mark.parametrize("other", [f"di{ANA}", f"o'{ANA}", f"j.{ANA}", f"{ANA}.org", f"{ANA}s", "<2@customer.example>"])
def test_similar_address_is_not_taken_for_the_customer(other):
    assert not IDENTIFIERS.are_in(f"To: {other}\n\nabcde\n".encode())


@pytest.mark.parametrize("pasted", [" ANA@customer.example\n", f"Ana <{ANA}>", f"mailto:{ANA}"])
def test_an_address_is_read_as_people_paste_it(pasted):
    assert customer_address(pasted) == ANA


def test_scrubbing_removes_deleted_rows_that_sqlite_did_not_zero(tmp_path):
    journal = Journal(tmp_path / "state.sqlite")
    journal.execute("PRAGMA secure_delete = OFF")
    journal.set_note("customer", ANA)
    journal.execute("DELETE FROM notes")
    journal.scrub()
    assert files_containing(tmp_path, ANA) == set()
    journal.close()
