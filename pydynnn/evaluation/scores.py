"""Scores gathered chunk by chunk, in memory that does not grow with the rows.

Classes are numbered by the evaluation's own table, and -1 stands for no prediction.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

EXACT_AUC_ROWS = 250_000
SMALLEST_PROBABILITY = 1e-15

_FIRST_WINDOW = 100
_MOST_WINDOWS = 500
_CALIBRATION_BINS = 10
_AUC_BINS = 1 << 14


def _plus_counts(counts: NDArray[Any], numbers: NDArray[Any]) -> NDArray[Any]:
    total = np.bincount(numbers, minlength=len(counts))
    total[: len(counts)] += counts
    return total


def _padded(counts: NDArray[Any], size: int) -> NDArray[Any]:
    return np.pad(counts, (0, size - len(counts)))


class LabelScores:
    """Scores of predicted labels. Without a given window, the curve's doubles as rows come."""

    def __init__(self, window: int | None) -> None:
        self.rows = 0
        self._window = window or _FIRST_WINDOW
        self._window_is_fixed = window is not None
        self._true = self._predicted = self._right = np.zeros(0, np.int64)  # per class
        self._right_per_window: list[int] = []

    @property
    def right(self) -> int:
        return int(self._right.sum())

    def add(self, truth: NDArray[np.uint32], predictions: NDArray[np.int32]) -> None:
        right = truth == predictions
        self._true = _plus_counts(self._true, truth)
        self._predicted = _plus_counts(self._predicted, predictions[predictions >= 0])
        self._right = _plus_counts(self._right, truth[right])

        filled = self.rows % self._window
        windows = (filled + np.arange(len(truth))) // self._window
        counts = np.bincount(windows[right], minlength=windows[-1] + 1).tolist()
        if filled:
            counts[0] += self._right_per_window.pop()
        self._right_per_window += counts
        self.rows += len(truth)
        while not self._window_is_fixed and len(self._right_per_window) > _MOST_WINDOWS:
            pairs = np.arange(0, len(self._right_per_window), 2)
            self._right_per_window = np.add.reduceat(self._right_per_window, pairs).tolist()
            self._window *= 2

    def summary(self, last_label: "LabelScores") -> dict[str, Any]:
        size = max(len(self._true), len(self._predicted))
        true, predicted, right = (
            _padded(counts, size).astype(float)
            for counts in (self._true, self._predicted, self._right)
        )
        occurs, named = true > 0, true + predicted > 0
        ends = np.minimum(np.arange(1, len(self._right_per_window) + 1) * self._window, self.rows)
        return {
            "rows": self.rows,
            "accuracy": self.right / self.rows if self.rows else None,
            "balanced_accuracy": _mean(right[occurs] / true[occurs]),
            "macro_f1": _mean(2 * right[named] / (true + predicted)[named]),
            "kappa": self._gain_over(float(true @ predicted) / max(self.rows, 1)),
            "kappa_temporal": self._gain_over(last_label.right),
            "curve_rows": ends,
            "curve": np.array(self._right_per_window) / np.diff(ends, prepend=0),
        }

    def _gain_over(self, reference_right: float) -> float | None:
        room = self.rows - reference_right
        return (self.right - reference_right) / room if room > 0 else None


class ProbabilityScores:
    """Log loss, calibration and, while there are at most two classes, AUC."""

    def __init__(self) -> None:
        self._rows = 0
        self._loss = 0.0
        self._confidence_gap = np.zeros(_CALIBRATION_BINS)
        self._exact: list[tuple[NDArray[np.uint32], NDArray[np.float64]]] = []
        self._binned = np.zeros((2, _AUC_BINS), np.int64)  # [class][log odds of class 1]
        self._two_classes = True

    def add(
        self, truth: NDArray[np.uint32], predictions: NDArray[np.int32], scores: NDArray[np.float64]
    ) -> None:
        self._rows += len(truth)
        of_truth = scores[np.arange(len(truth)), truth]
        self._loss -= float(np.log(np.maximum(of_truth, SMALLEST_PROBABILITY)).sum())

        confidence = scores.max(axis=1)
        bins = np.minimum((confidence * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
        self._confidence_gap += np.bincount(
            bins, confidence - (truth == predictions), _CALIBRATION_BINS
        )

        self._two_classes &= scores.shape[1] <= 2
        if self._two_classes:
            pair = np.zeros((len(truth), 2))
            pair[:, : scores.shape[1]] = scores
            pair[predictions < 0] = 0.5
            self._exact.append((truth, pair))
        if self._rows > EXACT_AUC_ROWS:
            self._bin_exact_rows()

    def _bin_exact_rows(self) -> None:
        reach = -np.log(SMALLEST_PROBABILITY)
        while self._exact:
            truth, pair = self._exact.pop()
            logs = np.log(np.maximum(pair, SMALLEST_PROBABILITY))
            position = (logs[:, 1] - logs[:, 0] + reach) / (2 * reach)
            bins = np.clip((position * _AUC_BINS).astype(int), 0, _AUC_BINS - 1)
            np.add.at(self._binned, (truth, bins), 1)

    def summary(self, positive: int) -> dict[str, Any]:
        """`positive` is the number of the class that sorts last."""
        binned = self._rows > EXACT_AUC_ROWS
        auc = None
        if self._two_classes and binned:
            auc = _area(*self._binned)
        elif self._two_classes:
            truth, pair = (np.concatenate(parts) for parts in zip(*self._exact, strict=True))
            levels, level = np.unique(pair[:, positive], return_inverse=True)
            auc = _area(
                np.bincount(level[truth != positive], minlength=len(levels)),
                np.bincount(level[truth == positive], minlength=len(levels)),
            )
        return {
            "log_loss": self._loss / self._rows,
            "calibration_error": float(np.abs(self._confidence_gap).sum()) / self._rows,
            "auc": auc,
            "auc_binned": binned and auc is not None,
        }


def _area(negatives: NDArray[Any], positives: NDArray[Any]) -> float | None:
    """Give the AUC from counts at rising scores. A tie counts half."""
    pairs = float(negatives.sum()) * float(positives.sum())
    return float(positives @ (np.cumsum(negatives) - negatives / 2)) / pairs if pairs else None


def _mean(values: NDArray[Any]) -> float | None:
    return float(values.mean()) if len(values) else None
