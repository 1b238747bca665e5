"""Finds the files that a customer meant to send. Nothing here decodes one, so it is safe and light in any function."""

import re
from io import BytesIO
from pathlib import PurePosixPath
from typing import BinaryIO

import imagesize  # type: ignore[import-untyped]

from replydesk.mail.bodies import attachment_name, attachment_parts, is_mail
from replydesk.mail.composing import File
from replydesk.mail.limits import PastLimit
from replydesk.mail.mime import Part
from replydesk.mail.reading import read_parts
from replydesk.mail.signatures import SEALS

# A file's declared type and name are often wrong, so its first bytes decide. SVG can hold scripts, and is no picture.
_PICTURES = {
    "png": rb"\x89PNG\r\n",
    "jpeg": rb"\xff\xd8\xff",
    "gif": rb"GIF8[79]a",
    "webp": rb"RIFF....WEBP",
    "heic": rb"....ftyp(?:hei[cxms]|hev[cx]|mif1)",
    "bmp": rb"BM....\0\0\0\0",
    "tiff": rb"II\*\0|MM\0\*",
}
_SPELT = {".jpg": ".jpeg", ".tif": ".tiff", ".heif": ".heic"}
_IMAGE_TAG = re.compile(rb"<img\s[^<>]{1,2000}+>", re.IGNORECASE)
# Showing a logo costs little and losing a screenshot much, so these are small.
LOGO_WIDTH, LOGO_HEIGHT = 320, 200

Size = tuple[int, int]


def meant_files(stream: BinaryIO) -> list[File]:
    """Without logos, repeats and attached mails, which are read as text. A picture has its true type and extension."""
    try:
        root = read_parts(stream)
    except PastLimit:
        return []
    embedded, files = _embedded(root), dict[bytes, File]()
    for part in attachment_parts(root):
        file = _file(part)
        if file.data and not (is_mail(part) or SEALS.fullmatch(part.type) or _is_logo(part, file, embedded)):
            files.setdefault(file.data, file)
    return list(files.values())


def is_picture(file: File) -> bool:
    return bool(_format(file.data))


def _format(data: bytes) -> str | None:
    return next((name for name, start in _PICTURES.items() if re.match(start, data, re.DOTALL)), None)


def _file(part: Part) -> File:
    name, data = attachment_name(part), part.content()
    if not (kind := _format(data)):
        charset = part.get_content_charset()
        return File(name, f"{part.type}; charset={charset}" if charset else part.type, data)
    suffix = PurePosixPath(name).suffix.lower()
    return File(name if _SPELT.get(suffix, suffix) == f".{kind}" else f"{name}.{kind}", f"image/{kind}", data)


def _embedded(root: Part) -> dict[str, Size | None]:
    """The Content-ID of each picture that the HTML shows, with its size there if that is stated."""
    found: dict[str, Size | None] = {}
    for page in (part.content() for part in root.leaves() if part.type == "text/html"):
        for tag in _IMAGE_TAG.findall(page):
            if source := re.search(rb"cid:([^\"'\s>]+)", tag):
                width, height = (re.search(rb"\s%s=[\"']?(\d{1,5})[\"'\s>]" % n, tag) for n in (b"width", b"height"))
                found[source[1].decode(errors="replace")] = (
                    (int(width[1]), int(height[1])) if width and height else None
                )
    return found


def _is_logo(part: Part, file: File, embedded: dict[str, Size | None]) -> bool:
    """A small picture that is part of the page. One that was attached on purpose counts, whatever its size."""
    if (content_id := part.first("content-id").strip("<>")) not in embedded or not is_picture(file):
        return False
    try:
        width, height = embedded[content_id] or imagesize.get(BytesIO(file.data))
    except ValueError:
        return False
    return 0 < width <= LOGO_WIDTH and 0 < height <= LOGO_HEIGHT
