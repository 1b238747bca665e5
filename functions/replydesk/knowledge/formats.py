"""The version of what an index and a classifier store. It is part of a release's hash, so it imports nothing."""

INDEX_FORMAT = 2
