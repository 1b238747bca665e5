"""Reading and composing email. Nothing here knows AWS."""
