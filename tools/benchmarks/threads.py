"""Two threads predicting on one model, against one thread. It needs two idle cores.

Single rows gain only on a free-threaded Python. A model for each thread shows what the machine and
the interpreter allow.
"""

import copy
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import pydynnn as dn
from pydynnn.models import by_name
from tools.benchmarks.common import best_seconds, print_table

ROWS = 4000
SECONDS = 0.04  # of work for each thread: short, so that some rounds find both cores undisturbed
ROUNDS = 40


def dense(seed: int) -> tuple[Any, Any]:
    X = np.random.default_rng(seed).random((ROWS, 10))
    return X, X[:, :5].sum(axis=1) > X[:, 5:].sum(axis=1)


def events(seed: int) -> tuple[Any, Any]:
    cells = np.random.default_rng(seed).integers(1000, size=(ROWS, 4)).tolist()
    rows = [
        {"user": f"u{a}", "shop": f"s{b % 50}", "title": f"red item {c}", "price": d / 10}
        for a, b, c, d in cells
    ]
    return rows, [b % 50 < 10 for _, b, _, _ in cells]


def in_batches(model: dn.Classifier, X: Any, passes: int) -> None:
    for _ in range(passes):
        model.predict_proba(X)


def row_by_row(model: dn.Classifier, rows: Any, passes: int) -> None:
    predict = model.predict_one
    for _ in range(passes):
        for x in rows:
            predict(x)


def on_core(core: int, job: Callable[[], None]) -> None:
    """Linux may leave two new threads on one core for longer than a job takes."""
    os.sched_setaffinity(0, {core})
    job()


def at_once(jobs: list[Callable[[], None]]) -> None:
    pairs = zip(sorted(os.sched_getaffinity(0)), jobs, strict=False)
    threads = [threading.Thread(target=on_core, args=pair) for pair in pairs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def compare(name: str, data: Callable[[int], tuple[Any, Any]], job: Any) -> list[str]:
    model = by_name(name).partial_fit(*data(0))
    # Each thread has rows of its own, as in a service.
    mine, yours = (data(seed)[0] if job is in_batches else list(data(seed)[0]) for seed in (1, 2))
    once = best_seconds({"": partial(job, model, mine, 1)}, 2)[""]
    passes = max(1, round(SECONDS / once))
    first = partial(job, model, mine, passes)
    teams = {
        "alone": [first],
        "shared": [first, partial(job, model, yours, passes)],
        "copies": [first, partial(job, copy.deepcopy(model), yours, passes)],
    }
    best = best_seconds(
        {team: partial(at_once, jobs) for team, jobs in teams.items()}, ROUNDS, time.perf_counter
    )
    return [
        f"{1e6 * best['alone'] / (passes * ROWS):.2f}",
        *(f"{2 * best['alone'] / best[team]:.2f}x" for team in ("shared", "copies")),
    ]


def rows() -> Iterator[list[str]]:
    for calls, job in {"Batches": in_batches, "Single rows": row_by_row}.items():
        yield [calls, "stream", "dicts", *compare("stream", events, job)]
        for name in ("stream", "qpso", "diverse", "ddd"):
            yield [calls, name, "arrays", *compare(name, dense, job)]


def main() -> None:
    if len(os.sched_getaffinity(0)) < 2:
        raise SystemExit("this benchmark needs two cores")
    has_gil = getattr(sys, "_is_gil_enabled", lambda: True)()
    print(f"Python {sys.version.split()[0]}, {'with' if has_gil else 'without'} the GIL\n")
    print_table(
        ["Calls", "Model", "Rows", "One thread, µs a row", "Two on one model", "Two on two copies"],
        rows(),
    )
