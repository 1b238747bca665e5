import json

import pytest
from typer.testing import CliRunner

from replydesk.domain.errors import UserError
from replydesk_ops.cli.kb import app


@pytest.fixture
def kb(write_kb):
    pages = {f"billing/a{n}.md": f"Fee {n} is in [terms](/terms)." for n in range(8)}
    files = {
        "replydesk.toml": '[sources.docs]\nkind = "folder"\npath = "_docs"',
        "_docs/tax.md": "# Tax\n\nIt is 5%. Ask in {{ n }} days.",
        "billing/z.csv": "Plan,Fee,Internal notes\nPro,$32,Can go down to $28",
    }
    folder = write_kb(pages | files)
    return lambda *arguments: CliRunner().invoke(app, [*arguments, "--kb", str(folder)])


def test_check_puts_lost_text_first_and_sums_up_the_rest(kb):
    result = kb("check")
    assert result.exit_code == 1
    assert result.stdout.index("z.csv") < result.stdout.index("docs/tax.md") < result.stdout.index("a0.md")
    assert "and 5 more" in " ".join(result.stdout.split())


def test_check_lists_every_problem_as_json(kb):
    rows = [json.loads(line) for line in kb("check", "--json").stdout.splitlines()]
    assert [list(row) for row in rows] == [["document", "kind", "message"]] * 10


@pytest.mark.parametrize(("name", "text"), [("billing/z.csv", "Plan: Pro; Fee: $32"), ("tax.md", "It is 5%.")])
def test_show_prints_what_the_agent_reads(kb, name, text):
    assert kb("show", name).stdout.splitlines()[-1] == text


def test_show_says_why_a_file_is_not_read(kb, write_kb):
    write_kb({"billing/new.md": "---\ndraft: true\n---\nSoon."})
    error = kb("show", "billing/new.md").exception
    assert isinstance(error, UserError)
    assert "draft" in str(error)
