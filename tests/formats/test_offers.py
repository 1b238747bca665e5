"""What any release offered to programs is still there, and asks no more of them."""

import json
from pathlib import Path

import pytest

from tests.formats import offers

RELEASES = [json.loads(path.read_text()) for path in sorted(Path(__file__).parent.glob("offers-*.json"))]
assert RELEASES


def breaks(released, current):
    for subject, then in released.items():
        now = current.get(subject)
        if now is None:
            yield f"{subject} is gone"
            continue
        yield from (f"{subject} lost {fact}" for fact in then if fact not in now and not fact.startswith("requires "))
        for fact in now:
            # A table that is new, and may be left out, can require what it likes.
            table = fact.removeprefix("requires ").rpartition(".")[0]
            if fact.startswith("requires ") and fact not in then and (not table or f"{table}: object" in then):
                yield f"{subject} now {fact}"


def test_a_loss_or_a_new_demand_is_a_break_and_an_addition_is_not():
    then = {"a": ["--x: flag", "requires --x", ".old: object"], "b": []}
    now = {"a": [".old: object", "requires .old.key", "requires .new.key", "requires --y", "--z: flag"], "c": []}

    assert list(breaks(then, now)) == ["a lost --x: flag", "a now requires .old.key", "a now requires --y", "b is gone"]


def test_commands_settings_routes_words_and_the_template_are_still_offered():
    current = offers.declared()

    assert not [found for release in RELEASES for found in breaks(release["declared"], current)]


@pytest.mark.parametrize("play", [offers.local_commands, offers.slow_commands])
def test_commands_still_print_every_json_field(play, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    current = offers.printed(play)

    assert not [found for release in RELEASES for found in breaks(release[play.__name__], current)]
