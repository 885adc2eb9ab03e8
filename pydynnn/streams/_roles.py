"""Which of a file's columns is the label, and which are features."""

from collections.abc import Hashable, Iterator
from itertools import accumulate
from typing import Any
from unicodedata import normalize

from pydynnn.streams._options import Fix, Options, ReadError, listed, shown
from pydynnn.streams._spelling import BLANKS, Kind
from pydynnn.streams.formats.base import Cells, Declared, Format


class Roles:
    """Finds the columns that the options name, among those of the first block."""

    def __init__(self, columns: dict[str, Cells], format: Format, options: Options) -> None:
        self._names, self._format, self._options = list(columns), format, options
        label = [options.label] if isinstance(options.label, str) else []
        copied = options.times + options.weights
        given = (*label, *copied, *options.keep, *options.ignore, *options.categorical)
        self._found = found = {name: self._find(name) for name in (*given, *options.numeric)}
        unknown = [shown(name) for name in found if found[name] not in columns]
        if unknown and not format.adds_columns:
            cause = f"there is no column {' or '.join(unknown)}; there are {listed(columns, 30)}"
            raise ReadError(cause)
        self.copied = {name: found[name] for name in copied}
        self.kept = {name: found[name] for name in options.keep}
        self.label = found[label[0]] if label else None
        usable = {name: cells for name, cells in columns.items() if self.feature(name) is not None}
        if options.label == -1 and usable:
            others = usable.keys() - self.copied.values() - {*self.kept.values()} or usable
            self.label = self._default_label({n: usable[n] for n in usable if n in others})
        elif isinstance(options.label, int):
            if not -len(columns) <= options.label < len(columns):
                raise ReadError(f"there is no column {options.label} among {len(columns)}")
            self.label = self._names[options.label]
        if not (usable.keys() - {self.label} or format.adds_columns):
            split = Fix("separator", "CHARACTER", "if its lines should be split")
            raise ReadError(f"there is no column but the label, {shown(self.label)}", split)

    def feature(self, name: str) -> Hashable | None:
        """Give the column's name as a feature, or None if it is not one."""
        return None if name == self.label or self._is_in(self._options.ignore, name) else name

    def declared(self, name: str) -> Declared:
        """Combine what the format and the options say of a column."""
        options = self._options
        declared = self._format.declared.get(name, Declared(gaps=self._format.gaps))
        if self._is_in(options.numeric, name):
            return declared._replace(kind=Kind.NUMBER, strict=True, wrapped=True)
        if name in self.copied.values():
            is_time = self._is_in(options.times, name)
            return declared._replace(kind=None, strict=True, is_time=is_time)
        if self._is_in(options.categorical, name):
            return declared._replace(kind=Kind.CATEGORY, gaps=declared.gaps & BLANKS)
        if name == self.label and (options.task == "regression" or declared.whole):
            return declared._replace(kind=Kind.NUMBER, strict=True)
        return declared

    def describe(self, names: list[str], finished: bool) -> dict[str, list[Any]]:
        """Given every column so far, list those that are unused, and the names that fit none."""
        known = {path for name in names for path in paths(name)} | {self.label}
        return {
            "ignored": [name for name in names if self.feature(name) is None],
            "not found": sorted(set(self._found.values()) - known) if finished else [],
        }

    def _is_in(self, option: tuple[str, ...], name: str) -> bool:
        names = {*paths(name)} if option and self._format.adds_columns else {name}
        return any(self._found[each] in names for each in option)

    def _default_label(self, columns: dict[str, Cells]) -> str:
        return self._format.last_column(list(columns))

    def _find(self, name: str) -> str:
        """A name may be in another letter case, or be a column's number from 1."""
        alike = [name] if name in self._names else [n for n in self._names if fold(n) == fold(name)]
        if not (alike or self._format.adds_columns) and name.isdecimal() and len(name) < 9:
            alike = self._names[int(name) - 1 : int(name)]
        return alike[0] if len(alike) == 1 else name


def paths(name: Any) -> Iterator[Any]:
    """Yield "a" and "a.b" for the nested name "a.b"."""
    return accumulate(name.split("."), "{}.{}".format) if type(name) is str else iter([name])


def fold(name: str) -> str:
    return normalize("NFKC", name).strip().casefold()
