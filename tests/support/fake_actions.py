"""Helpers for testing actions: their settings, a fake model that proposes them, and the log of what really ran."""

import json
import re

from tests.support import simple_model
from tests.support.model_servers import reply, route
from tests.support.model_wire import Says

RULES = """
[actions.refund_order]
approval = "customer"
[actions.resend_receipt]
approval = "none"
per_customer_per_day = 3
overall_per_day = 4
"""
"""When the settings include these, `write_kb` adds shop.py. `cancel_order` has no rule, so staff must approve it."""

_ACTIONS = {"cancel": "cancel_order", "refund": "refund_order", "resend": "resend_receipt"}
_RESULT = re.compile(r'<source id="(S\d+)"[^>]*action:[^>]*>\n.*?\n(.*?)\n</source>', re.DOTALL)


def call_log(services):
    """Return the path of the file in which shop.py logs its calls."""
    return services.tools_file.with_name("_calls.jsonl")


def calls_made(services):
    return (
        [json.loads(line) for line in call_log(services).read_text().splitlines()]
        if call_log(services).exists()
        else []
    )


def triage(request):
    """The fake model's triage, which takes an email that starts with Yes as a confirmation."""
    text = request.inputs[-1].rpartition("<email")[2].partition("\n")[2].partition("</email>")[0]
    if text.startswith("Yes"):
        return route("billing", confirms=True, only_thanks="thank" in text)
    return simple_model.answer(request)


def draft(request):
    """The fake model's draft. It repeats any action results, or else proposes what the newest email asks for."""
    if results := _RESULT.findall(request.inputs[1]):
        return reply("Hello,\n\n" + " ".join(text for _, text in results), *(source for source, _ in results))
    return proposed(request) or simple_model.answer(request)


def proposed(request):
    """Return the tool calls for requests such as `Please cancel order A` in the newest email, or None."""
    asked = re.findall(r"(cancel|refund|resend) order ([\w-]+)", request.inputs[1].rpartition("<email")[2])
    calls = tuple((_ACTIONS[verb], {"order": order}) for verb, order in asked if _ACTIONS[verb] in request.tools)
    return Says(calls=calls) if calls else None
