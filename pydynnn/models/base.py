"""What every classifier shares: batches, parameters, copying, saving and loading."""

import os
from collections.abc import Hashable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from pydynnn import _checks, _core
from pydynnn._inputs import as_batch, as_labels, as_weights
from pydynnn.models import _saving
from pydynnn.models._saving import load

__all__ = ["Classifier", "load"]

MAX_WAITING = 10_000_000
_NEVER = 2**63 - 1


class Classifier(_core.Model):
    """The interface of every pydynnn classifier. Any method may be called from any thread.

    A row is a 1-D array, a sequence or a dict, of numbers and strs; None, NaN and an absent key
    mean missing. A label is an int, a str or a bool. A call that raises has changed nothing.

    Besides its own parameters, every classifier takes these.

    Parameters
    ----------
    seed : int or None
        The same seed and rows give the same model. None draws a seed.
    max_waiting : int
        How many observed rows may await a label. Past that, the oldest expires.
    expire_after : int or None
        A waiting row also expires once more than this many later rows have been seen.
    """

    _saved_as: ClassVar[str]
    _parameters: dict[str, Any]

    def __init_subclass__(cls, saved_as: str | None = None, **options: Any) -> None:
        """`saved_as` names the kind of model in files, and so can never change."""
        super().__init_subclass__(**options)
        if saved_as is not None:
            cls._saved_as = saved_as
            _saving.KINDS[saved_as] = cls

    def _start(self, learner: _core.Learner, parameters: dict[str, Any]) -> None:
        """End a constructor. `parameters` holds all of its arguments, as plain Python values."""
        seed, expire_after = parameters["seed"], parameters["expire_after"]
        max_waiting = _checks.whole("max_waiting", parameters["max_waiting"], 1, MAX_WAITING)
        if seed is not None:
            seed = _checks.seed(seed)
        if expire_after is not None:
            expire_after = _checks.whole("expire_after", expire_after, 0, _NEVER)
        self._attach(learner, max_waiting, _NEVER if expire_after is None else expire_after)
        self._parameters = parameters | {
            "seed": seed,
            "max_waiting": max_waiting,
            "expire_after": expire_after,
        }

    @staticmethod
    def _parameters_to_json(parameters: dict[str, Any]) -> dict[str, Any]:
        """Override this where a parameter is an object. The constructor must take the result."""
        return parameters

    def partial_fit(self, X: Any, y: Any, *, sample_weight: Any = None) -> Self:
        """Learn the rows of `X` in order, exactly as `learn_one` on each would.

        `X` is a 2-D array, a pandas or Polars frame, or a sequence of rows. All of it is checked
        before the first row is learned.
        """
        batch = as_batch(X)
        labels = as_labels(y, len(batch.rows))
        weights = None if sample_weight is None else as_weights(sample_weight, len(labels))
        _core.plan_batch(self, batch, labels)
        _core.BatchRun(self, batch, labels, weights)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Give `predict_one` of every row.

        Nothing advances between the rows: each is judged as if it were the next in the stream, so
        inputs such as the distance from the recent mean all refer to the last row seen.
        """
        run = _core.BatchRun(self, as_batch(X), predict=True)
        labels = run.labels.values
        # The number of "no class" is -1, which picks the None at the end.
        return _label_array([*labels, None] if np.any(run.predictions < 0) else labels)[
            run.predictions
        ]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Give one row of probabilities per row of `X`, in the order of `classes_`."""
        run = _core.BatchRun(self, as_batch(X), predict=True, probabilities=True)
        return run.scores.take(run.labels.order, axis=1)

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels seen so far, sorted."""
        return _label_array(sorted(self._tables()[1].values))

    @property
    def feature_names_(self) -> tuple[Hashable, ...] | None:
        """The names of the features seen so far, or None if rows came without names."""
        encoder = self._tables()[0]
        return None if encoder.layout in (None, "array") else tuple(encoder.names)

    @property
    def parameters(self) -> dict[str, Any]:
        """The constructor's arguments."""
        return dict(self._parameters)

    @property
    def counters(self) -> dict[str, int]:
        """Counts of rows: ``seen``, ``learned``, ``waiting`` now, ``expired`` unlabelled,
        ``replaced`` under a repeated key, and reveals of an ``unknown`` key."""
        return self._counters()

    def clone(self) -> Self:
        """Give an untrained model with the same parameters."""
        twin = type(self).__new__(type(self))
        _saving.KINDS[self._saved_as].__init__(twin, **self._parameters)
        return twin

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole state, waiting rows included, atomically. `pydynnn.load` reads it."""
        _saving.save(path, *_saving.snapshot(self))

    def _to_bytes(self) -> bytes:
        return _saving.to_bytes(*_saving.snapshot(self))

    def __reduce__(self) -> tuple[Any, ...]:
        attributes = {name: value for name, value in vars(self).items() if name != "_parameters"}
        return _from_bytes, (self._to_bytes(), type(self)), attributes or None

    def __repr__(self) -> str:
        defaults = _saving.KINDS[self._saved_as].__init__.__kwdefaults__ or {}
        shown = (
            f"{name}={value!r}"
            for name, value in self._parameters.items()
            if name not in defaults or defaults[name] != value
        )
        return f"{type(self).__name__}({', '.join(shown)})"


def _from_bytes(content: bytes, subclass: type[Classifier] | None = None) -> Classifier:
    """Pickles name this function, so it must stay where it is."""
    return _saving.from_bytes(content, subclass)


def _label_array(labels: list[Any]) -> NDArray[Any]:
    """Use a native dtype only where that changes no label."""
    if labels and all(isinstance(label, int | float) and abs(label) < 2**63 for label in labels):
        return np.array(labels)
    return np.array(labels, dtype=object)
