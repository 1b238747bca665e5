"""The forms in which a customer's export leaves: JSON, a zip or a folder."""

import base64
from collections.abc import Iterable
from pathlib import Path

from replydesk.domain.errors import UserError
from replydesk_admin.operate.export import Export, File, with_record, write_zip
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
    """To a zip or a folder."""
    check_place(place)
    if _is_zip(place):
        with replacing(place) as stream:
            write_zip(stream, with_record(customer, files))
        return
    try:
        place.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name, data in with_record(customer, files):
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
