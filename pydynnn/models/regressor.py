"""The default regressor."""

from typing import ClassVar

from pydynnn import _checks, _core, _history
from pydynnn.models.base import Duration, Names, Regressor

__all__ = ["StreamRegressor"]


class StreamRegressor(Regressor, saved_as="stream_regressor"):
    """Boosted trees, networks and linear models under one combiner, with prediction intervals.

    It needs no tuning, scaling or schema. Where the stream is a series, it uses the latest known
    targets by itself. Every call does bounded work.

    Parameters
    ----------
    entities : list of feature names, optional
        Up to six columns of ids whose own past matters, such as a card and a merchant. By default
        the model finds them, and drops those that do not help. ``[]`` turns history off.
    max_bytes : int, optional
        The most memory that the model may take, waiting rows aside.
    categorical, timeout, default_label, seed, max_waiting, expire_after
        See `Model`. Here `default_label` is a number.

    Examples
    --------
    >>> model = StreamRegressor()
    >>> import random
    >>> draw = random.Random(0)
    >>> for _ in range(2000):
    ...     rooms = draw.randint(1, 6)
    ...     model.learn_one({"rooms": rooms}, 300 * rooms + draw.gauss(0, 10))
    >>> round(model.predict_one({"rooms": 3}), -2)
    900.0
    >>> low, high = model.predict_interval_one({"rooms": 3}, coverage=0.9)
    >>> 850 < low < high < 950
    True
    """

    # Names from `_core.POOL_PARTS`. The ablation benchmark and the tests override it.
    _without: ClassVar[tuple[str, ...]] = ()

    history_ = property(_history.summary)

    def __init__(
        self,
        *,
        entities: Names = None,
        max_bytes: int | None = None,
        categorical: Names = None,
        timeout: Duration = None,
        default_label: float | None = None,
        seed: int | None = 0,
        max_waiting: int | None = None,
        expire_after: int | None = None,
    ) -> None:
        if max_bytes is not None:
            max_bytes = _checks.whole("max_bytes", max_bytes, 1, 2**53)
        entities = _history.checked(entities)
        learner = _core.pool_learner(
            regress=True,
            seed=_checks.seed(seed),
            balanced=False,
            latest_labels=False,
            without=self._without,
            entities=entities,
            max_bytes=max_bytes,
        )
        self._start(
            learner,
            {
                "entities": entities,
                "max_bytes": max_bytes,
                "categorical": categorical,
                "timeout": timeout,
                "default_label": default_label,
                "seed": seed,
                "max_waiting": max_waiting,
                "expire_after": expire_after,
            },
        )
