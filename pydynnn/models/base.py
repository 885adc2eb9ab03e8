"""What every model shares: parameters, batches, copying, saving and loading."""

import inspect
import json
import os
from collections.abc import Hashable, Iterable
from datetime import timedelta
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from pydynnn import _checks, _core, _format
from pydynnn._inputs import MAX_TARGET, as_labels, as_number, as_weights
from pydynnn._table import as_table
from pydynnn.models import _events, _saving
from pydynnn.models._monitoring import ClassifierMonitoring, Monitoring
from pydynnn.models._saving import from_bytes, load

__all__ = ["Classifier", "Model", "Regressor", "from_bytes", "load"]

MAX_WAITING = 1_000_000_000
_NEVER = 2**63 - 1

Names = Iterable[Hashable] | None
Duration = timedelta | np.timedelta64 | float | None


class Model(_core.SharedCalls, Monitoring):
    """The interface of every pydynnn model. Any method may be called from any thread.

    A row is a dict, a sequence or a 1-D array. It holds numbers, strs and time stamps and, if it
    has names, also lists of tags and nested dicts. None, NaN and an absent key mean missing. A call
    that raises has changed nothing.

    Besides its own parameters, every model takes these.

    Parameters
    ----------
    categorical : list of feature names, optional
        Features whose numbers are only ids, and never amounts. Ids are also found without it.
        In rows without names, give positions.
    timeout : timedelta or seconds, optional
        How long an observed row waits for its label, by the `time=` of the calls.
    default_label : label, optional
        What silence means: a row that hears nothing within `timeout` is learned with this label.
        Without it, such a row is dropped and counted.
    seed : int or None
        The same seed and rows give the same model. None draws a seed.
    max_waiting : int or None
        How many observed rows may await a label. By default, as many as fit in 256 MiB. Past the
        limit the model keeps a fair sample of them.
    expire_after : int or None
        A waiting row also expires once more than this many later rows have been seen.
    """

    _saved_as: ClassVar[str]
    _defaults: ClassVar[dict[str, Any]]  # of every parameter
    _parameters: dict[str, Any]
    _metadata: str = "{}"  # as JSON, so that no caller can change it
    _snapshot, _adopt = _core.snapshot, _core.adopt

    def __init_subclass__(cls, saved_as: str | None = None, **options: Any) -> None:
        """`saved_as` names the kind of model in files, and so can never change."""
        super().__init_subclass__(**options)
        if saved_as is not None:
            _, *parameters = inspect.signature(cls.__init__).parameters.values()
            cls._saved_as, cls._defaults = saved_as, {p.name: p.default for p in parameters}
            _saving.KINDS[saved_as] = cls

    def _start(self, learner: _core.Learner, arguments: dict[str, Any]) -> None:
        """End a constructor. `arguments` are its `locals()`, its own parameters as plain values."""
        arguments = arguments | _checked_shared(arguments)
        if arguments["default_label"] is not None:
            arguments["default_label"] = self._plain_default(arguments["default_label"])
        self._attach(
            learner,
            _saving.declared_categories(arguments),
            arguments["max_waiting"] or 0,
            _NEVER if arguments["expire_after"] is None else arguments["expire_after"],
            arguments["timeout"] or 0.0,
            arguments["default_label"],
        )
        self._parameters = {name: arguments[name] for name in self._defaults}
        self._tables()[0].entities = arguments.get("entities")

    @staticmethod
    def _plain_default(label: Any) -> Any:
        raise NotImplementedError

    @staticmethod
    def _parameters_to_json(parameters: dict[str, Any]) -> dict[str, Any]:
        """Override this where a parameter is an object. The constructor must take the result."""
        return parameters

    def partial_fit(self, X: Any, y: Any, *, sample_weight: Any = None) -> Self:
        """Learn rows in order, exactly as `learn_one` on each would.

        All of them are checked before the first is learned.

        Parameters
        ----------
        X : 2-D array, SciPy sparse matrix, pandas, Polars or Arrow frame, or sequence of rows
        y : sequence
            One label, or for a regressor one number, per row.
        sample_weight : sequence of float, optional

        Returns
        -------
        The model itself.
        """
        table = as_table(X)
        labels = as_labels(y, table.rows)
        weights = None if sample_weight is None else as_weights(sample_weight, len(labels))
        _core.plan_batch(self, table, labels)
        _core.BatchRun(self, table, labels, weights)
        return self

    def replay(
        self, events: Any, *, key: str, label: str, time: str | None = None
    ) -> _events.Answers:
        """Take a frame of rows and labels in its order, exactly as `observe` and `reveal` would.

        An event that those calls would refuse is skipped, and reported in the result.

        Parameters
        ----------
        events : pandas, Polars or Arrow frame
            An event whose label is null or NaN is a row. The other columns are its features,
            as in a dict.
        key, label, time : column names

        Returns
        -------
        named tuple
            The rows' ``positions`` among the events, their ``predictions``, their
            ``probabilities`` by ``classes``, and the ``errors`` by position.
        """
        return _events.replay(self, events, key, time, label)

    @property
    def feature_names_(self) -> tuple[Hashable, ...] | None:
        """The names of the features that have columns or fields, or None for rows without names."""
        encoder = self._tables()[0]
        return tuple(encoder.names) if encoder.layout in ("table", "dict") else None

    @property
    def feature_kinds_(self) -> dict[Hashable, str]:
        """How each feature is read: as a "number", "id", "category", "time" or "tags", or as two of
        those, such as "number and id". Features without names go by position."""
        return self._tables()[0].kinds()

    @property
    def parameters(self) -> dict[str, Any]:
        """The constructor's arguments."""
        return dict(self._parameters)

    @property
    def counters(self) -> dict[str, int]:
        """What became of the rows and labels.

        Rows were ``seen``, ``learned``, ``timed_out`` in silence, ``expired`` unlearned,
        ``replaced`` under a repeated key, ``discarded``, or ignored as ``duplicates``. Now some
        are ``waiting`` for a label, and some are ``held`` with one. Labels were ``unknown`` to
        every waiting row, were met ``early`` by a row that came after them, or ``corrected`` an
        earlier one.
        """
        return _core.counters(self)

    def clone(self) -> Self:
        """Give an untrained model with the same parameters."""
        twin = type(self).__new__(type(self))
        _saving.KINDS[self._saved_as].__init__(twin, **self._parameters)
        return twin

    @property
    def metadata(self) -> dict[str, Any]:
        """The metadata of the file that the model was loaded from; empty if there was none."""
        return json.loads(self._metadata)

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        metadata: dict[str, Any] | None = None,
        waiting: bool = True,
    ) -> None:
        """Write the model atomically. `pydynnn.load` reads it.

        Parameters
        ----------
        path : str or path
        metadata : dict, optional
            Up to 1 MB of JSON to keep in the same file, such as a queue's offset. By default, a
            loaded model's own `metadata` is kept.
        waiting : bool
            False leaves the waiting rows out, for a copy that only predicts.
        """
        _saving.save(path, *_saving.snapshot(self, metadata, _checks.flag("waiting", waiting)))

    def to_bytes(self, *, metadata: dict[str, Any] | None = None, waiting: bool = True) -> bytes:
        """Give what `save` would write, for a database or a broadcast. See `pydynnn.from_bytes`."""
        return _format.pack(*_saving.snapshot(self, metadata, _checks.flag("waiting", waiting)))

    def __reduce__(self) -> tuple[Any, ...]:
        own = ("_parameters", "_metadata")
        attributes = {name: value for name, value in vars(self).items() if name not in own}
        return _from_bytes, (self.to_bytes(), type(self)), attributes or None

    def __repr__(self) -> str:
        changed = (item for item in self._parameters.items() if item not in self._defaults.items())
        shown = (f"{name}={value!r}" for name, value in changed)
        return f"{type(self).__name__}({', '.join(shown)})"


class Classifier(_core.ClassifierCalls, Model, ClassifierMonitoring):
    """A model that predicts a label: an int, a str or a bool. See `Model` for the rest."""

    @staticmethod
    def _plain_default(label: Any) -> Any:
        return _core.Labels().extended([label]).values[0]

    def predict(self, X: Any) -> NDArray[Any]:
        """Give `predict_one` of every row, for any `X` that `partial_fit` takes.

        Nothing advances between the rows: each is judged as if it were the next in the stream, so
        inputs such as the distance from the recent mean all refer to the last row seen.
        """
        run = _core.BatchRun(self, as_table(X), predict=True)
        # The number of "no class" is -1, which picks the None at the end.
        labels = [*run.labels.values, None] if np.any(run.predictions < 0) else run.labels.values
        return _label_array(labels)[run.predictions]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Give one row of probabilities per row of `X`, in the order of `classes_`."""
        run = _core.BatchRun(self, as_table(X), predict=True, probabilities=True)
        return run.scores.take(run.labels.order, axis=1)

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels seen so far, sorted."""
        return _label_array(sorted(self._tables()[1].values))


class Regressor(_core.RegressorCalls, Model):
    """A model that predicts a number, with an interval. See `Model` for the rest."""

    @staticmethod
    def _plain_default(label: Any) -> Any:
        return _checks.real("default_label", label, -MAX_TARGET, MAX_TARGET)

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Give `predict_one` of every row, for any `X` that `partial_fit` takes.

        Nothing advances between the rows: each is answered from the targets known now.
        """
        return _core.BatchRun(self, as_table(X), predict=True).values

    def predict_interval(self, X: Any, coverage: float = 0.9) -> NDArray[np.float64]:
        """Give `predict_interval_one` of every row, as an array of (low, high)."""
        return _core.BatchRun(self, as_table(X), coverage=float(coverage)).bounds

    def predict_quantiles(self, X: Any, levels: Iterable[float]) -> NDArray[np.float64]:
        """Give `predict_quantiles_one` of every row, as an array with a column for each level."""
        return _core.BatchRun(self, as_table(X), levels=levels).quantiles


def _checked_shared(parameters: dict[str, Any]) -> dict[str, Any]:
    """Give the parameters that every model takes, as plain values."""
    seed, most, expire_after = (parameters[n] for n in ("seed", "max_waiting", "expire_after"))
    timeout, categorical = parameters["timeout"], parameters["categorical"]
    if isinstance(timeout, timedelta | np.timedelta64):
        timeout = as_number(timeout, "timeout")
    if timeout is None and parameters["default_label"] is not None:
        raise ValueError("default_label needs a timeout, which says when silence becomes a label")
    if isinstance(categorical, str | bytes) or not isinstance(categorical, Iterable | None):
        raise TypeError(f"categorical must be a list of feature names, not {categorical!r}")
    return {
        "categorical": None if categorical is None else _core.plain_names(categorical),
        "timeout": None if timeout is None else _checks.real("timeout", timeout, 1e-6, 1e10),
        "seed": None if seed is None else _checks.seed(seed),
        "max_waiting": None if most is None else _checks.whole("max_waiting", most, 1, MAX_WAITING),
        "expire_after": (
            None if expire_after is None else _checks.whole("expire_after", expire_after, 0, _NEVER)
        ),
    }


def _from_bytes(content: bytes, subclass: type[Model] | None = None) -> Model:
    """Pickles name this function, so it must stay where it is."""
    return _saving.decode(content, subclass)


def _label_array(labels: list[Any]) -> NDArray[Any]:
    """Use a native dtype only where that changes no label."""
    if labels and all(isinstance(label, int | float) and abs(label) < 2**63 for label in labels):
        return np.array(labels)
    return np.array(labels, dtype=object)
