"""A regressor's scores."""

import numpy as np

from pydynnn.evaluation.chunk import Floats
from pydynnn.evaluation.drivers.base import Answers
from pydynnn.evaluation.scores.windows import Fields, Windows, ratio

_MOST_SAMPLED = 1000
_GOLDEN = (5**0.5 - 1) / 2


class TargetScores:
    """Scores of the predictions, and of any intervals, which aim at `coverage`. Those that are
    named "model" also keep the means and a sample of the rows."""

    def __init__(self, window: int | None, coverage: float, name: str) -> None:
        self.windows, self._coverage, self._is_model = Windows(window), coverage, name == "model"
        self._origin: float | None = None  # a target, so that a large offset costs no digits
        self._sample, self._share = np.zeros((0, 3)), 1.0  # rows of a draw, target and prediction

    @np.errstate(over="ignore", invalid="ignore")  # a score that overflows is None
    def add(self, truth: Floats, weights: Floats, answers: Answers) -> None:
        if self._origin is None and weights.any():
            self._origin = truth[weights.argmax()]
        errors, shifted = answers.predictions - truth, truth - (self._origin or 0)
        values = {"mse": errors**2, "mae": np.abs(errors), "shift": shifted, "spread": shifted**2}
        if self._is_model:
            values |= {"observed": truth, "predicted": answers.predictions}
            self._add_to_sample(truth, answers.predictions)
        if answers.scores is not None:
            low, high = answers.scores.T
            bounded = np.isfinite(high - low)
            outside = np.maximum(low - truth, 0) + np.maximum(truth - high, 0)
            loss = ((1 - self._coverage) / 2 * (high - low) + outside) / 2
            values |= {"covered": (low <= truth) & (truth <= high), "bounded": bounded}
            values["width"], values["pinball"] = np.where(bounded, [high - low, loss], 0)
        self.windows.add(weights, **values)

    def _add_to_sample(self, truth: Floats, predictions: Floats) -> None:
        # Every nth row could keep in step with a daily cycle, which golden-ratio steps cannot.
        draws = (self.windows.rows + np.arange(len(truth))) * _GOLDEN % 1
        sample = np.vstack([self._sample, np.c_[draws, truth, predictions][draws < self._share]])
        while len(sample) > _MOST_SAMPLED:
            self._share /= 2
            sample = sample[sample[:, 0] < self._share]
        self._sample = sample

    @np.errstate(over="ignore", invalid="ignore")
    def summary(self) -> Fields:
        windows, mse = self.windows, self.windows.mean("mse")
        squares = windows["spread"].sum() - windows["shift"].sum() * (windows.mean("shift") or 0)
        curves = {"rmse": np.sqrt(windows.means("mse")), "mae": windows.means("mae")}
        found: Fields = {"rmse": mse and mse**0.5, "mae": windows.mean("mae"), "curves": curves}
        found["r2"] = ratio(squares - windows["mse"].sum(), squares)
        if self._is_model:
            found["sample"] = self._sample[:, 1:]
            curves |= {name: windows.means(name) for name in ("observed", "predicted")}
        if len(windows["covered"]):
            found["nominal_coverage"] = self._coverage
            found["interval_coverage"] = windows.mean("covered")
            found["interval_width"] = windows.mean("width", among="bounded")
            found["pinball_loss"] = windows.mean("pinball", among="bounded")
            curves["interval_coverage"] = windows.means("covered")
            curves["interval_width"] = windows.means("width", among="bounded")
        return found
