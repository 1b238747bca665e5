"""Finds a deployed stack by name, and connects to its resources with the operator's own AWS credentials."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self

from botocore.exceptions import ClientError

from replydesk.domain.errors import UserError
from replydesk.domain.hosts import is_loopback
from replydesk.runtime import telemetry
from replydesk.runtime.services import Services
from replydesk.runtime.wiring import Connect, Resources, connect_from_environment
from replydesk.tools.connectors.secrets import StoredSecrets
from replydesk_admin.operate.aws_errors import OPERATOR, error_code, explaining_aws_errors
from replydesk_ops import paths


class StackDescription(NamedTuple):
    """What CloudFormation says of a stack, in any state."""

    name: str
    id: str
    status: str
    parameters: Mapping[str, str]
    outputs: Mapping[str, str]
    tags: Mapping[str, str]

    @classmethod
    def of(cls, found: Mapping[str, Any]) -> Self:
        parameters = {each["ParameterKey"]: each.get("ParameterValue", "") for each in found.get("Parameters", [])}
        outputs = {each["OutputKey"]: each["OutputValue"] for each in found.get("Outputs", [])}
        tags = {each["Key"]: each["Value"] for each in found.get("Tags", [])}
        return cls(found["StackName"], found["StackId"], found["StackStatus"], parameters, outputs, tags)


@dataclass(frozen=True)
class Deployment:
    """A deployed CloudFormation stack, with the services that are connected to its resources."""

    name: str
    region: str
    parameters: Mapping[str, str]
    outputs: Mapping[str, str]
    services: Services
    emulated: bool = False
    """True if the AWS endpoint is on this computer. The functions can then reach a model on this computer too."""

    @property
    def receives_at(self) -> str:
        """The address at which SES receives mail. It differs from the support address if a provider forwards to it."""
        return self.parameters["ForwardedTo"] or self.services.resources.address

    @property
    def aliases(self) -> list[str]:
        return [alias for alias in (self.parameters.get("Aliases") or "").split(",") if alias]

    @property
    def key_variables(self) -> dict[str, str]:
        """The environment variables that tell the functions where their API keys are. Empty if there are none."""
        names = ("ApiKeySecret", "ApiKeyParameter", "JudgeApiKeySecret")
        return {_variable_name(name): self.parameters[name] for name in names if self.parameters.get(name)}

    @contextmanager
    def api_key(self) -> Iterator[None]:
        """Make model calls inside this block use the stack's API keys.

        A wrong key then fails in the operator's command, and not later on a customer's email.
        """
        before = dict(os.environ)
        os.environ.update(self.key_variables)
        try:
            yield
        finally:
            for name in self.key_variables:
                del os.environ[name]
            os.environ.update(before)


@contextmanager
def open_deployed(name: str) -> Iterator[Services]:
    """Like `open_deployment`, but yield only the stack's services."""
    with open_deployment(name) as deployment:
        yield deployment.services


@contextmanager
def open_deployment(name: str, role: str = OPERATOR) -> Iterator[Deployment]:
    """Yield the stack called `name`. An AWS error, here or in the caller's block, is turned into a `UserError`."""
    with explaining_aws_errors(role), _logs_discarded():
        yield _find_deployment(name)


def connect_as_operator() -> Connect:
    if region := os.environ.get("AWS_REGION"):
        # SAM and the AWS CLI prefer AWS_REGION, but boto3 reads only AWS_DEFAULT_REGION.
        os.environ["AWS_DEFAULT_REGION"] = region
    return cache(connect_from_environment())


def describe_stack(name: str, connect: Connect) -> StackDescription | None:
    """Return the stack with this name or id, or None if there is none."""
    try:
        [found] = connect("cloudformation").describe_stacks(StackName=name)["Stacks"]
    except ClientError as error:
        if error_code(error) != "ValidationError":
            raise
        return None
    return StackDescription.of(found)


def is_emulated(connect: Connect) -> bool:
    return is_loopback(connect("cloudformation").meta.endpoint_url)


def _find_deployment(name: str) -> Deployment:
    connect = connect_as_operator()
    region = connect("cloudformation").meta.region_name
    if (found := describe_stack(name, connect)) is None:
        raise UserError(
            f"No stack {name!r} in {region}. Check --stack, AWS_PROFILE and AWS_DEFAULT_REGION, or run "
            "`replydesk deploy`."
        )
    return deployment_of(found, connect)


def deployment_of(stack: StackDescription, connect: Connect) -> Deployment:
    """Connect to a stack's resources. Raises UserError if its outputs do not name them all."""
    try:
        resources = Resources.from_variables({_variable_name(key): value for key, value in stack.outputs.items()})
    except KeyError:
        raise UserError(
            f"Stack {stack.name!r} ({stack.status}) lacks replydesk's outputs. "
            "Check --stack, or run `replydesk deploy` and let it finish."
        ) from None
    region, emulated = connect("cloudformation").meta.region_name, is_emulated(connect)
    secrets = StoredSecrets(connect, resources.table, emulated=emulated)
    # A release's name is a hash of its content, so all stacks can share one cache of unpacked releases.
    services = Services(resources, connect, cache=paths.home() / "releases", connector_secrets=secrets)
    return Deployment(stack.name, region, stack.parameters, stack.outputs, services, emulated)


def _variable_name(output: str) -> str:
    """Convert an output or parameter name, such as `IntakeQueue`, to its variable, `REPLYDESK_INTAKE_QUEUE`."""
    return "REPLYDESK" + re.sub("[A-Z]", r"_\g<0>", output).upper()


@contextmanager
def _logs_discarded() -> Iterator[None]:
    """Discard the pipeline's logs. Powertools writes them to stdout, where they would mix with the command's output."""
    handler = telemetry.log_handler()
    with Path(os.devnull).open("w", encoding="utf-8") as devnull:
        before, handler.stream = handler.stream, devnull
        try:
            yield
        finally:
            handler.stream = before
