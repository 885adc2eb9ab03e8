"""What a comparison found."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pydynnn import _checks
from pydynnn.evaluation import Result
from pydynnn.report.findings import SCORES


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The outcome of `compare`.

    Attributes
    ----------
    results : dict
        ``results[stream][learner]`` lists the `pydynnn.Result` of each seed, without baselines.
    score : str
        The score by which the learners were compared.
    """

    results: dict[str, dict[str, list[Result]]]
    score: str = "accuracy"

    def table(self) -> list[dict[str, Any]]:
        """Return one record for each run, as in ``results.csv``. A data frame can take the list."""
        return [
            names | {name: getattr(result, name) for name in self._columns()}
            for names, result in self._runs()
        ]

    def scores(self, score: str | None = None) -> dict[str, NDArray[np.float64]]:
        """Return each learner's mean over the seeds on every stream, as `pydynnn.stats` takes it.

        A score that is undefined for some seed is NaN. Rank a loss or an error with
        ``lower_is_better=True``. The default is the comparison's own score.
        """
        score = _checks.choice("score", score or self.score, self._columns())
        means: dict[str, list[float]] = {}
        for learners in self.results.values():
            for learner, results in learners.items():
                values = np.array([getattr(result, score) for result in results], dtype=float)
                means.setdefault(learner, []).append(values.mean())
        return {learner: np.array(values) for learner, values in means.items()}

    def recovery(self) -> list[dict[str, Any]]:
        """Return one record for each run and known drift, by `pydynnn.stats.recovery_rows`.

        Its "rows" is None where the learner did not recover. Regression has no records.
        """
        from pydynnn.papers.stats import recovery_rows  # SciPy is slow to load in every worker

        return [
            names | {"drift": drift, "rows": None if np.isnan(rows) else int(rows)}
            for names, run in self._runs()
            if run.task == "classification"
            for drift, rows in zip(
                run.drifts, recovery_rows(run.curve_rows, run.curve, run.drifts), strict=True
            )
        ]

    def _columns(self) -> list[str]:
        task = SCORES[self.score].task
        scores = [name for name, score in SCORES.items() if score.task == task]
        # A program may read results.csv by position, so a newer column goes last.
        scores.insert(
            scores.index("auc") + 1 if "auc" in scores else len(scores), "rows_per_second"
        )
        return ["rows", *scores]

    def _runs(self) -> Iterator[tuple[dict[str, Any], Result]]:
        for stream, learners in self.results.items():
            for learner, results in learners.items():
                for seed, result in enumerate(results):
                    yield {"stream": stream, "learner": learner, "seed": seed}, result
