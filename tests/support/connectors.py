"""Opens a connector from its settings, so that a test can call it with no stack."""

import json
import tomllib

from replydesk.domain.actions import ActionCall
from replydesk.domain.settings import Settings
from replydesk.tools.connectors.secrets import ConnectorSecrets
from replydesk.tools.functions import open_connector
from replydesk.tools.results import Returned
from tests.support.fake_service import CUSTOMER


def parse_settings(toml):
    """Validate as strictly as a settings file is."""
    return Settings.model_validate_json(json.dumps(tomllib.loads(toml)), strict=True)


class GivenSecrets(ConnectorSecrets):
    def __init__(self, read, write=None, *, public_only=False):
        self.given, self.public_only = {"read": read, "write": write}, public_only

    def find(self, name, settings, purpose):
        return self.given[purpose]

    def remedy(self, name):
        return "Give one."


class Caller:
    """Calls the only connector in `toml` as draft and act do, for `customer`."""

    def __init__(self, toml, read, write=None, **options):
        settings, self.customer = parse_settings(toml), CUSTOMER
        [name] = settings.connectors
        self.connector = open_connector(name, settings, GivenSecrets(read, write, **options))

    def look_up(self, name, /, **arguments):
        """Return the record, or else how the look-up ended."""
        result = self.connector.look_up(name, arguments, self.customer, 15)
        return json.loads(result.text) if isinstance(result, Returned) else result

    def check(self, name, /, **arguments):
        return self.connector.check(ActionCall(name=name, arguments=arguments), self.customer, 15)

    def act(self, name, key="call-1", /, **arguments):
        return self.connector.act(ActionCall(name=name, arguments=arguments), self.customer, key)


def skip_pauses(monkeypatch):
    """Have reads try again at once."""
    monkeypatch.setattr("replydesk.tools.web._PAUSES", (0, 0))
