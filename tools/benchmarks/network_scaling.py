"""How NetworkClassifier's time and memory grow, and what a second thread gains."""

import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import psutil
from numpy.typing import NDArray

from pydynnn import NetworkClassifier, QuantumPSO
from tools.benchmarks.common import best_seconds, print_table

USUAL = {"rows": 4000, "features": 10, "window": 300}


def planes(rows: int, features: int, classes: int) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, features))
    scores = X @ rng.normal(size=(features, classes)) / np.sqrt(features)
    return X, (scores + 0.3 * rng.normal(size=scores.shape)).argmax(axis=1)


def size_rows() -> Iterator[list[str]]:
    for trainer in ("qpso", "bp"):
        usual = None
        for larger in (None, *USUAL):
            sizes = {name: size * (10 if name == larger else 1) for name, size in USUAL.items()}
            X, y = planes(sizes["rows"], sizes["features"], 2)
            model = NetworkClassifier(trainer=trainer, window=sizes["window"]).partial_fit(X, y)
            calls = []
            for x, label in zip(X[:1000], y.tolist(), strict=False):
                start = time.perf_counter()
                model.learn_one(x, label)
                calls.append(time.perf_counter() - start)
            # The work repeats with every shift, so medians by phase leave the machine's noise out.
            phases = np.median(np.reshape(calls, (-1, model.parameters["step"])), axis=0) * 1e6
            usual = usual or phases.mean()
            yield [
                trainer,
                larger or "nothing",
                f"{phases.mean():.0f}",
                f"{phases.mean() / usual:.1f}",
                f"{phases.max():.0f}",
                f"{len(model.to_bytes()) / 1024:.0f}",
            ]


def resident_growth(trainer: str) -> int:
    """Give the KiB that this process gains from the first million rows to the tenth."""
    X, y = planes(100_000, 4, 2)
    model = NetworkClassifier(trainer=trainer, window=100, step=100, iterations=1)
    resident = []
    for _ in range(100):
        model.partial_fit(X, y)
        resident.append(psutil.Process().memory_info().rss)
    return (resident[-1] - resident[9]) // 1024


def thread_row() -> list[str]:
    X, y = planes(20_000, 50, 5)
    large = partial(NetworkClassifier, trainer=QuantumPSO(particles=100), hidden=32)
    jobs = {str(n): partial(large(n_jobs=n).fit, X, y, iterations=30) for n in (1, 2)}
    seconds = best_seconds(jobs, rounds=3, clock=time.perf_counter)
    return [f"{each:.2f}" for each in (*seconds.values(), seconds["1"] / seconds["2"])]


def main() -> None:
    print_table(
        ["Trainer", "Ten times the", "µs a row", "Ratio", "Slowest row, µs", "Saved KiB"],
        size_rows(),
    )
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        print_table(
            ["Trainer", "KiB gained from row 1,000,000 to 10,000,000"],
            ((name, fresh.submit(resident_growth, name).result()) for name in ("qpso", "bp")),
        )
    print_table(["One thread, s", "Two threads, s", "Ratio"], [thread_row()])
