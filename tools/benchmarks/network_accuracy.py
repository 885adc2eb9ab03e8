"""NetworkClassifier's defaults with every trainer, on every real stream. It takes a few minutes."""

import time
from collections.abc import Iterator

import numpy as np

from pydynnn import NetworkClassifier, evaluate
from pydynnn.trainers import NAMES
from tools.benchmarks.common import STREAMS, print_table, real_stream


def rows() -> Iterator[list[str]]:
    streams = [real_stream(name) for name in STREAMS]
    for trainer in NAMES:
        results, microseconds = [], []
        for X, y in streams:
            start = time.process_time()
            results.append(evaluate(NetworkClassifier(trainer=trainer), (X, y)))
            microseconds.append((time.process_time() - start) / len(y) * 1e6)
        percents = [100 * result.accuracy for result in results]
        yield [
            trainer,
            *(f"{percent:.1f}" for percent in [*percents, np.mean(percents)]),
            f"{results[0].log_loss:.3f}",
            f"{microseconds[0]:.0f}",
        ]


def main() -> None:
    print_table(["Trainer", *STREAMS, "Mean", "Log loss on elec2", "µs a row on elec2"], rows())
