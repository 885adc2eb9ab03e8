"""The streams on which regressors are measured. A target comes `delay` rows after its row."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tools.benchmarks.common import data_dir

Floats = NDArray[np.float64]

WARMUP = 1000

# The streams on which the defaults were chosen, and their delays.
MAIN = {
    "bike_hourly": 0,
    "beijing_pm25": 0,
    "metro_traffic": 0,
    "appliances": 0,
    "house_sales": 100,
    "flights_delay": 100,
}
# Classification streams in which another column serves as the target: the file, that column, the
# columns that would give it away, and the delay.
OTHERS = {
    "power_demand": ("streams/elec2", "nswdemand", ["nswprice", "vicdemand"], 0),
    "power_price": ("streams/elec2", "nswprice", ["vicprice"], 47),
    "visibility": ("streams/weather", "feat_4", [], 0),
    "room_rate": ("events/hotel_cancel", "adr", [], 100),
    "interest_rate": (
        "events/lending_club",
        "int_rate",
        ["grade", "sub_grade", "installment"],
        100,
    ),
    "customer_age": ("events/bank_marketing", "age", [], 100),
}
OTHER_ROWS = 20_000


@dataclass(frozen=True)
class Stream:
    name: str
    X: pd.DataFrame
    y: Floats
    delay: int

    @property
    def scored(self) -> slice:
        """All but the first WARMUP rows after the first target."""
        return slice(self.delay + WARMUP, None)

    @cached_property
    def rows(self) -> list[dict[Any, Any]]:
        """Dicts of plain values, as a service would get them."""
        X = self.X.astype(object)
        if "time" in X:
            X["time"] = pd.Series(self.X["time"].dt.to_pydatetime(), dtype=object)
        return X.where(self.X.notna(), None).to_dict("records")

    def rmse(self, predictions: Floats) -> float:
        return float(np.sqrt(np.mean((predictions - self.y)[self.scored] ** 2)))


def load(name: str) -> Stream:
    if name in MAIN:
        X, target, delay = _read(f"regression/{name}"), "target", MAIN[name]
    else:
        file, target, dropped, delay = OTHERS[name]
        X = _read(file)[:OTHER_ROWS].drop(columns=[*dropped, "label"])
    return Stream(name, X.drop(columns=target), X[target].to_numpy(np.float64), delay)


def _read(file: str) -> pd.DataFrame:
    X = pd.read_csv(data_dir() / f"{file}.csv.gz")
    return X.assign(time=pd.to_datetime(X["time"])) if "time" in X else X
