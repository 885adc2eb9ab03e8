"""Turning a column's cells into values. Every cell is checked, however late it comes."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pydynnn.streams import _cells
from pydynnn.streams._cells import Cell, Kind, looks_like, text_of
from pydynnn.streams._options import Fix, Options, ReadError, listed, shown

Cells = Sequence[Cell] | NDArray[Any]

# So many different numbers beside so few different words are measurements with codes for gaps.
_MANY_NUMBERS, _FEW_WORDS = 20, 3
_MANY_CLASSES = 100
_ROWS_TO_SHOW_REPEATS = 1000
_LISTED_CLASSES = 10_000
_MAX_EXACT = 2.0**53


class Declared(NamedTuple):
    """What a format, the caller or a trained model says a column holds."""

    kind: Kind | None = None
    date_format: str | None = None
    levels: tuple[str, ...] = ()  # the categories, where the format lists them
    known: tuple[str, ...] = ()  # the categories that a trained model has met
    gap_words: bool = False  # "n/a" and the like are gaps, although the kind is declared
    numeric: bool = False  # numbers, dates or booleans, whichever the cells show
    unreadable: str = ""  # the name of a type that cannot be a feature


class Column:
    """One feature. Its kind is declared, or settled by the first block that has a value.

    Parameters
    ----------
    unit : str
        What the positions given to `convert` count, such as "line".
    decimal : str or None
        The decimal mark that the file showed, for when the options name none.
    """

    def __init__(
        self, name: str, declared: Declared, options: Options, unit: str, decimal: str | None
    ) -> None:
        self.name = name
        self.kind = declared.kind
        self.is_plain = False  # whether the last block held only numbers that float() takes
        if declared.unreadable:
            raise ReadError(
                f"column {shown(name)} holds {declared.unreadable} values, which cannot be read",
                Fix("ignore", name),
            )
        self._declared = declared
        self._unit = unit
        self._decimal = options.decimal or decimal
        self._decimal_is_guessed = options.decimal is None and decimal is not None
        self._date_format = options.date_format or declared.date_format
        self._missing = frozenset(options.missing)
        self._missing_numbers = [
            number for text in self._missing if (number := self._try_number(text)) is not None
        ]
        self._known = {_cells.plainest(text): text for text in declared.known}
        self._known |= {text: text for text in declared.known}
        self._seen: Counter[Kind] = Counter()
        self._first_word = ""

    def convert(self, cells: Cells, positions: Sequence[int]) -> NDArray[Any]:
        """Return float64 with NaN for gaps or, for categories, strs with None."""
        numbers = self._plain_numbers(cells)
        self.is_plain = numbers is not None and self.kind is Kind.NUMBER
        if numbers is None:
            cells = cells.tolist() if isinstance(cells, np.ndarray) else cells
            counts = Counter(cells)
            if self.kind in (None, Kind.CATEGORY):
                texts, text_counts = cells, counts
                if set(map(type, counts)) != {str}:  # as text, True is no longer equal to 1
                    texts = list(map(text_of, cells))
                    text_counts = Counter(texts)
                if self._declared.kind is None:
                    self._judge(texts, text_counts, positions)
                if self.kind is Kind.CATEGORY:
                    categories = {text: self._category(text) for text in text_counts}
                    return np.fromiter(map(categories.__getitem__, texts), object, len(texts))
            numbers = self._parse_each(cells, counts, positions)
        if self._missing_numbers:
            return np.where(np.isin(numbers, self._missing_numbers), np.nan, numbers)
        return numbers

    def _plain_numbers(self, cells: Cells) -> NDArray[np.float64] | None:
        """The fast path, for a block that holds nothing but ordinary numbers."""
        if isinstance(cells, np.ndarray):
            return None if self.kind is Kind.CATEGORY else np.asarray(cells, dtype=np.float64)
        kind = self.kind or self._looks_like(text_of(cells[0]))
        if kind is not Kind.NUMBER or self._decimal == ",":
            return None
        try:
            numbers = np.array(cells, dtype=np.float64)
        except (ValueError, OverflowError):
            return None
        self.kind = kind
        return numbers

    def _looks_like(self, text: str) -> Kind | None:
        if text in self._missing:
            return None
        kind = looks_like(text)
        pattern = self._date_format
        is_date = kind is Kind.CATEGORY and pattern is not None and _cells.fits(text, pattern)
        return Kind.DATE if is_date else kind

    def _judge(
        self, cells: Sequence[Cell], counts: Counter[Cell], positions: Sequence[int]
    ) -> None:
        """Settle the kind, or check that a column of words has not turned to numbers."""
        distinct: Counter[Kind] = Counter()
        for cell, count in counts.items():
            if kind := self._looks_like(text_of(cell)):
                distinct[kind] += 1
                self._seen[kind] += count
        if not distinct:
            return
        found = Kind.BOOLEAN if set(self._seen) == {Kind.BOOLEAN} else Kind.CATEGORY
        for kind in (Kind.NUMBER, Kind.DATE):
            others = distinct.total() - distinct[kind]
            if 2 * self._seen[kind] > self._seen.total() or (
                distinct[kind] > _MANY_NUMBERS and others <= _FEW_WORDS
            ):
                found = kind
        if self.kind is None:
            self.kind = Kind.NUMBER if self._declared.numeric and found is Kind.CATEGORY else found
            words = (text for text in map(text_of, counts) if looks_like(text) is Kind.CATEGORY)
            self._first_word = next(words, "") if self.kind is Kind.CATEGORY else ""
        elif found in (Kind.NUMBER, Kind.DATE):
            index = [self._looks_like(text_of(cell)) for cell in cells].index(found)
            raise ReadError(
                f"{self._place(positions[index])} began with words but goes on with {found.value}, "
                f"such as {shown(cells[index])}",
                Fix("missing", self._first_word, "if that word marks a gap"),
                Fix("categorical", self.name, "if all are categories"),
            )

    def _parse_each(
        self, cells: Sequence[Cell], distinct: Iterable[Cell], positions: Sequence[int]
    ) -> NDArray[np.float64]:
        numbers = {}
        for cell in distinct:
            try:
                numbers[cell] = self._measurement(cell)
            except (ValueError, OverflowError):
                raise self._refusal(text_of(cell), positions[cells.index(cell)]) from None
        return np.fromiter(map(numbers.__getitem__, cells), np.float64, len(cells))

    def _category(self, cell: Cell) -> str | None:
        text = text_of(cell)
        gap_words = self._declared.kind is None or self._declared.gap_words
        gaps = _cells.GAP_WORDS if gap_words else _cells.BLANKS
        if text.lower() in gaps or text in self._missing:
            return None
        text = _cells.tidy(text)
        return self._known.get(text) or self._known.get(_cells.plainest(text), text)

    def _measurement(self, cell: Cell) -> float:
        text = text_of(cell)
        if text in self._missing or _cells.is_gap(text):
            return math.nan
        if self.kind is Kind.DATE:
            return _cells.parse_date(text, self._date_format)
        if self.kind is Kind.BOOLEAN and isinstance(cell, str):
            if text.lower() not in _cells.BOOLEANS:
                raise ValueError(text)
            return _cells.BOOLEANS[text.lower()]
        return self._number(text) if isinstance(cell, str) else float(cell or 0)

    def _number(self, text: str) -> float:
        if self._decimal_is_guessed and "." in text and "," not in text:
            raise ValueError(text)  # "1.234" could be either, in a file that may mix the two
        return _cells.parse_number(text, self._decimal)

    def _try_number(self, text: str) -> float | None:
        try:
            return self._number(text)
        except ValueError:
            return None

    def _place(self, position: int) -> str:
        return f"{self._unit} {position}: column {shown(self.name)}"

    def _refusal(self, text: str, position: int) -> ReadError:
        assert self.kind is not None
        start = f"{self._place(position)} holds {self.kind.value}, but {shown(text)}"
        as_categories = Fix("categorical", self.name, "if the column holds categories")
        leave_out = Fix("ignore", self.name, "to leave the column out")
        if looks_like(text) is not self.kind:
            as_gap = Fix("missing", text[:60], "if it marks a gap")
            return ReadError(f"{start} is not one", as_gap, as_categories)
        if self.kind is Kind.DATE:
            expected = shown(self._date_format) if self._date_format else "YYYY-MM-DD"
            fixes = [Fix("date_format", pattern) for pattern in _cells.date_patterns(text)]
            fixes = fixes or [Fix("date_format", "PATTERN", "(as for strptime)")]
            return ReadError(f"{start} is not a date of the form {expected}", *fixes, leave_out)
        fixes = []
        for mark in ",.":
            try:
                number = _cells.parse_number(text, mark)
            except ValueError:
                continue
            fixes.append(Fix("decimal", mark, f"to read it as {text_of(number)}"))
        if fixes:
            return ReadError(f"{start} leaves the decimal mark in doubt", *fixes, as_categories)
        return ReadError(f"{start} is not a plain number", as_categories, leave_out)


class LabelColumn(Column):
    """The classes: whole numbers, text as it is spelled, or a typed format's booleans."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.gap_word = ""  # one that was taken for a gap, and might have been meant as a class
        self._labelled = 0
        self._classes: set[Any] = set()  # for the description, and so bounded

    def labels(
        self, cells: Cells, positions: Sequence[int]
    ) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        """Return the labels that are present, and which rows have one."""
        if self.kind is None and any(isinstance(cell, bool) for cell in cells):
            self.kind = Kind.BOOLEAN
        values = self.convert(cells, positions)
        if self.kind is Kind.CATEGORY:
            present = np.not_equal(values, np.array(None))
            self._refuse_fractions(values[present])
            return self._noted(values[present]), present
        present = ~np.isnan(values)
        if self.kind is Kind.DATE:
            raise self._not_classes(f"column {shown(self.name)} holds dates")
        odd = present & ((values != np.floor(values)) | (np.abs(values) >= _MAX_EXACT))
        if odd.any():
            index = int(odd.argmax())
            example = shown(text_of(float(values[index])))
            raise self._not_classes(f"{self._place(positions[index])} is continuous ({example})")
        if self.kind is Kind.BOOLEAN and (odd := present & (values != 0) & (values != 1)).any():
            index = int(odd.argmax())
            raise self._refusal(text_of(float(values[index])), positions[index])
        labels = values[present].astype(bool if self.kind is Kind.BOOLEAN else np.int64)
        self._noted(labels)
        if self._labelled >= _ROWS_TO_SHOW_REPEATS:
            self.check_repeats()
        return labels, present

    def check_repeats(self) -> None:
        """Refuse whole numbers that hardly repeat. Call it at the end, for a short file's sake."""
        classes = len(self._classes)
        if self.kind is Kind.NUMBER and classes > max(_MANY_CLASSES, 0.8 * self._labelled):
            raise self._not_classes(
                f"column {shown(self.name)} looks continuous, with {classes:,} different "
                f"numbers in {self._labelled:,} rows"
            )

    def _refuse_fractions(self, labels: NDArray[Any]) -> None:
        """A model whose classes are words would take any number as one more word."""
        if self._known and Kind.NUMBER not in map(looks_like, self._declared.known):
            for label in dict.fromkeys(labels.tolist()):
                if looks_like(label) is Kind.NUMBER and not _cells.plainest(label).isdecimal():
                    raise self._not_classes(
                        f"column {shown(self.name)} is continuous ({shown(label)})"
                    )

    def describe_classes(self, finished: bool) -> str:
        """List the classes so far, and point out what looks like a mistake."""
        classes = sorted(self._classes)
        if finished and len(classes) == 1:
            return f"{listed(classes)} (only one: is this the right column?)"
        spellings: dict[str, Any] = {}
        for label in classes:
            first = spellings.setdefault(str(label).casefold().rstrip("."), label)
            if first != label:
                return f"{listed(classes)} ({shown(first)} and {shown(label)} count as two)"
        return listed(classes)

    def _noted(self, labels: NDArray[Any]) -> NDArray[Any]:
        if len(self._classes) < _LISTED_CLASSES:
            self._labelled += len(labels)
            self._classes.update(labels.tolist())
        return labels

    def _category(self, cell: Cell) -> str | None:
        category = super()._category(cell)
        text = text_of(cell)
        if category is None and text not in _cells.BLANKS and text not in self._missing:
            self.gap_word = text
        return category

    def _looks_like(self, text: str) -> Kind | None:
        kind = super()._looks_like(text)
        is_mark = text.lower() in _cells.GAP_MARKS and text not in self._missing
        return Kind.CATEGORY if kind is Kind.BOOLEAN or is_mark else kind

    def _not_classes(self, cause: str) -> ReadError:
        return ReadError(
            f"{cause}, so it cannot be the label",
            Fix("label", "COLUMN", "to name another"),
            Fix("categorical", self.name, "if each value is a class"),
        )
