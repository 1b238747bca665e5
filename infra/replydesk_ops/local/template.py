"""Reads the local stack's resources from `template.yaml`, so that the local and deployed stacks cannot drift apart."""

import json
from dataclasses import dataclass
from functools import cache
from typing import Any

import yaml

from replydesk_ops import paths

ACCOUNT = "123456789012"
REGION = "us-east-1"
STACK = "replydesk-local"

_PARAMETERS = {"AWS::StackName": STACK, "Address": "help@example.com", "FallbackInbox": "support-team@example.com"}


@dataclass(frozen=True)
class QueueSpec:
    name: str
    visibility: int
    dead_letters: str | None
    max_receives: int | None

    @property
    def url(self) -> str:
        return f"https://sqs.{REGION}.amazonaws.com/{ACCOUNT}/{self.name}"

    @property
    def arn(self) -> str:
        return f"arn:aws:sqs:{REGION}:{ACCOUNT}:{self.name}"


@dataclass(frozen=True)
class LambdaFunction:
    name: str
    logical_id: str
    handler: str
    timeout: int
    queues: tuple[str, ...]
    """The queues that it reads, its main one first. They share one batch size."""
    batch_size: int
    partial_failures: bool

    @property
    def queue(self) -> str:
        return self.queues[0]


@dataclass(frozen=True)
class StreamFunction:
    """The function that reads the table's stream."""

    logical_id: str
    handler: str
    timeout: int
    batch_size: int
    key_prefixes: tuple[str, ...]
    """The stream's filter. The function sees only the items whose key starts with one of these."""


class Template:
    """The parsed template. Locally, a resource's name is its logical id, in lower case where AWS requires that."""

    def __init__(self, text: str) -> None:
        self.document: dict[str, Any] = yaml.load(text, _Loader)
        self.queues = {name: _queue(name, found) for name, found in self.of_type("AWS::SQS::Queue").items()}
        declared = self.of_type("AWS::Serverless::Function").items()
        functions = (_function(name, found) for name, found in declared if "Queue" in found.get("Events", ()))
        self.functions = {function.name: function for function in functions}
        """The functions that read from a queue, by short name."""
        self.projector = _stream_function("ProjectorFunction", dict(declared)["ProjectorFunction"])

    def of_type(self, kind: str) -> dict[str, dict[str, Any]]:
        """Return the properties of each resource of this type, by logical id."""
        resources = self.document["Resources"].items()
        return {name: resource.get("Properties", {}) for name, resource in resources if resource["Type"] == kind}

    def only(self, kind: str) -> dict[str, Any]:
        """Return the properties of the template's only resource of this type."""
        [properties] = self.of_type(kind).values()
        return properties

    def variables(self) -> dict[str, str]:
        """Return the environment variables that every function gets."""
        declared = self.document["Globals"]["Function"]["Environment"]["Variables"]
        return {name: self.resolve(value) for name, value in declared.items()}

    def subscribers(self, topic: dict[str, str]) -> list[str]:
        """Return the names of the queues that subscribe to `topic`, which is a `Ref`."""
        subscriptions = self.of_type("AWS::SNS::Subscription").values()
        return [_logical_id(found["Endpoint"]) for found in subscriptions if found["TopicArn"] == topic]

    def resolve(self, value: str | dict[str, str]) -> str:
        """Return the local value of a `Ref` or a literal."""
        if not isinstance(value, dict):
            return str(value)
        name = value["Ref"]
        if name in _PARAMETERS:
            return _PARAMETERS[name]
        if name in self.document["Parameters"]:
            return str(self.document["Parameters"][name]["Default"])
        match self.document["Resources"][name]["Type"]:
            case "AWS::SQS::Queue":
                return self.queues[name].url
            case "AWS::SNS::Topic":
                return f"arn:aws:sns:{REGION}:{ACCOUNT}:{name}"
        return name.lower()


@cache
def load_template() -> Template:
    return Template(paths.bundled("template.yaml").read_text(encoding="utf-8"))


def _queue(name: str, properties: dict[str, Any]) -> QueueSpec:
    redrive = properties.get("RedrivePolicy", {})
    dead_letters = _logical_id(redrive["deadLetterTargetArn"]) if redrive else None
    return QueueSpec(name, properties.get("VisibilityTimeout", 30), dead_letters, redrive.get("maxReceiveCount"))


def _function(logical_id: str, properties: dict[str, Any]) -> LambdaFunction:
    sources = [event["Properties"] for event in properties["Events"].values() if event["Type"] == "SQS"]
    return LambdaFunction(
        name=logical_id.removesuffix("Function").lower(),
        logical_id=logical_id,
        handler=properties["Handler"],
        timeout=properties["Timeout"],
        queues=tuple(_logical_id(source["Queue"]) for source in sources),
        batch_size=sources[0]["BatchSize"],
        partial_failures="ReportBatchItemFailures" in sources[0].get("FunctionResponseTypes", ()),
    )


def _stream_function(logical_id: str, properties: dict[str, Any]) -> StreamFunction:
    source = properties["Events"]["Stream"]["Properties"]
    patterns = (json.loads(each["Pattern"]) for each in source["FilterCriteria"]["Filters"])
    prefixes = tuple(rule["prefix"] for pattern in patterns for rule in pattern["dynamodb"]["Keys"]["pk"]["S"])
    return StreamFunction(logical_id, properties["Handler"], properties["Timeout"], source["BatchSize"], prefixes)


def _logical_id(attribute: dict[str, str]) -> str:
    """Return the logical id that a `Fn::GetAtt` refers to."""
    return attribute["Fn::GetAtt"].partition(".")[0]


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """Turns `!Ref X` into `{"Ref": "X"}`, as CloudFormation does."""


def _intrinsic(loader: yaml.SafeLoader, tag: str, node: yaml.Node) -> dict[str, Any]:
    name = tag if tag in ("Ref", "Condition") else f"Fn::{tag}"
    if isinstance(node, yaml.ScalarNode):
        return {name: loader.construct_scalar(node)}
    if isinstance(node, yaml.SequenceNode):
        return {name: loader.construct_sequence(node, deep=True)}
    assert isinstance(node, yaml.MappingNode)
    return {name: loader.construct_mapping(node, deep=True)}


_Loader.add_multi_constructor("!", _intrinsic)
