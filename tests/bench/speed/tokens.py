"""The size of what the default models are sent for the sample's cases, and what that would cost.

The loopback server counts four characters as a token, and its model answers in one turn without thinking.
"""

import json
import shutil
import tempfile
from collections import Counter
from pathlib import Path

from replydesk.models import catalogue
from replydesk_ops import paths
from replydesk_ops.local.customer import write_email
from replydesk_ops.local.receiving import receive
from replydesk_ops.local.stack import open_stack
from tests.support.model_servers import BedrockServer


def main():
    with tempfile.TemporaryDirectory() as folder, BedrockServer() as server, open_stack(Path(folder, "home")) as stack:
        kb = shutil.copytree(paths.bundled("kb"), Path(folder, "kb"))
        tables = "".join(
            f'\n[{name}]\nprovider = "bedrock"\nbase_url = "{server.url}"' for name in ("model", "embedding")
        )
        (kb / "replydesk.toml").write_text((kb / "replydesk.toml").read_text() + tables)
        settings = stack.follow(kb).manifest.settings
        usage, requests, replies = [], Counter(), 0
        for case in map(json.loads, (kb / "cases.jsonl").read_text().splitlines()):
            server.reset()
            raw = write_email(f"{case['id']}@customer.example", settings.address, case["subject"], case["body"])
            [receipt] = receive(stack, [("", raw)])
            if receipt["outcome"] == "replied":
                replies += 1
                requests.update(request.kind for request in server.requests)
                usage += stack.desk.runs.get(receipt["email_id"]).event.usage

    print(f"Means over {replies} answered emails. Requests:", {k: round(n / replies, 1) for k, n in requests.items()})
    for model in dict.fromkeys(used.model for used in usage):
        own = [used for used in usage if used.model == model]
        tokens = (sum(getattr(used, side) for used in own) / replies for side in ("tokens_in", "tokens_out"))
        dollars = 1000 * catalogue.cost(own, settings) / replies
        print("{}: {:.0f} tokens in, {:.0f} out, ${:.3f} per 1,000 emails".format(model, *tokens, dollars))
