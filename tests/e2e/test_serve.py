"""`replydesk serve` as a process of its own, with a real browser, mail client and second command beside it."""

import json
import os
import signal
import smtplib
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

from replydesk_ops.local.customer import write_email
from replydesk_ops.local.server_urls import served_url
from replydesk_ops.local.stack import open_stack
from tests.support.command_line import replydesk
from tests.support.harness import ADDRESS, BEN, INVOICE, PASSWORD, REFUND, write_kb
from tests.support.model_servers import OpenAIServer

REPLYDESK = str(Path(sys.executable).with_name("replydesk"))
FREE_PORTS = ("--port", "0", "--smtp-port", "0")
PATIENCE = 120
PATIENT = {"trust_env": False, "timeout": PATIENCE}


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serve")
    with OpenAIServer() as models:
        kb = write_kb(folder / "kb", models, mode={"billing": "review"})
        variables = os.environ | {"REPLYDESK_HOME": str(folder / "home"), "REPLYDESK_KB": str(kb)}
        yield SimpleNamespace(home=folder / "home", kb=kb, run={"env": variables, "text": True, "cwd": folder})


@contextmanager
def serving(workspace, stop):
    command = [REPLYDESK, "serve", "--json", "--by", "sam", *FREE_PORTS]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **workspace.run) as process:
        try:
            yield SimpleNamespace(**json.loads(process.stdout.readline() or pytest.fail(process.stderr.read())))
            process.send_signal(stop)
            more, remarks = process.communicate(timeout=PATIENCE)
        finally:
            process.kill()
    assert (process.returncode, more, "Traceback" in remarks) == (0, "", False), remarks
    assert served_url(workspace.home, "endpoint") == ""


def test_in_a_browser_an_email_is_written_its_draft_is_edited_and_approved_and_the_reply_shows(page, workspace):
    from playwright.sync_api import expect

    complaints, fetched = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.on("request", lambda request: fetched.append(request.url))
    with serving(workspace, signal.SIGINT) as served:
        for question, answer in (("When will my parcel come?", "Post takes a week."), ("Bees?", "None.")):
            form, signed = {"question": question, "answer": answer}, {"Authorization": f"Bearer {served.token}"}
            httpx.post(served.console.replace("/?", "/answers/new?"), data=form, headers=signed, **PATIENT)
        page.goto(served.console)
        assert served.token not in page.url
        page.locator(".queue-links").get_by_role("link", name="Simulate a customer").click()
        page.get_by_label("Their subject").fill("Refund <img src=x onerror=alert(1)>")
        page.get_by_label("What they wrote").fill(REFUND)
        page.keyboard.press("Control+Enter")

        box = page.get_by_label("Your reply to")
        expect(page.get_by_role("button", name="Approve and send")).to_be_visible()
        draft = box.input_value()
        for outside in ("main", "#reply-buttons .main", "#summary [form=close]"):
            for sentence in ("Hi Dana, ", "Sorry about that.\n", " a \n", "Give me a sec, ok?\n"):
                page.locator(outside).focus()
                page.keyboard.type(sentence)
                expect(box).to_have_value(draft)
        page.keyboard.press("Control+Enter")
        expect(box).to_be_focused()
        box.press("Control+End")
        page.keyboard.type(" Yours left today.")
        page.keyboard.press("Control+Enter")
        page.get_by_role("link", name="Open it").click()
        expect(page.locator(".staff")).to_contain_text("5 business days. Yours left today.")
        expect(page.locator(".progress")).to_contain_text("A person approved the reply.")
        expect(page.get_by_role("heading", level=1)).to_have_text("Refund <img src=x onerror=alert(1)>")

        page.get_by_text("Simulate this customer").click()
        page.get_by_label("What the customer writes").fill(INVOICE)
        page.keyboard.press("Control+Enter")
        page.get_by_role("button", name="Reject").press("Enter")
        page.get_by_role("button", name="Reject the draft").click()
        expect(page.locator(".progress").last).to_contain_text("A reviewer rejected the draft.")

        box.fill("It is on its way.")
        with page.expect_navigation():
            page.locator(".sidebar").get_by_role("link", name="Inbox").click()
        page.locator(".thread-rows a").click()
        expect(box).to_have_value("It is on its way.")
        page.get_by_text("Add a saved answer").press("Enter")
        expect(page.get_by_label("Search the saved answers")).to_be_focused()
        page.keyboard.type("parcel\n")
        expect(page.locator("#answer-picker button")).to_have_count(1)
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(page.get_by_label("Your reply to")).to_have_value("It is on its way.\n\nPost takes a week.")
        page.get_by_role("button", name="Send reply").dblclick()
        page.get_by_role("link", name="Open it").click()
        expect(page.locator(".staff h2").last).to_have_text("sam Sent")
        expect(page.get_by_label("Your reply to")).to_be_empty()

        page.clock.install()
        page.reload()
        page.clock.fast_forward("02:00")
        asked = len(fetched)
        page.clock.run_for("02:00")
        assert [url for url in fetched[asked:] if "/static/" not in url] == []
        page.close()
    assert complaints == []
    assert all(url.startswith(served.console.partition("?")[0]) for url in fetched)
    with open_stack(workspace.home) as stack:
        [reply, own] = [sent for sent in stack.aws.ses.sent() if sent.to == ["dana@customer.example"]]
    assert "5 business days. Yours left today." in reply.text()
    assert own.text().startswith("It is on its way.")


def test_mail_by_smtp_is_answered_and_the_console_sees_what_another_command_does(workspace, monkeypatch):
    monkeypatch.setenv("REPLYDESK_HOME", str(workspace.home))
    with serving(workspace, signal.SIGTERM) as served, httpx.Client(**PATIENT) as client:
        assert served_url(workspace.home, "endpoint") == served.endpoint
        with smtplib.SMTP(served.smtp, local_hostname="localhost") as smtp:
            smtp.sendmail(BEN, [served.address], write_email(BEN, ADDRESS, "Locked out", PASSWORD))
        his = served.console.replace("/?", f"/api/threads?customer={BEN}&")
        deadline = time.monotonic() + PATIENCE
        while not (answered := client.get(f"{his}&status=answered").json()):
            assert time.monotonic() < deadline
            time.sleep(0.3)
        assert replydesk("threads", "take", answered[0]["thread_id"], "--by", "kim", "--kb", workspace.kb).status == 0
        assert client.get(his).json()[0]["owner"] == "kim"


@pytest.mark.parametrize("option", ["--port", "--smtp-port"])
def test_a_port_in_use_is_one_line(workspace, option):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        command = [REPLYDESK, "serve", *FREE_PORTS, option, str(port)]
        refused = subprocess.run(command, capture_output=True, timeout=PATIENCE, **workspace.run)
    [line] = refused.stderr.splitlines()
    assert (refused.returncode, refused.stdout) == (2, "")
    assert f"port {port}" in line
    assert f"Give {option} another" in line


IN_A_MODEL = """
import os, signal, threading, time
from replydesk_ops.cli.main import main
from replydesk_ops.keyless.minilm import embed
from replydesk_ops.local import worker

def work(self):
    embed("Loads the model.")
    threading.Timer(2, os.kill, (os.getpid(), signal.SIGTERM)).start()
    while True:
        embed(f"{time.time()} " + "How long does a refund take? " * 40)

worker.Worker.work, worker._STOP_SECONDS = work, 0
main()
"""


def test_serve_stops_cleanly_while_a_step_is_in_a_models_native_code(workspace):
    command = [sys.executable, "-c", IN_A_MODEL, "serve", *FREE_PORTS]
    stopped = subprocess.run(command, capture_output=True, timeout=PATIENCE, **workspace.run)
    assert (stopped.returncode, stopped.stderr.splitlines()[-1]) == (0, "Stopped.")
