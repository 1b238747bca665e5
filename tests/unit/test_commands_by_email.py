import pytest

from replydesk.conversation.commands import MARKER, Command, read_command
from tests.unit.mail.samples import reply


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
def test_what_would_send_the_wrong_words_is_no_command(text):
    assert read_command(text) is None


def test_the_unmarked_end_of_a_wrapped_quote_never_reaches_the_customer():
    text = f"send\nFine.\n\n> {MARKER}\n> The draft rests on an\ninternal note\n> and on the policy."
    assert read_command(reply(text).new_text) is None
