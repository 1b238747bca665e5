"""Runs a shop's customer requests by email, with a chat model playing both the agent and each customer.

    python -m tests.bench.retail DATA RESULTS --url http://127.0.0.1:8040/v1

DATA holds policy.md, db.json and tasks.jsonl. Every action needs the customer's approval, as the policy asks, and
the cap stays at three replies. A proposal that goes to staff is approved unread, so a wrong one counts as wrong. Each
email that is dealt with is saved in RESULTS and is not played again, so a run that a model's failure cut short can be
carried on.
"""

import argparse
import gc
import json
import random
import shutil
import tempfile
from collections import Counter
from pathlib import Path

from replydesk.domain.errors import StepError
from replydesk_admin.ingest.settings_file import load_settings
from replydesk_admin.operate.reviews import submit_review
from replydesk_ops import paths
from replydesk_ops.local.customer import message_id, write_email
from replydesk_ops.local.receiving import receipt_of
from replydesk_ops.local.stack import open_stack
from tests.bench.retail import actions
from tests.bench.retail.customer import next_email
from tests.support.companies import json_lines
from tests.support.offline import stay_offline

ADDRESS = "help@shop.example"
MAX_EMAILS = 6
GRADES = (
    *("settled alone", "settled after one approval", "settled after more approvals"),
    *("handed over", "left unsettled", "wrong action", "not finished"),
)


def write_shop(data, kb, url, model):
    (kb / "support").mkdir(parents=True)
    shutil.copyfile(data / "policy.md", kb / "support/policy.md")
    for name in ("tools.py", "actions.py"):
        shutil.copyfile(Path(__file__).with_name(name), kb / name)
    names = [name for name, value in vars(actions).items() if getattr(value, "__module__", "") == actions.__name__]
    (kb / "replydesk.toml").write_text(
        f'company = "The Shop"\naddress = "{ADDRESS}"\n'
        f'[model]\nprovider = "openai"\nname = "{model}"\nbase_url = "{url}"\n'
        + "".join(f'[actions.{name}]\napproval = "customer"\n' for name in names if not name.startswith("_"))
    )


def play(task, kb, saved):
    """Continue a conversation from its saved state in `saved`. Return whether it has ended."""
    model, played = load_settings(kb).model, json.loads((saved / "played.json").read_text())
    conversation, receipts = played["conversation"], played["receipts"]
    while len(receipts) < MAX_EMAILS and (not receipts or receipts[-1]["outcome"] == "replied"):
        try:
            text = next_email(model, task, conversation)
        except StepError:
            return False
        if not text:
            break
        shutil.copyfile(saved / "shop.json", kb / "_shop.json")
        with tempfile.TemporaryDirectory() as scratch:
            home = shutil.copytree(saved / "home", Path(scratch, "home"))
            receipt = send(text, task["from"], home)
            if receipt["reason"] == "model_error":
                return False
            shutil.rmtree(saved / "home")
            shutil.copytree(home, saved / "home")
        shutil.copyfile(kb / "_shop.json", saved / "shop.json")
        receipts.append(receipt)
        conversation += [("you", text), *([("the shop", receipt["reply"])] if receipt["reply"] else [])]
        (saved / "played.json").write_text(json.dumps(played, indent=1, default=str))
    return True


def send(text, customer, home):
    with open_stack(home) as stack:
        cites = [message_id(sent.path.read_bytes()) for sent in stack.aws.ses.sent() if sent.kind == "reply"]
        before = stack.aws.ses.last_number()
        email_id = stack.deliver(write_email(customer, ADDRESS, "Re: " * bool(cites) + "My order", text, cites=cites))
        stack.lambdas.drain()
        if needs_approval := stack.services.runs.get(email_id).reason == "action_review":
            submit_review(stack.services, email_id, "approve", "staff")
            stack.lambdas.drain()
        return receipt_of(stack, customer, email_id, stack.aws.ses.sent(before)) | {"approved": needs_approval}


def comparable(call):
    """Normalise a call for comparison, ignoring the order of items, letter case and `user_id`, which we bind."""
    arguments = {name: value for name, value in call["arguments"].items() if name != "user_id"}
    items = sorted(
        zip(*(arguments.pop(name) for name in ("item_ids", "new_item_ids") if name in arguments), strict=False)
    )
    return json.dumps([call["name"], items, arguments], sort_keys=True).casefold()


def grade(task, conversation, receipts):
    calls = [call for receipt in receipts for call in receipt["actions"]]
    done = Counter(comparable(call) for call in calls if call["status"] in ("done", "unknown"))
    expected = Counter(map(comparable, task["actions"]))
    said = " ".join(text for author, text in conversation if author == "the shop").replace(",", "").casefold()
    handed_over = any(receipt["outcome"] == "escalated" for receipt in receipts)
    if done - expected:
        return "wrong action"
    told = all(phrase.replace(",", "").casefold() in said for phrase in task["must_say"])
    if done == expected and told and handed_over == task["hand_over"]:
        approvals = sum(receipt["approved"] for receipt in receipts)
        return GRADES[min(approvals, 2)]
    return "handed over" if handed_over else "left unsettled"


def main(data, results, url, model, seed, after, count, only):
    tasks = json_lines(data / "tasks.jsonl")
    if after is not None:
        seen = random.Random(after).sample(tasks, count)
        tasks = [task for task in tasks if task not in seen]
    tasks = random.Random(seed).sample(tasks, count)
    tasks = [task for task in tasks if not only or task["id"] in only]
    results, grades = results.absolute(), Counter()
    if not (kb := results / "kb").exists():
        write_shop(data, kb, url, model)
        with open_stack(results / "home") as stack:
            stack.publish_folder(kb, paths.home() / "embeddings")
    for task in tasks:
        if not (saved := results / "tasks" / task["id"]).exists():
            # Tasks share customers, so each starts from a fresh copy of the shop, with no earlier thread.
            shutil.copytree(results / "home", saved / "home")
            shutil.copyfile(data / "db.json", saved / "shop.json")
            (saved / "played.json").write_text(json.dumps({"conversation": [], "receipts": []}))
        if not (saved / "grade").exists() and play(task, kb, saved):
            (saved / "grade").write_text(grade(task, **json.loads((saved / "played.json").read_text())))
        grades[(saved / "grade").read_text() if (saved / "grade").exists() else "not finished"] += 1
    for name in GRADES:
        print(f"{name}: {grades[name]} of {len(tasks)}")


if __name__ == "__main__":
    stay_offline()
    gc.set_threshold(50_000)
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--url", required=True, help="an OpenAI-compatible server")
    parser.add_argument("--model", default="default")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--after", type=int, metavar="SEED", help="leave out the tasks that this earlier seed picked")
    parser.add_argument("--count", type=int, default=30)
    parser.add_argument("--only", nargs="*", help="of the tasks that the seed picks, play just these ids")
    main(**vars(parser.parse_args()))
