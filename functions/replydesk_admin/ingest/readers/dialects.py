"""Rewrites the Markdown extensions of site generators, such as MkDocs, Docusaurus and Hugo, as CommonMark and HTML."""

import re
import textwrap

from replydesk_admin.ingest import placeholders
from replydesk_admin.ingest.omissions import Omission
from replydesk_admin.ingest.readers import audience, components

# One pattern finds both, so whichever opens first wins: a comment in code is code, and code in a comment is hidden.
_CODE_OR_COMMENT = re.compile(
    r"(?P<comment><!--.*?(?:-->|\Z)|\{/\*.*?\*/\}|\{>>.*?<<\}|(?<!\S)%%\s.*?%%|^\[(?://|comment)\]: (?:#|<>)[^\n]*)"
    r"|^(?P<margin>[ \t>]*(?:(?:[-*+]|\d+[.)]) +)?)(?P<fence>`{3,}+|~{3,}+)(?P<info>[^`\n]*)\n"
    r"(?P<lines>.*?)^[ \t>]*(?P=fence)[`~]*[ \t]*$"
    # Indented text is a call-out more often than code, unless a line of prose introduces it.
    r"|^(?P<intro>[A-Za-z][^\n`<{]*:\n\n)(?! *(?:[-*+>|] |\d+[.)] |```))(?P<indented>(?:\n*(?: {4}|\t)[^\n]*\n?)+)"
    r"|(?P<html><(?P<tag>pre|code)\b[^>]*>.*?</(?P=tag)>)"
    r"|(?<=>)\s*\{`(?P<literal>[^`]*)`\}"
    r"|(?<![`\\])(?P<ticks>`++)(?P<span>(?:[^\n]|\n(?![ \t]*\n))+?)(?<!`)(?P=ticks)(?!`)",
    re.DOTALL | re.MULTILINE,
)
# A MkDocs tab or call-out with its indented body: `=== "Linux"`, `!!! note` or `??? tip`.
_INDENTED = re.compile(r"""^( *)(===[!+]*(?= +")|!!!|\?\?\?\+?) *([\w"].*)\n((?:[ \t]*\n|\1(?:  |\t).*\n?)*)""", re.M)
# The innermost container between `::: note` and `:::`, or between `/// note` and `///`.
_FENCED = re.compile(r"^ *(:{3,}|/{3,}) *([a-z][\w-]*)(.*)\n((?:(?! *\1 *[a-z]).*\n)*?) *\1 *$", re.MULTILINE)
# The tags around a GitBook or Hugo tab: `{% tab title="Linux" %}` and `{% endtab %}`.
_SHORTCODE_TAB = re.compile(r"""(?:\{%|\{\{[<%]) *tab +[^}"']*["'](.*?)["'][^}]*\}+""")
_SHORTCODE_END = re.compile(r"(?:\{% *end|\{\{[<%] */)tab *[%>]\}+")
# Any other shortcode with its body and closing tag: `{% hint %}...{% endhint %}`.
_SHORTCODE_PAIR = re.compile(
    r"(?P<opening>(?:\{%-?|\{\{[<%]) *(?P<name>[A-Za-z][\w-]*+)(?P<settings>[^{}]*)\}\}?)(?P<body>.*?)"
    r"(?P<closing>(?:\{%-? *(?:end|/)|\{\{[<%] */ *)(?P=name) *-?[%>]\}\}?)",
    re.DOTALL,
)
_CALL_OUTS = "admonition|alert|attention|callout|caution|danger|details|hint|important|info|note|notice|tip|warning"
# A MkDocs include: `--8<-- "prices.md"` or `{!prices.md!}`.
_INCLUDE = re.compile(r"""^ *-+8<-+ +["'].*|\{!.+?!\}""", re.MULTILINE)
# The start of a MyST directive: `:::{note}`.
_DIRECTIVE = re.compile(r"^( *:{3,})\{([a-z][\w-]*)\}", re.MULTILINE)
# Patterns and their replacements, applied in order.
_REWRITES = (
    # Tables of contents, leftover `:::` lines and abbreviations.
    (r"^ *(?:\[TOC\]|\[\[_?TOC_?\]\]|:::+ *|\*\[.+\]:.*)$", ""),
    (r"^ *:::+ *[a-z]+[ \[\"]*(.*?)[\]\" ]*$", r"\n\1\n"),
    # GitHub's and Obsidian's call-outs: `> [!NOTE]`.
    (r"^( *>) *\[!([A-Za-z -]+)\][+-]?", lambda x: f"{x[1]} {x[2]}:" if audience.is_internal_mark(x[2]) else x[1]),
    # Jekyll gives a paragraph its class on the line above or below it.
    (r"^ *\{: *\.([\w-]+) *\} *$", lambda x: r"\[internal\]" if audience.is_internal_mark(x[1]) else x[0]),
    # Footnotes, and the references to them.
    (r"^\[\^([\w-]+)\]:", r"\n\\[\1\\]"),
    (r"\[\^([\w-]+)\]", r" \\[\1\\]"),
    # Headings and bullets that are not quite Markdown: `##Refunds`.
    (r"^(#{2,6})(?=[^\W\d])", r"\1 "),
    (r"^(#{1,6}|[-*+])\xa0", r"\1 "),
    (r"^• ", "- "),
    # A definition list's term and definition.
    (r"(?<=\S)\n{1,2}: +(?=\S)", ": "),
    (r"<summary>.*</summary>", lambda line: line[0].replace("**", "")),
    # A heading's anchor: `{#refunds}`.
    (r"^( *#{1,6} .*?) *\{ *#[\w-]+ *\} *$", r"\1"),
    # A badge is part of the bold line that it follows.
    (r"^(\*\*[^*\n]+)\*\* *(<[A-Z]\w+ */>) *$", r"\1 \2**"),
    # CriticMarkup, with its changes accepted.
    (r"(?s)\{--.*?--\}|\{~~.*?~>|~~\}|\{\+\+|\+\+\}|\{==|==\}", ""),
    # MkDocs' `==highlight==`, `++ctrl+s++`, `^2^` and `:material-check:`.
    (r"(?<![\w=])(==|\^\^)(\w[^\n=^]*)(?<! )\1(?!\w)", r"\2"),
    (r"(?<![\w+])\+\+(\w+(?:\+\w+)*)\+\+", r"\1"),
    (r"(?<=\S)\^(\d+)\^", r"<sup>\1</sup>"),
    (r":(?:material|octicons|fontawesome-\w+)-(check|close|x)\b[\w-]*:", lambda x: "✓" if x[1] == "check" else "✗"),
    (r":(?:material|octicons|fontawesome|simple)-[\w-]+:", ""),
    # Attribute lists: `{ .button target=_blank }`.
    (r"""(?<![{$])\{(?= |\.|(?<=\)\{))(?: *(?:[.#][a-z][\w-]*|[\w-]+=(?:"[^"]*"|[\w%]+)))+ *\}""", ""),
    # Markdown inside an HTML block is parsed only after a blank line.
    (r"(?:<(?:div|details|section|aside)\b[^<>]*>|</(?:summary|div|details)>) *$", r"\g<0>\n"),
)


def with_code_marked(source: str) -> str:
    """Replaces code with placeholders and removes comments, so that no later rule can mistake either for markup."""
    return _CODE_OR_COMMENT.sub(_replace_code_or_comment, source)


def _replace_code_or_comment(found: re.Match[str]) -> str:
    if found["fence"]:
        if found["info"].strip() == "mdx-code-block":
            return with_code_marked(found["lines"])
        if re.match(rf" *\{{(?:{_CALL_OUTS})\}}", found["info"]):
            colons = found["margin"] + ":" * (len(found["fence"]) + 1)
            return f"{colons}{found['info'].strip()}\n{with_code_marked(found['lines'])}{colons}"
        margin = re.sub(r"[^>\t]", " ", found["margin"])
        code = re.sub(rf"(?m)^[ \t>]{{0,{len(margin)}}}", "", found["lines"]).strip("\n")
        title = re.search(r"""(?:title|tab)=["'](.+?)["']| \[(.+)\]""", found["info"])
        lead_in = f"{title[1] or title[2]}:\n{margin}" if title else ""
        return f"{found['margin']}{lead_in}```\n{margin}{placeholders.code(code)}\n{margin}```"
    if found["indented"]:
        return f"{found['intro']}```\n{placeholders.code(textwrap.dedent(found['indented']).rstrip())}\n```\n"
    if found["span"]:
        in_table = found.string.startswith("|", found.string.rfind("\n", 0, found.start()) + 1)
        span = re.sub(r"\s*\n\s*", " ", found["span"]).strip()
        return placeholders.code(span.replace(r"\|", "|") if in_table else span)
    if literal := (found["literal"] or "").strip("\n"):
        return f"<pre>{placeholders.code(literal)}</pre>" if "\n" in literal else placeholders.code(literal)
    return found["html"] or ""


def to_commonmark(source: str) -> str:
    """Rewrites tabs, call-outs, includes, footnotes and other extensions as CommonMark and HTML."""
    source = _without_myst(source) if _DIRECTIVE.search(source) else source
    source = _SHORTCODE_TAB.sub(lambda found: components.block_tag(found, components.panel_tag(found[1])), source)
    source = _SHORTCODE_END.sub(lambda found: components.block_tag(found, "</div>"), source)
    source = re.sub(r"(?:\{% *(?:end)?|\{\{[<%] */?)tab(?:s|pane)\b[^}]*\}+", "", source)
    source = _SHORTCODE_PAIR.sub(_shortcode_pair, source)
    source = _INCLUDE.sub(lambda found: Omission.UNREAD.notes(found[0].strip()), source)
    while (unwrapped := _FENCED.sub(_rewrite_fenced, _INDENTED.sub(_rewrite_indented, source))) != source:
        source = unwrapped
    for pattern, replacement in _REWRITES:
        source = re.sub(pattern, replacement, source, flags=re.MULTILINE)
    return source


def _without_myst(source: str) -> str:
    """Rewrites Sphinx's MyST directives as `:::` containers, and drops their options, comments, anchors and roles."""
    source = _DIRECTIVE.sub(lambda found: found[1] + found[2].removesuffix("-item"), source)
    return re.sub(r"(?m)^(?:%.*|\([\w-]+\)=| *:[a-z-]+:(?: .*)?)\n|\{[a-z]+\}(?=[\U0010ff00-\U0010ffff])", "", source)


def _shortcode_pair(found: re.Match[str]) -> str:
    """Handles a paired GitBook, Hugo or Jekyll shortcode. Its tags stay, to be reported like other template tags."""
    name, body = found["name"], _SHORTCODE_PAIR.sub(_shortcode_pair, found["body"])
    is_call_out = re.fullmatch(_CALL_OUTS, name)
    settings = re.findall(r"""["']([^"']*)["']|([\w-]+)(?![\w=-])""", found["settings"]) if is_call_out else []
    if mark := next(filter(audience.has_internal_mark, [name, *map("".join, settings)]), None):
        return Omission.PRIVATE.notes(f"the note {mark}")
    if is_call_out and "\n" in body:
        body = components.block_tag(found, "<aside>") + body + components.block_tag(found, "</aside>")
    return found["opening"] + body + found["closing"]


def _rewrite_indented(found: re.Match[str]) -> str:
    """Rewrites a MkDocs tab or call-out, whose body is indented."""
    margin, sign, opening, body = found.groups()
    kind, title = ("tab", opening) if sign[0] == "=" else f"{opening} ".split(" ", 1)
    title = title.partition('"')[2] or title
    return _container(found, kind, title.strip('" '), textwrap.indent(textwrap.dedent(body), margin))


def _rewrite_fenced(found: re.Match[str]) -> str:
    """Rewrites a `:::` or `///` container, as used by Docusaurus, VitePress and newer MkDocs."""
    return _container(found, found[2], re.sub(r"\{[.#].*\}", "", found[3]).strip(' |[]"'), found[4])


def _container(found: re.Match[str], kind: str, title: str, body: str) -> str:
    if audience.has_internal_mark(kind) or kind == "private":
        return Omission.PRIVATE.notes(f"the note {title or kind}") + "\n"
    if kind == "tab":
        opening, closing = components.block_tag(found, components.panel_tag(title)), "</div>"
        return f"{opening}\n{body}{components.block_tag(found, closing)}\n"
    opening, closing = components.block_tag(found, "<aside>"), components.block_tag(found, "</aside>")
    return f"{opening}{components.block_tag(found, title)}\n{body}{closing}\n"
