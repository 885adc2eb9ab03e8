"""A classifier's scores. Classes are numbered, and -1 stands for no prediction."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pydynnn.evaluation.chunk import Floats
from pydynnn.evaluation.drivers.base import Answers
from pydynnn.evaluation.outcomes import Classes
from pydynnn.evaluation.scores.windows import Fields, Windows, ratio

EXACT_AUC_ROWS = 250_000

_SMALLEST_PROBABILITY = 1e-15
_CALIBRATION_BINS = 10
_AUC_BINS = 1 << 14
_THRESHOLDS = 200


class ClassScores:
    """Scores of the predicted classes and, as far as they are given, of the probabilities."""

    def __init__(self, window: int | None, classes: Classes) -> None:
        self.windows, self._classes = Windows(window), classes
        self._counts = np.zeros((1, 1))  # by the class and the prediction, each plus one
        self._has_probabilities = True
        # In equal ranges of the top probability: the weight, that probability, and how often right.
        self._confidence = np.zeros((3, _CALIBRATION_BINS))
        self._ranking = _Ranking()

    def add(self, truth: NDArray[np.uint32], weights: Floats, answers: Answers) -> None:
        predictions, scores = answers.predictions, answers.scores
        width = self._make_room(max(truth.max(), predictions.max()) + 1)
        np.add.at(self._counts.ravel(), (truth + 1) * width + (predictions + 1), weights)
        values: dict[str, Any] = {"right": truth == predictions}
        self._has_probabilities &= scores is not None
        if self._has_probabilities and scores is not None:
            rows = np.arange(len(truth))
            of_truth = scores if scores.ndim == 1 else scores[rows, truth]
            values["loss"] = -np.log(np.maximum(of_truth, _SMALLEST_PROBABILITY))
            if scores.ndim == 2:
                top = np.where(predictions < 0, 0, scores[rows, predictions])
                bins = (top * _CALIBRATION_BINS).astype(int).clip(0, _CALIBRATION_BINS - 1)
                terms = weights, top * weights, values["right"] * weights
                self._confidence += [np.bincount(bins, each, _CALIBRATION_BINS) for each in terms]
            if scores.ndim == 2 and scores.shape[1] <= 2:
                pair = scores.T if scores.shape[1] == 2 else (scores[:, 0], 1 - scores[:, 0])
                first, second = np.where(predictions < 0, 0.5, pair)
                self._ranking.add(
                    np.array([first, second, weights * (truth == 0), weights * truth])
                )
                values |= {"observed": truth, "predicted": second}
        self.windows.add(weights, **values)

    def _make_room(self, classes: int) -> int:
        """Let the table of counts hold so many classes, and give its width."""
        width = max(1 << int(classes).bit_length(), len(self._counts))
        if width > len(self._counts):
            self._counts = np.pad(self._counts, (0, width - len(self._counts)))
        return width

    def summary(self) -> Fields:
        windows, labels = self.windows, self._classes.table.values
        found = self._of_classes() | {"curves": {"accuracy": windows.means("right")}}
        if self._has_probabilities and windows["weight"].any():
            found["log_loss"] = windows.mean("loss")
            found["curves"]["log_loss"] = windows.means("loss")
        if "log_loss" not in found or not self._confidence.any():
            return found
        rows, predicted, observed = self._confidence
        edges = np.arange(_CALIBRATION_BINS + 1) / _CALIBRATION_BINS
        found["calibration"] = _calibration(edges[:-1], edges[1:], rows, predicted, observed)
        found["calibration_error"] = ratio(np.abs(predicted - observed).sum(), rows.sum())
        if len(labels) == 2:
            positive = self._classes.positive_number(windows.mean("observed") or 0)
            found |= self._ranking.summary(positive) | {"positive": labels[positive]}
            for name in ("observed", "predicted"):
                found["curves"][name] = windows.means(name) if positive else 1 - windows.means(name)
        return found

    def _of_classes(self) -> Fields:
        names, order = self._classes.table.values, self._classes.table.order
        self._make_room(len(names))
        order = order[(self._counts.sum(axis=0) + self._counts.sum(axis=1))[order + 1] > 0]
        classes, counts = [names[n] for n in order], self._counts[np.ix_(order + 1, order + 1)]
        true, predicted = self._counts[order + 1].sum(axis=1), counts.sum(axis=0)
        right, weight = counts.diagonal(), true.sum()
        chance = true @ predicted / (weight or 1)  # the weight that guessing would get right

        def by_class(hits: Floats, among: Floats) -> dict[Any, float | None]:
            return dict(zip(classes, map(ratio, hits, among), strict=True))

        return {
            "accuracy": self.windows.mean("right"),
            "balanced_accuracy": ratio(np.sum(right[true > 0] / true[true > 0]), np.sum(true > 0)),
            "macro_f1": ratio(np.sum(2 * right / (true + predicted)), len(classes)),
            "kappa": ratio(right.sum() - chance, weight - chance),
            "classes": tuple(classes),
            "support": dict(zip(classes, map(_count, true), strict=True)),
            "precision": by_class(right, predicted),
            "recall": by_class(right, true),
            "f1": by_class(2 * right, true + predicted),
            "confusion": {
                label: {classes[n]: _count(row[n]) for n in np.flatnonzero(row)}
                for label, row in zip(classes, counts, strict=True)
            },
        }


class _Ranking:
    """Scores of the probabilities of two classes. Which is positive is known only at the end.

    It keeps four numbers for a row: the probability of each class, and its weight as each. Once
    there are too many rows, those with nearly the same log odds are merged.
    """

    def __init__(self) -> None:
        self._parts: list[Floats] = []
        self._unmerged, self._is_binned = 0, False

    def add(self, rows: Floats) -> None:
        self._parts.append(rows)
        self._unmerged += rows.shape[1]
        if self._unmerged > EXACT_AUC_ROWS:
            self._merge()

    def _merge(self) -> None:
        rows = np.hstack(self._parts)
        first, second = np.maximum(rows[:2], _SMALLEST_PROBABILITY)
        position = 0.5 - np.log(second / first) / (2 * np.log(_SMALLEST_PROBABILITY))
        bins, weights = (position * _AUC_BINS).astype(int).clip(0, _AUC_BINS - 1), rows[2] + rows[3]
        sums: Any = np.array([np.bincount(bins, each) for each in (*rows[:2] * weights, *rows[2:])])
        sums = sums[:, sums[2:].any(axis=0)]
        sums[:2] /= sums[2] + sums[3]
        self._parts, self._unmerged, self._is_binned = [sums], 0, True

    def summary(self, positive: int) -> Fields:
        if self._is_binned:
            self._merge()
        kept = np.hstack(self._parts)
        kept = kept[:, kept[2:].any(axis=0)]
        levels, places = np.unique(kept[positive], return_inverse=True)
        negatives, positives = (np.bincount(places, kept[2 + n]) for n in (1 - positive, positive))
        rows = negatives + positives
        # Groups of equal size, since equal ranges would put nearly all of a rare class in one.
        group = (np.cumsum(rows) - rows) * _CALIBRATION_BINS // rows.sum()
        starts = np.flatnonzero(np.diff(group, prepend=-1))
        sums = (np.add.reduceat(values, starts) for values in (rows, levels * rows, positives))
        found: Fields = {
            "calibration": _calibration(levels[starts], np.maximum.reduceat(levels, starts), *sums),
            "positive_rate": ratio(positives.sum(), rows.sum()),
            "predicted_rate": ratio(levels @ rows, rows.sum()),
        }
        if not (pairs := negatives.sum() * positives.sum()):
            return found
        hits, flagged = np.cumsum(positives[::-1]), np.cumsum(rows[::-1])
        precision, recall = hits / flagged, hits / hits[-1]
        shown = sorted(set(np.searchsorted(recall, np.arange(1, _THRESHOLDS + 1) / _THRESHOLDS)))
        return found | {
            # A tie counts half.
            "auc": ratio(positives @ (np.cumsum(negatives) - negatives / 2), pairs),
            "auc_binned": self._is_binned,
            "average_precision": ratio(precision @ positives[::-1], hits[-1]),
            "precision_recall": tuple(
                {"threshold": float(levels[-1 - n]), "flagged": float(flagged[n] / flagged[-1])}
                | {"precision": float(precision[n]), "recall": float(recall[n])}
                for n in shown
            ),
        }


def _calibration(*columns: Floats) -> tuple[Fields, ...]:
    """Describe each group by its ends, its weight, and its sums of probabilities and outcomes."""
    return tuple(
        dict(low=low, high=high, rows=_count(rows), predicted=said / rows, observed=seen / rows)  # noqa: C408
        for low, high, rows, said, seen in np.transpose(columns).tolist()
        if rows
    )


def _count(weight: float) -> float:
    """Give a count of rows as an int, unless their weights make it a fraction."""
    return int(weight) if weight % 1 == 0 else float(weight)
