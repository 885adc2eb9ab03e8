"""One pass over a file: blocks of cells in, chunks of values out."""

from collections.abc import Collection, Hashable, Iterator
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pydynnn._rows import Table
from pydynnn.streams._cells import GAP_WORDS, Kind
from pydynnn.streams._columns import Column, Declared, LabelColumn
from pydynnn.streams._input import Input
from pydynnn.streams._options import MAX_COLUMNS, Fix, Options, ReadError, listed, shown
from pydynnn.streams._roles import Roles
from pydynnn.streams.formats import FORMATS, detect
from pydynnn.streams.formats.base import Block

Rows = tuple[Table, NDArray[Any]]


class Reading:
    """Reads the first block at once, so that most faults show before any work is done."""

    def __init__(self, source: Input, name: str, options: Options) -> None:
        self._options = options
        source.skip(options.skip)
        format_class = FORMATS[options.format] if options.format else detect(source, name)
        self._format = format_class(source, options)
        self._blocks = self._format.blocks()
        first = next(self._blocks, None)
        if first is None:
            raise ReadError("there are no rows")
        self._roles = Roles(first.columns, self._format, options)
        self._label = None if self._roles.label is None else self._label_column(self._roles.label)
        self._features: dict[str, tuple[Hashable, Column]] = {}
        self._unused: dict[str, None] = {}
        self._rows = self._unlabelled = 0
        self._finished = False
        self._first = [self._convert(first)]

    def __iter__(self) -> Iterator[Rows]:
        limit = self._options.rows
        for X, y in chain([self._first.pop()], map(self._convert, self._blocks)):
            if limit is not None:
                X, y = Table(X.names, X.values[: limit - self._rows]), y[: limit - self._rows]
            self._rows += len(y)
            yield X, y
            if self._rows == limit:
                break
        if not self._rows:
            raise ReadError(f"no row has a value for the label, {shown(self._roles.label)}")
        if self._label is not None:
            self._label.check_repeats()
        self._finished = True

    def _column_arguments(self, name: str, declared: Declared) -> tuple[Any, ...]:
        if name in self._roles.categorical:
            declared = Declared(Kind.CATEGORY, unreadable=declared.unreadable)
        return name, declared, self._options, self._format.unit, self._format.decimal

    def _label_column(self, name: str) -> LabelColumn:
        declared = self._format.declared.get(name, Declared())
        classes = self._options.expected.classes if self._options.expected else ()
        if classes and isinstance(classes[0], str):
            declared = _as_categories(declared, classes)
        elif classes and isinstance(classes[0], bool):
            declared = declared._replace(kind=Kind.BOOLEAN)
        elif classes or (declared.levels and all(map(_is_integer, declared.levels))):
            declared = declared._replace(kind=Kind.NUMBER)  # ARFF's {0,1} then matches CSV's
        return LabelColumn(*self._column_arguments(name, declared))

    def _add(self, name: str) -> None:
        if len(self._features) + len(self._unused) >= MAX_COLUMNS:
            raise ReadError(f"there are more than {MAX_COLUMNS:,} columns")
        feature = self._roles.feature(name)
        if feature is None:
            self._unused[name] = None
            return
        declared = self._format.declared.get(name, Declared())
        if expected := self._options.expected:
            if feature in expected.categories:
                declared = _as_categories(declared, expected.categories[feature])
            elif feature in expected.numeric and declared.kind in (None, Kind.CATEGORY):
                declared = declared._replace(kind=None, numeric=True)
        self._features[name] = feature, Column(*self._column_arguments(name, declared))

    def _convert(self, block: Block) -> Rows:
        count = len(block.positions)
        y, present = np.full(count, None), np.ones(count, dtype=bool)
        if self._label is not None:
            cells = block.columns.get(self._label.name, [None] * count)
            y, present = self._label.labels(cells, block.positions)
            self._unlabelled += count - len(y)
        columns: dict[Hashable, NDArray[Any]] = {}
        plain = {self._label.name} if self._label and self._label.is_plain else set()
        for name, cells in block.columns.items():
            if name not in self._features and name not in self._unused:
                self._add(name)
            if name in self._features:
                feature, column = self._features[name]
                values = column.convert(cells, block.positions)
                if feature in columns:  # JSON rows may each spell a key in their own letter case
                    values = self._merged(columns[feature], values, name, block)
                columns[feature] = values
                if column.is_plain:
                    plain.add(name)
        self._format.plain = plain
        if self._features:
            # A model refuses a table without any column that it knows, as sparse JSON can give.
            columns.setdefault(next(iter(self._features.values()))[0], np.full(count, np.nan))
        has_text = any(values.dtype == object for values in columns.values())
        X = np.empty((count, len(columns)), dtype=object if has_text else np.float64)
        for index, values in enumerate(columns.values()):
            X[:, index] = values
        return Table(tuple(columns), X if len(y) == count else X[present]), y

    def _merged(
        self, first: NDArray[Any], second: NDArray[Any], name: str, block: Block
    ) -> NDArray[Any]:
        in_first, in_second = _is_present(first), _is_present(second)
        if (both := in_first & in_second).any():
            raise ReadError(
                f"{self._format.unit} {block.positions[int(both.argmax())]} has {shown(name)} "
                "twice, in different letter cases",
                Fix("ignore", "COLUMN"),
            )
        return np.where(in_first, first, second)

    def describe(self) -> list[tuple[str, str]]:
        """Return how the file has been understood so far, as (subject, text) pairs."""
        title = (
            f"gzipped {self._format.title}" if self._format.source.gzipped else self._format.title
        )
        facts = [("format", ", ".join([title, *self._format.notes]))]
        if self._label is not None:
            kind = {Kind.CATEGORY: " (text)", Kind.NUMBER: " (whole numbers)"}
            suffix = kind.get(self._label.kind, "") if self._label.kind else ""
            facts.append(("label", listed([self._label.name]) + suffix))
            facts.append(("classes", self._label.describe_classes(self._finished)))
        groups: dict[str, list[Any]] = {kind.value: [] for kind in Kind} | {"empty": []}
        for name, (_, column) in self._features.items():
            groups[column.kind.value if column.kind else "empty"].append(name)
        groups["ignored"] = [name for name in self._unused if name != self._roles.label]
        if expected := self._options.expected:
            found = {feature for feature, _ in self._features.values()}
            groups["absent"] = [name for name in expected.features if name not in found]
            groups["new"] = sorted(map(str, found.difference(expected.features)))
        if self._finished:
            groups["not found"] = self._roles.unmatched([*self._features, *self._unused])
        for subject, names in groups.items():
            if names:
                remark = " (the model's; taken as missing)" if subject == "absent" else ""
                facts.append((subject, listed(names) + remark))
        if self._roles.by_position:
            facts.append(("matched", "to the model's features by position"))
        if self._finished:
            facts.append(("rows", self._describe_rows()))
        return facts

    def _describe_rows(self) -> str:
        text = f"{self._rows:,}"
        if self._format.empty_rows:
            text += f", and {self._format.empty_rows:,} skipped for having only empty fields"
        if self._label is not None and self._unlabelled:
            text += f", and {self._unlabelled:,} skipped for lack of a label"
            if word := self._label.gap_word:
                text += f" ({shown(word)} is a class only if the column is named as categorical)"
        return text


def _as_categories(declared: Declared, known: Collection[object]) -> Declared:
    """Read a column as the model's was read, in which "NA" was either a category or a gap."""
    gap_words = GAP_WORDS.isdisjoint(str(category).lower() for category in known)
    texts = tuple(category for category in known if isinstance(category, str))
    return declared._replace(kind=Kind.CATEGORY, known=texts, gap_words=gap_words)


def _is_present(values: NDArray[Any]) -> NDArray[np.bool_]:
    return np.not_equal(values, np.array(None)) if values.dtype == object else ~np.isnan(values)


def _is_integer(text: str) -> bool:
    return text.removeprefix("-").isdecimal() and len(text) < 16 and str(int(text)) == text
