"""Which of a file's columns is the label, and what each of the others is called as a feature."""

import re
from collections.abc import Hashable, Iterator
from itertools import accumulate
from typing import Any

from pydynnn.streams._cells import is_gap, plainest, text_of, tidy
from pydynnn.streams._columns import Cells, listed_cells
from pydynnn.streams._options import Expected, Fix, Options, ReadError, listed, shown
from pydynnn.streams.formats.base import Format

_MADE_UP_NAME = re.compile(r"column\d+")


class Roles:
    """The parts that columns play, settled from the first block."""

    def __init__(self, columns: dict[str, Cells], format: Format, options: Options) -> None:
        self._names = names = columns.keys()
        self._more_may_come = format.adds_columns
        self._expected = expected = None if format.is_sparse else options.expected
        self.categorical = set(map(self._find, options.categorical))
        self.numeric = set(map(self._find, options.numeric))
        self.ignored = set(map(self._find, options.ignore))
        self.times = {name: self._find(name) for name in options.times}
        self.kept = {name: self._find(name) for name in options.keep}
        self._copied = {*self.times.values(), *self.kept.values()}
        self._features = set(expected.features) if expected else set()
        self._folded = {fold(name): name for name in self._features if isinstance(name, str)}
        self._renamed: dict[str, Hashable] = {}
        self.by_position = bool(expected and not (format.named and self._share_names(expected)))

        usable = {name: cells for name, cells in columns.items() if not self._is_ignored(name)}
        if not usable:
            raise ReadError("there is no column to read")
        self.label = self._choose_label(options.label, usable, format)
        kept = [name for name in usable if name != self.label]
        if expected and self.by_position:
            self._match_by_position({name: usable[name] for name in kept}, expected)
        if not any(self.feature(name) is not None for name in kept):
            if expected and self.label is None:
                needs = f"the model needs the columns {listed(expected.features)}"
                raise ReadError(f"{needs}, but these are {listed(names)}")
            if not self._more_may_come:
                split = Fix("separator", "CHARACTER", "if its lines should be split")
                raise ReadError(f"there is no column but the label, {shown(self.label)}", split)

    def feature(self, name: str) -> Hashable | None:
        """Return the column's name as a feature, or None if it is not one."""
        if name == self.label or self._is_ignored(name):
            return None
        if self.by_position:
            return self._renamed.get(name)
        known = self._known_as(name)
        # A model that only predicts has no use for a new column, so that need not be readable.
        return name if known is None and (self.label is not None or not self._expected) else known

    def unmatched(self, names: list[str]) -> list[str]:
        """Return the names in the options that stood for none of these columns."""
        paths = {path for name in names for path in _paths(name)}
        return sorted((self.ignored | self.categorical | self.numeric | self._copied) - paths)

    def _is_ignored(self, name: str) -> bool:
        return not self.ignored.isdisjoint(_paths(name) if self._more_may_come else [name])

    def _known_as(self, name: str) -> Hashable | None:
        if name in self._features:
            return name
        alike = self._folded.get(fold(name))
        return None if alike in self._names and not self._more_may_come else alike

    def _share_names(self, expected: Expected) -> bool:
        """A model that learned from arrays or without a header has no names to match."""
        return any(name in self._features for name in self._names) or not all(
            not isinstance(name, str) or _MADE_UP_NAME.fullmatch(name) for name in expected.features
        )

    def _find(self, name: str) -> str:
        if name in self._names:
            return name
        alike = [column for column in self._names if fold(column) == fold(name)]
        if len(alike) == 1:
            return alike[0]
        if self._more_may_come:
            return name
        if name.isdecimal() and 1 <= float(name) <= len(self._names):
            return list(self._names)[int(name) - 1]
        raise ReadError(f"there is no column {shown(name)}; there are {listed(self._names, 30)}")

    def _choose_label(
        self, label: str | int | None, columns: dict[str, Cells], format: Format
    ) -> str | None:
        if label is None or isinstance(label, str):
            return label if label is None else self._find(label)
        if label != -1:
            if not -len(self._names) <= label < len(self._names):
                raise ReadError(f"there is no column {label} among {len(self._names)}")
            return list(self._names)[label]
        columns = {name: columns[name] for name in columns if name not in self._copied} or columns
        if not self._expected:
            return format.last_column(list(columns))
        return self._label_of_model(columns, format, self._expected.classes)

    def _label_of_model(
        self, columns: dict[str, Cells], format: Format, classes: tuple[object, ...]
    ) -> str:
        """A model does not know its label's name, but it knows its features and its classes."""
        names = list(columns)
        suspects = [name for name in names if self._known_as(name) is None]
        if self.by_position:
            last = format.last_column(names)
            suspects = [*suspects, last] if len(suspects) == 1 and last not in suspects else [last]
        elif not suspects:
            cause = f"the last column, {shown(names[-1])}, is one of the model's features"
            raise ReadError(cause, Fix("label", "COLUMN"))
        if len(suspects) == 1 and not classes:
            return suspects[0]
        enough = 0.5 if len(suspects) > 1 else 0.0
        likely = [name for name in suspects if _share_among(columns[name], classes) > enough]
        if len(likely) == 1:
            return likely[0]
        raise ReadError(
            f"the label could be any of {listed(likely or suspects)}"
            if len(suspects) > 1
            else f"column {shown(suspects[0])} holds none of the model's classes",
            Fix("label", "COLUMN"),
        )

    def _match_by_position(self, columns: dict[str, Cells], expected: Expected) -> None:
        if not expected.ordered:
            raise ReadError("the model learned from dicts, so the columns need a header")
        names, count = list(columns), len(expected.features)
        if len(names) > count:
            names = [name for name in names if name not in self._copied]
        if self.label is None and len(names) == count + 1:  # the label is still there
            if self._features.issubset(names):
                names = [name for name in names if name in self._features]
            elif _share_among(columns[names[-1]], expected.classes) > 0:
                names = names[:-1]
        if len(names) != count:
            raise ReadError(
                f"the model has {count} features and there are no names to match, "
                f"but here are {len(names)} columns",
                Fix("ignore", "COLUMN", "for each that it does not need"),
            )
        self._renamed = dict(zip(names, expected.features, strict=True))


def _paths(name: str) -> Iterator[str]:
    """Yield "a" and "a.b" for the nested name "a.b"."""
    return accumulate(name.split("."), "{}.{}".format)


def _share_among(cells: Cells, classes: tuple[Any, ...]) -> float:
    known = {plainest(text_of(value)) for value in classes}
    texts = [plainest(text_of(cell)) for cell in listed_cells(cells)]
    found = [text in known for text in texts if text in known or not is_gap(text)]
    return sum(found) / max(1, len(found))


def fold(name: str) -> str:
    return tidy(name).casefold()
