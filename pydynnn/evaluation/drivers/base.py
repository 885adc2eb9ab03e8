"""What every driver does: predict each row of a chunk, and pass on each label when it is due."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pydynnn.evaluation.chunk import Chunk
from pydynnn.evaluation.schedule import Plan, Reveals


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


class Driver(ABC):
    """Feeds one kind of model. It takes labels from the schedule, never from the chunk.

    Attributes
    ----------
    seconds : float
        The time spent in the model.
    """

    seconds = 0.0

    @abstractmethod
    def run(self, chunk: Chunk, plan: Plan) -> Answers:
        """Predict each row, and give the model the labels that come between them."""

    @abstractmethod
    def finish(self, reveals: Reveals) -> None:
        """Give the model the labels that come after the last row."""

    def summary(self, warmup: int) -> dict[str, Any]:
        """Give any further fields of the result."""
        return {}
