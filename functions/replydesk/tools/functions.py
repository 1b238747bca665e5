"""All of a company's look-ups and actions. Draft, act and the release build see them only through `Functions`."""

from collections.abc import Iterable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Self

from replydesk.domain.actions import ACTIONS_FILE, Action, ActionCall
from replydesk.domain.errors import UserError
from replydesk.domain.settings import Settings
from replydesk.tools.code import LOAD_SECONDS
from replydesk.tools.connectors.base import Connector
from replydesk.tools.connectors.secrets import ConnectorSecrets, EnvironmentSecrets
from replydesk.tools.python_file import PythonFile
from replydesk.tools.results import CheckedCall, Declined, FunctionSpec
from replydesk.tools.source import FunctionSource


def open_connector(name: str, settings: Settings, secrets: ConnectorSecrets) -> Connector:
    """Each kind has a module of its name, with a class such as `StripeConnector`. It is imported only if it is used."""
    kind = settings.connectors[name].kind
    make: type[Connector] = getattr(import_module(f"replydesk.tools.connectors.{kind}"), f"{kind.title()}Connector")
    return make(name, settings, secrets)


def with_connector_actions(from_file: Iterable[Action], settings: Settings) -> tuple[Action, ...]:
    """Return a release's actions: those of `actions.py`, and those that the connectors list. No secret is needed."""
    actions = list(from_file)
    for name, table in settings.connectors.items():
        if shared := next((action.name for action in actions if action.name in table.functions), None):
            raise _name_clash(shared, ACTIONS_FILE, f"[connectors.{name}]")
        actions += open_connector(name, settings, EnvironmentSecrets()).actions()
    return tuple(actions)


class Functions:
    def __init__(self, files: Sequence[PythonFile] = (), connectors: Sequence[Connector] = ()) -> None:
        self.files, self.connectors = files, connectors
        self._sources: tuple[FunctionSource, ...] = (*files, *connectors)

    @classmethod
    def of(cls, tools_file: Path | None, settings: Settings, secrets: ConnectorSecrets | None = None) -> Self:
        """Gather the functions of `tools.py`, of the `actions.py` beside it, and of the connectors.

        With a connector, a sample file that nobody has edited is left out. Its invented records would contradict the
        real ones, and its `refund_payment` would clash with Stripe's.
        """
        paths = (tools_file, tools_file.with_name(ACTIONS_FILE)) if tools_file else ()
        files = [PythonFile(path) for path in paths if path.exists()]
        return cls(
            [file for file in files if not (settings.connectors and file.is_unchanged_sample)],
            [open_connector(name, settings, secrets or EnvironmentSecrets()) for name in settings.connectors],
        )

    def look_ups(self, seconds: float = LOAD_SECONDS) -> list[tuple[FunctionSpec, FunctionSource]]:
        """Each look-up, with the source to call it on. Raises UserError if a file does not load, or names clash."""
        found = [(spec, source) for source in self._sources for spec in source.look_ups(seconds)]
        self._require_distinct((spec.name, source) for spec, source in found)
        return found

    def actions(self) -> dict[str, tuple[Action, FunctionSource]]:
        """Each action by name, with the source to call it on. Raises UserError as `look_ups` does."""
        found = [(action, source) for source in self._sources for action in source.actions()]
        self._require_distinct((action.name, source) for action, source in found)
        return {action.name: (action, source) for action, source in found}

    def check(self, call: ActionCall, customer: str | None, seconds: float) -> CheckedCall | Declined | None:
        """Have the call's own source check it: see `FunctionSource.check`."""
        return next(filter(None, (source.check(call, customer, seconds) for source in self._sources)), None)

    def _require_distinct(self, functions: Iterable[tuple[str, FunctionSource]]) -> None:
        for name, source in functions:
            for connector in self.connectors:
                if connector is not source and name in connector.table.functions:
                    raise _name_clash(name, source.label, connector.label)


def _name_clash(name: str, file: str, connector: str) -> UserError:
    return UserError(
        f"{file} and {connector} both have {name}, so the model could not tell them apart. "
        f"Rename or remove the one in {file}."
    )
