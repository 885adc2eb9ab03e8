"""What differs between classification and regression: outcomes, baselines and scores."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pydynnn import _core
from pydynnn.evaluation.baselines import ClassBaselines, TargetBaselines
from pydynnn.evaluation.columns import is_missing
from pydynnn.evaluation.curves import Curve, finite
from pydynnn.evaluation.schedule import Reveals
from pydynnn.evaluation.scores import Confidence, LabelScores, Ranking, log_losses

Fields = dict[str, Any]

_MOST_PROBABILITIES = 1 << 19  # held at once
_MOST_SAMPLED = 1000
_GOLDEN = (5**0.5 - 1) / 2


class Answers(NamedTuple):
    """What a model said of a chunk's rows.

    For classes, `predictions` (-1 for none) and the columns of `scores` both index `labels`.
    For numbers, `predictions` are the values, and `scores` the two ends of each interval.
    """

    predictions: NDArray[Any]
    scores: NDArray[np.float64] | None
    labels: list[Any]

    def after(self, row: int) -> "Answers":
        scores = None if self.scores is None else self.scores[row:]
        return Answers(self.predictions[row:], scores, self.labels)


class Task(ABC):
    """Scores one model, and the baselines beside it."""

    NAME: str

    @abstractmethod
    def outcomes(self, y: NDArray[Any]) -> NDArray[Any]:
        """Check labels, and give them as numbers."""

    @abstractmethod
    def labels(self, outcomes: NDArray[Any]) -> NDArray[Any]:
        """Undo `outcomes`."""

    def most_rows(self) -> int:
        """Say how many rows' answers fit in modest memory."""
        return _MOST_PROBABILITIES

    @abstractmethod
    def add(self, truth: NDArray[Any], answers: Answers, reveals: Reveals, skip: int) -> None:
        """Score a chunk but for its first `skip` rows. `reveals` are the baselines' labels."""

    @abstractmethod
    def summary(self) -> tuple[Fields, dict[str, Fields]]:
        """Give the fields of the model's result, and of each baseline's."""


class Classification(Task):
    """Numbers the classes in a table of its own."""

    NAME = "classification"

    def __init__(self, window: int | None, positive: Any) -> None:
        self.table = _core.Labels()
        self._positive = positive
        self._baselines = ClassBaselines()
        self._model = LabelScores(window)
        self._of_baselines = {name: LabelScores(window) for name in ClassBaselines.NAMES}
        self._majority_loss = Curve(window)
        self._loss: Curve | None = Curve(window)
        self._confidence = Confidence()
        self._ranking: Ranking | None = Ranking(window)

    def outcomes(self, y: NDArray[Any]) -> NDArray[np.uint32]:
        return self._numbered(y.tolist())

    def _numbered(self, labels: list[Any]) -> NDArray[np.uint32]:
        numbers = self.table.numbered(labels)
        if numbers.max(initial=0) < len(self.table.values):
            return numbers
        self.table = self.table.extended(labels)
        return self.table.numbered(labels)

    def labels(self, outcomes: NDArray[Any]) -> NDArray[Any]:
        return np.array(self.table.values, dtype=object)[outcomes]

    def most_rows(self) -> int:
        return _MOST_PROBABILITIES // max(len(self.table.values), 1)

    def add(self, truth: NDArray[Any], answers: Answers, reveals: Reveals, skip: int) -> None:
        of_baselines, shares = self._baselines.run(truth, reveals)
        if skip >= len(truth):
            return
        truth, answers = truth[skip:], answers.after(skip)
        for name, predictions in of_baselines.items():
            self._of_baselines[name].add(truth, predictions[skip:])
        self._majority_loss.add(log_losses(shares[skip:]))

        numbers = self._numbered(answers.labels)
        predictions = np.append(numbers, -1).astype(np.int32)[answers.predictions]
        self._model.add(truth, predictions)
        if answers.scores is None:
            self._loss = None
        if self._loss is None or answers.scores is None:
            return
        column = np.full(len(self.table.values), -1)
        column[numbers] = np.arange(len(numbers))
        known = np.flatnonzero(column[truth] >= 0)
        of_truth = np.zeros(len(truth))
        of_truth[known] = answers.scores[known, column[truth[known]]]
        self._loss.add(log_losses(of_truth))

        answered = np.flatnonzero(predictions >= 0)
        confidence = np.zeros(len(truth))
        confidence[answered] = answers.scores[answered, answers.predictions[answered]]
        self._confidence.add(confidence, truth == predictions)

        if len(self.table.values) > 2:
            self._ranking = None
        elif self._ranking is not None:
            pair = np.empty((len(truth), 2))
            if len(numbers) == 1:
                pair[:] = 1 - answers.scores
            pair[:, numbers] = answers.scores
            pair[predictions < 0] = 0.5
            self._ranking.add(truth, pair)

    def summary(self) -> tuple[Fields, dict[str, Fields]]:
        def fields(scores: LabelScores, loss: Curve | None) -> Fields:
            found = scores.summary(self.table, self._of_baselines["last_label"])
            found |= {"curve_rows": scores.right.ends, "curves": {"accuracy": scores.right.means}}
            if loss is not None and loss.rows:
                found["log_loss"], found["curves"]["log_loss"] = loss.mean, loss.means
            return found

        found = fields(self._model, self._loss)
        if "log_loss" in found:
            found |= self._confidence.summary()
            if self._ranking is not None and len(self.table.values) == 2:
                positive = self._positive_number()
                found |= self._ranking.summary(positive)
                found["curves"] |= self._ranking.curves(positive)
                found["positive"] = self.table.values[positive]
        losses = {"majority": self._majority_loss}
        return found, {
            name: fields(it, losses.get(name)) for name, it in self._of_baselines.items()
        }

    def check_positive(self) -> None:
        """Refuse a wrong `positive` as soon as that shows, and not after all the work."""
        if self._positive is not None and len(self.table.values) >= 2:
            if len(self.table.values) > 2:
                raise ValueError("a positive class needs a stream with two classes; this has more")
            self._positive_number()

    def _positive_number(self) -> int:
        if self._positive is None:
            return int(self.table.order[-1])
        if self._positive not in self.table.values:
            classes = " and ".join(map(repr, sorted(self.table.values)))
            raise ValueError(f"the positive class is {self._positive!r}, but there are {classes}")
        return self.table.values.index(self._positive)


class Regression(Task):
    NAME = "regression"

    def __init__(self, window: int | None, coverage: float) -> None:
        self._coverage = coverage
        self._baselines = TargetBaselines()
        self._errors = {name: _Errors(window) for name in ("", *TargetBaselines.NAMES)}
        self._observed, self._predicted = Curve(window), Curve(window)
        self._covered, self._bounded, self._widths = Curve(window), Curve(window), Curve(window)
        self._sample, self._share = np.zeros((0, 3)), 1.0  # rows of a draw, target and prediction
        self._mean = self._squares = 0.0  # of the targets, and of their distances from that mean

    def outcomes(self, y: NDArray[Any]) -> NDArray[np.float64]:
        if y.dtype.kind not in "biuf":
            for target in y.tolist():
                if is_missing(target):
                    raise ValueError(f"a target is missing ({target})")
                if isinstance(target, str | bytes) or not hasattr(target, "__float__"):
                    raise TypeError(f"a regressor's target must be a number, not {target!r}")
        targets = y.astype(np.float64)
        for target in targets[~np.isfinite(targets)][:1]:
            raise ValueError(f"a target must be a finite number, not {target}")
        return targets

    def labels(self, outcomes: NDArray[Any]) -> NDArray[Any]:
        return outcomes.astype(np.float64)

    @np.errstate(over="ignore", invalid="ignore")  # a score that overflows is None
    def add(self, truth: NDArray[Any], answers: Answers, reveals: Reveals, skip: int) -> None:
        predictions = {"": answers.predictions} | self._baselines.run(len(truth), reveals)
        if skip >= len(truth):
            return
        truth, answers = truth[skip:], answers.after(skip)
        for name, values in predictions.items():
            self._errors[name].add(values[skip:] - truth)

        # Chan's update, which keeps its digits when the targets have a large offset.
        share, shift = len(truth) / (self._observed.rows + len(truth)), truth.mean() - self._mean
        self._squares += truth.var() * len(truth) + self._observed.rows * share * shift * shift
        self._mean += share * shift
        self._add_to_sample(truth, answers.predictions)
        self._observed.add(truth)
        self._predicted.add(answers.predictions)
        if answers.scores is not None:
            low, high = answers.scores.T
            bounded = np.isfinite(high - low)
            self._covered.add((low <= truth) & (truth <= high))
            self._bounded.add(bounded)
            self._widths.add(np.where(bounded, high - low, 0))

    def _add_to_sample(self, truth: NDArray[Any], predictions: NDArray[Any]) -> None:
        # Every nth row could keep in step with a daily cycle, which golden-ratio steps cannot.
        draws = (self._observed.rows + np.arange(len(truth))) * _GOLDEN % 1
        sample = np.vstack([self._sample, np.c_[draws, truth, predictions][draws < self._share]])
        while len(sample) > _MOST_SAMPLED:
            self._share /= 2
            sample = sample[sample[:, 0] < self._share]
        self._sample = sample

    @np.errstate(over="ignore", invalid="ignore")
    def summary(self) -> tuple[Fields, dict[str, Fields]]:
        baselines = {name: it.summary(self._squares) for name, it in self._errors.items()}
        found = baselines.pop("")
        found["sample"] = self._sample[:, 1:]
        found["curves"] |= {"observed": self._observed.means, "predicted": self._predicted.means}
        if self._covered.rows:
            widths, bounded = self._widths.totals, self._bounded.totals
            found |= {
                "nominal_coverage": self._coverage,
                "interval_coverage": self._covered.mean,
                "interval_width": finite(widths.sum() / bounded.sum()),
            }
            found["curves"]["interval_coverage"] = self._covered.means
            found["curves"]["interval_width"] = widths / bounded
        return found, baselines


class _Errors:
    def __init__(self, window: int | None) -> None:
        self._squared, self._absolute = Curve(window), Curve(window)

    def add(self, errors: NDArray[np.float64]) -> None:
        self._squared.add(errors * errors)
        self._absolute.add(np.abs(errors))

    def summary(self, squares: float) -> Fields:
        mse = self._squared.mean
        return {
            "rows": self._squared.rows,
            "rmse": None if mse is None else mse**0.5,
            "mae": self._absolute.mean,
            "r2": finite(1 - self._squared.totals.sum() / squares) if squares else None,
            "curve_rows": self._squared.ends,
            "curves": {"rmse": np.sqrt(self._squared.means), "mae": self._absolute.means},
        }
