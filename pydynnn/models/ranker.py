"""Choosing among candidates, and learning from clicks."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn, Self

import numpy as np

from pydynnn import _checks, _core
from pydynnn.models.base import Duration, Model, Names

# A visit's context, its candidates, what was shown from the top down, and the indices clicked.
LoggedVisit = tuple[Any, Any, Sequence[Any], Collection[int]]


class Estimate(NamedTuple):
    """What `StreamRanker.estimate` gives: clicks per visit, and the ends of an interval.

    `effective_visits` is the size of a direct trial of the ranker that would be as informative.
    """

    value: float
    low: float
    high: float
    effective_visits: float


class StreamRanker(_core.RankerCalls, Model, saved_as="ranker"):
    """Chooses which candidates to show, and learns from their clicks: a contextual bandit.

    It learns how every feature of the context goes with every feature of a candidate, and what
    each position is worth. It explores where it is unsure, and needs no tuning.

    Parameters
    ----------
    timeout : timedelta or seconds
        How long a shown item waits for its click. After that it counts as not clicked.
    max_bytes : int, optional
        The most memory that the model may take, waiting rows aside.
    categorical, seed, max_waiting, expire_after
        See `Model`. Each shown item is one row.

    Examples
    --------
    >>> ranker, offers = StreamRanker(timeout=10), ["tea", "ice cream"]
    >>> for visit in range(1000):
    ...     day = visit % 2
    ...     (shown,) = ranker.rank({"sky": ["grey", "blue"][day]}, offers, key=visit, time=visit)
    ...     if shown.index == day:
    ...         found = ranker.reveal(visit, shown.index, time=visit)
    >>> offers[ranker.rank({"sky": "blue"}, offers, key="next", time=1000)[0].index]
    'ice cream'
    """

    def __init__(
        self,
        *,
        timeout: Duration = 1800.0,
        max_bytes: int | None = None,
        categorical: Names = None,
        seed: int | None = 0,
        max_waiting: int | None = None,
        expire_after: int | None = None,
    ) -> None:
        if timeout is None:
            raise ValueError("a ranker needs a timeout, which says when silence means no click")
        if max_bytes is not None:
            max_bytes = _checks.whole("max_bytes", max_bytes, 300_000, 2**53)
        if isinstance(categorical, Iterable) and not isinstance(categorical, str | bytes):
            names = (name for given in _core.plain_names(categorical) for name in _sides(given))
            categorical = list(dict.fromkeys(names))
        learner = _core.ranker_learner(_checks.seed(seed), max_bytes or 0)
        self._start(learner, locals() | {"default_label": False})

    def warm_up(self, log: Iterable[LoggedVisit]) -> Self:
        """Learn from past visits, all of which are checked first, and give the ranker back.

        Parameters
        ----------
        log : iterable of (context, candidates, shown, clicked)
            In order of time. `shown` lists the indices that were shown from the top down, or is as
            in `estimate`. `clicked` holds the indices that were clicked.
        """
        rows, labels = [], []
        for context, candidates, shown, clicked in log:
            indices = [item[0] if isinstance(item, Sequence) else item for item in shown]
            rows += self._replay(context, candidates, indices, scored=False)
            labels += _clicks(indices, clicked)
        return Model.partial_fit(self, rows, labels) if rows else self

    def estimate(self, log: Iterable[LoggedVisit], coverage: float = 0.95) -> Estimate:
        """Estimate the clicks per visit that the ranker, as it stands, would have earned on a log.

        This is self-normalised inverse propensity scoring, one position at a time. It changes
        nothing. Use visits that the ranker has not learned from, or the estimate is too high.

        Parameters
        ----------
        log : iterable of (context, candidates, shown, clicked)
            `shown` is what `rank` returned, or else (index, probability) for each position.
            `clicked` holds the indices that were clicked.
        coverage : float
            The share of such intervals that should hold the true value.
        """
        from statistics import NormalDist  # slow to import, and a service does not need it

        quantile = NormalDist().inv_cdf(0.5 + _checks.real("coverage", coverage, 0.01, 0.9999) / 2)
        items, visits = [], 0
        for context, candidates, shown, clicked in log:
            if not all(isinstance(item, Sequence) and len(item) > 1 for item in shown):
                raise TypeError("an estimate needs (index, probability) for each shown item")
            indices = [item[0] for item in shown]
            ours = self._replay(context, candidates, indices, scored=True)
            clicks = _clicks(indices, clicked)
            for position, item in enumerate(shown):
                theirs = _checks.real("a logged probability", item[-1], 1e-12, 1.0)
                items.append((visits, position, ours[position] / theirs, clicks[position]))
            visits += 1
        if not items:
            raise ValueError("the log shows no item")
        return _self_normalised(np.array(items), visits, quantile)

    def forget(self, feature: Hashable, value: Any) -> int:
        """Erase one value of a feature, in the context and in candidates. See `Model.forget`."""
        counts = []
        for name in _sides(feature):
            with suppress(ValueError):  # this side has no such feature
                counts.append(Model.forget(self, name, value))
        if not counts:
            raise ValueError(f"the model has no feature {feature!r}")
        return sum(counts)

    def _refuse_rows(self, *arguments: Any, **options: Any) -> NoReturn:
        """Not for a ranker, which takes visits: see `rank`, `reveal` and `warm_up`."""
        raise TypeError("a ranker takes visits, not rows: use rank and reveal, or warm_up")

    learn_one = partial_fit = explain_one = _refuse_rows
    _plain_default = staticmethod(lambda label: label)


def _sides(name: Hashable) -> list[Hashable]:
    """Give the names that a feature has in a candidate and in the context."""
    return [name] if str(name).startswith("context.") else [name, f"context.{name}"]


def _clicks(indices: list[int], clicked: Collection[int]) -> list[bool]:
    if not isinstance(clicked, Collection) or any(isinstance(i, bool | np.bool_) for i in clicked):
        raise TypeError(f"clicked must list the indices that were clicked, not {clicked!r}")
    if stray := set(clicked).difference(indices):
        raise ValueError(f"the index {stray.pop()!r} was clicked, but not shown")
    return [index in clicked for index in indices]


def _self_normalised(items: np.ndarray, visits: int, quantile: float) -> Estimate:
    """Sum the positions' weighted click rates. An item is (visit, position, weight, click)."""
    visit, position = items[:, :2].T.astype(int)
    weight, click = items[:, 2:].T
    total, filled = np.bincount(position, weight), np.bincount(position) / visits
    rate = np.bincount(position, weight * click) / total
    effective = total**2 / np.bincount(position, weight**2)
    # The delta method: each visit's first-order effect on the sum. To that, the interval adds what
    # Wilson's does, which keeps it honest where few visits carry the weight.
    effects = (filled / total)[position] * weight * (click - rate[position])
    shrink = effective / (effective + quantile**2)
    centre = filled @ (shrink * rate + (1 - shrink) / 2)
    variance = np.sum(np.bincount(visit, shrink[position] * effects) ** 2)
    margin = np.sqrt(quantile**2 * variance + (filled @ (1 - shrink) / 2) ** 2)
    low, high = np.clip([centre - margin, centre + margin], 0, filled.sum()).tolist()
    return Estimate(float(filled @ rate), low, high, float(effective.min()))
