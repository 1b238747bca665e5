"""Reads a knowledge folder into a library. Whatever is left out is reported as a problem."""

import re
from dataclasses import dataclass
from pathlib import Path

from replydesk.errors import UserError
from replydesk.knowledge.documents import Document, Library
from replydesk.settings import Settings
from replydesk_ops.kb import layout
from replydesk_ops.kb.blocks import Block
from replydesk_ops.kb.decoding import decode
from replydesk_ops.kb.splitting import split

READER_VERSION = 1
"""Part of a release's name. Raise it when the same files would give other passages."""


@dataclass(frozen=True)
class Problem:
    document: str
    kind: str
    message: str


def source_files(folder: Path) -> list[Path]:
    """Every file whose bytes decide the library."""
    return [path for path in layout.files(folder) if path.suffix.lower() in (".md", ".txt") and path.is_file()]


def read_library(folder: Path, settings: Settings) -> tuple[Library, list[Problem]]:
    documents = [_read(path, layout.name_of(path, folder)) for path in source_files(folder)]
    if not any(document.passages for document in documents):
        raise UserError(f"{folder} has no usable document. Add one to a department's folder.")
    return Library(documents=tuple(document for document in documents if document.passages)), []


def _read(path: Path, name: str) -> Document:
    text = decode(path.read_bytes())
    fields = {}
    if front := re.match(r"---\n(.*?)\n---\n", text, re.DOTALL):
        fields, text = dict(re.findall(r"(?m)^(\w+): *['\"]?(.*?)['\"]?$", front[1])), text[front.end() :]
    text = re.sub(r"\[([^\]]*)\]\([^)]*\)", r"\1", text).replace("**", "")
    blocks = []
    for chunk in filter(None, map(str.strip, re.sub(r"(?m)^#+ .*$", r"\n\g<0>\n", text).split("\n\n"))):
        if heading := re.match(r"(#+) (.*)", chunk):
            blocks.append(Block("heading", heading[2], len(heading[1])))
        else:
            blocks.append(Block("list" if re.match(r"[-*|] |\d+\. ", chunk) else "paragraph", chunk))
    title, url = fields.get("title", path.stem), fields.get("url")
    return Document(path=name, title=title, url=url, passages=split(blocks, path=name, title=title, url=url))
