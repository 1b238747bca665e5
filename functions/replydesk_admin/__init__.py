"""What people use, hosted or on a laptop. Internal: script against the CLI or the JSON routes."""
