"""The models as River estimators, for its pipelines, metrics and model selection."""

from copy import deepcopy
from importlib import import_module
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

try:
    from river import base
except ImportError as error:
    raise ImportError("pydynnn.river needs River, which the extra 'river' installs") from error

from pydynnn import models
from pydynnn._adapting import Adapter, refuse_changes

__all__ = [
    "DiverseEnsemble",
    "NetworkClassifier",
    "NetworkRegressor",
    "StreamClassifier",
    "StreamRegressor",
]


class _Estimator(Adapter, base.Estimator):
    model: Any

    def _after_init(self) -> None:
        vars(self)["model"] = self._new_model()

    def __setattr__(self, name: str, value: Any) -> None:
        """Keep the parameters that River reports equal to those of the model."""
        if name in self._parameter_names:
            wanted = self._new_model(**{name: value})
            if self.model.counters["seen"] or self.model.counters["learned"]:
                refuse_changes(self.model, wanted, "use clone(new_params) to start afresh")
            else:
                vars(self)["model"] = wanted
        elif name == "model":
            if not isinstance(value, self._native):
                raise TypeError(f"model must be a pydynnn.{self._native.__name__}")
            vars(self).update(value.parameters)
        super().__setattr__(name, value)

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        """Give an untrained twin, or with `include_attributes` a copy of the trained model."""
        if not include_attributes:
            return super().clone(new_params)
        twin, wanted = deepcopy(self), super().clone(new_params)
        for name in new_params or ():
            setattr(twin, name, getattr(wanted, name))
        return twin

    def learn_one(self, x: dict[Any, Any], y: Any, w: float = 1.0) -> None:
        """Learn a row, with the weight `w`."""
        self.model.learn_one(x, y, weight=w)

    def predict_one(self, x: dict[Any, Any], **kwargs: Any) -> Any:
        """Give a number, or the most likely label, which is None before any was seen."""
        return self.model.predict_one(x)

    def learn_many(self, X: Any, y: Any, w: Any = 1.0) -> None:
        """Learn a frame's rows in order. `w` is one weight for all, or one for each."""
        weights = np.full(len(X), w) if np.ndim(w) == 0 else w
        self.model.partial_fit(_rows(X), y, sample_weight=weights)

    def predict_many(self, X: Any) -> Any:
        """Give each row's prediction, as a series."""
        return _series_like(X, self.model.predict(_rows(X)))


class _Classifier(_Estimator, base.MiniBatchClassifier):
    model: models.Classifier

    @property
    def _multiclass(self) -> bool:
        return True

    def predict_proba_one(self, x: dict[Any, Any], **kwargs: Any) -> dict[Any, float]:
        """Give the probability of each label seen so far."""
        return self.model.predict_proba_one(x)

    def predict_proba_many(self, X: Any) -> Any:
        """Give a frame of probabilities, with a column for each label seen so far."""
        return _frame_like(X, self.model.predict_proba(_rows(X)), self.model.classes_.tolist())


class _Regressor(_Estimator, base.MiniBatchRegressor):
    model: models.Regressor


def _rows(X: Any) -> Any:
    """Give a frame's rows as the model would take them from dicts, whose order means nothing."""
    if hasattr(X, "column_names"):  # Arrow
        return X.select(sorted(X.column_names))
    if all(isinstance(name, str) for name in X.columns):
        return X[sorted(X.columns)]
    return X.to_dict("records")  # or the names 0, 1, 2 ... would be taken for places in an array


def _series_like(X: Any, values: NDArray[Any]) -> Any:
    if hasattr(X, "iloc"):
        return import_module("pandas").Series(values, index=X.index)
    dataframe = import_module("river.utils.dataframe")  # a River that has it takes any frame
    return dataframe.to_native_series(values.tolist(), name=None, like=dataframe.into_frame(X))


def _frame_like(X: Any, values: NDArray[Any], columns: list[Any]) -> Any:
    if hasattr(X, "iloc"):
        return import_module("pandas").DataFrame(values, index=X.index, columns=columns)
    dataframe = import_module("river.utils.dataframe")
    named = dict(zip(columns, values.T, strict=True))
    return dataframe.to_native_frame(named, like=dataframe.into_frame(X))


class StreamClassifier(_Classifier, native=models.StreamClassifier):
    """`pydynnn.StreamClassifier` for River, with its parameters. `model` is the native one."""


class NetworkClassifier(_Classifier, native=models.NetworkClassifier):
    """`pydynnn.NetworkClassifier` for River, with its parameters. `model` is the native one."""


class DiverseEnsemble(_Classifier, native=models.DiverseEnsemble):
    """`pydynnn.DiverseEnsemble` for River, with its parameters. `model` is the native one."""


class StreamRegressor(_Regressor, native=models.StreamRegressor):
    """`pydynnn.StreamRegressor` for River, with its parameters. `model` is the native one."""


class NetworkRegressor(_Regressor, native=models.NetworkRegressor):
    """`pydynnn.NetworkRegressor` for River, with its parameters. `model` is the native one."""
