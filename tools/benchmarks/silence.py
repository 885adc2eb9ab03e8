"""Real streams on which only one class is reported, beside the joins that a caller could write.

The reports' delays are made up: log-normal with a sigma of 1, and cut at the time-out.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import pydynnn as dn
from tools.benchmarks.common import data_dir, print_table

HOUR, DAY = 3600.0, 86_400.0
# The time-out and the median delay.
STREAMS = {
    "card_fraud_simulated": (14 * DAY, DAY),
    "flights_all": (7 * DAY, 3 * HOUR),
    "grocery_discount": (30 * DAY, 2 * DAY),
    "grocery_return": (14 * DAY, DAY),
    "movie_tweets": (14 * DAY, 12 * HOUR),
    "retail_returns": (30 * DAY, 4 * DAY),
}
Floats = NDArray[np.float64]


@dataclass
class Stream:
    frame: pd.DataFrame
    labels: NDArray[np.int64]
    seconds: Floats
    delays: Floats  # infinite for a silent row

    def rows(self) -> Iterator[tuple[int, dict[str, object], float]]:
        for start in range(0, len(self.frame), 10_000):
            records = self.frame.iloc[start : start + 10_000].to_dict("records")
            for key, row in enumerate(records, start):
                yield key, row, float(self.seconds[key])


def load(name: str) -> Stream:
    timeout, median = STREAMS[name]
    frame = pd.read_parquet(data_dir() / "clocked" / f"{name}.parquet")
    labels = np.unique(frame.pop("label"), return_inverse=True)[1]
    seconds = (frame["time"] - frame["time"].min()).dt.total_seconds().to_numpy()
    delays = np.random.default_rng(0).lognormal(np.log(median), 1, len(frame))
    return Stream(frame, labels, seconds, np.where(labels, delays.clip(0, 0.99 * timeout), np.inf))


def built_in(stream: Stream, timeout: float) -> Floats:
    model = dn.StreamClassifier(timeout=timeout, default_label=0)
    due = stream.seconds + stream.delays
    reports = deque(np.argsort(due, kind="stable").tolist())
    answers = np.empty(len(due))
    for key, row, now in stream.rows():
        while due[reports[0]] <= now:
            model.reveal(reports[0], 1, time=due[reports.popleft()])
        answers[key] = model.observe_proba(row, key, time=now).get(1, 0.0)
    return answers


def joined(stream: Stream, wait: float) -> Floats:
    """The caller holds each row for `wait`, and is told what share of the reports come by then."""
    model, heard = dn.StreamClassifier(), stream.delays <= wait
    held: deque[tuple[int, dict[str, object], float]] = deque()
    answers = np.empty(len(heard))
    for key, row, now in stream.rows():
        while held and held[0][2] + wait <= now:
            old_key, old_row, _ = held.popleft()
            model.learn_one(old_row, int(heard[old_key]))
        answers[key] = model.predict_proba_one(row).get(1, 0.0)
        held.append((key, row, now))
    share = heard.sum() / stream.labels.sum()
    return answers if share == 1 else np.minimum(answers / share, 0.95)


def figures(stream: Stream, answers: Floats, timeout: float) -> list[str]:
    """Skill from two time-outs on, in its worst tenth and before it, and the mean over the rate."""
    first = int(np.searchsorted(stream.seconds, 2 * timeout))
    rate, answers = stream.labels[first:].mean(), answers.clip(1e-4, 1 - 1e-4)
    own, constant = (-np.log(np.where(stream.labels, p, 1 - p)) for p in (answers, rate))
    scored = np.arange(first, len(answers))
    parts = scored, *np.array_split(scored, 10), np.arange(first // 4, first)
    whole, *tenths, start = (100 * (1 - own[part].sum() / constant[part].sum()) for part in parts)
    return [
        *(f"{s:.1f}" for s in (whole, min(tenths), start)),
        f"{answers[scored].mean() / rate:.2f}",
    ]


def lines() -> Iterator[list[str]]:
    for name, (timeout, median) in STREAMS.items():
        stream = load(name)
        yield [name, "pydynnn", *figures(stream, built_in(stream, timeout), timeout)]
        for join, wait in (
            ("Join at twice the median", 2 * median),
            ("Join at the time-out", timeout),
        ):
            yield [name, join, *figures(stream, joined(stream, wait), timeout)]


def main() -> None:
    header = ["Stream", "Learner", "Skill", "Worst tenth", "Start", "Mean probability / rate"]
    print_table(header, lines())
