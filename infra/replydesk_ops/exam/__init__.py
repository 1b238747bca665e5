"""`replydesk doctor --exam`, which tests whether a chat model is safe enough to answer customers by itself."""
