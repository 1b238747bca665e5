"""The child process that converts one attachment to text and pictures. `opening.py` starts it.

It reads a line of JSON with the file's name and type from stdin, followed by the file's bytes, and writes JSON to
stdout. It exits with an error if the file cannot be decoded.
"""

import base64
import json
import math
import mimetypes
import resource
import sys
from contextlib import suppress
from io import BytesIO
from typing import NamedTuple
from zipfile import ZipFile

from PIL import Image, ImageOps, UnidentifiedImageError

from replydesk.domain.charsets import decode
from replydesk.mail.limits import MIB, LimitExceeded
from replydesk.mail.secrets import mask_secrets

MAX_MEMORY = 900 * MIB
MAX_PAGES = 10
MAX_MEGAPIXELS = 64
MAX_TEXT = 12_000
# Models scale down any larger picture anyway. At this size even noise makes a JPEG under 2 MB, and Bedrock's limit is
# 3.75 MB.
MAX_SIDE = 2000
MAX_PIXELS = 2_500_000
MAX_PNG_BYTES = MIB

_FORMATS = ["PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF"]
_TEXT_TYPES = ("text/", "application/json", "application/xml")
_UNKNOWN = "it is not a picture, PDF, Word or text file"
# A PDF page with graphics and fewer characters than this is treated as a scan. The number is well above zero because a
# scanner or a browser may print a date and a page number on the page.
_MIN_PAGE_TEXT = 200
# A picture in a Word file is skipped unless both its sides have more pixels than this.
_MIN_PICTURE_SIDE = 200
_SCAN_SCALE = 2

# A picture's format ("png" or "jpeg") and its bytes.
EncodedPicture = tuple[str, bytes]


class Content(NamedTuple):
    text: str = ""
    pictures: tuple[EncodedPicture, ...] = ()


def decode_file(name: str, declared: str, data: bytes) -> Content:
    """Decodes a file whose media type is `declared`. Raises LimitExceeded with the reason if it will not be read."""
    if declared.startswith("image/") and "svg" not in declared:
        return _read_heic(data) if declared == "image/heic" else _read_picture(data)
    if b"%PDF-" in data[:1024]:
        return _read_pdf(data)
    if data.startswith(b"PK\x03\x04"):
        return _read_word(data)
    types = (declared, mimetypes.guess_type(name)[0] or "")
    if any(each.startswith(_TEXT_TYPES) for each in types) or name.lower().endswith((".log", ".md", ".yml", ".yaml")):
        return _read_text(data, declared.partition("charset=")[2], html=any("html" in each for each in types))
    raise LimitExceeded(_UNKNOWN)


def _read_picture(data: bytes, formats: list[str] = _FORMATS) -> Content:
    image = Image.open(BytesIO(data), formats=formats)
    if image.format == "TIFF" and getattr(image, "n_frames", 1) > 1:
        raise LimitExceeded("it is a TIFF of several pages")
    return Content(pictures=(_encode_for_model(image),))


def _read_heic(data: bytes) -> Content:
    """Decodes a HEIC photo. The company must install the decoder, whose wheels are GPL: see docs/reference/mail.md."""
    try:
        import pillow_heif
    except ImportError:
        raise LimitExceeded("no decoder for HEIC photos is installed") from None
    pillow_heif.register_heif_opener()
    return _read_picture(data, ["HEIF"])


def _encode_for_model(image: Image.Image) -> EncodedPicture:
    """Returns the picture upright, opaque and scaled down, and without metadata, which may say where it was taken."""
    if image.width * image.height > MAX_MEGAPIXELS * 10**6:
        raise LimitExceeded(f"it has more than {MAX_MEGAPIXELS} megapixels")
    scale = min(1, MAX_SIDE / max(image.size), math.sqrt(MAX_PIXELS / (image.width * image.height)))
    image = image.convert("RGBA") if image.mode in ("1", "P") else image  # Pillow cannot resize these modes smoothly.
    image.thumbnail((max(1, image.width * scale), max(1, image.height * scale)), Image.Resampling.LANCZOS)
    upright = ImageOps.exif_transpose(image).convert("RGBA")
    flat = Image.new("RGB", upright.size, "white")
    flat.paste(upright, mask=upright)
    flat.save(png := BytesIO(), "PNG", compress_level=3)
    if png.tell() <= MAX_PNG_BYTES:
        return "png", png.getvalue()
    flat.save(jpeg := BytesIO(), "JPEG", quality=80)
    return "jpeg", jpeg.getvalue()


def _read_pdf(data: bytes) -> Content:
    import pypdfium2

    document = pypdfium2.PdfDocument(data)
    if len(document) > MAX_PAGES:
        raise LimitExceeded(f"it has more than {MAX_PAGES} pages")
    texts, scans = [], []
    for page in document:
        texts.append(text := page.get_textpage().get_text_bounded().strip())
        if len(text) < _MIN_PAGE_TEXT and any(
            each.type != pypdfium2.raw.FPDF_PAGEOBJ_TEXT for each in page.get_objects()
        ):
            scans.append(
                _encode_for_model(page.render(scale=min(_SCAN_SCALE, MAX_SIDE / max(page.get_size()))).to_pil())
            )
    return Content("\n\n".join(filter(None, texts)), tuple(scans))


def _read_word(data: bytes) -> Content:
    """Reads a Word file's text and its pictures, because people paste screenshots into Word to send them."""
    import mammoth  # type: ignore[import-untyped]

    archive, pictures = ZipFile(BytesIO(data)), []
    if not any(name.startswith("word/") for name in archive.namelist()):
        raise LimitExceeded(_UNKNOWN)
    for name in sorted(name for name in archive.namelist() if name.startswith("word/media/")):
        with suppress(UnidentifiedImageError):  # Skip vector drawings.
            if min((image := Image.open(BytesIO(archive.read(name)), formats=_FORMATS)).size) > _MIN_PICTURE_SIDE:
                pictures.append(_encode_for_model(image))
    return Content(mammoth.extract_raw_text(BytesIO(data)).value, tuple(pictures))


def _read_text(data: bytes, charset: str, *, html: bool) -> Content:
    if "\0" in (text := decode(data, charset)):
        raise LimitExceeded(_UNKNOWN)
    if html:
        from replydesk.mail.html_text import html_to_text

        return Content(html_to_text(text))
    return Content(text)


def _build_response(name: str, declared: str, data: bytes) -> dict[str, object]:
    try:
        content = decode_file(name, declared, data)
    except LimitExceeded as limit:
        return {"unread": str(limit)}
    # Mask before shortening, or half of a card number could be left unmasked.
    text = mask_secrets(content.text.strip())
    if not (text or content.pictures):
        return {"unread": "it is empty"}
    if len(text) > MAX_TEXT:
        text = f"{text[: MAX_TEXT // 2]}\n[The middle of this long file was not read.]\n{text[-MAX_TEXT // 2 :]}"
    return {"text": text, "pictures": [(kind, base64.b64encode(each).decode()) for kind, each in content.pictures]}


if __name__ == "__main__":
    with suppress(ValueError):  # macOS does not support this limit.
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
    Image.MAX_IMAGE_PIXELS = None  # Turn off Pillow's limit. MAX_MEGAPIXELS is lower, and gives a clearer message.
    file_name, file_type = json.loads(sys.stdin.buffer.readline())
    json.dump(_build_response(file_name, file_type, sys.stdin.buffer.read()), sys.stdout)
