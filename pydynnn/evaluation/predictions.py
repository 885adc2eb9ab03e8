"""Every row's prediction as a CSV file."""

import pickle
from collections.abc import Hashable, Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pydynnn._columns import Column, Times, cells_of
from pydynnn._text import check_writable, write_csv
from pydynnn.evaluation.chunk import Chunk
from pydynnn.evaluation.drivers.base import Answers, is_missing
from pydynnn.evaluation.outcomes import Classes, Outcomes


def header(kept: Iterable[Hashable], own: Iterable[str]) -> list[str]:
    """Give the kept columns' names and then ours, which get an underscore where they clash."""
    names = dict.fromkeys(map(str, kept))
    for name in own:
        while name in names:
            name += "_"
        names[name] = None
    return list(names)


class Predictions:
    """The header has a column for each class, and the last class may come in the last row. So
    chunks wait until then in `spool`, a temporary file that the caller closes."""

    def __init__(self, path: Path, outcomes: Outcomes) -> None:
        check_writable(path)
        self.spool = TemporaryFile(dir=path.parent)  # noqa: SIM115
        self._path, self._outcomes = path, outcomes
        self._chunks, self._has_scores = 0, True

    def add(self, chunk: Chunk, truth: NDArray[Any], answers: Answers) -> None:
        labels = [self._outcomes.decode(each).tolist() for each in (truth, answers.predictions)]
        pickle.dump(([*map(_cells, chunk.kept.values()), *labels], answers.scores), self.spool)
        self._chunks += 1
        self._has_scores &= answers.scores is not None

    def write(self, keep: Iterable[Hashable]) -> None:
        truth, scores, order = "target", ["low", "high"], None
        if isinstance(self._outcomes, Classes):
            truth, order = "label", self._outcomes.table.order
            scores = [f"p({label})" for label in self._outcomes.decode(order)]
        names = header(keep, [truth, "prediction", *scores * self._has_scores])
        write_csv(self._path, names, self._rows(order))

    def _rows(self, classes: NDArray[Any] | None) -> Iterator[tuple[Any, ...]]:
        self.spool.seek(0)
        for _ in range(self._chunks):
            columns, scores = pickle.load(self.spool)
            if self._has_scores and classes is not None:
                later = len(classes) - scores.shape[1]
                scores = np.pad(scores, ((0, 0), (0, later)))[:, classes].round(8)
            yield from zip(*columns, *scores.T.tolist() if self._has_scores else (), strict=True)


def _cells(column: Column) -> list[Any]:
    """Times are spelled in ISO form, with fractions of a second only where there are any."""
    if not isinstance(column, Times):
        return ["" if is_missing(cell) else cell for cell in cells_of(column).tolist()]
    unit, per_second = ("us", 1e6) if np.any(column.seconds % 1 > 0) else ("s", 1)
    stamps = np.round(column.seconds * per_second).astype(f"datetime64[{unit}]")
    texts = np.datetime_as_string(stamps, timezone="naive" if column.offsets is None else "UTC")
    return ["" if text == "NaT" else text for text in texts.tolist()]
