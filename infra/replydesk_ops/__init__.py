"""Everything that builds, emulates or operates replydesk. Internal: script against the CLI."""
