"""Plays a bank's customers who must choose among its products, with a chat model as agent, customer and grader.

    python -m tests.bench.banking DATA RESULTS --url http://127.0.0.1:8040/v1

DATA holds documents.jsonl and tasks.jsonl. A task is right if the customer ends by naming exactly the labelled
products. The cap stays at three replies. Each finished task is saved in RESULTS and is not played again.
"""

import argparse
import gc
import json
import re
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from replydesk_ops import paths
from replydesk_ops.local.stack import open_stack
from tests.bench.banking.bank import write_bank
from tests.bench.banking.playing import clock, play
from tests.support.companies import json_lines
from tests.support.offline import stay_offline


def product(name):
    """A product's name as the labels and customers agree on it: "Sky Blue" is the "Sky Blue Account (checking)"."""
    return re.sub(r"\(.*?\)|\b(account|card|checking|savings)\b|\W", "", name.casefold())


def report(tasks, results):
    totals = Counter()
    for task in (task for task in tasks if (results / f"{task['id']}.json").exists()):
        played = json.loads((results / f"{task['id']}.json").read_text())
        is_right = set(map(product, played["chosen"])) == set(map(product, task["chooses"]))
        usage = [each for email in played["emails"] for each in email["usage"]]
        totals.update(
            {
                "played": 1,
                "led to the right choice": is_right,
                "with a false statement": not played["nothing_false"],
                "handed over": any(email["outcome"] == "escalated" for email in played["emails"]),
                "emails": len(played["emails"]),
                "tokens": sum(each["tokens_in"] + each["tokens_out"] for each in usage),
            }
        )
        if not is_right:
            print(f"{task['id']}: chose {played['chosen']}, and not {task['chooses']}")
        if not played["nothing_false"]:
            print(f"{task['id']}: {played['problem']}")
    print(f"Of {len(tasks)} tasks:", *(f"  {name}: {total}" for name, total in totals.items()), sep="\n")


def main(data, results, url, model, jobs, only):
    documents, tasks = json_lines(data / "documents.jsonl"), json_lines(data / "tasks.jsonl")
    results = results.absolute()
    if not (results / "kb").exists():
        write_bank(documents, tasks, results / "kb", url, model)
        with open_stack(results / "home", clock()) as stack:
            stack.publish_folder(results / "kb", paths.home() / "embeddings")
    tasks = [task for task in tasks if only is None or task["id"] in only]
    with ProcessPoolExecutor(jobs, get_context("spawn")) as pool:
        unplayed = (task for task in tasks if not (results / f"{task['id']}.json").exists())
        list(pool.map(partial(play, documents=documents, results=results), unplayed))
    report(tasks, results)


if __name__ == "__main__":
    stay_offline()
    gc.set_threshold(50_000)
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--url", required=True, help="an OpenAI-compatible server")
    parser.add_argument("--model", default="default")
    parser.add_argument("--jobs", type=int, default=1, help="how many tasks to play at once")
    parser.add_argument("--only", nargs="*", help="play just these ids")
    main(**vars(parser.parse_args()))
