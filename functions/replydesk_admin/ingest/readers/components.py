"""Rewrites MDX as Markdown and HTML. A JSX component cannot be run, so it is read from its name, props and children."""

import html
import re

from replydesk_admin.ingest import placeholders
from replydesk_admin.ingest.omissions import Omission
from replydesk_admin.ingest.readers import audience, tabs

# A JavaScript expression in braces, nested up to five deep.
_BRACES = r"\{[^{}]*\}"
for _ in range(4):
    _BRACES = rf"\{{(?:[^{{}}]|{_BRACES})*+\}}"
_VALUE = rf""""[^"]*"|'[^']*'|{_BRACES}"""
_ATTRIBUTE = re.compile(rf"([\w:-]+)(?:\s*=\s*({_VALUE}))?|{_BRACES}")
# A JSX tag. The groups are the "/" of a closing tag, the name, the props, and the "/" of a self-closing tag.
_TAG = re.compile(rf"<(/?)([A-Za-z][\w.]*)((?:\s+(?:[\w:-]+(?:\s*=\s*(?:{_VALUE}))?|{_BRACES}))*+)\s*(/?)>")
# An `import` or `export` statement.
_MODULE = re.compile(
    r"""^import\s+(?:[\w*, ]*(?:\{[^{}]*\})?\s*from\s+)?['"][^'"\n]+['"];?[ \t]*$"""
    rf"|^export (?:const|let|var|function|default|\{{)(?:{_BRACES}|[^\n]|\n(?!\n))*",
    re.MULTILINE,
)
# An import of another page: `import Prices from './prices.mdx'`.
_INCLUDED = re.compile(r"""^import (\w+) from ['"](.+\.mdx?)['"]""", re.MULTILINE)
# A constant that the text may use: `export const days = 30`.
_CONSTANT = re.compile(r"""^export const (\w+) = (?:(['"])(.*)\2|([\d.]+));?$""", re.MULTILINE)
# An expression that is only a value: `{"Pro"}`, `{30}` or `{t("Pro")}`.
_LITERAL = re.compile(r"""\{\s*(?:(?:\w+\()?(['"])((?:(?!\1).)*)\1\)?|([\d.]+|true|false))\s*\}""")
# An expression in running text. Template tags such as `{{ a }}`, `{% a %}` and `${a}` do not match.
_EXPRESSION = re.compile(rf"(?<![\\{{$])(?!\{{[{{%#:]){_BRACES}")
_STYLE_PROPS = re.compile(
    r"class(Name)?|style|id|key|src|file|sources|img|image|alt|icon\w*|colou?r|size|width|height|cols|columns|groupId|queryString"
    r"|default\w*|values|language|variant|type|open|href|to|target|rel|horizontal|lazy|(data|aria)-.*"
)
"""Props that only affect how a component looks, and so say nothing to a reader."""
_LABEL_PROPS = ("label", "title", "header", "summary")
_KIND_PROPS = ("type", "variant", "kind", "audience", "visibility")


def without_jsx(source: str, *, mdx: bool) -> str:
    """Replaces the imports, exports, components and expressions in a page. Code must already be placeholders.

    Braces are taken for JavaScript only if `mdx` is set or the page has an import or export.
    """
    constants = {found[1]: found[3] or found[4] or "" for found in _CONSTANT.finditer(source)}
    for name, file in _INCLUDED.findall(source):
        source = re.sub(rf"<{name}\b[^<>]*/>", Omission.UNREAD.notes(file), source)
    source, modules = _MODULE.subn("", source)
    names = dict(re.findall(r"""value:\s*['"](.*?)['"],\s*label:\s*['"](.*?)['"]""", source))
    names |= {y: x for x, y in re.findall(r"""label:\s*['"](.*?)['"],\s*value:\s*['"](.*?)['"]""", source)}
    source = _TAG.sub(lambda tag: _rewrite_tag(tag, names), source)
    if not (mdx or modules):
        return source
    return _EXPRESSION.sub(lambda found: _value(found[0], constants), re.sub("</?>", "", source))


def block_tag(found: re.Match[str], tag: str) -> str:
    """Returns an HTML tag to put in place of a match, with blank lines around it so that Markdown inside is parsed."""
    line = found.string[found.string.rfind("\n", 0, found.start()) + 1 : found.end()]
    indent = line[: len(line) - len(line.lstrip(" \t"))]
    return f"\n\n{indent}{tag}\n\n{indent}"


def panel_tag(name: str) -> str:
    """Returns the opening tag of a tab panel with this name."""
    return f'<div {tabs.LABEL}="{html.escape(name)}">'


def _value(expression: str, constants: dict[str, str]) -> str:
    """Returns the value of a literal or a known constant, or a placeholder for an expression that would have to run."""
    inside = expression[1:-1].strip()
    if placeholders.CODE.fullmatch(inside):
        return inside
    if (literal := _LITERAL.fullmatch(expression)) and "(" not in inside:
        return literal[2] or literal[3] or ""
    return constants.get(inside) or placeholders.gap(placeholders.restore_source(expression))


def _parse_props(text: str) -> dict[str, str]:
    """Parses a tag's props. A prop whose value is computed gets an empty string."""
    props = {}
    for name, value in _ATTRIBUTE.findall(text):
        if name == "style" and value.startswith("{"):
            props[name] = re.sub("(?=[A-Z])", "-", re.sub("[{}'\"]", "", value)).replace(",", ";").lower()
        elif value.startswith("{"):
            literal = _LITERAL.fullmatch(value)
            listed = re.findall(r"""['"]([^'"]*)['"]""", value) if re.fullmatch(r"\{\s*\[[^{}]*\]\s*\}", value) else []
            props[name] = (literal[2] or literal[3] or "") if literal else ", ".join(listed)
        elif name:
            props[name] = value[1:-1] if value else "true"
    return props


def _rewrite_tag(tag: re.Match[str], tab_names: dict[str, str]) -> str:
    """Returns the HTML or text that replaces one JSX tag."""
    closes, name, attributes, empty = tag.groups()
    props = _parse_props(attributes)
    if not re.match("[A-Z].*[a-z]", name):
        if not re.search(r"=\s*\{(?![{%] )|className", attributes):
            return tag[0]
        pairs = (f' {key.removesuffix("Name")}="{html.escape(value)}"' for key, value in props.items())
        return f"<{name}{''.join(pairs)}>" + (f"</{name}>" if empty and name not in ("img", "br") else "")
    if not (empty or f"</{name}>" in tag.string):
        return tag[0]  # A placeholder, such as <Your Name>.
    described = "; ".join(
        f"{audience.normalize_words(x)}: {value}"
        for x, value in props.items()
        if value and not _STYLE_PROPS.fullmatch(x)
    )
    words = audience.normalize_words(name).capitalize()
    if empty:
        if props and not described:
            return Omission.UNREAD.notes(f"<{name}>")
        return html.escape(f"({words}, {described})" if described else f"({words})") + Omission.COMPONENT.notes(
            f"<{name}>"
        )
    if name == "Link":
        return "</a>" if closes else f'<a href="{html.escape(props.get("to") or props.get("href", ""))}">'
    if audience.is_private(words) or words in ("Hidden", "Draft", "Private", "Comment", "Head"):
        return block_tag(tag, "</div>" if closes else '<div class="internal-only">')
    is_internal = any(audience.is_internal_mark(props.get(x, "")) for x in (*_LABEL_PROPS, *_KIND_PROPS))
    marked = ' data-audience="internal"' if is_internal else ""
    if _is_inline(tag) and not name.startswith(("Tab", "Accordion")):
        return "</span>" if closes else f"<span{marked}>" + (f"({described}) " if described else "")
    return block_tag(
        tag, "</div>" if closes else f"<div{marked}>" if marked else _opening_tag(name, described, props, tab_names)
    )


def _opening_tag(name: str, described: str, props: dict[str, str], tab_names: dict[str, str]) -> str:
    """Returns the opening tag for a block component, with the label that applies to everything inside it."""
    words = audience.normalize_words(name).capitalize()
    label = next(filter(None, map(props.get, _LABEL_PROPS)), "")
    if name.startswith("Tab") and name != "Tabs":
        value = props.get("value") or props.get("name", "")
        label = label or tab_names.get(value, value)
    elif not label and (described or words.endswith(" only")) and name != "Tabs":
        label = f"{words} ({described})" if described else words
    if label.endswith("?"):
        return f"<div><summary>{html.escape(label)}</summary>"
    return '<div class="internal-only">' if props.get("hidden") == "true" else panel_tag(label)


def _is_inline(tag: re.Match[str]) -> bool:
    """Whether the component opens and closes within one line."""
    before, after = tag.string[: tag.start()].rpartition("\n")[2], tag.string[tag.end() :].partition("\n")[0]
    return bool(re.search(rf"<{tag[2]}\b", before)) if tag[1] else f"</{tag[2]}>" in after
