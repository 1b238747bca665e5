"""An outage for tests: its texts, and a fake model that knows which emails are about it."""

import re

from tests.support import fake_actions
from tests.support.model_servers import call, reply

ABOUT = "Sync fails"
MESSAGE = "Sync is down, and we are working on it."
ALL_CLEAR = "Sync is working again."
SYNC = "Why is sync stuck?"


def triage(request, otherwise=fake_actions.triage):
    """Put an email that mentions sync under the topic Sync, and under the first incident if there is one."""
    is_about_sync = "sync" in request.inputs[-1].rpartition("<email")[2].partition("</email>")[0]
    [(_, fields)] = otherwise(request).calls
    if is_about_sync:
        fields = fields | {"topic": "Sync"}
    if "incident" in request.tools["route_email"]["properties"]:
        fields = fields | {"incident": int(is_about_sync)}
    return call("route_email", **fields)


def draft(request, otherwise=fake_actions.draft):
    """Give the incident's message if it is among the sources."""
    if found := re.search(r'<source id="(S\d+)"[^>]*incident:[^>]*>\n(.*?)\n</source>', request.inputs[1], re.DOTALL):
        return reply(f"Hello,\n\n{found[2]}", found[1])
    return otherwise(request)


def with_outage_model(harness):
    harness.models.always("triage", triage)
    harness.models.always("draft", draft)
    return harness
