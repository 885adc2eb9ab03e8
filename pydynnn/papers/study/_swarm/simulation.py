"""The work of one task: a few runs of one trainer through one scenario."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pydynnn import _core
from pydynnn.papers.study._swarm.problems import Problem
from pydynnn.papers.study._swarm.scenario import Scenario
from pydynnn.papers.trainers import Trainer


class Optimiser(Protocol):
    def step(self, objective: Any, changed: bool) -> ArrayLike: ...


Method = Trainer | Callable[[int, np.random.Generator], Optimiser]


def simulate(
    problem: Problem, scenario: Scenario, method: Method, seeds: Sequence[int], penalty: float
) -> dict[str, NDArray[Any]]:
    """Run once for each seed, and keep the fields of `Runs`."""
    if isinstance(method, Trainer):
        found = train_in_core(problem, scenario, method, seeds, penalty=penalty)
        train, generalisation = found["train"], found["generalisation"]
    else:
        profiles = [_train_in_python(problem, scenario, method, seed, penalty) for seed in seeds]
        train, generalisation = np.stack(profiles, axis=1)
    train, generalisation = train * problem.variance, generalisation * problem.variance
    by_window = generalisation.reshape(len(seeds), -1, scenario.frequency)
    return {
        "train_mse": train.mean(axis=1, dtype=float),
        "generalisation_mse": generalisation.mean(axis=1, dtype=float),
        "train_profile": train.mean(axis=0),
        "generalisation_profile": generalisation.mean(axis=0),
        "window_mse": by_window.mean(axis=2),
        "final_mse": by_window[:, :, -1].copy(),  # a view would keep every profile alive
    }


def train_in_core(
    problem: Problem, scenario: Scenario, trainer: Trainer, seeds: Sequence[int], **options: Any
) -> dict[str, NDArray[Any]]:
    options |= {"window": scenario.window, "step": scenario.step, "frequency": scenario.frequency}
    options |= problem.network
    return _core.run_scenario(problem.X, problem.y, trainer=trainer, seeds=seeds, **options)


def _train_in_python(
    problem: Problem,
    scenario: Scenario,
    start: Callable[[int, np.random.Generator], Optimiser],
    seed: int,
    penalty: float,
) -> NDArray[np.float32]:
    """Return one run's training and generalisation profiles, on the splits the core would use."""
    optimiser = start(problem.weights, np.random.default_rng(seed))
    errors = []
    for index, first in enumerate(scenario.starts(len(problem.y))):
        splits = (first + rows for rows in _core.split_window(seed, scenario.window, index))
        train, held_out = (
            _core.Objective(problem.X[rows], problem.y[rows], **problem.network, penalty=penalty)
            for rows in splits
        )
        for iteration in range(scenario.frequency):
            weights = np.asarray(optimiser.step(train, iteration == 0), dtype=float)
            if weights.shape != (problem.weights,) or not np.isfinite(weights).all():
                raise ValueError(
                    f"an optimiser's step must return {problem.weights} finite weights"
                )
            errors.append((train.mse(weights), held_out.mse(weights)))
    return np.array(errors, dtype=np.float32).T
