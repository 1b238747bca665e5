"""What a reviewer may write back, and how it is read. When in doubt, nothing is sent to the customer."""

import re
from typing import Literal, NamedTuple

from replydesk.mail.rules import quoting

MARKER = f"== {quoting.ABOVE_THIS_LINE} =="
HELP = """\
Reply with one of these as your first line:

    approve    sends the draft as it is
    reject     sends nothing, and hands the thread to your inbox
    send       sends the text that you write below it instead"""

# Every fixed line of the mail that reviewers get. One of them in a `send` means that quoting was not recognised.
HEADINGS = ("== Question ==", "== Draft ==", "== Sources ==")
_INTERNAL = (quoting.ABOVE_THIS_LINE, *HEADINGS, "Reply with one of these as your first line")
_COMMAND = re.compile(r"[*_\"'`]*(approve|reject|send)[*_\"'`]*(?:[.!]*|[ ]?:(.*))", re.IGNORECASE)
# A line that a mail program wrote about the request, in a language that quoting does not know.
_ABOUT_REQUEST = re.compile(r"\breplydesk\W{0,3}[<\[(]\S+@|[:：] ?\[(?:review|reminder)\]", re.IGNORECASE)
_PROGRAM_LINE = re.compile(rf"^[ \t]*(?:{quoting.DEVICE_LINE}|{quoting.PICTURE})[ \t]*$", re.I | re.M)
_SIGNATURE = re.compile(rf"--|_{{5,}}|{quoting.SIGN_OFFS}\W*|(?:thanks|thank you|cheers),", re.IGNORECASE)


class Command(NamedTuple):
    action: Literal["approve", "edit", "reject"]
    text: str = ""


def read_command(new_text: str) -> Command | None:
    first, _, rest = new_text.strip().partition("\n")
    match = _COMMAND.fullmatch(first.strip())
    if match is None:
        return None
    if match[1].lower() == "send":
        text = _PROGRAM_LINE.sub("", f"{match[2] or ''}\n{rest}").strip()
        # A bare `send` above the reviewer's signature must not mail the customer that signature.
        is_empty = not text or _SIGNATURE.fullmatch(text.partition("\n")[0].strip())
        return None if is_empty or _quotes_us(text) else Command("edit", text)
    # "approve: but change the date" is not an approval of the draft as it stands.
    return None if match[2] else Command("approve" if match[1].lower() == "approve" else "reject")


def _quotes_us(text: str) -> bool:
    flat = " ".join(text.split())
    is_marked = any(line.lstrip().startswith(">") for line in text.splitlines())
    return is_marked or any(phrase in flat for phrase in _INTERNAL) or _ABOUT_REQUEST.search(flat) is not None
