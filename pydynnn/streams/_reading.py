"""One pass over the files: blocks of cells in, tables and labels out."""

from collections.abc import Hashable, Iterator
from itertools import chain, islice, starmap
from typing import Any

import numpy as np

from pydynnn._columns import Texts, Times
from pydynnn._rows import Chunk
from pydynnn._table import Table
from pydynnn.streams._columns import Column, distinct, text_of
from pydynnn.streams._labels import ANOTHER_LABEL, LabelColumn
from pydynnn.streams._options import Options, ReadError, listed, shown
from pydynnn.streams._roles import Roles
from pydynnn.streams._spelling import MEASURES, Kind
from pydynnn.streams.formats.base import Block, Format, check_width

_SEARCHED_BLOCKS = 50  # after a first problem, for others


class Reading:
    """Reads the first block at once, so that most problems show before any work is done."""

    def __init__(self, blocks: Iterator[tuple[Format, Block]], options: Options) -> None:
        self._options, self._blocks = options, blocks
        self._format, first = next(blocks)
        make = options.expected.roles if options.expected else Roles
        self._roles: Roles = make(first.columns, self._format, options)
        self.label: LabelColumn | None = None
        self.features: dict[Hashable, Column] = {}
        self._columns: dict[str, Column | None] = {}  # all but the label; None if it is unused
        self._problems: dict[object, ReadError] = {}  # the first of each column
        self._rows, self._empty, self._finished = 0, 0, False
        self._first = self._checked(self._format, first)

    def __iter__(self) -> Iterator[Chunk]:
        for X, y in chain([self._first], starmap(self._checked, self._blocks)):
            if self._options.rows and (left := self._options.rows - self._rows) < len(y):
                X, y = X.part(slice(left)), y[:left]
            self._rows += len(y)
            yield X, y
            if self._rows == self._options.rows:
                break
        if not self._rows:
            cause = f"no row has a value for the label, {shown(self._roles.label)}"
            raise ReadError(cause, ANOTHER_LABEL)
        if self.label is not None:
            self.label.check_repeats()
        self._finished = True

    def _checked(self, format: Format, block: Block) -> Chunk:
        """Convert a block, or refuse the file with every problem that is found from here on."""
        if chunk := self._convert(format, block):
            return chunk
        try:
            for later in islice(self._blocks, 0 if format.source.live else _SEARCHED_BLOCKS):
                self._convert(*later)
        except ReadError as error:
            self._note(error)
        raise ReadError.of_all(list(self._problems.values()))

    def _note(self, problem: ReadError | None, column: str | None = None) -> None:
        if problem:
            self._problems.setdefault(column, problem.of_file(self._format.source.name))

    def _convert(self, format: Format, block: Block) -> Chunk | None:
        if format is not self._format:
            self._empty, self._format = self._empty + self._format.empty_rows, format
        roles, count, values = self._roles, len(block.positions), {}
        y, present = np.full(count, None), np.ones(count, dtype=bool)
        self._note(format.problem)
        for name in dict.fromkeys([*block.columns, *roles.copied.values(), roles.label]):
            if name is None or name in self._problems:
                continue
            try:
                if name == roles.label:
                    self.label = self.label or LabelColumn(name, roles.declared(name), format)
                    y, present = self.label.labels(block)
                elif column := self._column(name):
                    values[name] = column.convert(block)
            except ReadError as error:
                self._note(error, name)
        # A line that has a different word in every column of numbers or dates is no row.
        words = [it.word for it in self._columns.values() if it and it.kind in MEASURES]
        if len(set(words)) == len(words) > 1 and len({word and word[0] for word in words}) == 1:
            line, text = words[0] or (0, "")
            cause = f"{format.unit} {line} looks like another header, with {shown(text)}"
            self._note(ReadError(cause))
        if self._problems:
            return None
        X = block.sparse or self._table(block, values)
        return X if len(y) == count else X.part(present), y

    def _column(self, name: str) -> Column | None:
        if name not in self._columns:
            check_width(len(self._columns) + 1)
            self._columns[name], feature = None, self._roles.feature(name)
            if feature is not None or name in self._roles.copied.values():
                self._columns[name] = column = Column(
                    name, self._roles.declared(name), self._format
                )
            if feature is not None:
                self.features.setdefault(feature, column)
        return self._columns[name]

    def _table(self, block: Block, values: dict[str, Any]) -> Table:
        count, features = len(block.positions), dict[Hashable, Any]()
        for name, cells in values.items():
            if (feature := self._roles.feature(name)) in features:
                raise ReadError(f"it has {shown(feature)} twice, in different letter cases")
            if feature is not None:
                features[feature] = cells
        # A model refuses a table without any column that it knows, as sparse JSON can give.
        for first in islice(self.features, 1):
            features.setdefault(first, np.full(count, np.nan))
        aside: dict[Hashable, Any] = {key: values[name] for key, name in self._roles.copied.items()}
        aside |= {key: _as_clock(aside[key]) for key in self._options.times}
        for key, name in self._roles.kept.items():
            codes, kept = distinct(block.cells(name, as_spelled=True))
            aside["kept", key] = Texts(codes, [c if type(c) is str else text_of(c) for c in kept])
        return Table.of_columns(tuple(features), features.values(), count, aside)

    def describe(self) -> dict[str, str]:
        """Say how the file has been understood so far."""
        format, columns = self._format, self.features.values()
        packing = format.source.packing.replace("zip", "zipped")
        facts = {"format": ", ".join([f"{packing} {format.title}".lstrip(), *format.notes])}
        facts |= self.label.describe(self._finished) if self.label else {}
        groups = {kind.value: [c.name for c in columns if c.kind is kind] for kind in Kind}
        groups["empty"] = [c.name for c in columns if c.kind is None]
        groups["with words"] = [f"{c.name} ({shown(c.word[1])})" for c in columns if c.word]
        groups |= self._roles.describe([*self._columns], self._finished)
        facts |= {subject: listed(names) for subject, names in groups.items() if names}
        if self._finished:
            facts["rows"] = f"{self._rows:,}"
            if empty := self._empty + format.empty_rows:
                facts["rows"] += f", and {empty:,} skipped for having only empty fields"
            facts["rows"] += self.label.describe_gaps() if self.label else ""
        return facts


def _as_clock(column: Any) -> Any:
    """Give Unix times in milli-, micro- or nanoseconds as seconds."""
    if isinstance(column, np.ndarray) and column.dtype != object:
        for ticks in (1e3, 1e6, 1e9):
            if 3e8 < np.fmax.reduce(column) / ticks < 5e9 and np.fmin.reduce(column) > 3e11:
                return Times(column / ticks)
    return column
