"""A batch learner that is fitted again on a schedule, which is what most services run today."""

import inspect
from dataclasses import KW_ONLY, dataclass
from datetime import timedelta
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pydynnn import _checks
from pydynnn.evaluation.chunk import Chunk
from pydynnn.evaluation.drivers.base import Answers, Driver
from pydynnn.evaluation.drivers.incremental import like, weight_keyword
from pydynnn.evaluation.drivers.matrices import Design, packed_rows
from pydynnn.evaluation.outcomes import Classes
from pydynnn.evaluation.schedule import Plan, Reveals
from pydynnn.evaluation.source import Source
from pydynnn.evaluation.times import as_span

__all__ = ["Refitted"]

_FEWEST_LABELS = 50


@dataclass(frozen=True)
class Refitted:
    """A batch learner for `evaluate` and `compare`, fitted afresh on the labels known so far.

    It gets numbers as they are, time stamps as seconds, hour, weekday and month, and text as word
    counts. LightGBM and scikit-learn's histogram boosting get categories as such, and others get
    them one-hot. For a learner that cannot take missing values, they are filled and flagged.

    Parameters
    ----------
    estimator
        A scikit-learn estimator, such as ``lightgbm.LGBMClassifier()``. Each fit uses a clone.
    every : int or timedelta
        Fit again after this many new labels, or after this long. It is also fitted whenever the
        labels have grown by a tenth, so that it does not start with a handicap.
    window : int
        Fit on at most this many of the latest labelled rows.

    Examples
    --------
    >>> import pydynnn as dn
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> nightly = Refitted(DecisionTreeClassifier(max_depth=4), every=500)
    >>> dn.evaluate(nightly, dn.streams.SEA(rows=2000), warmup=500).accuracy > 0.75
    True
    """

    estimator: Any
    _: KW_ONLY
    every: int | timedelta = 2000
    window: int = 100_000

    def __post_init__(self) -> None:
        if isinstance(self.estimator, type) or not is_batch_learner(self.estimator):
            raise TypeError(
                f"Refitted needs an estimator with fit and predict, not {self.estimator!r}"
            )
        if not any(as_span("every", self.every)):
            raise ValueError(f"every must be above 0, not {self.every!r}")
        _checks.whole("window", self.window, _FEWEST_LABELS)


def is_batch_learner(model: Any) -> bool:
    return all(hasattr(model, name) for name in ("fit", "predict", "get_params"))


class Refitting(Driver):
    """Between two fits the model is constant, so those rows are predicted in one call."""

    def __init__(self, refitted: Refitted, classes: Classes | None, source: Source) -> None:
        self._refitted, self._every = refitted, as_span("every", refitted.every)
        if self._every.seconds is not None and not source.has_times:
            raise ValueError("refitting after a duration needs each row's time")
        self._classes, self._is_typed = classes, source.is_typed
        self._weight = weight_keyword(refitted.estimator.fit) if source.has_weights else None
        self._waiting: dict[int, Any] = {}
        # The latest labelled rows, in the order in which their labels came.
        self._rows: list[Any] = []
        self._y: list[Any] = []
        self._weights: list[float] = []
        self._labels = self._labels_at_fit = 0
        self._next_time: float | None = None
        self._model: Any = None
        self._design: Any = None
        self._fitted_classes: list[Any] = []

    def run(self, chunk: Chunk, plan: Plan) -> Answers:
        began = perf_counter()
        rows, reveals = packed_rows(chunk.table, self._is_typed), plan.of_model
        for row in np.flatnonzero(plan.labelled).tolist():
            self._waiting[chunk.first + row] = rows[row]
        known, before = reveals.known(len(rows)), self._labels
        classes = [] if self._classes is None else list(self._classes.table.values)
        answers = Answers(
            np.zeros(len(rows)) if self._classes is None else np.full(len(rows), -1, np.int32),
            np.zeros((len(rows), len(classes))) if self._has_probabilities() else None,
            classes,
        )
        start = 0
        while start < len(rows):
            stop = self._next_fit(chunk, before + known, start)
            if stop > start and self._design is not None:
                self._predict(rows[start:stop], answers, slice(start, stop))
            if stop < len(rows):
                self._learn(reveals, self._labels - before, known[stop])
                self._fit(None if chunk.times is None else chunk.times[stop])
            start = stop
        self._learn(reveals, self._labels - before, len(reveals.y))
        self.seconds += perf_counter() - began
        return answers

    def finish(self, reveals: Reveals) -> None:
        """The fitted clones are not handed back, so a last fit would serve nobody."""

    def _has_probabilities(self) -> bool:
        return self._classes is not None and hasattr(self._refitted.estimator, "predict_proba")

    def _next_fit(self, chunk: Chunk, labels: NDArray[np.int64], start: int) -> int:
        """Give the first row from `start` before which a fit is due, or the chunk's length."""
        new = labels[start:] - self._labels_at_fit
        due = new >= max(self._labels_at_fit // 10, _FEWEST_LABELS)
        if chunk.times is not None and self._next_time is not None:
            due |= (chunk.times[start:] >= self._next_time) & (new > 0)
        elif self._labels_at_fit:
            due |= new >= self._every.rows
        return start + int(due.argmax()) if due.any() else len(labels)

    def _learn(self, reveals: Reveals, start: int, stop: int) -> None:
        self._rows += map(self._waiting.pop, reveals.keys[start:stop].tolist())
        self._y += reveals.y[start:stop].tolist()
        self._weights += reveals.weights[start:stop].tolist()
        self._labels += stop - start
        for kept in (self._rows, self._y, self._weights):
            del kept[: -self._refitted.window]

    def _fit(self, now: float | None) -> None:
        from sklearn.base import clone

        self._labels_at_fit = self._labels
        if self._every.seconds is not None and now is not None:
            # On a grid, as a nightly job is, and not drifting later with each fit.
            self._next_time = (now // self._every.seconds + 1) * self._every.seconds
        self._model = clone(self._refitted.estimator)
        takes_categories = "categorical_feature" in inspect.signature(self._model.fit).parameters
        parameters = self._model.get_params(deep=False)
        # scikit-learn's boosted trees are told in a parameter, and have a bin for each category.
        bins = parameters.get("max_bins", 0) if "categorical_features" in parameters else 0
        self._design = Design(self._rows, self._model, 1 << 16 if takes_categories else bins)
        if bins and self._design.categorical:
            self._model.set_params(categorical_features=self._design.categorical)
        y = np.array(self._y, dtype=np.float64 if self._classes is None else object)
        if self._classes is not None:
            classes, y = np.unique(y, return_inverse=True)
            self._fitted_classes = classes.tolist()
            if len(classes) == 1:  # which most learners refuse
                return
        options: dict[str, Any] = {self._weight: np.array(self._weights)} if self._weight else {}
        if takes_categories:
            options["categorical_feature"] = self._design.categorical
        self._model.fit(self._design.matrix(self._rows), y, **options)

    def _predict(self, rows: list[Any], answers: Answers, where: slice) -> None:
        X = self._design.matrix(rows)
        if self._classes is None:
            answers.predictions[where] = self._model.predict(X)
            return
        columns = self._classes.table.numbered(like(self._fitted_classes, answers.labels))
        if answers.scores is not None:
            scores = self._model.predict_proba(X) if len(columns) > 1 else np.ones((len(rows), 1))
            answers.scores[where, columns] = scores
            answers.predictions[where] = columns[scores.argmax(axis=1)]
        else:
            answers.predictions[where] = columns[self._model.predict(X) if len(columns) > 1 else 0]
