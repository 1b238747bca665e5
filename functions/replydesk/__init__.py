"""The pipeline, from a customer's email to a reply or a person. All of it is internal."""

from replydesk.runtime import coldstart

coldstart.begin()
