"""The `replydesk` command. Each noun has a module, and imports what is heavy only when it runs."""
