"""What the scores of both tasks share: the warm-up, and the time at the end of each window."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pydynnn.evaluation.chunk import Chunk
from pydynnn.evaluation.drivers.base import Answers
from pydynnn.evaluation.schedule import Reveals
from pydynnn.evaluation.scores.curves import Curve, Weights
from pydynnn.evaluation.times import Span

Fields = dict[str, Any]  # attributes of a `Result`


class Scores(ABC):
    """Scores one model, and the baselines beside it.

    Attributes
    ----------
    skipped : int
        The rows of the warm-up so far.
    """

    def __init__(self, window: int | None, warmup: Span) -> None:
        self.skipped = 0
        self._warmup, self._first_time = warmup, 0.0
        self._times, self._dated = Curve(window, np.maximum), False

    def add(self, chunk: Chunk, truth: NDArray[Any], answers: Answers, reveals: Reveals) -> None:
        """Score a chunk. `reveals` are the labels that the baselines get during it."""
        skip = max(self._warmup_rows(chunk), self._blind_rows(len(truth), reveals))
        baselines = self._run_baselines(chunk, truth, reveals)
        self.skipped += skip
        if skip == len(truth):
            return
        weights = None if chunk.weights is None else chunk.weights[skip:]
        baselines = {name: values[skip:] for name, values in baselines.items()}
        self._score(truth[skip:], answers.after(skip), baselines, weights)
        if chunk.times is not None:
            self._times.add(chunk.times[skip:])
            self._dated = chunk.dated

    def curve_times(self) -> NDArray[Any] | None:
        if not self._times.rows:
            return None
        return self._times.totals.astype("datetime64[s]" if self._dated else np.float64)

    def _warmup_rows(self, chunk: Chunk) -> int:
        if self._warmup.seconds is None or chunk.times is None:
            return min(self._warmup.rows - self.skipped, len(chunk.y))
        if not chunk.first:
            self._first_time = chunk.times[0]
        return int(chunk.times.searchsorted(self._first_time + self._warmup.seconds))

    def _blind_rows(self, rows: int, reveals: Reveals) -> int:
        """Count the first rows that cannot fairly be scored, whatever the warm-up."""
        return 0

    @abstractmethod
    def _run_baselines(
        self, chunk: Chunk, truth: NDArray[Any], reveals: Reveals
    ) -> dict[str, NDArray[Any]]:
        """Give the baselines' answers for each row."""

    @abstractmethod
    def _score(
        self, truth: NDArray[Any], answers: Answers, baselines: Fields, weights: Weights
    ) -> None:
        """Add rows that come after the warm-up."""

    @abstractmethod
    def summary(self) -> tuple[Fields, dict[str, Fields]]:
        """Give the fields of the model's result, and of each baseline's."""
