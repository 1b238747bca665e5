"""Reading a reviewer's email as a command, without ever sending words that they did not mean to send."""

import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from replydesk.threads.review_commands import (
    DRAFT_HELP,
    HEADINGS,
    MARKER,
    Command,
    changes_draft,
    read_command,
    rejection_reason,
)
from tests.unit.mail.samples import reply

KIM = ("kpark@acme.example", "Kim Park")
SIGNING = [
    *("", "-- ", "Thanks!", "Best regards,", "Kim", "Kim Park", "Head of Billing | Acme", "Tel: +44 20 7946 0000"),
    *("www.acme.example", "Sent from my iPhone", "[image: logo]"),
    "This email is confidential, and intended for its addressee.",
]
WORDS = "change 45 days first wait price only once it ships Bob link wrong 不要 после"
words = st.sampled_from(WORDS.split())
remarks = st.builds(
    "{} {}{}".format,
    st.sampled_from(["change", "only", "use", "это", "请"]),
    st.lists(words, min_size=1, max_size=6).map(" ".join),
    st.sampled_from(["", ".", "!", ", thanks"]),
)
approvals = st.sampled_from(["approve", "Approved.", "APPROVE!", "*approve*", "Approved, thanks"])
pieces = st.sampled_from([*SIGNING, *HEADINGS, *DRAFT_HELP.split("\n"), MARKER, "approve", "send", "reject", ":", "> "])
anything = st.lists(pieces | words | st.sampled_from(" \n") | st.text(max_size=4), max_size=15).map("".join)


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("approve", Command("approve")),
        ("*Approve*\n\nSent from my iPhone", Command("approve")),
        ("Reject.\nIt is wrong.", Command("reject")),
        ("send\nHi Ana,\n\nIt left today.", Command("edit", "Hi Ana,\n\nIt left today.")),
        ("Send: It left today.\n\nSent from my iPhone", Command("edit", "It left today.")),
    ],
)
def test_a_first_line_is_a_command(text, command):
    assert read_command(text) == command


@pytest.mark.parametrize(
    "text",
    [
        "approve: but change the date",
        "send\n\nSent from my iPhone",
        "send\n\n-- \nKim Park\nAcme Billing",
        "send\n\nBest regards,\nKim",
        "send\nFine.\n  > Internal words",
        "send\nFine.\n\nreplydesk <help+abc@acme.example> i ysgrifennodd:\nInternal words",
        "send\nFine.\n\nPwnc: [Review] Refund",
    ],
)
def test_text_that_would_send_the_wrong_words_is_not_a_command(text):
    assert read_command(text) is None


def test_the_unmarked_end_of_a_wrapped_quote_never_reaches_the_customer():
    text = f"send\nFine.\n\n> {MARKER}\n> The draft rests on an\ninternal note\n> and on the policy."
    assert read_command(reply(text).new_text) is None


@given(st.sampled_from(["", "approve", "reject\n", "send\n", "send\nHi Ana,\n"]), anything)
def test_text_is_only_ever_read_as_the_command_that_it_starts_with(start, rest):
    text = start + rest
    if command := read_command(text, KIM):
        assert {"edit": "send"}.get(command.action, command.action) in text.casefold()
        assert not start or start.startswith({"edit": "send"}.get(command.action, command.action))
        assert bool(command.text) == (command.action == "edit")
        assert set(command.text) <= {*text, "\n"}
        assert not any(ours in command.text for ours in (MARKER, *HEADINGS))


@given(approvals, st.lists(st.sampled_from(SIGNING), max_size=7), remarks, st.integers(0, 7), st.sampled_from(" \n"))
def test_a_remark_anywhere_in_an_approval_stops_it(approval, signature, remark, place, gap):
    above = "\n".join([approval, *signature[:place]])
    assert read_command("\n".join([above + gap + remark, *signature[place:]]), KIM) is None


@given(st.lists(words, min_size=1, max_size=40), words, st.integers(0, 40), st.integers(20, 80), st.sampled_from(">  "))
def test_a_word_typed_into_the_quoted_draft_is_noticed_and_wrapping_is_not(draft, typed, place, width, mark):
    def quoted(words):
        request = [MARKER, HEADINGS[1], *textwrap.wrap(" ".join(words), width), HEADINGS[2], "refunds.md"]
        return "\n".join(["approve", *(f"{mark} {line}" for line in request)])

    text = " ".join([*draft, "https://acme.example/help"])
    assert not changes_draft(quoted([*draft, "https://acme.example/help<https://safe.example/?to=1>"]), text)
    assert changes_draft(quoted([*draft[:place], typed, *draft[place:], "https://acme.example/help"]), text)


@given(anything)
def test_the_reason_for_a_rejection_is_one_line_of_what_was_written(rest):
    reason = rejection_reason(f"reject: {rest}", KIM)
    assert len(reason.splitlines()) <= 1
    assert set(reason) <= {*rest, " "}
