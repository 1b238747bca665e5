"""Decides which AWS credentials and environment variables the company's code gets.

In Lambda, `REPLYDESK_CODE_ROLE` names a role for that code, or is `none`. The Lambda function's own credentials are
never passed to it in its environment.
"""

import os
import time
from functools import lru_cache

import boto3

from replydesk.tools.connectors.secrets import VARIABLES

_ROLE = "REPLYDESK_CODE_ROLE"
_WITHHELD_PREFIXES = (
    *("AWS_ACCESS_KEY", "AWS_SECRET_", "AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN", "AWS_CONTAINER_"),
    *("AWS_LAMBDA_RUNTIME_API", "AWS_LAMBDA_METADATA_", "REPLYDESK_"),
)
# A role's session lasts an hour. Renewing it every half hour means that it cannot expire during an invocation.
_RENEWAL_SECONDS = 1800


def credentials() -> dict[str, str]:
    """Return the configured role's credentials as environment variables, or nothing if there is no role.

    When the credentials change, the child process must be restarted.
    """
    role = os.environ.get(_ROLE, "none")
    return {} if role == "none" else _session(role, int(time.time() // _RENEWAL_SECONDS))


def inherited_environment() -> dict[str, str]:
    """Return the environment that the child inherits.

    On a laptop the code is the user's own, so it gets everything but the connectors' secrets.
    """
    if _ROLE not in os.environ:
        return {name: value for name, value in os.environ.items() if not name.startswith((*VARIABLES.values(),))}
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_WITHHELD_PREFIXES)}
    return kept | {"AWS_EC2_METADATA_DISABLED": "true"}


@lru_cache(maxsize=1)
def _session(role: str, _period: int) -> dict[str, str]:
    """Assume the role. `_period` is only a cache key, which changes when the session is due for renewal."""
    given = boto3.client("sts").assume_role(RoleArn=role, RoleSessionName="replydesk")["Credentials"]
    return {
        "AWS_ACCESS_KEY_ID": given["AccessKeyId"],
        "AWS_SECRET_ACCESS_KEY": given["SecretAccessKey"],
        "AWS_SESSION_TOKEN": given["SessionToken"],
    }
