"""Exports what is stored about a customer. The export has no other customer's mail, so it can be sent to them."""

import json
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import IO, Any

from replydesk.domain.errors import UserError
from replydesk.domain.staff_requests import CheckRequest, LookUpRequest
from replydesk.domain.thread import Thread
from replydesk.runtime.services import Services
from replydesk.store.bucket import Missing
from replydesk.threads.transcript import read_transcript
from replydesk_admin.operate import views
from replydesk_admin.operate.assistance import ModelText, all_assistance_in
from replydesk_admin.operate.customer_data import CustomerData
from replydesk_admin.operate.emails import email_detail
from replydesk_admin.operate.reruns import Comparison, last_rerun
from replydesk_admin.operate.saved_cases import cases_among
from replydesk_admin.operate.threads import thread_with_ticket

FORMAT = 1

File = tuple[str, bytes]


class ExportedThread(views.ThreadWithTicket):
    delivery_failures: list[str]
    transcript: list[views.TranscriptEntry]
    cases: list[dict[str, Any]]
    """The `eval` cases that staff saved from this thread."""
    assistance: list[ModelText]
    """The drafts, summaries and translations that staff asked the model for, with their instructions."""


class ExportedEmail(views.EmailDetail):
    text: str
    rerun: Comparison | None
    staff_requests: list[dict[str, Any]]
    """On a thread's first email: what staff last had looked up or checked in that thread."""


class WithheldEmail(views.View):
    email_id: str
    location: str


class Export(views.View):
    format: int = FORMAT
    customer: str
    exported_at: views.Time
    suppressed: bool
    threads: list[ExportedThread]
    emails: list[ExportedEmail]
    withheld: list[WithheldEmail]


def build_export(services: Services, customer_data: CustomerData) -> Export:
    """Build the content of `customer.json`."""
    others = (*customer_data.mentions, *customer_data.kept)
    return Export(
        customer=customer_data.address,
        exported_at=services.now(),
        suppressed=customer_data.suppressed,
        threads=[
            _export_thread(thread, services)
            for thread in sorted(customer_data.threads, key=lambda thread: thread.updated_at)
        ],
        emails=[
            ExportedEmail(
                **dict(email_detail(run, services)),
                text=services.contexts.of(run).email.text,
                rerun=last_rerun(run, services),
                staff_requests=_staff_requests(run.email_id, services),
            )
            for run in customer_data.runs
        ],
        withheld=[WithheldEmail(email_id=run.email_id, location=services.raw_mail.url(run.envelope)) for run in others],
    )


def mail_files(services: Services, customer_data: CustomerData) -> Iterator[File]:
    """Yield the name and content of each raw email, and of each file that staff attached to a reply."""
    for run in customer_data.runs:
        with suppress(Missing):
            yield f"received/{run.email_id}.eml", services.raw_mail.read(run.envelope)
        with suppress(Missing):
            for file in staff_reply.files if (staff_reply := services.contexts.of(run).staff_reply) else ():
                name = re.sub(r"[^\w.-]", "_", file.name)[-60:]
                yield f"sent/{run.email_id}-{file.digest}-{name}", services.contexts.read_file(run.email_id, file)


def with_customer_json(customer: Export, files: Iterable[File]) -> Iterator[File]:
    """Yield the files and then `customer.json`. That file comes last, so an export that has it is complete."""
    yield from files
    text = json.dumps(customer.model_dump(mode="json"), indent=2, ensure_ascii=False)
    yield "customer.json", text.encode(errors="replace")


def write_zip(stream: IO[bytes], files: Iterable[File], largest: int | None = None) -> None:
    """Write the files as a zip archive. Raises `UserError` once the archive grows beyond `largest` bytes."""
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files:
            archive.writestr(name, data)
            if largest and stream.tell() > largest:
                raise UserError(
                    f"The export is over the {largest // 10**6} MB that can be downloaded here. Ask an engineer for it."
                )


def _staff_requests(email_id: str, services: Services) -> list[dict[str, Any]]:
    return [
        each.model_dump(mode="json", exclude={"format", "drafted", "usage", "offered"})
        for kind in (LookUpRequest, CheckRequest)
        for each in services.contexts.all_awaited_work(email_id, kind.FOLDER, kind)
    ]


def _export_thread(thread: Thread, services: Services) -> ExportedThread:
    turns = [views.TranscriptEntry(**dict(turn)) for turn in read_transcript(thread, services).turns]
    facts = thread_with_ticket(thread, services)
    cases = [each.case for each in cases_among((check.email_id for check in facts.checks), services)]
    return ExportedThread(
        **dict(facts),
        delivery_failures=sorted(thread.failures),
        transcript=turns,
        cases=cases,
        assistance=all_assistance_in(thread, services),
    )
