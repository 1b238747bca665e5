"""A copy of what is stored about a customer, fit to send to them: it holds no other customer's mail."""

import base64
import json
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from replydesk.conversation.transcript import read_transcript
from replydesk.domain.errors import UserError
from replydesk.runtime.desk import Desk
from replydesk.store.bucket import Missing
from replydesk_admin.operate.emails import dossier_of, email_detail
from replydesk_admin.operate.holdings import Holdings
from replydesk_admin.operate.threads import summary
from replydesk_ops.destinations import check_destination, replacing

FORMAT = 1

File = tuple[str, bytes]


def record(desk: Desk, holdings: Holdings) -> dict[str, Any]:
    threads = [
        summary(thread)
        | {
            "delivery_failures": sorted(thread.failures),
            "transcript": [turn.model_dump(mode="json") for turn in read_transcript(thread, desk).turns],
        }
        for thread in sorted(holdings.threads, key=lambda thread: thread.updated_at)
    ]
    return {
        "format": FORMAT,
        "customer": holdings.address,
        "exported_at": desk.now().isoformat(),
        "suppressed": holdings.suppressed,
        "threads": threads,
        "emails": [email_detail(run, desk) | {"text": dossier_of(run, desk).email.text} for run in holdings.runs],
        "withheld": [
            {"email_id": run.email_id, "location": desk.bucket.url(run.envelope.key)}
            for run in (*holdings.mentions, *holdings.kept)
        ],
    }


def received(desk: Desk, holdings: Holdings) -> Iterator[File]:
    for run in holdings.runs:
        with suppress(Missing):
            yield f"received/{run.email_id}.eml", desk.bucket.read(run.envelope.key)


def inline(files: Iterable[File]) -> list[dict[str, str]]:
    """For JSON: as text where that loses nothing."""
    return [{"name": name, **_encoded(data)} for name, data in files]


def check_place(place: Path) -> None:
    if _is_zip(place):
        check_destination(place)
    elif place.exists() and (not place.is_dir() or any(place.iterdir())):
        # Whatever is there would be sent to the customer along with their own.
        raise UserError(f"{place} is not an empty folder. Name a new folder, or a .zip file.")


def write(place: Path, customer: dict[str, Any], files: Iterable[File]) -> None:
    """To a zip or a folder. The record is written last, so it marks a whole export."""
    check_place(place)

    def everything() -> Iterator[File]:
        yield from files
        yield "customer.json", json.dumps(customer, indent=2, ensure_ascii=False).encode(errors="replace")

    if _is_zip(place):
        with replacing(place) as stream, zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in everything():
                archive.writestr(name, data)
        return
    try:
        place.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name, data in everything():
            (place / name).parent.mkdir(mode=0o700, exist_ok=True)
            with replacing(place / name) as stream:
                stream.write(data)
    except OSError as error:
        raise UserError(f"Cannot write {place}: {error.strerror}. Name another place.") from error


def _is_zip(place: Path) -> bool:
    return place.suffix.lower() == ".zip"


def _encoded(data: bytes) -> dict[str, str]:
    try:
        return {"encoding": "utf-8", "content": data.decode()}
    except UnicodeDecodeError:
        return {"encoding": "base64", "content": base64.b64encode(data).decode()}
