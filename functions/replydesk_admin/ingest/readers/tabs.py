"""Writes a tab's name before each paragraph, list or table in the tab, since a passage may hold only one of them."""

import re
from itertools import groupby

from bs4 import Tag
from bs4.element import PageElement

from replydesk_admin.ingest.omissions import Omission
from replydesk_admin.ingest.readers import audience, markup

LABEL = "data-replydesk-label"
"""The attribute that holds a panel's name. It is empty for a box that has no name, which is treated as a call-out."""

# The class of a tab's content, such as `tab-pane`, and that of its button, such as `tab-link`.
_PANEL = re.compile(r"(?:^|[-_])tab(?:s|bed)?[-_]*(?:pane|panel|content|block)$", re.IGNORECASE)
_CONTROL = re.compile(r"(?:^|[-_])tab(?:s|bed)?[-_]*(?:link|button|btn|item|title|label)?s?$", re.IGNORECASE)
_TARGET_ATTRIBUTES = ("aria-controls", "data-bs-target", "data-target", "data-tab", "href")
_PROSE = ("p", *markup.HEADING_TAGS, "summary", "dt")
_LISTS_TABLES_AND_CODE = ("ul", "ol", "table", "pre")
_BOXES = ("div", "section", "article", "aside", "blockquote", "details", "figure", "dl", "dd")


def find_panels(page: Tag) -> None:
    """Stores each tab panel's name in its LABEL attribute, and removes the tab buttons, which would read as a list."""
    candidates = [node for node in page(True) if node.get("role") == "tabpanel" or _has_class(node, _PANEL)]
    wrappers = {id(node.parent) for node in candidates if node.parent and node.parent.get("role") != "tabpanel"}
    panels = [node for node in candidates if not node.has_attr(LABEL) and id(node) not in wrappers]
    controls = []
    for _, siblings in groupby(panels, key=lambda panel: id(panel.parent)):
        group = list(siblings)
        for panel, in_order in zip(group, _buttons_before(group), strict=True):
            control = _control_of(panel, page) or in_order
            stated = next(filter(None, map(panel.get, ("aria-label", "data-title", "data-label", "title"))), "")
            if name := (control.text.strip() if control else "") or stated:
                panel[LABEL] = name
                controls += [control] if control and not _is_question(control) else []
            elif len(group) > 1 and not panel.find(markup.HEADING_TAGS):
                markup.leave_out(panel, Omission.UNLABELLED)
    for control in controls:
        control.extract()
    for summary in page.select("details + details > summary, details:has(+ details) > summary"):
        if summary.parent and len(summary.text.split()) <= 5 and not _is_question(summary):
            summary.parent[LABEL] = summary.text
            summary.extract()


def label_panels(page: Tag) -> None:
    """Writes each panel's name into its text, or leaves the panel out if its name marks it as internal."""
    for panel in reversed(page.select(f"[{LABEL}]")):
        name = " ".join(str(panel[LABEL]).split()).rstrip(":")
        if audience.has_internal_mark(name):
            markup.leave_out(panel, Omission.PRIVATE, f"the tab {name}")
        elif name and not name.endswith("?"):
            _prefix_with_name(panel, name)


def _is_question(control: Tag) -> bool:
    return control.text.strip().endswith("?") or bool(control.find(markup.HEADING_TAGS))


def _has_class(node: Tag, pattern: re.Pattern[str]) -> bool:
    return any(pattern.search(name or "") for name in node.get_attribute_list("class"))


def _control_of(panel: Tag, page: Tag) -> Tag | None:
    """Returns the button or link that opens a panel, if an attribute connects the two."""
    if (named := panel.get("aria-labelledby")) and isinstance(control := page.find(id=named), Tag):
        return control
    if name := panel.get("id") or panel.get("data-tab"):
        pointing = (
            x for x in panel.find_all_previous(True) if any(x.get(y) in (name, f"#{name}") for y in _TARGET_ATTRIBUTES)
        )
        if control := next(pointing, None):
            return control
    return None


def _buttons_before(panels: list[Tag]) -> list[Tag] | list[None]:
    """Returns the nearest row of tab buttons before the panels that has one for each. Otherwise, a None for each."""
    alternating = [x for panel in panels if (x := panel.find_previous_sibling(True)) and x.name == "label"]
    if len(alternating) == len(panels):
        return alternating
    for box in list(panels[0].find_all_previous(True, limit=60)):
        children = box.find_all(["li", "button", "label", "a", "div", "span"], recursive=False)
        row = [x for x in children if x.name in ("button", "label") or x.get("role") == "tab" or _is_tab(x, box)]
        if len(row) == len(panels) and not any(x is panel for x in row for panel in panels):
            return row
    return [None] * len(panels)


def _is_tab(node: Tag, row: Tag) -> bool:
    named = _has_class(node, _CONTROL) or (node.name in ("li", "a") and _has_class(row, _CONTROL))
    return named and len(node.text.split()) <= 8 and not node.find(["li", "button", "label"])


def _prefix_with_name(box: Tag, name: str) -> None:
    """Starts each paragraph and heading in the box with the tab's name, and puts it above lists, tables and code."""

    def is_block(node: PageElement) -> bool:
        return isinstance(node, Tag) and node.name in _PROSE + _LISTS_TABLES_AND_CODE + _BOXES

    for block, run in groupby(list(box.children), key=is_block):
        inline = [] if block else list(run)
        if "".join(node.text for node in inline).strip():
            inline[0].wrap(Tag(name="p")).extend(inline[1:])
    introduced = False
    for child in box.find_all(True, recursive=False):
        if child.name in _PROSE and child.text.strip():
            child.insert(0, f"{name}: ")
            # A heading becomes a paragraph, or it would also apply to the text after the tabs.
            child.append("" if child.name == "p" or child.text.rstrip().endswith((":", "?")) else ":")
            child.name = "p"
        elif child.name in _LISTS_TABLES_AND_CODE and not introduced:
            child.insert_before(lead_in := Tag(name="p"))
            lead_in.string = f"{name}:"
        elif child.name in _BOXES:
            _prefix_with_name(child, name)
        introduced = child.name == "p" and 0 < len(child.text.split()) <= 40
