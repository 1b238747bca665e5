"""Lends a throwaway stack the knowledge that is in no folder: the home's saved answers and fetched sources."""

from collections.abc import Callable
from pathlib import Path

from replydesk.domain.saved_answers import SavedAnswers
from replydesk.domain.settings import Settings
from replydesk.runtime.desk import Desk
from replydesk_admin.library import inputs
from replydesk_admin.library.sources import state
from replydesk_ops.local.stack import open_stack


def borrow(home: Path, settings: Settings) -> Callable[[Desk], None]:
    """Reads them now, and returns what stores them on another desk."""
    if not (home / "state.sqlite").is_file():
        return lambda desk: None
    with open_stack(home) as lender:
        answers = inputs.answers(lender.desk, inputs.current_answers(lender.desk))
        statuses = {name: state.status(lender.desk, name) for name, each in settings.sources.items() if each.url}
        articles = {each.input: inputs.articles(lender.desk, each.input) for each in statuses.values() if each.input}

    def lend(desk: Desk) -> None:
        for name, library in articles.items():
            inputs.store(desk, library, name)
        for name, status in statuses.items():
            state.set_status(desk, name, status)
        if answers:
            desk.table.put(inputs.Pointer(input=inputs.store(desk, SavedAnswers(answers=answers))).model_dump())

    return lend
