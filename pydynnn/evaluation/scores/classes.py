"""The parts of a classifier's scores. Classes are numbered, and -1 stands for no prediction."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pydynnn import _core
from pydynnn.evaluation.scores.curves import Curve, Weights

EXACT_AUC_ROWS = 250_000
SMALLEST_PROBABILITY = 1e-15

_CALIBRATION_BINS = 10
_AUC_BINS = 1 << 14
_THRESHOLDS = 200
_FEW_PAIRS = 1 << 14  # so few are quicker to count in an array than to sort


class LabelScores:
    """Scores of predicted labels."""

    def __init__(self, window: int | None) -> None:
        self.right = Curve(window)
        self._pairs: defaultdict[int, float] = defaultdict(float)  # by class << 16 | prediction + 1

    def add(
        self, truth: NDArray[np.uint32], predictions: NDArray[np.int32], weights: Weights
    ) -> None:
        self.right.add(truth == predictions, weights)
        width = int(predictions.max()) + 2
        pairs = truth.astype(np.int64) * width + predictions + 1
        if pairs.max() < _FEW_PAIRS:
            found = np.flatnonzero(counts := np.bincount(pairs, weights))
            counts = counts[found]
        else:
            found, places = np.unique(pairs, return_inverse=True)
            counts = np.bincount(places, weights)
        for pair, count in zip(found.tolist(), counts.tolist(), strict=True):
            self._pairs[pair // width << 16 | pair % width] += count

    def summary(self, labels: _core.Labels, last_label: "LabelScores") -> dict[str, Any]:
        names, size = labels.values, len(labels.values)
        pairs = np.array(sorted(pair for pair, count in self._pairs.items() if count), np.int64)
        counts = np.array([self._pairs[pair] for pair in pairs.tolist()])
        rows, columns = pairs >> 16, (pairs & 0xFFFF) - 1
        true = np.bincount(rows, counts, size)
        predicted = np.bincount(columns + 1, counts, size + 1)[1:]
        right = np.bincount(rows, counts * (rows == columns), size)
        occurs, named = true > 0, true + predicted > 0
        classes = [number for number in labels.order.tolist() if named[number]]

        def by_class(hits: NDArray[Any], among: NDArray[Any]) -> dict[Any, float | None]:
            return {names[n]: float(hits[n] / among[n]) if among[n] else None for n in classes}

        confusion: dict[Any, dict[Any, float]] = {names[number]: {} for number in classes}
        for row, column, count in zip(rows.tolist(), columns.tolist(), counts, strict=True):
            if column >= 0:
                confusion[names[row]][names[column]] = _count(count)
        return {
            "rows": self.right.rows,
            "accuracy": self.right.mean,
            "balanced_accuracy": _mean(right[occurs] / true[occurs]),
            "macro_f1": _mean(2 * right[named] / (true + predicted)[named]),
            "kappa": self._gain_over(float(true @ predicted) / (self.right.weight or 1)),
            "kappa_temporal": self._gain_over(last_label.right.totals.sum()),
            "classes": tuple(confusion),
            "support": {names[number]: _count(true[number]) for number in classes},
            "precision": by_class(right, predicted),
            "recall": by_class(right, true),
            "f1": by_class(2 * right, true + predicted),
            "confusion": confusion,
        }

    def _gain_over(self, reference_right: float) -> float | None:
        room = self.right.weight - reference_right
        return float((self.right.totals.sum() - reference_right) / room) if room > 0 else None


def log_losses(of_truth: NDArray[np.float64]) -> NDArray[np.float64]:
    return -np.log(np.maximum(of_truth, SMALLEST_PROBABILITY))


class Confidence:
    """How often the top class is right, in ten equal ranges of its probability."""

    def __init__(self) -> None:
        self._sums = np.zeros((3, _CALIBRATION_BINS))  # rows, probability, right

    def add(
        self, confidence: NDArray[np.float64], right: NDArray[np.bool_], weights: Weights
    ) -> None:
        bins = np.clip((confidence * _CALIBRATION_BINS).astype(int), 0, _CALIBRATION_BINS - 1)
        terms = (confidence, right) if weights is None else (confidence * weights, right * weights)
        self._sums += [np.bincount(bins, each, _CALIBRATION_BINS) for each in (weights, *terms)]

    def summary(self) -> dict[str, Any]:
        rows, predicted, observed = self._sums
        edges = np.arange(_CALIBRATION_BINS + 1) / _CALIBRATION_BINS
        return {
            "calibration_error": float(np.abs(predicted - observed).sum() / rows.sum()),
            "calibration": _calibration(edges[:-1], edges[1:], rows, predicted, observed),
        }


class Ranking:
    """Scores of the probabilities of two classes. Which is positive is known only at the end."""

    def __init__(self, window: int | None) -> None:
        self._rows = 0
        self._exact: list[tuple[NDArray[Any], ...]] = []  # each chunk's arguments of `_bin`
        # By the log odds of class 1: the weight of each class, and the sums of their probabilities.
        self._binned: NDArray[np.float64] | None = None
        self._observed, self._predicted = Curve(window), Curve(window)  # both of class 1

    @property
    def share(self) -> float:
        """The share of class 1 among the rows."""
        return self._observed.mean or 0.0

    def add(self, truth: NDArray[np.uint32], pair: NDArray[np.float64], weights: Weights) -> None:
        self._rows += len(truth)
        self._observed.add(truth, weights)
        self._predicted.add(pair[:, 1], weights)
        self._exact.append((truth, pair, np.ones(len(truth)) if weights is None else weights))
        while self._rows > EXACT_AUC_ROWS and self._exact:
            self._bin(*self._exact.pop())

    def _bin(self, truth: NDArray[Any], pair: NDArray[Any], weights: NDArray[Any]) -> None:
        if self._binned is None:
            self._binned = np.zeros((4, _AUC_BINS))
        first, second = (np.maximum(column, SMALLEST_PROBABILITY) for column in pair.T)
        position = 0.5 - np.log(second / first) / (2 * np.log(SMALLEST_PROBABILITY))
        bins = np.clip((position * _AUC_BINS).astype(int), 0, _AUC_BINS - 1)
        for sums, values in zip(self._binned, (1.0 - truth, truth, first, second), strict=True):
            np.add.at(sums, bins, values * weights)

    def _levels(self, positive: int) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """Give rising probabilities of the positive class, and each class's weight at each."""
        if self._binned is not None:
            binned = self._binned[:, self._binned[:2].any(axis=0)][:, :: 1 if positive else -1]
            levels = binned[2 + positive] / (binned[0] + binned[1])
            return levels, binned[1 - positive], binned[positive]
        truth, pair, weights = (np.concatenate(parts) for parts in zip(*self._exact, strict=True))
        levels, places = np.unique(pair[weights > 0, positive], return_inverse=True)
        truth, weights = truth[weights > 0], weights[weights > 0]
        negatives = np.bincount(places, weights * (truth != positive))
        return levels, negatives, np.bincount(places, weights * (truth == positive))

    def curves(self, positive: int) -> dict[str, NDArray[np.float64]]:
        means = {"observed": self._observed.means, "predicted": self._predicted.means}
        return means if positive else {name: 1 - values for name, values in means.items()}

    def summary(self, positive: int) -> dict[str, Any]:
        levels, negatives, positives = self._levels(positive)
        rows = negatives + positives
        # Groups of equal size, since equal ranges would put nearly all of a rare class in one.
        group = (np.cumsum(rows) - rows) * _CALIBRATION_BINS // rows.sum()
        starts = np.flatnonzero(np.diff(group, prepend=-1))
        sums = (np.add.reduceat(values, starts) for values in (rows, levels * rows, positives))
        found: dict[str, Any] = {
            "calibration": _calibration(levels[starts], np.maximum.reduceat(levels, starts), *sums),
            "positive_rate": float(positives.sum() / rows.sum()),
            "predicted_rate": float(levels @ rows / rows.sum()),
        }
        pairs = float(negatives.sum()) * float(positives.sum())
        if not pairs:
            return found
        hits, flagged = np.cumsum(positives[::-1]), np.cumsum(rows[::-1])
        precision, recall = hits / flagged, hits / hits[-1]
        shown = sorted(set(np.searchsorted(recall, np.arange(1, _THRESHOLDS + 1) / _THRESHOLDS)))
        return found | {
            # A tie counts half.
            "auc": float(positives @ (np.cumsum(negatives) - negatives / 2)) / pairs,
            "auc_binned": self._binned is not None,
            "average_precision": float(precision @ positives[::-1] / hits[-1]),
            "precision_recall": _records(
                threshold=levels[::-1][shown],
                flagged=flagged[shown] / flagged[-1],
                precision=precision[shown],
                recall=recall[shown],
            ),
        }


def _calibration(
    low: NDArray[Any],
    high: NDArray[Any],
    rows: NDArray[Any],
    predicted: NDArray[Any],
    observed: NDArray[Any],
) -> tuple[dict[str, Any], ...]:
    used = rows > 0
    return _records(
        low=low[used],
        high=high[used],
        rows=np.array(list(map(_count, rows[used])), object),
        predicted=predicted[used] / rows[used],
        observed=observed[used] / rows[used],
    )


def _records(**columns: NDArray[Any]) -> tuple[dict[str, Any], ...]:
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return tuple(dict(zip(columns, row, strict=True)) for row in rows)


def _mean(values: NDArray[Any]) -> float | None:
    return float(values.mean()) if len(values) else None


def _count(weight: float) -> float:
    """Give a count of rows as an int, unless their weights make it a fraction."""
    return int(weight) if weight % 1 == 0 else float(weight)
