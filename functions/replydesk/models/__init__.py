"""Chat and embedding providers."""
