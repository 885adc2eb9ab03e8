"""A batch learner that is fitted again on a schedule, which is what most services run today."""

import inspect
from collections import deque
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from datetime import timedelta
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pydynnn import _checks
from pydynnn.evaluation.chunk import Chunk
from pydynnn.evaluation.drivers.base import Answers, Driver
from pydynnn.evaluation.drivers.matrices import Design, packed_rows
from pydynnn.evaluation.schedule import Plan, Reveals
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

    def _start(self) -> None:
        self._every = as_span("every", self._model.every)
        if self._every.seconds is not None and not self._source.has_times:
            raise ValueError("refitting after a duration needs each row's time")
        self._weight = self._weight_keyword(self._model.estimator.fit)
        self._waiting: dict[int, bytes] = {}
        # The latest rows with their labels and weights, in the order in which the labels came.
        self._window: deque[tuple[bytes, Any, float]] = deque(maxlen=self._model.window)
        self._labels = self._labels_at_fit = 0
        self._next_time: float | None = None

    def run(self, chunk: Chunk, plan: Plan) -> Answers:
        rows = packed_rows(self._rows_of(chunk.table), chunk.table.is_sparse)
        for row in np.flatnonzero(plan.labelled).tolist():
            self._waiting[chunk.first + row] = rows[row]
        due, known = plan.of_model.listed(), self._labels + plan.of_model.known(len(rows))
        answers = Answers(np.full(len(rows), -1 if self._classes else 0.0))
        if self._classes and hasattr(self._model.estimator, "predict_proba"):
            answers = Answers(answers[0], np.zeros((len(rows), len(self._classes.table.values))))
        start = 0
        while start < len(rows):
            stop = self._next_fit(chunk, known, start)
            if stop > start and self._labels_at_fit:
                self._predict(rows[start:stop], answers, slice(start, stop))
            if stop < len(rows):
                self._learn(islice(due, known[stop] - self._labels))
                self._fit(None if chunk.times is None else chunk.times[stop])
            start = stop
        self._learn(due)
        return answers

    def finish(self, reveals: Reveals) -> None:
        """The fitted clones are not handed back, so a last fit would serve nobody."""

    def _next_fit(self, chunk: Chunk, labels: NDArray[np.int64], start: int) -> int:
        """Give the first row from `start` before which a fit is due, or the chunk's length."""
        new = labels[start:] - self._labels_at_fit
        due = new >= max(self._labels_at_fit // 10, _FEWEST_LABELS)
        if chunk.times is not None and self._next_time is not None:
            due |= (chunk.times[start:] >= self._next_time) & (new > 0)
        elif self._labels_at_fit:
            due |= new >= self._every.rows
        return start + int(due.argmax()) if due.any() else len(labels)

    def _learn(self, due: Iterable[tuple[int, Any, float]]) -> None:
        for key, y, weight in due:
            self._window.append((self._waiting.pop(key), y, weight))
            self._labels += 1

    def _fit(self, now: float | None) -> None:
        from sklearn.base import clone

        self._labels_at_fit = self._labels
        if self._every.seconds is not None and now is not None:
            # On a grid, as a nightly job is, and not drifting later with each fit.
            self._next_time = (now // self._every.seconds + 1) * self._every.seconds
        rows, y, weights = zip(*self._window, strict=True)
        self._fitted = model = clone(self._model.estimator)
        takes_categories = "categorical_feature" in inspect.signature(model.fit).parameters
        parameters = model.get_params(deep=False)
        # scikit-learn's boosted trees are told in a parameter, and have a bin for each category.
        bins = parameters.get("max_bins", 0) if "categorical_features" in parameters else 0
        self._design = Design(rows, model, 1 << 16 if takes_categories else bins)
        if bins and self._design.categorical:
            model.set_params(categorical_features=self._design.categorical)
        targets = np.array(y, dtype=object if self._classes else np.float64)
        if self._classes:
            labels, targets = np.unique(targets, return_inverse=True)
            self._numbers = self._classes.encode(labels)  # of the classes that it is fitted on
            if len(labels) == 1:  # which most learners refuse
                return
        options: dict[str, Any] = {self._weight: np.array(weights)} if self._weight else {}
        if takes_categories:
            options["categorical_feature"] = self._design.categorical
        model.fit(self._design.matrix(rows), targets, **options)

    def _predict(self, rows: list[bytes], answers: Answers, where: slice) -> None:
        X, model = self._design.matrix(rows), self._fitted
        if self._classes is None:
            answers.predictions[where] = model.predict(X)
        elif answers.scores is None:
            chosen = model.predict(X) if len(self._numbers) > 1 else 0
            answers.predictions[where] = self._numbers[chosen]
        else:
            scores = model.predict_proba(X) if len(self._numbers) > 1 else np.ones((len(rows), 1))
            answers.scores[where, self._numbers] = scores
            answers.predictions[where] = self._numbers[scores.argmax(axis=1)]
