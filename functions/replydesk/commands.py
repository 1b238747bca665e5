"""What a reviewer may write back, and how it is read. When in doubt, nothing is sent to the customer."""

import re
from typing import Literal, NamedTuple

MARKER = "== Write your command above this line =="
HELP = """\
Reply with one of these as your first line:

    approve    sends the draft as it is
    reject     sends nothing, and hands the thread to your inbox
    send       sends the text that you write below it instead"""

# Every fixed line of the mail that reviewers get. One of them in a `send` means that quoting was not recognised.
HEADINGS = ("== Question ==", "== Draft ==", "== Sources ==")
_INTERNAL = (MARKER.strip("= "), *HEADINGS, "Reply with one of these as your first line")
_COMMAND = re.compile(r"[*_\"'`]*(approve|reject|send)[*_\"'`]*(?:[.!]*|[ ]?:(.*))", re.IGNORECASE)


class Command(NamedTuple):
    action: Literal["approve", "edit", "reject"]
    text: str = ""


def read_command(new_text: str) -> Command | None:
    first, _, rest = new_text.strip().partition("\n")
    match = _COMMAND.fullmatch(first.strip())
    if match is None:
        return None
    if match[1].lower() == "send":
        text = f"{match[2] or ''}\n{rest}".strip()
        return Command("edit", text) if text and not _quotes_us(text) else None
    # "approve: but change the date" is not an approval of the draft as it stands.
    return None if match[2] else Command("approve" if match[1].lower() == "approve" else "reject")


def _quotes_us(text: str) -> bool:
    flat = " ".join(text.split())
    return any(phrase in flat for phrase in _INTERNAL) or any(line.startswith(">") for line in text.splitlines())
