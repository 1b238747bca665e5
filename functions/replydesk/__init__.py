"""Everything that runs in Lambda. Internal, but for the names in docs/compatibility.md."""
