"""The column to be predicted: classes, or a regressor's numbers."""

from collections import Counter
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from pydynnn._binding.values import typed
from pydynnn._columns import Texts, Times
from pydynnn.streams._columns import Column, text_of
from pydynnn.streams._options import Fix, ReadError, listed, shown
from pydynnn.streams._spelling import BLANKS, Kind, looks_like
from pydynnn.streams.formats.base import Block

_SOME_CLASSES, _MANY_CLASSES, _LISTED_CLASSES = 20, 100, 10_000
_ROWS_TO_SHOW_REPEATS = 1000
_TITLES: dict[Kind | None, str] = {Kind.CATEGORY: " (text)", Kind.NUMBER: " (whole numbers)"}
ANOTHER_LABEL = Fix("label", "COLUMN", "to name another")
_AMOUNT = Fix("task", "regression", "to predict the number")


def class_key(label: Any) -> str:
    """Drop what differs between programs that write one class: "TRUE" is "true", "2.0" is "2"."""
    value = typed(text := text_of(label))
    return text if value is None else text_of(value)


class LabelColumn(Column):
    """Classes are whole numbers, text as it is spelled, or a typed format's booleans."""

    takes_words = False

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._gaps, self._gap_word = 0, ""  # a word that was taken for a gap may be a class
        self._is_target = self._options.task == "regression"
        self._old = self._options.expected.classes if self._options.expected else ()
        self._known = {class_key(old): old for old in self._old} | {old: old for old in self._old}
        self._classes: Counter[Any] = Counter()

    def labels(self, block: Block) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        """Give the labels that are present, and which rows have one."""
        cells = block.cells(self.name)
        if self.kind is None and isinstance(cells, list) and bool in map(type, cells):
            self.kind = Kind.BOOLEAN
        column = self.convert(block)
        if isinstance(column, Times) or self.kind in (Kind.DATE, Kind.OBJECT):
            raise self._no_label(f"column {shown(self.name)} holds {self.kind and self.kind.value}")
        if self.kind is Kind.NUMBER:
            if isinstance(column, Texts):
                column = np.array(column.values, np.float64)[column.codes]
            present = ~np.isnan(column)
            labels = self._numbers(column, present)
        else:
            pairs = zip(column.values, self._texts, strict=True)
            classes = [self._class(value, text) for value, text in pairs]
            present = np.array([each is not None for each in classes])[column.codes]
            labels = np.array(classes, dtype=object)[column.codes[present]]
        self._gaps += len(present) - len(labels)
        if not self._is_target and len(self._classes) < _LISTED_CLASSES:
            if labels.dtype == object:
                counts = np.bincount(column.codes[present] % len(classes), minlength=len(classes))
            else:
                unique, counts = np.unique(labels, return_counts=True)
                classes = unique.tolist()
            for label, count in zip(classes, counts.tolist(), strict=True):
                self._classes.update({label: count} if count else ())
            if self._classes.total() >= _ROWS_TO_SHOW_REPEATS:
                self.check_repeats()
        return labels, present

    def _judged(self) -> Kind | None:
        """All labels are of one type, so the first block settles it."""
        kind = self.kind or super()._judged()
        return Kind.CATEGORY if kind is Kind.BOOLEAN and self.kind is None else kind

    def _class(self, value: Any, text: str) -> Any:
        if value is None or not text:
            if text not in BLANKS and text not in self._options.missing:
                self._gap_word = text
            return None
        if self.kind is Kind.BOOLEAN:
            if typed(text) not in (None, 0, 1):
                raise self._refusal(text)
            return None if typed(text) is None else bool(typed(text))
        text = normalize("NFC", text).replace("\u00a0", " ")
        # A model whose classes are words would take any fraction as one more word.
        is_fraction = self._old and type(typed(text)) is float and typed(text) % 1
        if is_fraction and Kind.NUMBER not in map(looks_like, self._known):
            raise self._no_label(f"{self._place(text)} is continuous ({shown(text)})", True)
        return self._known.get(text) or self._known.get(class_key(text), text)

    def _numbers(self, values: NDArray[Any], present: NDArray[np.bool_]) -> NDArray[Any]:
        odd = np.isinf(values)
        if not self._is_target and values.dtype.kind == "f":
            odd = present & ((values != np.floor(values)) | (np.abs(values) >= 2**53))
        for row in np.flatnonzero(odd)[:1]:
            place = f"{self._unit} {self._lines[row]}: column {shown(self.name)}"
            cause = f"{place} is {'infinite' if self._is_target else 'continuous'}"
            raise self._no_label(f"{cause} ({text_of(float(values[row]))!r})", not self._is_target)
        return values[present].astype(float if self._is_target else np.int64)

    def check_repeats(self) -> None:
        """Refuse what does not behave as classes do. Call it at the end too, for a short file."""
        count, rows = len(self._classes), self._classes.total()
        if self._options.task or count <= 2 * _SOME_CLASSES:
            return
        start, is_rare = f"column {shown(self.name)}", count > max(_MANY_CLASSES, 0.8 * rows)
        if self.kind is Kind.NUMBER and (is_rare or (not self._old and self._has_thin_tails())):
            cause = f"{start} looks continuous, with {count:,} different numbers in {rows:,} rows"
            as_classes = Fix("task", "classification", "if each is a class")
            raise ReadError(
                f"{cause}, so it cannot be the label", _AMOUNT, ANOTHER_LABEL, as_classes
            )
        if is_rare and self.declared.kind is None and self._options.label == -1:
            raise self._no_label(f"{start} has {count:,} different texts in {rows:,} rows")

    def _has_thin_tails(self) -> bool:
        """Whether the numbers crowd in the middle and skip values at the ends, as amounts do and
        class codes do not."""
        values, counts = np.array(sorted(self._classes.items())).T
        low, high = values[np.searchsorted(counts.cumsum(), counts.sum() * np.array([0.1, 0.9]))]
        span = values[-3] - values[2]  # the outermost may be codes such as 9999
        return bool((span > 1.1 * len(values) or values[2] < 0) and span > 1.7 * (high - low) > 0)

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
        name, new = listed([self.name]), sorted(self._classes.keys() - self._old)
        facts = {"label": name + _TITLES.get(self.kind, ""), "classes": listed(classes) + remark}
        return facts | ({"new class": listed(new)} if new and self._old else {})

    def describe_gaps(self) -> str:
        word = self._gap_word and f" ({shown(self._gap_word)} is a class only with --categorical)"
        return f", and {self._gaps:,} skipped for lack of a label{word}" if self._gaps else ""

    def _fixes(self, word: str) -> list[Fix]:
        fixes = super()._fixes(word)
        if self._is_target:
            fixes[-1] = Fix("task", "classification", "if it holds classes")
        return [*fixes, ANOTHER_LABEL]

    def _no_label(self, cause: str, is_amount: bool = False) -> ReadError:
        fixes = [*[_AMOUNT] * is_amount, ANOTHER_LABEL]
        if not self._is_target and self.kind is not Kind.OBJECT:
            fixes.append(Fix("categorical", self.name, "if each value is a class"))
        return ReadError(f"{cause}, so it cannot be the label", *fixes)

    def label_of(self, text: str) -> Any:
        """Give the label that a text on the command line stands for."""
        if self.kind is Kind.BOOLEAN and typed(text) in (0, 1):
            return bool(typed(text))
        if self.kind is Kind.NUMBER:
            return float(text) if self._is_target else int(class_key(text))
        return normalize("NFC", text.strip())
