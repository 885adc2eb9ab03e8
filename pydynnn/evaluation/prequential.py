"""Test-then-train: every row is predicted before its label is learned."""

from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pydynnn import _checks, _core
from pydynnn._inputs import Batch
from pydynnn.evaluation.baselines import Baselines
from pydynnn.evaluation.drivers import Driver, driver_for
from pydynnn.evaluation.result import Result
from pydynnn.evaluation.scores import LabelScores, ProbabilityScores
from pydynnn.evaluation.sources import Source


def evaluate(
    model: Any,
    stream: Any,
    *,
    delay: int = 0,
    window: int | None = None,
    progress: Callable[[int], object] | None = None,
) -> Result:
    """Predict each row of a stream, then learn it. This trains `model`.

    Parameters
    ----------
    model
        A pydynnn classifier, or one with River's `predict_one` and `learn_one`, or with
        scikit-learn's `predict` and `partial_fit`.
    stream
        A pair ``(X, y)``, a stream from `pydynnn.streams`, or an iterable of ``(x, y)`` pairs.
    delay : int
        A row's label comes after this many more rows were predicted, through `observe` and
        `reveal`. Labels still outstanding at the end are learned then.
    window : int, optional
        Rows per point of the curve. By default 100, doubled until at most 500 points remain.
    progress : callable, optional
        Called with the number of rows done, every few thousand rows.
    """
    delay = _checks.whole("delay", delay, 0)
    if window is not None:
        window = _checks.whole("window", window, 1)
    source = Source(stream)
    evaluation = _Evaluation(driver_for(model, source, delay), delay, window)
    for batch, y in source:
        evaluation.add(batch, y)
        if progress is not None:
            progress(evaluation.rows)
    return evaluation.finish(source.drifts)


class _Evaluation:
    """Numbers the classes in a table of its own, and holds labels back until they are due."""

    def __init__(self, driver: Driver, delay: int, window: int | None) -> None:
        self._driver, self._delay = driver, delay
        self._labels = _core.Labels()
        self._held_back = np.zeros(0, np.uint32)
        self._seconds = 0.0
        self._model_scores = LabelScores(window)
        self._probability_scores: ProbabilityScores | None = ProbabilityScores()
        self._baselines = Baselines()
        self._baseline_scores = {name: LabelScores(window) for name in Baselines.NAMES}

    @property
    def rows(self) -> int:
        return self._model_scores.rows

    def add(self, batch: Batch, y: NDArray[Any]) -> None:
        truth = self._numbered(y.tolist())
        early = min(max(self._delay - self.rows, 0), len(truth))  # rows after which nothing is due
        due, self._held_back = np.split(np.concatenate([self._held_back, truth]), [len(y) - early])
        if early:
            self._run(batch.part(0, early), truth[:early], None)
        if len(due):
            self._run(batch.part(early, len(truth)), truth[early:], self._named(due))
        for name, predictions in self._baselines.run(len(truth), due).items():
            self._baseline_scores[name].add(truth, predictions)

    def _run(self, batch: Batch, truth: NDArray[np.uint32], due: NDArray[Any] | None) -> None:
        start = perf_counter()
        answers = self._driver.run(batch, due)
        self._seconds += perf_counter() - start

        numbers = self._numbered(answers.labels)
        predictions = np.append(numbers.astype(np.int32), np.int32(-1))[answers.predictions]
        self._model_scores.add(truth, predictions)
        if answers.scores is None:
            self._probability_scores = None
        elif self._probability_scores is not None:
            scores = np.zeros((len(truth), len(self._labels.values)))
            scores[:, numbers] = answers.scores
            self._probability_scores.add(truth, predictions, scores)

    def _numbered(self, labels: list[Any]) -> NDArray[np.uint32]:
        self._labels = self._labels.extended(labels)
        return self._labels.numbered(labels)

    def _named(self, numbers: NDArray[np.uint32]) -> NDArray[Any]:
        return np.array(self._labels.values, dtype=object)[numbers]

    def finish(self, drifts: tuple[int, ...]) -> Result:
        self._driver.finish(self._named(self._held_back))
        last_label = self._baseline_scores["last_label"]

        def result(scores: LabelScores, **more: Any) -> Result:
            return Result(**scores.summary(last_label), delay=self._delay, drifts=drifts, **more)

        of_probabilities = {}
        if self._probability_scores is not None and self.rows:
            of_probabilities = self._probability_scores.summary(int(self._labels.order[-1]))
        return result(
            self._model_scores,
            **of_probabilities,
            rows_per_second=self.rows / self._seconds if self._seconds else None,
            baselines={name: result(scores) for name, scores in self._baseline_scores.items()},
        )
