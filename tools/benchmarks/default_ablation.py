"""What each part of the default learner earns, on every kind of stream. One seed."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

import pydynnn as dn
from tools.benchmarks import _events, _regression_streams, _synthetic, clock
from tools.benchmarks.common import STREAMS, ablated, print_table, real_stream

DENSE = ("Real", "Real, late", "Drifting", "Cycling", "Rare")
CLASSES = (*DENSE, "Events", "Clocked")
LATE = ("Real, late", "Events", "Clocked")
COLUMNS = (*CLASSES, "Regression")

# Each part's name in `_core.POOL_PARTS`, its meaning, and the columns in which it runs.
PARTS = {
    "networks": ("Networks", COLUMNS),
    "replay": ("Their replay", COLUMNS),
    "archive": ("Their archive", COLUMNS),
    "short_neighbours": ("The short ring", CLASSES),
    "long_neighbours": ("The long ring", CLASSES),
    "late_neighbours": ("The late ring and propagation", LATE),
    "discriminant": ("Discriminant analysis", LATE),
    "easy_rows": ("Skipping easy rows", CLASSES),
    "skipping_dense": ("Skipping the dense members", ("Events", "Clocked")),
}

Maker = Callable[[], Any]


def scorers() -> dict[str, Callable[[Maker], float]]:
    """Give a function for each column, which scores a kind of model on its streams."""
    real = [real_stream(name) for name in STREAMS]
    drifting, cycling, rare = (
        [make(name, 0) for name in _synthetic.GENERATORS]
        for make in (_synthetic.drifting, _synthetic.cycling, _synthetic.rare)
    )
    events = [_events.event_stream(name) for name in _events.STREAMS]
    numbers = [_regression_streams.load(name) for name in _regression_streams.MAIN]
    flights, labels, known, _ = clock.flights()

    def accuracy(streams: list[Any], delay: int = 0) -> Callable[[Maker], float]:
        return lambda make: (
            100 * mean([dn.evaluate(make(), s, delay=delay).accuracy for s in streams])
        )

    def skill(make: Maker, stream: Any, **options: Any) -> float:
        result: Any = dn.evaluate(make(), stream, warmup=_events.WARM_UP, **options)
        return _events.skill(result.log_loss, stream[1])

    def explained(make: Maker, stream: _regression_streams.Stream) -> float:
        warmup = stream.scored.start
        result: Any = dn.evaluate(make(), (stream.X, stream.y), delay=stream.delay, warmup=warmup)
        return float(100 * (1 - result.rmse / stream.y[warmup:].std()))

    return {
        "Real": accuracy(real),
        "Real, late": accuracy(real, delay=100),
        "Drifting": accuracy(drifting),
        "Cycling": accuracy(cycling),
        "Rare": lambda make: mean([skill(make, stream) for stream in rare]),
        "Events": lambda make: mean([skill(make, s, delay=_events.DELAY) for s in events]),
        "Clocked": lambda make: skill(make, (flights, labels), time="time", label_time=known),
        "Regression": lambda make: mean([explained(make, stream) for stream in numbers]),
    }


def mean(scores: list[Any]) -> float:
    return float(np.mean(scores))


def main() -> None:
    score, seconds = scorers(), {}

    def line(meaning: str, columns: tuple[str, ...], *parts: str) -> list[str]:
        cells, taken = dict.fromkeys(COLUMNS, ""), {}
        for column in columns:
            kind = dn.StreamRegressor if column == "Regression" else dn.StreamClassifier
            start = time.process_time()
            cells[column] = f"{score[column](ablated(kind, *parts)):.2f}"
            taken[column] = time.process_time() - start
        if not parts:
            seconds.update(taken)
        share = sum(taken.values()) / sum(seconds[column] for column in columns)
        return [meaning, *cells.values(), f"{share:.2f}"]

    whole = line("Nothing", COLUMNS)
    print_table(
        ["Without", *COLUMNS, "Time"], [whole, *(line(*row, part) for part, row in PARTS.items())]
    )
