"""The checks that `replydesk deploy` makes before it changes anything. Each function's name is shown to the user.

A failure stops the deploy. A warning does not, and is repeated at the end.
"""

from collections.abc import Callable, Iterator

from botocore.exceptions import ClientError

from replydesk.agent.drafting.company_tools import load_tools
from replydesk.domain.settings import Provider, Settings
from replydesk.llm.catalogue import chat_model_name, without_profile
from replydesk.tools.functions import Functions
from replydesk_admin.ingest.folder_input import describe_company
from replydesk_admin.ingest.settings_file import load_settings
from replydesk_admin.operate.aws_errors import ADMINISTRATOR, error_code
from replydesk_ops.deploy import domains, mail_checks, mail_routes, model_checks, rule_sets, sam
from replydesk_ops.deploy.findings import Finding, fail, ok, run_check, warn
from replydesk_ops.deploy.mail_routes import domain_of
from replydesk_ops.deploy.plan import DeployPlan
from replydesk_ops.deploy.release_checks import release_problems
from replydesk_ops.deploy.stack import Deployment
from replydesk_ops.local.template import load_template

_SAMPLE_COMPANY = "Fernway"
_CONCURRENCY_QUOTA = "L-B99A9384"
# For the console, the projector and scheduled work, which have no limit of their own.
_SPARE_CONCURRENCY = 10


def run_preflight(plan: DeployPlan) -> Iterator[tuple[str, Finding]]:
    """Yield each check's name and finding.

    A stack that is in use gets only the checks that the update itself depends on, so that an outage of its model or of
    DNS cannot hold up a fix. `doctor`'s checks follow the deploy.
    """
    checks: list[Callable[[DeployPlan], Finding]] = [programs, folder, region, lambda_quota]
    if plan.first_release:
        checks += [model, *([judge] if plan.first_release.settings.judge else []), embedder, sandbox, rule_set, mx]
    for check in checks:
        yield check.__name__, run_check(check, plan, ADMINISTRATOR)


def programs(plan: DeployPlan) -> Finding:
    if missing := sam.missing_programs():
        remedy = "Install each, as `What you need` in docs/deploying.md says."
        return fail(f"Building needs these on PATH: {', '.join(missing)}.", remedy)
    return ok(f"Found {', '.join(sam.PROGRAMS)}.")


def folder(plan: DeployPlan) -> Finding:
    """Check that the folder is this stack's, that its code loads, and that the stack can run a first release of it."""
    settings, parameters = _settings(plan), plan.target.parameters
    addresses = {parameters["Address"], (plan.existing.parameters if plan.existing else parameters)["Address"]}
    if settings.address not in addresses:
        return fail(
            f"{plan.folder} is for {describe_company(settings)}, and the stack answers {parameters['Address']}.",
            "Name the stack's own folder with --kb, since its tools.py and actions.py replace the deployed ones.",
        )
    functions = Functions.of(plan.folder / "tools.py", settings)
    load_tools(functions)
    functions.actions()
    if plan.first_release and (problems := release_problems(settings, plan.target)):
        remedy = f"{' '.join(problems)} To set a parameter, add --parameter NAME=VALUE."
        return fail(f"The stack could not run {plan.folder}.", remedy)
    samples = [file.label for file in functions.files if file.is_unchanged_sample]
    if settings.company == _SAMPLE_COMPANY:
        samples.insert(0, "company name")
    if samples:
        remedy = "Before customers get replies, put in your own or delete the files. Then deploy and `kb publish`."
        return warn(f"{plan.folder} still has the sample's {', '.join(samples)}.", remedy)
    return ok(f"{plan.folder} is for {describe_company(settings)}.")


def region(plan: DeployPlan) -> Finding:
    """Check that the region receives mail, and has Aurora DSQL if the stack needs it."""
    target = plan.target
    rule_sets.active_rule_set(target)
    if target.parameters["DatabaseUrlSecret"]:
        return ok(f"SES receives mail in {target.region}.")
    try:
        target.services.connect("cloudformation").describe_type(Type="RESOURCE", TypeName="AWS::DSQL::Cluster")
    except ClientError as error:
        if error_code(error) != "TypeNotFoundException":
            raise
        remedy = "Choose another region, or use your own PostgreSQL with --parameter DatabaseUrlSecret=NAME."
        return fail(f"{target.region} has no Aurora DSQL, which search and reports use.", remedy)
    return ok(f"SES receives mail in {target.region}, and Aurora DSQL is there.")


def lambda_quota(plan: DeployPlan) -> Finding:
    """Check that all the functions can run at once. A throttled call uses up one of a message's attempts."""
    needed = _SPARE_CONCURRENCY
    for function in load_template().of_type("AWS::Serverless::Function").values():
        for event in function.get("Events", {}).values():
            limit = event["Properties"].get("ScalingConfig", {}).get("MaximumConcurrency", 0)
            needed += int(plan.target.parameters[limit["Ref"]] if isinstance(limit, dict) else limit)
    limits = plan.target.services.connect("lambda").get_account_settings()["AccountLimit"]
    detail = f"Lambda may run {limits['UnreservedConcurrentExecutions']} functions at once, and we use about {needed}."
    if limits["UnreservedConcurrentExecutions"] >= needed:
        return ok(detail)
    wanted = max(1000, limits["ConcurrentExecutions"] + needed)
    return warn(
        detail,
        "A burst of mail would be delayed, and the console would fail meanwhile. Ask for more: `aws service-quotas "
        f"request-service-quota-increase --service-code lambda --quota-code {_CONCURRENCY_QUOTA} "
        f"--desired-value {wanted}`.",
    )


def model(plan: DeployPlan) -> Finding:
    return _check_model(model_checks.check_chat_model, _settings(plan).model, plan)


def judge(plan: DeployPlan) -> Finding:
    return _check_model(model_checks.check_judge, _settings(plan).judge_model, plan)


def embedder(plan: DeployPlan) -> Finding:
    provider = _settings(plan).embedding
    assert provider, "A first release always names an embedder."
    return model_checks.check_embedder(provider, plan.target)


def _check_model(
    check: Callable[[Provider, Deployment], Finding], provider: Provider | None, plan: DeployPlan
) -> Finding:
    """Call the model. A first call to one of Anthropic's on Bedrock can succeed before access has been granted."""
    assert provider, "A first release always names a chat model."
    finding = check(provider, plan.target)
    if finding.status != "ok" or provider.provider != "bedrock":
        return finding
    if not (name := without_profile(chat_model_name(provider))).startswith("anthropic."):
        return finding
    try:
        access = plan.target.services.connect("bedrock").get_foundation_model_availability(modelId=name)
        status = access["agreementAvailability"]["status"]
    except ClientError as error:
        status = f"unknown ({error_code(error)})"
    if status == "AVAILABLE":
        return finding
    return warn(
        f"{name} answers, but the account's agreement to use it is {status}.",
        "Without one, calls start to fail after 15 minutes. Submit Anthropic's use-case form in Bedrock's model "
        "catalog, if nobody has.",
    )


def sandbox(plan: DeployPlan) -> Finding:
    """Only warn, because AWS can review a request for production access while the stack is being set up."""
    finding = mail_checks.sandbox(plan.target)
    return finding._replace(status="warn") if finding.status == "fail" else finding


def rule_set(plan: DeployPlan) -> Finding:
    """Check that activating our rule set would not stop the mail of another."""
    active, _ = rule_sets.active_rule_set(plan.target)
    if active is None:
        return ok("No other rule set receives mail in this region.")
    if active != rule_sets.stack_rule_set(plan.target):
        detail = f"The rule set {active!r} is active, and activating ours would stop its mail."
        return fail(detail, f"Join it, with --parameter ExistingRuleSet={active}.")
    return ok(f"Our rule goes first in the active rule set, {active!r}, and its other rules still run.")


def mx(plan: DeployPlan) -> Finding:
    """Say where the mail goes today, and check that SES is to receive at a domain that has no mailboxes elsewhere."""
    target, domain = plan.target, domain_of(plan.target.parameters["Address"])
    if domains.other_mail_hosts(target.receives_at, target):
        return mail_checks.mx(target)
    hosts = ", ".join(sorted(mail_routes.mail_hosts(domain)))
    today = f"Mail for {domain} goes to {hosts}." if hosts else f"{domain} has no MX record."
    if target.parameters["ForwardedTo"]:
        return ok(f"{today} Its mailboxes stay as they are, and you will forward to {target.receives_at}.")
    return ok(f"{today} SES will receive its mail.")


def _settings(plan: DeployPlan) -> Settings:
    return plan.first_release.settings if plan.first_release else load_settings(plan.folder)
