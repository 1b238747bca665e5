"""Finds the stack to deploy to, and gets it out of the states in which CloudFormation refuses a deploy.

Nothing here deletes a stack that was ever complete, or empties a bucket.
"""

import time
from collections.abc import Iterator, Mapping
from typing import Any

from replydesk.domain.errors import UserError
from replydesk.runtime.wiring import Connect
from replydesk_ops.cli import output
from replydesk_ops.deploy.stack import StackDescription, describe_stack

DEFAULT_NAME = "support"
STUCK_ROLLBACK = "UPDATE_ROLLBACK_FAILED"
_POLL_SECONDS = 10
# A stack is in this state while it has only a change set. It has no resources, and SAM treats it as absent.
_EMPTY = "REVIEW_IN_PROGRESS"
_FAILED_CREATE = ("CREATE_FAILED", "ROLLBACK_FAILED", "ROLLBACK_COMPLETE")
_HOLDS_DATA = ("AWS::S3::Bucket", "AWS::DynamoDB::Table")


def only_stack_name(connect: Connect) -> str:
    """Return the name of the region's replydesk stack, or the default name if it has none."""
    pages = connect("cloudformation").get_paginator("describe_stacks").paginate()
    stacks = (StackDescription.of(each) for page in pages for each in page["Stacks"])
    names = sorted(stack.name for stack in stacks if _is_ours(stack))
    if len(names) > 1:
        raise UserError(f"This region has several replydesk stacks: {', '.join(names)}. Name one with --stack.")
    return names[0] if names else DEFAULT_NAME


def settled_stack(name: str, connect: Connect) -> StackDescription | None:
    """Return the stack once CloudFormation has finished what it is doing to it, or None if there is no such stack."""
    reported = None
    while (stack := describe_stack(name, connect)) and stack.status not in (_EMPTY, "DELETE_COMPLETE"):
        if not _is_ours(stack):
            raise UserError(f"The stack {stack.name!r} is not a replydesk stack. Choose another name with --stack.")
        if not stack.status.endswith("_IN_PROGRESS"):
            return stack
        if stack.status != reported:
            output.remark(f"Waiting for CloudFormation: stack {stack.name} is {stack.status}.")
            reported = stack.status
        time.sleep(_POLL_SECONDS)
    return None


def is_failed_create(stack: StackDescription, connect: Connect) -> bool:
    """Return whether the stack's first deploy failed. Such a stack cannot be updated, only removed."""
    if stack.status != "DELETE_FAILED":
        return stack.status in _FAILED_CREATE
    events = _list("describe_stack_events", "StackEvents", stack, connect)
    if any(
        (each.get("PhysicalResourceId"), each["ResourceStatus"]) == (stack.id, "CREATE_COMPLETE") for each in events
    ):
        raise UserError(
            f"Someone began to delete the stack {stack.name!r}, which was in use, and that failed. Finish it as "
            "`Removing` in docs/deploying.md says, or choose another name with --stack."
        )
    return True


def remove_failed_create(stack: StackDescription, connect: Connect) -> list[str]:
    """Delete a stack whose first deploy failed, and return the names of the table or bucket that it leaves behind.

    CloudFormation cannot delete a bucket that holds anything, such as SES's test object or early mail. The bucket is
    then left as it is. Its name is generated, so it is not in the next stack's way.
    """
    client = connect("cloudformation")
    client.delete_stack(StackName=stack.id)
    if settled_stack(stack.id, connect):
        stuck = _resources(stack, connect, "DELETE_FAILED")
        if others := [each for each in stuck if each["ResourceType"] not in _HOLDS_DATA]:
            raise _stuck_error("delete", stack, others)
        client.delete_stack(StackName=stack.id, RetainResources=[each["LogicalResourceId"] for each in stuck])
        if settled_stack(stack.id, connect):
            raise _stuck_error("delete", stack, _resources(stack, connect, "DELETE_FAILED"))
    left = _resources(stack, connect, "DELETE_SKIPPED", "DELETE_FAILED")
    return [each["PhysicalResourceId"] for each in left if each.get("PhysicalResourceId")]


def finish_rollback(stack: StackDescription, connect: Connect) -> None:
    """Retry the rollback of a failed update, which has to finish before the stack can be updated again."""
    connect("cloudformation").continue_update_rollback(StackName=stack.id)
    if (after := settled_stack(stack.id, connect)) and after.status == STUCK_ROLLBACK:
        raise _stuck_error("roll back", stack, _resources(stack, connect, "UPDATE_FAILED"))


def _is_ours(stack: StackDescription) -> bool:
    """Recognise a replydesk stack by two parameters that every version has, as a failed stack has no outputs."""
    return {"Address", "FallbackInbox"} <= stack.parameters.keys()


def _resources(stack: StackDescription, connect: Connect, *statuses: str) -> list[Mapping[str, Any]]:
    listed = _list("list_stack_resources", "StackResourceSummaries", stack, connect)
    return [each for each in listed if each["ResourceStatus"] in statuses]


def _list(operation: str, key: str, stack: StackDescription, connect: Connect) -> Iterator[Mapping[str, Any]]:
    for page in connect("cloudformation").get_paginator(operation).paginate(StackName=stack.id):
        yield from page[key]


def _stuck_error(verb: str, stack: StackDescription, resources: list[Mapping[str, Any]]) -> UserError:
    reasons = "; ".join(f"{each['LogicalResourceId']}: {each.get('ResourceStatusReason')}" for each in resources)
    return UserError(
        f"CloudFormation cannot {verb} the stack {stack.name!r} ({reasons or 'see its events'}). Fix that, and run "
        "this command again."
    )
