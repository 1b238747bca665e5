"""Invented mail for a first look: the scenes of `replydesk demo`, and the week of `replydesk serve --demo`."""
