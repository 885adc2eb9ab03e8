"""The learners and the streams of a comparison, each made afresh for a seed."""

import hashlib
import inspect
import os
import pkgutil
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import numpy as np

from pydynnn import _checks, models
from pydynnn.evaluation.drivers import driver_for
from pydynnn.evaluation.sources import Source
from pydynnn.streams import read
from pydynnn.streams._file import FileStream
from pydynnn.streams._named import BUILT_IN
from pydynnn.study._identity import describe, digest

__all__ = ["check_unchanged", "describe_learner", "describe_stream", "make_learner", "make_stream"]

_LIBRARIES = ("river", "sklearn")
_SEEDS = ("seed", "random_state")


def make_learner(learner: Any, seed: int) -> Any:
    """Return an untrained learner with this seed, leaving `learner` as it is."""
    if isinstance(learner, str):
        learner = _imported(learner) if "." in learner else models.by_name(learner)
    if inspect.isclass(learner):
        learner = learner()
    elif callable(learner) and not hasattr(learner, "learn_one"):
        return learner(seed=seed)
    if isinstance(learner, models.Classifier):
        return type(learner)(**learner.parameters | {"seed": seed})
    if hasattr(learner, "_get_params"):  # River
        return learner.clone(_reseeded(learner._get_params(), seed))
    if hasattr(learner, "get_params"):
        from sklearn.base import clone

        seeds = {key: seed for key in learner.get_params() if key.split("__")[-1] in _SEEDS}
        return clone(learner).set_params(**seeds)
    return deepcopy(learner)


def make_stream(stream: Any, seed: int) -> Any:
    """Return the stream for this seed. Only a name or a function changes with it."""
    if isinstance(stream, os.PathLike) or (
        isinstance(stream, str) and stream not in BUILT_IN and os.path.isfile(stream)
    ):
        return read(stream)
    if isinstance(stream, str):
        stream = BUILT_IN[_checks.choice("if it is no file, a stream's name", stream, BUILT_IN)]
    if isinstance(stream, Iterator):
        raise TypeError("an iterator can be read only once: give a list, or a function of seed")
    return stream(seed=seed) if callable(stream) else stream


def describe_learner(learner: Any) -> str:
    """Describe the model that the first seed gets."""
    model = make_learner(learner, 0)
    driver_for(model, Source([]), 0)  # refuses what cannot learn from a stream
    # scikit-learn cuts its own repr short.
    parameters = f" {describe(model.get_params())}" if hasattr(model, "get_params") else ""
    return describe(model) + parameters


def describe_stream(stream: Any) -> str:
    """Read the first seed's stream, and return its length and a hash of its rows."""
    hashed, rows = hashlib.sha256(), 0
    for batch, y in Source(make_stream(stream, 0)):
        values = batch.rows if isinstance(batch.rows, np.ndarray) else np.array(repr(batch.rows))
        hashed.update(digest(values, y).encode())
        rows += len(y)
    if not rows:
        raise ValueError("a stream has no rows")
    return f"{rows} rows [{hashed.hexdigest()[:16]}]"


def check_unchanged(stream: Any, described: str) -> None:
    """Refuse a file that does not hold, in this process, the rows that `describe_stream` saw."""
    made = make_stream(stream, 0)
    if isinstance(made, FileStream) and describe_stream(made) != described:
        raise ValueError(
            f"{made.name} has other rows for the worker in {os.getcwd()} than it had at the start:"
            " give its absolute path, and keep the same file there on every worker"
        )


def _imported(name: str) -> Any:
    if name.partition(".")[0] not in _LIBRARIES:
        raise ValueError(f"{name} is not a class of {' or '.join(_LIBRARIES)}")
    try:
        found = pkgutil.resolve_name(name)
    except AttributeError:
        found = None
    if not inspect.isclass(found):
        raise ValueError(f"there is no class {name}")
    return found


def _reseeded(parameters: Any, seed: int) -> Any:
    """Set every seed in River's nested parameters: those of pipelines and ensembles too."""
    if isinstance(parameters, dict):
        return {k: seed if k in _SEEDS else _reseeded(v, seed) for k, v in parameters.items()}
    if type(parameters) in (list, tuple):
        return type(parameters)(_reseeded(item, seed) for item in parameters)
    return parameters
