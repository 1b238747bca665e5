"""Where the connectors' secrets are kept: in environment variables on a laptop, and in Secrets Manager on a stack.

A connector has a `read` secret, and may have a `write` secret too. Actions use the second if there is one, and the
first otherwise, so one key is enough to start. Draft's role may not fetch a `write` secret.
"""

import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Literal

from botocore.exceptions import BotoCoreError, ClientError

from replydesk.domain.backports import cached_property
from replydesk.domain.connectors import ConnectorSettings
from replydesk.tools.results import ServiceFailed

Purpose = Literal["read", "write"]
VARIABLES: dict[Purpose, str] = {"read": "REPLYDESK_SECRET_", "write": "REPLYDESK_WRITE_SECRET_"}
"""How the name of a secret's environment variable starts. The connector's name follows, in capitals."""


def variable_name(connector: str, purpose: Purpose) -> str:
    return VARIABLES[purpose] + connector.upper()


def is_sendable(secret: str) -> bool:
    """Whether a secret fits in an HTTP header. An HTTP library would quote one that does not in its error."""
    return bool(re.fullmatch(r"[!-~]([ -~]{0,4000}[!-~])?", secret))


class ConnectorSecrets(ABC):
    public_only = False
    """Whether a secret may be sent only to a public `https://` address, as on a deployed stack."""

    @abstractmethod
    def find(self, name: str, settings: ConnectorSettings, purpose: Purpose) -> str | None:
        """Return the secret that is kept for exactly this purpose, or None if there is none."""

    @abstractmethod
    def remedy(self, name: str) -> str:
        """Say how to supply the connector's secret."""

    def get(self, name: str, settings: ConnectorSettings, purpose: Purpose) -> str:
        """Return the secret to use for this purpose. Raises ServiceFailed if there is none that can be used."""
        secret = self.find(name, settings, purpose)
        if secret is None and purpose == "write":
            secret = self.find(name, settings, "read")
        if secret is None:
            raise ServiceFailed(f"The connector {name} has no secret. {self.remedy(name)}")
        if not is_sendable(secret):
            raise ServiceFailed(f"The secret of {name} is not one line of ASCII. {self.remedy(name)}")
        return secret


class EnvironmentSecrets(ConnectorSecrets):
    def find(self, name: str, settings: ConnectorSettings, purpose: Purpose) -> str | None:
        return os.environ.get(variable_name(name, purpose), "").strip() or None

    def remedy(self, name: str) -> str:
        return f"Set {variable_name(name, 'read')}."


class StoredSecrets(ConnectorSecrets):
    """A stack's secrets. They are fetched for each use, so that a new key takes effect at once.

    Each is stored with the address that it is for. Settings can be changed by more people than may see a key, so a
    new `base_url`, `shop` or `kind` must not be enough to have the key sent somewhere else.
    """

    def __init__(self, connect: Callable[[str], Any], table: str, *, emulated: bool = False) -> None:
        self._connect, self._table, self.public_only = connect, table, not emulated

    @cached_property
    def _client(self) -> Any:
        return self._connect("secretsmanager")

    def secret_id(self, name: str, purpose: Purpose) -> str:
        """The table's name is unique to the stack, and every function knows it. The template's policies use it too."""
        return f"replydesk/{self._table}/{purpose}/{name}"

    def find(self, name: str, settings: ConnectorSettings, purpose: Purpose) -> str | None:
        try:
            stored = json.loads(self._client.get_secret_value(SecretId=self.secret_id(name, purpose))["SecretString"])
            secret, address = str(stored["secret"]), stored["address"]
        except (BotoCoreError, ClientError) as error:
            cause = error.response["Error"]["Code"] if isinstance(error, ClientError) else type(error).__name__
            if cause == "ResourceNotFoundException":
                return None
            raise ServiceFailed(f"Secrets Manager did not give the secret of {name} ({cause}).") from error
        except (ValueError, LookupError, TypeError):
            raise ServiceFailed(f"The stored secret of {name} is damaged. {self.remedy(name, purpose)}") from None
        if address != settings.address:
            problem = f"The secret of {name} was stored for {address}, so it is not sent to {settings.address}."
            raise ServiceFailed(f"{problem} {self.remedy(name, purpose)}")
        return secret

    def remedy(self, name: str, purpose: Purpose = "read") -> str:
        return (
            f"An engineer can run `replydesk connect {name}{' --write' if purpose == 'write' else ''} --stack STACK`."
        )

    def store(self, name: str, settings: ConnectorSettings, purpose: Purpose, secret: str) -> None:
        secret_id, value = self.secret_id(name, purpose), json.dumps({"secret": secret, "address": settings.address})
        try:
            self._client.put_secret_value(SecretId=secret_id, SecretString=value)
        except self._client.exceptions.ResourceNotFoundException:
            self._client.create_secret(Name=secret_id, SecretString=value)
