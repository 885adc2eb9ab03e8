"""Labels that come by the clock, some sooner than others and some never."""

from collections.abc import Iterator
from datetime import timedelta

import numpy as np
import pandas as pd

import pydynnn as dn
from tools.benchmarks._events import WARM_UP, Labels, constant_loss, event_stream
from tools.benchmarks.common import print_table


def flights() -> tuple[pd.DataFrame, Labels, "pd.Series[pd.Timestamp]", timedelta]:
    frame, labels = event_stream("flights_timed")
    return frame, labels, frame.pop("label_time"), timedelta(hours=12)


def hacker_news() -> tuple[pd.DataFrame, Labels, "pd.Series[pd.Timestamp]", timedelta]:
    """The delays are made up: a popular post shows within hours, and any other after two days."""
    frame, labels = event_stream("hacker_news")
    hours = np.minimum(np.random.default_rng(0).exponential(6, len(labels)), 47)
    delays = pd.to_timedelta(np.where(labels, hours, 48), "h")
    return frame, labels, frame["time"] + delays, timedelta(hours=48)


def lines() -> Iterator[list[str]]:
    for stream in flights, hacker_news:
        frame, labels, known, timeout = stream()
        runs = {
            "All, at their times": (dn.StreamClassifier(), known),
            "Only class 1, with a time-out": (
                dn.StreamClassifier(timeout=timeout, default_label=0),
                known.where(labels == 1),
            ),
        }
        for name, (model, label_time) in runs.items():
            result = dn.evaluate(
                model, (frame, labels), time="time", label_time=label_time, warmup=WARM_UP
            )
            mean = sum(g["predicted"] * g["rows"] for g in result.calibration) / result.rows
            figures = result.log_loss, constant_loss(labels), mean, labels[WARM_UP:].mean()
            yield [stream.__name__, name, *(f"{figure:.4f}" for figure in figures)]


def main() -> None:
    print_table(
        ["Stream", "Labels", "Log loss", "A constant's", "Mean probability", "True rate"], lines()
    )
