"""Four panels forecast a season ahead, beside statsforecast's AutoETS and mlforecast's LightGBM."""

import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import pydynnn as dn
from tools.benchmarks.common import data_dir, print_table

ORIGINS = 12  # one horizon apart, at the end of each panel
LEVELS = np.array([0.1, 0.9])


class Panel(NamedTuple):
    column: str
    frequency: str
    horizon: int  # in steps
    season: int


PANELS = {
    "aus_retail": Panel("series", "MS", 12, 12),
    "beijing_sites": Panel("station", "h", 24, 24),
    "covid_provinces": Panel("province", "D", 7, 7),
    "pedestrians": Panel("sensor", "h", 24, 168),
}


def load(name: str) -> pd.DataFrame:
    """Give a column for each series that runs to the end. The peers need the gaps filled."""
    panel, frame = PANELS[name], pd.read_parquet(data_dir() / "clocked" / f"{name}.parquet")
    wide = frame.pivot_table("target", "time", panel.column, observed=True).asfreq(panel.frequency)
    wide = wide.loc[:, wide.tail(panel.horizon).notna().any()].astype(float)
    return wide.set_axis(wide.columns.astype(str), axis=1).fillna(wide.shift(panel.season)).ffill()


def long(wide: pd.DataFrame) -> pd.DataFrame:
    stacked = wide.rename_axis(index="ds", columns="unique_id").stack().dropna()
    return stacked.rename("y").reset_index()


def ours(wide: pd.DataFrame, panel: Panel) -> NDArray[np.float64]:
    """Like the peers, gives the forecast and both ends of its 80 % band, by time and series."""
    model, done, answers = dn.StreamRegressor(), 0, []
    for origin in range(len(wide) - ORIGINS * panel.horizon, len(wide), panel.horizon):
        past, future = long(wide[done:origin]), long(wide[origin : origin + panel.horizon])
        model.partial_fit(past.drop(columns="y"), past["y"])
        rows, done = future.drop(columns="y"), origin
        answers.append(np.c_[model.predict(rows), model.predict_quantiles(rows, LEVELS)])
    return np.concatenate(answers)


def columns(found: pd.DataFrame, name: str) -> NDArray[np.float64]:
    ordered = found.sort_values(["ds", "unique_id"])
    return np.maximum(ordered[[name, f"{name}-lo-80", f"{name}-hi-80"]].to_numpy(float), 0)


def auto_ets(wide: pd.DataFrame, panel: Panel) -> NDArray[np.float64]:
    """Fitted once, to 30 horizons, and then run forward. It takes no season above 24 steps."""
    from statsforecast import StatsForecast
    from statsforecast.models import AutoETS

    model = StatsForecast([AutoETS(season_length=panel.horizon)], panel.frequency)
    frame, steps = long(wide.tail((30 + ORIGINS) * panel.horizon)), panel.horizon
    found = model.cross_validation(
        h=steps, df=frame, n_windows=ORIGINS, step_size=steps, refit=False, level=[80]
    )
    return columns(found, "AutoETS")


def ml_forecast(wide: pd.DataFrame, panel: Panel) -> NDArray[np.float64]:
    """Recursive, on each series' scaled seasonal differences, with conformal bands."""
    from lightgbm import LGBMRegressor
    from mlforecast import MLForecast
    from mlforecast.target_transforms import Differences, LocalStandardScaler
    from mlforecast.utils import PredictionIntervals

    steps, season = panel.horizon, panel.season
    model = MLForecast(
        LGBMRegressor(n_estimators=150, num_leaves=63, n_jobs=1, verbose=-1),
        panel.frequency,
        lags=sorted({1, 2, 3, steps, season, season + 1, 2 * season, 3 * season}),
        date_features=["hour", "dayofweek", "month"],
        target_transforms=[Differences([season]), LocalStandardScaler()],
    )
    bands = PredictionIntervals(n_windows=6, h=steps)
    found = model.cross_validation(
        long(wide), ORIGINS, steps, refit=False, prediction_intervals=bands, level=[80]
    )
    return columns(found, "LGBMRegressor")


def compare() -> Iterator[list[str]]:
    for name, panel in PANELS.items():
        wide, line = load(name).sort_index(axis=1), [name]
        targets = wide.tail(ORIGINS * panel.horizon).to_numpy().ravel()
        for learner in ours, auto_ets, ml_forecast:
            start = time.process_time()
            misses = targets[:, None] - learner(wide, panel)
            seconds, rmse = time.process_time() - start, np.sqrt(np.mean(misses[:, 0] ** 2))
            pinball = np.maximum(LEVELS * misses[:, 1:], (LEVELS - 1) * misses[:, 1:]).mean()
            held = np.mean((misses[:, 1] >= 0) & (misses[:, 2] <= 0))
            line.append(f"{rmse:.4g} / {pinball:.3g} / {100 * held:.0f} / {seconds:.1f}")
        yield line


def main() -> None:
    heading = "RMSE / pinball loss / % in the band / CPU s"
    print_table([heading, "`StreamRegressor()`", "AutoETS", "mlforecast"], compare())
