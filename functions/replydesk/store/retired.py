"""Deletes the summaries of the mail that versions before the SQL read model kept.

They hold addresses, names, subjects and questions, and no erasure reaches them any more. Their markers in the table,
`late#` and `changed#`, hold only an id and expire by themselves.
"""

from replydesk.store.bucket import Bucket
from replydesk.store.table import Table

_FOLDERS = ("ledger/", "directory/")
_MANIFEST = "ledger"


def delete_old_summaries(table: Table, bucket: Bucket) -> None:
    if keys := [key for folder in _FOLDERS for key in bucket.keys(folder)]:
        table.delete(_MANIFEST)
    for key in keys:
        bucket.delete(key)
