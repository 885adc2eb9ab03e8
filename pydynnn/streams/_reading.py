"""One pass over the files: blocks of cells in, tables and labels out."""

from collections.abc import Hashable, Iterator
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pydynnn._columns import Texts, Times
from pydynnn._table import Table
from pydynnn.streams._columns import Cells, Column, distinct, text_of
from pydynnn.streams._labels import LabelColumn
from pydynnn.streams._options import MAX_COLUMNS, Fix, Options, ReadError, listed, shown
from pydynnn.streams._roles import Roles
from pydynnn.streams._spelling import MEASURES, Kind
from pydynnn.streams.formats.base import Block, Format

_SEARCHED_BLOCKS = 50  # after a first problem, for others


class Reading:
    """Reads the first block at once, so that most problems show before any work is done."""

    def __init__(self, blocks: Iterator[tuple[Format, Block]], options: Options) -> None:
        self._options, self._blocks = options, blocks
        self._format, first = next(blocks)
        make = options.expected.roles if options.expected else Roles
        self._roles: Roles = make(first.columns, self._format, options)
        self.label: LabelColumn | None = None
        self._columns: dict[str, Column] = {}
        self._features: dict[str, Hashable | None] = {}  # by column; None for one that is unused
        self._problems: dict[object, ReadError] = {}  # the first of each column
        self._rows = self._empty = 0
        self._finished = False
        self._first = [self._checked(self._format, first)]

    def __iter__(self) -> Iterator[tuple[Table, NDArray[Any]]]:
        limit = self._options.rows
        while self._rows != limit:
            if self._first:
                X, y = self._first.pop()
            elif block := next(self._blocks, None):
                X, y = self._checked(*block)
            else:
                break
            if limit is not None and len(y) > limit - self._rows:
                X, y = X.part(slice(limit - self._rows)), y[: limit - self._rows]
            self._rows += len(y)
            yield X, y
        if not self._rows:
            cause = f"no row has a value for the label, {shown(self._roles.label)}"
            raise ReadError(cause, Fix("label", "COLUMN", "to name another"))
        if self.label is not None:
            self.label.check_repeats()
        self._finished = True

    def _checked(self, format: Format, block: Block) -> tuple[Table, NDArray[Any]]:
        """Convert a block, or refuse the file with every problem that is found from here on."""
        if format is not self._format:
            self._empty, self._format = self._empty + self._format.empty_rows, format
        if chunk := self._convert(format, block):
            return chunk
        try:
            for later in islice(self._blocks, 0 if format.source.live else _SEARCHED_BLOCKS):
                self._convert(*later)
        except ReadError as error:
            self._problems.setdefault(None, error)
        raise ReadError.of_all(list(self._problems.values()))

    def _convert(self, format: Format, block: Block) -> tuple[Table, NDArray[Any]] | None:
        roles, lines, count = self._roles, block.positions, len(block.positions)
        y, present = np.full(count, None), np.ones(count, dtype=bool)
        values = {}
        if format.problem:
            self._problems.setdefault(None, format.problem.of_file(format.source.name))
        for name in dict.fromkeys([*block.columns, *roles.copied.values(), roles.label]):
            if name is None or name in self._problems:
                continue
            try:
                if name == roles.label:
                    self.label = self.label or LabelColumn(*self._arguments(name))
                    y, present = self.label.labels(_cells_for(self.label, block), lines)
                elif column := self._column(name):
                    values[name] = column.convert(_cells_for(column, block), lines)
            except ReadError as error:
                self._problems[name] = error.of_file(format.source.name)
        self._check_header(format)
        if self._problems:
            return None
        X = block.sparse or self._table(block, values)
        return X if len(y) == count else X.part(present), y

    def _table(self, block: Block, values: dict[str, Any]) -> Table:
        count, features = len(block.positions), dict[Hashable, Any]()
        for name, column in values.items():
            if (feature := self._features[name]) in features:
                raise ReadError(f"it has {shown(feature)} twice, in different letter cases")
            if feature is not None:
                features[feature] = column
        # A model refuses a table without any column that it knows, as sparse JSON can give.
        for first in islice((each for each in self._features.values() if each is not None), 1):
            features.setdefault(first, np.full(count, np.nan))
        aside: dict[Hashable, Any] = {key: values[name] for key, name in self._roles.copied.items()}
        for key in self._options.times:
            aside[key] = _as_clock(aside[key])
        for key, name in self._roles.kept.items():
            codes, cells = distinct(_cells_for(name, block))
            aside["kept", key] = Texts(codes, [c if type(c) is str else text_of(c) for c in cells])
        return Table.of_columns(tuple(features), tuple(features.values()), count, aside)

    def _check_header(self, format: Format) -> None:
        """Refuse a line that has a different word in every column of numbers or dates."""
        words = [column.word for column in self._columns.values() if column.kind in MEASURES]
        if len(set(words)) == len(words) > 1 and len({word and word[0] for word in words}) == 1:
            line, text = words[0] or (0, "")
            error = ReadError(f"{format.unit} {line} looks like another header, with {shown(text)}")
            self._problems.setdefault(None, error.of_file(format.source.name))

    def _column(self, name: str) -> Column | None:
        if name not in self._features:
            if len(self._features) >= MAX_COLUMNS:
                raise ReadError(f"there are more than {MAX_COLUMNS:,} columns")
            self._features[name] = self._roles.feature(name)
            if self._features[name] is not None or name in self._roles.copied.values():
                self._columns[name] = Column(*self._arguments(name))
        return self._columns.get(name)

    def _arguments(self, name: str) -> tuple[Any, ...]:
        """Give the arguments of a `Column`."""
        format = self._format
        return name, self._roles.declared(name), self._options, format.unit, format.decimal

    def features(self) -> dict[Hashable, Kind | None]:
        """Give each feature so far, with the kind that the caller or the file declares for it."""
        kinds = {self._features[name]: each.declared.kind for name, each in self._columns.items()}
        return {feature: kind for feature, kind in kinds.items() if feature is not None}

    def describe(self) -> dict[str, str]:
        """Say how the file has been understood so far."""
        format = self._format
        packing = format.source.packing.replace("zip", "zipped")
        facts = {"format": ", ".join([f"{packing} {format.title}".lstrip(), *format.notes])}
        facts |= self.label.describe(self._finished) if self.label else {}
        groups: dict[str, list[Any]] = {kind.value: [] for kind in Kind} | {"empty": []}
        columns = [c for name, c in self._columns.items() if self._features[name] is not None]
        for column in columns:
            groups[column.kind.value if column.kind else "empty"].append(column.name)
        groups["with words"] = [f"{c.name} ({shown(c.word[1])})" for c in columns if c.word]
        groups |= self._roles.describe([*self._features], self._finished)
        facts |= {subject: listed(names) for subject, names in groups.items() if names}
        if self._finished:
            facts["rows"] = f"{self._rows:,}"
            if empty := self._empty + format.empty_rows:
                facts["rows"] += f", and {empty:,} skipped for having only empty fields"
            facts["rows"] += self.label.describe_gaps() if self.label else ""
        return facts


def _cells_for(user: Column | str, block: Block) -> Cells:
    """Give a column's cells. One that is kept, by name, gets them as the file spells them, and so
    does a `Column` that cannot use what the format has parsed."""
    name = user if isinstance(user, str) else user.name
    if (cells := block.columns.get(name)) is None:
        return [None] * len(block.positions)
    wants_text = isinstance(user, str) or user.wants_text(cells)
    return block.spelled(name) if wants_text and block.spelled else cells


def _as_clock(column: Any) -> Any:
    """Give Unix times in milli-, micro- or nanoseconds as seconds."""
    if isinstance(column, np.ndarray) and column.dtype != object:
        for ticks in (1e3, 1e6, 1e9):
            if 3e8 < np.fmax.reduce(column) / ticks < 5e9 and np.fmin.reduce(column) > 3e11:
                return Times(column / ticks)
    return column
