"""What AWS charges for a stack that gets no mail, and for 1,000 answered emails, apart from the chat model.

Resources are counted in template.yaml, and calls on the local stack. Durations and sizes are assumed. The prices are
those of us-east-1, mostly as third parties quoted them in 2026, before any free tier. No figure comes from a bill.
"""

import math
import re
from collections import Counter
from functools import cache

from replydesk.llm import catalogue
from replydesk_ops.local.template import load_template
from tests.bench.speed import instant
from tests.bench.speed.meter import Meter

_HOURS = 730
_GB_SECOND = 0.0000166667
_INVOCATION = 0.20 / 1e6 + 5.00 / 1e6 + 1e3 * 0.50 / 1e9
"""Lambda's request, its X-Ray trace, and an assumed kilobyte of logs."""
_READ_UNIT, _WRITE_UNIT = 0.125 / 1e6, 0.625 / 1e6
_S3_READ, _S3_WRITE = 0.0004 / 1e3, 0.005 / 1e3
_SQS_REQUEST, _SNS_PUBLISH, _KMS_REQUEST = 0.40 / 1e6, 0.50 / 1e6, 0.03 / 1e4
_DSQL_UNIT = 8 / 1e6
_ALARM_METRIC, _CUSTOM_METRIC, _DASHBOARD, _KMS_KEY = 0.10, 0.30, 3.00, 1.00
"""For a month."""

_POLLS_AN_HOUR = 5 * 3600 / 20
"""Lambda keeps five long polls of 20 seconds open on a queue, and does not go lower if its concurrency is limited."""
_RUNS_AN_HOUR = {"minute": 60, "hour": 1, "day": 1 / 24}
_SCHEDULED_SECONDS, _SCHEDULED_DSQL_UNITS = 5, 2

WAITING = 3 * 1.2 * _GB_SECOND
"""Lambda bills the wait for each model call too: an assumed 3 seconds, at 1.2 GB."""


def idle_month():
    """Return the dollars for each item of a month with no mail."""
    template = load_template()
    alarms = template.of_type("AWS::CloudWatch::Alarm").values()
    watched = sum(sum("MetricStat" in each for each in alarm.get("Metrics", ())) or 1 for alarm in alarms)
    dashboards, keys = (len(template.of_type(kind)) for kind in ("AWS::CloudWatch::Dashboard", "AWS::KMS::Key"))
    queues = sum(len(function.queues) for function in template.functions.values())
    schedules = list(_schedules(template))
    runs = sum(runs for runs, _ in schedules)
    with instant.instant_stack() as (stack, _):
        stack.sweep()
        sweep = _metered(stack, stack.sweep)
    each_run = _INVOCATION + _SCHEDULED_DSQL_UNITS * _DSQL_UNIT + _table_and_bucket(sweep)
    return {
        f"{len(alarms)} alarms, billed for the {watched} metrics that they watch": watched * _ALARM_METRIC,
        f"{dashboards} dashboard": dashboards * _DASHBOARD,
        f"Lambda's polling of {queues} queues": queues * _POLLS_AN_HOUR * _HOURS * _SQS_REQUEST,
        f"{keys} KMS key": keys * _KMS_KEY,
        "The metric that each schedule writes, billed by the hour": sum(
            _CUSTOM_METRIC * min(1, runs / _HOURS) for runs, _ in schedules
        ),
        f"{runs:,.0f} scheduled runs, with their reads, logs and traces": runs * each_run
        + sum(runs * gigabytes * _SCHEDULED_SECONDS * _GB_SECOND for runs, gigabytes in schedules),
    }


def _schedules(template):
    """Yield each schedule's runs in a month, and its function's gigabytes of memory."""
    for function in template.of_type("AWS::Serverless::Function").values():
        for event in function.get("Events", {}).values():
            if event["Type"] == "Schedule":
                every, unit = re.fullmatch(r"rate\((\d+) (\w+?)s?\)", event["Properties"]["Schedule"]).groups()
                yield _HOURS * _RUNS_AN_HOUR[unit] / int(every), function["MemorySize"] / 1024


@cache
def per_email():
    """Return the dollars for each item of a thread's first email, without the wait for the model.

    The read model is updated after every step, as it is when a model keeps the steps seconds apart.
    """
    invoked = Counter()
    with instant.instant_stack() as (stack, _):
        invoke = stack.lambdas.invoke
        stack.lambdas.invoke = lambda name, event: invoked.update([name]) or invoke(name, event)
        for customer in ("first", "measured"):  # The first email also fetches the release.
            invoked.clear()
            stack.deliver(instant.mail(customer))
            used = _metered(stack, lambda: stack.lambdas.drain(stack.stream.catch_up))
    invocations, messages = invoked.total(), invoked.total() - invoked["projector"]
    publishes = 2 + used.calls["sns:Publish"]  # SES publishes that the email arrived, and that the reply left.
    embedding = 50 * catalogue.BEDROCK_PRICES[catalogue.BEDROCK_EMBEDDER][0] / 1e6
    return {
        "SES: an email in, under 256 KB, and one out on the Essentials plan": (0.10 + 0.09 + 0.16) / 1e3,
        f"Lambda: {invocations} invocations with their traces and logs": invocations * _INVOCATION,
        "Lambda: an assumed 4 GB-seconds of work": 4 * _GB_SECOND,
        f"DynamoDB and S3: {used.units} write units, {math.ceil(used.read_units)} read units and the raw email": (
            _table_and_bucket(used) + _S3_WRITE
        ),
        f"SQS and SNS: {messages} messages, and {publishes} publishes with at most two KMS requests each": (
            3 * messages * _SQS_REQUEST + publishes * (_SNS_PUBLISH + 2 * _KMS_REQUEST)
        ),
        "DSQL: an assumed 1 unit": _DSQL_UNIT,
        "Titan: an assumed 50 tokens of queries": embedding,
    }


def _metered(stack, work):
    handle, meter = stack.aws.handle, Meter(stack.aws)
    with meter.running():
        work()
    stack.aws.handle = handle
    return meter.take()


def _table_and_bucket(used):
    bucket = _S3_READ * used.calls["s3:GetObject"]
    bucket += _S3_WRITE * (used.calls["s3:PutObject"] + used.calls["s3:ListObjectsV2"])
    return bucket + used.units * _WRITE_UNIT + used.read_units * _READ_UNIT


def main():
    thousand = {name: 1000 * dollars for name, dollars in per_email().items()}
    for title, items in {"An idle month": idle_month(), "1,000 emails, without the model": thousand}.items():
        print(f"\n{sum(items.values()):6.2f}  {title}")
        for name, dollars in items.items():
            print(f"{dollars:6.3f}    {name}")
    print(f"{1000 * WAITING:6.3f}    more for each model call that an email makes, while Lambda waits")
