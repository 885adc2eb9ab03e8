"""The models, and the names by which the command line knows them."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from pydynnn import _checks
from pydynnn.models.base import Classifier, Model, Regressor, from_bytes, load
from pydynnn.models.ranker import StreamRanker
from pydynnn.models.regressor import StreamRegressor
from pydynnn.models.stream import StreamClassifier
from pydynnn.papers.ddd import DDD
from pydynnn.papers.diverse import DiverseEnsemble
from pydynnn.papers.network import NetworkClassifier, NetworkRegressor
from pydynnn.papers.trainers import NAMES

__all__ = [
    "DDD",
    "Classifier",
    "DiverseEnsemble",
    "Model",
    "NetworkClassifier",
    "NetworkRegressor",
    "Regressor",
    "StreamClassifier",
    "StreamRanker",
    "StreamRegressor",
    "from_bytes",
    "load",
]

# Pickles from releases up to 0.2.0 look for the papers' models in this package.
for _name in ("ddd", "diverse", "network"):
    sys.modules[f"{__name__}.{_name}"] = sys.modules[f"pydynnn.papers.{_name}"]

# Each takes `seed` and the other shared parameters as keywords.
BY_NAME: dict[str, Callable[..., Classifier]] = {
    "stream": StreamClassifier,
    "diverse": DiverseEnsemble,
    "ddd": DDD,
    **{name: partial(NetworkClassifier, trainer=name) for name in NAMES},
}

REGRESSORS_BY_NAME: dict[str, Callable[..., Regressor]] = {
    "stream": StreamRegressor,
    **{name: partial(NetworkRegressor, trainer=name) for name in NAMES},
}


def maker(name: str, task: str = "classification") -> Callable[..., Any]:
    """Give what makes the model of this name for the task."""
    if task == "classification":
        return BY_NAME[_checks.choice("the model", name, BY_NAME)]
    return REGRESSORS_BY_NAME[_checks.choice("a model for regression", name, REGRESSORS_BY_NAME)]


def by_name(name: str, *, seed: int | None = 0, max_waiting: int | None = None) -> Classifier:
    return maker(name)(seed=seed, max_waiting=max_waiting)
