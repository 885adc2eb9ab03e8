"""A regressor's scores, beside those of the mean and the latest of the targets known so far."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pydynnn.evaluation.chunk import Chunk
from pydynnn.evaluation.drivers.base import Answers
from pydynnn.evaluation.schedule import Reveals
from pydynnn.evaluation.scores.base import Fields, Scores
from pydynnn.evaluation.scores.curves import Curve, Weights, finite
from pydynnn.evaluation.scores.series import SeriesScores
from pydynnn.evaluation.times import Span

_MOST_SAMPLED = 1000
_GOLDEN = (5**0.5 - 1) / 2


class Regression(Scores):
    def __init__(
        self, window: int | None, warmup: Span, coverage: float, series: SeriesScores | None
    ) -> None:
        super().__init__(window, warmup)
        self._coverage, self._series, self._has_target = coverage, series, False
        self._known_weight = self._known_mean = self._last_target = 0.0  # the baselines' state
        names = ["model", "mean", "last_target", *["seasonal"] * (series is not None)]
        self._errors, self._pinball = {name: _Errors(window) for name in names}, Curve(window)
        self._observed, self._predicted = Curve(window), Curve(window)
        self._covered, self._bounded, self._widths = Curve(window), Curve(window), Curve(window)
        self._sample, self._share = np.zeros((0, 3)), 1.0  # rows of a draw, target and prediction
        self._mean = self._squares = 0.0  # of the targets, and of their distances from that mean

    def _blind_rows(self, rows: int, reveals: Reveals) -> int:
        """Before the first target every answer is 0, whose error is the targets' level."""
        blind = 0 if self._has_target else int(reveals.before.min(initial=rows))
        self._has_target |= len(reveals.y) > 0
        return blind

    def _run_baselines(
        self, chunk: Chunk, truth: NDArray[Any], reveals: Reveals
    ) -> dict[str, NDArray[Any]]:
        weights = self._known_weight + np.cumsum(np.append(0, reveals.weights))
        shifts = np.cumsum(np.append(0, (reveals.y - self._known_mean) * reveals.weights))
        means = self._known_mean + shifts / np.where(weights > 0, weights, 1)
        lasts, known = np.append(self._last_target, reveals.y), reveals.known(len(truth))
        self._known_weight, self._known_mean, self._last_target = weights[-1], means[-1], lasts[-1]
        found = {"mean": means[known], "last_target": lasts[known]}
        if self._series:
            found["seasonal"] = self._series.seasonal(chunk, truth, means[known])
        return found

    @np.errstate(over="ignore", invalid="ignore")  # a score that overflows is None
    def _score(
        self, truth: NDArray[Any], answers: Answers, baselines: Fields, weights: Weights
    ) -> None:
        said = {"model": answers.predictions} | baselines
        for name, values in said.items():
            self._errors[name].add(values - truth, weights)
        if self._series:
            self._series.score(truth, answers, said)
        if weight := len(truth) if weights is None else weights.sum():
            # Chan's update, which keeps its digits when the targets have a large offset.
            mean, before = np.average(truth, weights=weights), self._observed.weight
            share, shift = weight / (before + weight), mean - self._mean
            variance = np.average((truth - mean) ** 2, weights=weights)
            self._squares += variance * weight + before * share * shift * shift
            self._mean += share * shift
        self._add_to_sample(truth, answers.predictions)
        self._observed.add(truth, weights)
        self._predicted.add(answers.predictions, weights)
        if answers.scores is not None:
            low, high = answers.scores.T
            bounded = np.isfinite(high - low)
            self._covered.add((low <= truth) & (truth <= high), weights)
            self._bounded.add(bounded, weights)
            self._widths.add(np.where(bounded, high - low, 0), weights)
            outside = np.maximum(low - truth, 0) + np.maximum(truth - high, 0)
            loss = ((1 - self._coverage) / 2 * (high - low) + outside) / 2
            self._pinball.add(np.where(bounded, loss, 0), weights)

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
        if self._series:
            for name, fields in baselines.items():
                fields["mase"] = self._series.mase(name)
            baselines["model"]["series"] = self._series.shown()
        found = baselines.pop("model")
        found["sample"] = self._sample[:, 1:]
        found["curves"] |= {"observed": self._observed.means, "predicted": self._predicted.means}
        if self._covered.rows:
            widths, bounded = self._widths.totals, self._bounded.totals
            found |= {
                "nominal_coverage": self._coverage,
                "interval_coverage": self._covered.mean,
                "interval_width": finite(widths.sum() / bounded.sum()),
                "pinball_loss": finite(self._pinball.totals.sum() / bounded.sum()),
            }
            found["curves"]["interval_coverage"] = self._covered.means
            found["curves"]["interval_width"] = widths / bounded
        return found, baselines


class _Errors:
    def __init__(self, window: int | None) -> None:
        self._squared, self._absolute = Curve(window), Curve(window)

    def add(self, errors: NDArray[np.float64], weights: Weights) -> None:
        self._squared.add(errors * errors, weights)
        self._absolute.add(np.abs(errors), weights)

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
