"""Finds the figures in a text: amounts, dates, durations, addresses, links and other facts that code can compare.

Each figure is normalised to keys that rewording does not change. `two weeks` and `14-day` have the same key, as do
`$1,200` and `1.200,00 USD`.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal

from replydesk.agent.drafting.checks import figure_words as words

Key = tuple[object, ...]
"""A normalised figure: its kind or base unit, then its values, as in `("usd", 1200)` or `("date", 2027, 3, 1)`."""


@dataclass(frozen=True)
class Figure:
    kind: str
    text: str
    readings: frozenset[Key]
    """The possible meanings: `03/04/2027` has two. A source must contain one of them."""
    implies: frozenset[Key] = frozenset()
    """The less specific figures that this one also supports, as `1 March 2027` supports `March 2027`."""
    ends: frozenset[Key] = frozenset()
    """The two ends of a range. A source that gives both ends separately supports the range."""

    def is_in(self, keys: set[Key]) -> bool:
        return bool(self.readings & keys) or (bool(self.ends) and self.ends <= keys)

    @property
    def numbers(self) -> set[Decimal]:
        """The numbers as written, without their unit. The parts of a date are not numbers."""
        keys = (key for key in self.readings | self.implies if key[0] == "number")
        return {key[1] for key in keys if isinstance(key[1], Decimal)}


def find_figures(text: str) -> list[Figure]:
    """Return every figure in the text.

    Each pattern's matches are blanked out, so that the digits of a date or a link are not read again as numbers.
    """
    text = _DISGUISED_DOT.sub(".", unicodedata.normalize("NFKC", text).translate(_TURKISH_I))
    text = re.sub(r"\s+", " ", _ONE.sub(r"\1 one ", _HALF.sub("50% ", text)))
    text = _SUBSECTION.sub(r"\1", re.sub(r"(?<=\d) (?=, )", "", text))
    found: list[Figure] = []
    for pattern, read in _PARSERS:
        found += filter(None, map(read, pattern.finditer(text)))
        text = pattern.sub(" ¦ ", text)
    return found


def supported_figures(text: str) -> set[Key]:
    """Return the keys of every figure that a reply may state if it cites this text."""
    figures = [*find_figures(text), *implied_quantities(text)]
    return {key for figure in figures for key in figure.readings | figure.implies}


def implied_quantities(text: str) -> list[Figure]:
    """Return the quantities that a source gives without writing a number beside its unit.

    Only sources are read like this. In a reply, "you won't lose a single day" states no duration.
    """
    text = re.sub(r"[ \t]+", " ", unicodedata.normalize("NFKC", text).translate(_TURKISH_I))
    spelt_out = [f"1 {match['unit']}" for pattern in _ONE_UNIT for match in pattern.finditer(text)]
    spelt_out += [f"0.5 {match['unit']}" for match in _HALF_UNIT.finditer(text)]
    for match in _LIST.finditer(text):
        spelt_out += [f"{number} {match['unit']}" for number in re.findall(r"\d+", match["numbers"])]
    spelt_out += _with_earlier_unit(text)
    return find_figures(" ¦ ".join(spelt_out)) if spelt_out else []


def _with_earlier_unit(text: str) -> Iterator[str]:
    """Yield each number whose unit comes earlier in its sentence, with that unit.

    The unit is either announced ("the lifetime in seconds, up to 7200") or carried over from a quantity of the same
    thing ("3600 seconds by default, and at most 7200").
    """
    for match in _ANNOUNCED_UNIT.finditer(text):
        rest = _SENTENCE_END.split(text[match.end() : match.end() + 300])[0]
        for number in _LONE_NUMBER.finditer(rest):
            if not _ANY_UNIT.search(rest[: number.start()]) and "number of" not in rest[: number.start()]:
                yield f"{number['number']} {match['unit']}"
    for match in _CARRIED_UNIT.finditer(text):
        rest = _SENTENCE_END.split(text[match.end() : match.end() + 300])[0]
        for number in _LONE_NUMBER.finditer(rest):
            if _ONLY_BOUNDS.fullmatch(rest[: number.start()]):
                yield f"{number['number']} {match['unit']}"


def supported_by_table(text: str) -> set[Key]:
    """Return the keys for each bare number in the text combined with each bare unit.

    In a table or a tool's JSON, the unit is written apart from its numbers, as in `Price (USD)` or `days_left`.
    """
    units = units_in(_QUANTITY.sub("", _PRICE.sub("", text)))
    return {(measure, number * size) for number in numbers_in(text) for measure, size in units}


def numbers_in(text: str) -> set[Decimal]:
    """Return the numbers in the text that have no unit."""
    keys = (key for figure in find_figures(text) for key in figure.readings if key[0] == "number")
    return {key[1] for key in keys if isinstance(key[1], Decimal)}


def units_in(text: str) -> set[tuple[str, int]]:
    return set(map(words.parse_unit, set(_ANY_UNIT.findall(text.replace("_", " ").translate(_TURKISH_I)))))


def _figure(kind: str, text: str, *readings: Key, implies: Iterable[Key] = ()) -> Figure:
    return Figure(kind, text.strip(), frozenset(readings), frozenset(implies))


def _link(match: re.Match[str]) -> Figure | None:
    link = match[0].rstrip(".,;:!?'*_")
    bare = re.sub(r"^(?:https?://)?(?:www\.)?", "", link, flags=re.IGNORECASE)
    host, slash, rest = bare.partition("/")
    page = host.lower() + slash + rest
    if _FILE_NAME.fullmatch(link):
        return None
    wider = (host.lower(), re.split("[?#]", page)[0].rstrip("/"))
    # A link with a heading's anchor counts as the same page. A link with a route, such as `#/billing`, does not.
    pages = [("link", each.rstrip("/")) for each in (page, re.sub(r"#[\w-]*\Z", "", page))]
    return _figure("link", link, *pages, implies=(("link", each) for each in wider))


def _email(match: re.Match[str]) -> Figure:
    address = match[0].lower()
    return _figure("address", match[0], ("email", address), implies=[("link", address.partition("@")[2])])


def _date(match: re.Match[str]) -> Figure:
    parts = match.groupdict()
    year, day = (int(parts[name]) if parts.get(name) else None for name in ("year", "day"))
    month = words.MONTHS.get(parts["month"].lower()) or int(parts["month"])
    dates = {(month, day), (day, month)} if parts.get("slash") else {(month, day)}
    wider: list[Key] = [("number", number) for number in (year, day)]
    for month_, day_ in dates:
        wider += [("date", None, month_, day_), ("date", year, month_, None), ("date", None, month_, None)]
    return _figure("date", match[0], *(("date", year, *each) for each in dates), implies=wider)


def _weekday(match: re.Match[str]) -> Figure:
    """A weekday needs a source only when it is a deadline ("by Friday"). Any mention of that day supports it."""
    return _figure("date" if match["deadline"] else "count", match[0], ("weekday", match["day"].lower()))


def _time(match: re.Match[str]) -> Figure:
    hour, minute, half = int(match["hour"]), int(match["minute"] or 0), (match["half"] or "").lower()[:1]
    of_24 = {"a": hour % 12, "p": hour % 12 + 12}.get(half, hour)
    return _figure("time", match[0], ("time", of_24, minute), implies=[("number", hour)])


def _phone(match: re.Match[str]) -> Figure:
    digits = re.sub(r"\D", "", match[0]).lstrip("0")
    # The same number without a country code of one to three digits.
    local = [("digits", digits[start:]) for start in (1, 2, 3)]
    kind = "phone number" if match[0][0] in "+(" else "number"
    return _figure(kind, match[0], ("digits", digits), ("number", int(digits or 0)), implies=local)


def _named(kind: str) -> Callable[[re.Match[str]], Figure]:
    return lambda match: _figure(kind, match[0], (kind, re.sub(r"[\W_]", "", match[0].lower())))


def _street(match: re.Match[str]) -> Figure:
    return _figure("street address", match[0], ("street", *match[0].lower().split()[:-1]))


def _quantity(match: re.Match[str]) -> Figure:
    """Read a number or a range with its unit.

    A range supports its upper end but not its lower end: `5 to 10 days` does not promise 5 days.
    """
    measure, size = words.parse_unit(match["unit"])
    lows = words.parse_readings(low, measure)[:1] if (low := match.groupdict().get("low")) else []
    highs = words.parse_readings(match["high"], measure)
    keys = [(measure, *(number * size for number in (*lows, high))) for high in highs]
    wider: list[Key] = [*((measure, high * size) for high in highs), *(("number", each) for each in (*lows, *highs))]
    kind = "duration" if measure in words.DURATIONS else "amount"
    if re.match(r"[ -]old\b", match.string[match.end() : match.end() + 5]):
        kind = "age"
    ends = [("number", lows[0]), wider[0]] if lows else []
    return Figure(kind, match[0].strip(), frozenset(keys), frozenset(wider), frozenset(ends))


def _number(match: re.Match[str]) -> Figure:
    number, *others = words.parse_readings(match[0], "number")
    # A "count" needs no source. Small numbers in words mostly count parts of the email ("your two questions"), and
    # Japanese writes "per" with a 1.
    kind = "count" if number == 1 or (number < 10 and not match[0][0].isdigit()) else "number"
    apart = [("number", words.parse_number(each)) for each in match[0].split() if each.isdecimal()]
    return _figure(kind, match[0], *(("number", each) for each in (number, *others)), implies=apart)


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


def _either(options: Iterable[str]) -> str:
    return f"(?:{'|'.join(sorted(options, key=len, reverse=True))})"


# Scripts without spaces put letters right against a number, so these word boundaries ignore those scripts.
_START, _END = r"(?<![a-zà-ÿ\d])", r"(?![a-zà-ÿ\u0400-\u04ff])"
_UNIT = f"(?:{'|'.join(pattern for pattern, _, _ in words.UNITS)}){_END}"
_MULTIPLE = rf"(?: ?{_either(words.MULTIPLES)}{_END})"
_SMALL = rf"(?:{_either(words.TENS)}[ -]{_either(words.ONES)}|{_either(words.NUMBERS)}){_END}"
_SPELT = rf"(?:{_SMALL}|an?(?= hundred| thousand| million))(?:{_MULTIPLE}(?: (?:and )?{_SMALL})?){{0,2}}"
_SPACED = r"[1-9]\d{0,2}(?: \d{3}){1,4}(?:[.,]\d\d?)?(?![.,]?\d)"
_NUMBER = rf"(?:{_SPACED}|\d{{1,30}}(?:[.,']\d{{1,9}}){{0,5}}{_MULTIPLE}?|{_SPELT})"
_TO = r"(?: ?[-–—~〜至到] ?|から| (?:to|and|or|bis|à|a|y|et|und|tot|do|до|till|til) )"
_FILLER = r"(?: \(\d{1,4}\))?(?:[ -](?:more|extra|full|free|further|additional|whole|consecutive|single))?"
_MONTH = rf"{_START}(?P<month>(?!(?-i:may|mar|march)\b){_either(words.MONTHS)}){_END}"
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th|er|\.)?(?![\d:a-z])"
_WEEKDAY = r"(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_YEAR = r"(?P<year>(?:19|20)\d\d)(?!\d)"
_LABEL = r"[^\W_\u0e00-\uffff][\w-]{0,62}"

# A case-insensitive pattern matches the Turkish letters as `i`, but `str.lower` does not turn them into `i`.
_TURKISH_I = str.maketrans("ıİ", "iI")
_DISGUISED_DOT = _pattern(r" ?[\[(](?:\.|dot)[\])] ?| dot (?=com\b|net\b|org\b|io\b)")
_SUBSECTION = _pattern(r"(?<=\d) ?\( ?([a-z]) ?\)")  # 401(k) is 401k.
_HALF = _pattern(r"\bhalf[ -](?=price|off|the price)")
_ONE = _pattern(
    r"\b(within|for|after|takes?|lasts?|up to|than|about|around|have|get|in) an? "
    r"(?=(?:single |full |free |business |working )?(?:minute|hour|day|week|fortnight|month|year)\b)"
)
_FILE_NAME = _pattern(r"[\w.-]+\.(?:csv|pdf|json|txt|docx?|xlsx?|png|jpe?g|html?|xml|ics|js)")
_ANY_UNIT = _pattern(f"{_START}{_UNIT}")
_PRICE = _pattern(rf"{_START}(?P<unit>{words.CURRENCY_FIRST}) ?(?P<high>{_NUMBER})")
_QUANTITY = _pattern(rf"{_START}(?:(?P<low>{_NUMBER}){_TO})?(?P<high>{_NUMBER}){_FILLER}[ -]?(?P<unit>{_UNIT})")
_PERIOD = rf"(?P<unit>(?:business |working |calendar )?(?:minute|hour|day|week|fortnight|month|year)){_END}"
# "A month" is one month only where it cannot be a rate, as it is in "$12 a month".
_ONE_UNIT = (
    _pattern(rf"\b(?:an? (?:single|full|whole|entire|extra|additional|further|free)|(?:the|your) first) {_PERIOD}"),
    _pattern(rf"(?:\A|(?<=[.!?] )|(?<=\n)|\b(?:is|give|allow|wait|least|most) )(?-i:[Aa]n?) {_PERIOD}"),
    _pattern(rf"\ban? {_PERIOD}(?=['’]s\b| (?:ago|later|earlier)\b)"),
    _pattern(rf"\b(?:ein(?:e[mnrs]?)?|un[aeo]?|uma?|een|één) (?P<unit>{_UNIT})"),
)
_HALF_UNIT = _pattern(rf"\bhalf an? {_PERIOD}")
_LIST = _pattern(rf"(?<![\d.,])(?P<numbers>(?:\d{{1,4}}-?, ){{1,9}}\d{{1,4}}-?,?) or \d{{1,4}}[ -](?P<unit>{_UNIT})")
_SENTENCE_END = _pattern(r"[.!?](?:\s|\Z)|[。|]|\n\s*(?:\n|[-*#]|\d+[.)] )")
_ANNOUNCED_UNIT = _pattern(rf"(?:\b(?:in|en|em|number of) |\(|(?<=[a-z])_)(?P<unit>{_UNIT})")
_CARRIED_UNIT = _pattern(rf"\d[ -]?(?P<unit>{_UNIT})")
# A number with no noun of its own on either side, unlike those in "10 users" and "section 4". The lower end of a range
# is not one.
_LONE_NUMBER = _pattern(
    r"(?:\b(?:is|be|to|of|or|and|most|least|than|default|max(?:imum)?|min(?:imum)?|ist|bis|est|es|à) "
    r"|: ?|(?<=[a-z]) ?= ?)"
    rf"(?P<number>\d{{1,15}}(?:[.,]\d{{1,9}}){{0,4}})(?!{_TO}\d)"
    r"(?=[.,;](?!\d)|\)|\s*\Z| \(| (?:and|or|by|if|for|but|with|unless|when)\b)"
)
# Words that set a bound on a quantity without naming another thing.
_ONLY_BOUNDS = _pattern(
    r"(?:[\s,;()]|\d[\d.]*+|\b(?:and|or|but|the|an?|its?|this|which|you|is|can|may|be|to|of|by|at|up|with|no|more|less"
    r"|most|least|default|max(?:imum)?|min(?:imum)?|value|allowed|set|raised?|increased?|extend(?:ed)?"
    r"|lower(?:ed)?)\b)*+"
)
_PARSERS: tuple[tuple[re.Pattern[str], Callable[[re.Match[str]], Figure | None]], ...] = (
    (_pattern(rf"{_START}(?:[a-z]{{2,9}}://|www\.)[^\s<>\"`|()\[\]\u3000-\u30ff]+"), _link),
    (_pattern(rf"[a-z\d][a-z\d.+_%-]{{0,63}}@{_LABEL}(?:\.{_LABEL}){{1,6}}"), _email),
    (_pattern(rf"{_START}(?:{_LABEL}\.){{1,6}}(?-i:[a-z]{{2,24}}|[A-Z]{{2,24}})\b(?:/[^\s<>\"`|()\[\]]*)?"), _link),
    (_pattern(rf"{_START}{_YEAR}[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)(?:T(?=\d\d:))?"), _date),
    (_pattern(rf"{_START}(?:{_YEAR} ?[年년] ?)?(?P<month>\d\d?) ?[月월](?: ?(?P<day>\d\d?) ?[日号일])?"), _date),
    # A year ("2027年") or a day of each month is read as a plain number here, so that it is not taken for a duration.
    (_pattern(rf"{_START}{_YEAR}(?= ?(?:[年년]|год|рок|rok|yil))|(?<=[毎每]月)\d\d?|(?<=매월 )\d\d?"), _number),
    (_pattern(rf"{_START}(?P<day>\d\d?)(?:(?P<slash>[/-])|\.)(?P<month>\d\d?)[/.-]{_YEAR}"), _date),
    (_pattern(rf"{_START}{_DAY} (?:of |de )?{_MONTH}(?:\.?,? (?:de )?{_YEAR})?"), _date),
    (_pattern(rf"{_MONTH}\.? (?:the )?{_DAY}(?:,? {_YEAR})?"), _date),
    (_pattern(rf"{_MONTH},? (?:de |of )?{_YEAR}"), _date),
    (_pattern(rf"\b(?:in|by|until|from|before|next) {_MONTH}"), _date),
    (_pattern(rf"\btomorrow\b|\bnext (?:{_WEEKDAY}|week)\b"), _named("date")),
    (_pattern(rf"\b(?P<deadline>by |before )?(?P<day>{_WEEKDAY})\b"), _weekday),
    (_pattern(rf"{_START}(?P<hour>\d\d?)(?:[:.](?P<minute>\d\d))? ?(?P<half>[ap]\.?m|uhr){_END}"), _time),
    (_pattern(rf"{_START}(?P<hour>\d\d?):(?P<minute>\d\d)(?::\d\d(?:\.\d+)?)?(?P<half>)"), _time),
    (_pattern(r"\+\d(?:[ ().-]{0,2}\d){6,14}|(?<![\d.,])\(?\d{2,5}\)?[ .-]\d{3,4}[ .-]\d{4}(?!\d)"), _phone),
    (re.compile(r"\b\d{1,5} (?:[A-Z]\w{1,20} ){1,3}(?:Street|St|Road|Rd|Avenue|Ave|Lane|Boulevard|Blvd)\b"), _street),
    (_pattern(r"\b(?:hipaa|fedramp|ferpa|coppa|pci|soc ?[123]|iso[ -]?\d{4,5}|24/7)\b"), _named("term")),
    (_PRICE, _quantity),
    (_QUANTITY, _quantity),
    (_pattern(r"\b2fa\b|\bone-(?=time|off)"), lambda _: None),
    (_pattern(rf"{_START}[a-z]{{1,20}}\d[a-z\d]{{0,40}}"), _named("code")),
    (_pattern(rf"{_START}{_NUMBER}"), _number),
)
