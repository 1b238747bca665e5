"""Decides what `replydesk deploy` will do. Making a plan reads from AWS, DNS and the folder, and changes nothing."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from replydesk.domain.addresses import Address
from replydesk.domain.errors import UserError, did_you_mean
from replydesk.domain.settings import Provider, Settings
from replydesk.llm.catalogue import chat_model_name, embedding_model_name, without_profile
from replydesk.runtime.services import Services
from replydesk.runtime.wiring import Connect, Resources
from replydesk_admin.ingest.layout import SETTINGS_FILE
from replydesk_admin.ingest.settings_file import load_settings
from replydesk_admin.operate.access import list_users
from replydesk_ops import paths
from replydesk_ops.deploy import mail_routes, rule_sets, sam, stack_states
from replydesk_ops.deploy.first_settings import EditedSettings, edit_for_first_release, own_address
from replydesk_ops.deploy.mail_routes import domain_of
from replydesk_ops.deploy.stack import Deployment, StackDescription, deployment_of, is_emulated
from replydesk_ops.local.template import load_template

Ask = Callable[[str, str, str | None], str]
"""Given an option's name, a question and a suggested answer, returns the user's answer."""


class DeployOptions(NamedTuple):
    folder: Path
    stack: str | None
    address: str | None
    inbox: str | None
    admin: str | None
    parameters: Mapping[str, str]


@dataclass(frozen=True)
class DeployPlan:
    target: Deployment
    """The stack as it will be. It has parameters and AWS clients, but no table, bucket or queues."""
    folder: Path
    overrides: Mapping[str, str]
    """The parameters to give SAM. The others keep their value, or on a new stack get their default."""
    existing: StackDescription | None
    """The stack to update."""
    failed: StackDescription | None
    """A stack whose first deploy failed, which has to be removed first."""
    first_release: EditedSettings | None
    """None if a release is live already. The folder is then neither edited nor published."""
    admin: str | None

    def in_words(self) -> Iterator[str]:
        name, parameters = self.target.name, self.target.parameters
        if self.first_release and self.first_release.edits:
            yield "\n".join([f"Edit {self.folder / SETTINGS_FILE}:", *self.first_release.edits])
        code = [file.name for file in sam.company_code(self.folder)]
        yield f"Build the functions, with {' and '.join(code) or 'no tools.py or actions.py'} from {self.folder}."
        if self.failed:
            yield f"Remove the stack {name}, whose first deploy failed. A bucket that holds anything is kept."
        if self.existing and self.existing.status == stack_states.STUCK_ROLLBACK:
            yield "Finish rolling back the last update, which failed."
        values = [f"{key}={value}" for key, value in self.overrides.items()]
        if self.existing:
            before, after = self.existing.outputs.get("Version"), version("replydesk")
            versions = f" from {before} to {after}" if before != after else ""
            kept = ", and change only these parameters:" if values else ", and keep its parameters."
            yield "\n".join([f"Update the stack {name}{versions}{kept}", *values])
            if "UserPool" in self.existing.outputs and parameters["Console"] != "cognito":
                yield "Delete the Cognito user pool, with everyone's password."
        else:
            yield "\n".join([f"Create the stack {name} in {self.target.region}, with its IAM roles:", *values])
        if self.admin:
            yield f"Make {self.admin} an admin of the console."
        if self.first_release:
            yield "Publish the folder in suggest mode: staff get each email with a draft, and answer it themselves."
            yield f"Register the domain with SES, and accept mail for {self.target.receives_at}."
        else:
            yield "Keep the live release: its modes, settings and documents."
            yield "Register any new domain with SES, and activate the receipt rule set if none is active."


def make_plan(options: DeployOptions, connect: Connect, ask: Ask) -> DeployPlan:
    given = _given_parameters(options)
    admin = options.admin and _checked_address(options.admin)
    name = _checked_stack_name(options.stack or stack_states.only_stack_name(connect))
    settings = load_settings(options.folder)
    found = stack_states.settled_stack(name, connect)
    failed = found if found and stack_states.is_failed_create(found, connect) else None
    existing = None if failed else found
    if existing:
        _require_updatable(existing, options.address and given["Address"])
        overrides = {key: value for key, value in given.items() if existing.parameters.get(key) != value}
        is_published, has_admin = _has_release_and_admin(existing, connect)
    else:
        overrides = {"Console": "cognito"} | _parameters_of_failed_deploy(failed, given) | given
        overrides |= _ask_for_addresses(overrides, settings, ask)
        is_published = has_admin = False
    parameters = _defaults() | dict(existing.parameters if existing else {}) | overrides

    if parameters["Console"] == "oidc" and not (parameters["OidcIssuer"] and parameters["OidcClientId"]):
        raise UserError("Console=oidc needs OidcIssuer and OidcClientId. Give each with --parameter.")
    if parameters["Console"] == "none" and admin:
        raise UserError(f"Stack {name} has no console for --admin to sign in to. Add --parameter Console=cognito.")
    if parameters["Console"] != "none" and not (admin or is_published or has_admin):
        admin = _checked_address(ask("--admin", "The email address of the console's first admin", None))

    target, first_release = _planned_stack(name, parameters, connect), None
    if not is_published:
        first_release = edit_for_first_release(
            options.folder, parameters["Address"], parameters["FallbackInbox"], admin
        )
        if not existing:
            chosen = _chosen_parameters(target, first_release.settings, admin, given) | given
            overrides = {key: value for key, value in (overrides | chosen).items() if value != _defaults()[key]}
            target = replace(target, parameters=_defaults() | overrides)
    return DeployPlan(target, options.folder, overrides, existing, failed, first_release, admin)


def _given_parameters(options: DeployOptions) -> dict[str, str]:
    """Return the parameters on the command line. Check them now, and not only after minutes of building."""
    named = {"Address": options.address, "FallbackInbox": options.inbox}
    given = dict(options.parameters) | {key: _checked_address(value) for key, value in named.items() if value}
    declared = load_template().document["Parameters"]
    for key, value in given.items():
        if key not in declared:
            raise UserError(f"The template has no parameter {key!r}. {did_you_mean(key, declared)}")
        rules = declared[key]
        if (allowed := [str(each) for each in rules.get("AllowedValues", ())]) and value not in allowed:
            raise UserError(f"{key} cannot be {value!r}. Choose from: {', '.join(allowed)}.")
        if "AllowedPattern" in rules and not re.fullmatch(rules["AllowedPattern"], value):
            raise UserError(f"{key} cannot be {value!r}. It {rules['ConstraintDescription']}.")
        if "MinValue" in rules:
            least, most = rules["MinValue"], rules.get("MaxValue")
            if not (re.fullmatch("[0-9]{1,9}", value) and least <= int(value) <= (most or int(value))):
                limits = f"from {least} to {most}" if most else f"of at least {least}"
                raise UserError(f"{key} cannot be {value!r}. Make it a whole number {limits}.")
    return given


def _checked_address(text: str) -> str:
    try:
        return TypeAdapter[str](Address).validate_python(text)
    except ValidationError:
        raise UserError(f"{text!r} is not an address. Write it like help@acme.example.") from None


def _checked_stack_name(name: str) -> str:
    # The stack's name is also that of its SES rule and configuration set, which allow 64 characters.
    if not re.fullmatch("[A-Za-z]([A-Za-z0-9-]{0,62}[A-Za-z0-9])?", name):
        raise UserError(f"{name!r} cannot name a stack. Use up to 64 letters, digits and hyphens, as in acme-support.")
    return name


def _require_updatable(stack: StackDescription, address: str | None) -> None:
    def numbers(text: str) -> list[int]:
        return [int(each) for each in re.findall("[0-9]+", text)[:3]]

    if numbers(deployed := stack.outputs.get("Version", "")) > numbers(installed := version("replydesk")):
        raise UserError(
            f"Stack {stack.name} runs replydesk {deployed}, and this command is {installed}, which cannot read what a "
            "newer version stored. Upgrade replydesk first."
        )
    if address and address != stack.parameters["Address"]:
        raise UserError(
            f"Stack {stack.name} answers {stack.parameters['Address']}. For a second mailbox, give --stack a new name. "
            f"To move this one, use --parameter Address={address}."
        )


def _has_release_and_admin(stack: StackDescription, connect: Connect) -> tuple[bool, bool]:
    """Return whether the stack has a live release, and whether it has an admin."""
    try:
        services = deployment_of(stack, connect).services
    except UserError:
        # An early version's stack lacks the outputs that we need to read its table. Assume that it is in use.
        return True, True
    return bool(services.flags.live_release()), any(user.role == "admin" for user in list_users(services))


def _defaults() -> dict[str, str]:
    return {key: str(rules.get("Default", "")) for key, rules in load_template().document["Parameters"].items()}


def _parameters_of_failed_deploy(failed: StackDescription | None, given: Mapping[str, str]) -> dict[str, str]:
    """Return the parameters that a failed first deploy of the same address was given."""
    if failed is None or given.get("Address") not in (None, failed.parameters["Address"]):
        return {}
    defaults = _defaults()
    return {key: value for key, value in failed.parameters.items() if value != defaults.get(key, value)}


def _ask_for_addresses(known: Mapping[str, str], settings: Settings, ask: Ask) -> dict[str, str]:
    inbox = settings.departments[settings.default_department].inbox
    questions = {
        "Address": ("--address", "The address that customers write to", own_address(settings.address)),
        "FallbackInbox": ("--inbox", "A staff mailbox, for the mail that needs a person", own_address(inbox)),
    }
    return {key: _checked_address(ask(*question)) for key, question in questions.items() if key not in known}


def _planned_stack(name: str, parameters: Mapping[str, str], connect: Connect) -> Deployment:
    resources = Resources("", "", {}, "", name, parameters["Address"], parameters["FallbackInbox"])
    services = Services(resources, connect, cache=paths.home() / "releases")
    return Deployment(name, connect("cloudformation").meta.region_name, parameters, {}, services, is_emulated(connect))


def _chosen_parameters(
    target: Deployment, settings: Settings, admin: str | None, given: Mapping[str, str]
) -> dict[str, str]:
    """Return the parameters of a new stack that follow from the settings, the region's rule sets and DNS."""

    def bedrock_id(provider: Provider | None, name: Callable[[Provider], str]) -> str:
        return without_profile(name(provider)) if provider and provider.provider == "bedrock" else "none"

    chosen = {
        "Aliases": ",".join(settings.addresses[1:]),
        "ChatModel": bedrock_id(settings.model, chat_model_name),
        "JudgeModel": bedrock_id(settings.judge, chat_model_name),
        "EmbeddingModel": bedrock_id(settings.embedding, embedding_model_name),
        "ExistingRuleSet": rule_sets.active_rule_set(target)[0] or "",
    }
    if "ForwardedTo" not in given and not target.parameters["ForwardedTo"]:
        staff = [target.parameters["FallbackInbox"], *map(settings.inbox, settings.departments), admin or ""]
        if _has_mailboxes(domain_of(settings.address), staff, target.region):
            chosen["ForwardedTo"] = mail_routes.forwarding_address(settings.address, target.region)
    return chosen


def _has_mailboxes(domain: str, staff: list[str], region: str) -> bool:
    """Return whether the domain has mailboxes outside SES.

    Without an MX record its mail goes to its A record, so a staff address at the domain also proves that it has.
    """
    if hosts := mail_routes.mail_hosts(domain):
        return hosts != {mail_routes.ses_host(region)}
    return domain in map(domain_of, staff)
