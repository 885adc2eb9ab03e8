"""What a comparison found."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pydynnn import _checks
from pydynnn.evaluation import Result

__all__ = ["SCORES", "Comparison"]

SCORES = (
    "accuracy",
    "balanced_accuracy",
    "macro_f1",
    "kappa",
    "kappa_temporal",
    "log_loss",
    "calibration_error",
    "auc",
    "rows_per_second",
)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The outcome of `compare`.

    Attributes
    ----------
    results : dict
        ``results[stream][learner]`` lists the `pydynnn.Result` of each seed, without baselines.
    """

    results: dict[str, dict[str, list[Result]]]

    def table(self) -> list[dict[str, Any]]:
        """Return one record for each run, as in ``results.csv``. A data frame can take the list."""
        return [
            names | {name: getattr(result, name) for name in ("rows", *SCORES)}
            for names, result in self._runs()
        ]

    def scores(self, score: str = "accuracy") -> dict[str, NDArray[np.float64]]:
        """Return each learner's mean over the seeds on every stream, as `pydynnn.stats` takes it.

        A score that is undefined for some seed is NaN. Rank log loss and calibration error with
        ``lower_is_better=True``.
        """
        _checks.choice("score", score, SCORES)
        means: dict[str, list[float]] = {}
        for learners in self.results.values():
            for learner, results in learners.items():
                values = np.array([getattr(result, score) for result in results], dtype=float)
                means.setdefault(learner, []).append(values.mean())
        return {learner: np.array(values) for learner, values in means.items()}

    def recovery(self) -> list[dict[str, Any]]:
        """Return one record for each run and known drift, by `pydynnn.stats.recovery_rows`.

        Its "rows" is None where the learner did not recover.
        """
        from pydynnn.stats import recovery_rows  # SciPy is slow to load in every worker

        return [
            names | {"drift": drift, "rows": None if np.isnan(rows) else int(rows)}
            for names, run in self._runs()
            for drift, rows in zip(
                run.drifts, recovery_rows(run.curve_rows, run.curve, run.drifts), strict=True
            )
        ]

    def _runs(self) -> Iterator[tuple[dict[str, Any], Result]]:
        for stream, learners in self.results.items():
            for learner, results in learners.items():
                for seed, result in enumerate(results):
                    yield {"stream": stream, "learner": learner, "seed": seed}, result
