"""The online baseline for diverse ensembles."""

from collections.abc import Mapping
from typing import Any

from pydynnn import _checks, _core
from pydynnn._rows import Label
from pydynnn.drift import Detector
from pydynnn.models.base import Classifier, Duration, Names

__all__ = ["DDD"]


class DDD(Classifier, saved_as="ddd"):
    """Diversity for dealing with drifts (Minku and Yao, 2012), over online-bagged networks.

    A low-diversity bag of 16 networks predicts, while a high-diversity bag trains beside it. After
    a drift both vote beside a fresh bag, weighted by accuracy, until one has proved itself.

    Parameters
    ----------
    high_diversity_lambda : float
        How often a member of the high-diversity bag trains on a row, on average. For the
        low-diversity bag that is 1. A row's weight multiplies both, up to 8 times in all.
    old_weight : float
        Multiplies the vote of the old low-diversity bag. More resists false alarms better.
    detector : str or pydynnn.drift.Detector
        Watches the errors: "eddm", "ddm", "adwin", or a detector whose settings are copied.
    seed, max_waiting, expire_after
        As for every `Classifier`.

    Examples
    --------
    >>> model = DDD()
    >>> for x in range(200):
    ...     model.learn_one([x % 10], "high" if x % 10 > 4 else "low")
    >>> model.predict_one([8])
    'high'
    """

    def __init__(
        self,
        *,
        high_diversity_lambda: float = 0.1,
        old_weight: float = 1.0,
        detector: str | Mapping[str, Any] | Detector = "eddm",
        categorical: Names = None,
        timeout: Duration = None,
        default_label: Label | None = None,
        seed: int | None = 0,
        max_waiting: int | None = None,
        expire_after: int | None = None,
    ) -> None:
        rate = _checks.real("high_diversity_lambda", high_diversity_lambda, 0, 1, above=True)
        old_weight = _checks.real("old_weight", old_weight, 0, 1e6)
        watcher = Detector._of(detector)
        learner = _core.ddd_learner(rate, old_weight, watcher, _checks.seed(seed))
        plain = {"high_diversity_lambda": rate, "detector": watcher._as_parameter(detector)}
        self._start(learner, locals() | plain)
