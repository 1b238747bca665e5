"""The format version of a stored index and of a stored routing classifier.

It is part of the hash that names a release. It has its own module so that naming a release does not import Chroma.
"""

INDEX_FORMAT = 2
MANIFEST_FILE = "manifest.json"
"""The file in an index's folder that records its format."""
