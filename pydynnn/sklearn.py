"""The models as scikit-learn estimators, for its pipelines and model selection."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils.multiclass import check_classification_targets, unique_labels
    from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data
except ImportError as error:
    raise ImportError(
        "pydynnn.sklearn needs scikit-learn 1.6 or later, which the extra 'sklearn' installs"
    ) from error

from pydynnn import models
from pydynnn._adapting import Adapter, refuse_changes

__all__ = [
    "DiverseEnsemble",
    "NetworkClassifier",
    "NetworkRegressor",
    "StreamClassifier",
    "StreamRegressor",
]


class _Estimator(Adapter, BaseEstimator):
    model_: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _fit(self, X: Any, y: NDArray[Any], weights: Any) -> None:
        """Start afresh. A network trains on all rows at once, and the others make one pass."""
        if weights is not None and len(y) and not np.asarray(weights).any():
            raise ValueError("fit needs at least one row with a weight above zero")
        before = dict(vars(self))
        try:
            rows = self._rows(X, reset=True)
            model: Any = self._model_for(rows)
            getattr(model, "fit", model.partial_fit)(rows, y, sample_weight=weights)
        except BaseException:
            self.__dict__ = before  # checking X has already replaced the feature names
            raise
        self.model_ = model

    def _partial_fit(self, X: Any, y: NDArray[Any], weights: Any) -> None:
        is_first = not self.__sklearn_is_fitted__()
        rows = self._rows(X, reset=is_first)
        model = self._model_for(rows) if is_first else self.model_
        given = ((getattr(self, name), value) for name, value in model.parameters.items())
        if any(isinstance(own, Iterable) or own != value for own, value in given):
            refuse_changes(model, self._model_for(rows), "call fit to start afresh, or set it back")
        self.model_ = model.partial_fit(rows, y, sample_weight=weights)

    def _model_for(self, X: Any) -> models.Model:
        """Make a model whose options name columns of `X`, as which a position serves too."""
        model = self._new_model()
        options = [key for key in ("categorical", "entities") if model.parameters.get(key)]
        if not options:
            return model
        frame_names = getattr(X, "column_names", getattr(X, "columns", None))
        names = list(getattr(self, "feature_names_in_", ())) or list(
            range(X.shape[1]) if frame_names is None else frame_names
        )
        changes = {}
        for option in options:
            for name in (wanted := model.parameters[option]):
                if name not in names and name not in range(len(names)):
                    raise ValueError(
                        f"{option} names {name!r}, but X has no such column. If an earlier step "
                        'drops the names, give a position, or call set_output(transform="pandas")'
                    )
            changes[option] = [name if name in names else names[name] for name in wanted]
        return self._new_model(**changes)

    def _rows(self, X: Any, reset: bool) -> Any:
        """Check `X` by scikit-learn's rules, but leave text and missing values to the model."""
        return validate_data(
            self,
            X,
            reset=reset,
            skip_check_array=hasattr(X, "columns"),
            # Left to NumPy, a list that mixes numbers and text would become all text.
            dtype=object if isinstance(X, list | tuple) else None,
            accept_sparse="csr",
            ensure_all_finite=False,
        )


class _Classifier(ClassifierMixin, _Estimator):
    classes_: NDArray[Any]

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Start afresh, and learn `X`. Only the ratios of the weights matter."""
        y = self._labels(y)
        self._fit(X, y, sample_weight)
        self.classes_ = np.unique(y)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn more rows, in order. `classes` is optional, and new ones may come at any time."""
        y = self._labels(y)
        known = [self.classes_] if self.__sklearn_is_fitted__() else []
        every_class = unique_labels(y, *known, *([] if classes is None else [classes]))
        self._partial_fit(X, y, sample_weight)
        self.classes_ = every_class
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Give each row's probabilities, in the order of `classes_`."""
        check_is_fitted(self)
        scores = self.model_.predict_proba(self._rows(X, reset=False))
        # `classes_` can hold classes that were announced but have not come yet.
        padded = np.zeros((len(scores), len(self.classes_)))
        padded[:, np.searchsorted(self.classes_, self.model_.classes_)] = scores
        return padded

    def predict(self, X: Any) -> NDArray[Any]:
        """Give each row's most likely class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _labels(self, y: Any) -> NDArray[Any]:
        labels: NDArray[Any] = column_or_1d(y, warn=True)
        check_classification_targets(labels)
        return labels


class _Regressor(RegressorMixin, _Estimator):
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Start afresh, and learn `X`. Only the ratios of the weights matter."""
        self._fit(X, column_or_1d(y, warn=True), sample_weight)
        return self

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn more rows, in order."""
        self._partial_fit(X, column_or_1d(y, warn=True), sample_weight)
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Give each row's predicted target."""
        check_is_fitted(self)
        return self.model_.predict(self._rows(X, reset=False))

    def predict_interval(self, X: Any, coverage: float = 0.9) -> NDArray[np.float64]:
        """Give each row's interval, as an array of (low, high)."""
        check_is_fitted(self)
        return self.model_.predict_interval(self._rows(X, reset=False), coverage)


class StreamClassifier(_Classifier, native=models.StreamClassifier):
    """`pydynnn.StreamClassifier` for scikit-learn, with the same parameters.

    `fit` makes one pass, in order. `model_` is the native classifier.
    """


class NetworkClassifier(_Classifier, native=models.NetworkClassifier):
    """`pydynnn.NetworkClassifier` for scikit-learn, with the same parameters.

    `fit` trains on all rows at once, as the native `fit` does. `model_` is the native classifier.
    """


class DiverseEnsemble(_Classifier, native=models.DiverseEnsemble):
    """`pydynnn.DiverseEnsemble` for scikit-learn, with the same parameters.

    `fit` makes one pass, in order. `model_` is the native classifier.
    """


class StreamRegressor(_Regressor, native=models.StreamRegressor):
    """`pydynnn.StreamRegressor` for scikit-learn, with the same parameters.

    `fit` makes one pass, in order. `model_` is the native regressor.
    """


class NetworkRegressor(_Regressor, native=models.NetworkRegressor):
    """`pydynnn.NetworkRegressor` for scikit-learn, with the same parameters.

    `fit` trains on all rows at once, as the native `fit` does. `model_` is the native regressor.
    """
