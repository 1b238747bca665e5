"""Loads the small invented companies in this folder, and runs triage, search and drafting with no model key."""

import json
import tomllib
from datetime import UTC, datetime
from pathlib import Path

from replydesk.domain.context import EmailContext, Turn
from replydesk.domain.documents import Library
from replydesk.domain.message import Email
from replydesk_admin.ingest.folder import read_library
from replydesk_admin.ingest.indexing import prepare_models, write_index
from replydesk_admin.ingest.settings_file import load_settings
from replydesk_admin.ingest.vectors import CachingEmbedder
from replydesk_admin.progress import SILENT
from replydesk_ops.keyless.models import KeylessModels
from replydesk_ops.keyless.quoting import quote
from replydesk_ops.keyless.routing import classify


def company(name):
    """Load a company: its `documents`, and the questions that those have `answered` and left `unanswered`."""
    return tomllib.loads((Path(__file__).parent / f"{name}.toml").read_text(encoding="utf-8"))


def write_folder(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def json_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]


def turn(text, subject="", author="customer"):
    return Turn(email_id="e", author=author, at=datetime(2026, 1, 1, tzinfo=UTC), subject=subject, text=text)


def email(text, subject=""):
    return Email(sender="ann@example.org", customer="ann@example.org", subject=subject, text=text, new_text=text)


def searcher_of(index, settings):
    return KeylessModels().searcher(_Release(index, settings))


class _Release:
    def __init__(self, index, settings):
        self.settings, self.folder = settings, lambda part: index
        self.layered_answers = Library(documents=())


class KeylessPipeline:
    """Indexes a knowledge folder, then routes, searches and quotes in the pipeline's order, with no chat model."""

    def __init__(self, kb, work, cache=None):
        self.settings = load_settings(kb)
        self.library, _ = read_library(kb, self.settings)
        models, provider, cache = KeylessModels(), self.settings.embedding, cache or work / "cache"
        self.embedder = CachingEmbedder(models.embedder(provider), provider, cache, SILENT)
        write_index(self.library, work, self.embedder)
        prepare_models(self.library, self.settings, work, cache, models, SILENT)
        self.searcher = searcher_of(work / "index", self.settings)
        self.routing = work / "routing"

    def route(self, text, subject=""):
        return self.settings.known_department(classify(email(text, subject), self.settings, self.routing))

    def draft(self, unanswered, passages, history=()):
        context = EmailContext(
            email=email(unanswered[-1].text), history=history, unanswered=unanswered, passages=passages
        )
        return quote(context, self.settings, self.library)

    def answer(self, *unanswered, history=()):
        first = (*history, *unanswered)[0]
        found = self.searcher.find(unanswered, history, self.route(first.text, first.subject))
        return self.draft(unanswered, found, history)
