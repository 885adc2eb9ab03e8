"""How files spell gaps, numbers and dates, beyond the plain forms that the encoder reads."""

import re
from collections import Counter
from datetime import datetime, timedelta
from enum import Enum
from functools import lru_cache


class Kind(Enum):
    NUMBER = "numbers"
    DATE = "dates"
    BOOLEAN = "booleans"
    CATEGORY = "categories"
    OBJECT = "lists"


MEASURES = (Kind.NUMBER, Kind.DATE)
# The gaps of a column that is declared to hold categories.
BLANKS = frozenset({"", "?"})
# The gaps of any other column of text, in any letter case.
GAP_WORDS = BLANKS | {"n/a", "n.a.", "na", "#n/a", "<na>", "nan", "nat", "null", "\\n"}
GAP_WORDS |= {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
# Gaps among numbers and dates, but values among words.
GAP_MARKS = frozenset({"none", "-", "--", "\u2013", "\u2014", "."})

_LONGEST_NUMBER = 400  # the largest float, written out, has 309 digits
_MINUS, _SPACES, _CURRENCY = "\u2212", " '\u2019\u00a0\u202f", "$€£¥₹₽₩₺₪₫฿"
_ASCII_MARKS = str.maketrans(f"{_MINUS}\uff0d\uff0e", "--.")
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\\.?"

# These two match more than can be parsed, so that "12 kg" or "3/4/24" is refused with advice and
# does not pass for a category.
_LIKE_NUMBER = re.compile(
    rf"""[-+{_MINUS}(<>~='"{_CURRENCY}\s]{{0,4}} (?:(?:usd|eur|gbp|chf|jpy)\s?)?
    (?: inf(?:inity)?
      | [.,]?\d+(?:[{_SPACES}]\d{{3}}|[.,]\d{{2,3}}(?=[.,]\d+(?![.\d])))*+(?:[.,\uff0e]\d*)?
        (?:e[-+]?\d+|d[-+]\d+)? (?:\s?[-%)'"{_CURRENCY}] | \s[a-zµ°/]{{1,4}}
                                 | [kmµ]g|[ckm]m|ms|min|ml|[kmg]b|[kmg]?hz|kwh?|°[cf]?)?
      | \d+[.,]\d+[a-zµ°/]{{1,4}} )""",
    re.IGNORECASE | re.VERBOSE,
)
_LIKE_DATE = re.compile(
    rf"""(?: \d{{4}}([-/.])\d\d?\1\d\d? | \d\d?([-/.])\d\d?\2(?:\d{{4}}|\d\d)
      | \d{{4}}年\d\d?月\d\d?日
      | (?:[a-z]{{3,9}},?\s)? (?: \d\d?(?:st|nd|rd|th|\.)?[-\s]?{_MONTH}
                               | {_MONTH}\s\d\d?(?:st|nd|rd|th|\b) ) ,?[-\s]?(?:\d{{4}}|\d\d)
    ) (?:,?[T\s]\s*\d\d?[:.]?\d\d.*)?
    | \d\d/{_MONTH}/\d{{4}}\b.* | (?:[a-z]{{3}}\s)?{_MONTH}\s+\d\d?\s\d\d:\d\d.*
    | \d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?:\s?[ap]m)?""",
    re.IGNORECASE | re.VERBOSE,
)
# A range of numbers, such as "3+", "< 100 DM", "10-19" or "5more". It is a category.
BAND = re.compile(
    r"(?=.{,40}$)(?:[<>≤≥].*\d.*|.*\d\s?\+.*|\d[\d.,]*\s?(?:[-\u2013]|to)\s?\d.*"
    r"|(?=.*\d).*(?:more|less|fewer|over|under|above|below|plus).*)",
    re.IGNORECASE,
)
# One number, with the text before and after it.
_WRAPPED = re.compile(
    rf"""((?:\D*(?:int|float)\d+\()? [^\d]*?)
    ([-{_MINUS}]?(?:\d+(?:[.,]\d+|[{_SPACES}]\d{{3}})*+|(?<![a-z])\.\d+)(?:e[-+]?\d+)?)
    (\D*[23]?|\W.*(?:dtype|device).*)""",
    re.IGNORECASE | re.VERBOSE,
)
_BEFORE_AMOUNT = re.compile(
    rf".*[(\[{{<>≤≥~≈'\"{_CURRENCY}] ?"
    r"|(?:rs|rp|rm|kr|zł|usd|eur|gbp|chf|jpy|cny|inr|brl|cad|aud|mxn|sek|nok|dkk|pln|zar)\.? ?",
    re.IGNORECASE,
)
# Not the end of an ordinal, of a file's or a mailbox's name, or of a street address.
_UNIT_AFTER = re.compile(r"(?!(?:st|nd|rd|th)\b|[-_@.,:]\w| [A-Z][a-z]+ [A-Z]).{1,24}")
# Accountants' negatives: "(5.00)", "($5.00)", "$(5.00)" and "5.00-".
_DEBIT = re.compile(rf"([{_CURRENCY}]? ?)\(([^(),\d-]*\d[^()]*(?<!,))\)|([^-]*\d)-")
# By decimal mark, numbers with their thousands set apart.
GROUPED = {
    ".": re.compile(
        rf"[-+]?[1-9]\d{{0,2}}(?:(?:[{_SPACES},]\d{{3}})+|(?:,\d\d)+,\d{{3}})(?:\.\d*)?"
    ),
    ",": re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:[{_SPACES}.]\d{{3}})+(?:,\d*)?"),
}
_USUAL_PATTERNS = [
    (date + time).strip()
    for date in (
        *("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%Y/%m/%d", "%d.%m.%Y", "%d.%m.%y"),
        *("%d-%m-%Y", "%m-%d-%Y", "%Y-%m-%d", "%Y.%m.%d", "%d-%b-%Y", "%d-%b-%y", "%d %b %Y"),
        *("%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%Y年%m月%d日", ""),
    )
    for time in ("", " %H:%M", " %H:%M:%S", " %H.%M.%S", " %I:%M %p", " %I:%M:%S %p")
]
# Forms that could be numbers or codes, and so are dates only in a column that must hold times.
TIME_PATTERNS = (
    *("%Y%m%d", "%Y%m%d%H%M%S", "%Y%m%d%H%M", "%Y%m%dT%H%M%S", "%Y%m%d%H", "%Y%m", "%Y"),
    *("%Y-%m", "%Y/%m", "%m/%Y", "%b %Y", "%B %Y", "%b-%Y", "%Y-Q%q", "%YQ%q", "%G-W%V"),
)
# Patterns for times that are a count: the seconds in its unit, and its value at the start of 1970.
COUNTED = {"excel": (86_400, 25_569), "%s": (1, 0)}
SERIAL_DATE = re.compile(r"[1-5]\d{4}(?:[.,]\d*)?")  # as a spreadsheet counts 1927 to 2064


def is_gap(text: str) -> bool:
    """Whether the text is a gap in a column of numbers or dates."""
    return (folded := text.lower()) in GAP_WORDS or folded in GAP_MARKS


def looks_like(text: str) -> Kind | None:
    """Say what kind of column the text points to. A gap points to none."""
    return Kind.CATEGORY if len(text) > _LONGEST_NUMBER else _looks_like(text)


@lru_cache(maxsize=4096)
def _looks_like(text: str) -> Kind | None:
    if is_gap(text):
        return None
    if _LIKE_DATE.fullmatch(text):
        return Kind.DATE
    if _LIKE_NUMBER.fullmatch(text):
        return Kind.NUMBER
    return Kind.BOOLEAN if text.lower() in ("true", "false") else Kind.CATEGORY


def signed(text: str) -> str:
    """Give an accountant's negative, such as "(5.00)", a leading minus sign instead."""
    debit = _DEBIT.fullmatch(text) if text.endswith((")", "-")) else None
    return "-" + "".join(filter(None, debit.groups())).strip() if debit else text


def parse_number(text: str, decimal: str | None) -> float:
    """Parse a number, or raise ValueError. Unless `decimal` is given, "1,234" is refused."""
    text, mark = signed(text).translate(_ASCII_MARKS), decimal or "."
    if GROUPED[mark].fullmatch(text) and (decimal or "." in text or text.count(",") != 1):
        text = re.sub(rf"[^-+\d{mark}]", "", text)
    if "_" in text or (mark == "," and "." in text):
        raise ValueError(text)
    is_long = 15 < len(text) < _LONGEST_NUMBER / 2 and text.lstrip("+-").isdecimal()
    return int(text) if is_long else float(text.replace(mark, "."))


def unwrapped(text: str) -> tuple[str, str]:
    """Split "12 kg" into the wrapper "#kg" and "12". A code such as "u12" has no wrapper."""
    match = _WRAPPED.fullmatch(signed(text)) if len(text) < 80 else None
    before, number, after = match.groups() if match else ("", text, "")
    if before.startswith("-") and number[0].isdecimal():  # as in "-$5"
        before, number = before[1:], "-" + number
    is_named = "." in number and before.endswith((" ", "=", ":"))
    if is_named or (_BEFORE_AMOUNT.fullmatch(before) if before else _UNIT_AFTER.fullmatch(after)):
        after = after.strip()  # "month" is "months", but "m" is not "ms"
        return f"{before.strip()}#{after.removesuffix('s') if len(after) > 2 else after}", number
    return "", text


def are_amounts(texts: list[str]) -> bool:
    """Whether nearly all of many different texts are numbers in at most three wrappers."""
    if len(texts) <= 20 or not any(unwrapped(text)[0] for text in texts[:: len(texts) // 8]):
        return False
    wrappers = Counter(unwrapped(text)[0] or looks_like(text) for text in texts)
    del wrappers[Kind.CATEGORY]
    return sum(count for _, count in wrappers.most_common(4)) + 3 >= 0.9 * len(texts)


def parse_date(text: str, pattern: str) -> datetime | None:
    """Give None if the `strptime` pattern does not fit. It may also end in %q, for a quarter,
    or be one of `COUNTED`."""
    if "%z" in pattern and "GMT" not in pattern and "UTC" not in pattern:
        text = re.sub(r"(?:GMT|UTC)([-+]\d\d:?\d\d)?", lambda name: name[1] or "+0000", text)
    elif pattern.endswith("%q") and text.endswith(tuple("1234")):
        text, pattern = f"{text[:-1]}{3 * int(text[-1]) - 2}", f"{pattern[:-1]}m"
    elif pattern.endswith("%V"):  # a week stands for its Monday
        text, pattern = f"{text} 1", f"{pattern} %u"
    try:
        if pattern not in COUNTED:
            return datetime.strptime(text, pattern)
        unit, start = COUNTED[pattern]
        seconds = (float(text.replace(",", ".")) - start) * unit
        return datetime(1970, 1, 1) + timedelta(seconds=round(seconds, 3 if start else 6))
    except (ValueError, OverflowError, re.error):
        return None


def iso_form(date: datetime, pattern: str) -> str:
    """Spell what a pattern has read. Without a year it is in 1970, and without a day a time."""
    if pattern in COUNTED or re.search("%[YyGcx]", pattern):
        return date.isoformat()
    return (
        date.replace(year=1970) if re.search("%[mbBdj]", pattern) else date.timetz()
    ).isoformat()


def fits(text: str, pattern: str) -> bool:
    """Whether the text is a date of this pattern. Digits alone must be a full and likely one."""
    date = parse_date(text, pattern)
    if date is None or not text.isdecimal():
        return date is not None
    return 1800 <= date.year <= 2200 and date.strftime(pattern) == text


def date_patterns(texts: list[str]) -> list[str]:
    """Give the usual patterns that fit all these dates, to suggest to the user."""
    return [fit for fit in _USUAL_PATTERNS if all(parse_date(text, fit) for text in texts)]
