"""Reads a Word document as it would print: with tracked changes accepted, and without comments or hidden text."""

import io
import re
import zipfile
from typing import Any
from xml.etree import ElementTree

import mammoth  # type: ignore[import-untyped]

from replydesk_admin.ingest.omissions import Omission
from replydesk_admin.ingest.readers import appearance, labels, markup, word_lists
from replydesk_admin.ingest.readers.word_lists import W
from replydesk_admin.ingest.reading import FIXED_WIDTH, ParsedDocument, ReadProblem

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
_MARGIN_PARTS = re.compile(r"word/(?:header|footer)\d*\.xml")
_TEXT_PARTS = re.compile(r"word/(?:document\d*|footnotes|endnotes)\.xml")


def read(data: bytes) -> ParsedDocument:
    printed, notes = _as_printed(data)
    converted = mammoth.convert_to_html(
        printed,
        style_map=_STYLES,
        convert_image=mammoth.images.img_element(lambda image: {}),
        transform_document=_with_code,
    )
    page = markup.parse(converted.value)
    word_lists.apply_numbers(page)
    if page.img and not page.text.strip():
        raise ReadProblem(
            "scanned", "It holds pictures but no text. Run text recognition (OCR) on it, or type the text in."
        )
    appearance.keep_visible_text(page)
    return ParsedDocument(f"{markup.html_to_markdown(page)}\n\n{notes}")


def _with_code(document: Any) -> Any:
    """Styles text in a fixed-width font as code, unless the whole document is in such a font."""

    def is_code(run: Any) -> bool:
        return bool(FIXED_WIDTH.search(run.font or ""))

    if all(map(is_code, mammoth.transforms.get_descendants_of_type(document, mammoth.documents.Run))):
        return document
    return mammoth.transforms.run(lambda run: run.copy(style_name="Code") if is_code(run) else run)(document)


def _as_printed(data: bytes) -> tuple[io.BytesIO, str]:
    """Returns a copy of the file for Mammoth to convert, and the notes on what was left out.

    Mammoth ignores hidden text, list numbers and strike-through that comes from a style. So the copy has hidden text
    removed, and the other two written out explicitly.
    """
    copy, hidden = io.BytesIO(), []
    stamps: list[str] = []
    with zipfile.ZipFile(io.BytesIO(data)) as original, zipfile.ZipFile(copy, "w") as printed:
        sheet, numbering = (
            _parse_xml(original.read(name) if name in original.namelist() else b"<none/>")
            for name in ("word/styles.xml", "word/numbering.xml")
        )
        styles = {style.get(f"{W}styleId"): style for style in sheet.iter(f"{W}style")}
        for name in original.namelist():
            content = original.read(name)
            if _TEXT_PARTS.fullmatch(name):
                root = _parse_xml(content)
                # A text box puts paragraphs within a paragraph. The innermost comes last, so it wins.
                paragraphs = {run: each for each in root.iter(f"{W}p") for run in each.iter(f"{W}r")}
                for run in list(root.iter(f"{W}r")):
                    paragraph = paragraphs.get(run, run)
                    if _has_effect(run, paragraph, "vanish", styles):
                        hidden.append("".join(text.text or "" for text in run.iter(f"{W}t")).strip())
                        run.clear()
                    elif _has_effect(run, paragraph, "strike", styles) or _has_effect(
                        run, paragraph, "dstrike", styles
                    ):
                        run.insert(0, ElementTree.Element(f"{W}rPr"))
                        run[0].append(ElementTree.Element(f"{W}strike"))
                word_lists.write_numbers(root, numbering, styles)
                content = ElementTree.tostring(root)
            elif _MARGIN_PARTS.fullmatch(name):
                stamps += filter(labels.is_stamp, _margin_lines(_parse_xml(content)))
            printed.writestr(name, content)
    return copy, Omission.HIDDEN.notes(*filter(None, hidden)) + Omission.PRIVATE_DOCUMENT.notes(*stamps)


class _NoDoctype(ElementTree.TreeBuilder):
    """Refuses a DOCTYPE. Word never writes one, and its entities could name a local file or expand to a huge size."""

    def doctype(self, name: str, pubid: str | None, system: str | None) -> None:
        raise ValueError("a Word file may not have a DOCTYPE")


def _parse_xml(content: bytes) -> ElementTree.Element:
    return ElementTree.fromstring(content, ElementTree.XMLParser(target=_NoDoctype()))


def _margin_lines(part: Any) -> list[str]:
    """Returns the lines of a page header or footer, including any watermark, which Word keeps there."""
    tags = (f"{W}t", f"{W}tab")
    lines = ["".join(x.text or "\t" for x in each.iter() if x.tag in tags) for each in part.iter(f"{W}p")]
    return lines + [shape.get("string", "") for shape in part.iter("{urn:schemas-microsoft-com:vml}textpath")]


def _has_effect(run: Any, paragraph: Any, effect: str, styles: dict[Any, Any]) -> bool:
    """Whether a run of text has an effect, such as "vanish" (hidden) or "strike".

    The run's own setting decides, then its character style, then its paragraph's style.
    """
    character_styles = word_lists.style_chain(run, f"{W}rPr/{W}rStyle", styles)
    sources = [run, *character_styles, *word_lists.style_chain(paragraph, f"{W}pPr/{W}pStyle", styles)]
    stated = (setting for source in sources if (setting := source.find(f"{W}rPr/{W}{effect}")) is not None)
    return next((setting.get(f"{W}val") not in ("0", "false", "off") for setting in stated), False)
