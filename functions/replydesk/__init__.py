"""The pipeline, from a customer's email to a reply or a person. All of it is internal but `Refused`."""

from replydesk.domain.errors import Refused
from replydesk.runtime import coldstart

__all__ = ["Refused"]

coldstart.begin()
