"""What a reviewer may write back, and how it is read. No model reads it, and when in doubt nothing is sent."""

import re
from collections.abc import Collection
from typing import Literal, NamedTuple

from replydesk.mail.rules import quoting
from replydesk.mail.signatures import split_signature

MARKER = f"== {quoting.ABOVE_THIS_LINE} =="
HELP = """\
Reply with one of these as your first line:

    approve    sends the draft as it is; write nothing else but your signature
    reject     sends nothing, and hands the thread to your inbox
    send       sends the text below it instead, with your files and Cc; start that text with a greeting"""

# Every fixed line of the mail that reviewers get. One of them in a `send` means that quoting was not recognised.
HEADINGS = ("== Question ==", "== Draft ==", "== Sources ==")
_INTERNAL = (quoting.ABOVE_THIS_LINE, *HEADINGS, "Reply with one of these as your first line")
_COMMAND = re.compile(r"[*_\"'`]*(approved?|reject(?:ed)?|send)[*_\"'`]*(?![\w?])(.*)", re.IGNORECASE | re.DOTALL)
_COURTESY = re.compile(r"\b(?:(?:many )?thanks|thank you|thx|cheers|please)(?: (?:so|very) much| a lot)?\b", re.I)
_ONLY_MARKS = re.compile(r"[\s,.!:;*_\"'`)—–👍✅✔🙏🙂😊\ufe0f-]*")
# A line that a mail program wrote about the request, in a language that quoting does not know.
_ABOUT_REQUEST = re.compile(r"\breplydesk\W{0,3}[<\[(]\S+@|[:：] ?\[(?:review|reminder)\]", re.IGNORECASE)
_PROGRAM_LINE = re.compile(rf"^[ \t]*(?:{quoting.DEVICE_LINE}|{quoting.PICTURE})[ \t]*$", re.I | re.M)
_GREETING = re.compile(
    r"(?:hi|hello|hey|dear|good (?:morning|afternoon|evening))\b(?! (?:team|all|replydesk)\b)"
    r"|(?:\w+ ){1,3}(?-i:[A-ZÀ-Þ])[\w.'-]+,\n",
    re.IGNORECASE,
)
_ABOUT_DRAFT = re.compile(r"\b(?:draft|lgtm|as(?: it)? is|(?:looks?|reads?|sounds?|seems?) \w+|go ahead)\b", re.I)
_OPINION = re.compile(r"\b(?:fine|good|great|ok|okay|perfect|approved?|(?:to|for|by|with) me|changes?|send)\b", re.I)
_FEWEST_WORDS = 5
_LONGEST_REMARK = 30


class Command(NamedTuple):
    action: Literal["approve", "edit", "reject"]
    text: str = ""


def read_command(new_text: str, names: Collection[str] = ()) -> Command | None:
    """`names` are the reviewer's address and name, by which their signature is known."""
    match = _COMMAND.fullmatch(_PROGRAM_LINE.sub("", new_text).strip())
    if match is None:
        return None
    word, rest = match[1].lower(), match[2]
    beside, _, below = rest.partition("\n")
    if word == "send":
        return _edit(beside.strip(), below, names)
    if word.startswith("reject"):
        # Reasons may follow, since a rejection sends nothing. "Reject the second paragraph" is not one.
        return Command("reject") if _is_idle(beside) or beside.lstrip()[0] in ",.:;!-–—" else None
    words, _ = split_signature(_COURTESY.sub("Thanks", f"{beside.lstrip(' ,.!:;-–—')}\n{below}"), names)
    return Command("approve") if _is_idle(words) else None


def _edit(beside: str, below: str, names: Collection[str]) -> Command | None:
    if beside.strip(".!") and not beside.startswith(":"):
        return None
    text = f"{beside.lstrip(':.!')}\n{below}".strip()
    # A bare `send` above the reviewer's signature must not mail the customer that signature.
    words, _ = split_signature(text, names)
    is_letter = _is_for_customer(words, is_marked=len(beside) > 1 and beside.startswith(":"))
    return Command("edit", text) if is_letter and not _quotes_us(text) else None


def _is_idle(text: str) -> bool:
    return _ONLY_MARKS.fullmatch(_COURTESY.sub("", text)) is not None


def _is_for_customer(text: str, *, is_marked: bool) -> bool:
    """What follows `send` may as well be a remark to us. A greeting settles that, and so does length."""
    words = re.findall(r"\w+", said := _COURTESY.sub("", text).lower())
    if len(words) > _LONGEST_REMARK:
        return True
    if not words or "draft" in words:
        return False
    if _GREETING.match(text):
        return len(words) > 2
    if text[0].islower() or _ABOUT_DRAFT.search(said):
        return False
    is_full = is_marked or "you" in words or len(words) > _FEWEST_WORDS or any(map(str.isdigit, words))
    return "your" in words or (is_full and not _OPINION.search(said))


def _quotes_us(text: str) -> bool:
    flat = " ".join(text.split())
    is_marked = any(line.lstrip().startswith(">") for line in text.splitlines())
    return is_marked or any(phrase in flat for phrase in _INTERNAL) or _ABOUT_REQUEST.search(flat) is not None
