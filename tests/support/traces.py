"""Finds the data that remains in a home by searching its bytes, instead of trusting the code under test."""

import re
import zlib
from base64 import b64decode
from contextlib import suppress
from email import message_from_bytes

from tests.support.read_model import copied_rows


def files_containing(home, *words):
    """Return the files that contain any of the words. Emails are also searched decoded, and runs decompressed."""
    found = set()
    for path in filter(lambda path: path.is_file(), home.rglob("*")):
        data = path.read_bytes()
        if path.suffix == ".eml":
            data += b"".join(part.get_payload(decode=True) or b"" for part in message_from_bytes(data).walk())
        # SQLite may have split a compressed value at the end of a page. Its first part is still searched.
        for packed in re.findall(rb'"B": ?"((?:[\w+/=]{4})+)', data):
            with suppress(zlib.error):
                data += zlib.decompressobj().decompress(b64decode(packed))
        if any(word.lower().encode() in data.lower() for word in words):
            found.add(path.relative_to(home).as_posix())
    return found


def stored_keys(harness):
    """Return the key of every item and object that belongs to an email or a thread, except tombstones."""
    rows = harness.stack.aws.journal.rows
    items = [key for key, item in rows("SELECT key, item FROM items") if '"expires_at"' not in item]
    objects = [key for (key,) in rows("SELECT key FROM objects")]
    tables = copied_rows(harness.services)
    copied = [
        f"{name} in the read model: {row[-1 if name == 'words' else 0]}" for name in tables for row in tables[name]
    ]
    shared = ("release", "control", "inputs/")
    return {key for key in (*items, *objects, *copied) if not key.startswith(shared)}
