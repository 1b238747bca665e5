"""Checks that a deployed stack can run a release, before the release goes live.

A release that the stack cannot run would hand every email over to staff, or send it nowhere.
"""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from importlib.metadata import version

from replydesk.domain.addresses import is_listed
from replydesk.domain.errors import UserError
from replydesk.domain.hosts import is_public_https
from replydesk.domain.settings import MAX_STACK_DEADLINE, MAX_STACK_TIMEOUT, Provider, SeparateJudge, Settings
from replydesk.llm.catalogue import chat_model_name, embedding_model_name
from replydesk_ops.deploy.stack import Deployment


def require_runnable(settings: Settings, deployment: Deployment, what: str) -> None:
    """Raise UserError if the stack cannot run these settings. `what` names their file or release in the message."""
    if problems := release_problems(settings, deployment):
        raise UserError(f"Stack {deployment.name} cannot run {what}. {' '.join(problems)}")


def require_same_version(deployment: Deployment) -> None:
    """Raise UserError unless this command and the stack are the same version of replydesk.

    The functions reject settings that they do not know, so a release must be built by the version that will read it.
    """
    deployed, installed = deployment.outputs.get("Version"), version("replydesk")
    if deployed != installed:
        raise UserError(
            f"Stack {deployment.name} runs replydesk {deployed}, and this command is {installed}. "
            "Run `replydesk deploy` from this version, or install the stack's."
        )


def release_problems(settings: Settings, deployment: Deployment) -> list[str]:
    """Return every reason why the stack cannot run these settings, with remedies, so one edit can fix them all."""
    return [
        *_address_problems(settings, deployment),
        *_department_problems(settings),
        *_provider_problems("model", settings.model, deployment),
        *(_provider_problems("judge", settings.judge_model, deployment) if settings.judge else ()),
        *_provider_problems("embedding", settings.embedding, deployment),
        *_deadline_problems(settings),
        *_connector_problems(settings, deployment),
    ]


def _address_problems(settings: Settings, deployment: Deployment) -> Iterator[str]:
    resources = deployment.services.resources
    if settings.address != resources.address:
        yield f'It sends only as {resources.address}: set address = "{resources.address}".'
    if missing := [alias for alias in settings.aliases if alias not in (resources.address, *deployment.aliases)]:
        wanted = ",".join([*deployment.aliases, *missing])
        yield f"It may not receive or send as {', '.join(missing)}: deploy with Aliases={wanted}, then run `setup`."
    inbound_addresses = (resources.address, deployment.receives_at, *deployment.aliases, *settings.relays)
    inboxes = {resources.fallback_inbox, settings.digest.to, *(each.inbox for each in settings.departments.values())}
    for inbox in sorted(filter(None, inboxes)):
        if is_listed(inbox, inbound_addresses):
            yield f"Mail to the staff inbox {inbox} would come back in: give staff a mailbox of their own."


def _department_problems(settings: Settings) -> Iterator[str]:
    """Require an explicit inbox and mode for each department, although the local stack has defaults for both.

    A wrong default inbox would lose mail, and a wrong default mode could send replies to customers.
    """
    if names := [name for name, department in settings.departments.items() if not department.inbox]:
        yield f"State an inbox for each department: {', '.join(names)}."
    if names := [name for name, department in settings.departments.items() if not department.mode]:
        yield f'State a mode ("suggest", "review" or "auto") for each department: {", ".join(names)}.'


def _provider_problems(table: str, provider: Provider | None, deployment: Deployment) -> Iterator[str]:
    if provider is None:
        yield f'The keyless {table} runs only locally: add [{table}] with provider = "bedrock".'
        return
    keys = ("JudgeApiKeySecret",) if isinstance(provider, SeparateJudge) else ("ApiKeySecret", "ApiKeyParameter")
    if provider.provider == "bedrock":
        yield from _bedrock_problems(table, provider, deployment)
    elif not (provider.base_url or any(map(deployment.parameters.get, keys))):
        yield f"[{table}] needs an API key: deploy with {' or '.join(keys)}."
    if provider.base_url and not deployment.emulated and not is_public_https(provider.base_url):
        yield f"Lambda cannot safely reach {table}.base_url: give a public https:// address."
    elif (seconds := provider.timeout) > MAX_STACK_TIMEOUT:
        yield f"Lambda cannot wait {seconds:g} s for one call: set {table}.timeout to {MAX_STACK_TIMEOUT} or less."


def _deadline_problems(settings: Settings) -> Iterator[str]:
    if (seconds := settings.drafting.deadline or 0) > MAX_STACK_DEADLINE:
        yield f"Lambda cannot wait {seconds:g} s for a draft: set drafting.deadline to {MAX_STACK_DEADLINE} or less."


def _connector_problems(settings: Settings, deployment: Deployment) -> Iterator[str]:
    for name, table in ({} if deployment.emulated else settings.connectors).items():
        if table.why_not_on_a_stack:
            yield f"[connectors.{name}] {table.why_not_on_a_stack}"


def _bedrock_problems(table: str, provider: Provider, deployment: Deployment) -> Iterator[str]:
    """Check the model against the template's IAM policies, which also allow a chat model's inference profiles."""
    if table == "embedding":
        parameter, name = "EmbeddingModel", embedding_model_name(provider)
        patterns = [deployment.parameters[parameter]]
    else:
        parameter, name = "JudgeModel" if table == "judge" else "ChatModel", chat_model_name(provider)
        allowed = (deployment.parameters.get(each, "none") for each in (parameter, "ChatModel"))
        patterns = [pattern for each in allowed for pattern in (each, f"*.{each}")]
    if name.startswith("arn:") or not any(fnmatchcase(name, pattern) for pattern in patterns):
        yield f"Its {parameter} is {patterns[0]}, so it may not call {name}: change {table}.name, or deploy again."
