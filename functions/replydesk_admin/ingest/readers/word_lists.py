"""Works out the numbers that Word shows in lists. Mammoth would restart at 1 after every interruption."""

import re
from typing import Any
from xml.etree.ElementTree import SubElement

from bs4 import Tag

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
# An item's number passes through Mammoth as text, between two private-use characters.
_NUMBER = re.compile("\U0010ff10([0-9]+)\U0010ff11")


def write_numbers(document: Any, numbering: Any, styles: dict[Any, Any]) -> None:
    """Appends its number to each list item in the XML, for `apply_numbers` to pick up after conversion.

    Lists that share a definition continue each other's numbering, unless one is set to restart.
    """
    lists = {each.get(f"{W}numId"): each for each in numbering.iter(f"{W}num")}
    definitions = {each.get(f"{W}abstractNumId"): each for each in numbering.iter(f"{W}abstractNum")}
    counts: dict[str, dict[int, int]] = {}
    begun = set()
    for paragraph in list(document.iter(f"{W}p")):
        list_id, level = _list_and_level(paragraph, styles)
        if list_id not in lists or paragraph.find(f"{W}pPr/{W}rPr/{W}del") is not None:
            continue
        definition = _value(lists[list_id], f"{W}abstractNumId")
        at_level = f"[@{W}ilvl='{level}']"
        restart = _value(lists[list_id], f"{W}lvlOverride{at_level}/{W}startOverride")
        start = restart or _value(definitions.get(definition), f"{W}lvl{at_level}/{W}start")
        above = {x: count for x, count in counts.get(definition, {}).items() if x <= level}
        if level not in above or (restart and (list_id, level) not in begun):
            above[level] = int(start) if start.isdecimal() else 1
        else:
            above[level] += 1
        counts[definition] = above
        begun.add((list_id, level))
        if any(text.text for text in paragraph.iter(f"{W}t")):
            SubElement(SubElement(paragraph, f"{W}r"), f"{W}t").text = f"\U0010ff10{above[level]}\U0010ff11"


def apply_numbers(page: Tag) -> None:
    """Turns each number that `write_numbers` left into its item's `value`."""
    for text in page.find_all(string=_NUMBER):
        if (item := text.find_parent("li")) and (number := _NUMBER.search(text)):
            item["value"] = number[1]
        text.replace_with(_NUMBER.sub("", text))


def style_chain(element: Any, path: str, styles: dict[Any, Any]) -> list[Any]:
    """Returns the style that an element names at `path`, followed by the styles that it is based on."""
    chain, name = [], _value(element, path)
    while (style := styles.get(name)) is not None and style not in chain:
        chain.append(style)
        name = _value(style, f"{W}basedOn")
    return chain


def _list_and_level(paragraph: Any, styles: dict[Any, Any]) -> tuple[str, int]:
    """Returns a paragraph's list id and nesting level, from its own settings or else from its style."""
    sources = [paragraph, *style_chain(paragraph, f"{W}pPr/{W}pStyle", styles)]
    list_id, level = (
        next(filter(None, (_value(source, f"{W}pPr/{W}numPr/{W}{setting}") for source in sources)), "")
        for setting in ("numId", "ilvl")
    )
    return list_id, int(level) if level.isdecimal() else 0


def _value(element: Any, path: str) -> str:
    found = None if element is None else element.find(path)
    return "" if found is None else str(found.get(f"{W}val", ""))
