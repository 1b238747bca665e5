"""Removes the model's own sign-off from a reply, because Send adds the company's signature.

A sign-off is a closing, such as "Best regards,", and the lines that name the writer. In a language whose closings we
do not know, it is recognised by its shape, or by the company's name. When in doubt, the text is kept.
"""

import re
from collections.abc import Sequence

from replydesk.domain.phrases import translations
from replydesk.domain.settings import Settings
from replydesk.mail.rules import quoting

MAX_LINES = 16
"""How far from the end a sign-off may start."""
MAX_NAME_LINES = 5
MAX_WORDS = 5
MAX_LINE = 60

_CLOSING = re.compile(rf"{quoting.SIGN_OFFS}|(?:many )?thanks(?: again)?|thank you|cheers|yours \w+ly", re.IGNORECASE)
_COMMAS, _FULL_STOPS = ",，、،", ".!?。！？؟।"
_SENTENCE_BREAK = re.compile(r"(?<=[.!?]) +|(?<=[。！？])(?=\S)")
_LIST_OR_CODE = re.compile(r"\s*(?:[-*•>] |\d+[.)] |[`|#])|\s{4}")
_PLACEHOLDER = re.compile(r"\[[^\]\d]{1,30}\]|\{\w{1,30}\}")
_CONTACT = re.compile(r"(?:\w{1,9}[.:] )?(?:\S+[@.]\w{2,}\S*|[+(\d][\d ()./-]{6,})")
_POSTSCRIPT = re.compile(r"\W*(?:p\.? ?[sd]\b|追伸)", re.IGNORECASE)
# The words that make a company's name the name of its support team.
_TEAM = re.compile(
    r"\b(?:the|your|ihr|dein|das|l|votre|el|de|il|di|het|at|customer|support|service|team|[eé]quip[eo]|soporte)\b"
    r"|サポート|チーム|客服|团队"
)


def without_sign_off(text: str, settings: Settings, language: str | None) -> str:
    """Return the reply without its sign-off. A postscript below the sign-off is kept."""
    signer = _Signer(settings, language)
    # Twice, for a closing above another: "Thanks," and then "Best regards,".
    return _strip_once(_strip_once(text, signer), signer)


def _strip_once(text: str, signer: "_Signer") -> str:
    lines = text.split("\n")
    for at in range(max(0, len(lines) - MAX_LINES), len(lines)):
        # A small model may sign at the end of its last paragraph, so each sentence's start is tried too.
        for column in (0, *(match.end() for match in _SENTENCE_BREAK.finditer(lines[at]))):
            above = "\n".join([*lines[:at], lines[at][:column]])
            if not above.strip() or above.rstrip()[-1] in ":：" or above.count("```") % 2:
                continue
            below = [lines[at][column:], *lines[at + 1 :]]
            if length := signer.sign_off_length(below, above):
                kept = re.sub(r"\n[-—_ ]+\Z", "", above.rstrip()).rstrip()
                return "\n\n".join(filter(None, [kept, "\n".join(below[length:]).strip()]))
    return text


class _Signer:
    """Knows the names and closings with which a model might sign for this company."""

    def __init__(self, settings: Settings, language: str | None) -> None:
        self._company = " ".join(_words(settings.company))
        own = settings.phrases(language).signature.replace("{team}", settings.team)
        self._own_lines = {_bare(line).casefold() for line in own.split("\n") if _words(line)}
        signatures = (own, *(each["signature"] for each in translations().values()))
        self._closings = {_bare(each.partition("\n")[0]).casefold() for each in signatures if "\n" in each}

    def sign_off_length(self, lines: Sequence[str], above: str) -> int:
        """Return how many of the lines are a sign-off, or 0 if the first does not start one."""
        first = lines[0]
        if not _words(first) or _LIST_OR_CODE.match(first):
            return 0
        is_known = self._is_closing(first)
        length = 1 + self._name_length(lines[1:], is_expected=is_known and len(_bare(first)) > len("thank you"))
        names, rest = [line for line in lines[1:length] if line], "\n".join(lines[length:]).strip()
        is_ours = any(map(self._is_team, names))
        if rest and not _POSTSCRIPT.match(rest) and not (is_known and is_ours):
            return 0
        if is_known:
            is_sign_off = is_ours or self._is_used_as_closing(first, above, has_name=bool(names))
        else:
            is_sign_off = self._is_one_line(first, above) or self._has_closing_shape(first, names, above)
        return length if is_sign_off else 0

    def _is_closing(self, line: str) -> bool:
        words = _bare(line).casefold()
        return bool(_CLOSING.fullmatch(words)) or words in self._closings

    def _is_used_as_closing(self, line: str, above: str, *, has_name: bool) -> bool:
        """Tell "Best," from a plan called "Best", and "Thanks," from the courtesy "Thanks!"."""
        if line[-1] in _COMMAS or _bare(line).casefold() in self._closings:
            return True
        is_word = len(_bare(line)) <= len("yours")
        return not is_word and above.endswith("\n") and (has_name or line[-1] not in _FULL_STOPS)

    def _is_one_line(self, line: str, above: str) -> bool:
        """Whether the line is a whole sign-off, as "Regards, Ann" and "The Acme Team" are."""
        closing, *name = re.split(f"[{_COMMAS}] ?", line, maxsplit=1)
        if name and self._is_closing(closing):
            return self._is_team(name[0]) or self._is_name(name[0])
        starts_line = above.endswith("\n\n") or (above.endswith("\n") and above.rstrip()[-1] in f"{_FULL_STOPS}-—_")
        return starts_line and self._is_team(line) and (line[-1] not in _FULL_STOPS or line[0] in "—–")

    def _has_closing_shape(self, line: str, names: Sequence[str], above: str) -> bool:
        """Whether a line that we cannot read is a closing: a few words that open a paragraph, above a name."""
        is_short = _is_short(line) and not self._mentions_company(line) and line[-1] not in _FULL_STOPS
        if not (is_short and names and above.endswith("\n\n")) or names[0][0].islower():
            return False
        if line[-1] in _COMMAS:
            return above.rstrip()[-1] in _FULL_STOPS or self._mentions_company(names[-1])
        return len(_words(line)) <= 3 and self._is_team(names[0]) and _words(names[0]) != self._company.split()

    def _name_length(self, lines: Sequence[str], *, is_expected: bool) -> int:
        """Count the lines that name the writer or give their contact details.

        `is_expected` means that they follow an unmistakable closing, so that any few words are taken for a name.
        """
        length = count = 0
        for at, line in enumerate(lines):
            if not line:
                continue
            is_adjacent = at == length
            is_first = is_expected and not count and _is_short(line) and line[-1] not in _FULL_STOPS
            is_detail = count and is_adjacent and _CONTACT.fullmatch(line)
            is_name = (is_adjacent or not count) and self._is_name(line)
            is_writer = is_first or is_detail or is_name or self._is_team(line)
            if count == MAX_NAME_LINES or not is_writer or self._is_closing(line):
                break
            length, count = at + 1, count + 1
        return length

    def _is_name(self, line: str) -> bool:
        """Whether the line could name a person or a team: a few words, with capitals or with the company's name."""
        if not _is_short(line) or line[-1] in _FULL_STOPS:
            return False
        words = re.findall(r"[^\W\d_]+", line)
        return self._mentions_company(line) or all(word[0].isupper() or _TEAM.fullmatch(word) for word in words)

    def _is_team(self, line: str) -> bool:
        """Whether the line is nothing but our own name, a line of our signature, or a placeholder for a name."""
        if _bare(line).casefold() in self._own_lines or _PLACEHOLDER.fullmatch(line.strip("*_ ")):
            return not _LIST_OR_CODE.match(line)
        others = _TEAM.sub("", " ".join(_words(line)).replace(self._company, " ", 1))
        return self._mentions_company(line) and not others.strip() and not _LIST_OR_CODE.match(line)

    def _mentions_company(self, line: str) -> bool:
        return bool(self._company) and self._company in " ".join(_words(line))


def _is_short(line: str) -> bool:
    """Whether the line is a few words, with no figure, link, label or markup."""
    is_plain = not re.search(r"[\d:：/@`]|\w\.\w\w", line) and not _LIST_OR_CODE.match(line)
    return is_plain and len(line) <= MAX_LINE and bool(_words(line)) and len(line.split()) <= MAX_WORDS


def _bare(line: str) -> str:
    return line.strip(f" *_—–{_COMMAS}{_FULL_STOPS}")


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())
