"""Knows a plain thank-you."""

import re

from replydesk.message import Email


def is_thank_you(email: Email) -> bool:
    return not email.attachments and bool(re.fullmatch(r"(?i)(thanks|thank you)[.!]*", email.new_text.strip()))
