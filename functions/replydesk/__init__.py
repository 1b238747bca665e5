"""Everything that runs in Lambda. All of it is internal."""

from replydesk import coldstart

coldstart.begin()
