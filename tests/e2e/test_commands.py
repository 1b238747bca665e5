"""The commands as a new user meets them: the sample folder, and the keyless models."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from replydesk_ops.local.customer import message_id, write_email
from tests.support.command_line import replydesk
from tests.support.harness import ANA, REFUND, body, ending, write_kb
from tests.support.model_servers import OpenAIServer

COMMAND = [sys.executable, "-c", "from replydesk_ops.cli.main import main; main()"]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(text, name="mail.eml", sender=ANA, subject="Question", **mail):
    Path(name).write_bytes(write_email(sender, "help@fernway.example", subject, text, **mail))
    return name


def receive(text, **mail):
    [receipt] = replydesk("receive", saved(text, **mail), "--json").lines
    return receipt


def test_demo_shows_every_kind_of_outcome_and_leaves_nothing_behind(home):
    assert [(*ending(line), line["department"]) for line in replydesk("demo", "--json").lines[:6]] == [
        *[("replied", "answered", "billing")] * 3,
        ("escalated", "reply_cap", "billing"),
        ("replied", "answered", "support"),
        ("replied", "answered", "sales"),
    ]
    shown = replydesk("demo")
    assert shown.err.endswith(" serve --demo\n\n")
    assert all(words in shown.out for words in ("retrieve", "escalated (no_answer)", "ignored (auto-reply)"))
    assert not home.exists()


def test_four_separate_commands_reach_the_cap_and_a_changed_figure_changes_the_answer():
    assert replydesk("init", "kb").status == 0
    questions = [REFUND, "Where can I download my invoice?", "How long is the free trial?", "Do you take PayPal?"]
    receipts, cites = [], []
    for question in questions:
        receipts.append(receive(question, cites=cites))
        cites = [message_id(Path(receipts[-1]["sent"][0]["path"]).read_bytes())]

    assert [ending(receipt) for receipt in receipts] == [*[("replied", "answered")] * 3, ("escalated", "reply_cap")]
    forward = body(receipts[3]["sent"][0])
    assert all(words in forward for words in (*questions, "5 to 10 business days", "as a PDF", "14 days"))
    [thread] = replydesk("threads", "list", "--json", "--customer", ANA.upper(), "--status", "escalated").lines
    assert (thread["department"], thread["reply_count"]) == ("billing", 3)
    assert "cites billing/refunds.md" in replydesk("threads", "show", thread["thread_id"]).out

    refunds = Path("kb/billing/refunds.md")
    refunds.write_text(refunds.read_text().replace("5 to 10 business days", "2 to 4 business days"))
    assert replydesk("kb", "build", "--json").lines[0]["embedded"] in range(1, 5)
    assert "2 to 4 business days" in receive(REFUND, subject="Something else")["reply"]
    [found] = replydesk("kb", "search", REFUND, "--top", 2, "--json").lines
    assert (len(found["passages"]), found["passages"][0]["document"]) == (2, "billing/refunds.md")


@pytest.fixture
def models():
    with OpenAIServer() as server:
        yield server


def test_mistakes_exit_2_with_one_line_and_the_live_release_stays(models):
    kb = write_kb(Path("kb"), models)
    [built] = replydesk("kb", "build", "--json").lines
    Path("empty").mkdir()
    mail = saved(REFUND)
    mistakes = {
        "missing.eml": ("receive", "missing.eml"),
        "No knowledge folder": ("receive", mail, "--kb", "absent"),
        "empty": ("receive", mail, "--kb", "empty"),
        "Did you mean 'dmarc'": ("receive", mail, "--verdict", "dmark=FAIL"),
        "Did you mean 'billing'": ("kb", "search", "refund", "--department", "biling"),
        "No department": ("threads", "list", "--department", "biling"),
        "No thread": ("threads", "show", "nothing"),
        "No email": ("review", "approve", "nothing"),
        "not a date": ("threads", "list", "--since", "last week"),
        "--help": ("threads", "list", "--colour"),
    }
    ran = {cause: replydesk(*arguments, "--json") for cause, arguments in mistakes.items()}
    (kb / "replydesk.toml").write_text("max_replys = 3")
    ran["Did you mean 'max_replies'"] = replydesk("kb", "build")

    for cause, (status, out, err) in ran.items():
        assert (status, out, len(err.splitlines())) == (2, "", 1), cause
        assert cause in err
    assert [line["release"] for line in replydesk("kb", "releases", "--json").lines] == [built["release"]]


def test_check_names_every_problem_even_if_no_document_is_left():
    Path("kb/billing").mkdir(parents=True)
    for name, text in {"billing/a.md": "", "billing/b.xls": "x", "tools.py": "def broken(:"}.items():
        Path("kb", name).write_text(text)
    ran = replydesk("kb", "check", "--json")

    assert (ran.status, [line["kind"] for line in ran.lines]) == (1, ["empty", "unsupported", "tools"])


def test_review_and_takeover_from_the_command_line(models):
    write_kb(Path("kb"), models, mode="review")
    edited, rejected = (receive(REFUND, sender=f"{name}@customer.example") for name in ("ana", "ben"))
    assert [line["email_id"] for line in replydesk("review", "list", "--json").lines] == [
        edited["email_id"],
        rejected["email_id"],
    ]

    assert replydesk("threads", "take", edited["thread_id"], "--by", "kim", "--json").lines[0]["owner"] == "kim"
    assert "taken this thread" in replydesk("review", "approve", edited["email_id"]).err
    replydesk("threads", "release", edited["thread_id"])
    [sent] = replydesk("review", "edit", edited["email_id"], "--json", typed="By Friday.\n").lines
    assert sent["reply"].startswith("By Friday.")
    assert "already been settled" in replydesk("review", "approve", edited["email_id"]).err
    assert ending(replydesk("review", "reject", rejected["email_id"], "--json").lines[0]) == ("escalated", "rejected")


def test_customers_text_is_inert_on_the_terminal(models):
    write_kb(Path("kb"), models)
    hostile = "[bold]\x1b]0;title\x07\x1b[2J[/nothing]"
    Path("mail.eml").write_bytes(f"From: {ANA}\nSubject: {hostile}\nAuto-Submitted: auto-replied\n\n{hostile}".encode())
    replydesk("receive", "mail.eml")
    [aside] = replydesk("emails", "list", "--json").lines
    listed = replydesk("emails", "list").out
    [retried] = replydesk("emails", "retry", aside["email_id"], "--json").lines
    shown = replydesk("threads", "show", retried["thread_id"]).out + replydesk("threads", "list").out

    assert "[/nothing]" in shown
    assert not {"\x1b", "\x07"} & set(listed + shown)


def test_killed_command_loses_nothing_that_it_reported_and_the_next_finishes_its_work(models):
    write_kb(Path("kb"), models)
    mails = [saved(f"{REFUND} Order {n}.", f"{n}.eml", f"c{n}@customer.example") for n in range(15)]
    replydesk("kb", "build")
    with subprocess.Popen([*COMMAND, "receive", *mails, "--json"], stdout=subprocess.PIPE) as running:
        reported = [json.loads(running.stdout.readline()) for _ in range(2)]
        running.kill()
    receive(REFUND)
    stored = {line["email_id"]: line for line in replydesk("emails", "list", "--all", "--json").lines}

    assert all(stored[line["email_id"]]["outcome"] == "replied" for line in reported)
    assert all(Path(line["sent"][0]["path"]).exists() for line in reported)
    assert None not in {line["outcome"] for line in stored.values()}


@pytest.mark.parametrize("arguments", [["--help"], ["inspect", "mail.eml"]])
def test_light_commands_load_no_model_chroma_or_moto(arguments):
    saved(REFUND)
    ran = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], *arguments], capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}

    assert (ran.returncode, "typer" in loaded) == (0, True)
    assert not loaded & {"moto", "chromadb", "llama_index", "onnxruntime", "numpy", "boto3", "fastapi"}
