"""The default regressor on real streams: its errors beside the peers', its intervals, its time."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import pydynnn as dn
from tools.benchmarks._regression_peers import PEERS, peer_rmse
from tools.benchmarks._regression_streams import MAIN, OTHERS, Floats, Stream, load
from tools.benchmarks.common import ablated, print_table, steady_micros

COVERAGES = (0.5, 0.9, 0.99)
ABLATIONS = {
    "The latest targets": "latest_targets",
    "The linear member": "linear",
    "Boosted trees": "boosting",
    "Networks": "networks",
}


def run(stream: Stream, model: dn.StreamRegressor) -> tuple[Floats, Floats]:
    """Give the predictions, and the intervals as (coverage, low or high, row)."""
    targets, values, intervals = stream.y.tolist(), [], []
    for row, x in enumerate(stream.rows):
        intervals.append([model.predict_interval_one(x, coverage) for coverage in COVERAGES])
        values.append(model.observe(x, row))
        if row >= stream.delay:
            model.reveal(row - stream.delay, targets[row - stream.delay])
    return np.array(values), np.array(intervals).transpose(1, 2, 0)


def errors(streams: list[Stream], ours: list[float]) -> Floats:
    peers = {peer: [peer_rmse(peer, stream) for stream in streams] for peer in PEERS}
    best = np.min(list(peers.values()), axis=0)
    lines = {"**`StreamRegressor()`**": ours, **peers}
    print_table(
        ["RMSE", *(stream.name for stream in streams), "Mean ratio to the best peer"],
        (
            [name, *(f"{e:,.0f}" if e >= 1e4 else f"{e:.4g}" for e in rmse), ratio(rmse, best)]
            for name, rmse in lines.items()
        ),
    )
    return best


def ratio(rmse: list[float], best: Floats) -> str:
    return f"{np.mean(rmse / best):.3f}"


def covered(intervals: Floats, y: Floats, rows: slice) -> str:
    shares = (np.mean(((low <= y) & (y <= high))[rows]) for low, high in intervals)
    return "/".join(f"{100 * share:.1f}" for share in shares)


def interval_line(stream: Stream, values: Floats, intervals: Floats) -> list[str]:
    """The constant interval is the narrowest that, with hindsight, covers 90 %."""
    low, high = intervals[COVERAGES.index(0.9)][:, stream.scored]
    constant = 2 * np.quantile(abs(values - stream.y)[stream.scored], 0.9)
    width = f"{np.median(high - low) / constant:.2f}"
    return [stream.name, covered(intervals, stream.y, stream.scored), width, after_drift(stream)]


def after_drift(stream: Stream) -> str:
    """Half-way, the targets are mirrored about their mean, and stretched by half."""
    y, half = stream.y.copy(), len(stream.y) // 2
    y[half:] = y.mean() - 1.5 * (y[half:] - y.mean())
    _, intervals = run(Stream(stream.name, stream.X, y, stream.delay), dn.StreamRegressor())
    return covered(intervals, y, slice(half, half + 500))


def time_line(stream: Stream) -> list[str]:
    """The classifier tells whether the target is above its median."""

    def start(kind: Any, targets: list[Any]) -> Callable[[slice], None]:
        model, rows = kind(), stream.rows

        def steps(part: slice) -> None:
            for row in range(len(rows))[part]:
                model.observe(rows[row], row)
                model.reveal(row - stream.delay, targets[row - stream.delay])

        return steps

    makers = {
        "numbers": partial(start, dn.StreamRegressor, stream.y.tolist()),
        "classes": partial(start, dn.StreamClassifier, (stream.y > np.median(stream.y)).tolist()),
    }
    numbers, classes = steady_micros(makers, len(stream.y)).values()
    return [stream.name, f"{numbers:.2f}", f"{classes:.2f}", f"{numbers / classes:.2f}x"]


def main() -> None:
    streams, others = [load(name) for name in MAIN], [load(name) for name in OTHERS]
    runs = [run(stream, dn.StreamRegressor()) for stream in streams]
    best = errors(streams, [s.rmse(values) for s, (values, _) in zip(streams, runs, strict=True)])
    errors(others, [stream.rmse(run(stream, dn.StreamRegressor())[0]) for stream in others])

    def without(part: str) -> list[float]:
        return [s.rmse(run(s, ablated(dn.StreamRegressor, part)())[0]) for s in streams]

    print_table(
        ["Without", *ABLATIONS],
        [["Mean ratio to the best peer", *(ratio(without(p), best) for p in ABLATIONS.values())]],
    )
    shares = "% within the 50/90/99 % intervals"
    print_table(
        ["Stream", shares, "Median width to a constant's", "The same %, 500 rows after a drift"],
        (interval_line(stream, *found) for stream, found in zip(streams, runs, strict=True)),
    )
    print_table(["µs a row", "Regressor", "Classifier", "Ratio"], map(time_line, streams))
