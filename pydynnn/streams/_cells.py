"""How gaps, numbers and dates are spelled in one cell."""

import math
import re
import unicodedata
from datetime import datetime
from enum import Enum
from functools import lru_cache

Cell = str | float | int | bool | None


class Kind(Enum):
    NUMBER = "numbers"
    DATE = "dates"
    BOOLEAN = "booleans"
    CATEGORY = "categories"
    OBJECT = "tags"


MEASURES = (Kind.NUMBER, Kind.DATE)
# Gaps in every column.
BLANKS = frozenset({"", "?"})
# Gaps, in any letter case, unless the column is declared to hold categories.
GAP_WORDS = BLANKS | {"n/a", "n.a.", "na", "#n/a", "<na>", "nan", "nat", "null", "\\n"}
# Gaps among numbers and dates, but values among words.
GAP_MARKS = frozenset({"none", "-", "--", "\u2013", "\u2014", "."})
BOOLEANS = {"true": 1.0, "false": 0.0}

_LONGEST_NUMBER = 400  # the largest float, written out, has 309 digits
MINUS = "\u2212"
GROUP_SPACES = " '\u2019\u00a0\u202f"
CURRENCY = "$€£¥₹"
_ASCII_MARKS = str.maketrans(f"{MINUS}\uff0d\uff0e", "--.")
_UNIT = "[kmµ]g|[ckm]m|ms|min|ml|[kmg]b|[kmg]?hz|kwh?|°[cf]?"
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\\.?"

# These two are wider than what is parsed, so that "12 kg" or "3/4/24" is refused with advice
# and does not pass for a category.
_LIKE_NUMBER = re.compile(
    rf"""[-+{MINUS}(<>~='"{CURRENCY}\s]{{0,4}} (?:(?:usd|eur|gbp|chf|jpy)\s?)?
    (?: inf(?:inity)?
      | [.,]?\d+(?:[{GROUP_SPACES}]\d{{3}}|[.,]\d{{2,3}}(?=[.,]\d+(?![.\d])))*+(?:[.,]\d*)?
        (?:e[-+]?\d+|d[-+]\d+)? (?:\s?[-%)'"{CURRENCY}] | \s[a-zµ°/]{{1,4}} | {_UNIT})?
      | \d+[.,]\d+[a-zµ°/]{{1,4}} )""",
    re.IGNORECASE | re.VERBOSE,
)
_LIKE_DATE = re.compile(
    rf"""(?: \d{{4}}([-/.])\d\d?\1\d\d? | \d\d?([-/.])\d\d?\2(?:\d{{4}}|\d\d)
      | \d{{4}}年\d\d?月\d\d?日
      | (?:[a-z]{{3,9}},?\s)? (?: \d\d?(?:st|nd|rd|th|\.)?[-\s]?{_MONTH}
                               | {_MONTH}\s\d\d?(?:st|nd|rd|th)? ) ,?[-\s]?(?:\d{{4}}|\d\d)
    ) (?:,?[T\s]\s*\d\d?[:.]?\d\d.*)?
    | \d\d/{_MONTH}/\d{{4}}\b.* | (?:[a-z]{{3}}\s)?{_MONTH}\s+\d\d?\s\d\d:\d\d.*
    | \d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?:\s?[ap]m)?""",
    re.IGNORECASE | re.VERBOSE,
)
_UTC_NAME = re.compile(r"(?:GMT|UTC)([-+]\d\d:?\d\d)?")
_DIGIT = re.compile(r"\d|inf", re.IGNORECASE)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_TIME_OF_DAY = re.compile(r"(\d\d?):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")
_GROUPED = {
    decimal: re.compile(
        rf"[-+]?[1-9]\d{{0,2}}(?:[{GROUP_SPACES}{mark}]\d{{3}})+(?:[{decimal or '.'}]\d*)?"
    )
    for decimal, mark in ((None, ""), (".", ","), (",", "."))
}
_GROUPED_BEFORE_POINT = re.compile(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+\.\d+")
# A comma that cannot be a thousands mark.
_DECIMAL_COMMA = re.compile(
    r"[-+]?(?:\d+,(?:\d\d?|\d{4,})|(?:0|\d{4,}|\d+(?:\.\d{3})+),\d+)(?:[eE][-+]?\d+)?"
)
_DECIMAL_POINT = re.compile(r"[-+]?\d*\.\d+(?:[eE][-+]?\d+)?")
_USUAL_PATTERNS = [
    (date + time).strip()
    for date in (
        *("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%Y/%m/%d", "%d.%m.%Y", "%d.%m.%y"),
        *("%d-%m-%Y", "%m-%d-%Y", "%Y-%m-%d", "%Y.%m.%d", "%d-%b-%Y", "%d-%b-%y", "%d %b %Y"),
        *("%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%Y年%m月%d日", ""),
    )
    for time in ("", " %H:%M", " %H:%M:%S", " %H.%M.%S", " %I:%M %p", " %I:%M:%S %p")
]


def text_of(cell: Cell) -> str:
    """Spell a cell as a text file would, without stray spaces."""
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, float):
        return "" if math.isnan(cell) else repr(cell).removesuffix(".0")
    return "" if cell is None else str(cell)


def tidy(text: str) -> str:
    """Give one spelling to texts that look the same."""
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ").strip()


def plainest(text: str) -> str:
    """Drop what differs between programs that write one value: "TRUE" is "true", "2.0" is "2"."""
    text = tidy(text)
    if text.lower() in BOOLEANS:
        return text.lower()
    return text[:-2] if text.endswith(".0") and text[:-2].lstrip("-").isdecimal() else text


def is_gap(text: str) -> bool:
    """Whether the text is a gap in a column of numbers."""
    folded = text.lower()
    return folded in GAP_WORDS or folded in GAP_MARKS


def looks_like(text: str) -> Kind | None:
    """Say what kind of column the text points to. A gap points to none."""
    return Kind.CATEGORY if len(text) > _LONGEST_NUMBER else _looks_like(text)


@lru_cache(maxsize=4096)
def _looks_like(text: str) -> Kind | None:
    if is_gap(text):
        return None
    if _DIGIT.search(text):
        if _LIKE_DATE.fullmatch(text):
            return Kind.DATE
        if _LIKE_NUMBER.fullmatch(text.replace("\uff0e", ".")):
            return Kind.NUMBER
    return Kind.BOOLEAN if text.lower() in BOOLEANS else Kind.CATEGORY


def has_decimal_commas(texts: set[str]) -> bool:
    """Whether some number plainly has a decimal comma, and none could have a decimal point."""
    has_comma = any(map(_DECIMAL_COMMA.fullmatch, texts))
    return has_comma and not any(map(_DECIMAL_POINT.fullmatch, texts))


def could_be_thousands(text: str) -> bool:
    """Whether the text is a number such as "1.234"."""
    return "." in text and "," not in text and bool(_GROUPED[","].fullmatch(text))


def parse_number(text: str, decimal: str | None) -> float:
    """Parse a number, or raise ValueError. Unless `decimal` is given, "1,234" is refused."""
    text = text.translate(_ASCII_MARKS)
    if _GROUPED[decimal].fullmatch(text) or (not decimal and _GROUPED_BEFORE_POINT.fullmatch(text)):
        text = re.sub(rf"[^-+\d{decimal or '.'}]", "", text)
    if decimal == "," and "." in text:
        raise ValueError(text)
    return float(text.replace(",", ".") if decimal == "," else text)


def parse_iso(text: str) -> datetime | float:
    """Parse a date, or give the seconds since midnight of a bare time."""
    if _ISO_DATE.match(text):
        return datetime.fromisoformat(text.removesuffix(" UTC"))
    if time := _TIME_OF_DAY.fullmatch(text):
        return int(time[1]) * 3600 + int(time[2]) * 60 + float(time[3] or 0)
    raise ValueError(text)


def parse_date(text: str, pattern: str) -> datetime | None:
    """Return None if the `strptime` pattern does not fit."""
    if "%z" in pattern and "GMT" not in pattern and "UTC" not in pattern:
        text = _UTC_NAME.sub(lambda name: name[1] or "+0000", text)
    try:
        return datetime.strptime(text, pattern)
    except (ValueError, re.error):
        return None


def date_patterns(texts: list[str]) -> list[str]:
    """Return the usual patterns that fit all these dates, to suggest to the user."""
    return [fit for fit in _USUAL_PATTERNS if all(parse_date(text, fit) for text in texts)]
