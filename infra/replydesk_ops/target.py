"""The desk that a command acts on: a deployed stack, or the local one."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from replydesk.runtime.desk import Desk
from replydesk_ops import paths

if TYPE_CHECKING:
    from replydesk_ops.local.stack import LocalStack


@contextmanager
def open_desk(stack: str | None, kb: Path | None = None, *, changes: bool = False) -> Iterator[Desk]:
    if stack:
        from replydesk_ops.deploy.stack import open_deployed

        with open_deployed(stack) as desk:
            yield desk
    else:
        with open_local(kb, changes=changes) as local:
            yield local.desk


@contextmanager
def open_local(kb: Path | None = None, *, changes: bool = False) -> Iterator["LocalStack"]:
    """For a command that `changes` things, the knowledge is refreshed first, and the work that it queues is run."""
    from replydesk_ops.local.stack import open_stack

    # With no folder of the user's in sight, the live release stays: the sample must not displace it.
    folder = paths.kb_folder(kb) if kb or Path("kb").is_dir() else None
    with open_stack(paths.home()) as local:
        if changes:
            if folder:
                local.follow(folder)
            local.lambdas.drain()
        yield local
        if changes:
            local.lambdas.drain()
