"""Turning a column's cells into values. Every cell is checked, but each spelling only once."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pydynnn._columns import Categories, Texts, Times, cells_of
from pydynnn.streams import _cells
from pydynnn.streams._cells import MEASURES, Cell, Kind, looks_like, text_of
from pydynnn.streams._options import Fix, Options, ReadError, shown
from pydynnn.streams._wrappers import are_amounts, is_band, unwrapped

# As a format gives them. Here `Texts` may list any cells, and has no code -1.
Cells = list[Any] | NDArray[Any] | Texts | Times

# So many different numbers beside so few different words are measurements with codes for gaps.
_MANY_NUMBERS, _FEW_WORDS = 20, 3
_HAS_YEAR, _HAS_DAY = re.compile("%[YyGcx]"), re.compile("%[YyGcxmbBdj]")
_TOTAL = re.compile(r"(?:grand |sub)?totals?:?", re.IGNORECASE)


class Declared(NamedTuple):
    """What a format, the caller or a trained model says a column holds."""

    kind: Kind | None = None
    date_format: tuple[str, ...] = ()
    date_title: str = "YYYY-MM-DD"  # the form of its dates, for messages
    known: Collection[object] = ()  # the categories that a trained model has met
    gaps: frozenset[str] = _cells.GAP_WORDS  # among categories
    whole: bool = False  # the categories are whole numbers, and stay so as labels
    numeric: bool = False  # numbers, dates or booleans, whichever the cells show
    wrapped: bool = False  # numbers, which may have a unit or brackets around them
    unreadable: str = ""  # the name of a type that cannot be a feature


def listed_cells(cells: Cells) -> Sequence[Any]:
    return cells if isinstance(cells, list) else cells_of(cells).tolist()


def distinct(cells: Cells) -> tuple[NDArray[Any], Sequence[Any]]:
    """Return the different cells, after each row's index among them."""
    if isinstance(cells, Texts):
        return cells
    seen: dict[tuple[type, Any], int] = {}  # with the type, or True would be 1
    codes = [seen.setdefault((type(cell), cell), len(seen)) for cell in listed_cells(cells)]
    return np.array(codes, np.int32), [cell for _, cell in seen]


class Column:
    """One feature. Its kind is declared, or settled by the first block that has a value.

    `unit` is what positions count, and `decimal` the mark that the file showed.
    """

    def __init__(
        self, name: str, declared: Declared, options: Options, unit: str, decimal: str | None
    ) -> None:
        if declared.unreadable:
            cause = f"column {shown(name)} holds {declared.unreadable} values, which cannot be read"
            raise ReadError(cause, Fix("ignore", name))
        self.name, self.kind = name, declared.kind
        self.plain: str | None = None  # the Arrow type that would have read the last block
        self._declared, self._options, self._unit = declared, options, unit
        self._decimal = options.decimal or decimal
        self._missing, self._missing_numbers = options.missing, []
        for text in options.missing:
            with suppress(ValueError):
                self._missing_numbers.append(self._number(text))
        own = [p.removeprefix(f"{name}=") for p in options.date_format if p.startswith(f"{name}=")]
        self._patterns = own or options.date_format
        self.kind = Kind.DATE if own and self.kind is None else self.kind
        known = [text for text in declared.known if isinstance(text, str)]
        self._known = {_cells.plainest(text): text for text in known} | {
            text: text for text in known
        }
        self._seen: dict[Kind, int] = {}  # rows, by what they look like
        self._first_word, self._wrapper, self._has_bands = "", "", False

    def convert(self, cells: Cells, positions: Sequence[int]) -> Any:
        """Return float64 with NaN for gaps, `Texts`, `Times`, or objects."""
        self._positions = positions
        if self.kind is Kind.OBJECT or getattr(cells, "dtype", None) == np.dtype(object):
            self.kind = Kind.OBJECT
            return np.fromiter(cells, object, len(positions))
        if isinstance(cells, Times) and self.kind is not Kind.CATEGORY:
            self.kind = Kind.DATE
            return cells._replace(seconds=self._less_missing(cells.seconds))
        if (numbers := self._plain_numbers(cells)) is not None:
            return self._less_missing(numbers)
        self._codes, values = distinct(cells)
        self._texts = texts = list(map(text_of, values))
        if self._declared.kind is None and self.kind in (None, Kind.CATEGORY):
            self._judge(texts)
        if self.kind is Kind.CATEGORY:
            seen: dict[Any, int] = {None: -1}
            codes = [seen.setdefault(self._category(text), len(seen) - 1) for text in texts]
            return Categories(np.array(codes, np.int32)[self._codes], list(seen)[1:])
        parsed = list(map(self._measurement, values, texts))
        if self.kind is Kind.DATE and datetime in map(type, parsed):
            return self._times(parsed)
        self.plain = "float64" if self.kind is Kind.NUMBER and not self._declared.wrapped else None
        return self._less_missing(np.array(parsed, np.float64)[self._codes])

    def _plain_numbers(self, cells: Any) -> NDArray[np.float64] | None:
        """The fast path, for a block that holds nothing but ordinary numbers."""
        if isinstance(cells, np.ndarray | Times):
            self.kind = self.kind or Kind.NUMBER
            return None if self.kind is Kind.CATEGORY else np.array(cells, np.float64)
        codes, values = cells if isinstance(cells, Texts) else (..., cells)
        kind = self.kind or self._looks_like(text_of(values[0]))
        if kind is not Kind.NUMBER or self._decimal == "," or self._declared.wrapped:
            return None
        try:
            numbers = np.array(values, np.float64)
        except (ValueError, OverflowError):
            return None
        self.kind, self.plain = kind, "float64"
        return numbers[codes]

    def _less_missing(self, numbers: NDArray[Any]) -> NDArray[Any]:
        gaps = self._missing_numbers
        return np.where(np.isin(numbers, gaps), np.nan, numbers) if gaps else numbers

    def _looks_like(self, text: str) -> Kind | None:
        kind = None if text in self._missing else looks_like(text)
        if self._patterns and kind is Kind.CATEGORY:
            return Kind.DATE if any(_cells.parse_date(text, p) for p in self._patterns) else kind
        return kind

    def _judge(self, texts: list[str]) -> None:
        """Settle the kind, or check that a column of words has not turned to numbers."""
        kinds = list(map(self._looks_like, texts))
        self._has_bands |= self._repeats() and Kind.DATE not in kinds and any(map(is_band, texts))
        if self._has_bands and len(texts) <= _MANY_NUMBERS:
            kinds = [kind and Kind.CATEGORY for kind in kinds]
        elif Kind.DATE not in kinds and are_amounts(texts, _MANY_NUMBERS):
            pairs = zip(texts, kinds, strict=True)
            kinds = [kind and (Kind.NUMBER if unwrapped(text)[0] else kind) for text, kind in pairs]
        counts = np.bincount(self._codes).tolist()
        for kind in filter(kinds.__contains__, Kind):
            rows = sum(compress(counts, (each is kind for each in kinds)))
            self._seen[kind] = self._seen.get(kind, 0) + rows
        found = Kind.BOOLEAN if set(self._seen) == {Kind.BOOLEAN} else Kind.CATEGORY
        for kind in filter(kinds.__contains__, MEASURES):
            others = len(kinds) - kinds.count(kind) - kinds.count(None)
            is_many = kinds.count(kind) > _MANY_NUMBERS and others <= _FEW_WORDS
            found = kind if is_many or 2 * self._seen[kind] > sum(self._seen.values()) else found
        if self.kind is None and self._seen:
            self.kind = Kind.NUMBER if self._declared.numeric and found is Kind.CATEGORY else found
            self._first_word = texts[kinds.index(found)] if found in kinds else ""
        elif found in MEASURES:
            text = texts[kinds.index(found)]
            cause = f"began with words but goes on with {found.value}, such as {shown(text)}"
            raise ReadError(f"{self._place(text)} {cause}", *self._fixes(self._first_word))

    def _repeats(self) -> bool:
        """Whether the block holds a few values many times, as categories do."""
        return len(self._texts) <= min(_MANY_NUMBERS, len(self._codes) // 3)

    def _category(self, text: str) -> str | None:
        if text.lower() in self._declared.gaps or text in self._missing:
            return None
        text = _cells.tidy(text)
        if self._declared.known == () or text in self._known:
            return self._known.get(text, text)
        plain = _cells.plainest(text)
        spellings = (text, plain, f"{plain}.0") if plain.lstrip("-").isdecimal() else ()
        met = (each for each in spellings if each in self._declared.known)
        return self._known.get(plain) or next(met, text)

    def _measurement(self, cell: Cell, text: str) -> datetime | float:
        if text in self._missing or _cells.is_gap(text):
            return math.nan
        try:
            if self.kind is Kind.DATE:
                return self._date(text)
            if not isinstance(cell, str):
                return float(cell or 0)
            if self.kind is Kind.BOOLEAN:
                return _cells.BOOLEANS[text.lower()]
            return self._number(self._unwrapped(text) if self._declared.wrapped else text)
        except ReadError:
            raise
        except (ValueError, OverflowError, KeyError):
            raise self._refusal(text) from None

    def _number(self, text: str) -> float:
        if self._decimal != self._options.decimal and "." in text and "," not in text:
            raise ValueError(text)  # "1.234" could be either, in a file that may mix the two
        return _cells.parse_number(text, self._decimal)

    def _unwrapped(self, text: str) -> str:
        wrapper, number = unwrapped(text)
        self._wrapper = self._wrapper or wrapper or "#"
        if (wrapper or "#") != self._wrapper:
            cause = f"has {shown(text)} among numbers written as {shown(self._wrapper)}"
            raise ReadError(f"{self._place(text)} {cause}; write them all in one unit")
        return number

    def _date(self, text: str) -> datetime | float:
        for patterns in filter(None, (self._patterns, self._declared.date_format)):
            fits = {date: p for p in patterns if (date := _cells.parse_date(text, p))}
            if len(fits) > 1:
                fixes = (Fix("date_format", f"{self.name}={p}") for p in fits.values())
                raise ReadError(f"{self._place(text)} has two readings of {shown(text)}", *fixes)
            for date, pattern in fits.items():
                expected = self._options.expected
                if _HAS_YEAR.search(pattern) or (expected and expected.version_1):
                    return date
                date = date.replace(year=1970)
                return date if _HAS_DAY.search(pattern) else _seconds(date)
        return _cells.parse_iso(text)

    def _times(self, dates: list[Any]) -> Times:
        seconds = np.array([_seconds(date) if type(date) is datetime else date for date in dates])
        zones = [date.utcoffset() if type(date) is datetime else None for date in dates]
        is_naive = zones.count(None) == len(zones)
        is_iso = not (self._patterns or self._declared.date_format)
        self.plain = "timestamp[us]" if is_naive and is_iso else None
        offsets = np.array([zone.total_seconds() if zone else 0.0 for zone in zones])
        return Times(seconds[self._codes], None if is_naive else offsets[self._codes])

    def _place(self, text: str) -> str:
        row = int(np.argmax(self._codes == self._texts.index(text)))
        return f"{self._unit} {self._positions[row]}: column {shown(self.name)}"

    def _fixes(self, word: str) -> list[Fix]:
        """The ways to read a word among numbers or dates, with what loses least first."""
        fixes = [Fix("categorical", self.name, "if the column holds categories")]
        texts = [text for text in self._texts if self._looks_like(text)]
        wrappers = Counter(unwrapped(text)[0] for text in texts)
        if len(wrappers) == 1 and "" not in wrappers and not any(map(is_band, texts)):
            return [Fix("numeric", self.name, f"to read the number in {shown(texts[0])}"), *fixes]
        is_rare = not unwrapped(word)[0] or wrappers.total() - wrappers[""] <= _FEW_WORDS
        if is_rare and not is_band(word):
            fixes.insert(self._repeats(), Fix("missing", word, "if that marks a gap"))
        return fixes

    def _refusal(self, text: str) -> ReadError:
        start = f"{self._place(text)} holds {self.kind and self.kind.value}, but {shown(text)}"
        if _TOTAL.fullmatch(text):
            return ReadError(f"{start} starts a row of totals; remove that row")
        if self.kind is Kind.DATE and any(map(str.isdigit, text)):
            return self._odd_date(start, text)
        fixes = []
        for mark in ",." if self.kind is Kind.NUMBER else "":
            with suppress(ValueError):
                number = _cells.parse_number(unwrapped(text)[1] if self._wrapper else text, mark)
                fixes.append(Fix("decimal", mark, f"to read it as {text_of(number)}"))
        if fixes:
            as_categories = Fix("categorical", self.name, "if the column holds categories")
            return ReadError(f"{start} leaves the decimal mark in doubt", *fixes, as_categories)
        is_like = looks_like(text) is self.kind or unwrapped(text)[0]
        cause = "is not a plain number" if is_like else "is not one"
        return ReadError(f"{start} {cause}", *self._fixes(text))

    def _odd_date(self, start: str, text: str) -> ReadError:
        dates = [each for each in self._texts if looks_like(each) is Kind.DATE]
        patterns = _cells.date_patterns([text, *dates]) or _cells.date_patterns([text])
        fixes = [Fix("date_format", p, "as well" * bool(self._patterns)) for p in patterns]
        fixes = fixes or [Fix("date_format", "PATTERN", "(as for strptime)")]
        fixes += [Fix("missing", text, "if that marks a gap")] * (
            text not in dates or "0000" in text
        )
        form = " or ".join(map(shown, self._patterns)) or self._declared.date_title
        leave_out = Fix("ignore", self.name, "to leave the column out")
        return ReadError(f"{start} is not a date of the form {form}", *fixes, leave_out)


def _seconds(moment: datetime) -> float:
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
