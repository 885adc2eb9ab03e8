"""The default classifier."""

from typing import Any, ClassVar

from pydynnn import _checks, _core, _history
from pydynnn._rows import Label
from pydynnn.models.base import Classifier, Duration, Names

__all__ = ["StreamClassifier"]


class StreamClassifier(Classifier, saved_as="stream"):
    """A pool of online learners for numbers, ids, text and times, under one learned combiner.

    Small networks and nearest neighbours read the numbers, and sparse models read the
    rest. It needs no tuning, scaling or schema. Every call does bounded work, and memory has a cap
    however many ids and words come.

    Parameters
    ----------
    balanced : bool
        Predict as if all classes were equally common, which finds more rows of a rare class at
        the price of false alarms. The probabilities then hold for that balanced stream.
    latest_labels : bool
        Also use the two labels learned last as inputs, for streams whose labels come in streaks.
    entities : list of feature names, optional
        Up to six columns of ids whose own past matters, such as a card and a merchant. By default
        the model finds them, and drops those that do not help. ``[]`` turns history off.
    max_bytes : int, optional
        The most memory that the model may take, waiting rows aside. It then remembers fewer rows
        and tokens. A budget too small for the rows is refused with the least that would do.
    categorical, timeout, default_label, seed, max_waiting, expire_after
        See `Model`.

    Examples
    --------
    >>> model = StreamClassifier()
    >>> for price in [3, 9, 2, 8] * 10:
    ...     model.learn_one({"price": price}, "dear" if price > 5 else "cheap")
    >>> model.predict_one({"price": 10})
    'dear'
    """

    # Names from `_core.POOL_PARTS`. The ablation benchmark and the tests override it.
    _without: ClassVar[tuple[str, ...]] = ()

    history_ = property(_history.summary)

    def __init__(
        self,
        *,
        balanced: bool = False,
        latest_labels: bool = False,
        entities: Names = None,
        max_bytes: int | None = None,
        categorical: Names = None,
        timeout: Duration = None,
        default_label: Label | None = None,
        seed: int | None = 0,
        max_waiting: int | None = None,
        expire_after: int | None = None,
    ) -> None:
        if max_bytes is not None:
            max_bytes = _checks.whole("max_bytes", max_bytes, 1, 2**53)
        options: dict[str, Any] = {
            "balanced": _checks.flag("balanced", balanced),
            "latest_labels": _checks.flag("latest_labels", latest_labels),
            "entities": _history.checked(entities),
            "max_bytes": max_bytes,
        }
        learner = _core.pool_learner(seed=_checks.seed(seed), without=self._without, **options)
        self._start(learner, locals() | options)
