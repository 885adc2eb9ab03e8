"""The default regressor."""

from datetime import timedelta
from typing import ClassVar

import numpy as np

from pydynnn import _checks, _core, _history
from pydynnn._inputs import as_number
from pydynnn.models.base import Duration, Names, Regressor

__all__ = ["StreamRegressor"]


class StreamRegressor(Regressor, saved_as="stream_regressor"):
    """Boosted trees, networks and linear models under one combiner, with prediction intervals.

    It needs no tuning, scaling or schema. Where the rows have time stamps and form one or many
    series, it finds those, and forecasts each as far ahead as a row's time lies.
    Every call does bounded work.

    Parameters
    ----------
    entities : list of feature names, optional
        Up to six columns of ids whose own past matters, such as a card and a merchant. By default
        the model finds them, and drops those that do not help. ``[]`` turns history off.
        Together they also name a row's series.
    horizon : timedelta or seconds, optional
        How far beyond a series' latest target it will be asked. By default it prepares for 24 steps
        of under a day or 12 longer ones, and less well for six times as many.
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
    series_ = property(_core.series_status)

    def __init__(
        self,
        *,
        entities: Names = None,
        horizon: Duration = None,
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
        if isinstance(horizon, timedelta | np.timedelta64):
            horizon = as_number(horizon, "horizon")
        horizon = None if horizon is None else _checks.real("horizon", horizon, 1e-3, 1e10)
        learner = _core.pool_learner(
            regress=True,
            seed=_checks.seed(seed),
            without=self._without,
            entities=entities,
            horizon=horizon,
            max_bytes=max_bytes,
        )
        self._start(learner, locals())
