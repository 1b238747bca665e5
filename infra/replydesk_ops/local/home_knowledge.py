"""Gives a temporary stack the home's saved answers, synced sources and overrides, which no knowledge folder has."""

from collections.abc import Callable
from pathlib import Path

from replydesk.domain.settings import Settings
from replydesk.runtime.services import Services
from replydesk_admin.ingest.folder_input import is_same_company
from replydesk_admin.ingest.overrides import apply_overrides
from replydesk_ops.local.journal import JOURNAL_FILE
from replydesk_ops.local.stack import open_stack


def with_home_overrides(home: Path, file: Settings) -> Settings:
    """Returns a folder's settings with the home's overrides applied, if both are for the same company."""
    if not (home / JOURNAL_FILE).is_file():
        return file
    with open_stack(home) as stack:
        inputs, live = stack.services.inputs, stack.services.releases.live()
        if live is None or not is_same_company(live.settings, file):
            return file
        return apply_overrides(file, live.manifest.actions, inputs.overrides(inputs.current_overrides())).settings


def copy_home_knowledge(home: Path, settings: Settings) -> Callable[[Services], None]:
    """Reads the saved answers and sources from `home` now, and returns a function that stores them in another stack."""
    if not (home / JOURNAL_FILE).is_file():
        return lambda services: None
    with open_stack(home) as stack:
        answers = stack.services.inputs.answers(stack.services.inputs.current_answers())
        statuses = {name: stack.services.sources.status(name) for name, each in settings.sources.items() if each.url}
        articles = {each.input: stack.services.inputs.articles(each.input) for each in statuses.values() if each.input}

    def copy_into(services: Services) -> None:
        for name, library in articles.items():
            services.inputs.store(library, name)
        for name, status in statuses.items():
            services.sources.set_status(name, status)
        if answers:
            services.inputs.set_answers(answers)

    return copy_into
