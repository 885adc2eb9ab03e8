"""The runs of one trial, side by side."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pydynnn.papers.study._diversity.simulation import AFTER_DRIFT, CHOICES, Trial
from pydynnn.papers.study._runner import Outcome


class Scores:
    """`measure` is "auc" or "mean_q", and `choice` one of CHOICES."""

    def __init__(self, trial: Trial, outcomes: Sequence[Outcome]) -> None:
        self.trial = trial
        self.runs = len(outcomes)
        self._outcomes = outcomes

    def by_step(self, measure: str, choice: str, size: int = 10) -> NDArray[np.float64]:
        """Give an array of (runs, steps)."""
        place = CHOICES.index(choice), self.trial.sizes.index(size)
        return np.array([outcome[measure][place] for outcome in self._outcomes])

    def by_concept(self, measure: str, choice: str, size: int = 10) -> NDArray[np.float64]:
        """Give an array of (drifts, runs, steps since the drift)."""
        steps = self.by_step(measure, choice, size)
        return steps.reshape(self.runs, -1, self.trial.concept_steps).swapaxes(0, 1)[1:]

    def after_drifts(self, measure: str, choice: str, size: int = 10) -> NDArray[np.float64]:
        """Give the means over the ten steps after each drift, as (drifts, runs)."""
        return np.nanmean(self.by_concept(measure, choice, size)[..., :AFTER_DRIFT], axis=-1)

    def as_served(self, measure: str, strategy: str, diversity: str) -> NDArray[np.float64]:
        """Give (runs, steps) for a strategy that hands over to the search after each drift."""
        steps = self.by_step(measure, strategy)
        searched = self.by_step(measure, f"{strategy}-{diversity}")
        for drift in self.trial.drifts:
            steps[:, drift : drift + AFTER_DRIFT] = searched[:, drift : drift + AFTER_DRIFT]
        return steps


def clear_lead(differences: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Say whether paired differences, as (..., runs), exceed 0 by two standard errors."""
    error = differences.std(-1, ddof=1) / np.sqrt(differences.shape[-1])
    return differences.mean(-1) > 2 * error
