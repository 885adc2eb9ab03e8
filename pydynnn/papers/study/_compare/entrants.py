"""The learners and the streams of a comparison, each made afresh for a seed."""

import hashlib
import inspect
import os
import pkgutil
from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

import numpy as np

from pydynnn import _checks, models
from pydynnn.evaluation import evaluate
from pydynnn.evaluation.drivers import TASKS, own_task
from pydynnn.evaluation.drivers.refitted import Refitted, is_batch_learner
from pydynnn.evaluation.source import Source
from pydynnn.models.base import Model
from pydynnn.papers.study._identity import describe, digest, name_of
from pydynnn.report.findings import SCORES
from pydynnn.streams import read
from pydynnn.streams._file import FileStream
from pydynnn.streams._named import BUILT_IN

_LIBRARIES = ("river", "sklearn", "lightgbm", "xgboost")
_SEEDS = ("seed", "random_state")


@dataclass(frozen=True)
class Terms:
    """What all the runs of a comparison share. `options` are keywords of `evaluate`."""

    task: str
    refit_every: int | timedelta
    options: dict[str, Any]


def common_task(
    learners: Iterable[Any], streams: Iterable[Any], task: str | None, score: str | None
) -> str:
    """Infer the task from the score, the learners or the streams. Our names suit both tasks."""
    tasks = {} if task is None else {_checks.choice("task", task, TASKS): "the task"}
    if score is not None:
        tasks.setdefault(SCORES[score].task, f"the score {score}")
    for learner in learners:
        is_ours = isinstance(learner, str) and "." not in learner
        if not is_ours and (own := own_task(_made(learner, 0, TASKS[0]))):
            tasks.setdefault(own, name_of(learner))
    if len(tasks) > 1:
        raise ValueError(", but ".join(f"{what} is for {task}" for task, what in tasks.items()))
    for stream in () if tasks else streams:
        if not _is_path(stream) and getattr(make_stream(stream, 0), "task", None) == "regression":
            return "regression"
    return next(iter(tasks), TASKS[0])


def make_learner(learner: Any, seed: int, terms: Terms, stream: Any = None) -> Any:
    """Return an untrained learner with this seed, leaving `learner` as it is."""
    model = _made(learner, seed, terms.task)
    if isinstance(model, Model):
        return _with_stream_settings(model, terms, stream, isinstance(learner, str))
    if is_batch_learner(model) and not hasattr(model, "partial_fit"):
        return Refitted(model, every=terms.refit_every)
    return model


def _made(learner: Any, seed: int, task: str) -> Any:
    if isinstance(learner, str):
        learner = _imported(learner) if "." in learner else models.maker(learner, task)()
    if inspect.isclass(learner):
        learner = learner()
    elif callable(learner) and not hasattr(learner, "learn_one"):
        return learner(seed=seed)
    if isinstance(learner, Refitted):
        return replace(learner, estimator=_made(learner.estimator, seed, task))
    if isinstance(learner, Model):
        return type(learner)(**learner.parameters | {"seed": seed})
    if hasattr(learner, "_get_params"):  # River
        return learner.clone(_reseeded(learner._get_params(), seed))
    if hasattr(learner, "get_params"):
        from sklearn.base import clone

        seeds = {key: seed for key in learner.get_params() if key.split("__")[-1] in _SEEDS}
        return clone(learner).set_params(**seeds)
    return deepcopy(learner)


def _with_stream_settings(model: Any, terms: Terms, stream: Any, by_name: bool) -> Any:
    """Pass the time-out and the stream's id columns to a model that was given by name."""
    given = {name: terms.options.get(name) for name in ("timeout", "default_label")}
    given["categorical"] = getattr(stream, "categorical", None) or None
    changes = {
        name: value
        for name, value in given.items()
        if value is not None and name in model.parameters
    }
    return type(model)(**model.parameters | changes) if by_name and changes else model


def _is_path(stream: Any) -> bool:
    return isinstance(stream, os.PathLike) or (
        isinstance(stream, str) and stream not in BUILT_IN and os.path.isfile(stream)
    )


def make_stream(stream: Any, seed: int, task: str = TASKS[0]) -> Any:
    """Return the stream for this seed. Only a name or a function changes with it."""
    if _is_path(stream):
        return read(stream, task=task)
    if isinstance(stream, str):
        stream = BUILT_IN[_checks.choice("if it is no file, a stream's name", stream, BUILT_IN)]
    if isinstance(stream, Iterator):
        raise TypeError("an iterator can be read only once: give a list, or a function of seed")
    return stream(seed=seed) if callable(stream) else stream


def describe_learner(learner: Any, terms: Terms) -> str:
    """Describe the model that the first seed gets, once it has passed an evaluation of no rows."""
    model = make_learner(learner, 0, terms)
    clocks: dict[str, Any] = {name: "" for name in ("time", "label_time") if name in terms.options}
    evaluate(model, [], task=terms.task, **terms.options | clocks)
    # scikit-learn cuts its own repr short.
    inner = model.estimator if isinstance(model, Refitted) else model
    parameters = f" {describe(inner.get_params())}" if hasattr(inner, "get_params") else ""
    return describe(model) + parameters


def describe_stream(stream: Any, terms: Terms) -> str:
    """Read the first seed's stream, and return its length and a hash of its rows and times."""
    hashed, rows = hashlib.sha256(), 0
    clocks = terms.options.get("time"), terms.options.get("label_time")
    for chunk in Source(make_stream(stream, 0, terms.task), *clocks).chunks():
        times = [each for each in (chunk.times, chunk.label_times) if each is not None]
        hashed.update(digest(*_arrays(chunk.table.readable()), chunk.y, *times).encode())
        rows += len(chunk.y)
    if not rows:
        raise ValueError("a stream has no rows")
    return f"{rows} rows [{hashed.hexdigest()[:16]}]"


def _arrays(rows: Any) -> list[Any]:
    return [rows if isinstance(rows, np.ndarray) else np.array(repr(rows))]


def check_unchanged(stream: Any, described: str, terms: Terms) -> None:
    """Refuse a file that does not hold, in this process, the rows that `describe_stream` saw."""
    made = make_stream(stream, 0, terms.task)
    if isinstance(made, FileStream) and describe_stream(made, terms) != described:
        raise ValueError(
            f"{made.name} has other rows for the worker in {os.getcwd()} than it had at the start:"
            " give its absolute path, and keep the same file there on every worker"
        )


def _imported(name: str) -> Any:
    if name.partition(".")[0] not in _LIBRARIES:
        raise ValueError(f"{name} is not a class of river or sklearn, nor of lightgbm or xgboost")
    try:
        found: Any = pkgutil.resolve_name(name)
    except AttributeError:
        found = None
    if not inspect.isclass(found):
        raise ValueError(f"there is no class {name}")
    # LightGBM would print a page for each fit, among the results on standard output.
    quiet: dict[str, Any] = {"verbose": -1} if name.startswith("lightgbm.") else {}
    return found(**quiet)


def _reseeded(parameters: Any, seed: int) -> Any:
    """Set every seed in River's nested parameters: those of pipelines and ensembles too."""
    if isinstance(parameters, dict):
        return {k: seed if k in _SEEDS else _reseeded(v, seed) for k, v in parameters.items()}
    if type(parameters) in (list, tuple):
        return type(parameters)(_reseeded(item, seed) for item in parameters)
    return parameters
