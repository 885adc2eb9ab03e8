"""Every row's prediction as a CSV file."""

import os
import pickle
from collections.abc import Hashable, Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pydynnn._columns import Column, Times, cells_of
from pydynnn._text import check_writable, write_csv
from pydynnn.evaluation.chunk import Chunk
from pydynnn.evaluation.drivers.base import Answers
from pydynnn.evaluation.drivers.incremental import is_missing
from pydynnn.evaluation.outcomes import Classes, Outcomes
from pydynnn.evaluation.times import iso_times


def header(kept: Iterable[Hashable], own: Iterable[str]) -> list[str]:
    """Give the kept columns' names and then ours, which get an underscore where they clash."""
    names = dict.fromkeys(map(str, kept))
    for name in own:
        while name in names:
            name += "_"
        names[name] = None
    return list(names)


class Predictions:
    """A context that writes the file when it ends without an error.

    The header has a column for each class, and the last class may come in the last row. So chunks
    wait in a temporary file until then.
    """

    def __init__(
        self, path: str | os.PathLike[str], keep: Sequence[Hashable], outcomes: Outcomes
    ) -> None:
        check_writable(Path(path))
        self._path, self._keep, self._outcomes = Path(path), keep, outcomes
        self._has_classes, self._has_scores = isinstance(outcomes, Classes), True
        self._chunks = 0
        self._classes: set[Any] = set()

    def __enter__(self) -> Self:
        self._spool = TemporaryFile(dir=self._path.parent)
        return self

    def __exit__(self, failure: type | None, *details: object) -> None:
        with self._spool:
            if failure is None:
                self._write()

    def add(self, chunk: Chunk, truth: NDArray[Any], answers: Answers) -> None:
        kept = list(map(_cells, chunk.kept.values()))
        pickle.dump((kept, self._outcomes.decode(truth).tolist(), answers), self._spool)
        self._chunks += 1
        self._classes.update(answers.labels)
        self._has_scores &= answers.scores is not None

    def _write(self) -> None:
        classes = sorted(self._classes)
        scores = [f"p({label})" for label in classes] if self._has_classes else ["low", "high"]
        own = ["label" if self._has_classes else "target", "prediction", *scores * self._has_scores]
        write_csv(self._path, header(self._keep, own), self._rows(classes))

    def _rows(self, classes: list[Any]) -> Iterator[tuple[Any, ...]]:
        place = {label: number for number, label in enumerate(classes)}
        self._spool.seek(0)
        for _ in range(self._chunks):
            kept, labels, (predictions, scores, named) = pickle.load(self._spool)
            if self._has_classes:
                predictions = np.array([*named, None], dtype=object)[predictions]
            if self._has_classes and self._has_scores:
                scores, narrow = np.zeros((len(labels), len(classes))), scores
                scores[:, [place[label] for label in named]] = narrow.round(8)
            more = scores.T.tolist() if self._has_scores else []
            yield from zip(*kept, labels, predictions.tolist(), *more, strict=True)


def _cells(column: Column) -> list[Any]:
    if isinstance(column, Times):
        return iso_times(column.seconds, zoned=column.offsets is not None)
    return ["" if is_missing(cell) else cell for cell in cells_of(column).tolist()]
