"""The built-in rules for what needs a person, as data. `rules.py` applies them to one sentence at a time.

A sentence is in lower case, with single spaces and straight quotes. In a pattern, ` ~ ` stands for up to four
words. Every repeat is bounded, so matching takes linear time. Policy questions use the same nouns as threats
and requests do, so in mail that asks a question a pattern needs their grammar too.
"""

from replydesk_ops.keyless.rulebook import reports, requests

# The first match names the rule, so the graver ones come first.
RULES = (reports.SAFETY, reports.LEGAL, reports.SECURITY, requests.PRIVACY, requests.HUMAN, requests.ACTION)
