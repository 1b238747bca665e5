"""How a function finds its stack: the resources that the template names, and boto3 clients for them."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import boto3
from botocore.config import Config

from replydesk.domain.errors import DatabaseUnavailable
from replydesk.domain.events import STEPS

if TYPE_CHECKING:
    from replydesk.store.database import Database

Connect = Callable[[str], Any]
"""A function that makes the boto3 client for a service."""

# Apart from sending, SES allows one call a second, so its clients retry more.
_SES_CONFIG = Config(retries={"total_max_attempts": 6, "mode": "standard"}, connect_timeout=5, read_timeout=15)
_DEFAULT_CONFIG = Config(retries={"total_max_attempts": 3, "mode": "standard"}, connect_timeout=3, read_timeout=10)


@dataclass(frozen=True)
class Resources:
    """The names and addresses of a stack's resources, which the template passes in as environment variables."""

    table: str
    bucket: str
    queues: Mapping[str, str]
    """The URL of each function's queue, by name: the six steps, `reconcile` and `publish`."""
    outcomes_topic: str
    configuration_set: str
    address: str
    fallback_inbox: str
    settings_queue: str = ""
    """The URL of the publish function's second queue, on which a changed setting does not wait behind long builds."""
    user_pool: str = ""
    """The id of the Cognito user pool, if staff sign in through one."""
    console_url: str = ""
    """Where the console is, if there is one and this function links to it."""
    database_endpoint: str = ""
    """The host name of the Aurora DSQL cluster, if the stack has one."""
    database_role: str = ""
    """The role to connect to that cluster as. An operator has none, and connects as its administrator."""
    database_url_secret: str = ""
    """The secret that holds a PostgreSQL URL, if the stack uses that in place of a cluster."""

    @classmethod
    def from_variables(cls, variables: Mapping[str, str]) -> Self:
        return cls(
            table=variables["REPLYDESK_TABLE"],
            bucket=variables["REPLYDESK_BUCKET"],
            queues={name: variables[f"REPLYDESK_{name.upper()}_QUEUE"] for name in (*STEPS, "reconcile", "publish")},
            outcomes_topic=variables["REPLYDESK_OUTCOMES_TOPIC"],
            configuration_set=variables["REPLYDESK_CONFIGURATION_SET"],
            address=variables["REPLYDESK_ADDRESS"],
            fallback_inbox=variables["REPLYDESK_FALLBACK_INBOX"],
            settings_queue=variables.get("REPLYDESK_SETTINGS_QUEUE", ""),
            user_pool=variables.get("REPLYDESK_USER_POOL", ""),
            console_url=variables.get("REPLYDESK_CONSOLE_URL", ""),
            database_endpoint=variables.get("REPLYDESK_DATABASE_ENDPOINT", ""),
            database_role=variables.get("REPLYDESK_DATABASE_ROLE", ""),
            database_url_secret=variables.get("REPLYDESK_DATABASE_URL_SECRET", ""),
        )


def open_deployed_database(resources: Resources, connect: Connect) -> "Database":
    """Open a deployed stack's SQL database. SQLAlchemy is imported only now, since the steps do not use it."""
    from replydesk.store.database import DSQL_ADMIN, Database

    if secret := resources.database_url_secret:
        secrets = connect("secretsmanager")
        return Database.at_url(lambda: secrets.get_secret_value(SecretId=secret).get("SecretString", ""))
    if not resources.database_endpoint:
        raise DatabaseUnavailable("the stack has no database yet. An engineer adds it by deploying again")
    return Database.on_dsql(resources.database_endpoint, resources.database_role or DSQL_ADMIN, connect("dsql"))


def client_factory(session: boto3.Session, endpoint: str | None = None) -> Connect:
    def connect(service: str) -> Any:
        config = _SES_CONFIG if service in ("ses", "sesv2") else _DEFAULT_CONFIG
        if endpoint:
            config = config.merge(Config(s3={"addressing_style": "path"}, proxies={}))
        client = session.client(service, endpoint_url=endpoint, config=config)  # type: ignore[call-overload]
        if service == "sesv2":
            # SES has no idempotency token, so a retry by the SDK could send a second mail.
            client.meta.events.register_first("needs-retry.sesv2.SendEmail", lambda **_: False)
        return client

    return connect


def dummy_session() -> boto3.Session:
    """A session for an emulator. It reads neither the user's AWS profile nor their keys."""
    import botocore.session

    unset = (None, None, None, None)
    core = botocore.session.Session(
        {
            "profile": unset,
            "config_file": (None, None, os.devnull, None),
            "credentials_file": (None, None, os.devnull, None),
        }
    )
    return boto3.Session("local", "local", region_name="us-east-1", botocore_session=core)


def connect_from_environment() -> Connect:
    """Connect to AWS, or to the emulator that `REPLYDESK_AWS_ENDPOINT` names.

    We use a variable of our own because `AWS_ENDPOINT_URL` would redirect calls to Bedrock too.
    """
    endpoint = os.environ.get("REPLYDESK_AWS_ENDPOINT")
    return client_factory(dummy_session(), endpoint) if endpoint else client_factory(boto3.Session())
