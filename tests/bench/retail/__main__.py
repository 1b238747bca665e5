"""Plays a shop's requests by email, with a chat model as the agent and as each customer.

    python -m tests.bench.retail DATA RESULTS --url http://127.0.0.1:8040/v1

DATA holds policy.md, db.json and tasks.jsonl. Every action needs the customer's approval, as the policy asks, and
the cap stays at three replies. Each finished conversation is kept in RESULTS and is not played again, so a run
that a model's failure cut short can be carried on.
"""

import argparse
import json
import random
import shutil
import tempfile
from collections import Counter
from pathlib import Path

from replydesk.domain.errors import Fault
from replydesk_ops import paths
from replydesk_ops.local import receiving
from replydesk_ops.local.customer import message_id, write_email
from replydesk_ops.local.stack import open_stack
from tests.bench.retail import actions
from tests.bench.retail.customer import next_email
from tests.support.desks import json_lines
from tests.support.offline import stay_offline

ADDRESS = "help@shop.example"
MOST_EMAILS = 6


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


def play(task, stack):
    """The conversation and its receipts, or None if the model failed."""
    conversation, receipts, cites = [], [], []
    model = stack.desk.live_settings().model
    while len(receipts) < MOST_EMAILS and (not receipts or receipts[-1]["outcome"] == "replied"):
        try:
            text = next_email(model, task, conversation)
        except Fault:
            return None
        if not text:
            break
        raw = write_email(task["from"], ADDRESS, "Re: My order" if cites else "My order", text, cites=cites)
        [receipt] = receiving.receive(stack, [(task["id"], raw)])
        if receipt["reason"] == "model_error":
            return None
        receipts.append(receipt)
        conversation += [("you", text), *([("the shop", receipt["reply"])] if receipt["reply"] else [])]
        cites = [message_id(Path(sent["path"]).read_bytes()) for sent in receipt["sent"] if sent["kind"] == "reply"]
    return conversation, receipts


def comparable(call):
    """The order of items, and how an address is typed, make no difference. The user is bound, not an argument."""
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
        return "settled right"
    return "handed over" if handed_over else "left unsettled"


def main(data, results, url, model, seed, count, only):
    tasks = random.Random(seed).sample(json_lines(data / "tasks.jsonl"), count)
    tasks = [task for task in tasks if not only or task["id"] in only]
    results.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        write_shop(data, work / "kb", url, model)
        with open_stack(work / "home") as stack:
            stack.follow(work / "kb", paths.home() / "embeddings")
        for task in (task for task in tasks if not (results / f"{task['id']}.json").exists()):
            # Tasks share customers, so each starts from the shop as it was, and with no earlier thread.
            shutil.copyfile(data / "db.json", work / "kb/_shop.json")
            with open_stack(shutil.copytree(work / "home", work / f"home-{task['id']}")) as stack:
                played = play(task, stack)
            if played:
                result = {"grade": grade(task, *played), "conversation": played[0], "receipts": played[1]}
                (results / f"{task['id']}.json").write_text(json.dumps(result, indent=1, default=str))
    files = (results / f"{task['id']}.json" for task in tasks)
    grades = Counter(json.loads(file.read_text())["grade"] if file.exists() else "not finished" for file in files)
    for name in ("settled right", "handed over", "left unsettled", "wrong action", "not finished"):
        print(f"{name}: {grades[name]} of {len(tasks)}")


if __name__ == "__main__":
    stay_offline()
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--url", required=True, help="an OpenAI-compatible server")
    parser.add_argument("--model", default="default")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=30)
    parser.add_argument("--only", nargs="*", help="of the tasks that the seed picks, play just these ids")
    main(**vars(parser.parse_args()))
