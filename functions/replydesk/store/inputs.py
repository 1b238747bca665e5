"""Stores the inputs that releases are built from: a knowledge folder, each source's articles, the saved answers, and
the settings that were changed in the console.

An input never changes once it is stored, and a release's manifest names the inputs that it was built from.
"""

from collections.abc import Callable, Iterator

from replydesk.domain import ids
from replydesk.domain.actions import Action
from replydesk.domain.documents import Document, Library
from replydesk.domain.errors import Conflict
from replydesk.domain.overrides import Overrides, SettingsChange, SettingsHistory
from replydesk.domain.record import Record
from replydesk.domain.saved_answers import SavedAnswer, SavedAnswers
from replydesk.domain.settings import Settings
from replydesk.store.bucket import Bucket, Missing
from replydesk.store.releases import read_library, read_manifest
from replydesk.store.table import Table

_ANSWERS_KEY = "answers"
_OVERRIDES_KEY = "settings"
_MAX_TRIES = 20
_CHANGES_PER_PAGE = 25


class FolderInput(Record):
    """A knowledge folder after its files have been read and split into passages."""

    FORMAT = 4

    settings: Settings
    library: Library
    actions: tuple[Action, ...] = ()
    problems: tuple[tuple[str, str], ...] = ()
    """Pairs of a file's path and a message that says what was left out of that file, and why."""


class AnswersPointer(Record):
    """The table item that names the input with the current saved answers."""

    pk: str = _ANSWERS_KEY
    input: str | None = None


class OverridesPointer(Record):
    """The table item that names the current overrides and their history. One write changes both."""

    pk: str = _OVERRIDES_KEY
    input: str | None = None
    history: str | None = None


class ReleaseInputs:
    def __init__(self, table: Table, bucket: Bucket) -> None:
        self._table = table
        self._bucket = bucket

    def store(self, record: Record, name: str | None = None) -> str:
        """Stores an input and returns its name, which by default is a hash of its content."""
        data = record.model_dump_json().encode()
        name = name or ids.content_hash(data)
        self._bucket.write(_key(name), data)
        return name

    def has(self, name: str) -> bool:
        return any(self._bucket.keys(_key(name)))

    def folder(self, name: str) -> FolderInput:
        try:
            return FolderInput.model_validate_json(self._bucket.read(_key(name)))
        except Missing:
            # Version 0.1.0 stored no inputs. Each of its releases holds only a folder, and has that folder's name.
            manifest = read_manifest(self._bucket, name)
            library = read_library(self._bucket, manifest.index or name)
            return FolderInput(settings=manifest.settings, library=library, actions=manifest.actions)

    def articles(self, name: str | None) -> Library:
        """The source articles in the named input. With no name, the library is empty."""
        return Library.model_validate_json(self._bucket.read(_key(name))) if name else Library(documents=())

    def articles_by_path(self, name: str | None) -> dict[str, Document]:
        return {document.path: document for document in self.articles(name).documents}

    def answers(self, name: str | None) -> tuple[SavedAnswer, ...]:
        """The saved answers in the named input. With no name, there are none."""
        return SavedAnswers.model_validate_json(self._bucket.read(_key(name))).answers if name else ()

    def current_answers(self) -> str | None:
        """The name of the input with the latest saved answers, which may not be in the live release yet."""
        return AnswersPointer.model_validate(self._table.get(_ANSWERS_KEY) or {}).input

    def set_answers(self, answers: tuple[SavedAnswer, ...]) -> None:
        """Replaces all saved answers unconditionally. Use `change_answers` wherever others may be saving too."""
        self._table.put(self._store_answers(answers).model_dump())

    def change_answers(self, change: Callable[[dict[str, SavedAnswer]], SavedAnswer]) -> SavedAnswer:
        """Applies `change` to the saved answers and stores the result. If someone else saves first, it is run again.

        `change` edits a dict of the answers by id, and returns the answer that it added, edited or removed.
        """
        for _ in range(_MAX_TRIES):
            before = self.current_answers()
            by_id = {answer.answer_id: answer for answer in self.answers(before)}
            changed = change(by_id)
            after = self._store_answers(tuple(by_id.values()))
            condition = "#input = :before" if before else "attribute_not_exists(#input)"
            won, stored = self._table.put(after.model_dump(), condition, **({"before": before} if before else {}))
            # If the response to a successful write is lost, the SDK repeats it, and the repeat fails its condition.
            if won or (stored or {}).get("input") == after.input:
                return changed
        raise Conflict("Others kept saving answers at the same moment, so nothing was saved. Try again.")

    def overrides(self, name: str | None) -> Overrides:
        """The overrides in the named input. With no name, there are none."""
        return Overrides.model_validate_json(self._bucket.read(_key(name))) if name else Overrides()

    def current_overrides(self) -> str | None:
        """The name of the input with the latest overrides, which may not be in the live release yet."""
        return self._overrides_pointer().input

    def settings_changes(self) -> Iterator[SettingsChange]:
        """Yields every change that was made to the overrides, newest first."""
        name = self._overrides_pointer().history
        while name:
            yield from (page := self._history_page(name)).changes
            name = page.earlier

    def change_overrides(
        self, change: Callable[[Overrides, int], tuple[Overrides, SettingsChange] | None]
    ) -> SettingsChange | None:
        """Stores the overrides that `change` returns, and adds to the history. If someone saves first, it runs again.

        `change` is given the current overrides and the number for its entry in the history. It returns None if there is
        nothing to change.
        """
        for _ in range(_MAX_TRIES):
            before = self._overrides_pointer()
            page = self._history_page(before.history)
            if not (changed := change(self.overrides(before.input), page.changes[0].number + 1 if page.changes else 1)):
                return None
            overrides, entry = changed
            if len(page.changes) >= _CHANGES_PER_PAGE:
                page = SettingsHistory(earlier=before.history)
            after = OverridesPointer(
                input=self.store(overrides) if overrides.by_key else None,
                history=self.store(SettingsHistory(changes=(entry, *page.changes), earlier=page.earlier)),
            )
            condition = "attribute_not_exists(pk) OR #history = :before"
            won, stored = self._table.put(after.model_dump(), condition, before=before.history or "")
            # If the response to a successful write is lost, the SDK repeats it, and the repeat fails its condition.
            if won or (stored or {}).get("history") == after.history:
                return entry
        raise Conflict("Others kept saving settings at the same moment, so nothing was saved. Try again.")

    def _overrides_pointer(self) -> OverridesPointer:
        return OverridesPointer.model_validate(self._table.get(_OVERRIDES_KEY) or {})

    def _history_page(self, name: str | None) -> SettingsHistory:
        return SettingsHistory.model_validate_json(self._bucket.read(_key(name))) if name else SettingsHistory()

    def _store_answers(self, answers: tuple[SavedAnswer, ...]) -> AnswersPointer:
        return AnswersPointer(input=self.store(SavedAnswers(answers=answers)) if answers else None)


def _key(name: str) -> str:
    return f"inputs/{name}.json"
