"""A Word document as it would print: tracked changes accepted, and no comments."""

import io
import re

import mammoth  # type: ignore[import-untyped]

from replydesk_admin.library.blocks import Flaw, Reading
from replydesk_admin.library.readers import markup

_STYLES = "\n".join(
    [
        "p[style-name='Title'] => h1:fresh",
        *(f"p[style-name='Heading {level}'] => h{level + 1}:fresh" for level in range(1, 6)),
        *(f"p[style-name='toc {level}'] => !" for level in range(1, 6)),
        "p[style-name^='List Bullet'] => ul > li:fresh",
        "p[style-name^='List Number'] => ol > li:fresh",
    ]
)


def read(data: bytes) -> Reading:
    without_pixels = mammoth.images.img_element(lambda image: {})
    html = mammoth.convert_to_html(io.BytesIO(data), style_map=_STYLES, convert_image=without_pixels).value
    tree = markup.parse(re.sub(r'<a href="#(?:foot|end)note-ref-\d+">↑</a>', "", html))
    blocks = markup.blocks_of(tree.body)
    if not blocks and tree.css_first("img"):
        raise Flaw("scanned", "It holds pictures but no text. Run text recognition (OCR) on it, or type the text in.")
    return Reading(blocks)
