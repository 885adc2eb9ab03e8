"""The classifiers as River estimators, for its pipelines, metrics and model selection."""

from typing import Any

try:
    from river import base
except ImportError as error:
    raise ImportError("pydynnn.river needs River, which the extra 'river' installs") from error

from pydynnn import models
from pydynnn._adapting import Adapter

__all__ = ["DiverseEnsemble", "NetworkClassifier", "StreamClassifier"]


class _Classifier(Adapter, base.Classifier):
    model: models.Classifier

    def _after_init(self) -> None:
        self.model = self._new_model()

    @property
    def _multiclass(self) -> bool:
        return True

    def learn_one(self, x: dict[Any, Any], y: Any, w: float = 1.0) -> None:
        """Learn a row, with the weight `w`."""
        self.model.learn_one(x, y, weight=w)

    def predict_one(self, x: dict[Any, Any], **kwargs: Any) -> Any:
        """Give the most likely label, or None before any was seen."""
        return self.model.predict_one(x)

    def predict_proba_one(self, x: dict[Any, Any], **kwargs: Any) -> dict[Any, float]:
        """Give the probability of each label seen so far."""
        return self.model.predict_proba_one(x)


class StreamClassifier(_Classifier, native=models.StreamClassifier):
    """`pydynnn.StreamClassifier` for River, with its parameters. `model` is the native one."""


class NetworkClassifier(_Classifier, native=models.NetworkClassifier):
    """`pydynnn.NetworkClassifier` for River, with its parameters. `model` is the native one."""


class DiverseEnsemble(_Classifier, native=models.DiverseEnsemble):
    """`pydynnn.DiverseEnsemble` for River, with its parameters. `model` is the native one."""
