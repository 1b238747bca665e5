"""A rerun drafts a stored email again with today's knowledge, so that staff can check a fix. Nothing is sent."""

from typing import Annotated

from replydesk.domain.awaited_work import AwaitedWork
from replydesk.domain.context import EmailContext
from replydesk.domain.record import stored_as

RERUN = "rerun"
"""The name that an email's latest rerun is stored under."""


class Rerun(AwaitedWork):
    FORMAT = 2

    department: str
    context: Annotated[EmailContext, stored_as("dossier")]
    """What the model is given. The retrieve function adds the passages."""
