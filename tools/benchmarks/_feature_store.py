"""LightGBM with the history that a feature store would give it: exact, and free of leaks."""

from dataclasses import dataclass

import lightgbm
import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]
HOUR, DAY = 3600, 86_400


@dataclass
class Replay:
    """Rows in time order, with two classes. Times are in seconds."""

    frame: pd.DataFrame
    labels: NDArray[np.int64]
    seconds: Floats
    known_at: Floats  # when each label is known
    entities: list[str]
    timeout: float | None = None  # with one, only class 1 is reported, and silence means class 0

    @property
    def first_scored(self) -> int:
        """The first quarter is left out, and so is what comes before two time-outs have passed."""
        return max(len(self.labels) // 4, int(self.seconds.searchsorted(2 * (self.timeout or 0))))


class Events:
    """Sums over each key's events before a row. Ties go by the order of the rows."""

    def __init__(self, keys: NDArray[np.int64], places: NDArray[np.int64], seconds: Floats) -> None:
        """Event i becomes visible to the rows from number `places[i]` on."""
        self._base, self._seconds = keys * (len(keys) + 1), seconds
        self._order = np.argsort(self._base + places, kind="stable")
        self._sorted = (self._base + places)[self._order]
        self._first = self._sorted.searchsorted(self._base)
        self._end = self._sorted.searchsorted(self._base + np.arange(len(keys)), "right")

    def total(self, values: Floats | float = 1.0, within: float = np.inf) -> Floats:
        sums = np.append(0, np.broadcast_to(values, len(self._base))[self._order].cumsum())
        oldest = self._seconds.searchsorted(self._seconds - within)
        return sums[self._end] - sums[self._sorted.searchsorted(self._base + oldest)]

    def latest(self, values: Floats, back: int = 1) -> Floats:
        index = self._end - back
        return np.where(index >= self._first, values[self._order][np.maximum(index, 0)], np.nan)


def history(replay: Replay) -> pd.DataFrame:
    frame, now, labels = replay.frame, replay.seconds, replay.labels.astype(float)
    codes = {
        name: pd.factorize(frame[name], use_na_sentinel=False)[0]
        for name in frame.select_dtypes(exclude=["number", "datetime"])
    }
    numbers = frame.select_dtypes("number").fillna(0).astype(float)
    numbers = np.arcsinh(numbers.loc[:, numbers.nunique() > 2].iloc[:, :4])
    next_row = np.arange(1, len(now) + 1)
    heard = np.maximum(now.searchsorted(replay.known_at), next_row)
    table = {}
    for name in replay.entities:
        rows, outcomes = Events(codes[name], next_row, now), Events(codes[name], heard, now)
        count = rows.total()
        own = {"rate": count / (now + DAY), "gap": now - rows.latest(now)}
        own |= {f"rows {h}": rows.total(within=h * HOUR) for h in (0.25, 1, 6, 24, 168, 720)}
        own["surge"] = (own["rows 24"] + 1) / (own["rate"] * DAY + 1)
        for column, series in numbers.items():
            values = series.to_numpy()
            excess = np.where(count, values - rows.total(values) / np.maximum(count, 1), 0)
            spread = np.sqrt((rows.total(excess**2) + 2 * excess[:1000].var() + 1e-9) / (count + 2))
            own |= {f"{column} excess": excess, f"{column} z": excess / spread}
            own[f"{column} lately"] = rows.total(excess, DAY) / (own["rows 24"] + 1)
        for other in [column for column in codes if column != name]:
            pairs = Events(pd.factorize(codes[name] * len(now) + codes[other])[0], next_row, now)
            is_new = (pairs.total() == 0).astype(float)
            own[f"{other} share"] = pairs.total() / (count + 1)
            own[f"{other} settled"] = pairs.total() - pairs.total(within=DAY)
            own[f"{other} new"] = rows.total(is_new, DAY) + is_new
            own[f"{other} new share"] = rows.total(is_new, 7 * DAY) / (own["rows 168"] + 2)
        own |= {f"outcome {back}": outcomes.latest(labels, back) for back in (1, 2, 3)}
        for days in (1, 7, 30, np.inf):
            reports = outcomes.total(labels, days * DAY)
            own[f"reports {days}"] = reports
            own[f"outcomes {days}"] = reports / (outcomes.total(within=days * DAY) + 1)
        table |= {f"{name} {key}": values.astype(np.float32) for key, values in own.items()}
    return pd.DataFrame(table)


def lightgbm_with_history(replay: Replay, with_ids: bool) -> Floats:
    """Refit whenever the stream grows by a fifth, on the rows whose labels are all in by then.

    A rare class keeps all its rows, and a weighted fifth of the others. Without ids, it still gets
    the categories that have up to 100 values.
    """
    frame, labels, now = replay.frame, replay.labels, replay.seconds
    stamps = frame["time"].dt
    dense = [frame.select_dtypes("number"), history(replay), now % DAY, stamps.day_of_week]
    codes = [pd.factorize(frame[c])[0] for c in frame.select_dtypes(exclude=["number", "datetime"])]
    codes = [code for code in codes if with_ids or code.max() < 100]
    X = np.column_stack([*codes, *dense]).astype(np.float32)
    random = np.random.default_rng(0)
    weights = np.where((labels == 0) & (labels.mean() < 0.03), 5.0, 1.0)
    kept, held = random.random(len(X)) < 1 / weights, random.random(len(X)) < 0.1
    settings = {"objective": "binary", "num_threads": 1, "verbose": -1, "force_col_wise": True}
    settings |= {"num_leaves": 63 if with_ids else 15, "max_bin": 63, "feature_fraction": 0.5}
    settings |= {"lambda_l2": 10, "max_delta_step": 2}
    complete_at = now + replay.timeout if replay.timeout else replay.known_at
    given, start = np.zeros(len(X)), replay.first_scored
    while start < len(X):
        usable = kept & (complete_at <= now[start]) & (np.arange(len(X)) < start)
        fit, check = usable & ~held, usable & held
        train = lightgbm.Dataset(
            X[fit], labels[fit], weight=weights[fit], categorical_feature=list(range(len(codes)))
        )
        booster = lightgbm.train(
            settings,
            train,
            num_boost_round=300,
            valid_sets=[train.create_valid(X[check], labels[check], weight=weights[check])],
            callbacks=[lightgbm.early_stopping(15, verbose=False)],
        )
        served = slice(start, start + start // 5)
        given[served], start = booster.predict(X[served], num_threads=1), served.stop
    return given
