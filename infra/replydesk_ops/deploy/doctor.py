"""Runs the checks of `replydesk doctor` on a stack or a folder. Each check function's name is shown to the user."""

from collections import Counter
from collections.abc import Callable, Iterator

from replydesk.domain.quantities import counted
from replydesk.domain.settings import Settings
from replydesk.tools.connectors.secrets import EnvironmentSecrets
from replydesk_admin.operate.dead_letters import list_dead_letters
from replydesk_ops.deploy import mail_checks, model_checks
from replydesk_ops.deploy.connector_checks import check_connectors, connectors
from replydesk_ops.deploy.database_checks import database
from replydesk_ops.deploy.findings import Finding, fail, ok, run_check, skip, warn
from replydesk_ops.deploy.model_checks import NO_JUDGE, embedder, exam, judge, model
from replydesk_ops.deploy.probe import probe
from replydesk_ops.deploy.release_checks import release_problems, require_same_version
from replydesk_ops.deploy.stack import Deployment

Check = Callable[[Deployment], Finding]


def run_checks(deployment: Deployment, *, with_probe: bool) -> Iterator[tuple[str, Finding]]:
    """Yield each check's name and finding."""
    mail: list[Check] = [
        mail_checks.identity,
        mail_checks.dkim,
        mail_checks.mx,
        mail_checks.sandbox,
        mail_checks.rule_set,
    ]
    stack: list[Check] = [release, model, judge, exam, embedder, connectors, database, dead_letters, alarms]
    for check in (*mail, *stack, *([probe] if with_probe else [])):
        yield check.__name__, run_check(check, deployment)


def run_local_checks(settings: Settings) -> Iterator[tuple[str, Finding]]:
    """Check the models and connectors that a knowledge folder names, with this computer's keys."""
    keyless = skip("None is set, so the keyless one is used.")
    checks: dict[str, Callable[[Settings], Finding]] = {
        "model": lambda it: model_checks.check_chat_model(it.model, None) if it.model else keyless,
        "judge": lambda it: (
            model_checks.check_judge(it.judge_model, None) if it.judge else NO_JUDGE if it.model else keyless
        ),
        "embedder": lambda it: model_checks.check_embedder(it.embedding, None) if it.embedding else keyless,
        "connectors": lambda it: (
            check_connectors(it, EnvironmentSecrets(), None) if it.connectors else skip("The folder names none.")
        ),
    }
    for name, check in checks.items():
        yield name, run_check(check, settings)


def release(deployment: Deployment) -> Finding:
    """Check that a release is live, that the stack can still run it, and that replies are not paused."""
    live = deployment.services.releases.live()
    if live is None:
        detail = f"Nothing is published, so all mail goes to {deployment.services.resources.fallback_inbox}."
        return fail(detail, f"Run `replydesk kb publish --stack {deployment.name}`.")
    require_same_version(deployment)
    if found := release_problems(live.settings, deployment):
        return fail(f"The stack can no longer run release {live.name}.", " ".join(found))
    detail = f"Release {live.name} is live, with {counted(live.manifest.documents, 'document')}."
    if deployment.services.flags.paused():
        return warn(f"{detail} Replies are paused.", f"Run `replydesk resume --stack {deployment.name}`.")
    return ok(detail)


def dead_letters(deployment: Deployment) -> Finding:
    """Check that the dead-letter queues are empty."""
    if waiting := Counter(message.queue for message in list_dead_letters(deployment.services)):
        counts = ", ".join(f"{count} at {name}" for name, count in waiting.items())
        return fail(f"Messages failed every attempt: {counts}.", f"See `replydesk dlq list --stack {deployment.name}`.")
    return ok("There are none.")


def alarms(deployment: Deployment) -> Finding:
    """Check that the alarm topic has a confirmed subscription. A pending subscription has no ARN yet."""
    sns = deployment.services.connect("sns")
    found = sns.list_subscriptions_by_topic(TopicArn=deployment.outputs["AlarmTopic"])["Subscriptions"]
    if any(each["SubscriptionArn"].startswith("arn:") for each in found):
        return ok("Alarms have a subscriber.")
    to = deployment.parameters["AlarmEmail"] or deployment.services.resources.fallback_inbox
    return warn("Nobody would hear of an alarm.", f"Follow the link that AWS Notifications mailed to {to}.")
