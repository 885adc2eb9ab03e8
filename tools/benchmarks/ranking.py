"""StreamRanker against Vowpal Wabbit's contextual bandits.

A classified stream becomes a bandit: its classes are the candidates, and a learner hears only
whether the one that it chose was right, before the next row.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import pydynnn as dn
from tools.benchmarks._events import Labels, as_dicts, event_stream
from tools.benchmarks.common import print_table, real_stream

STREAMS = ("houston_crime", "rialto")
ROWS = 20_000
EXPLORERS = ("--epsilon 0.05", "--squarecb --gamma_scale 1000", "--bag 5")
LEARNING_RATES = (0.05, 0.5)


def contexts_of(name: str) -> tuple[pd.DataFrame, Labels]:
    if name != "rialto":
        frame, labels = event_stream(name)
        return frame[:ROWS], labels[:ROWS]
    X, labels = real_stream(name)
    return pd.DataFrame(X[:ROWS]).add_prefix("x"), labels[:ROWS]


def ours(frame: pd.DataFrame, labels: Labels) -> Callable[[], float]:
    rows, candidates = as_dicts(frame), [{"class": f"c{c}"} for c in range(labels.max() + 1)]

    def play() -> float:
        ranker, clicks = dn.StreamRanker(timeout=1), 0
        for visit, (row, label) in enumerate(zip(rows, labels.tolist(), strict=True)):
            (shown,) = ranker.rank(row, candidates, key=visit, time=visit)
            if shown.index == label:
                clicks += ranker.reveal(visit, label, time=visit)
        return clicks / len(rows)

    return play


def vowpal_wabbit(frame: pd.DataFrame, labels: Labels, options: str) -> Callable[[], float]:
    """It gets the calendar, standardised numbers, and every feature paired with the class."""
    from vowpalwabbit import Workspace

    shared = pd.Series("shared |x", frame.index)
    for number, (_, column) in enumerate(frame.items()):
        if column.dtype.kind == "f":
            scaled = ((column - column.mean()) / column.std()).fillna(0)
            shared += f" n{number}:" + scaled.round(3).astype(str)
            continue
        parts: list[Any] = [pd.factorize(column)[0]]
        if column.dtype.kind == "M":
            parts = [column.dt.hour, column.dt.weekday, column.dt.month]
        for part, values in enumerate(parts):
            shared += f" c{number}.{part}=" + pd.Series(values).astype(str)
    actions = [f"|a c{c}" for c in range(labels.max() + 1)]

    def play() -> float:
        model = Workspace(f"--cb_explore_adf -q xa -b 22 --quiet {options}")
        draws, clicks = np.random.default_rng(0).random(len(labels)).tolist(), 0
        for line, label, draw in zip(shared.tolist(), labels.tolist(), draws, strict=True):
            lines = [line, *actions]
            chances = model.predict(lines)
            total = np.cumsum(chances)
            index = int(total.searchsorted(draw * total[-1], "right"))
            lines[index + 1] = f"0:{-(index == label)}:{chances[index]} {actions[index]}"
            model.learn(lines)
            clicks += index == label
        return clicks / len(labels)

    return play


def lines() -> Iterator[list[str]]:
    streams = [contexts_of(name) for name in STREAMS]
    learners: dict[str, Callable[..., Callable[[], float]]] = {"**`StreamRanker`**": ours}
    for options in (f"{each} -l {rate}" for each in EXPLORERS for rate in LEARNING_RATES):
        learners[f"Vowpal Wabbit, `{options}`"] = partial(vowpal_wabbit, options=options)
    for name, prepare in learners.items():
        cells = [name]
        for frame, labels in streams:
            play = prepare(frame, labels)
            start = time.process_time()
            reward = play()
            cells.append(f"{reward:.3f} ({(time.process_time() - start) / len(labels) * 1e6:.0f})")
        yield cells


def main() -> None:
    print_table(["Reward a visit (µs a visit)", *STREAMS], lines())
