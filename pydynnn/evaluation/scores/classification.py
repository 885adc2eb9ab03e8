"""A classifier's scores, beside those of the commonest and the latest label known so far."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pydynnn import _core
from pydynnn.evaluation.chunk import Chunk
from pydynnn.evaluation.drivers.base import Answers
from pydynnn.evaluation.outcomes import Classes
from pydynnn.evaluation.schedule import Reveals
from pydynnn.evaluation.scores.base import Fields, Scores
from pydynnn.evaluation.scores.classes import Confidence, LabelScores, Ranking, log_losses
from pydynnn.evaluation.scores.curves import Curve, Weights
from pydynnn.evaluation.times import Span
from pydynnn.report.findings import RARE


class Classification(Scores):
    """`positive` is the class sought, or None to choose one. With a `default_label`, the baselines
    wait a whole time-out for their first label, and until then the majority says 0.5."""

    def __init__(
        self, window: int | None, warmup: Span, classes: Classes, positive: Any, default_label: Any
    ) -> None:
        super().__init__(window, warmup)
        self._classes, self._positive = classes, positive
        self._first_share = 0.0 if default_label is None else 0.5
        self._counts = np.zeros(_core.MAX_CLASSES)
        self._majority = self._last_label = -1
        self._model = LabelScores(window)
        self._baselines = {"majority": LabelScores(window), "last_label": LabelScores(window)}
        self._majority_loss = Curve(window)
        self._loss: Curve | None = Curve(window)  # None for a model without probabilities
        self._confidence = Confidence()
        self._ranking: Ranking | None = Ranking(window)  # None from the third class on

    def _run_baselines(
        self, chunk: Chunk, truth: NDArray[Any], reveals: Reveals
    ) -> dict[str, NDArray[Any]]:
        known = reveals.known(len(truth))
        majority, shares, self._majority = _core.running_majority(
            truth, known, reveals.y, reveals.weights, self._counts, self._majority
        )
        latest = np.append(self._last_label, reveals.y).astype(np.int32)
        self._last_label = int(latest[-1])
        shares[majority < 0] = self._first_share
        return {"majority": majority, "last_label": latest[known], "shares": shares}

    def _score(
        self, truth: NDArray[Any], answers: Answers, baselines: Fields, weights: Weights
    ) -> None:
        for name, scores in self._baselines.items():
            scores.add(truth, baselines[name], weights)
        self._majority_loss.add(log_losses(baselines["shares"]), weights)

        numbers = self._classes.encode(answers.labels)
        predictions = np.append(numbers, -1).astype(np.int32)[answers.predictions]
        self._model.add(truth, predictions, weights)
        if answers.scores is None:
            self._loss = None
        if self._loss is None or answers.scores is None:
            return
        # By class number. The spare last column is what "no prediction", -1, picks.
        count = len(self._classes.table.values)
        probabilities = np.zeros((len(truth), max(count, 2) + 1))
        probabilities[:, numbers] = answers.scores
        rows = np.arange(len(truth))
        self._loss.add(log_losses(probabilities[rows, truth]), weights)
        self._confidence.add(probabilities[rows, predictions], truth == predictions, weights)

        if count > 2:
            self._ranking = None
        elif self._ranking is not None:
            pair = probabilities[:, :2]
            if len(numbers) == 1:
                pair[:, 1 - numbers[0]] = 1 - answers.scores[:, 0]
            pair[predictions < 0] = 0.5
            self._ranking.add(truth, pair, weights)

    def summary(self) -> tuple[Fields, dict[str, Fields]]:
        table = self._classes.table

        def fields(scores: LabelScores, loss: Curve | None) -> Fields:
            found = scores.summary(table, self._baselines["last_label"])
            found |= {"curve_rows": scores.right.ends, "curves": {"accuracy": scores.right.means}}
            if loss is not None and loss.weight:
                found["log_loss"], found["curves"]["log_loss"] = loss.mean, loss.means
            return found

        found = fields(self._model, self._loss)
        if "log_loss" in found:
            found |= self._confidence.summary()
            if self._ranking is not None and len(table.values) == 2:
                positive = self._positive_number(self._ranking.share)
                found |= self._ranking.summary(positive)
                found["curves"] |= self._ranking.curves(positive)
                found["positive"] = table.values[positive]
        losses = {"majority": self._majority_loss}
        return found, {name: fields(it, losses.get(name)) for name, it in self._baselines.items()}

    def check_positive(self) -> None:
        """Refuse a wrong `positive` as soon as that shows, and not after all the work."""
        labels = self._classes.table.values
        if self._positive is not None and len(labels) > 2:
            raise ValueError("a positive class needs a stream with two classes; this has more")
        if self._positive is not None and len(labels) == 2 and self._positive not in labels:
            classes = " and ".join(map(repr, sorted(labels)))
            raise ValueError(f"the positive class is {self._positive!r}, but there are {classes}")

    def _positive_number(self, share_of_1: float) -> int:
        self.check_positive()
        if self._positive is not None:
            return self._classes.table.values.index(self._positive)
        if 0 < min(share_of_1, 1 - share_of_1) < RARE:
            return int(share_of_1 < 0.5)
        return int(self._classes.table.order[-1])
