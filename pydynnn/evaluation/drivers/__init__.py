"""Which task a model serves, and which driver can feed it."""

import sys
from typing import Any

from pydynnn import _checks, _core
from pydynnn._rows import Stream
from pydynnn.evaluation.drivers.base import Driver
from pydynnn.evaluation.drivers.incremental import RiverStyle, SklearnStyle
from pydynnn.evaluation.drivers.native import Native
from pydynnn.evaluation.drivers.refitted import Refitted, Refitting, is_batch_learner
from pydynnn.models import Classifier
from pydynnn.streams._options import TASKS


def driver_of(model: Any) -> type[Driver]:
    if isinstance(model, type):
        raise TypeError(f"pass a model such as {model.__name__}(), not its class")
    if isinstance(model, _core.Model | Refitted):
        return Refitting if isinstance(model, Refitted) else Native
    if hasattr(model, "predict_one") and hasattr(model, "learn_one"):
        return RiverStyle
    if hasattr(model, "predict") and hasattr(model, "partial_fit"):
        return SklearnStyle
    hint = "; pydynnn.study.Refitted(model) refits it on a schedule" * is_batch_learner(model)
    raise TypeError(
        f"a {type(model).__name__} cannot learn from a stream: "
        f"it has neither predict_one and learn_one nor predict and partial_fit{hint}"
    )


def task_of(model: Any, given: str | None = None, stream: object = None) -> str:
    """Give the model's task. One of no known library takes the given one, or the stream's."""
    own = own_task(model)
    if given is not None and own not in (None, _checks.choice("task", given, TASKS)):
        raise ValueError(f"the task is {given}, but a {type(model).__name__} is for {own}")
    of_stream = getattr(stream, "task", None) if isinstance(stream, Stream) else None
    return own or given or of_stream or TASKS[0]


def own_task(model: Any) -> str | None:
    """Give the task that the model's library says it is for, or None if none does."""
    if isinstance(model, Refitted):
        model = model.estimator
    if isinstance(model, _core.Model):
        return "classification" if isinstance(model, Classifier) else "regression"
    # A library that was never imported cannot have made the model.
    if (river := sys.modules.get("river.base")) and isinstance(model, river.Estimator):
        if isinstance(steps := getattr(model, "steps", None), dict) and steps:
            # In older Rivers, a pipeline is of no kind itself.
            return own_task(next(reversed(steps.values())))
        kinds = isinstance(model, river.Classifier), isinstance(model, river.Regressor)
    elif (sklearn := sys.modules.get("sklearn.base")) and isinstance(model, sklearn.BaseEstimator):
        kinds = sklearn.is_classifier(model), sklearn.is_regressor(model)
    else:
        return None
    return TASKS[kinds.index(True)] if sum(kinds) == 1 else None
