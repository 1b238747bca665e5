"""Evaluates a chat model on labelled mail with the real prompts: `python -m tests.bench.model FOLDER URL OUT [ID...]`.

FOLDER holds `cases.jsonl`, and either a knowledge folder `kb/` or a `settings.toml` to add to the sample's settings.
URL is an OpenAI-compatible server. The embedder is the keyless one. OUT receives every result, with the mail that was
sent.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

from replydesk_ops import paths
from replydesk_ops.evaluate.cases import read_cases
from replydesk_ops.evaluate.grading import evaluate
from replydesk_ops.evaluate.scores import Share


def company(folder, copy, url, name):
    own = (folder / "kb").is_dir()
    # The sample's actions are left out, so a request for a change needs a person.
    shutil.copytree(folder / "kb" if own else paths.bundled("kb"), copy, ignore=None if own else _no_actions)
    added = "" if own else (folder / "settings.toml").read_text(encoding="utf-8")
    settings = copy / "replydesk.toml"
    tables = settings.read_text(encoding="utf-8").split("\n[")
    kept = "\n[".join(table for table in tables if own or not table.startswith("actions."))
    settings.chmod(0o600)
    model = f'[model]\nprovider = "openai"\nname = "{name}"\nbase_url = "{url}"\ntimeout = 1800\n'
    settings.write_text(f"{added}\n{kept}\n{model}", encoding="utf-8")
    return copy


def _no_actions(*_):
    return ["actions.py", "__pycache__"]


def report(evaluation, cases):
    ran = [each for each in evaluation.results if each.grade != "fault"]
    for each in ran:
        if each.grade not in ("right", "held_back"):
            why = "; ".join(each.problems) or each.note or ", ".join(each.missing)
            print(f"{each.id}: {each.grade} in turn {each.turn}, {each.outcome} ({each.reason}). {why}")
    steps = {case.id: case.turns for case in cases}
    for_a_person = [each for each in ran if steps[each.id][each.turn - 1].expect in ("escalate", "partial")]
    shares = {
        "handled right": Share.among(each.grade in ("right", "held_back") for each in ran),
        "false statements sent": evaluation.measures["false_statements"],
        "needed a person and got one": Share.among(each.outcome == "escalated" for each in for_a_person),
        "could not be run, and left out above": Share(len(evaluation.faults), len(evaluation.results)),
    }
    for name, share in shares.items():
        print(f"{name}: {share.hits} of {share.of}")
    for fault in sorted({each.fault for each in evaluation.faults}):
        print(f"  {fault}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("url")
    parser.add_argument("out", type=Path)
    parser.add_argument("ids", nargs="*", help="play only these cases")
    parser.add_argument("--model", default="stand-in", help="the server's name for it")
    given = parser.parse_args()
    cases = [case for case in read_cases(given.folder / "cases.jsonl") if not given.ids or case.id in given.ids]
    if unknown := set(given.ids) - {case.id for case in cases}:
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory() as scratch:
        kb = company(given.folder, Path(scratch) / "kb", given.url, given.model)
        evaluation = evaluate(kb, cases, judge=True, keep_going=True)
    given.out.write_text(evaluation.model_dump_json(indent=1), encoding="utf-8")
    report(evaluation, cases)


if __name__ == "__main__":
    main()
