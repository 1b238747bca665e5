"""Knows a reply that only nods: a thumb, or a mail program's reaction. Words are for triage to read."""

import re

from replydesk.domain.message import Attachment, Email
from replydesk.mail import subjects
from replydesk.mail.rules import quoting
from replydesk.mail.signatures import split_signature

_LONGEST_TEXT = 1000
_LARGEST_LOGO = 10_000
_NOD = re.compile(
    r"(?:[👍👌🙏🙌👏🤝💯🎉✅✔☑❤♥💖💙💚😊🙂😀😃😄😁☺🥰\s!.\ufe0f\U0001f3fb-\U0001f3ff]|\+1|[:;]-?[)D]|\(y\))++"
)
_BY_PROGRAM = re.compile(rf"^(?:{quoting.DEVICE_LINE}|.{{1,80}} reacted via Gmail\s*(?:<\S+>)?)$", re.I | re.M)
_OUTLOOK = re.compile(r"\W*(?:like|heart|celebrate)\W+[^\n]{1,80} reacted to your message:")


def is_nod(email: Email, thread_subject: str) -> bool:
    if subjects.topic(email.subject) != subjects.topic(thread_subject) or not all(map(_is_trimming, email.attachments)):
        return False
    if _OUTLOOK.match(email.new_text):
        return True
    text, own = _BY_PROGRAM.sub("", email.new_text[: _LONGEST_TEXT + 1]), (email.customer or "", email.customer_name)
    words, signature = split_signature(text, own)
    # Below the name, "Site Down" looks like any title.
    if len(re.findall(r"^.*\w.*(?<!,)$", signature, re.MULTILINE)) > 1:
        return False
    return len(email.new_text) <= _LONGEST_TEXT and bool(words.strip(" \n!.")) and _NOD.fullmatch(words) is not None


def _is_trimming(file: Attachment) -> bool:
    is_logo = file.type.startswith("image/") and file.name.startswith("image0") and file.size <= _LARGEST_LOGO
    return is_logo or file.type.endswith(("-signature", "email-reaction+json"))
