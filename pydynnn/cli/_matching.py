"""Matching a file's columns to the features and the classes of a saved model."""

import re
from collections.abc import Hashable
from typing import Any

from pydynnn.models import Classifier
from pydynnn.streams._columns import distinct
from pydynnn.streams._labels import class_key
from pydynnn.streams._options import Fix, Options, ReadError, listed, shown
from pydynnn.streams._roles import Roles, fold, paths
from pydynnn.streams._spelling import BLANKS, MEASURES, Kind, is_gap, looks_like
from pydynnn.streams.formats.base import Cells, Declared, Format

_LABEL_KINDS: dict[type, Kind] = {bool: Kind.BOOLEAN, str: Kind.CATEGORY}


class Saved:
    """What a trained model knows of its columns. It serves as `Options.expected`."""

    def __init__(self, model: Any) -> None:
        encoder, kinds = model._tables()[0], model.feature_kinds_
        self.features: dict[Hashable, str] = {name: kinds.get(name, "") for name in encoder.names}
        self.classes = tuple(model.classes_.tolist()) if isinstance(model, Classifier) else ()
        self.is_ordered = encoder.layout != "dict"
        self.categorical = model.parameters.get("categorical") or ()

    def is_header(self, cells: list[str]) -> bool | None:
        """A header names most of the features. A row has a cell for each, and words only for the
        categories. Give None for a line that is neither."""
        names = {fold(name) for name in self.features if isinstance(name, str)}
        found = names.intersection(map(fold, cells))
        if 2 * len(found) > len(names):
            return found == names or any(looks_like(name) not in MEASURES for name in found) or None
        pairs = zip(cells, self.features.values(), strict=False)
        fits = all("category" in kind or looks_like(c) is not Kind.CATEGORY for c, kind in pairs)
        return False if fits and not found and len(cells) - len(self.features) in (0, 1) else None

    def roles(self, columns: dict[str, Cells], format: Format, options: Options) -> Roles:
        if format.is_sparse and any(isinstance(name, str) for name in self.features):
            raise ReadError("LIBSVM's features are numbered, but the model's have names")
        return _Matched(self, columns, format, options)


class _Matched(Roles):
    """Matches by name, in any letter case, or by position where either side has no names."""

    def __init__(
        self, saved: Saved, columns: dict[str, Cells], format: Format, options: Options
    ) -> None:
        self._saved = saved
        # A column "a" of lists or objects stands for the features "a.0" and "a.b".
        self._features = {path for name in saved.features for path in paths(name)}
        self._folded = {fold(name): name for name in self._features if isinstance(name, str)}
        has_names = any(not re.fullmatch(r"column\d+", name) for name in self._folded)
        by_name = format.named and (has_names or not self._features.isdisjoint(columns))
        self._by_position = not (by_name or format.is_sparse)
        self._renamed: dict[str, Hashable] | None = None
        super().__init__(columns, format, options)
        usable = {name: cells for name, cells in columns.items() if self.feature(name) is not None}
        self._renamed = self._in_order(usable) if self._by_position else {}
        if not format.is_sparse and all(self.feature(name) is None for name in columns):
            needs = f"the model needs the columns {listed(saved.features)}"
            raise ReadError(f"{needs}, but these are {listed(columns)}")

    def feature(self, name: str) -> Hashable | None:
        if (feature := super().feature(name)) is None or self._renamed is None:
            return feature
        if self._by_position:
            return self._renamed.get(name)
        # A model that only predicts has no use for a new column, so that need not be readable.
        return self._known_as(name) or (None if self.label is None else name)

    def declared(self, name: str) -> Declared:
        declared, classes = super().declared(name), self._saved.classes
        if name == self.label and classes:
            gaps = declared.gaps - {str(label).lower() for label in classes}
            kind = _LABEL_KINDS.get(type(classes[0]), Kind.NUMBER)
            return declared._replace(kind=kind, gaps=gaps, strict=True)
        if self.feature(name) in self._saved.categorical:
            return declared._replace(kind=Kind.CATEGORY, gaps=declared.gaps & BLANKS)
        is_time = self._saved.features.get(self.feature(name)) == "time"
        return declared._replace(kind=None, is_time=True) if is_time else declared

    def describe(self, names: list[str], finished: bool) -> dict[str, list[Any]]:
        facts, found = super().describe(names, finished), set(map(self.feature, names)) - {None}
        if not self._format.is_sparse:
            facts["absent"] = [n for n in self._saved.features if found.isdisjoint(paths(n))]
            facts["new"] = sorted(map(str, found - self._features))
        return facts | {"matched": ["to the model's features by position"] * self._by_position}

    def _known_as(self, name: str) -> Hashable | None:
        alike = name if name in self._features else self._folded.get(fold(name))
        is_taken = alike != name and alike in self._names and not self._format.adds_columns
        return None if is_taken else alike

    def _default_label(self, columns: dict[str, Cells]) -> str:
        """A model does not know its label's name, but it knows its features and its classes."""
        suspects = [name for name in columns if self._known_as(name) is None]
        if self._by_position:
            last = super()._default_label(columns)
            suspects = [*suspects, last] if len(suspects) == 1 and last not in suspects else [last]
        elif not suspects:
            cause = f"the last column, {shown([*columns][-1])}, is one of the model's features"
            raise ReadError(cause, Fix("label", "COLUMN"))
        if len(suspects) == 1 and (not self._saved.classes or self._format.is_sparse):
            return suspects[0]
        enough = 0.5 if len(suspects) > 1 else 0.0
        likely = [name for name in suspects if self._share_of_classes(columns[name]) > enough]
        if len(likely) == 1:
            return likely[0]
        cause = f"column {shown(suspects[0])} holds none of the model's classes"
        several = f"the label could be any of {listed(likely or suspects)}"
        raise ReadError(several if suspects[1:] else cause, Fix("label", "COLUMN"))

    def _in_order(self, columns: dict[str, Cells]) -> dict[str, Hashable]:
        if not self._saved.is_ordered:
            raise ReadError("the model learned from dicts, so the columns need a header")
        names, count = list(columns), len(self._saved.features)
        if len(names) > count:
            names = [n for n in names if n not in (*self.copied.values(), *self.kept.values())]
        if self.label is None and len(names) == count + 1:  # the label is still there
            if self._features.issubset(names):
                names = [name for name in names if name in self._features]
            elif self._share_of_classes(columns[names[-1]]) > 0:
                names = names[:-1]
        if len(names) != count:
            raise ReadError(
                f"the model has {count} features and there are no names to match, "
                f"but here are {len(names)} columns",
                Fix("ignore", "COLUMN", "for each that it does not need"),
            )
        return dict(zip(names, self._saved.features, strict=True))

    def _share_of_classes(self, cells: Cells) -> float:
        if getattr(cells, "dtype", None) == "object":
            return 0
        known, (codes, values) = set(map(class_key, self._saved.classes)), distinct(cells)
        texts = [class_key(values[code]) for code in codes]
        found = [text in known for text in texts if text in known or not is_gap(text)]
        return sum(found) / max(1, len(found))
