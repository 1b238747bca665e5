"""Markdown in which braces hold script."""

from replydesk_admin.library.readers import markdown
from replydesk_admin.library.reading import Reading


def read(data: bytes) -> Reading:
    return markdown.read(data, mdx=True)
