"""What `sam build` makes of a fresh clone is valid, small enough, and answers mail."""

import json
import shutil
import subprocess
import threading
from collections import defaultdict
from contextlib import ExitStack, closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import boto3
import grimp
import pytest

from replydesk.tasks.registry import TASKS
from replydesk_admin.operate import access, answers
from replydesk_ops.local import events
from replydesk_ops.local.customer import message_id, write_email
from replydesk_ops.local.endpoint import serve_aws
from replydesk_ops.local.stack import LocalStack
from replydesk_ops.local.stream import stream_event
from replydesk_ops.local.template import load_template
from replydesk_ops.local.wire import json_response
from tests.support import fake_actions, gateway
from tests.support.account import moto_server
from tests.support.harness import ADDRESS, ANA, CARDS, INVOICE, REFUND, write_kb
from tests.support.model_servers import BedrockServer, OpenAIServer, call
from tests.support.permissions import Policies, logical_name
from tests.support.runtime import python_in, running
from tests.support.sam import ROOT, fresh_clone, sam, translated
from tests.support.sites import Site, Zendesk, article

FUNCTIONS = load_template().functions
OTHERS = ("console", "projector", "database_setup")
"""The functions that no queue feeds."""
HANDLERS = {name: function.handler for name, function in FUNCTIONS.items()} | {
    name: load_template().document["Resources"][f"{logical_name(name)}Function"]["Properties"]["Handler"]
    for name in ("projector", "database_setup")
}
WITH_DATABASE = {"reconcile", *OTHERS}
KEY = "sk-in-the-secret"
# What each function asks of `Services.models`, which imports it only then.
ASKS = {
    "intake": ("agent.triage", "agent.suggestions"),
    "retrieve": ("knowledge.search", "llm.embedding"),
    "draft": ("agent.drafting.loop", "agent.drafting.document_search", "knowledge.keywords"),
    "publish": ("llm.embedding",),
}
OPTIONAL = {"pillow_heif"}


@pytest.fixture(scope="module")
def moto_url():
    with moto_server() as url:
        boto3.client("secretsmanager", endpoint_url=url).create_secret(Name="key", SecretString=KEY)
        boto3.client("ssm", endpoint_url=url).put_parameter(Name="/key", Value=KEY, Type="SecureString")
        yield url


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    clone = fresh_clone(tmp_path_factory.mktemp("clone"))
    sam("build", "--parallel", cwd=clone, scratch=tmp_path_factory.mktemp("sam"))
    build = clone / ".aws-sam" / "build"
    subprocess.run(["chmod", "-R", "a-w", build], check=True)
    yield {name: build / f"{logical_name(name)}Function" for name in (*FUNCTIONS, *OTHERS)}
    subprocess.run(["chmod", "-R", "u+w", build], check=True)


@pytest.fixture(scope="module")
def lambdas(built, moto_url, postgres, tmp_path_factory):
    """Every function, running with the variables that the template gives it, against the local stack and PostgreSQL."""
    scratch = tmp_path_factory.mktemp("lambdas")
    postgres.run("CREATE DATABASE artifacts")
    secret = json_response({"SecretString": postgres.url("artifacts")})
    with ExitStack() as held:
        stack = held.enter_context(closing(LocalStack(scratch / "home")))
        handle = stack.aws.handle
        stack.aws.handle = lambda asked: secret if asked.body == b'{"SecretId": "database"}' else handle(asked)
        url = held.enter_context(serve_aws(stack))
        shared = stack.template.variables() | {
            "REPLYDESK_AWS_ENDPOINT": url,
            "REPLYDESK_DATABASE_URL_SECRET": "database",
            "AWS_ENDPOINT_URL": moto_url,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "role",
            "AWS_SECRET_ACCESS_KEY": "role",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        invoke = {}
        for name, function in FUNCTIONS.items():
            key = {"REPLYDESK_API_KEY_PARAMETER": "/key"} if name == "retrieve" else {"REPLYDESK_API_KEY_SECRET": "key"}
            invoke[name] = held.enter_context(running(built[name], function.handler, scratch / name, shared | key))
        with running(built["database_setup"], HANDLERS["database_setup"], scratch / "setup", shared) as set_up:
            assert deploy(set_up)["Status"] == "SUCCESS", (scratch / "setup" / "log").read_text()
        projector = running(built["projector"], HANDLERS["projector"], scratch / "projector", shared)
        invoke["projector"] = held.enter_context(projector)
        yield SimpleNamespace(
            stack=stack, url=url, invoke=invoke, shared=shared, log=lambda name: (scratch / name / "log").read_text()
        )


def deploy(set_up):
    """Call the set-up function as CloudFormation does, and return the answer that it uploads."""
    answers = []

    class Upload(BaseHTTPRequestHandler):
        def do_PUT(self):
            answers.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Upload) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        event = {"RequestType": "Create", "ResponseURL": f"http://127.0.0.1:{server.server_port}/"}
        event |= {"StackId": "s", "RequestId": "r", "LogicalResourceId": "l", "ResourceProperties": {"IamRoles": []}}
        set_up(event)
    return answers[0]


def project(lambdas):
    """Pass what has changed in the table to the built projector."""
    with lambdas.stack.aws.lock():
        changes = lambdas.stack.aws.journal.rows("DELETE FROM changes RETURNING key")
    assert lambdas.invoke["projector"](stream_event(key for (key,) in changes)) == {"skipped": []}


def settle(lambdas, models):
    """Returns the kinds of request that each function made of the models."""
    asked = defaultdict(set)
    while batches := [(name, batch) for name in FUNCTIONS if (batch := lambdas.stack.lambdas.take(name))]:
        for name, batch in batches:
            before = len(models.requests)
            assert lambdas.invoke[name](batch) == {"batchItemFailures": []}, lambdas.log(name)
            for request in models.requests[before:]:
                asked[name].add(request.kind)
            with lambdas.stack.aws.lock():
                for record in batch["Records"]:
                    lambdas.stack.aws.sqs.delete(record["receiptHandle"])
    project(lambdas)
    return asked


@pytest.mark.parametrize("options", [(), ("--lint",)])
def test_sam_validates_the_template(options, moto_url, tmp_path):
    assert "is a valid SAM Template" in sam("validate", *options, cwd=ROOT, scratch=tmp_path, AWS_ENDPOINT_URL=moto_url)


def test_translation_leaves_the_roles_as_the_flow_tests_checked_them():
    roles = [name for name, resource in translated()["Resources"].items() if resource["Type"] == "AWS::IAM::Role"]

    assert sorted(roles) == sorted(f"{logical_name(name)}Role" for name in (*FUNCTIONS, *OTHERS, "tools", "actions"))
    for name in (*FUNCTIONS, *OTHERS):
        documents = (translated(), load_template().document)
        deployed, written = (Policies(document, Address=ADDRESS).of_function(name) for document in documents)
        assert deployed == written


def test_each_function_holds_only_what_it_needs(built):
    def holders(path):
        return {name for name, artifact in built.items() if (artifact / path).exists()}

    assert holders("chromadb") == {"retrieve", "publish"}
    assert holders("llama_index") == {"retrieve", "publish", "console"}
    assert holders("fastapi") == holders("authlib") == {"console"}
    assert holders("psycopg") == WITH_DATABASE
    assert holders("openai") == {"intake", "draft"}
    assert holders("tiktoken") == holders("regex") == holders("lxml") == set()
    assert holders("kb/tools.py") == {"draft"}
    assert holders("kb/actions.py") == {"act"}
    assert holders("replydesk_ops") == holders("onnxruntime") == holders("kb/replydesk.toml") == set()
    assert holders("replydesk/runtime/__pycache__/runner.cpython-312.pyc") == set(built)
    for artifact in built.values():
        assert sum(file.stat().st_size for file in artifact.rglob("*") if file.is_file()) <= 245 * 2**20


@pytest.mark.parametrize("name", sorted(WITH_DATABASE))
def test_a_function_with_the_database_has_dsqls_dialect_signer_and_certificates(built, name, tmp_path):
    script = """
import pathlib
from replydesk.runtime.wiring import dummy_session
from replydesk.store.database import Database
client = dummy_session().client("dsql")
engine = Database.on_dsql("cluster.dsql.invalid", "replydesk", client).engine
assert "DbConnect" in client.generate_db_connect_auth_token("cluster.dsql.invalid", "us-east-1")
assert "Amazon Root CA 1" in pathlib.Path(engine.url.query["sslrootcert"]).read_text()
"""
    with python_in(built[name], tmp_path, "-c", script, stdout=subprocess.PIPE, text=True) as process:
        said = process.stdout.read()

    assert process.returncode == 0, said


@pytest.mark.parametrize("name", HANDLERS)
def test_whatever_a_function_may_import_later_is_there(built, name, tmp_path):
    """An import inside a function fails only on the rare mail that reaches it."""
    graph = grimp.build_graph(
        "replydesk",
        "replydesk_admin",
        include_external_packages=True,
        exclude_type_checking_imports=True,
        cache_dir=None,
    )
    for behind_the_seam in graph.find_modules_directly_imported_by("replydesk.agent.models"):
        if behind_the_seam.startswith(("replydesk.agent", "replydesk.llm", "replydesk.knowledge")):
            graph.remove_import(importer="replydesk.agent.models", imported=behind_the_seam)
    if name not in ("draft", "act"):  # Only they call look-ups and actions.
        graph.remove_import(importer="replydesk.runtime.services", imported="replydesk.tools.functions")
    if name not in WITH_DATABASE:
        graph.remove_import(importer="replydesk.runtime.wiring", imported="replydesk.store.database")
    used = [HANDLERS[name].removesuffix(".handler"), *(f"replydesk.{each}" for each in ASKS.get(name, ()))]
    tasks = (spec.function for task, spec in TASKS.items() if task.step == name and spec.function)
    used += [f"replydesk.tasks.{function.partition(':')[0]}" for function in tasks]
    modules = set(used).union(*map(graph.find_upstream_modules, used)) - OPTIONAL
    script = f"import os, {', '.join(sorted(modules))}; assert not os.access('.', os.W_OK)"
    with python_in(built[name], tmp_path, "-c", script, stdout=subprocess.PIPE, text=True) as process:
        said = process.stdout.read()

    assert "boto3" in modules
    assert process.returncode == 0, said


@pytest.mark.parametrize("server", [BedrockServer, OpenAIServer])
def test_the_artifacts_carry_four_emails_to_the_hand_over(lambdas, server, tmp_path, monkeypatch):
    stack, customer = lambdas.stack, f"{server.__name__.lower()}@customer.example"
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    before, cites, asked = stack.aws.ses.last_number(), [], []
    with server(key=KEY) as models:
        stack.publish_folder(write_kb(tmp_path / "kb", models))
        models.script("draft", call("look_up_refunds"), call("search_documents", query="refund"))
        for question in (REFUND, INVOICE, CARDS, "And how long does a refund take by cheque?"):
            email_id = stack.deliver(write_email(customer, ADDRESS, "Question", question, cites=cites))
            asked.append(settle(lambdas, models))
            cites = [message_id(stack.aws.ses.sent()[-1].path.read_bytes())]
    *replies, forward = stack.aws.ses.sent(before)
    facts = ["5 business days", "Billing page", "Visa and Mastercard"]

    assert [(mail.kind, mail.to) for mail in replies] == [("reply", [customer])] * 3, replies[0].path.read_text()
    assert all(fact in mail.text() for fact, mail in zip(facts, replies, strict=True))
    assert (forward.to, stack.services.runs.get(email_id).reason) == (["billing@acme.example"], "reply_cap")
    assert all(words in forward.text() for words in (*facts, REFUND, INVOICE, CARDS, "by cheque"))
    assert "No such refund is on record" in models.asked("draft")[1].text
    assert asked[0] == {"intake": {"triage"}, "retrieve": {"embed"}, "draft": {"draft", "embed", "judge"}}
    assert asked[1]["draft"] == {"draft", "judge"}, "only a search of its own makes draft call the embedder"
    assert asked[3] == {"intake": {"triage"}}, "past the cap it is only read, in case it is a thank-you"
    assert not models.refused
    assert not [name for name in FUNCTIONS if customer in lambdas.log(name) or "cheque" in lambdas.log(name)]


def test_the_artifacts_run_an_action_that_draft_only_knows_by_its_description(lambdas, tmp_path):
    stack = lambdas.stack
    with BedrockServer() as models:
        kb = write_kb(tmp_path / "kb", models, '[actions.refund_payment]\napproval = "none"')
        shutil.copy(ROOT / "kb" / "actions.py", kb)
        stack.publish_folder(kb)
        models.script("draft", *[call("refund_payment", invoice="FW-1188")] * 2)
        models.always("draft", fake_actions.draft)
        stack.deliver(write_email("dana@customer.example", ADDRESS, "Refund", "Please refund invoice FW-1188."))
        asked = settle(lambdas, models)

    assert "Payment FW-1188 is refunded" in stack.aws.ses.sent()[-1].text()
    assert "act" not in asked


def test_the_built_publish_function_syncs_and_takes_a_saved_answer(lambdas, tmp_path):
    stack, unmarked = lambdas.stack, "<div><h1>Shipping</h1><p>We ship to Norway in five days.</p></div>"
    with BedrockServer() as models, Site() as site, Zendesk() as zendesk:
        site.pages = {"/": article("Help", "Welcome to our help.", "/shipping"), "/shipping": unmarked}
        zendesk.add(1, "Gifts", "<p>We wrap gifts for free.</p>")
        tables = f'[sources.web]\nkind = "site"\nurl = "{site.url}"\n'
        tables += f'[sources.desk]\nkind = "zendesk"\nurl = "{zendesk.url}/hc/en-us"\n'
        stack.publish_folder(write_kb(tmp_path / "kb", models, tables))
        models.reset()
        assert lambdas.invoke["publish"]({"source": "aws.events"}) is None, lambdas.log("publish")
        with stack.aws.lock():
            answers.add_answer(stack.services, "Do you ship to Canada?", "We ship to Canada in nine days.", "sam")
        settle(lambdas, models)
        assert len(models.asked("embed")) == 4, lambdas.log("publish")
        stack.deliver(write_email("far@customer.example", ADDRESS, "Question", "Do you wrap gifts?"))
        settle(lambdas, models)

    assert f"{zendesk.url}/hc/en-us/articles/1-Gifts" in stack.aws.ses.sent()[-1].text()
    assert all(words in stack.services.releases.live().library.model_dump_json() for words in ("Norway", "Canada"))
    assert '"StaleSources"' in lambdas.log("publish")


def test_the_built_sweep_writes_the_metric_that_its_alarms_watch(lambdas):
    assert lambdas.invoke["reconcile"]({"source": "aws.events", "detail-type": "Scheduled Event"}) is None
    [line] = [json.loads(line) for line in lambdas.log("reconcile").splitlines() if '"Stalled"' in line]
    [metrics] = line["_aws"]["CloudWatchMetrics"]

    assert (metrics["Namespace"], metrics["Dimensions"]) == ("replydesk", [["service"]])
    assert line["service"] == lambdas.stack.template.variables()["POWERTOOLS_SERVICE_NAME"]


def test_a_built_function_takes_a_local_event_and_the_served_embedder(lambdas, tmp_path):
    stack = lambdas.stack
    with BedrockServer() as models:
        kb = write_kb(tmp_path / "kb", None)
        embedding = f'\n[embedding]\nprovider = "openai"\nname = "all-MiniLM-L6-v2"\nbase_url = "{lambdas.url}/v1"\n'
        (kb / "replydesk.toml").write_text(
            (kb / "replydesk.toml").read_text() + models.toml(embedding=False) + embedding
        )
        stack.publish_folder(kb)
        prepared = events.prepare_invocation(
            stack, "retrieve", write_email(ANA, ADDRESS, "Question", REFUND), lambdas.url
        )
        answer = lambdas.invoke["retrieve"](json.loads(Path(prepared.event).read_text()))
        settle(lambdas, models)

    assert answer == {"batchItemFailures": []}
    assert "5 business days" in stack.aws.ses.sent()[-1].text()


def test_the_built_console_signs_a_person_in_and_serves_every_page(built, lambdas, tmp_path, monkeypatch):
    stack, customer = lambdas.stack, "console@customer.example"
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with OpenAIServer(key=KEY) as models, gateway.provider(monkeypatch) as (issuer, _), ExitStack() as held:
        stack.publish_folder(write_kb(tmp_path / "kb", models))
        email_id = stack.deliver(write_email(customer, ADDRESS, "Bees", "Would you sponsor our beekeeping festival?"))
        settle(lambdas, models)
        access.add_user(stack.services, "kim@acme.example", "admin", "sam")
        gateway.enrol(issuer, "kim", email="kim@acme.example", email_verified=True)
        secrets = {"REPLYDESK_API_KEY_SECRET": "key", "REPLYDESK_OIDC_CLIENT_SECRET": "key"}
        variables = lambdas.shared | gateway.variables(issuer=issuer) | secrets
        invoke = held.enter_context(running(built["console"], gateway.HANDLER, tmp_path / "console", variables))
        kim = gateway.client(invoke, headers={"Origin": gateway.ORIGIN})
        kim.get(gateway.authorise(kim, "kim"))
        thread_id = stack.services.runs.get(email_id).thread_id
        answers = [kim.get(path, params=gateway.PAGE_QUERY) for path in gateway.pages(email_id, thread_id)]
        assert thread_id in kim.get("/threads", params={"search": "beekeeping"}).text
        answers.append(kim.post(f"/threads/{thread_id}/reply", data={"text": "Gladly."}))
        settle(lambdas, models)
        answers += [kim.post(f"/api/admin/{verb}", json={"address": customer}) for verb in ("export", "erase")]
    log = (tmp_path / "console" / "log").read_text()

    assert [each.url.path for each in answers if each.is_error] == [], log
    assert "Gladly." in stack.aws.ses.sent()[-1].text()
    assert customer not in log
