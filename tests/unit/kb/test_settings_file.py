import pytest

from replydesk.domain.errors import UserError
from replydesk_admin.ingest.settings_file import load_settings

FOLDERS = {"billing/a.md": "A.", "sales/a.md": "A.", "support/a.md": "A."}


def test_every_folder_is_a_department_without_any_settings(write_kb):
    names = ["Customer Care", "hr", "Rückgabe", "shared", "_drafts", ".git"]
    settings = load_settings(write_kb({f"{name}/a.md": "A." for name in names}))
    assert list(settings.departments) == ["Customer Care", "Rückgabe", "hr"]
    assert settings.default_department == "Customer Care"


def test_support_is_the_default_department(write_kb):
    assert load_settings(write_kb(FOLDERS)).default_department == "support"


def test_a_folder_with_only_shared_documents_has_one_department(write_kb):
    assert list(load_settings(write_kb({"shared/a.md": "A."})).departments) == ["support"]


def test_a_table_with_no_folder_is_a_department_without_documents(write_kb):
    settings = load_settings(write_kb({**FOLDERS, "replydesk.toml": '[departments.legal]\ninbox = "law@a.example"'}))
    assert settings.inbox("legal") == "law@a.example"


def test_a_table_finds_its_folder_whatever_the_case_or_the_form_of_accents(write_kb):
    toml = 'default_department = "café"\n[departments."café"]\nmode = "review"'
    settings = load_settings(write_kb({"Cafe\u0301/a.md": "A.", "replydesk.toml": toml}))
    assert (list(settings.departments), settings.mode(None)) == (["Café"], "review")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_settings_saved_on_windows_read_like_clean_ones(write_kb, encoding):
    toml = 'company = "Müller’s"\r\nmax_replies = 2\r\n'.encode(encoding)
    settings = load_settings(write_kb({**FOLDERS, "replydesk.toml": toml}))
    assert (settings.company, settings.max_replies) == ("Müller’s", 2)


@pytest.mark.parametrize(
    ("toml", "said"),
    [
        ("company = Acme", "line 1"),
        ("max_replys = 2", "Did you mean 'max_replies'?"),
        ('[departments.billing]\ninbx = "a@b.example"', "'departments.billing.inbx'. Did you mean 'inbox'?"),
        ('[model]\nprovder = "bedrock"', "Did you mean 'provider'?"),
        ("[department.billing]", "Did you mean 'departments'?"),
        ("[departments.billing]\nmax_replies = 2", "move max_replies to the top"),
        ('inbox = "a@b.example"', "under [departments.NAME]"),
        ('max_replies = "three"', "whole number"),
        ("max_replies = true", "whole number"),
        ("max_replies = -1", "greater than or equal to"),
        ('staff = "@a.example"', "a list"),
        ('model = "gpt"', "Write [model]"),
        ('address = "help"', "not an address"),
        ('[departments.billing]\nmode = "manual"', "'auto', 'review' or 'suggest'"),
        ('default_department = "suport"', "Did you mean 'support'?"),
        ("[departments.biling]", "Did you mean 'billing'?"),
        ("[departments.billing]\n[departments.biling]", "Did you mean 'billing'?"),
        ("[departments.shared]", "cannot be a department"),
        ('address = "a@b.example"\n[departments.sales]\ninbox = "A@b.example"', "would come back in"),
        ('address = "sales-team@b.example"', "would come back in"),
        ('[model]\nprovider = "openai"', "has no name"),
        ('[embedding]\nname = "x"', "embedding.provider is missing"),
        ('[model]\nprovider = "openai"\nname = "x"\nbase_url = "localhost:11434"', "http://"),
    ],
)
def test_a_mistake_is_one_line_with_the_file_and_the_remedy(write_kb, toml, said):
    with pytest.raises(UserError) as error:
        load_settings(write_kb({**FOLDERS, "replydesk.toml": toml}))
    assert said in str(error.value)
    assert "replydesk.toml" in str(error.value)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize("name", ["", "absent"])
def test_an_empty_or_absent_folder_is_refused(write_kb, name):
    with pytest.raises(UserError, match="replydesk init"):
        load_settings(write_kb({}) / name)


def test_settings_pasted_from_a_web_page_read_like_clean_ones(write_kb):
    assert load_settings(write_kb({**FOLDERS, "replydesk.toml": "max_replies\xa0=\xa02\n"})).max_replies == 2


def test_a_missing_key_names_the_table_that_lacks_it(write_kb):
    with pytest.raises(UserError, match=r"procedures\.damaged\.steps is missing.*whole \[procedures\.damaged\] table"):
        load_settings(write_kb(FOLDERS), '[procedures.damaged]\nwhen = "It is broken"')
