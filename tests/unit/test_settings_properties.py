"""Any setting, rule or procedure is refused with a `UserError`, or can be stored, shown and published."""

import json
from contextlib import suppress
from datetime import UTC, datetime
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from replydesk.domain.actions import Action
from replydesk.domain.errors import UserError
from replydesk.domain.message import Email
from replydesk.domain.overrides import Override, Overrides
from replydesk.domain.settings import Rule, Settings
from replydesk.threads.rules import matching_rules
from replydesk_admin.ingest.editable_settings import ENTRY_FIELDS, FIELDS, SettingKey, editable_keys, require_editable
from replydesk_admin.ingest.overrides import apply_overrides, value_of
from replydesk_admin.ingest.settings_file import load_settings
from replydesk_admin.operate.setting_values import in_words
from replydesk_admin.operate.settings_changes import SettingEdit, _checked
from tests.support.strategies import NUMBERS, json_values, typed

FILE = Settings(
    address="help@acme.example", staff=["@acme.example"], departments={"billing": {}}, default_department="billing"
)
ACTIONS = [Action(name="refund", description="", parameters={"properties": {"amount": {"type": "number"}}})]
NO_USERS = SimpleNamespace(
    access=SimpleNamespace(was_removed={}.get, get_user={}.get, removed_among=lambda listed: set(), list_users=list)
)
KEYS = list(editable_keys(FILE, ACTIONS))

WORDS = ("billing", "review", "kim@acme.example", "@bigco.example", "Europe/Berlin", "Mon-Fri 09:00-17:00", "amount = ")
texts = typed(*WORDS, *NUMBERS, "[1]", '["a"]', "{}", most=2)
values = texts | json_values(texts, st.just("amount") | texts)
VALID = {"rules": {"senders": "@bigco.example", "then": "review"}, "procedures": {"when": "Damage", "steps": "Ask."}}


@st.composite
def entry_edits(draw):
    table = draw(st.sampled_from(list(VALID)))
    name = draw(st.just("Mine") | typed("Mine", ".", most=3))
    return SettingEdit(
        f"{table}.{name}", VALID[table] | {draw(st.sampled_from([*ENTRY_FIELDS[table], "from", "x"])): draw(values)}
    )


def check_edit(edit):
    try:
        settings = _checked(NO_USERS, FILE, ACTIONS, edit)
    except UserError:
        return
    override = Override(value=value_of(settings, edit.key), by="kim", at=datetime(2027, 3, 1, tzinfo=UTC))
    stored = Overrides.model_validate_json(Overrides(by_key={edit.key: override}).model_dump_json())
    assert apply_overrides(FILE, ACTIONS, stored) == (settings, {})
    assert Settings.model_validate_json(settings.model_dump_json()) == settings
    assert isinstance(in_words(edit.key, override.value), str)
    # A file that has lost the department, the action and the address can still be published.
    assert apply_overrides(Settings(), [], stored).unfit.keys() <= {edit.key}


@given(st.builds(SettingEdit, st.sampled_from(KEYS), values))
def test_a_setting_that_is_accepted_is_the_same_after_storing(edit):
    check_edit(edit)


@given(entry_edits())
def test_a_rule_or_procedure_that_is_accepted_is_the_same_after_storing(edit):
    check_edit(edit)


@given(typed(*{part: None for key in FIELDS for part in key.split(".")}, ".", ".", "billing", "rules.", most=4))
def test_a_key_is_refused_or_has_a_label(key):
    with suppress(UserError):
        field = require_editable(key, FILE, ACTIONS)
        assert field.label in SettingKey.parse(key).label


TABLES = {
    "": ["hours", "timezone", "rules", "procedures", "connectors", "sources", "wording", "site_url", "judge"],
    "[[rules]]\nname = 'a'\ndepartment = 'support'": ["from", "to", "about", "then", "assign", "tags"],
    "[procedures.a]\nwhen = 'a'": ["steps"],
    "[actions.a]": ["staff_above", "approval"],
    "[connectors.a]\nkind = 'stripe'": ["base_url", "actions", "calls", "shop", "header"],
    "[sources.a]": ["url", "kind"],
}
toml_values = st.recursive(
    texts.map(json.dumps) | st.sampled_from([*NUMBERS, "inf", "2027-03-01", '"http://["']),
    lambda inner: inner.map("[{}]".format) | inner.map("{{ a = {} }}".format),
    max_leaves=2,
)


@given(st.sampled_from([f"{table}\n{key}" for table, keys in TABLES.items() for key in keys]), toml_values)
def test_a_settings_file_is_refused_or_can_be_stored(tmp_path, start, value):
    (tmp_path / "support").mkdir(exist_ok=True)
    with suppress(UserError):
        settings = load_settings(tmp_path, f"{start} = {value}")
        assert Settings.model_validate_json(settings.model_dump_json()) == settings


@given(st.sampled_from(["ana", "ana+x", "bigco.example"]), typed("bigco.example", "x", ".", "-", most=2))
def test_a_rule_for_a_domain_matches_that_domain_and_no_other(local, domain):
    settings = Settings(rules=[Rule(name="Key accounts", senders=["@BigCo.example"], then="review")])
    domain = domain.replace("@", "").encode(errors="replace").decode()
    assert bool(matching_rules(settings, Email(customer=f"{local}@{domain}"), None)) == (domain == "bigco.example")
