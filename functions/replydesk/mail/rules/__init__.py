"""What mail programs and people write, in many languages. These modules hold patterns and no decisions."""


def any_of(table: str) -> str:
    """One pattern from a table of patterns, which are parted by `;` or a new line."""
    entries = (entry.strip() for line in table.splitlines() for entry in line.split(";"))
    return f"(?:{'|'.join(filter(None, entries))})"
