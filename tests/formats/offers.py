"""Lists what a program may rely on. At a release, record it: `python -m tests.formats.offers NAME`.

Each subject, such as a command or a route, has a list of facts. One that starts with `requires` is a demand on the
caller, so a later version may drop it and may not add one. Any other must stay.
"""

import json
import os
import sys
import tempfile
from collections import defaultdict
from contextlib import chdir
from pathlib import Path
from unittest.mock import Mock

import pytest
import typer
from dns.resolver import NXDOMAIN
from fastapi import FastAPI

from replydesk.domain.outcomes import Outcome, Reason
from replydesk.domain.settings import Settings
from replydesk_admin.console import api
from replydesk_ops.cli.main import app
from replydesk_ops.local.customer import message_id, write_email
from replydesk_ops.local.stack import open_stack
from replydesk_ops.local.template import load_template
from tests.support.account import STACK, Account, moto_server, raising
from tests.support.command_line import replydesk
from tests.support.model_servers import BedrockServer, OpenAIServer
from tests.support.office import ADDRESS, ANA, BEN, PASSWORD, REFUND, STAFF, UNANSWERABLE, write_kb
from tests.support.offline import stay_offline


def declared():
    """What can be read without running anything."""
    template, settings = load_template().document, Settings.model_json_schema()
    return {
        **dict(_commands("replydesk", typer.main.get_command(app))),
        **dict(_routes()),
        "settings": list(_schema(settings, settings, "", given=True)),
        "outcomes": list(Outcome),
        "reasons": list(Reason),
        "template parameters": list(_parameters(template["Parameters"])),
        "template outputs": list(template["Outputs"]),
        "template resources": [f"{name}: {resource['Type']}" for name, resource in template["Resources"].items()],
    }


def _commands(name, command):
    facts, arguments = [], [param for param in command.params if param.param_type_name == "argument"]
    for param in command.params:
        kind = (
            "flag" if getattr(param, "is_flag", False) else "values" if param.multiple or param.nargs < 0 else "value"
        )
        for word in [f"argument {arguments.index(param) + 1}"] if param in arguments else param.opts:
            facts += [f"{word}: {kind}", *(f"{word} = {choice}" for choice in param.type_descriptor.choices or ())]
            facts += [f"requires {word}"] * param.required
    yield name, facts
    for word, inner in getattr(command, "commands", {}).items():
        yield from _commands(f"{name} {word}", inner)


def _routes():
    served = FastAPI()
    served.include_router(api.router)
    document = served.openapi()
    for path, methods in document["paths"].items():
        for method, route in methods.items():
            facts = []
            for param in route.get("parameters", ()):
                name = f"{param['in']} {param['name']}"
                facts += _schema(param["schema"], document, name, given=True)
                facts += [f"requires {name}"] * param["required"]
            for name, part in {"body": route.get("requestBody", {}), **route["responses"]}.items():
                for content in part.get("content", {}).values():
                    facts += _schema(content["schema"], document, name, given=name == "body")
            yield f"{method.upper()} {path}", facts


def _schema(schema, document, path, *, given):
    """`given` is for what the caller supplies."""
    if "$ref" in schema:
        keys, schema = schema["$ref"].split("/")[1:], document
        for key in keys:
            schema = schema[key]
    if schema.get("type", "null") != "null":
        yield f"{path}: {schema['type']}"
    if given:
        yield from (f"{path} = {choice}" for choice in schema.get("enum", ()))
        yield from (f"requires {path}.{name}" for name in schema.get("required", ()))
    inner = [(f"{path}.{name}", field) for name, field in schema.get("properties", {}).items()]
    inner += [(path, choice) for choice in schema.get("anyOf", ())]
    inner += [(f"{path}[]", schema.get(key)) for key in ("items", "additionalProperties")]
    for name, part in inner:
        if isinstance(part, dict):
            yield from _schema(part, document, name, given=given)


def _parameters(parameters):
    for name, parameter in parameters.items():
        yield f"{name}: {parameter['Type']}"
        yield from (f"{name} = {choice}" for choice in parameter.get("AllowedValues", ()))
        if "Default" not in parameter:
            yield f"requires {name}"


def fields(value, path=""):
    """Every field of a JSON value, and its type where it is not null."""
    yield path
    if value is not None:
        yield f"{path}: {'number' if type(value) in (int, float) else type(value).__name__}"
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from fields(inner, f"{path}.{name}")
    elif isinstance(value, list):
        for inner in value:
            yield from fields(inner, f"{path}[]")


def printed(play):
    """Runs some commands in the current folder, with an empty home, and lists the fields that each prints."""
    found = defaultdict(set)

    def run(command, *arguments):
        ran = replydesk(*command.split(), *arguments, "--json")
        assert ran.lines, f"{command}: {ran.err}"
        found[f"replydesk {command} --json"].update(field for line in ran.lines for field in fields(line))
        return ran.lines

    play(run)
    return {command: sorted(facts - {""}) for command, facts in found.items()}


def local_commands(run):
    with OpenAIServer() as models:
        run("init", "sample")
        write_kb(Path("kb"), models, mode={"support": "review"})
        _daily_work(run)
        _measuring(run)


def slow_commands(run):
    """The demo, and those that need a deployed stack."""
    run("demo")
    with moto_server() as url, BedrockServer() as models, pytest.MonkeyPatch.context() as patch:
        patch.setattr("dns.resolver.resolve", Mock(side_effect=NXDOMAIN))
        account = Account(url, patch)
        account.deploy()
        account.answers["GetAccount"] = raising("AccessDeniedException", "GetAccount")
        write_kb(Path("kb"), models)
        for command in ("setup", "kb publish", "doctor"):
            run(command, "--stack", STACK)


def _saved(name, text, sender=None, to=ADDRESS, **mail):
    raw = write_email(sender or f"{name}@customer.example", to, "Question", text, **mail)
    Path(f"{name}.eml").write_bytes(raw)
    return f"{name}.eml"


def _daily_work(run):
    run("kb build")
    run("kb search", REFUND)
    mails = [
        _saved("ana", REFUND),
        _saved("bounce", REFUND, "bounce@simulator.amazonses.com"),
        _saved("robot", REFUND, headers={"Auto-Submitted": "auto-generated"}),
        _saved("ben", f"{UNANSWERABLE} Ask {ANA}.", BEN),
        *(_saved(name, PASSWORD) for name in ("approve", "edit", "reject")),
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


def _measuring(run):
    case = {"id": "refund", "body": REFUND, "departments": ["billing"], "expect": "reply", "facts": [["5 business"]]}
    Path("cases.jsonl").write_text(json.dumps(case | {"kind": "answerable", "documents": ["billing/refunds.md"]}))
    run("eval", "cases.jsonl", "--save", "before.json")
    Path("kb/billing/refunds.md").write_text("# Refunds\n\nA refund can take as long as a month.\n")
    run("eval", "cases.jsonl", "--compare", "before.json")
    cites = [message_id(Path("ana.eml").read_bytes())]
    run("replay", "ana.eml", _saved("answer", "Within a week.", STAFF, ANA, cites=cites))
    run("kb build")
    run("kb releases")
    run("kb rollback")
    Path("kb/billing/empty.md").touch()
    run("kb check")


def main(name):
    offers = {"declared": declared()}
    for play in (local_commands, slow_commands):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            os.environ["REPLYDESK_HOME"] = str(Path(folder, "home"))
            offers[play.__name__] = printed(play)
    with Path(__file__).with_name(f"{name}.json").open("x") as file:
        print(json.dumps(offers, indent=1), file=file)


if __name__ == "__main__":
    stay_offline()
    main(*sys.argv[1:])
