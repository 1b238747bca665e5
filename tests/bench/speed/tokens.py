"""What 1,000 emails cost with the default models, from the tokens of real prompts and answers.

    python -m tests.bench.speed.tokens [FOLDER...]

A FOLDER is a recording of a chat model at work: `requests/ID.json` holds each `chat/completions` body, and
`answers*.jsonl` a line for each, with its `id`, and its `text` or `calls` (`name`, `arguments`). With no folder, a
scripted model plays three scenes on the sample, so the prompts are real and the answers are as short as can be.

Claude's tokenizer is not public, so this counts with OpenAI's cl100k_base, which LlamaIndex ships. Claude counts more
tokens in the same text, and bills its thinking, so take the model's part as a floor. Pictures are not counted.
"""

import json
import re
import shutil
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from llama_index.core.utils import get_tokenizer

from replydesk.domain.context import Usage
from replydesk.domain.settings import Settings
from replydesk.llm import catalogue
from replydesk_ops import paths
from replydesk_ops.local.customer import message_id, write_email
from replydesk_ops.local.receiving import receive
from replydesk_ops.local.stack import open_stack
from tests.bench.speed import aws_cost
from tests.support.companies import json_lines
from tests.support.model_servers import OpenAIServer, call, reply, route, verdict
from tests.support.offline import stay_offline

SHORTEST_CACHED = 512
"""Tokens, for the default model."""
SAMPLE_CUSTOMER = "dana@customer.example"


class Exchange(NamedTuple):
    request: dict
    answer: dict

    @property
    def tools(self):
        return {each["name"]: each["description"] for each in self.schemas}

    @property
    def schemas(self):
        """The tools that were offered, or else the schema of the structured output."""
        tools = [tool["function"] for tool in self.request.get("tools", ())]
        return tools or [self.request["response_format"]["json_schema"]]

    @property
    def texts(self):
        """Of each message, the instructions first."""
        return [_words(message) for message in self.request["messages"]]


def _words(message):
    content = message.get("content") or ""
    text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    return text + "".join(
        each["function"]["name"] + each["function"]["arguments"] for each in message.get("tool_calls", ())
    )


def count(*texts):
    return sum(len(get_tokenizer()(text)) for text in texts)


def usage(exchanges, *, warm):
    """One email's calls in order, cached as `ConverseApi` asks. If `warm`, other mail just had its instructions."""
    seen = {}
    for each in exchanges:
        tools, (instructions, *rest) = json.dumps(each.request.get("tools") or each.schemas), each.texts
        stable, sent = count(tools, instructions), count(tools, instructions, *rest)
        marked = sent if len(each.tools) > 1 else stable
        read = seen.get(instructions, stable if warm else 0)
        read, marked = (tokens if tokens >= SHORTEST_CACHED else 0 for tokens in (read, marked))
        seen[instructions] = marked
        said = (it["name"] + json.dumps(it["arguments"], ensure_ascii=False) for it in each.answer.get("calls", ()))
        tokens = {"tokens_in": sent, "tokens_out": count(each.answer.get("text") or "", *said)}
        yield Usage(step="", model=catalogue.BEDROCK_CHAT, cache_read=read, cache_write=marked - read, **tokens)


def figures(exchanges):
    cold, warm = (list(usage(exchanges, warm=each)) for each in (False, True))
    uncached = [each.model_copy(update={"cache_read": 0, "cache_write": 0}) for each in cold]
    return {
        "calls": len(exchanges),
        "in": sum(each.tokens_in for each in warm),
        "cached": sum(each.cache_read for each in warm),
        "out": sum(each.tokens_out for each in warm),
        "$ no cache": 1000 * catalogue.cost(uncached, Settings()),
        "$ quiet": 1000 * catalogue.cost(cold, Settings()),
        "$ busy": 1000 * catalogue.cost(warm, Settings()),
        "$ AWS": 1000 * aws_cost.WAITING * len(exchanges),
    }


def answered(exchanges):
    """The drafter's and the judge's calls for each email that reached the judge, by what the email took."""
    emails, kinds = defaultdict(list), defaultdict(list)
    for each in sorted(exchanges, key=lambda each: len(each.texts)):
        if each.tools.keys() & {"submit_reply", "give_verdict"}:
            emails[re.search(r"\n</sources>\n(.*</unanswered>)", each.texts[1], re.DOTALL)[1]].append(each)
    for calls in emails.values():
        if any("give_verdict" in each.tools for each in calls):
            kinds[_kind(calls)].append(calls)
    return kinds


def _kind(calls):
    shown = "".join(text for each in calls for text in each.texts[1:])
    used = (each.tools.get(it["name"], "") for each in calls for it in each.answer.get("calls", ()))
    if any(description.startswith("Action:") for description in used):
        return "a proposal"
    if 'document="action:' in shown:
        return "the yes to it"
    return "with a look-up" if 'document="tool:' in shown else "a plain answer"


def report(title, exchanges):
    """Triage's prompt does not show which draft follows it, so each email gets the mean."""
    triage = _mean([figures([each]) for each in exchanges if "route_email" in each.tools])
    triage["$ AWS"] += 1000 * sum(aws_cost.per_email().values())
    kinds = answered(exchanges)
    rows = {
        f"{kind} ({len(kinds[kind])})": _sum(triage, _mean([*map(figures, kinds[kind])]))
        for kind in ("a plain answer", "with a look-up", "a proposal", "the yes to it")
        if kind in kinds
    }
    if {"a proposal", "the yes to it"} <= kinds.keys():
        rows["a confirmed action: both"] = _sum(*list(rows.values())[-2:])
    print(f"\n{title:<26}", *(f"{name:>10}" for name in (*triage, "$ in all")))
    for name, row in rows.items():
        cells = row | {"$ in all": row["$ busy"] + row["$ AWS"]}
        print(f"{name:<26}", *(f"{n:10.{2 if '$' in key else int(key == 'calls')}f}" for key, n in cells.items()))


def _mean(rows):
    return {name: mean(row[name] for row in rows) for name in rows[0]}


def _sum(*rows):
    return {name: sum(row[name] for row in rows) for name in rows[0]}


def recorded(folder):
    answers = {each["id"]: each for path in sorted(folder.glob("answers*.jsonl")) for each in json_lines(path)}
    requests = [path for path in sorted(folder.glob("requests/*.json")) if path.stem in answers]
    if not requests:
        sys.exit(f"{folder} has no requests/ID.json with an answer in answers*.jsonl.")
    return [Exchange(json.loads(path.read_bytes()), answers[path.stem]) for path in requests]


def citing(words, text):
    """A reply that cites the source which has those words."""
    return lambda request: reply(text, re.findall(r'<source id="(S\d+)"', request.text.rpartition(words)[0])[-1])


SCENES = {
    "How long does a refund take?": [citing("5 to 10 business", "Hello,\n\nA refund takes 5 to 10 business days.")],
    "Where is my refund for FW-1042?": [
        call("look_up_refunds", invoice="FW-1042"),
        citing("issued_on", "Hello,\n\nThe refund of $96.00 for FW-1042 was issued on 18 November."),
    ],
    "Please pause my subscription for 2 months.": [
        call("look_up_account"),
        call("pause_subscription", months=2),
        citing("You can pause", "Hello,\n\nWe can pause it. A paused workspace is read-only and costs nothing."),
    ],
    "Yes": [citing("is paused for", "Hello,\n\nYour subscription is paused for 2 months.")],
}


def scripted():
    exchanges = []

    def keeping(step):
        def answer(request):
            says = step(request) if callable(step) else step
            calls = [{"name": name, "arguments": arguments} for name, arguments in says.calls]
            exchanges.append(Exchange(request.body, {"calls": calls}))
            return says

        return answer

    with tempfile.TemporaryDirectory() as folder, OpenAIServer() as server, open_stack(Path(folder, "home")) as stack:
        kb = shutil.copytree(paths.bundled("kb"), Path(folder, "kb"))
        (kb / "replydesk.toml").write_text((kb / "replydesk.toml").read_text() + server.toml())
        address, cites = stack.publish_folder(kb).manifest.settings.address, []
        server.always("judge", keeping(verdict()))
        for text, steps in SCENES.items():
            is_yes = text == "Yes"
            server.script("triage", keeping(route("billing", language="en", questions=[text], confirms=is_yes)))
            server.script("draft", *map(keeping, steps))
            raw = write_email(SAMPLE_CUSTOMER, address, text, text, cites=cites if is_yes else [])
            [receipt], cites = receive(stack, [("", raw)]), [message_id(raw)]
            assert receipt["outcome"] == "replied", receipt
    return exchanges


def main(folders=()):
    print("Tokens are means for one email, and dollars are for 1,000. `quiet`: no other email came in the last five")
    print("minutes. `busy`: the instructions are in the cache, as `cached` and `in all` also assume.")
    for folder in folders:
        report(folder.name, recorded(folder))
    if not folders:
        report("the sample, scripted", scripted())


if __name__ == "__main__":
    stay_offline()
    main([*map(Path, sys.argv[1:])])
