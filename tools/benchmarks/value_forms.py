"""What the default classifier loses when ids come as integers, or every value as a str."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import pydynnn as dn
from tools.benchmarks._events import DELAY, STREAMS, WARM_UP, event_stream
from tools.benchmarks.common import data_dir, print_table

MOST_ROWS = 200_000


def streams() -> Iterator[tuple[str, pd.DataFrame, Any, dict[str, Any]]]:
    """Yield each stream's name, rows, labels and options for `evaluate`."""
    for name in STREAMS:
        yield name, *event_stream(name), {"delay": DELAY, "warmup": WARM_UP}
    folder = data_dir() / "clocked"
    for name, facts in json.loads((folder / "streams.json").read_text()).items():
        if facts["kind"] != "panel":
            frame = pd.read_parquet(folder / f"{name}.parquet").head(MOST_ROWS)
            delay, labels = pd.Timedelta(facts["delay"]), frame.pop("label").to_numpy()
            unlabelled = int((frame["time"] < frame["time"][0] + delay).sum())
            yield (
                name,
                frame,
                labels,
                {"time": "time", "delay": delay, "warmup": unlabelled + WARM_UP},
            )


def with_integer_ids(frame: pd.DataFrame) -> pd.DataFrame:
    """Replace each column of one-word strs by random integers, which a gap turns into floats."""
    changed = frame.copy()
    for name in frame.select_dtypes(exclude=["number", "bool", "datetime"]):
        codes, values = pd.factorize(frame[name])
        if np.mean([any(mark in value for mark in " /|") for value in values]) < 0.01:
            ids = np.random.default_rng(0).choice(10**6, len(values), replace=False)
            changed[name] = pd.Series(ids[codes]).where(codes >= 0)
    return changed


def as_strs(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.astype(object).map(str)


def skill(frame: pd.DataFrame, labels: Any, options: dict[str, Any]) -> float:
    """Give the percentage of the best constant's log loss that the model removes."""
    counts = np.unique(labels[options["warmup"] :], return_counts=True)[1]
    shares = counts / counts.sum()
    result = dn.evaluate(dn.StreamClassifier(), (frame, labels), **options)
    return 100 * (1 + result.log_loss / float(shares @ np.log(shares)))


def main() -> None:
    skills = {
        name: [skill(form, *rest) for form in (frame, with_integer_ids(frame), as_strs(frame))]
        for name, frame, *rest in streams()
    }
    skills["Mean"] = np.mean(list(skills.values()), axis=0).tolist()
    print_table(
        ["Skill", "As published", "Ids as integers", "All values as strs"],
        ([name, *(f"{each:.2f}" for each in row)] for name, row in skills.items()),
    )
