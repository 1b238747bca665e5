"""Tracks the sources that the model has been shown during one draft. A reply may cite these and nothing else."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from replydesk.agent.drafting.document_search import DocumentSearch
from replydesk.agent.prompting import clipped, tagged
from replydesk.domain.context import CALCULATION, TOOL_PREFIX, EmailContext, LookUp, Passage
from replydesk.domain.documents import is_saved_answer
from replydesk.mail.cards import mask_cards

# All of these limits are in characters.
MAX_PASSAGE = 6000
MAX_SHOWN = 12_000
"""For the passages of one tool result. The opening prompt gets more if the email has over two questions."""
MAX_RETRIEVED = 32_000
MAX_CITED_BEFORE = 24_000
"""For the passages that earlier replies in the thread cited."""
MAX_LOOK_UP = 40_000
MAX_LOOK_UPS_TOTAL = 140_000
MAX_EARLIER_LOOK_UPS = 60_000
"""For the look-ups that were made earlier in the thread, before this draft."""
LEFT_OUT = "The rest is left out for length."
NO_ROOM = "There is no room to read more. Finish with what you have read."

_ID = re.compile(r"(?:s|source)?[\s_-]?(\d{1,4})", re.IGNORECASE)
_MARKER = re.compile(r" ?[\[(](?:sources?(?: ids?)?:? )?(S\d{1,4}(?:(?:, ?| and )S\d{1,4})*)[\])]", re.IGNORECASE)
_SOURCE_LINE = re.compile(r"^(?:sources?|citations?): ?(S\d{1,4}(?:, ?S\d{1,4})*)\.?$", re.IGNORECASE | re.MULTILINE)


class Sources:
    """Passages, look-up results and action results, with the ids S1, S2 and so on, in the order of `given`."""

    def __init__(self, document_characters: int = MAX_RETRIEVED) -> None:
        """`document_characters` limits all that is shown of the documents, their listings included."""
        self._document_characters = document_characters
        self.given: list[Passage] = []
        self.listings: list[str] = []
        """The lists of documents that the model asked for. A title is not a source, so they have no id."""
        self.arguments: defaultdict[str, list[str]] = defaultdict(list)
        """The values that the model passed to each tool. A figure that a tool only echoes back is not evidence."""

    def show_initial(self, context: EmailContext, documents: DocumentSearch) -> list[str]:
        """Render the opening prompt's sources: retrieved passages, what earlier replies cited, the thread's look-ups
        and any actions' results.
        """
        questions = sum(len(turn.questions) for turn in context.unanswered)
        shown = [self._add(passage) for passage in context.binding_passages]
        found = [documents.with_governing_lines(each) for each in context.passages if each not in self.given]
        shown += self.show(found, min(max(MAX_SHOWN, questions * MAX_PASSAGE), MAX_RETRIEVED))
        cited = (documents.still_published(each) if each.is_document else [each] for each in context.cited_before)
        shown += self.show((it for each in cited for it in each if not self.has_shown(it)), MAX_CITED_BEFORE)
        for look_up in _most_recent(context.look_ups):
            given = [value if isinstance(value, str) else json.dumps(value) for value in look_up.arguments.values()]
            shown += filter(None, [self.show_look_up(look_up, given, earlier=True)])
        return shown + [self._add(_clip_passage(result, MAX_LOOK_UP)) for result in context.results]

    def show(self, passages: Iterable[Passage], budget: int = MAX_SHOWN) -> list[str]:
        """Add as many of the passages as fit in `budget`, in order, and return each one rendered for the prompt."""
        shown = []
        budget = min(budget, self._room)
        for passage in (_clip_passage(whole, MAX_PASSAGE) for whole in passages):
            if (known := self._find(passage)) is not None:
                shown.append(f"S{known + 1}, shown above.")
                continue
            budget -= len(passage.text)
            if budget < 0 and passage.document != CALCULATION:
                break
            shown.append(self._add(passage))
        return shown

    def show_result(self, passages: Sequence[Passage], budget: int = MAX_SHOWN) -> str:
        """Like `show`, but returns a tool's whole result, which says so if any passage did not fit."""
        shown = self.show(passages, budget)
        if len(shown) < len(passages):
            shown.append(NO_ROOM if self._room < MAX_PASSAGE else f"{LEFT_OUT} Call again for more.")
        return "\n".join(shown)

    def show_listing(self, listing: str) -> str:
        if listing in self.listings:
            return "It is listed above."
        if len(listing) > self._room:
            return NO_ROOM
        self.listings.append(listing)
        return listing

    def admit(self, passage: Passage) -> str:
        """Make a text citable that the model has read elsewhere in its prompt, and return its id."""
        if passage not in self.given:
            self.given.append(passage)
        return self.id_of(passage)

    def show_look_up(self, look_up: LookUp, arguments: Iterable[str], *, earlier: bool = False) -> str | None:
        """Add a look-up's result and return it rendered, or return None if the look-ups' budget is used up.

        Look-ups have a budget of their own, so that long articles cannot crowd out the customer's records.
        """
        age = (f"looked up earlier, on {look_up.on}",) if earlier else ()
        passage = Passage(
            document=TOOL_PREFIX + look_up.name, title=mask_cards(look_up.call), headings=age, text=look_up.text
        )
        if passage in self.given:
            return f"{self.id_of(passage)}, shown above."
        if self._total_size(records=True) + len(passage.text) > MAX_LOOK_UPS_TOTAL:
            return None
        self.arguments[passage.document] += arguments
        return self._add(passage)

    def has_shown(self, passage: Passage) -> bool:
        """Whether the model has seen this passage, by itself or as part of a longer one.

        The same words in another document do not count, since there they may be about another product.
        """
        return any(each.document == passage.document and passage.text in each.text for each in self.given)

    def render(self, passage: Passage) -> str:
        return tagged(
            "source",
            passage.text,
            id=self.id_of(passage),
            document=passage.document,
            title=" > ".join(dict.fromkeys(filter(None, (passage.title, *passage.headings)))),
            url=passage.url or "",
            saved_answer="true" if is_saved_answer(passage.document) else "",
        )

    def id_of(self, passage: Passage) -> str:
        return f"S{self.given.index(passage) + 1}"

    def named(self, citation: str) -> list[Passage]:
        """Return the sources that a citation names by id, path, title, URL or tool name. A made-up one names none."""
        name = citation.strip(" \t\n[]()<>\"'`.")
        if match := _ID.fullmatch(name) or re.match(r"S(\d{1,4})[:( ]", name):
            return self.given[int(match[1]) - 1 : int(match[1])] if int(match[1]) else []
        return [passage for passage in self.given if name.casefold() in _citable_names(passage)]

    def _add(self, passage: Passage) -> str:
        self.given.append(passage)
        return self.render(passage)

    @property
    def _room(self) -> int:
        """How many more characters of the documents may be shown."""
        return self._document_characters - self._total_size(records=False) - sum(map(len, self.listings))

    def _total_size(self, *, records: bool) -> int:
        """Count the characters shown so far, either of look-up and action results, or of all other sources."""
        return sum(len(each.text) for each in self.given if each.is_call_result == records)

    def _find(self, passage: Passage) -> int | None:
        same = (
            i for i, each in enumerate(self.given) if (each.document, each.text) == (passage.document, passage.text)
        )
        return next(same, None)


def strip_citation_markers(text: str) -> tuple[str, list[str]]:
    """Remove citation markers such as `[S1]` from a reply, and return the clean text and the ids that they cited.

    Models write these even when told not to, and they mean nothing to a customer.
    """
    # A small model may cite by copying a `<source>` tag, and whatever follows it, to the end of its reply.
    text, _, copied = text.partition("\n<source")
    groups = _MARKER.findall(text) + _SOURCE_LINE.findall(text) + re.findall(r' id="S\d+"', copied)
    cited = [marker for group in groups for marker in re.findall(r"S\d+", group, re.IGNORECASE)]
    return _SOURCE_LINE.sub("", _MARKER.sub("", text)).strip(), cited


def _clip_passage(passage: Passage, limit: int) -> Passage:
    return passage.model_copy(update={"text": clipped(passage.text, limit)})


def _most_recent(look_ups: Sequence[LookUp]) -> Sequence[LookUp]:
    while sum(len(each.text) for each in look_ups) > MAX_EARLIER_LOOK_UPS:
        look_ups = look_ups[1:]
    return look_ups


def _citable_names(passage: Passage) -> set[str]:
    path = passage.document
    names = (path, path.removeprefix(TOOL_PREFIX), path.rpartition("/")[2], passage.url, passage.title)
    return {name.casefold() for name in names if name}
