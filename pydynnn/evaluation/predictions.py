"""Every row's prediction as a CSV file."""

import os
import pickle
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import IO, Any

import numpy as np

from pydynnn._text import write_csv
from pydynnn.evaluation.columns import cells, is_missing
from pydynnn.evaluation.sources import Chunk
from pydynnn.evaluation.tasks import Answers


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
    chunks wait in `spool`, a temporary file of our own, and the CSV is written at the end."""

    def __init__(self, spool: IO[bytes], keep: Sequence[Hashable], has_classes: bool) -> None:
        self._spool, self._keep, self._has_classes = spool, keep, has_classes
        self._chunks = 0
        self._classes: set[Any] = set()
        self._has_scores = True

    def add(self, chunk: Chunk, labels: list[Any], answers: Answers) -> None:
        kept = [["" if is_missing(v) else v for v in cells(it)] for it in chunk.kept.values()]
        pickle.dump((kept, labels, answers), self._spool)
        self._chunks += 1
        self._classes.update(answers.labels)
        self._has_scores &= answers.scores is not None

    def write(self, path: str | os.PathLike[str]) -> None:
        classes = sorted(self._classes)
        scores = [f"p({label})" for label in classes] if self._has_classes else ["low", "high"]
        own = ["label" if self._has_classes else "target", "prediction", *scores * self._has_scores]
        write_csv(path, header(self._keep, own), self._rows(classes))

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
