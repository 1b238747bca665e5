"""The sources that the model was given. A reply may cite these and nothing else."""

import re
from collections import defaultdict
from collections.abc import Iterable

from replydesk.domain.dossier import Passage
from replydesk.models.prompting import clipped, tagged

MAX_PASSAGE = 6000
MAX_SHOWN = 12_000
"""Characters in one showing: the first passages, or one tool's result."""
MAX_IN_ALL = 48_000
TOOL = "tool:"

_ID = re.compile(r"(?:s|source)?[\s_-]?(\d{1,4})", re.IGNORECASE)
_MARKER = re.compile(r" ?[\[(](?:sources?(?: ids?)?:? )?(S\d{1,4}(?:(?:, ?| and )S\d{1,4})*)[\])]", re.IGNORECASE)
_SOURCE_LINE = re.compile(r"^(?:sources?|citations?): ?(S\d{1,4}(?:, ?S\d{1,4})*)\.?$", re.IGNORECASE | re.MULTILINE)


class Sources:
    def __init__(self) -> None:
        self.given: list[Passage] = []
        self.arguments: defaultdict[str, list[str]] = defaultdict(list)
        """What the model passed to each tool. A tool that echoes a figure has not confirmed it."""

    def show(self, passages: Iterable[Passage]) -> list[str]:
        """Give ids to as many as fit, in order, and render each for the prompt."""
        shown = []
        room = min(MAX_SHOWN, MAX_IN_ALL - sum(len(passage.text) for passage in self.given))
        for whole in passages:
            passage = whole.model_copy(update={"text": clipped(whole.text, MAX_PASSAGE)})
            if (known := self._find(passage)) is not None:
                shown.append(f"S{known + 1}, shown above.")
                continue
            room -= len(passage.text)
            if room < 0:
                break
            self.given.append(passage)
            shown.append(self.render(passage))
        return shown

    def render(self, passage: Passage) -> str:
        return tagged(
            "source",
            passage.text,
            id=self.id_of(passage),
            document=passage.document,
            title=" > ".join(dict.fromkeys(filter(None, (passage.title, *passage.headings)))),
            url=passage.url or "",
        )

    def id_of(self, passage: Passage) -> str:
        return f"S{self.given.index(passage) + 1}"

    def named(self, citation: str) -> list[Passage]:
        """What a citation means, be it an id, a path, a public URL or a tool's name. Nothing, if it is false."""
        name = citation.strip(" \t\n[]()<>\"'`.")
        if match := _ID.fullmatch(name) or re.match(r"S(\d{1,4})[:( ]", name):
            return self.given[int(match[1]) - 1 : int(match[1])] if int(match[1]) else []
        return [passage for passage in self.given if name.casefold() in _names(passage)]

    def _find(self, passage: Passage) -> int | None:
        same = (
            i for i, each in enumerate(self.given) if (each.document, each.text) == (passage.document, passage.text)
        )
        return next(same, None)


def without_markers(text: str) -> tuple[str, list[str]]:
    """Models write `[S1]` in the text even when told not to. It is a citation, and means nothing to a customer."""
    # A small model may cite by copying out the source's tag, and whatever followed it, below its reply.
    text, _, copied = text.partition("\n<source")
    groups = _MARKER.findall(text) + _SOURCE_LINE.findall(text) + re.findall(r' id="S\d+"', copied)
    cited = [marker for group in groups for marker in re.findall(r"S\d+", group, re.IGNORECASE)]
    return _SOURCE_LINE.sub("", _MARKER.sub("", text)).strip(), cited


def _names(passage: Passage) -> set[str]:
    path = passage.document
    names = (path, path.removeprefix(TOOL), path.rpartition("/")[2], passage.url, passage.title)
    return {name.casefold() for name in names if name}
