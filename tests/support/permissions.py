"""A small IAM evaluator that checks recorded AWS calls against the template's policies.

moto's own evaluator wrongly denies scoped policies. This one knows only the grammar that the template uses and fails on
any other, so it cannot allow a call because of a statement that it did not understand.
"""

import base64
import re
from email.parser import BytesHeaderParser
from email.utils import parseaddr
from fnmatch import fnmatchcase
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from replydesk_ops.local.template import ACCOUNT, REGION, STACK

_ARNS = {
    "AWS::DynamoDB::Table": "dynamodb:{here}:table/{name}",
    "AWS::Cognito::UserPool": "cognito-idp:{here}:userpool/{name}",
    "AWS::DSQL::Cluster": "dsql:{here}:cluster/{name}",
    "AWS::S3::Bucket": "s3:::{name}",
    "AWS::SQS::Queue": "sqs:{here}:{name}",
    "AWS::SNS::Topic": "sns:{here}:{name}",
    "AWS::Logs::LogGroup": "logs:{here}:log-group:{name}:*",
}
_NAMED = {
    "cloudformation": "stack/{StackName}/id",
    "cognito-idp": "userpool/{UserPoolId}",
    "secretsmanager": "secret:{SecretId}-AbC123",
    "ssm": "parameter{Name}",
}
HERE = f"{REGION}:{ACCOUNT}"


class Need(NamedTuple):
    """A permission that a call requires."""

    action: str
    resource: str
    context: tuple = ()
    """Pairs of a condition key and one of its values."""


class Grant(NamedTuple):
    """One action on one resource that a policy allows."""

    action: str
    resource: str
    condition: tuple = ()
    """Triples of an operator, a key and its patterns."""

    def covers(self, need):
        named = need.action == self.action and fnmatchcase(need.resource, self.resource)
        return named and all(_holds(*clause, need.context) for clause in self.condition)


class Policies:
    """Resolves the template's policies into grants. `names` overrides the local stack's resource names."""

    def __init__(self, template, names=None, **parameters):
        self._template, self._resources, self._names = template, template["Resources"], names or {}
        pseudo = {"Partition": "aws", "Region": REGION, "AccountId": ACCOUNT, "StackName": STACK, "NoValue": None}
        pseudo["StackId"] = f"arn:aws:cloudformation:{HERE}:stack/*"
        defaults = {name: declared.get("Default") for name, declared in template["Parameters"].items()}
        self._values = {f"AWS::{name}": value for name, value in pseudo.items()} | defaults | parameters

    def of_function(self, name):
        role = self._resources[_parts(self._resources[f"{logical_name(name)}Function"]["Properties"]["Role"])[0]]
        own = [grant for policy in role["Properties"]["Policies"] for grant in self._grants(policy)]
        attached = filter(None, map(self._resolve, role["Properties"].get("ManagedPolicyArns", ())))
        return own + [grant for policy in attached for grant in self.of_policy(policy)]

    def of_policy(self, name):
        return self._grants(self._resources[name]["Properties"])

    def _grants(self, policy):
        grants = []
        for statement in filter(None, self._resolve(policy["PolicyDocument"]["Statement"])):
            assert statement["Effect"] == "Allow"
            assert set(statement) <= {"Sid", "Effect", "Action", "Resource", "Condition"}
            clauses = statement.get("Condition", {}).items()
            condition = tuple((op, key, _many(value)) for op, keys in clauses for key, value in keys.items())
            actions, resources = _many(statement["Action"]), _many(statement["Resource"])
            grants += [Grant(action, resource, condition) for action in actions for resource in resources]
        return grants

    def _resolve(self, value):
        match value:
            case {"Ref": _} | {"Fn::GetAtt": _}:
                return self._ref(value.get("Ref") or ".".join(_parts(value)))
            case {"Fn::Sub": str(text)}:
                return re.sub(r"\$\{(.+?)\}", lambda found: self._ref(found[1]), text)
            case {"Fn::If": [name, yes, no]}:
                return self._resolve(yes if self._resolve({"Condition": name}) else no)
            case {"Condition": str(name)}:
                return self._resolve(self._template["Conditions"][name])
            case {"Fn::Equals": [one, other]}:
                return self._resolve(one) == self._resolve(other)
            case {"Fn::Split": [separator, text]}:
                return self._resolve(text).split(separator)
            case {"Fn::Not": [inner]}:
                return not self._resolve(inner)
            case {"Fn::And": parts} | {"Fn::Or": parts}:
                return (all if "Fn::And" in value else any)(self._resolve(parts))
            case dict():
                return {key: self._resolve(inner) for key, inner in value.items()}
        return [self._resolve(inner) for inner in value] if isinstance(value, list) else value

    def _ref(self, reference):
        if reference in self._values:
            return self._values[reference]
        logical, _, attribute = reference.partition(".")
        kind = self._resources[logical]["Type"]
        keeps_case = kind.startswith(("AWS::SQS", "AWS::SNS", "AWS::IAM"))
        name = self._names.get(logical, logical if keeps_case else logical.lower())
        if attribute == "StreamArn":
            return self._ref(f"{logical}.Arn") + "/stream/1"
        is_arn = attribute in ("Arn", "ResourceArn") or kind == "AWS::SNS::Topic"
        return "arn:aws:" + _ARNS[kind].format(here=HERE, name=name) if is_arn else name


def logical_name(function):
    """Return how the logical ids of a function's resources begin: `DatabaseSetup` for `database_setup`."""
    return function.title().replace("_", "")


def denied(needs, grants):
    return {need for need in needs if not any(grant.covers(need) for grant in grants)}


def needs_of(call):
    """Return the permissions needed by a call that the local stack recorded."""
    if call.service == "s3":
        bucket, _, key = unquote(urlsplit(call.path).path[1:]).partition("/")
        return needs("s3", call.operation, {"Bucket": bucket, "Key": key})
    request = dict(parse_qsl(call.body.decode())) if call.service == "sns" else call.json()
    if call.service == "ses":
        request["Content"]["Raw"]["Data"] = base64.b64decode(request["Content"]["Raw"]["Data"])
    return needs(call.service, call.operation, request)


def needs(service, operation, request):
    """Return the permissions needed by a call with these parameters. `service` is the prefix of the IAM action."""
    action = f"{service}:{operation}"
    match service, operation:
        case "dynamodb", "TransactWriteItems":
            parts = [part for each in request["TransactItems"] for part in each.items()]
            return [need for verb, asked in parts for need in _of_table(f"dynamodb:{verb}Item", asked)]
        case "dynamodb", _:
            return _of_table(action, request)
        case "s3", "ListObjectsV2":
            return [Need("s3:ListBucket", f"arn:aws:s3:::{request['Bucket']}")]
        case "s3", _:
            # Without ListBucket, a missing object is AccessDenied rather than NoSuchKey.
            listing = needs("s3", "ListObjectsV2", request) if operation == "GetObject" else []
            return [Need(action, f"arn:aws:s3:::{request['Bucket']}/{request['Key']}"), *listing]
        case "sqs", _:
            return [Need(action, f"arn:aws:sqs:{HERE}:{request['QueueUrl'].rpartition('/')[2]}")]
        case "sns", _:
            return [Need(action, request["TopicArn"])]
        case "ses", "SendEmail":
            return _of_mail(request)
        case "bedrock", _:
            return of_model(request["modelId"])
        case "secretsmanager", "CreateSecret":
            request = {"SecretId": request["Name"]}
    named = _NAMED.get(service)
    return [Need(action, f"arn:aws:{service}:{HERE}:{named.format(**request)}" if named else "*")]


def of_model(model):
    """Return the permissions to invoke a model. An inference profile also needs its model in each of its regions."""
    prefix, _, bare = model.partition(".")
    resources = [f"{HERE}:project/default", f"{REGION}::foundation-model/{model}"]
    if prefix in ("global", "us", "eu"):
        models = [f"{region}::foundation-model/{bare}" for region in (REGION, "eu-west-3", "")]
        resources[1:] = [f"{HERE}:inference-profile/{model}", *models]
    return [Need("bedrock:InvokeModel", f"arn:aws:bedrock:{resource}") for resource in resources]


def _of_table(action, request):
    [(table, asked)] = request.get("RequestItems", {request.get("TableName"): request}).items()
    keys = asked.get("Keys") or [asked[part] for part in ("Key", "Item") if part in asked]
    index = f"/index/{asked['IndexName']}" if "IndexName" in asked else ""
    context = tuple(("dynamodb:LeadingKeys", key["pk"]["S"]) for key in keys)
    return [Need(action, f"arn:aws:dynamodb:{HERE}:table/{table}{index}", context)]


def _of_mail(request):
    sender = parseaddr(BytesHeaderParser().parsebytes(request["Content"]["Raw"]["Data"])["From"])[1]
    recipients = [("ses:Recipients", to) for kind in request["Destination"].values() for to in kind]
    resources = (f"identity/{sender.partition('@')[2]}", f"configuration-set/{request['ConfigurationSetName']}")
    context = (("ses:FromAddress", sender), *recipients)
    actions = ("ses:SendEmail", "ses:SendRawEmail")
    return [Need(action, f"arn:aws:ses:{HERE}:{resource}", context) for action in actions for resource in resources]


def _holds(operator, key, patterns, context):
    assert operator in ("StringEquals", "ForAllValues:StringEquals", "ForAllValues:StringLike")
    values = [value for name, value in context if name == key]
    # This is stricter than IAM, in which ForAllValues is true when the request has no values.
    return bool(values) and all(any(fnmatchcase(value, pattern) for pattern in patterns) for value in values)


def _parts(attribute):
    target = attribute["Fn::GetAtt"]
    return target.split(".") if isinstance(target, str) else target


def _many(value):
    return tuple(value) if isinstance(value, list) else (value,)
