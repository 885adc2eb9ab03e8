"""Other libraries' predictions for the regression streams.

Each peer is given what `StreamRegressor` works out for itself: the hour, weekday and month, the
last known target and its recent mean.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from river import compose, forest, linear_model, optim, preprocessing
from vowpalwabbit import Workspace

from tools.benchmarks._peers import cached
from tools.benchmarks._regression_streams import WARMUP, Floats, Stream

RECENT_ROWS = 20


def last_known(stream: Stream) -> Floats:
    return np.asarray(pd.Series(stream.y).shift(stream.delay + 1, fill_value=0.0))


def _prepared(stream: Stream) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Give the numbers and the categories."""
    X, calendar = stream.X.drop(columns="time", errors="ignore"), {}
    if "time" in stream.X:
        time = stream.X["time"].dt
        calendar = {"hour": time.hour, "weekday": time.day_of_week, "month": time.month}
    recent = pd.Series(stream.y).ewm(alpha=1 / RECENT_ROWS).mean()
    numbers = X.select_dtypes("number").assign(
        **calendar, last=last_known(stream), recent=recent.shift(stream.delay + 1, fill_value=0.0)
    )
    categories = X.select_dtypes(exclude="number").fillna("none")
    return numbers.astype(np.float64), categories.assign(**calendar).astype(str).add_prefix("is_")


def refitted_lightgbm(stream: Stream) -> Floats:
    """Refit whenever the known rows grow by a tenth or by 2,000, stopping early on a tenth."""
    numbers, categories = _prepared(stream)
    categories = categories.drop(columns=["is_hour", "is_weekday", "is_month"], errors="ignore")
    X = np.column_stack([numbers, *(pd.factorize(categories[name])[0] for name in categories)])
    settings = {"objective": "l2", "learning_rate": 0.1, "num_threads": 1, "verbose": -1}
    predictions, random = np.zeros(len(X)), np.random.default_rng(0)
    known = WARMUP
    while known + stream.delay < len(X):
        held = random.random(known) < 0.1
        train = lightgbm.Dataset(
            X[:known][~held],
            stream.y[:known][~held],
            categorical_feature=list(range(numbers.shape[1], X.shape[1])),
        )
        booster = lightgbm.train(
            settings,
            train,
            num_boost_round=500,
            valid_sets=[train.create_valid(X[:known][held], stream.y[:known][held])],
            callbacks=[lightgbm.early_stopping(20, verbose=False)],
        )
        step = min(known // 10, 2000)
        served = slice(known + stream.delay, known + stream.delay + step)
        predictions[served] = booster.predict(X[served], num_threads=1)
        known += step
    return predictions


def _standardised(stream: Stream) -> tuple[pd.DataFrame, pd.DataFrame, Floats, float, float]:
    """Scale the numbers and the target by the rows that are not scored."""
    numbers, categories = _prepared(stream)
    first = numbers[:WARMUP]
    spreads = first.std().where(first.std() > 0, 1.0)
    centre, spread = stream.y[:WARMUP].mean(), stream.y[:WARMUP].std()
    scaled = ((numbers - first.mean()) / spreads).fillna(0.0)
    return scaled, categories, (stream.y - centre) / spread, centre, spread


def _test_then_train(
    predict: Callable[[int], float], learn: Callable[[int], object], stream: Stream
) -> Floats:
    predictions = np.zeros(len(stream.y))
    for row in range(len(predictions)):
        predictions[row] = predict(row)
        if row >= stream.delay:
            learn(row - stream.delay)
    return predictions


def vowpal_wabbit(stream: Stream, options: str) -> Floats:
    """Namespace `n` has the numbers, `d` their deciles and `c` the categories."""
    numbers, categories, z, centre, spread = _standardised(stream)
    deciles = {
        name: np.searchsorted(column[:WARMUP].quantile(np.arange(1, 10) / 10), column)
        for name, column in numbers.items()
    }
    lines = [
        "|n " + " ".join(f"{i}:{value:.5g}" for i, value in enumerate(values))
        + " |d " + " ".join(f"{i}={decile}" for i, decile in enumerate(bins))
        + " |c " + " ".join(f"{i}={text.replace(' ', '_')}" for i, text in enumerate(texts))
        for values, bins, texts in zip(
            numbers.to_numpy().tolist(),
            pd.DataFrame(deciles).to_numpy().tolist(),
            categories.to_numpy().tolist(),
            strict=True,
        )
    ]  # fmt: skip
    workspace = Workspace(f"--quiet -b 22 {options}")
    predictions = _test_then_train(
        lambda row: workspace.predict(lines[row]),
        lambda row: workspace.learn(f"{z[row]} {lines[row]}"),
        stream,
    )
    workspace.finish()
    return centre + spread * predictions


def _river(model: Any, rows: list[dict[str, float]], stream: Stream) -> Floats:
    *_, z, centre, spread = _standardised(stream)
    targets = z.tolist()
    predictions = _test_then_train(
        lambda row: model.predict_one(rows[row]),
        lambda row: model.learn_one(rows[row], targets[row]),
        stream,
    )
    return centre + spread * predictions


def river_forest(stream: Stream) -> Floats:
    """It takes numbers alone, so a category comes as its mean target so far."""
    numbers, categories, z, *_ = _standardised(stream)
    for name in categories:
        numbers[name] = _mean_so_far(categories[name], z, stream.delay)
    return _river(forest.AMFRegressor(seed=0), numbers.to_dict("records"), stream)


def _mean_so_far(categories: "pd.Series[str]", z: Floats, delay: int) -> Floats:
    codes = pd.factorize(categories)[0]
    sums, counts = np.zeros(codes.max() + 1), np.full(codes.max() + 1, 5.0)
    means = np.zeros(len(z))
    for row, code in enumerate(codes):
        means[row] = sums[code] / counts[code]
        if row >= delay:
            sums[codes[row - delay]] += z[row - delay]
            counts[codes[row - delay]] += 1
    return means


def river_linear(stream: Stream) -> Floats:
    numbers, categories, *_ = _standardised(stream)
    if "is_hour" in categories:
        categories["hour_of_week"] = categories["is_weekday"] + " " + categories["is_hour"]
    scaled = compose.Select(*numbers) | preprocessing.StandardScaler()
    model = (scaled + compose.Discard(*numbers)) | linear_model.LinearRegression(optim.AdaGrad(0.1))
    rows = [
        values | {f"{name}={text}": 1.0 for name, text in enumerate(texts)}
        for values, texts in zip(
            numbers.to_dict("records"), categories.to_numpy().tolist(), strict=True
        )
    ]
    return _river(model, rows, stream)


PEERS: dict[str, Callable[[Stream], Floats]] = {
    "The last known target": last_known,
    "LightGBM, refitted": refitted_lightgbm,
    "Vowpal Wabbit": partial(vowpal_wabbit, options=""),
    "Vowpal Wabbit, `-q cc -l 0.2`": partial(vowpal_wabbit, options="-q cc -l 0.2"),
    "Vowpal Wabbit, `-q cc -q cn -l 0.2`": partial(vowpal_wabbit, options="-q cc -q cn -l 0.2"),
    "River linear regression": river_linear,
    "River Mondrian forest": river_forest,
}


def peer_rmse(peer: str, stream: Stream) -> float:
    name = "".join(filter(str.isalnum, peer))
    return cached(
        f"{name} {stream.name} lightgbm-{lightgbm.__version__}",
        lambda: stream.rmse(PEERS[peer](stream)),
    )
