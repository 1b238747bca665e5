"""Reads a reviewer's emailed answer: `approve`, `reject`, or `send` with their own text.

No model reads it. If there is any doubt about what the reviewer meant, there is no command, and nothing is sent.
"""

import re
import string
from collections.abc import Collection
from typing import Literal, NamedTuple

from replydesk.mail.rules import quoting
from replydesk.mail.signatures import is_only_signature, split_signature

MARKER = f"== {quoting.ABOVE_THIS_LINE} =="
ACTION_HELP = """\
Reply with one of these as your first line:

    approve    runs the actions below, exactly as shown, and then the agent tells the customer
    reject     runs nothing, and hands the thread to your inbox
    send       runs nothing, and sends the text that you write below it"""

DRAFT_HELP = """\
Reply with one of these as your first line:

    approve    sends the draft as it is; write nothing else but your signature
    reject     sends nothing, and hands the thread to your inbox
    send       sends the text below it instead, with your files and Cc; start that text with a greeting"""

# The fixed lines of a review request. If the text below `send` has one, the reviewer's mail program quoted the request
# in a way that we did not recognise, and sending that text would leak it.
HEADINGS = ("== Question ==", "== Draft ==", "== Sources ==")
_INTERNAL = (quoting.ABOVE_THIS_LINE, *HEADINGS, "Reply with one of these as your first line")
_COMMAND = re.compile(r"[*_\"'`]*(approved?|reject(?:ed)?|send)[*_\"'`]*(?![\w?])(.*)", re.IGNORECASE | re.DOTALL)
_COURTESY = re.compile(r"\b(?:(?:many )?thanks|thank you|thx|cheers|please)(?: (?:so|very) much| a lot)?\b", re.I)
_ONLY_PUNCTUATION = re.compile(r"[\s,.!:;*_\"'`)—–👍✅✔🙏🙂😊\ufe0f\U0001f3fb-\U0001f3ff-]*")
# Matches a mail program's own line about the request, such as "replydesk <help@...> schrieb", in any language.
_ABOUT_REQUEST = re.compile(r"\breplydesk\W{0,3}[<\[(]\S{1,254}@|[:：] ?\[(?:review|reminder)\]", re.IGNORECASE)
_MAIL_CLIENT_LINE = re.compile(rf"^[ \t]*(?:{quoting.DEVICE_LINE}|{quoting.PICTURE})[ \t]*$", re.I | re.M)
_GREETING = re.compile(
    r"(?:hi|hello|hey|dear|good (?:morning|afternoon|evening))\b(?! (?:team|all|replydesk)\b)"
    r"|(?:\w+ ){1,3}(?-i:[A-ZÀ-Þ])[\w.'-]+,\n",
    re.IGNORECASE,
)
_THE_DRAFT = re.compile(r"\b(?:draft|your (?:answer|reply|response|text|version) (?:is|was))\b", re.I)
_ABOUT_DRAFT = re.compile(r"\b(?:lgtm|as(?: it)? is|(?:looks?|reads?|sounds?|seems?) \w+|go ahead)\b", re.I)
_OPINION = re.compile(
    r"\b(?:fine|good|great|ok|okay|perfect|correct|approved?|(?:to|for|by|with) me|changes?|send)\b", re.I
)
_QUOTE_MARKS = re.compile(r"^[>\t \xa0]++", re.MULTILINE)
# Two ways to strip a text down to its words before comparing it, with links kept and with links removed. Mail programs
# wrap lines, add a link's target in <>, and break or rewrite long links. Tildes are kept, since they strike words out.
_NOT_WORDS = [re.compile(rf"<[^<>]{{0,2000}}+>|{link}[^\w~]") for link in ("", r"\bhttps?:[^\s<]*+|")]
_MIN_WORDS = 3
_MAX_REMARK_WORDS = 30


class Command(NamedTuple):
    action: Literal["approve", "edit", "reject"]
    text: str = ""


def read_command(new_text: str, names: tuple[str, str] = ("", "")) -> Command | None:
    """Read the command in a reviewer's new text, or return None. `names` are their address and display name, which help
    to recognise their signature.
    """
    match = _match_command(new_text)
    if match is None:
        return None
    word, rest = match[1].lower(), match[2]
    same_line, _, below = rest.partition("\n")
    if word == "send":
        return _read_send_command(same_line.strip(), below, names)
    if word.startswith("reject"):
        # A reason may follow after punctuation. "Reject the second paragraph" is not a rejection of the draft.
        return Command("reject") if _is_only_courtesy(same_line) or same_line.lstrip()[0] in ",.:;!-–—" else None
    words, signature = split_signature(_COURTESY.sub("Thanks", f"{same_line.lstrip(' ,.!:;-–—')}\n{below}"), names)
    return (
        Command("approve")
        if _is_only_courtesy(words) and is_only_signature(signature, *names, any_title=True)
        else None
    )


def rejection_reason(new_text: str, names: tuple[str, str]) -> str:
    """What a reviewer wrote after `reject`, on one line and without their signature."""
    match = _match_command(new_text)
    words, _ = split_signature(match[2].lstrip(" ,.!:;-–—") if match else "", names)
    return "" if _is_only_courtesy(words) else " ".join(words.split())


def _match_command(new_text: str) -> re.Match[str] | None:
    return _COMMAND.fullmatch(_MAIL_CLIENT_LINE.sub("", new_text).strip(f"{string.whitespace}\xa0\u200b\ufeff"))


def changes_draft(text: str, draft: str) -> bool:
    """Whether the reviewer edited the draft where their mail quotes it. `approve` would lose that edit."""
    _, opening, closing = (re.escape(heading).replace(r"\ ", r"\s") for heading in HEADINGS)
    _, *after = re.split(opening, _QUOTE_MARKS.sub("", text))
    quoted, *below = re.split(closing, after[-1]) if after else [""]
    draft = _QUOTE_MARKS.sub("", draft)
    return bool(below) and all(noise.sub("", quoted) != noise.sub("", draft) for noise in _NOT_WORDS)


def _read_send_command(same_line: str, below: str, names: Collection[str]) -> Command | None:
    """Read a `send` command. `same_line` is the rest of its line, and `below` the lines after it."""
    if same_line.strip(".!") and not same_line.startswith(":"):
        return None
    text = f"{same_line.lstrip(':.!')}\n{below}".strip()
    # A bare `send` above the reviewer's signature must not mail the customer that signature.
    words, _ = split_signature(text, names)
    is_reply = _is_for_customer(words, is_marked=len(same_line) > 1 and same_line.startswith(":"))
    return Command("edit", text) if is_reply and not _quotes_us(text) else None


def _is_only_courtesy(text: str) -> bool:
    """Whether the text has nothing but thanks, punctuation and friendly emoji."""
    return _ONLY_PUNCTUATION.fullmatch(_COURTESY.sub("", text)) is not None


def _is_for_customer(text: str, *, is_marked: bool) -> bool:
    """Whether the text below `send` is a reply for the customer, and not a remark to us such as "looks good".

    A greeting or a long text settles it. `is_marked` means that the reviewer wrote `send:` with the text on that line.
    """
    words = re.findall(r"\w+", said := _COURTESY.sub("", text).lower())
    greeting = _GREETING.match(text)
    if len(words) > _MAX_REMARK_WORDS and (greeting or "draft" not in words):
        return True
    if len(words) < _MIN_WORDS or _THE_DRAFT.search(said):
        return False
    if greeting and not text[greeting.end() :].startswith(", "):
        return True
    if (text[0].islower() and not greeting) or _ABOUT_DRAFT.search(said):
        return False
    is_reply = greeting or is_marked or "yours" in words or "you" in words or any(map(str.isdigit, words))
    return "your" in words or bool(is_reply and not _OPINION.search(said))


def _quotes_us(text: str) -> bool:
    """Whether the text still holds part of the review request, which must not reach the customer."""
    flat = " ".join(text.split())
    is_marked = any(line.lstrip().startswith(">") for line in text.splitlines())
    return is_marked or any(phrase in flat for phrase in _INTERNAL) or _ABOUT_REQUEST.search(flat) is not None
