"""A stack in a real AWS account: finding it, setting it up, checking it and publishing to it."""
