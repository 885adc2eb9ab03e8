"""One network on a sliding window, trained by a swarm or by backpropagation."""

import os
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from pydynnn import _checks, _core
from pydynnn._inputs import as_labels, as_weights
from pydynnn._rows import Label
from pydynnn._table import as_table
from pydynnn.models.base import Classifier, Duration, Model, Names, Regressor
from pydynnn.papers.trainers import Trainer

__all__ = ["NetworkClassifier", "NetworkRegressor"]

MAX_WINDOW = 10_000_000
MAX_ITERATIONS = 1_000_000


class _Network(Model):
    """What the two tasks share, which is all but the network's outputs."""

    def __init__(
        self,
        *,
        trainer: str | Mapping[str, Any] | Trainer = "qpso",
        hidden: int = 8,
        window: int = 300,
        step: int = 10,
        iterations: int = 5,
        penalty: float = 3e-5,
        n_jobs: int = 1,
        categorical: Names = None,
        timeout: Duration = None,
        default_label: Label | float | None = None,
        seed: int | None = 0,
        max_waiting: int | None = None,
        expire_after: int | None = None,
    ) -> None:
        resolved = Trainer.of(trainer)
        sizes: dict[str, Any] = {
            "hidden": _checks.whole("hidden", hidden, 1, _core.MAX_HIDDEN),
            "window": _checks.whole("window", window, 1, MAX_WINDOW),
            "step": _checks.whole("step", step, 1, MAX_WINDOW),
            "iterations": _checks.whole("iterations", iterations, 1, MAX_ITERATIONS),
            "penalty": _checks.real("penalty", penalty, 0, 1),
        }
        n_jobs = -1 if n_jobs == -1 else _checks.whole("n_jobs", n_jobs, 1, _core.MAX_JOBS)
        settings = sizes | {"seed": _checks.seed(seed)}
        learner = _core.network_learner(resolved, isinstance(self, Regressor), settings)
        trainer = resolved.name if resolved == Trainer.of(resolved.name) else resolved
        self._start(learner, locals() | sizes)

    def fit(self, X: Any, y: Any, *, iterations: int = 500, sample_weight: Any = None) -> Self:
        """Forget everything, and train on all of `X` at once for `iterations` iterations.

        The last rows become the window, so the model can go on learning from a stream. Until the
        call ends, and after an error or Ctrl-C, the model is as it was.

        Parameters
        ----------
        X, y, sample_weight
            As for `partial_fit`, but the rows may be in any order.
        iterations : int
            Swarm iterations, or epochs of backpropagation.

        Returns
        -------
        The model itself.
        """
        iterations = _checks.whole("iterations", iterations, 1)
        batch = as_table(X)
        labels = as_labels(y, batch.rows)
        weights = np.ones(len(labels)) if sample_weight is None else sample_weight
        weights = as_weights(weights, len(labels))
        if not weights.any():
            raise ValueError("fit needs at least one row, with a weight above zero")
        jobs = self._parameters["n_jobs"]
        if jobs == -1:
            jobs = min(os.cpu_count() or 1, _core.MAX_JOBS)
        fresh = self.clone()
        _core.fit_network(fresh, batch, labels, weights, iterations, jobs)
        self._adopt(fresh)
        return self

    @staticmethod
    def _parameters_to_json(parameters: dict[str, Any]) -> dict[str, Any]:
        # Every setting is written out, so that a file outlives a change of defaults.
        return parameters | {"trainer": Trainer.of(parameters["trainer"]).to_dict()}


class NetworkClassifier(Classifier, _Network, saved_as="network"):
    """A network with one hidden layer, retrained on the latest rows as the stream moves.

    After every `step` labelled rows the window shifts, and the trainer is owed `iterations`
    iterations on it. That work is spread over the rows until the next shift; meanwhile the last
    finished weights predict. Inputs are scaled and probabilities calibrated online, and new
    features and classes may appear.

    Parameters
    ----------
    trainer : str or Trainer
        A trainer from `pydynnn.trainers`, or its name for the default settings.
    hidden : int
        The number of hidden units.
    window : int
        How many of the latest labelled rows the network is trained on.
    step : int
        Rows between shifts. A model that has seen fewer than ``8 * step`` rows shifts sooner.
    iterations : int
        Swarm iterations, or epochs of backpropagation, for each shift.
    penalty : float
        This times the sum of squared weights is added to a row's mean squared error (summed over
        the outputs). It keeps the units from saturating, after which they cannot follow a drift.
        Unless it is 0, it is at least 5e-4 for three windows after a third or later class appears.
    n_jobs : int
        Threads among which `fit` shares out a swarm's particles; -1 takes one per core. The result
        does not depend on it.
    categorical, timeout, default_label, seed, max_waiting, expire_after
        See `Model`.

    Examples
    --------
    >>> model = NetworkClassifier(trainer="qpso", hidden=4)
    >>> model.fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]).predict([[0, 1], [1, 1]])
    array([1, 0])
    """


class NetworkRegressor(Regressor, _Network, saved_as="network_regressor"):
    """A network with one hidden layer and a linear output, retrained on the latest rows.

    It works as `NetworkClassifier` does. Each shift standardises the window's targets afresh, so
    their level and unit do not matter, and may change. An interval's width follows the recent
    errors, and is the same for all rows at one time.

    Parameters
    ----------
    trainer : str or Trainer
        A trainer from `pydynnn.trainers`, or its name for the default settings.
    hidden, window, step, iterations, n_jobs : int
        See `NetworkClassifier`.
    penalty : float
        This times the sum of squared weights is added to the mean squared error of the
        standardised targets.
    categorical, timeout, default_label, seed, max_waiting, expire_after
        See `Model`.

    Examples
    --------
    >>> model = NetworkRegressor(trainer="hybrid")
    >>> for row in range(1000):
    ...     model.learn_one({"items": row % 7}, 100.0 + 20.0 * (row % 7))
    >>> round(model.predict_one({"items": 3}), -1)
    160.0
    """
