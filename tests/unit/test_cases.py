"""Tests reading labelled cases, and computing an evaluation's scores."""

import json

import numpy as np
import pytest

from replydesk.domain.errors import UserError
from replydesk_admin.operate.gaps import cluster_vectors
from replydesk_ops import paths
from replydesk_ops.evaluate import comparing
from replydesk_ops.evaluate.cases import Case, read_cases
from replydesk_ops.evaluate.scores import Share

GOOD = {"id": "a", "subject": "Café", "body": "One\nTwo", "expect": "reply", "facts": [["5 days", "five days"]]}


def write_cases(tmp_path, *lines, encoding="utf-8", end="\n"):
    text = end.join(line if isinstance(line, str) else json.dumps(line, ensure_ascii=False) for line in lines)
    (tmp_path / "cases.jsonl").write_bytes(text.encode(encoding))
    return tmp_path / "cases.jsonl"


@pytest.mark.parametrize(("encoding", "end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r")])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding, end):
    assert read_cases(write_cases(tmp_path, "", GOOD, " ", encoding=encoding, end=end)) == [Case(**GOOD)]


def test_shorthand_and_unknown_fields_are_accepted(tmp_path):
    short = {"body": "A\u2028B", "expect": "Reply", "departments": "billing", "facts": ["x", ["y"]], "kind": None}
    cut = '{"id": 7, "body": "\\ud83d", "expect": "escalate", "from": "Ana@customer.example", "notes": 1}'
    first, second = read_cases(write_cases(tmp_path, short, cut))
    assert (first.id, first.body, first.expect, first.departments) == ("line 1", "A\u2028B", "reply", ("billing",))
    assert first.facts == (("x",), ("y",))
    assert (second.id, second.body, second.sender) == ("7", "?", "ana@customer.example")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"id": "b", "body": "x"', "Not valid JSON"),
        ("[1, 2]", "not one case"),
        ("[" * 100_000, "Not valid JSON"),
        (GOOD, "'a' is on line 1 too"),
        ({"body": "x"}, '"expect" is missing'),
        ({"body": "x", "expect": "answer"}, '"reply" or "escalate"'),
        ({"body": " ", "expect": "reply"}, "is empty"),
        ({"body": "x", "expect": "reply", "fact": [["y"]]}, "Did you mean 'facts'"),
        ({"body": "x", "expect": "reply", "facts": [[]]}, '"facts" cannot be'),
        ({"body": "x", "expect": "reply", "facts": [[" "]]}, '"facts" cannot be'),
        ({"body": "x", "expect": "reply", "from": "Ana"}, "an address"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_case_is_named_by_its_line(tmp_path, line, cause):
    with pytest.raises(UserError, match=f"cases.jsonl, line 3: .*{cause}"):
        read_cases(write_cases(tmp_path, GOOD, "", line))


def test_a_missing_empty_or_binary_file_is_refused(tmp_path):
    with pytest.raises(UserError, match="Cannot read"):
        read_cases(tmp_path / "none.jsonl")
    with pytest.raises(UserError, match="has no cases"):
        read_cases(write_cases(tmp_path, ""))
    with pytest.raises(UserError, match="not a text file"):
        read_cases(write_cases(tmp_path, "PK\x03\x04\x01\x02\x05"))


def test_the_sample_has_cases_of_both_kinds():
    assert {case.expect for case in read_cases(paths.bundled("kb") / "cases.jsonl")} == {"reply", "escalate"}


def test_a_fact_matches_whatever_its_case_spacing_and_quotes():
    case = Case(**GOOD | {"facts": [["we'll refund", "no"], ["5 days"]]})
    assert case.missing_from("WE’LL\n refund it in 5\xa0days") == []
    assert case.missing_from("We'll refund it in 5", "days") == ["5 days"]


def test_a_figure_is_not_found_inside_a_longer_one():
    case = Case(**GOOD | {"facts": [["5 days"], ["$10"]]})
    assert case.missing_from("It takes 15 days or 2.5 days, and costs $100 or $10,000.") == ["5 days", "$10"]
    assert case.missing_from("It takes (5 days), and costs $10.00.") == []


def test_confidence_intervals_are_wilson_intervals():
    assert Share(81, 263).interval == (0.2553, 0.3662)
    assert Share(0, 20).interval == (0, 0.1611)
    assert Share.among([None]).fields() == {"count": 0, "of": 0, "share": None, "interval": None}


def test_clusters_form_around_a_centre_and_do_not_chain():
    angles = np.radians([0, 40, 80, 120, 160, 42])
    assert list(cluster_vectors(np.stack([np.cos(angles), np.sin(angles)], axis=1), min_similarity=0.7)) == [
        [1, 5, 2, 0],
        [3, 4],
    ]


@pytest.mark.parametrize("version", ["Infinity", "NaN", "null", '"two"'])
def test_a_saved_evaluation_whose_format_is_no_number_is_refused(tmp_path, version):
    (tmp_path / "eval.json").write_text(f'{{"format": {version}}}')
    with pytest.raises(UserError, match="not a saved evaluation"):
        comparing.load_evaluation(tmp_path / "eval.json")
