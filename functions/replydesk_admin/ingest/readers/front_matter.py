"""Reads the YAML or TOML front matter at the top of a page. It is never part of the page's text."""

import re

import yaml

from replydesk.domain.text import without_surrogates
from replydesk_admin.ingest import links
from replydesk_admin.ingest.readers import audience
from replydesk_admin.ingest.reading import ParsedDocument, ReadProblem, decode_text

# Front matter between `---` or `+++` lines. It must start with a field, so that a horizontal rule does not match.
_FENCED = re.compile(
    r"""\s*(?:---|\+\+\+)[ \t]*\n(\s*(?:\#[^\n]*\n\s*)*["']?[\w-]+["']?\s*[:=].*?\n|\s*)"""
    r"(?:---|\+\+\+|\.\.\.)[ \t]*(?:\n|\Z)",
    re.DOTALL,
)
_FIELD = re.compile(r"""^([\w-]+)[ \t]*[:=][ \t]*["']?(.*?)["']?[ \t]*$""", re.MULTILINE)
# A reference to the page's own front matter: `{{ page.title }}` or `{frontMatter.title}`.
_OWN_FIELD = re.compile(r"\{\{\s*page\.(\w+)\s*\}\}|\{frontMatter\.(\w+)\}")
_URL_FIELDS = ("url", "public_url", "canonical_url", "canonical", "permalink", "link", "source_url", "source")


def split_front_matter(data: bytes, charset: str | None = None) -> tuple[ParsedDocument, str]:
    """Returns the title, URL and other details from the front matter, and the text after it.

    Raises ReadProblem if the front matter marks the page as a draft or as hidden.
    """
    source = decode_text(data, charset)
    if not (fenced := _FENCED.match(source)):
        return ParsedDocument(""), source
    fields = _fields(fenced[1])
    if _is_withheld(fields):
        raise ReadProblem(
            "draft", "Its front matter marks it as a draft or as hidden, so it is not used. Remove the mark when ready."
        )
    url = next(filter(None, (links.public_url(fields.get(name)) for name in _URL_FIELDS)), None)
    relative = f"Replies cannot link to the url {fields.get('url')}. Write a full https:// address."
    problems = (ReadProblem("leftover", relative, minor=True),) if fields.get("url") and not url else ()
    slug = fields.get("slug") or next(
        (fields[x] for x in ("permalink", "url") if fields.get(x, "").startswith("/")), ""
    )
    body = _OWN_FIELD.sub(lambda tag: fields.get((tag[1] or tag[2]).lower()) or tag[0], source[fenced.end() :])
    return ParsedDocument("", fields.get("title", ""), url, problems, slug, fields.get("id", "")), body


def _is_withheld(fields: dict[str, str]) -> bool:
    statuses = {name: value for name, value in fields.items() if audience.is_status(name)}
    withheld = audience.is_withheld(["", *statuses.values()], ["", *statuses], sheet=True)
    return withheld or fields.get("unlisted", "").lower() == "true"


def _fields(text: str) -> dict[str, str]:
    try:
        # This loader builds only strings, lists and mappings.
        fields = yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError:
        fields = None
    if not isinstance(fields, dict):
        # This is TOML, or invalid YAML as people often type it, such as `title: Refunds: a guide`.
        fields = dict(_FIELD.findall(text))
    # A YAML escape can produce a lone surrogate, which could not be stored as UTF-8.
    texts = {name: without_surrogates(value) for name, value in fields.items() if isinstance(value, str)}
    return {name.lower().replace("-", "_"): value for name, value in texts.items()}
