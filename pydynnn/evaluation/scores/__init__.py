"""Scores of a model and its baselines, gathered chunk by chunk in memory that does not grow."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pydynnn.evaluation.chunk import Chunk
from pydynnn.evaluation.drivers.base import Answers
from pydynnn.evaluation.outcomes import Classes
from pydynnn.evaluation.schedule import Reveals
from pydynnn.evaluation.scores.baselines import Baselines
from pydynnn.evaluation.scores.classification import ClassScores
from pydynnn.evaluation.scores.regression import TargetScores
from pydynnn.evaluation.scores.series import SeriesScores
from pydynnn.evaluation.scores.windows import Fields, Windows
from pydynnn.evaluation.times import Span


class Scoreboard:
    """Scores the model and each baseline on the rows after the warm-up. It never touches the
    model, so it can work on one chunk while the model runs the next.

    Attributes
    ----------
    skipped : int
        The rows of the warm-up so far.
    times : Windows
        The latest "time" of each window.
    """

    def __init__(
        self,
        baselines: Baselines,
        classes: Classes | None,
        series: SeriesScores | None,
        warmup: Span,
        window: int | None,
        coverage: float,
    ) -> None:
        self.skipped, self.times = 0, Windows(window, np.maximum)
        self._baselines, self._series = baselines, series
        self._warmup, self._first_time = warmup, 0.0
        self._awaits_target = classes is None
        self._scores = {
            name: ClassScores(window, classes) if classes else TargetScores(window, coverage, name)
            for name in ("model", *baselines.names, *["seasonal"] * bool(series))
        }

    def add(self, chunk: Chunk, truth: NDArray[Any], answers: Answers, reveals: Reveals) -> None:
        """Score a chunk. `reveals` are the labels that the baselines get during it."""
        said = {"model": answers} | self._baselines.run(truth, reveals)
        if self._series:
            said["seasonal"] = self._series.seasonal(chunk, truth, answers.series, said["mean"])
        skip = self._warmup_rows(chunk)
        if self._awaits_target:  # until then every answer is 0, whose error is the targets' level
            skip = max(skip, int(reveals.before.min(initial=len(truth))))
            self._awaits_target = not len(reveals.y)
        self.skipped += skip
        if skip == len(truth):
            return
        said = {name: each.after(skip) for name, each in said.items()}
        for name, each in said.items():
            self._scores[name].add(truth[skip:], chunk.weights[skip:], each)
        if chunk.times is not None:
            self.times.add(np.ones(len(truth) - skip), time=chunk.times[skip:])
            if self._series:
                self._series.score(chunk.times[skip:], truth[skip:], said)

    def _warmup_rows(self, chunk: Chunk) -> int:
        if self._warmup.seconds is None or chunk.times is None:
            return min(max(self._warmup.rows - chunk.first, 0), len(chunk.y))
        if not chunk.first:
            self._first_time = chunk.times[0]
        return int(chunk.times.searchsorted(self._first_time + self._warmup.seconds))

    def summary(self) -> dict[str, Fields]:
        """Give the fields of the results of "model" and of each baseline."""
        found = {name: scores.summary() for name, scores in self._scores.items()}
        to_beat = found.get("last_label", {}).get("accuracy")
        for name, fields in found.items():
            windows = self._scores[name].windows
            fields |= {"rows": windows.rows, "curve_rows": windows.ends + self.skipped}
            fields["curve"] = next(iter(fields["curves"].values()))
            if to_beat is not None and to_beat < 1:
                fields["kappa_temporal"] = (fields["accuracy"] - to_beat) / (1 - to_beat)
            if self._series:
                fields |= self._series.summary(name)
        return found
