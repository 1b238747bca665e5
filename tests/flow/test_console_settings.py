"""Settings that are changed in the console lie over the file, outlive every other change, and need no new index."""

import gc
import tomllib

import pytest

from replydesk.domain.errors import Conflict, UserError
from replydesk.domain.overrides import Override, Overrides
from replydesk.domain.settings import MAX_RULES
from replydesk_admin.ingest.overrides import apply_overrides
from replydesk_admin.ingest.settings_file import load_settings
from replydesk_admin.ingest.syncing import Sync
from replydesk_admin.operate import answers, releases, settings
from replydesk_admin.operate.settings_changes import (
    SettingEdit,
    change_settings,
    edits_to_remove,
    edits_to_reset,
    edits_to_set,
    proposed_settings,
    saved_settings,
    undo_change,
)
from replydesk_ops.deploy.publishing import roll_back
from replydesk_ops.local.aws import calling_as
from tests.support.command_line import replydesk
from tests.support.harness import REFUND, ending, failing, write_kb

FILE_RULE = '[[rules]]\nname = "Big"\nfrom = ["@bigco.example"]\nthen = "review"\n'
REFUND_ACTION = 'def refund(customer: str, order: str, {}: float) -> str:\n    """Refund."""\n    return "Done."\n'


def save(harness, key, value, person="sam", seen=None):
    return change_settings(harness.services, edits_to_set(harness.services, key, value, seen), person)


def live(harness):
    harness.settle()
    return harness.services.live_settings()


def view(harness, key):
    return settings.show_setting(saved_settings(harness.services), key)


def edit_file(harness, old, new):
    file = harness.kb / "replydesk.toml"
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def publish_new_article(harness, text="A refund can take as long as 9 business days."):
    (harness.kb / "billing/refunds.md").write_text(f"# Refunds\n\n{text}\n")
    return harness.stack.publish_folder(harness.kb).manifest.release


def test_a_change_goes_live_without_reading_or_writing_the_knowledge(harness):
    answers.add_answer(harness.services, "Do you ship to Norway?", "We do.", "sam")
    waiting_answer = harness.take("publish")
    harness.calls.clear()
    save(harness, "departments.billing.mode", "suggest")
    assert settings.settings_status(harness.services).pending
    harness.step("publish")

    assert not settings.settings_status(harness.services).pending
    assert not [call.path for call in harness.calls if call.path.endswith((".tar", "documents.json"))]
    harness.deliver("publish", waiting_answer)
    assert ending(harness.ask(REFUND)) == ("escalated", "suggest")


def test_releases_that_share_an_index_can_be_opened_and_dropped_in_any_order(harness):
    for number in range(4):
        save(harness, "signature", f"Team {number}")
        harness.settle()
        gc.collect()
        reply = harness.ask(REFUND, sender=f"customer{number}@customer.example")["reply"]
        assert "5 business days" in reply
        assert f"Team {number}" in harness.sent()[-1].text()


def test_a_change_outlives_a_publish_a_saved_answer_and_a_rollback(harness_with, capsys):
    harness = harness_with('guidance = "Be formal."')
    save(harness, "guidance", "Be brief.")
    edit_file(harness, "Be formal.", 'Be chatty."\nsignature = "The file')
    publish_new_article(harness)
    assert "the file's value is not used: guidance." in capsys.readouterr().err
    answers.add_answer(harness.services, "Do you ship to Norway?", "We do.", "sam")
    assert (live(harness).guidance, live(harness).signature) == ("Be brief.", "The file")

    save(harness, "max_replies", "5")
    harness.settle()
    assert roll_back(harness.services, None)["overridden"] == ["guidance", "max_replies"]
    assert (live(harness).guidance, live(harness).signature, live(harness).max_replies) == ("Be brief.", None, 5)
    change_settings(harness.services, edits_to_reset(harness.services, "guidance"), "sam")
    assert (live(harness).guidance, view(harness, "guidance").source) == ("Be formal.", "file")


def test_a_change_saved_during_a_build_is_kept(harness):
    def save_and_publish(call):
        with calling_as("operator"):
            save(harness, "guidance", "Be brief.")
        harness.step("publish")

    answers.add_answer(harness.services, "Do you ship to Norway?", "We do.", "sam")
    harness.once("publish", "PutObject", "answers.tar", before=save_and_publish)

    assert live(harness).guidance == "Be brief."
    assert harness.all_hooks_fired()
    assert answers.list_answers(harness.services)[0].live


def test_a_change_does_not_wait_behind_queued_builds_and_none_of_them_undoes_it(harness):
    for country in ("Norway", "Peru", "Chile"):
        answers.add_answer(harness.services, f"Do you ship to {country}?", "We do.", "sam")
    save(harness, "guidance", "Be brief.")
    harness.step("publish")

    assert harness.services.live_settings().guidance == "Be brief."
    assert harness.stack.aws.sqs.depth("PublishQueue") == 3
    assert live(harness).guidance == "Be brief."
    assert all(each.live for each in answers.list_answers(harness.services))


def test_a_failed_publish_is_reported_and_tried_again(harness):
    harness.once("publish", "PutObject", "releases/", before=failing("AccessDenied", 403))
    save(harness, "guidance", "Be brief.")
    harness.step("publish")

    assert "PutObject failed" in settings.settings_status(harness.services).problem
    assert live(harness).guidance == "Be brief."
    assert settings.settings_status(harness.services).problem is None


def test_two_people_saving_different_keys_at_once_both_succeed(harness):
    harness.once("operator", "PutItem", '"settings"', before=lambda call: save(harness, "hours", "", "kim") and None)
    save(harness, "guidance", "Be brief.")

    changes = [(each.number, each.by, each.settings[0].key) for each in harness.services.inputs.settings_changes()]
    assert changes == [(2, "sam", "guidance"), (1, "kim", "hours")]
    assert list(saved_settings(harness.services).overrides.by_key) == ["hours", "guidance"]


def test_two_people_saving_one_key_at_once_are_shown_both_texts(harness):
    harness.once(
        "operator", "PutItem", '"settings"', before=lambda call: save(harness, "guidance", "Hers", "kim") and None
    )
    with pytest.raises(Conflict, match=r"kim has changed.*“Hers”.*“His”"):
        save(harness, "guidance", "His")
    assert live(harness).guidance == "Hers"


def test_any_change_can_be_undone_however_long_the_history(harness):
    for number in range(1, 28):
        save(harness, "guidance" if number > 1 else "signature", f"Text {number}")

    undo_change(harness.services, 1, "kim")
    with pytest.raises(Conflict, match=r"Text 27.*Text 2”"):
        undo_change(harness.services, 3, "kim")
    undo_change(harness.services, 3, "kim", force=True)
    assert (live(harness).signature, live(harness).guidance) == (None, "Text 2")
    undo_change(harness.services, None, "kim")
    assert live(harness).guidance == "Text 27"
    assert [each.number for each in harness.services.inputs.settings_changes()] == list(range(30, 0, -1))


def test_bad_values_and_the_engineers_keys_are_refused_with_the_cause(harness):
    (harness.kb / "actions.py").write_text(REFUND_ACTION.format("amount"))
    harness.stack.publish_folder(harness.kb)
    engineers = ("model.base_url", "address", "aliases", "staff", "sources.x.url", "tools.x.public", "connectors")
    rule = '{{from = "@a.example", then = "review", {}}}'.format
    for key, value, said in [
        *((key, "x", "Only an engineer") for key in engineers),
        ("guidanse", "x", "Did you mean 'guidance'"),
        (".guidance", "x", "No setting"),
        ("departments.biling.mode", "auto", "Did you mean 'billing'"),
        ("departments.billing.mode", "manual", "'auto', 'review' or 'suggest'"),
        ("departments.billing.mode", None, "cannot be empty"),
        ("departments.billing.inbox", "help@acme.example", "would come back in"),
        ("default_department", "suport", "Did you mean 'support'"),
        ("timezone", "Europe/Berln", "Europe/Berlin"),
        ("guidance", "x" * 4001, "4,001 characters"),
        ("max_replies", True, "whole number"),
        ("review.remind_after_hours", "1e30", "more than"),
        ("review.remind_after_hours", "nan", "not a number"),
        ("actions.refnd.approval", "none", "Did you mean 'refund'"),
        ("actions.refund.staff_above.amuont", "200", "Did you mean 'amount'"),
        ("actions.refund.staff_above", "{order = 1}", "no numeric argument 'order'"),
        ("rules.A", rule('department = "biling"'), "Did you mean 'billing'"),
        ("rules.A", rule('to = "halp@acme.example"'), "Did you mean 'help@acme.example'"),
        ("rules.A", rule('assign = "maria@elsewhere.example"'), "neither a console user nor a staff address"),
        ("rules.A", rule('tag = "vip"'), "Did you mean 'tags'"),
        ("rules.A", '{from = "@a.example"}', "does nothing"),
        ("rules.A", "review", "must be a table"),
        ("procedures.a", '{when = "x"}', "procedures.a.steps: This is needed"),
        ("procedures." + "a" * 61, '{when = "x", steps = "y"}', "the limit is 60"),
    ]:
        with pytest.raises(UserError, match=said):
            save(harness, key, value)
    assert not list(harness.services.inputs.settings_changes())


def test_a_build_ignores_a_stored_override_of_the_engineers_settings(harness):
    file = harness.services.live_settings()
    stored = Overrides(by_key={"model.base_url": Override(value="https://x.example", by="sam", at=harness.clock())})
    result = apply_overrides(file, (), stored)

    assert (result.settings, list(result.unfit)) == (file, ["model.base_url"])


def test_a_proposed_change_is_checked_and_not_saved(harness):
    assert proposed_settings(harness.services, [SettingEdit("max_replies", "5")]).max_replies == 5
    with pytest.raises(UserError, match="max_replies"):
        proposed_settings(harness.services, [SettingEdit("max_replies", "0")])
    assert harness.services.inputs.current_overrides() is None


def test_rules_from_the_file_and_the_console_are_merged_by_name(harness_with):
    harness = harness_with(FILE_RULE)
    save(harness, "rules.Plan v2.0", {"about": "the new plan", "tags": "Plans, new"})
    save(harness, "rules.Big.then", "hand_over")
    edit_file(harness, FILE_RULE, FILE_RULE.replace("Big", "Newer") + FILE_RULE)
    harness.stack.publish_folder(harness.kb)
    rules = [(rule.name, rule.then, rule.tags) for rule in live(harness).rules]
    assert rules == [("Newer", "review", ()), ("Big", "hand_over", ()), ("Plan v2.0", None, ("plans", "new"))]

    change_settings(harness.services, edits_to_remove(harness.services, "rules.Newer"), "sam")
    with pytest.raises(Conflict, match="a rule named “Big” already"):
        save(harness, "rules.Plan v2.0.name", "Big")
    save(harness, "rules.Plan v2.0.name", "Plans")
    publish_new_article(harness)
    assert [rule.name for rule in live(harness).rules] == ["Big", "Plans"]
    undo_change(harness.services, None, "sam")
    change_settings(harness.services, edits_to_reset(harness.services, "rules.Newer"), "sam")
    assert [rule.name for rule in live(harness).rules] == ["Newer", "Big", "Plan v2.0"]


def test_no_change_takes_the_rules_past_their_limit(harness_with):
    harness = harness_with(FILE_RULE)
    save(harness, "rules", [{"name": f"R{n}", "about": "x", "tags": ["x"]} for n in range(MAX_RULES)])

    with pytest.raises(UserError, match=f"the most is {MAX_RULES}"):
        save(harness, "rules.More", {"about": "x", "tags": ["x"]})
    with pytest.raises(UserError, match=f"the most is {MAX_RULES}"):
        change_settings(harness.services, edits_to_reset(harness.services, "rules.Big"), "sam")


def test_an_override_that_the_file_no_longer_fits_is_named_kept_and_used_again_when_it_fits(harness_with, capsys):
    legal = '[departments.legal]\ninbox = "legal@acme.example"\n'
    harness = harness_with(f'aliases = ["vip@acme.example"]\n{legal}')
    save(harness, "departments.legal.mode", "review")
    save(harness, "rules.Both", {"to": ["vip@acme.example", "help@acme.example"], "then": "review"})
    save(harness, "guidance", "Be brief.")
    edit_file(harness, f'aliases = ["vip@acme.example"]\n{legal}', "# gone\n")
    harness.stack.publish_folder(harness.kb)

    assert "departments.legal.mode does not fit this file. No department 'legal'" in capsys.readouterr().err
    assert (live(harness).guidance, live(harness).rules[0].to) == ("Be brief.", ("help@acme.example",))
    assert "legal" not in live(harness).departments
    save(harness, "signature", "Other changes still work")
    edit_file(harness, "# gone\n", legal)
    harness.stack.publish_folder(harness.kb)
    assert live(harness).mode("legal") == "review"


def test_staff_approve_every_call_while_a_limit_names_an_argument_that_has_gone(harness):
    (harness.kb / "actions.py").write_text(REFUND_ACTION.format("amount"))
    harness.stack.publish_folder(harness.kb)
    save(harness, "actions.refund.staff_above.amount", "200")
    save(harness, "actions.refund.approval", "none")
    assert (live(harness).action("refund").approval, live(harness).action("refund").staff_above) == (
        "none",
        {"amount": 200},
    )

    (harness.kb / "actions.py").write_text(REFUND_ACTION.format("dollars"))
    harness.stack.publish_folder(harness.kb)
    assert live(harness).action("refund").approval == "staff"
    save(harness, "actions.refund.staff_above", "dollars = 200")
    assert live(harness).action("refund").approval == "none"


@pytest.mark.parametrize(
    ("toml", "said"),
    [
        ("[actions.refund]\nstaff_above = {amuont = 1}\n", "Did you mean 'amount'"),
        (FILE_RULE + 'department = "biling"\n', "The rule 'Big'.*Did you mean 'billing'"),
        (FILE_RULE + 'to = ["halp@acme.example"]\n', "Did you mean 'help@acme.example'"),
        (FILE_RULE + 'assign = "maria@elsewhere.example"\n', "neither a console user nor a staff address"),
        (FILE_RULE + 'form = ["@a.example"]\n', "Rule 1.*Did you mean 'from'"),
    ],
)
def test_a_file_is_checked_as_the_console_is(harness, toml, said):
    (harness.kb / "actions.py").write_text(REFUND_ACTION.format("amount"))
    edit_file(harness, "[departments.billing]", f"{toml}[departments.billing]")
    with pytest.raises(UserError, match=said):
        harness.stack.publish_folder(harness.kb)


def test_only_guidance_with_a_fact_in_it_draws_a_warning(harness):
    for guidance, figures in {
        "Use at most 120 words and two paragraphs. Sign as help@acme.example.": [],
        "Sync is back at 14:30. See https://status.acme.example.": ["https://status.acme.example", "14:30"],
        "The plan costs $12. Call 555-123-4567.": ["555-123-4567", "$12"],
    }.items():
        assert settings.unsourced_figures(guidance, harness.services.live_settings()) == figures


def test_publishes_stay_listed_among_many_edits(harness):
    first, second = harness.services.flags.live_release(), publish_new_article(harness)
    for number in range(3):
        save(harness, "guidance", f"Text {number}")
        harness.settle()
    answer = answers.add_answer(harness.services, "Do you ship to Norway?", "We do.", "sam")
    harness.settle()
    harness.clock.advance(days=1)
    answers.remove_answer(harness.services, answer.answer_id)
    change_settings(harness.services, edits_to_reset(harness.services, "guidance"), "sam")
    harness.settle()

    rows = list(releases.list_publishes(harness.services))
    assert [(row["release"], row["live"]) for row in rows] == [(second, True), (first, False)]
    assert rows[0]["published_at"].startswith("2027-03-01")
    assert [row["release"] for row in releases.list_releases(harness.services) if row["kind"] == "publish"] == [
        second,
        first,
    ]


def test_an_index_is_not_pruned_while_a_recent_release_shares_it(harness):
    services = harness.services
    answers.add_answer(services, "Do you ship to Norway?", "We do.", "sam")
    harness.settle()
    save(harness, "guidance", "Be brief.")
    harness.settle()
    shared = services.flags.live_release()
    harness.clock.advance(days=40)
    publish_new_article(harness)
    publish_new_article(harness, "A refund takes a week.")
    assert services.releases.has(shared)

    harness.clock.advance(days=40)
    publish_new_article(harness, "A refund takes a month.")
    assert not services.releases.has(shared)
    roll_back(services, shared)
    assert "5 business days" in harness.ask(REFUND)["reply"]


def test_the_commands_set_show_export_and_undo(home, model_server, tmp_path):
    kb = write_kb(tmp_path / "kb", model_server, FILE_RULE)

    def run(*arguments):
        return replydesk("settings", *arguments, "--kb", kb)

    saved = run("set", "guidance", "Plans cost $12.", "--by", "kim")
    assert (saved.status, saved.out.strip()) == (0, "Change 1 is saved, and is live: guidance.")
    assert all(words in saved.err for words in ("“$12”", "answers add", "incidents open"))
    published = replydesk("kb", "publish", "--kb", kb, "--json")
    assert (published.lines[0]["overridden"], "“$12”" in published.err) == (["guidance"], True)
    run("set", "procedures.damaged", '{when = "It is damaged", steps = "Ask for a \\"photo\\".\\nThen wait."}')
    sources = {row["key"]: row["source"] for row in run("show", "--json").lines}
    assert [sources[key] for key in ("guidance", "rules.Big", "hours")] == ["console", "file", "default"]

    merged = run("export").out
    assert tomllib.loads(merged)["rules"][0]["from"] == ["@bigco.example"]
    assert run("undo", "1").status == 0
    assert [row["undoes"] for row in run("history", "--json").lines] == [1, None, None]
    refused = run("set", "model.name", "other")
    assert (refused.status, refused.err.count("\n")) == (2, 1)
    (kb / "replydesk.toml").write_text(merged)
    assert load_settings(kb).procedures["damaged"].steps == 'Ask for a "photo".\nThen wait.'


def test_a_change_outlives_a_sync(harness, tmp_path):
    (tmp_path / "wiki").mkdir()
    (tmp_path / "wiki/norway.md").write_text("# Norway\n\nWe ship to Norway in 5 days.\n")
    save(harness, "guidance", "Be brief.")
    source = f'[sources.wiki]\nkind = "folder"\npath = "{tmp_path / "wiki"}"\ndepartment = "sales"\n'
    edit_file(harness, "[departments.billing]", f"{source}[departments.billing]")
    syncing = Sync(harness.services, load_settings(harness.kb), local=True, kb=harness.kb)
    syncing.fetch()
    built = harness.stack.publish_folder(harness.kb, then=syncing.change).manifest

    assert (list(built.built_from.sources), built.settings.guidance) == (["wiki"], "Be brief.")
