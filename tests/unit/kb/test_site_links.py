import pytest

from replydesk_admin.library.folder import read_library
from replydesk_admin.library.inspection import inspect
from replydesk_admin.library.reading import Reading
from replydesk_admin.library.settings_file import load_settings
from replydesk_admin.library.site_links import SiteLinks

BASE = "https://acme.example/docs/"


@pytest.mark.parametrize(
    ("path", "front", "link"),
    [
        ("billing/refunds.md", {}, "billing/refunds"),
        ("billing/index.mdx", {}, "billing"),
        ("billing/Price list.pdf", {}, "billing/Price%20list.pdf"),
        ("billing/refunds.md", {"slug": "back"}, "billing/back"),
        ("billing/refunds.md", {"slug": "/back"}, "back"),
        ("billing/index.md", {"slug": "back"}, "billing/back"),
        ("docs/intro.md", {"slug": "/"}, ""),
        ("docs/v1.2.md", {"page_id": "7"}, "v1.2"),
    ],
)
def test_a_link_comes_from_the_path_or_the_slug(path, front, link):
    assert SiteLinks(BASE, {path: Reading("", **front)}).urls[path] == BASE + link


def test_docusaurus_drops_ordering_numbers_and_takes_the_id():
    readings = {"01-start/02-intro.md": Reading("", page_id="hello")}
    assert list(SiteLinks(BASE, readings, docusaurus=True).urls.values()) == [f"{BASE}start/hello"]


@pytest.mark.parametrize(
    ("target", "written"),
    [
        ("../support/help.md#now", f" ({BASE}support/aid#now)"),
        ("/support/help", f" ({BASE}support/aid)"),
        ("/pricing", " (https://acme.example/pricing)"),
        ("gone.md", ""),
    ],
)
def test_site_url_makes_a_relative_link_work(target, written, tmp_path):
    files = {
        "replydesk.toml": f'site_url = "{BASE}"',
        "billing/refunds.md": f"Ask in [the usual way]({target}).",
        "support/help.md": "---\nslug: aid\n---\nWe help.",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    library, problems = read_library(tmp_path, load_settings(tmp_path))
    [passage] = library.documents[0].passages

    assert (passage.text, passage.url) == (f"Ask in the usual way{written}.", f"{BASE}billing/refunds")
    assert bool(problems) != bool(written)


@pytest.mark.parametrize(
    "target",
    [
        '{{< relref "fees.md" >}}',
        "{% link shared/fees.md %}",
        "{{ site.baseurl }}/shared/fees",
        "{{ '/shared/fees' | relative_url }}",
    ],
)
def test_a_link_that_hugo_or_jekyll_would_fill_in_is_followed(write_kb, target):
    files = {"shared/fees.md": "It is $8.", "shared/plans.md": f"We list [our fees]({target})."}
    root = write_kb(files | {"replydesk.toml": 'site_url = "https://a.example"'})
    library, problems = read_library(root, load_settings(root))
    assert (library.documents[1].passages[0].text, problems) == (
        "We list our fees (https://a.example/shared/fees).",
        [],
    )


def test_a_checkout_reports_lost_pages_before_tags_that_only_wrap_text(write_kb):
    pages = {
        "docs/a.md": '{% hint style="info" %}\nIt is $8.\n{% endhint %}',
        "docs/b.md": "It is $9.\n\n{% include terms.md %}",
        "docs/c.rst": "It is $10.",
        "docs/d.png": b"",
    }
    _, problems = inspect(write_kb(pages | {"replydesk.toml": '[sources.help]\nkind = "folder"\npath = "docs"'}))
    assert [(each.document.rpartition("/")[2], each.kind, each.minor) for each in problems] == [
        ("c.rst", "unsupported", False),
        ("b.md", "leftover", False),
        ("a.md", "leftover", True),
    ]
