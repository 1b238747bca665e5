"""The forms in which a customer's export leaves: JSON, a zip or a folder."""

import base64
import json
import zipfile
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from replydesk.domain.errors import UserError
from replydesk_admin.operate.export import Export, File
from replydesk_ops.destinations import check_destination, replacing


def inline(customer: Export, files: Iterable[File]) -> dict[str, object]:
    """One JSON object, with each file as text where that loses nothing."""
    return customer.model_dump(mode="json") | {"files": [{"name": name, **_encoded(data)} for name, data in files]}


def check_place(place: Path) -> None:
    if _is_zip(place):
        check_destination(place)
    elif place.exists() and (not place.is_dir() or any(place.iterdir())):
        # Whatever is there would be sent to the customer along with their own.
        raise UserError(f"{place} is not an empty folder. Name a new folder, or a .zip file.")


def write(place: Path, customer: Export, files: Iterable[File]) -> None:
    """To a zip or a folder. The record is written last, so it marks a whole export."""
    check_place(place)
    record = json.dumps(customer.model_dump(mode="json"), indent=2, ensure_ascii=False).encode(errors="replace")
    everything = chain(files, [("customer.json", record)])
    if _is_zip(place):
        with replacing(place) as stream, zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in everything:
                archive.writestr(name, data)
        return
    try:
        place.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name, data in everything:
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
