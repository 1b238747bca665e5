"""A Word document as it would print: tracked changes accepted, and no comments."""

import io

import mammoth  # type: ignore[import-untyped]

from replydesk_admin.library.readers import markup
from replydesk_admin.library.reading import Flaw, Reading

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
    converted = mammoth.convert_to_html(io.BytesIO(data), style_map=_STYLES, convert_image=without_pixels)
    page = markup.parse(converted.value)
    if page.img and not page.text.strip():
        raise Flaw("scanned", "It holds pictures but no text. Run text recognition (OCR) on it, or type the text in.")
    return Reading(markup.markdown_of(page))
