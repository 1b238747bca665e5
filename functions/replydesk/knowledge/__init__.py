"""Documents, their index and its search."""
