"""Turning a column's cells into values. Every cell is checked, but each spelling only once."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pydynnn._rows import Texts, Times, cells_of
from pydynnn.streams import _cells
from pydynnn.streams._cells import MEASURES, Cell, Kind, looks_like, text_of
from pydynnn.streams._options import Fix, Options, ReadError, shown

# As a format gives them. Here `Texts` may list any cells, and has no code -1.
Cells = list[Any] | NDArray[Any] | Texts | Times

# So many different numbers beside so few different words are measurements with codes for gaps.
_MANY_NUMBERS, _FEW_WORDS = 20, 3
_HAS_YEAR, _HAS_DAY = re.compile("%[YyGcx]"), re.compile("%[YyGcxmbBdj]")


class Declared(NamedTuple):
    """What a format, the caller or a trained model says a column holds."""

    kind: Kind | None = None
    date_format: tuple[str, ...] = ()
    date_title: str = "YYYY-MM-DD"  # the form of its dates, for messages
    known: tuple[str, ...] = ()  # the categories that a trained model has met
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
        self._known = {_cells.plainest(text): text for text in declared.known}
        self._known |= {text: text for text in declared.known}
        self._seen: dict[Kind, int] = {}  # rows, by what they look like
        self._first_word = self._wrapper = ""

    def convert(self, cells: Cells, positions: Sequence[int]) -> Any:
        """Return float64 with NaN for gaps, `Texts`, `Times`, or objects."""
        self._positions = positions
        if self.kind is Kind.OBJECT or getattr(cells, "dtype", None) == np.dtype(object):
            self.kind = Kind.OBJECT
            return np.fromiter(cells, object, len(positions))
        if isinstance(cells, Times | np.ndarray) and self.kind is not Kind.CATEGORY:
            self.kind = self.kind or (Kind.DATE if isinstance(cells, Times) else Kind.NUMBER)
            return self._less_missing(cells if isinstance(cells, Times) else cells.astype(float))
        codes, values = self._block = distinct(cells)
        if (numbers := self._plain_numbers(values)) is not None:
            return self._less_missing(numbers[codes])
        texts = list(map(text_of, values))
        if self._declared.kind is None and self.kind in (None, Kind.CATEGORY):
            self._judge(texts, np.bincount(codes).tolist())
        if self.kind is Kind.CATEGORY:
            categories: dict[str | None, int] = {None: -1}
            new = [categories.setdefault(self._category(t), len(categories) - 1) for t in texts]
            return Texts(np.array(new, np.int32)[codes], list(categories)[1:])  # type: ignore[arg-type]
        parsed = list(map(self._measurement, values, texts))
        if any(isinstance(value, datetime) for value in parsed):
            return self._less_missing(self._times(parsed, codes))
        return self._less_missing(np.array(parsed, np.float64)[codes])

    def _plain_numbers(self, values: Sequence[Cell]) -> NDArray[np.float64] | None:
        """The fast path, for a block that holds nothing but ordinary numbers."""
        kind = self.kind or self._looks_like(text_of(values[0]))
        self.plain = "float64" if kind is Kind.NUMBER and not self._declared.wrapped else None
        if self.plain and self._decimal != ",":
            with suppress(ValueError, OverflowError):
                numbers, self.kind = np.array(values, np.float64), kind
                return numbers
        self.plain = self.plain if self.kind else None
        return None

    def _less_missing(self, values: Any) -> Any:
        if not self._missing_numbers:
            return values
        if isinstance(values, Times):
            return values._replace(seconds=self._less_missing(values.seconds))
        return np.where(np.isin(values, self._missing_numbers), np.nan, values)

    def _looks_like(self, text: str) -> Kind | None:
        kind = None if text in self._missing else looks_like(text)
        if kind is Kind.CATEGORY and any(_cells.parse_date(text, p) for p in self._patterns):
            return Kind.DATE
        return kind

    def _judge(self, texts: list[str], counts: list[int]) -> None:
        """Settle the kind, or check that a column of words has not turned to numbers."""
        kinds = list(map(self._looks_like, texts))
        if len(texts) > _MANY_NUMBERS and _are_wrapped_numbers(texts):
            wrappers = (_cells.unwrapped(text)[0] for text in texts)
            kinds = [Kind.NUMBER if w else kind for w, kind in zip(wrappers, kinds, strict=True)]
        elif self._repeats() and Kind.DATE not in kinds and any(map(_cells.is_band, texts)):
            kinds = [kind and Kind.CATEGORY for kind in kinds]
        for kind, count in zip(kinds, counts, strict=True):
            if kind:
                self._seen[kind] = self._seen.get(kind, 0) + count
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
            raise ReadError(f"{self._place(text)} {cause}", *self._fixes(self._first_word, text))

    def _repeats(self) -> bool:
        """Whether the block holds a few values many times, as categories do."""
        codes, values = self._block
        return len(values) <= _MANY_NUMBERS and len(codes) >= 3 * len(values)

    def _category(self, text: str) -> str | None:
        if text.lower() in self._declared.gaps or text in self._missing:
            return None
        text = _cells.tidy(text)
        return (
            self._known.get(text)
            or (self._known and self._known.get(_cells.plainest(text)))
            or text
        )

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
        wrapper, number = _cells.unwrapped(text)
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

    def _times(self, dates: list[Any], codes: NDArray[Any]) -> Times:
        seconds = np.array([_seconds(d) if isinstance(d, datetime) else d for d in dates])[codes]
        zones = [date.utcoffset() if isinstance(date, datetime) else None for date in dates]
        if zones.count(None) == len(zones):
            has_pattern = self._patterns or self._declared.date_format
            self.plain = None if has_pattern else "timestamp[us]"
            return Times(seconds)
        return Times(seconds, np.array([z.total_seconds() if z else 0.0 for z in zones])[codes])

    def _place(self, text: str) -> str:
        codes, values = self._block
        row = int(np.argmax(codes == list(map(text_of, values)).index(text)))
        return f"{self._unit} {self._positions[row]}: column {shown(self.name)}"

    def _fixes(self, word: str, number: str) -> list[Fix]:
        """The ways to read a word beside numbers, with what loses least first."""
        fixes = [Fix("categorical", self.name, "if the column holds categories")]
        if _cells.unwrapped(number)[0] and not _cells.is_band(number):
            fixes.insert(0, Fix("numeric", self.name, f"to read the number in {shown(number)}"))
        elif not _cells.is_band(word):
            fixes.insert(self._repeats(), Fix("missing", word, "if that marks a gap"))
        return fixes

    def _refusal(self, text: str) -> ReadError:
        assert self.kind is not None
        start = f"{self._place(text)} holds {self.kind.value}, but {shown(text)}"
        if self.kind is Kind.DATE and any(map(str.isdigit, text)):
            dates = [t for t in map(text_of, self._block[1]) if looks_like(t) is Kind.DATE][:400]
            patterns = _cells.date_patterns([text, *dates]) or _cells.date_patterns([text])
            also = "as well" if self._patterns else ""
            fixes = [Fix("date_format", pattern, also) for pattern in patterns]
            fixes = fixes or [Fix("date_format", "PATTERN", "(as for strptime)")]
            fixes += self._fixes(text, "")[: 2 * (looks_like(text) is not Kind.DATE)]
            form = " or ".join(map(shown, self._patterns)) or self._declared.date_title
            leave_out = Fix("ignore", self.name, "to leave the column out")
            return ReadError(f"{start} is not a date of the form {form}", *fixes, leave_out)
        fixes = []
        for mark in ",." if self.kind is Kind.NUMBER else "":
            with suppress(ValueError):
                number = _cells.parse_number(
                    _cells.unwrapped(text)[1] if self._wrapper else text, mark
                )
                fixes.append(Fix("decimal", mark, f"to read it as {text_of(number)}"))
        if fixes:
            as_categories = Fix("categorical", self.name, "if the column holds categories")
            return ReadError(f"{start} leaves the decimal mark in doubt", *fixes, as_categories)
        is_like = looks_like(text) is self.kind or _cells.unwrapped(text)[0]
        cause = "is not a plain number" if is_like else "is not one"
        return ReadError(f"{start} {cause}", *self._fixes(text, text))


def _are_wrapped_numbers(texts: list[str]) -> bool:
    """Whether nearly all are numbers in one of a few wrappers, such as "12K" and "3M"."""
    judged = texts[: 10 * _MANY_NUMBERS]
    wrappers = Counter(filter(None, (_cells.unwrapped(text)[0] for text in judged)))
    bare = sum(looks_like(text) in (None, Kind.NUMBER) for text in judged if text[-1:].isdigit())
    wrapped = sum(count for _, count in wrappers.most_common(_FEW_WORDS))
    return wrapped > _MANY_NUMBERS and wrapped + bare + _FEW_WORDS >= 0.9 * len(judged)


def _seconds(moment: datetime) -> float:
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
