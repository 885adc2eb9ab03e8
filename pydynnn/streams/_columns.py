"""Rewriting a file's own spellings in one column. What a value means is left to the encoder."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pydynnn._binding.values import Timestamp, typed
from pydynnn._columns import Categories, Texts, Times
from pydynnn.streams import _spelling as spelling
from pydynnn.streams._options import Fix, ReadError, listed, shown
from pydynnn.streams._spelling import BAND, BLANKS, MEASURES, Kind, looks_like, unwrapped
from pydynnn.streams.formats.base import Block, Cells, Declared, Format

_JUDGED_VALUES, _MOST_BANDS = 48, 20
_UNITS = {"excel": "for a spreadsheet's dates", "%s": "for seconds"}
_CODE = re.compile(r"[-+]?[0-9]+([eE][0-9]+)?")  # which `typed` left a str, such as "007"
_TOTAL = re.compile(r"(?:grand |sub)?totals?:?", re.IGNORECASE)


def distinct(cells: Cells) -> tuple[NDArray[np.int32], Sequence[Any]]:
    """Give each row's index among the different cells, and those cells."""
    if isinstance(cells, Texts):
        return cells.codes, [*cells.values, None] if cells.codes.min() < 0 else cells.values
    if not isinstance(cells, list):
        cells = (cells.seconds if isinstance(cells, Times) else cells).tolist()
    seen: dict[tuple[type, Any], int] = {}  # with the type, or True would be 1
    codes = [seen.setdefault((type(cell), cell), len(seen)) for cell in cells]
    return np.array(codes, np.int32), [cell for _, cell in seen]


def text_of(cell: Any) -> str:
    """Spell a cell as a text file would, without stray spaces."""
    if isinstance(cell, float):
        return "" if cell != cell else repr(cell).removesuffix(".0")
    return "" if cell is None else str(cell).strip()


class Column:
    """Reads one column, block by block, and each different spelling once a block.

    Attributes
    ----------
    kind : Kind or None
        What most of its values look like. Words pass as they are; numbers and dates are parsed.
    word : (int, str) or None
        The line and the text of the first word among its numbers or dates.
    """

    takes_words = True  # among its numbers or dates

    def __init__(self, name: str, declared: Declared, format: Format) -> None:
        if declared.unreadable:
            cause = f"column {shown(name)} holds {declared.unreadable} values, which cannot be read"
            raise ReadError(cause, Fix("ignore", name))
        self.name, self.declared, self.kind = name, declared, declared.kind
        self.word: tuple[int, str] | None = None
        self._options = options = format.options
        self._unit, self._decimal, self._wrapper = (
            format.unit,
            options.decimal or format.decimal,
            "",
        )
        self._missing_numbers = []
        for text in options.missing:
            with suppress(ValueError):
                self._missing_numbers.append(spelling.parse_number(text, self._decimal))
        own = [p.removeprefix(f"{name}=") for p in options.date_format if p.startswith(f"{name}=")]
        own = own or [p for p in options.date_format if p in spelling.COUNTED and declared.is_time]
        self._patterns = own or [p for p in options.date_format if p not in spelling.COUNTED]
        self.kind = Kind.DATE if own and self.kind is not Kind.CATEGORY else self.kind

    def _wants_text(self, cells: Cells) -> bool:
        """Whether cells that a format has parsed as numbers or times may mean something else."""
        if isinstance(cells, Times):
            return self.kind not in (None, Kind.DATE)
        if not isinstance(cells, np.ndarray) or cells.dtype == object:
            return False
        may_be_dates = self.kind is None and (self.declared.is_time or self._patterns)
        is_checked = self.declared.wrapped or self.declared.levels
        return bool(self.kind not in (None, Kind.NUMBER) or may_be_dates or is_checked)

    def convert(self, block: Block) -> Any:
        """Give a block's cells as a column of a `Table`."""
        cells = block.cells(self.name, as_spelled=self._wants_text(block.cells(self.name)))
        self._lines, levels, missing = block.positions, self.declared.levels, self._options.missing
        if isinstance(cells, Times):
            self.kind = Kind.DATE
            return cells
        if isinstance(cells, np.ndarray):
            self.kind = Kind.OBJECT if cells.dtype == object else Kind.NUMBER
            return cells if cells.dtype == object else self._less_missing(cells)
        self._codes, values = distinct(cells)
        self._texts = list(map(str.strip if set(map(type, values)) == {str} else text_of, values))
        last = self._texts[self._codes[-1]]
        is_total = _TOTAL.fullmatch(last) and np.sum(self._codes == self._codes[-1]) == 1
        if is_total and len(self._lines) > 2 and self.declared.kind is not Kind.CATEGORY:
            raise self._refusal(last)
        for text in self._texts if levels else ():
            if text not in levels and text not in BLANKS and text not in missing:
                cause = f"{shown(text)} is not among the values that the header declares"
                raise ReadError(f"{self._place(text)}: {cause} ({listed(levels, 6)})")
        if self.declared.kind is None and self.kind not in MEASURES:
            self.kind = self._judged()
        if self.kind in MEASURES:
            return self._packed(list(map(self._measure, self._texts)))
        gaps, is_declared = self.declared.gaps, self.declared.kind is Kind.CATEGORY
        values, places = list(self._texts if is_declared else values), range(len(values))
        for place in compress(places, map(gaps.__contains__, map(str.lower, self._texts))):
            values[place] = None
        if missing:
            values = [None if t in missing else v for v, t in zip(values, self._texts, strict=True)]
        return (Categories if is_declared else Texts)(self._codes, values)

    def _judged(self) -> Kind | None:
        """Say what most of a sample of the block's different values look like."""
        few = self._texts[:: len(self._texts) // 4 + 1]
        if self.kind is Kind.CATEGORY and not any(looks_like(text) in MEASURES for text in few):
            return self.kind
        texts = self._texts[:: len(self._texts) // _JUDGED_VALUES + 1]
        texts = [text for text in texts if text not in self._options.missing and looks_like(text)]
        if not texts:
            return Kind.CATEGORY if spelling.GAP_MARKS.intersection(self._texts) else self.kind
        for pattern in (*self._patterns, *spelling.TIME_PATTERNS * self.declared.is_time):
            if all(spelling.fits(text, pattern) for text in texts):
                self._patterns = self._patterns if pattern in self._patterns else [pattern]
                return Kind.DATE
        if self.declared.is_time and all(map(spelling.SERIAL_DATE.fullmatch, texts)):
            fixes = (Fix("date_format", f"{self.name}={p}", why) for p, why in _UNITS.items())
            cause = f"has {shown(texts[0])}, which could count days or seconds"
            raise ReadError(f"{self._place(texts[0])} {cause}", *fixes)
        kinds = list(map(looks_like, texts))
        if 2 * kinds.count(Kind.DATE) > len(kinds):
            return Kind.DATE
        has_bands = len(texts) <= _MOST_BANDS and any(map(BAND.fullmatch, texts))
        if 2 * kinds.count(Kind.NUMBER) > len(kinds) and not has_bands:
            return Kind.NUMBER
        if self.declared.strict or spelling.are_amounts(texts):
            return Kind.NUMBER
        return Kind.BOOLEAN if set(kinds) == {Kind.BOOLEAN} else Kind.CATEGORY

    def _measure(self, text: str) -> Any:
        """Read a cell of a column of numbers or dates. A word stays as it is."""
        if text in self._options.missing or spelling.is_gap(text):
            return None
        if self.kind is Kind.DATE:
            value = self._date(text)
        elif self.declared.wrapped:
            value = self._unwrapped(text)
        elif self._decimal == "," and "." in text:
            value = text
        else:
            value = typed(text)
        is_strict = self.declared.strict or not self.takes_words
        if not isinstance(value, str) or (_CODE.fullmatch(value) and not is_strict):
            return value
        # Among decimal commas that were only inferred, "1.234" could be either.
        if self._decimal == self._options.decimal or "." not in value or "," in value:
            with suppress(ValueError):
                return spelling.parse_number(value, self._decimal)
        is_odd = looks_like(text) is self.kind or (self.kind is Kind.NUMBER and unwrapped(text)[0])
        if is_strict or _TOTAL.fullmatch(text) or (is_odd and not BAND.fullmatch(text)):
            raise self._refusal(text)
        self.word = self.word or (self._line_of(text), text)
        return text

    def _unwrapped(self, text: str) -> str:
        wrapper, number = unwrapped(text)
        self._wrapper = self._wrapper or wrapper or "#"
        if (wrapper or "#") != self._wrapper:
            cause = f"has {shown(text)} among numbers written as {shown(self._wrapper)}"
            raise ReadError(f"{self._place(text)} {cause}; write them all in one unit")
        return number

    def _date(self, text: str) -> Any:
        for patterns in (self._patterns, self.declared.date_format):
            fits = {date: p for p in patterns if (date := spelling.parse_date(text, p))}
            if len(fits) > 1:
                fixes = (Fix("date_format", f"{self.name}={p}") for p in fits.values())
                raise ReadError(f"{self._place(text)} has two readings of {shown(text)}", *fixes)
            for date, pattern in fits.items():
                return typed(spelling.iso_form(date, pattern))
        if looks_like(text) is Kind.NUMBER:
            raise self._refusal(text)
        return typed(text)

    def _packed(self, values: list[Any]) -> Any:
        """Give parsed values as an array where they are of one type, which is quicker to learn."""
        types, codes = set(map(type, values)) - {type(None)}, self._codes
        if types == {Timestamp}:
            seconds = np.array(values, np.float64)[codes]
            are_naive = {value.offset is None for value in values if value is not None}
            if len(are_naive) == 1:
                offsets = np.array([getattr(value, "offset", 0) or 0.0 for value in values])
                return Times(seconds, None if True in are_naive else offsets[codes])
        elif types <= {int, float} and all(abs(v) < 2**53 for v in values if type(v) is int):
            are_whole = types == {int} and None not in values
            return self._less_missing(np.array(values, np.int64 if are_whole else float)[codes])
        return Texts(codes, [None if v in self._missing_numbers else v for v in values])

    def _less_missing(self, numbers: NDArray[Any]) -> NDArray[Any]:
        if not self._missing_numbers or not (gaps := np.isin(numbers, self._missing_numbers)).any():
            return numbers
        is_long = numbers.dtype.kind in "iu" and np.abs(numbers).max() >= 2**53
        return np.where(gaps, np.nan, numbers.astype(object) if is_long else numbers)

    def _line_of(self, text: str) -> int:
        is_there = self._codes % len(self._texts) == self._texts.index(text)
        return self._lines[int(is_there.argmax())]

    def _place(self, text: str) -> str:
        return f"{self._unit} {self._line_of(text)}: column {shown(self.name)}"

    def _fixes(self, word: str) -> list[Fix]:
        """Give the options that would read a word among numbers or dates, the likeliest first."""
        fixes = [Fix("categorical", self.name, "if the column holds categories")]
        wrappers = {unwrapped(text)[0] for text in self._texts if looks_like(text)}
        if len(wrappers) == 1 and "" not in wrappers:
            return [Fix("numeric", self.name, f"to read the number in {shown(word)}"), *fixes]
        is_word = not (unwrapped(word)[0] or BAND.fullmatch(word))
        return [Fix("missing", word, "if that marks a gap")] * is_word + fixes

    def _refusal(self, text: str) -> ReadError:
        start = f"{self._place(text)} holds {self.kind and self.kind.value}, but {shown(text)}"
        if _TOTAL.fullmatch(text):
            return ReadError(f"{self._place(text)} starts a row of totals; remove that row")
        if self.kind is Kind.DATE and any(map(str.isdigit, text)):
            dates = [each for each in self._texts if looks_like(each) is Kind.DATE]
            patterns = spelling.date_patterns([text, *dates]) or spelling.date_patterns([text])
            fixes = [Fix("date_format", p, "as well" * bool(self._patterns)) for p in patterns]
            fixes = fixes or [Fix("date_format", "PATTERN", "(as for strptime)")]
            fixes += [Fix("missing", text, "if that marks a gap")] * (not patterns)
            form = " or ".join(map(shown, self._patterns)) or self.declared.date_title
            leave_out = Fix("ignore", self.name, "to leave the column out")
            return ReadError(f"{start} is not a date of the form {form}", *fixes, leave_out)
        fixes = []
        for mark in ",." if self.kind is Kind.NUMBER else "":
            with suppress(ValueError):
                number = spelling.parse_number(unwrapped(text)[1] if self._wrapper else text, mark)
                fixes.append(Fix("decimal", mark, f"to read it as {text_of(number)}"))
        if fixes:
            return ReadError(f"{start} leaves the decimal mark in doubt", *fixes)
        is_like = looks_like(text) is self.kind or unwrapped(text)[0]
        cause = "is not a plain number" if is_like else "is not one"
        return ReadError(f"{start} {cause}", *self._fixes(text))
