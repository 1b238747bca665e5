"""Checks and activates the stack's SES receipt rule set.

A region has only one active rule set, so activating ours stops the mail that any other set was receiving.
"""

from collections.abc import Mapping
from typing import Any

from botocore.exceptions import ClientError

from replydesk.domain.errors import UserError
from replydesk_admin.operate.aws_errors import error_code
from replydesk_ops.deploy.mail_routes import domain_of
from replydesk_ops.deploy.stack import Deployment

Rule = Mapping[str, Any]


def stack_rule_set(deployment: Deployment) -> str:
    """Return the name of the rule set that holds this stack's receipt rule."""
    return deployment.parameters["ExistingRuleSet"] or deployment.name


def active_rule_set(deployment: Deployment) -> tuple[str | None, list[Rule]]:
    """Return the active rule set's name (None if no set is active) and its rules, in order."""
    try:
        found = deployment.services.connect("ses").describe_active_receipt_rule_set()
    except ClientError as error:
        if error_code(error) != "InvalidAction":
            raise
        raise UserError(
            f"SES does not receive mail in {deployment.region}. Deploy in a region that does, such as us-east-1 or "
            "eu-west-1."
        ) from error
    return found.get("Metadata", {}).get("Name"), found.get("Rules", [])


def require_no_other_active(deployment: Deployment, *, replace: bool) -> None:
    """Raise UserError if a different rule set is active, unless the user asked to `replace` it."""
    other, _ = active_rule_set(deployment)
    if other not in (None, stack_rule_set(deployment)) and not replace:
        raise UserError(
            f"The rule set {other!r} is active in {deployment.region}, and activating ours would stop its mail. "
            f"Deploy again with ExistingRuleSet={other} to join it, or add --replace-rule-set."
        )


def require_rule(deployment: Deployment) -> None:
    """Raise UserError if the stack's receipt rule does not exist."""
    try:
        deployment.services.connect("ses").describe_receipt_rule(
            RuleSetName=stack_rule_set(deployment), RuleName=deployment.name
        )
    except ClientError as error:
        if error_code(error) not in ("RuleDoesNotExist", "RuleSetDoesNotExist"):
            raise
        raise UserError(
            f"The rule set {stack_rule_set(deployment)!r} has no rule {deployment.name!r}. "
            "Let the deploy finish, or restore the rule if it was deleted."
        ) from error


def activate(deployment: Deployment) -> None:
    deployment.services.connect("ses").set_active_receipt_rule_set(RuleSetName=stack_rule_set(deployment))


def intercepts(rule: Rule, address: str) -> bool:
    """Return whether `rule` matches mail for `address` and stops later rules from seeing it."""
    domain = domain_of(address)
    named = [recipient.lower() for recipient in rule.get("Recipients", [])]
    matches = not named or any(
        each in (address, domain) or (each.startswith(".") and domain.endswith(each)) for each in named
    )
    stops = any("StopAction" in action or "BounceAction" in action for action in rule.get("Actions", []))
    return bool(rule.get("Enabled")) and matches and stops
