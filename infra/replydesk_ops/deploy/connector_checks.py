"""Tests connectors' secrets against their services, for `replydesk connect` and `doctor`. A test changes nothing."""

from typing import NamedTuple

from replydesk.domain.errors import UserError
from replydesk.domain.settings import Settings
from replydesk.tools.connectors.base import Connector
from replydesk.tools.connectors.secrets import ConnectorSecrets, Purpose, variable_name
from replydesk.tools.functions import open_connector
from replydesk.tools.results import ServiceFailed
from replydesk_ops.deploy.findings import NOT_IN_LIVE_RELEASE, Finding, fail, ok
from replydesk_ops.deploy.stack import Deployment


class SecretTest(NamedTuple):
    missing_for_look_ups: tuple[str, ...]
    missing_for_actions: tuple[str, ...]
    """The further permissions that the listed actions need."""
    can_write: bool | None
    notes: tuple[str, ...]


def try_secret(connector: Connector, secret: str) -> SecretTest:
    """Raises UserError if the service cannot be reached, or does not accept the secret at all."""
    try:
        reading = connector.test(secret, ())
        acting = connector.test(secret, connector.table.actions) if connector.table.actions else reading
    except ServiceFailed as failure:
        raise UserError(str(failure)) from None
    further = tuple(each for each in acting.missing if each not in reading.missing)
    return SecretTest(reading.missing, further, acting.can_write, acting.notes)


def stored_secret(connector: Connector, purpose: Purpose) -> str | None:
    try:
        return connector.secrets.find(connector.name, connector.table, purpose)
    except ServiceFailed as failure:
        raise UserError(str(failure)) from None


def connectors(deployment: Deployment) -> Finding:
    if not (settings := deployment.services.live_settings()).connectors:
        return NOT_IN_LIVE_RELEASE
    return check_connectors(settings, deployment.services.connector_secrets, deployment.name)


def check_connectors(settings: Settings, secrets: ConnectorSecrets, stack: str | None) -> Finding:
    """Check each connector. One that fails does not hide the others. `stack` is None on this computer."""
    findings = {}
    for name in settings.connectors:
        try:
            findings[name] = _check_connector(open_connector(name, settings, secrets), stack)
        except UserError as error:
            findings[name] = fail(str(error), f"If the key is at fault, {_how_to_give_key(name, 'read', stack)}.")
    detail = " ".join(f"{name}: {finding.detail}" for name, finding in findings.items())
    remedies = dict.fromkeys(finding.remedy for finding in findings.values() if finding.remedy)
    return fail(detail, " ".join(remedies)) if remedies else ok(detail)


def _how_to_give_key(name: str, purpose: Purpose, stack: str | None) -> str:
    if stack is None:
        return f"set {variable_name(name, purpose)}"
    return f"run `replydesk connect {name} --stack {stack}{' --write' if purpose == 'write' else ''}`"


def _check_connector(connector: Connector, stack: str | None) -> Finding:
    """Check that the stored secrets allow the connector's look-ups, and the actions that it lists."""
    give_read = _how_to_give_key(connector.name, "read", stack)
    give_write = _how_to_give_key(connector.name, "write", stack)
    read, write = stored_secret(connector, "read"), stored_secret(connector, "write")
    if read is None:
        detail = f"No key is {'stored' if stack else 'set'}, so emails that need a look-up go to a person."
        return fail(detail, f"{give_read[0].upper()}{give_read[1:]}.")
    reading = try_secret(connector, read)
    if reading.missing_for_look_ups:
        return fail(f"The key lacks {', '.join(reading.missing_for_look_ups)}.", f"Grant that, or {give_read}.")
    if not connector.table.actions:
        return ok(" ".join(("The key works. No action is listed.", *reading.notes)))
    acting = try_secret(connector, write) if write else reading
    if missing := (*acting.missing_for_look_ups, *acting.missing_for_actions):
        return fail(f"The key for actions lacks {', '.join(missing)}.", f"Grant that, or {give_write}.")
    works = "Both keys work." if write else "One key serves both look-ups and actions."
    return ok(" ".join((works, *dict.fromkeys((*reading.notes, *acting.notes)))))
