"""What an experiment found."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pydynnn import _checks
from pydynnn.papers.study._runner import Outcome

ERRORS = ("train_mse", "generalisation_mse")


@dataclass(frozen=True, eq=False, repr=False)
class Runs:
    """The runs of one trainer in one scenario. No error includes a weight penalty.

    Attributes
    ----------
    train_mse, generalisation_mse : ndarray of shape (runs,)
        Collective means: the error of the best network after each iteration, averaged over all.
    train_profile, generalisation_profile : ndarray of shape (iterations,)
        The error after each iteration, averaged over the runs.
    window_mse, final_mse : ndarray of shape (runs, windows)
        The generalisation error in each window: its mean there, and its last value.
    cpu_seconds : float
        The time that all the runs took.
    """

    train_mse: NDArray[np.float64]
    generalisation_mse: NDArray[np.float64]
    train_profile: NDArray[np.float32]
    generalisation_profile: NDArray[np.float32]
    window_mse: NDArray[np.float32]
    final_mse: NDArray[np.float32]
    cpu_seconds: float

    def __repr__(self) -> str:
        error = self.generalisation_mse
        return f"<{len(error)} runs with a mean generalisation_mse of {error.mean():.4g}>"


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """The outcome of `run`.

    Attributes
    ----------
    problem : str
        The problem's name, or "data" for your own.
    runs : dict
        ``runs[scenario][trainer]`` is a `Runs`, by the names of both.
    """

    problem: str
    runs: dict[str, dict[str, Runs]]

    def __repr__(self) -> str:
        return f"<results on {self.problem} in the scenarios {', '.join(self.runs)}>"

    def table(self) -> list[dict[str, Any]]:
        """Return one record for each run, as in ``results.csv``. A data frame can take the list."""
        return [
            {"problem": self.problem, "scenario": scenario, "trainer": trainer, "run": run}
            | {error: float(getattr(runs, error)[run]) for error in ERRORS}
            for scenario, trainers in self.runs.items()
            for trainer, runs in trainers.items()
            for run in range(len(runs.train_mse))
        ]

    def ranks(self, error: str = "generalisation_mse") -> dict[str, dict[str, float]]:
        """Rank the trainers in each scenario, by `pydynnn.stats.mann_whitney_ranks`.

        `error` is "generalisation_mse" or "train_mse".
        """
        from pydynnn.papers.stats import mann_whitney_ranks  # SciPy is slow to load in every worker

        _checks.choice("error", error, ERRORS)
        return {
            scenario: mann_whitney_ranks({name: getattr(r, error) for name, r in runs.items()})
            for scenario, runs in self.runs.items()
        }


def join_runs(parts: Sequence[Outcome]) -> Runs:
    """Join the outcomes of the tasks that shared one trainer's runs."""
    counts = [len(part["train_mse"]) for part in parts]
    per_run = {
        name: np.concatenate([part[name] for part in parts])
        for name in (*ERRORS, "window_mse", "final_mse")
    }
    profiles: dict[str, Any] = {
        name: np.average([part[name] for part in parts], 0, counts).astype(np.float32)
        for name in ("train_profile", "generalisation_profile")
    }
    return Runs(**per_run, **profiles, cpu_seconds=sum(float(p["cpu_seconds"]) for p in parts))
