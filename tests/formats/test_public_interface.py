"""Everything that `public_interface.toml` promises is still there, and asks no more of the caller."""

import tomllib
from pathlib import Path

import pytest

from tests.formats import public_interface

PROMISED = tomllib.loads(Path(__file__).with_name("public_interface.toml").read_text())


def expand(text):
    """Spells out the `@shape` and `=a|b` abbreviations, so that each fact stands alone."""
    for word in text.split():
        prefix, is_shape, shape = word.partition("@")
        name, equals, choices = word.partition("=")
        if is_shape:
            yield from (prefix + fact for fact in expand(PROMISED["shapes"][shape]))
        elif "|" in choices:
            yield from (name + equals + choice for choice in choices.split("|"))
        else:
            yield word


def still_holds(fact, now):
    """An input that was required may become optional, but it must still be accepted."""
    suffixes = ("", ":number", ":bool", "[]", "{}") if fact.endswith("!") else ("",)
    return any(fact.removesuffix("!") + suffix in now for suffix in suffixes)


def breaking_changes(promised, current):
    for subject, text in promised.items():
        if subject not in current:
            yield f"{subject} is gone"
            continue
        before, now = list(expand(text)), current[subject]
        yield from (f"{subject} lost {fact}" for fact in before if not still_holds(fact, now))
        for fact in now:
            if fact.endswith("!") and fact not in before:
                # A new optional table or object may have required fields, since no existing caller sends it.
                parent = "" if fact.startswith(("-", "ARG")) else fact.rpartition(".")[0]
                if not parent or any(each.startswith(f"{parent}.") for each in before):
                    yield f"{subject} now requires {fact.removesuffix('!')}"


def test_a_loss_or_a_new_requirement_is_a_break_and_an_addition_is_not():
    promised = {"a": "--x --relaxed=! --mode=on|off size:number old.name ids!", "b": ""}
    kept = ["--relaxed=", "--mode=on", "size", "old.name", "ids[]"]
    current = {"a": [*kept, "old.key!", "new.key!", "--y=...!", "--z"], "c": []}

    assert list(breaking_changes(promised, current)) == [
        "a lost --x",
        "a lost --mode=off",
        "a lost size:number",
        "a now requires old.key",
        "a now requires --y=...",
        "b is gone",
    ]


@pytest.mark.parametrize("section", ["commands", "routes", "mcp_tools", "settings", "vocabulary", "template"])
def test_what_is_declared_keeps_its_promises(section):
    assert not list(breaking_changes(PROMISED[section], getattr(public_interface, section)()))


@pytest.mark.parametrize(
    ("section", "run_commands"),
    [
        ("json", public_interface.run_local_commands),
        ("team_json", public_interface.run_team_commands),
        ("demo_and_stack_json", public_interface.run_demo_and_stack_commands),
    ],
)
def test_commands_still_print_every_promised_json_field(section, run_commands, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    assert not list(breaking_changes(PROMISED[section], public_interface.printed_json(run_commands)))
