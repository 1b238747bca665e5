"""Prepares what `sam local invoke` needs to run one function: the stored state, the event and the environment."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from replydesk.domain.errors import UserError
from replydesk.domain.events import ReplyDrafted
from replydesk.domain.outcomes import Reason
from replydesk.domain.run import RunEntry
from replydesk.domain.settings import Settings
from replydesk.runtime.runner import advance
from replydesk_ops.local.lambdas import Batch
from replydesk_ops.local.stack import LocalStack

# On Linux, `--docker-network host` lets a container reach the host's loopback. Docker Desktop uses the name
# host.docker.internal instead.
ON_LINUX = sys.platform == "linux"


class Invocation(NamedTuple):
    function: str
    """The function's logical id in the template."""
    email_id: str
    event: Path
    env_vars: Path

    @property
    def command(self) -> list[str]:
        files = ["--event", str(self.event), "--env-vars", str(self.env_vars)]
        return ["sam", "local", "invoke", self.function, *files, *(["--docker-network", "host"] if ON_LINUX else [])]


def prepare_invocation(stack: LocalStack, name: str, raw: bytes, endpoint: str) -> Invocation:
    """Run an email through the pipeline until it reaches the function `name`, and write that function's event.

    The message is removed from the queue, so that nothing else processes it.
    """
    with stack.aws.lock():
        stack.lambdas.drain()
        email_id = stack.deliver(raw)
        batch = _run_until(stack, name, email_id)
        for record in batch["Records"]:
            stack.aws.sqs.delete(record["receiptHandle"])
    function = stack.lambdas.functions[name].logical_id
    reachable = endpoint if ON_LINUX else endpoint.replace("127.0.0.1", "host.docker.internal")
    variables = stack.template.variables() | {"REPLYDESK_AWS_ENDPOINT": reachable}
    # Leave the keys out, so that SAM takes them from the shell and they are never written to a file.
    del variables["OPENAI_API_KEY"], variables["REPLYDESK_JUDGE_API_KEY"]
    folder = stack.home / "events"
    event, env_vars = _write(folder / f"{name}.json", batch), _write(folder / "env.json", {"Parameters": variables})
    return Invocation(function, email_id, event, env_vars)


def missing_model_warnings(name: str, settings: Settings, endpoint: str) -> Iterator[str]:
    """Yield a warning if the function would need a keyless model, because the built zips do not include those."""
    if name in ("intake", "draft") and settings.model is None:
        yield f"The built {name} function needs a [model] in replydesk.toml. Ollama on this computer will do."
    if name == "retrieve" and settings.embedding is None:
        yield (
            "The built retrieve function needs an [embedding] in replydesk.toml. `serve` offers one: "
            f'provider = "openai", name = "all-MiniLM-L6-v2", base_url = "{endpoint}/v1".'
        )


def _run_until(stack: LocalStack, name: str, email_id: str) -> Batch:
    lambdas = stack.lambdas
    others = [other for other in lambdas.functions if other != name]
    while not (batch := lambdas.take(name)):
        if name == "escalate" and _cancel_reply(stack, email_id):
            continue
        if not any(lambdas.poll(other) for other in others) and not stack.aws.sqs.skip_ahead():
            run = stack.services.runs.get(email_id)
            outcome = f"{run.outcome} ({run.reason})" if run and run.outcome else "unfinished"
            raise UserError(f"The mail ended {outcome} and never reached {name}. Give a new one that goes that way.")
    return batch


def _cancel_reply(stack: LocalStack, email_id: str) -> bool:
    """Cancel the email's drafted reply as an operator could, and return whether there was one to cancel.

    An email that is about to be answered would otherwise never reach escalate.
    """
    run = stack.services.runs.get(email_id)
    if run is None or not isinstance(run.event, ReplyDrafted):
        return False
    entry = RunEntry(name="cancel", at=stack.services.now(), by="local event")
    # Delete send's message first. Otherwise send would queue the run's stored event for escalate a second time.
    for record in (stack.lambdas.take("send") or {"Records": []})["Records"]:
        stack.aws.sqs.delete(record["receiptHandle"])
    return advance(run, run.event.escalate(Reason.CANCELLED), entry, stack.services)


def _write(file: Path, content: object) -> Path:
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")
    return file
