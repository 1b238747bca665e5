"""A Word document as it would print: tracked changes accepted, and no comments or hidden text."""

import io
import re
import zipfile
from typing import Any

import mammoth  # type: ignore[import-untyped]
from lxml import etree

from replydesk_admin.library.omissions import Omission
from replydesk_admin.library.readers import appearance, markup
from replydesk_admin.library.reading import FIXED_WIDTH, Flaw, Reading

_STYLES = "\n".join(
    [
        "p[style-name='Title'] => h1:fresh",
        *(f"p[style-name='Heading {level}'] => h{level + 1}:fresh" for level in range(1, 6)),
        *(f"p[style-name='toc {level}'] => !" for level in range(1, 6)),
        "p[style-name^='List Bullet'] => ul > li:fresh",
        "p[style-name^='List Number'] => ol > li:fresh",
        *(f"p[style-name='{x}'] => pre:separator('\\n')" for x in ("Code", "Source Code", "HTML Preformatted")),
        *(f"r[style-name='{x}'] => code" for x in ("Code", "Verbatim Char", "HTML Code")),
    ]
)
_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_TEXT_PARTS = re.compile(r"word/(?:document\d*|footnotes|endnotes)\.xml")


def read(data: bytes) -> Reading:
    printed, hidden = _as_printed(data)
    converted = mammoth.convert_to_html(
        printed,
        style_map=_STYLES,
        convert_image=mammoth.images.img_element(lambda image: {}),
        transform_document=_with_code,
    )
    page = markup.parse(converted.value)
    if page.img and not page.text.strip():
        raise Flaw("scanned", "It holds pictures but no text. Run text recognition (OCR) on it, or type the text in.")
    appearance.as_shown(page)
    return Reading(f"{markup.markdown_of(page)}\n\n{Omission.HIDDEN.of(*hidden)}")


def _with_code(document: Any) -> Any:
    """Type of a fixed width is code, unless there is no other."""

    def is_code(run: Any) -> bool:
        return bool(FIXED_WIDTH.search(run.font or ""))

    if all(map(is_code, mammoth.transforms.get_descendants_of_type(document, mammoth.documents.Run))):
        return document
    return mammoth.transforms.run(lambda run: run.copy(style_name="Code") if is_code(run) else run)(document)


def _as_printed(data: bytes) -> tuple[io.BytesIO, list[str]]:
    """Mammoth knows nothing of hidden text, or of what a style strikes out, so it gets a copy that says so plainly."""
    copy, hidden = io.BytesIO(), []
    parser = etree.XMLParser(resolve_entities=False)
    with zipfile.ZipFile(io.BytesIO(data)) as original, zipfile.ZipFile(copy, "w") as printed:
        sheet = original.read("word/styles.xml") if "word/styles.xml" in original.namelist() else b"<none/>"
        styles = {style.get(f"{_W}styleId"): style for style in etree.fromstring(sheet, parser).iter(f"{_W}style")}
        for name in original.namelist():
            content = original.read(name)
            if _TEXT_PARTS.fullmatch(name):
                root = etree.fromstring(content, parser)
                for run in list(root.iter(f"{_W}r")):
                    if _is(run, "vanish", styles):
                        hidden.append("".join(text.text or "" for text in run.iter(f"{_W}t")).strip())
                        run.clear()
                    elif _is(run, "strike", styles) or _is(run, "dstrike", styles):
                        run.insert(0, etree.Element(f"{_W}rPr"))
                        run[0].append(etree.Element(f"{_W}strike"))
                content = etree.tostring(root)
            printed.writestr(name, content)
    return copy, list(filter(None, hidden))


def _is(run: Any, effect: str, styles: dict[Any, Any]) -> bool:
    """The run's own setting decides, then its style's, then its paragraph's style's."""
    holders = [run]
    paragraph = next(run.iterancestors(f"{_W}p"), run)
    for named in (run.find(f"{_W}rPr/{_W}rStyle"), paragraph.find(f"{_W}pPr/{_W}pStyle")):
        while named is not None and (style := styles.get(named.get(f"{_W}val"))) is not None and style not in holders:
            holders.append(style)
            named = style.find(f"{_W}basedOn")
    stated = (setting for holder in holders if (setting := holder.find(f"{_W}rPr/{_W}{effect}")) is not None)
    return next((setting.get(f"{_W}val") not in ("0", "false", "off") for setting in stated), False)
