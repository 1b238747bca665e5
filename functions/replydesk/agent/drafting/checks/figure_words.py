"""The words for numbers, units and months in English, German, French, Spanish, Italian, Portuguese and Dutch.

Units of time are listed for more languages. When a unit is not recognised, only the number beside it is compared.
"""

import re
from decimal import Decimal


def _numbered(text: str, first: int = 1, step: int = 1) -> dict[str, int]:
    """Map each word to its number, counting up from `first`. Words joined by `/` share a number."""
    return {word: first + step * place for place, group in enumerate(text.split()) for word in group.split("/")}


ONES = _numbered("one two three four five six seven eight nine")
TENS = _numbered("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10)
NUMBERS = {
    **ONES,
    **TENS,
    **_numbered("ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen", 10),
    **_numbered("zwei/deux drei/trois vier/quatre/cuatro fünf/cinq/cinco sechs/seis sieben/siete acht/huit/ocho", 2),
    "zehn": 10,
    "dix": 10,
    "diez": 10,
    "vierzehn": 14,
    "quatorze": 14,
    "catorce": 14,
    "dreißig": 30,
    "trente": 30,
    "treinta": 30,
    "sechzig": 60,
    "soixante": 60,
    "sesenta": 60,
}
MULTIPLES = {"hundred": 100, "k": 1000, "thousand": 1000, "million": 1_000_000, "万": 10_000, "만": 10_000}
MONTHS = _numbered(
    """january/jan/januar/janvier/enero/gennaio/janeiro/januari
    february/feb/februar/février/febrero/febbraio/fevereiro/februari
    march/mar/märz/mars/marzo/março/maart april/apr/avril/abril/aprile may/mai/mayo/maggio/maio/mei
    june/jun/juni/juin/junio/giugno/junho july/jul/juli/juillet/julio/luglio/julho august/aug/août/agosto/augustus
    september/sep/sept/septembre/septiembre/settembre/setembro october/oct/oktober/octobre/octubre/ottobre/outubro
    november/nov/novembre/noviembre/novembro december/dec/dezember/décembre/diciembre/dicembre/dezembro"""
)
MONTH_AFTER_DAY = rf"(?i:{'|'.join(sorted(MONTHS.keys() - {'may', 'march'}))})\b"
"""Matches the month in "1. März", whose full stop ends neither a sentence nor a list item's number.

"May" and "March" are left out, since they also begin English sentences.
"""

_DAYS = r"days?|tag(?:en?|es)?|jours?|d[ií]as?|giorn[oi]|dag(?:en)?"
_WORKING = r"ouvr\w+|hábil(?:es)?|laborables?|lavorativ[oi]|úteis"
# Each language's patterns for a business day, an hour, a day, a week, a month and a year, in that order.
_TIMES = {
    "Japanese": ("営業日", "時間", "日", "週", "[かヶカヵケ箇]月", "年"),
    "Chinese": ("[个個]?工作[日天]", "[个個]?小[时時]", "天", "周|[个個]?星期", "[个個]月", "年"),
    "Korean": ("영업일", "시간", "일", "주", "개월", "년"),
    "Russian": (r"рабоч\w+ д\w+", "час(?:а|ов)?", "день|дня|дней", r"недел\w+", r"месяц\w*", "года?|лет"),
    "Ukrainian": (r"робоч\w+ д\w+", "годин[аи]?", "дні|днів", r"тиж\w+", r"місяц\w+", "рік|роки|років"),
    "Polish": (r"dni robocz\w+", r"godzin\w*", "dni|dzień", r"tygod\w+", r"miesi\w+", "rok|lata?"),
    "Swedish": (r"(?:arbets|var|bank)dag\w*", r"timm\w+", "dagar", r"veck\w+", r"månad\w*", "år"),
    "Danish, Norwegian": (r"(?:arbejds|arbeids|hver|virke)dag\w*", "timer", "dager?", "u[gk]er?", r"måned\w*", "år"),
    "Turkish": (r"iş gün\w*", r"saat\w*", r"gün\w*", r"hafta\w*", "ay(?:da|lik)?", r"yil\w*"),
    "Hindi": ("कार्य ?दिवस", "घंट", "दिन", "सप्ताह|हफ्त", "महीन", "साल|वर्ष"),
}
_TIME_SIZES = (("workdays", 1), *(("seconds", 3600 * hours) for hours in (1, 24, 168)), ("months", 1), ("months", 12))
# Each row is a pattern, the base unit that it is converted to, and its size in that base unit. The first match wins.
# Months and business days are never converted to days, because "a month" and "30 days" are different promises.
UNITS: tuple[tuple[str, str, int], ...] = (
    (rf"(?:business|working)[ -]days?|weekdays?|(?:werk|arbeits)(?:{_DAYS})|(?:{_DAYS}) (?:{_WORKING})", "workdays", 1),
    (r"(?:business|working)[ -]hours?", "workhours", 1),
    *(("|".join(row[place] for row in _TIMES.values()), *size) for place, size in enumerate(_TIME_SIZES)),
    (r"seconds?|secs?|sekunden?|secondes?|segundos?", "seconds", 1),
    (r"minutes?|mins?|minuten|minutos?|minuti", "seconds", 60),
    (r"hours?|hrs?|h|stunden?|heures?|horas?|uur", "seconds", 3600),
    (rf"(?:calendar[ -]|kalender)?(?:{_DAYS})", "seconds", 86_400),
    (r"weeks?|wochen?|semaines?|semanas?|settiman[ae]|weken", "seconds", 7 * 86_400),
    (r"fortnights?", "seconds", 14 * 86_400),
    (r"(?:calendar[ -])?months?|monat(?:en?|s)?|mois|mes(?:es|e|i)?|mês|maand(?:en)?", "months", 1),
    (r"(?:calendar[ -])?years?|jahr(?:en?|es)?|ans|années?|años?|ann[oi]|anos?|jaar", "months", 12),
    (r"%|per ?cent|prozent|pour ?cent|por ciento", "percent", 1),
    (r"kb|kilobytes?", "kilobytes", 1),
    (r"mb|megabytes?", "kilobytes", 1000),
    (r"gb|gigabytes?", "kilobytes", 1000**2),
    (r"tb|terabytes?", "kilobytes", 1000**3),
    (r"cents?|¢", "cents", 1),
    (r"(?:ca?\$|cad)", "cad", 1),
    (r"(?:au?\$|aud)", "aud", 1),
    (r"(?:us ?)?\$|usd|(?:us[ -])?dollars?|dólar(?:es)?|bucks|ドル|美元|달러|доллар\w*", "usd", 1),
    (r"€|eur|euros?|ユーロ|欧元|유로|евро", "eur", 1),
    (r"£|gbp|pounds?", "gbp", 1),
    (r"¥|jpy|yen|円", "jpy", 1),
    (r"₹|inr|rupees?", "inr", 1),
    (r"chf", "chf", 1),
)
DURATIONS = ("seconds", "months", "workdays", "workhours")
CURRENCIES = {"cad", "aud", "usd", "eur", "gbp", "jpy", "inr", "chf"}
CURRENCY_FIRST = r"(?:us ?|ca?|au?)?\$|[€£¥₹]|(?:usd|eur|gbp|cad|aud|jpy|inr|chf)"


def parse_unit(word: str) -> tuple[str, int]:
    """Return the base unit and the multiplier for a unit word: `hours` gives `("seconds", 3600)`."""
    return next((measure, size) for pattern, measure, size in UNITS if re.fullmatch(pattern, word, re.IGNORECASE))


def parse_number(number: str) -> Decimal:
    """Parse a number such as `1,200.50`, `1 200,50` or `twelve hundred`, without knowing the locale.

    A separator that is followed by exactly three digits is read as a thousands separator, unless it cannot be one, as
    in `0.125`, `1234.125` and `1,234.125`.
    """
    total = part = Decimal(0)
    for token in re.findall(r"\d[\d.,']*|[^\W\d]+", re.sub(r"(?<=\d) (?=\d)", "", number.lower())):
        if token in MULTIPLES:
            part = (part or Decimal(1)) * MULTIPLES[token]
            if MULTIPLES[token] > 100:
                total, part = total + part, Decimal(0)
        else:
            part += _digits(token) if token[0].isdigit() else NUMBERS.get(token, 0)
    return total + part


def parse_readings(number: str, measure: str) -> list[Decimal]:
    """Return what a number may mean, the likeliest first. `6.275` is a fraction in English, and thousands in German.

    A percentage is a fraction, unless it is as round as `1,500%`. Anything else that ends in zero is thousands, or else
    `1.200 €` would support `€1.20`.
    """
    usual = parse_number(number)
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", number):
        if measure == "percent" and ("." in number or number[-1] != "0"):
            return [usual / 1000]
        if "." in number and number[-1] != "0":
            return [usual, usual / 1000]
    return [usual]


def _digits(token: str) -> Decimal:
    *groups, last = re.split(r"[.,']", token)
    is_mixed = len(set(re.findall(r"[.,']", token))) > 1
    is_fraction = groups and (len(last) != 3 or not int(groups[0]) or len(groups[0]) > 3 or is_mixed)
    return Decimal(f"{''.join(groups)}{'.' if is_fraction else ''}{last}")
