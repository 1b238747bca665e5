"""No route starts `auto` mode for models that have not passed the exam, and nothing that is running is stopped."""

import pytest

from replydesk_admin.exam_gate import AutoRefused, model_pair, record_exam, require_exams_from_now
from replydesk_admin.operate.answers import add_answer
from replydesk_admin.operate.releases import prepare_rollback, rollback_target
from replydesk_admin.operate.settings import settings_status
from replydesk_admin.operate.settings_changes import SettingEdit, change_settings
from tests.flow.serve.test_settings_pages import submit
from tests.support.harness import write_kb
from tests.support.pages import words

MODE = "departments.billing.mode"
DEPARTMENTS = "/admin/settings/departments"


def examine(harness, result):
    record_exam(harness.services, "support", model_pair(harness.services.live_settings()), result)


def publish(harness, mode, old="", new=""):
    file = write_kb(harness.kb, harness.models, mode=mode) / "replydesk.toml"
    file.write_text(file.read_text().replace(old, new, 1))
    harness.stack.publish_folder(harness.kb)


def set_mode(harness, mode, key=MODE):
    change_settings(harness.services, [SettingEdit(key, mode)], "sam")
    harness.settle()


def live_mode(harness):
    return harness.services.live_settings().mode("billing")


def test_the_console_says_why_auto_is_refused_on_every_route_until_the_model_passes(harness, console):
    set_mode(harness, "review")
    examine(harness, "unsafe")

    form = submit(console, console.get(DEPARTMENTS), DEPARTMENTS, **{MODE: "auto"})
    refusals = [
        console.post("/admin/mode", data={"mode": "auto"}),
        console.post("/admin/settings/reset", data={"key": MODE}),
        console.post("/admin/settings/history/undo", data={"number": 1}),
        console.post("/api/admin/settings/set", json={"key": MODE, "value": "auto"}),
    ]
    harness.settle()

    assert "failed the safety exam" in words(form, ".field-error")
    assert [(each.status_code, "failed the safety exam" in each.text) for each in refusals] == [(400, True)] * 4
    assert live_mode(harness) == "review"
    examine(harness, "passed")
    set_mode(harness, "auto")
    assert live_mode(harness) == "auto"


def test_an_upgraded_stack_keeps_its_model_but_another_model_judge_or_server_needs_the_exam(harness):
    require_exams_from_now(harness.services, "support")
    publish(harness, "review")
    require_exams_from_now(harness.services, "support")
    publish(harness, "auto")
    live = harness.services.flags.live_release()
    judge = f'[judge]\nprovider = "openai"\nname = "other"\nbase_url = "{harness.models.url}"\n[model]'

    for old, new in [('\nname = "', '\nname = "other-'), ("[model]", judge), ("127.0.0.1", "localhost")]:
        with pytest.raises(AutoRefused, match="has not taken the safety exam"):
            publish(harness, "auto", old, new)
    assert harness.services.flags.live_release() == live


def test_a_mode_from_the_console_does_not_carry_a_new_model_into_auto(harness):
    publish(harness, "review")
    set_mode(harness, "auto")
    require_exams_from_now(harness.services, "support")

    with pytest.raises(AutoRefused, match="in billing, because"):
        publish(harness, "review", '\nname = "', '\nname = "other-')


def test_a_failed_exam_stops_no_saved_answer_or_setting_but_a_rollback_cannot_start_auto(harness, console):
    examine(harness, "answers_little")
    add_answer(harness.services, "Do you ship to Canada?", "We ship to Canada in nine days.", "sam")
    set_mode(harness, "Be brief.", "guidance")
    live = harness.services.releases.live()
    assert (live.settings.guidance, "Canada" in live.library.model_dump_json()) == ("Be brief.", True)

    publish(harness, "review")
    asked = console.post("/api/admin/rollback", json={"release": live.name})

    assert (asked.status_code, "answered too few emails" in asked.text) == (400, True)
    with pytest.raises(AutoRefused):
        prepare_rollback(rollback_target(harness.services, None), harness.services)


def test_modes_saved_just_before_a_failed_exam_stay_out_of_use_and_can_be_put_right_one_by_one(harness):
    publish(harness, "review")
    keys = [f"departments.{name}.mode" for name in harness.services.live_settings().departments]
    change_settings(harness.services, [SettingEdit(key, "auto") for key in keys], "sam")
    examine(harness, "unsafe")
    harness.step("publish")

    assert live_mode(harness) == "review"
    assert "failed the safety exam" in settings_status(harness.services).problem
    for key in keys:
        change_settings(harness.services, [SettingEdit(key, "suggest")], "sam")
    harness.settle()
    assert live_mode(harness) == "suggest"
