"""A table as lines of plain text. Each row names its columns, so it reads rightly in any font and on its own."""

import re

from replydesk_admin.library.blocks import Block


def table(rows: list[list[str]], *, has_header: bool | None = None) -> Block:
    """`has_header` is None where the format does not say."""
    rows = [[" ".join(cell.split()) for cell in row] for row in rows if any(map(str.strip, row))]
    if len(rows) > 1 and (_looks_like_header(rows[0]) if has_header is None else has_header):
        return Block("table", "\n".join(_labelled(row, rows[0]) for row in rows[1:]))
    return Block("table", "\n".join(map(_unlabelled, rows)))


def _looks_like_header(row: list[str]) -> bool:
    """Two columns are as often names and values, where the first row is like any other."""
    return len(row) > 2 and all(row[1:]) and not any(re.match(r"\W*\d", cell) or cell.count(" ") > 5 for cell in row)


def _labelled(row: list[str], header: list[str]) -> str:
    labels = [label.rstrip(":") for label in header] + [""] * len(row)
    return "; ".join(f"{label}: {cell}" if label else cell for label, cell in zip(labels, row, strict=False) if cell)


def _unlabelled(row: list[str]) -> str:
    return f"{row[0].rstrip(':')}: {row[1]}" if len(row) == 2 and all(row) else " | ".join(row).strip(" |")
