"""Describes today's public interface in the notation of `public_interface.toml`, so that the two can be compared.

Each function returns a mapping from a subject, such as a command or a route, to the facts that are true of it.
"""

import asyncio
import json
import os
from collections import defaultdict
from pathlib import Path
from unittest.mock import Mock

import pytest
import typer
from dns.resolver import NXDOMAIN
from fastapi import FastAPI

from replydesk.domain.outcomes import Outcome, Reason
from replydesk.domain.settings import Settings
from replydesk_admin.console.app import JSON_ROUTES
from replydesk_admin.mcp import create_server
from replydesk_ops.cli.main import app
from replydesk_ops.local.customer import message_id, write_email
from replydesk_ops.local.stack import open_stack
from replydesk_ops.local.template import load_template
from tests.support import fake_actions, fake_stripe, model_servers, outage
from tests.support.account import STACK, Account, moto_server, raising
from tests.support.command_line import replydesk
from tests.support.examinee import answer_rightly
from tests.support.harness import ADDRESS, ANA, BEN, PASSWORD, REFUND, STAFF, UNANSWERABLE, write_kb
from tests.support.model_servers import BedrockServer, OpenAIServer, reply
from tests.support.new_account import beyond_moto

_SCHEMA_SUFFIXES = {
    "string": "",
    "integer": ":number",
    "number": ":number",
    "boolean": ":bool",
    "array": "[]",
    "object": "{}",
}
_VALUE_SUFFIXES = {str: "", type(None): "", int: ":number", float: ":number", bool: ":bool", list: "[]", dict: "{}"}
_TOOLS = '''
def get_plan(customer: str) -> str:
    """The customer's plan."""
    return "Team"
'''


def commands():
    return dict(_command_facts("replydesk", typer.main.get_command(app)))


def routes():
    served = FastAPI()
    for router in JSON_ROUTES:
        served.include_router(router)
    document = served.openapi()
    return {
        f"{method.upper()} {path}": list(_route_facts(route, document))
        for path, methods in document["paths"].items()
        for method, route in methods.items()
    }


def mcp_tools():
    tools = asyncio.run(create_server(None, "sam", allow_writes=True).list_tools())
    return {tool.name: list(_schema_facts(tool.input_schema, tool.input_schema, is_input=True)) for tool in tools}


def settings():
    schema = Settings.model_json_schema()
    return {"replydesk.toml": list(_schema_facts(schema, schema, is_input=True))}


def vocabulary():
    return {"outcomes": list(Outcome), "reasons": list(Reason)}


def template():
    document = load_template().document
    return {
        "parameters": [fact for each in document["Parameters"].items() for fact in _parameter_facts(*each)],
        "outputs": list(document["Outputs"]),
        "resources": [f"{name}:{resource['Type']}" for name, resource in document["Resources"].items()],
    }


def printed_json(run_commands):
    """Calls `run_commands` in the current folder, and lists the fields that each command prints with `--json`."""
    found = defaultdict(set)

    def run(command, *arguments, typed=""):
        ran = replydesk(*command.split(), *arguments, "--json", typed=typed)
        assert ran.lines, f"{command}: {ran.err}"
        found[command].update(fact for line in ran.lines for fact in _value_facts(line))
        return ran.lines

    run_commands(run)
    return found


def _command_facts(name, command):
    facts, arguments = [], [param for param in command.params if param.param_type_name == "argument"]
    for param in command.params:
        repeats = "..." if param.multiple or param.nargs < 0 else ""
        if param in arguments:
            spellings = [f"ARG{arguments.index(param) + 1}{repeats}"]
        else:
            spellings = [option if param.is_flag else f"{option}={repeats}" for option in param.opts]
        for spelling in spellings:
            choices = (f"{spelling.removesuffix('=')}={choice}" for choice in param.type_descriptor.choices or ())
            facts += [spelling, *choices]
            facts += [f"{spelling}!"] * param.required
    yield name, facts
    for word, subcommand in getattr(command, "commands", {}).items():
        yield from _command_facts(f"{name} {word}".removeprefix("replydesk "), subcommand)


def _route_facts(route, document):
    for param in route.get("parameters", ()):
        in_query = param["in"] == "query"
        name = f"?{param['name']}" if in_query else param["name"]
        yield from _schema_facts(param["schema"], document, name, is_input=True)
        if in_query and param["required"]:
            yield f"{name}!"
    if route.get("requestBody", {}).get("required"):
        yield from ("body", "body!")
    for name, part in {"body": route.get("requestBody", {}), **route["responses"]}.items():
        for content in part.get("content", {}).values():
            yield from _schema_facts(content.get("schema", {}), document, name, is_input=name == "body")


def _schema_facts(schema, document, path="", *, is_input, within=()):
    """Flattens a JSON schema. Only an input, which the caller supplies, has choices and required fields."""
    if "$ref" in schema:
        if schema["$ref"] in within:
            return  # A schema that contains itself, as "any JSON value" does.
        within = (*within, schema["$ref"])
        keys, schema = schema["$ref"].split("/")[1:], document
        for key in keys:
            schema = schema[key]
    if path and schema.get("type", "null") != "null":
        yield path + _SCHEMA_SUFFIXES[schema["type"]]
    elif path and "type" not in schema and "anyOf" not in schema:
        yield path
    if is_input:
        yield from (f"{path}={choice}" for choice in schema.get("enum", ()))
        yield from (f"{_join(path, name)}!" for name in schema.get("required", ()))
    children = [(_join(path, name), field) for name, field in schema.get("properties", {}).items()]
    children += [(path, choice) for choice in schema.get("anyOf", ())]
    children += [(f"{path}[]", schema.get("items")), (f"{path}.*", schema.get("additionalProperties"))]
    for child_path, child in children:
        if isinstance(child, dict):
            yield from _schema_facts(child, document, child_path, is_input=is_input, within=within)


def _value_facts(value, path=""):
    """Flattens a JSON value as `_schema_facts` flattens a schema."""
    if path:
        yield path + _VALUE_SUFFIXES[type(value)]
    if isinstance(value, dict):
        for name, child in value.items():
            yield from _value_facts(child, _join(path, name))
    elif isinstance(value, list):
        for child in value:
            yield from _value_facts(child, f"{path}[]")


def _parameter_facts(name, parameter):
    yield name + {"String": "", "Number": ":number"}[parameter["Type"]]
    yield from (f"{name}={choice}" for choice in parameter.get("AllowedValues", ()))
    if "Default" not in parameter:
        yield f"{name}!"


def _join(path, name):
    return f"{path}.{name}" if path else name


def run_local_commands(run):
    with OpenAIServer() as models:
        run("init", "sample")
        write_kb(Path("kb"), models, mode={"support": "review"})
        _run_daily_commands(run)
        _run_quality_commands(run)


def run_team_commands(run):
    with OpenAIServer() as models, fake_stripe.FakeStripe() as stripe:
        models.always("triage", outage.triage)
        models.always("draft", outage.draft)
        write_kb(Path("connected"), None, stripe.settings)
        run("connect", "billing", "--kb", "connected", typed=fake_stripe.READ_KEY)
        write_kb(Path("kb"), models, fake_actions.RULES)
        Path("kb/tools.py").write_text(_TOOLS)
        answered, handed = run("receive", _write_eml("ana", REFUND), _write_eml("ben", UNANSWERABLE))
        _run_incident_and_topic_commands(run, models)
        _run_check_commands(run, answered["email_id"])
        _run_settings_commands(run)
        models.script("draft", reply("Hello,\n\nNot this year."))
        _run_inbox_commands(run, handed["thread_id"])
        run("threads list", "--search", "refund")
        for command in ("report", "database rebuild", "database status"):
            run(command)


def run_demo_and_stack_commands(run):
    run("demo")
    with moto_server() as url, BedrockServer() as models, pytest.MonkeyPatch.context() as patch:
        patch.setattr("dns.resolver.resolve", Mock(side_effect=NXDOMAIN))
        account = Account(url, patch, Path.cwd() / "readmodel.sqlite")
        account.deploy()
        account.answers["GetAccount"] = raising("AccessDeniedException", "GetAccount")
        write_kb(Path("kb"), models)
        answer_rightly(models)
        for command in ("doctor --exam", "setup", "kb publish"):
            run(command, "--stack", STACK)
        models.reset()
        run("doctor", "--stack", STACK)
        account.answers |= beyond_moto()
        patch.setattr("replydesk_ops.deploy.sam.missing_programs", list)
        patch.setattr("replydesk_ops.deploy.sam._run", Mock())
        with account.as_aws():
            run("deploy", "--yes")


def _write_eml(name, text, sender=None, to=ADDRESS, **mail):
    raw = write_email(sender or f"{name}@customer.example", to, "Question", text, **mail)
    Path(f"{name}.eml").write_bytes(raw)
    return f"{name}.eml"


def _run_daily_commands(run):
    run("kb build")
    run("kb search", REFUND)
    mails = [
        _write_eml("ana", REFUND),
        _write_eml("bounce", REFUND, "bounce@simulator.amazonses.com"),
        _write_eml("robot", REFUND, headers={"Auto-Submitted": "auto-generated"}),
        _write_eml("ben", f"{UNANSWERABLE} Ask {ANA}.", BEN),
        *(_write_eml(name, PASSWORD) for name in ("approve", "edit", "reject")),
    ]
    run("inspect", *mails)
    answered, bounced, robot, _, approve, edit, reject = run("receive", *mails)
    run("review list")
    run("review approve", approve["email_id"])
    run("review edit", edit["email_id"], "--text", "By Friday.")
    run("review reject", reject["email_id"])
    run("emails list")
    run("emails retry", robot["email_id"])
    for action in ("take", "release", "cancel"):
        run(f"threads {action}", answered["thread_id"])
    for receipt in (bounced, approve, reject):
        run("threads show", receipt["thread_id"])
    for command in ("threads list", "stats", "gaps", "pause", "resume", "graph"):
        run(command)
    run("customers unsuppress", "bounce@simulator.amazonses.com")
    run("customers export", ANA)
    run("customers export", ANA, "--out", "ana.zip")
    run("customers erase", ANA, "--yes")
    with open_stack(Path(os.environ["REPLYDESK_HOME"])) as stack:
        event = {"version": 1, "type": "EmailRouted", "email_id": edit["email_id"]}
        stack.aws.sqs.send(stack.template.queues["RetrieveQueue"].dead_letters, json.dumps(event))
    run("dlq list")
    run("dlq redrive")


def _run_quality_commands(run):
    case = {"id": "refund", "body": REFUND, "departments": ["billing"], "expect": "reply", "facts": [["5 business"]]}
    Path("cases.jsonl").write_text(json.dumps(case | {"kind": "answerable", "documents": ["billing/refunds.md"]}))
    run("eval", "cases.jsonl", "--save", "before.json")
    Path("kb/billing/refunds.md").write_text("# Refunds\n\nA refund can take as long as a month.\n")
    run("eval", "cases.jsonl", "--compare", "before.json")
    cites = [message_id(Path("ana.eml").read_bytes())]
    run("replay", "ana.eml", _write_eml("answer", "Within a week.", STAFF, ANA, cites=cites))
    run("kb build")
    run("kb releases")
    run("kb rollback")
    Path("kb/billing/empty.md").touch()
    run("kb check")


def _run_incident_and_topic_commands(run, models):
    [opened] = run("incidents open", "--about", outage.ABOUT, "--text", outage.MESSAGE)
    incident_id = opened["incident_id"]
    run("receive", _write_eml("cy", outage.SYNC))
    run("incidents update", incident_id, "--hours", "6")
    run("incidents resolve", incident_id, "--text", outage.ALL_CLEAR, "--yes")
    run("incidents retry", incident_id)
    run("incidents show", incident_id)
    run("incidents list")
    run("topics rename", "Sync", "Syncing")
    run("topics archive", "Syncing")
    run("topics restore", "Syncing")
    models.script("triage", model_servers.route("billing", topic="Refunds"))
    run("receive", _write_eml("di", REFUND))
    run("topics merge", "Syncing", "Refunds", "--yes")
    run("topics list")


def _run_check_commands(run, email_id):
    run("quality sample")
    run("quality check", email_id, "right", "--sampled")
    run("cases save", email_id, "--must-say", "5 business days")
    for command in ("quality show", "quality list", "cases list"):
        run(command)
    run("cases export", "saved.jsonl")
    run("cases remove", email_id)


def _run_settings_commands(run):
    run("settings preview", "departments.billing.mode", "review")
    run("settings set", "guidance", "Be brief.")
    run("settings undo")
    run("settings set", "signature", "Acme")
    run("settings reset", "signature")
    run("settings set", "rules.Key accounts", '{from = "@bigco.example", then = "hand_over"}')
    run("settings remove", "rules.Key accounts")
    for command in ("settings show", "settings history", "settings export"):
        run(command)


def _run_inbox_commands(run, thread_id):
    run("threads draft", thread_id, "--instruction", "say not this year")
    run("threads tag", thread_id, "vip")
    run("threads snooze", thread_id, "--until", "monday")
    run("threads reopen", thread_id)
    run("threads inbox")
    run("customers look-up", thread_id)
    run("actions run", thread_id, "resend_receipt", "order=A", "--yes")
    run("actions list")
    run("users add", STAFF)
    run("users remove", STAFF, "--yes")
