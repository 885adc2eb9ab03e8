"""One pass over the files: blocks of cells in, chunks of values out."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pydynnn._columns import Texts, Times, cells_of
from pydynnn._rows import Chunk
from pydynnn._table import Table
from pydynnn.streams._cells import BLANKS, GAP_WORDS, Kind, text_of
from pydynnn.streams._columns import Cells, Column, Declared, distinct
from pydynnn.streams._labels import LabelColumn
from pydynnn.streams._options import MAX_COLUMNS, Fix, Options, ReadError, listed, shown
from pydynnn.streams._roles import Roles
from pydynnn.streams.formats.base import Block, Format


class Reading:
    """Reads the first block at once, so that most faults show before any work is done."""

    def __init__(self, blocks: Iterator[tuple[Format, Block]], options: Options) -> None:
        self._options, self._blocks = options, blocks
        self._format, first = next(blocks)
        self._roles = roles = Roles(first.columns, self._format, options)
        self._label = None if roles.label is None else self._label_column(roles.label)
        self._times = {key: self._time_column(name) for key, name in roles.times.items()}
        self._features: dict[str, tuple[Hashable, Column]] = {}
        self._unused: dict[str, None] = {}
        self._rows = self._unlabelled = self._empty = 0
        self._finished = False
        self._first = [self._convert(self._format, first)]

    def __iter__(self) -> Iterator[Chunk]:
        limit = self._options.rows
        while self._rows != limit:
            if self._first:
                X, y = self._first.pop()
            elif block := next(self._blocks, None):
                X, y = self._convert(*block)
            else:
                break
            if limit is not None and len(y) > limit - self._rows:
                X, y = X.part(slice(limit - self._rows)), y[: limit - self._rows]
            self._rows += len(y)
            yield X, y
        if not self._rows:
            cause = f"no row has a value for the label, {shown(self._roles.label)}"
            raise ReadError(cause, Fix("label", "COLUMN", "to name another"))
        if self._label is not None:
            self._label.check_repeats()
        self._finished = True

    def _arguments(self, name: str, declared: Declared) -> tuple[Any, ...]:
        if name in self._roles.numeric:
            declared = Declared(Kind.NUMBER, wrapped=True, unreadable=declared.unreadable)
        return name, declared, self._options, self._format.unit, self._format.decimal

    def _declared(self, name: str, known: Collection[object] | None = None) -> Declared:
        """Combine what the format and the caller say with the categories that a model has met."""
        declared = self._format.declared.get(name, Declared())
        if name in self._roles.categorical:
            gaps = declared.gaps & BLANKS
            known = () if known is None else known
            return Declared(Kind.CATEGORY, known=known, gaps=gaps, unreadable=declared.unreadable)
        if known is None:
            return declared
        # For the model, "NA" was either a category or a gap.
        texts = tuple(text for text in known if isinstance(text, str))
        gaps = GAP_WORDS if GAP_WORDS.isdisjoint(map(str.lower, texts)) else BLANKS
        return declared._replace(kind=Kind.CATEGORY, known=known, gaps=gaps.difference(texts))

    def _label_column(self, name: str) -> LabelColumn:
        classes = self._options.expected.classes if self._options.expected else ()
        declared = self._declared(name, classes if classes and type(classes[0]) is str else None)
        if self._options.task == "regression":
            declared = _as_numeric(declared)
        elif (
            name not in self._roles.categorical
            and not declared.known
            and (classes or declared.whole)
        ):
            is_boolean = classes and isinstance(classes[0], bool)
            declared = declared._replace(kind=Kind.BOOLEAN if is_boolean else Kind.NUMBER)
        return LabelColumn(*self._arguments(name, declared))

    def _time_column(self, name: str) -> Column:
        return Column(*self._arguments(name, _as_numeric(self._declared(name))))

    def _add(self, name: str) -> None:
        if len(self._features) + len(self._unused) >= MAX_COLUMNS:
            raise ReadError(f"there are more than {MAX_COLUMNS:,} columns")
        feature, expected = self._roles.feature(name), self._options.expected
        if feature is None:
            self._unused[name] = None
            return
        declared = self._declared(name, expected.categories.get(feature) if expected else None)
        if expected and feature in expected.numeric and feature not in expected.categories:
            declared = declared if name in self._roles.categorical else _as_numeric(declared)
        self._features[name] = feature, Column(*self._arguments(name, declared))

    def _convert(self, format: Format, block: Block) -> Chunk:
        lines, count = block.positions, len(block.positions)
        absent = [None] * count
        y, present = np.full(count, None), np.ones(count, dtype=bool)
        if self._label is not None:
            y, present = self._label.labels(block.columns.get(self._label.name, absent), lines)
            self._unlabelled += count - len(y)
        stamps = {
            k: c.convert(block.columns.get(c.name, absent), lines) for k, c in self._times.items()
        }
        if len({c.offsets is None for c in stamps.values() if isinstance(c, Times)}) > 1:
            raise ReadError(
                f"only one of {listed(stamps)} has time zones, so they cannot be compared"
            )
        times = {key: cells_of(column) for key, column in stamps.items()}
        spelled = block.spelled or block.columns.get
        kept = {key: _as_texts(spelled(name) or absent) for key, name in self._roles.kept.items()}
        columns = {} if block.sparse else self._convert_features(block)
        aside = {("time", key): seconds for key, seconds in times.items()} | {
            ("kept", key): texts for key, texts in kept.items()
        }
        X = block.sparse or Table.of_columns(columns, columns.values(), count, aside)
        users = [*self._times.values(), self._label, *(c for _, c in self._features.values())]
        format.plain = {
            c.name: c.plain for c in users if c and c.name not in self._roles.kept.values()
        }
        if format is not self._format:
            self._empty, self._format = self._empty + self._format.empty_rows, format
        return X if len(y) == count else X.part(present), y

    def _convert_features(self, block: Block) -> dict[Hashable, Any]:
        columns: dict[Hashable, Any] = {}
        for name, cells in block.columns.items():
            if name not in self._features and name not in self._unused:
                self._add(name)
            if name in self._features:
                feature, column = self._features[name]
                values = column.convert(cells, block.positions)
                if feature in columns:  # JSON rows may each spell a key in their own letter case
                    values = _merged(columns[feature], values, name, block.positions)
                columns[feature] = values
        if self._features:
            # A model refuses a table without any column that it knows, as sparse JSON can give.
            first = next(iter(self._features.values()))[0]
            columns.setdefault(first, np.full(len(block.positions), np.nan))
        return columns

    def categorical(self) -> tuple[Hashable, ...]:
        """The features that the caller or the file declares to be categories."""
        columns = self._features.items()
        return tuple(f for name, (f, _) in columns if self._declared(name).kind is Kind.CATEGORY)

    def label_kind(self) -> Kind | None:
        return self._label.kind if self._label else None

    def describe(self) -> dict[str, str]:
        """Say how the file has been understood so far."""
        format, expected = self._format, self._options.expected
        packing = format.source.packing.replace("zip", "zipped")
        facts = {"format": ", ".join([f"{packing} {format.title}".lstrip(), *format.notes])}
        facts |= self._label.describe(self._finished) if self._label else {}
        groups: dict[str, list[Any]] = {kind.value: [] for kind in Kind} | {"empty": []}
        for name, (_, column) in self._features.items():
            groups[column.kind.value if column.kind else "empty"].append(name)
        groups["ignored"] = [name for name in self._unused if name != self._roles.label]
        if expected and not format.is_sparse:
            found = {feature for feature, _ in self._features.values()}
            groups["absent"] = [name for name in expected.features if name not in found]
            groups["new"] = sorted(map(str, found.difference(expected.features)))
        if self._finished:
            groups["not found"] = self._roles.unmatched([*self._features, *self._unused])
        facts |= {subject: listed(names) for subject, names in groups.items() if names}
        if "absent" in facts:
            facts["absent"] += " (the model's; taken as missing)"
        if self._roles.by_position:
            facts["matched"] = "to the model's features by position"
        if self._finished:
            facts["rows"] = f"{self._rows:,}"
            if empty := self._empty + format.empty_rows:
                facts["rows"] += f", and {empty:,} skipped for having only empty fields"
            if self._label and self._unlabelled:
                facts["rows"] += f", and {self._unlabelled:,} skipped for lack of a label"
                if word := self._label.gap_word:
                    facts["rows"] += f" ({shown(word)} is a class only with --categorical)"
        return facts


def _as_numeric(declared: Declared) -> Declared:
    is_open = declared.kind in (None, Kind.CATEGORY)
    return declared._replace(kind=None, numeric=True) if is_open else declared


def _as_texts(cells: Cells) -> Texts:
    codes, values = distinct(cells)
    return Texts(codes, [cell if isinstance(cell, str) else text_of(cell) for cell in values])


def _merged(first: Any, second: Any, name: str, lines: Sequence[int]) -> NDArray[Any]:
    first, second = cells_of(first), cells_of(second)
    in_first, in_second = (np.not_equal(c, np.array(None)) & (c == c) for c in (first, second))
    if (both := in_first & in_second).any():
        cause = (
            f"line {lines[int(both.argmax())]} has {shown(name)} twice, in different letter cases"
        )
        raise ReadError(cause, Fix("ignore", name))
    return np.where(in_first, first, second)
