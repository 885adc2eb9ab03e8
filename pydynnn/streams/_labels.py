"""The column to be predicted: classes, or a regressor's numbers."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pydynnn._columns import Texts, cells_of
from pydynnn.streams import _cells
from pydynnn.streams._cells import Kind, looks_like, text_of
from pydynnn.streams._columns import Cells, Column
from pydynnn.streams._options import Fix, ReadError, listed, shown

_SOME_CLASSES, _MANY_CLASSES, _LISTED_CLASSES = 20, 100, 10_000
_ROWS_TO_SHOW_REPEATS = 1000
_MAX_EXACT = 2.0**53
_TITLES: dict[Kind | None, str] = {Kind.CATEGORY: " (text)", Kind.NUMBER: " (whole numbers)"}
_ANOTHER = Fix("label", "COLUMN", "to name another")
_AMOUNT = Fix("task", "regression", "to predict the number")


class LabelColumn(Column):
    """Classes are whole numbers, text as it is spelled, or a typed format's booleans."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.gap_word = ""  # one that was taken for a gap, and might have been meant as a class
        self._is_target = self._options.task == "regression"
        self._old = self._options.expected.classes if self._options.expected else ()
        self._classes: Counter[Any] = Counter()
        self._next_check = _ROWS_TO_SHOW_REPEATS

    def labels(self, cells: Cells, lines: Sequence[int]) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        """Return the labels that are present, and which rows have one."""
        if self.kind is None and isinstance(cells, list) and bool in map(type, cells):
            self.kind = Kind.BOOLEAN
        column = self.convert(cells, lines)
        if self.kind in (Kind.DATE, Kind.OBJECT):
            raise self._no_label(f"column {shown(self.name)} holds {self.kind.value}")
        if isinstance(column, Texts):
            present = column.codes >= 0
            labels = cells_of(column)[present]
        else:
            present = ~np.isnan(column)
            labels = self._numbers(column, present)
        if not self._is_target and len(self._classes) < _LISTED_CLASSES:
            if labels.dtype == object:
                self._classes.update(labels.tolist())
            else:
                classes, counts = np.unique(labels, return_counts=True)
                self._classes.update(dict(zip(classes.tolist(), counts.tolist(), strict=True)))
            if (rows := self._classes.total()) >= self._next_check:
                self._next_check = 2 * rows
                self.check_repeats()
        return labels, present

    def _numbers(self, values: NDArray[Any], present: NDArray[np.bool_]) -> NDArray[Any]:
        odd = np.isinf(values)
        if not self._is_target:
            odd = present & ((values != np.floor(values)) | (np.abs(values) >= _MAX_EXACT))
            odd |= present & (values != 0) & (values != 1) & (self.kind is Kind.BOOLEAN)
        if odd.any():
            text = text_of(float(values[odd.argmax()]))
            self._codes, self._texts = odd, ["", text]
            if self.kind is Kind.BOOLEAN:
                raise self._refusal(text)
            fault = "is infinite" if self._is_target else "is continuous"
            raise self._no_label(
                f"{self._place(text)} {fault} ({shown(text)})", not self._is_target
            )
        dtype = float if self._is_target else bool if self.kind is Kind.BOOLEAN else np.int64
        return values[present].astype(dtype)

    def check_repeats(self) -> None:
        """Refuse what does not behave as classes do. Call it at the end too, for a short file."""
        count, rows = len(self._classes), self._classes.total()
        if self._options.task or count <= 2 * _SOME_CLASSES:
            return
        is_rare = count > max(_MANY_CLASSES, 0.8 * rows)
        start = f"column {shown(self.name)}"
        if self.kind is Kind.NUMBER and (is_rare or (not self._old and self._has_thin_tails())):
            cause = f"{start} looks continuous, with {count:,} different numbers in {rows:,} rows"
            as_classes = Fix("task", "classification", "if each is a class")
            raise ReadError(f"{cause}, so it cannot be the label", _AMOUNT, _ANOTHER, as_classes)
        if is_rare and self._declared.kind is None and self._options.label == -1:
            raise self._no_label(f"{start} has {count:,} different texts in {rows:,} rows")

    def _has_thin_tails(self) -> bool:
        """Amounts crowd together and thin out, with numbers left unused. Codes do neither."""
        values, counts = np.array(sorted(self._classes.items())).T
        low, high = values[np.searchsorted(counts.cumsum(), counts.sum() * np.array([0.1, 0.9]))]
        span = values[-3] - values[2]  # the outermost may be codes such as 9999
        is_ragged = span > 1.1 * len(values) or values[2] < 0
        return bool(is_ragged and span > 1.7 * (high - low) > 0)

    def describe(self, finished: bool) -> dict[str, str]:
        """List the classes so far, and point out what looks like a mistake."""
        if self._is_target:
            return {"target": listed([self.name])}
        classes, remark = sorted(self._classes), ""
        if finished and len(classes) == 1:
            remark = " (only one: if this is the wrong column, pass --label)"
        if self.kind is Kind.NUMBER and len(classes) > _SOME_CLASSES and not self._options.task:
            remark = " (if these are amounts, pass --task regression)"
        spellings: dict[str, Any] = {}
        for label in (*self._old, *classes):
            first = spellings.setdefault(str(label).casefold().strip(".'\" "), label)
            if first != label:
                remark = f" ({shown(first)} and {shown(label)} count as two)"
        facts = {
            "label": listed([self.name]) + _TITLES.get(self.kind, ""),
            "classes": listed(classes) + remark,
        }
        new = sorted(self._classes.keys() - self._old) if self._old else []
        return facts | ({"new class": listed(new)} if new else {})

    def _category(self, text: str) -> str | None:
        category = super()._category(text)
        if category is None and text not in _cells.BLANKS and text not in self._missing:
            self.gap_word = text
        # A model whose classes are words would take any number as one more word.
        is_number = category and self._known and looks_like(text) is Kind.NUMBER
        is_fraction = is_number and not _cells.plainest(text).isdecimal()
        if is_fraction and Kind.NUMBER not in map(looks_like, self._known):
            raise self._no_label(f"{self._place(text)} is continuous ({shown(text)})", True)
        return category

    def _looks_like(self, text: str) -> Kind | None:
        kind = super()._looks_like(text)
        is_mark = text.lower() in _cells.GAP_MARKS and text not in self._missing
        return Kind.CATEGORY if (kind is Kind.BOOLEAN or is_mark) and not self._is_target else kind

    def _fixes(self, word: str) -> list[Fix]:
        fixes = super()._fixes(word)
        if self._is_target:
            fixes = [fix for fix in fixes if fix.option != "categorical"]
            fixes.append(Fix("task", "classification", "if it holds classes"))
        return [*fixes, _ANOTHER]

    def _no_label(self, cause: str, is_amount: bool = False) -> ReadError:
        fixes = [_AMOUNT] if is_amount else []
        fixes.append(_ANOTHER)
        if not self._is_target and self.kind is not Kind.OBJECT:
            fixes.append(Fix("categorical", self.name, "if each value is a class"))
        return ReadError(f"{cause}, so it cannot be the label", *fixes)


def label_of(text: str, kind: Kind | None, task: str) -> Any:
    plain = _cells.plainest(text)
    if task == "regression":
        return float(text)
    if kind is Kind.BOOLEAN and plain in ("true", "false", "1", "0"):
        return plain in ("true", "1")
    return int(plain) if kind is Kind.NUMBER else _cells.tidy(text)
