"""Numbers with text around them: amounts such as "12 kg", bands such as "3+", and codes."""

import re
from collections import Counter

from pydynnn.streams._cells import CURRENCY, GROUP_SPACES, MINUS, Kind, looks_like

_JUDGED_TEXTS, _FEW_WRAPPERS = 100, 3

# "3+", "< 100 DM", "10-19", "5more": a range of numbers, which is a category.
_BAND = re.compile(
    r"[<>≤≥].*\d.*|.*\d\s?\+.*|\d[\d.,]*\s?(?:[-\u2013]|to)\s?\d.*"
    r"|(?=.*\d).*(?:more|less|fewer|over|under|above|below|plus).*",
    re.IGNORECASE,
)
# One number and the text around it.
_WRAPPED = re.compile(
    rf"""((?:\D*(?:int|float)\d+\()? [^\d]*?)
    ([-{MINUS}]?(?:\d+(?:[.,]\d+|[{GROUP_SPACES}]\d{{3}})*+|(?<![a-z])\.\d+)(?:e[-+]?\d+)?)
    (\D*[23]?|\W.*(?:dtype|device).*)""",
    re.IGNORECASE | re.VERBOSE,
)
_BEFORE_AMOUNT = re.compile(
    rf".*[(\[{{<>≤≥~≈'\"{CURRENCY}₽₩₺₪₫฿] ?"
    r"|(?:rs|rp|rm|kr|zł|usd|eur|gbp|chf|jpy|cny|inr|brl|cad|aud|mxn|sek|nok|dkk|pln|zar)\.? ?",
    re.IGNORECASE,
)
# Not an ordinal, a file's or mailbox's name, or a street.
_UNIT_AFTER = re.compile(r"(?!(?:st|nd|rd|th)\b|[-_@.,:]\w| [A-Z][a-z]+ [A-Z]).{1,24}")


def is_band(text: str) -> bool:
    return len(text) < 40 and bool(_BAND.fullmatch(text))


def unwrapped(text: str) -> tuple[str, str]:
    """Split "12 kg" into the wrapper "#kg" and "12". A code such as "u12" has no wrapper."""
    match = _WRAPPED.fullmatch(text) if len(text) < 80 else None
    before, number, after = match.groups() if match else ("", text, "")
    if before.startswith("-") and number[0].isdecimal():  # as in "-$5"
        before, number = before[1:], "-" + number
    is_named = "." in number and before.endswith((" ", "=", ":"))
    if is_named or (_BEFORE_AMOUNT.fullmatch(before) if before else _UNIT_AFTER.fullmatch(after)):
        after = after.strip()  # "month" is "months", but "m" is not "ms"
        return f"{before.strip()}#{after.removesuffix('s') if len(after) > 2 else after}", number
    return "", text


def are_amounts(texts: list[str], least: int) -> bool:
    """Whether over `least` different texts, and nearly all, are numbers in a few wrappers."""
    texts = texts[:_JUDGED_TEXTS]
    if not any(unwrapped(text)[0] for text in texts[:: len(texts) // 8 + 1]):
        return False
    wrappers = Counter(unwrapped(text)[0] for text in texts)
    bare = sum(looks_like(text) is not Kind.CATEGORY for text in texts if not unwrapped(text)[0])
    del wrappers[""]
    wrapped = sum(count for _, count in wrappers.most_common(_FEW_WRAPPERS))
    return wrapped > least and wrapped + bare + _FEW_WRAPPERS >= 0.9 * len(texts)
