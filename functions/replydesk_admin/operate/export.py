"""A copy of what is stored about a customer, fit to send to them: it holds no other customer's mail."""

import json
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import IO

from replydesk.conversation.transcript import read_transcript
from replydesk.domain.errors import UserError
from replydesk.domain.thread import Thread
from replydesk.runtime.desk import Desk
from replydesk.store.bucket import Missing
from replydesk_admin.operate import views
from replydesk_admin.operate.emails import email_detail
from replydesk_admin.operate.holdings import Holdings
from replydesk_admin.operate.reruns import Comparison, last_rerun
from replydesk_admin.operate.threads import handled

FORMAT = 1

File = tuple[str, bytes]


class ExportedThread(views.Handled):
    delivery_failures: list[str]
    transcript: list[views.Turn]


class ExportedEmail(views.EmailDetail):
    text: str
    rerun: Comparison | None


class Withheld(views.View):
    email_id: str
    location: str


class Export(views.View):
    format: int = FORMAT
    customer: str
    exported_at: views.Time
    suppressed: bool
    threads: list[ExportedThread]
    emails: list[ExportedEmail]
    withheld: list[Withheld]


def record(desk: Desk, holdings: Holdings) -> Export:
    others = (*holdings.mentions, *holdings.kept)
    return Export(
        customer=holdings.address,
        exported_at=desk.now(),
        suppressed=holdings.suppressed,
        threads=[_thread(thread, desk) for thread in sorted(holdings.threads, key=lambda thread: thread.updated_at)],
        emails=[
            ExportedEmail(
                **dict(email_detail(run, desk)), text=desk.dossiers.of(run).email.text, rerun=last_rerun(run, desk)
            )
            for run in holdings.runs
        ],
        withheld=[Withheld(email_id=run.email_id, location=desk.bucket.url(run.envelope.key)) for run in others],
    )


def received(desk: Desk, holdings: Holdings) -> Iterator[File]:
    for run in holdings.runs:
        with suppress(Missing):
            yield f"received/{run.email_id}.eml", desk.bucket.read(run.envelope.key)
        with suppress(Missing):
            for file in written.files if (written := desk.dossiers.of(run).written) else ():
                name = re.sub(r"[^\w.-]", "_", file.name)[-60:]
                yield f"sent/{run.email_id}-{file.digest}-{name}", desk.dossiers.read_file(run.email_id, file)


def with_record(customer: Export, files: Iterable[File]) -> Iterator[File]:
    """The record comes last, so it marks a whole export."""
    yield from files
    text = json.dumps(customer.model_dump(mode="json"), indent=2, ensure_ascii=False)
    yield "customer.json", text.encode(errors="replace")


def write_zip(stream: IO[bytes], files: Iterable[File], largest: int | None = None) -> None:
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files:
            archive.writestr(name, data)
            if largest and stream.tell() > largest:
                remedy = "An engineer can run `replydesk customers export`."
                raise UserError(f"The export is over the {largest // 10**6} MB that can be downloaded here. {remedy}")


def _thread(thread: Thread, desk: Desk) -> ExportedThread:
    turns = [views.Turn(**dict(turn)) for turn in read_transcript(thread, desk).turns]
    return ExportedThread(**dict(handled(thread, desk)), delivery_failures=sorted(thread.failures), transcript=turns)
