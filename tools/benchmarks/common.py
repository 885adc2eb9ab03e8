"""Timing, data and tables for the benchmarks."""

import gc
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from pydynnn import _core

T = TypeVar("T")

STREAMS = (
    "elec2",
    "weather",
    "insects_gradual",
    "keystroke",
    "outdoor",
    "phishing",
    "spam",
    "rialto",
)


def data_dir() -> Path:
    if "PYDYNNN_DATA" not in os.environ:
        raise SystemExit("set PYDYNNN_DATA to the folder of public data sets")
    return Path(os.environ["PYDYNNN_DATA"])


def real_stream(name: str) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Load one of STREAMS, with its classes numbered from 0."""
    cells = np.loadtxt(data_dir() / "streams" / f"{name}.csv.gz", str, delimiter=",", skiprows=1)
    return cells[:, :-1].astype(np.float64), np.unique(cells[:, -1], return_inverse=True)[1]


def best_seconds(
    jobs: Mapping[str, Callable[[], object]],
    rounds: int = 5,
    clock: Callable[[], float] = time.process_time,
) -> dict[str, float]:
    """Give each job's best time. Jobs take turns, so that a busy spell hits them all alike."""
    best = dict.fromkeys(jobs, float("inf"))
    for _ in range(rounds):
        for name, job in jobs.items():
            start = clock()
            job()
            best[name] = min(best[name], clock() - start)
    return best


def steady_micros(
    makers: Mapping[str, Callable[[], Callable[[slice], object]]],
    rows: int,
    rounds: int = 5,
    part: int = 1000,
) -> dict[str, float]:
    """Give each job's microseconds a row. A maker starts a job, which then takes slices of rows.

    Each slice counts with its best time of all rounds, which keeps a busy spell out of the figure.
    """
    parts = [slice(start, start + part) for start in range(0, rows, part)]
    seconds = {name: np.empty((rounds, len(parts))) for name in makers}
    for turn in range(rounds):
        for name, make in makers.items():
            job = make()
            for index, each in enumerate(parts):
                start = time.perf_counter()
                job(each)
                seconds[name][turn, index] = time.perf_counter() - start
    return {name: 1e6 * taken.min(axis=0).sum() / rows for name, taken in seconds.items()}


def resident_mb() -> float:
    gc.collect()
    fields = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return int(fields["VmRSS"].split()[0]) / 1024


def ablated(kind: type[T], *parts: str) -> type[T]:
    """Give a stream model's class with some parts of its pool switched off."""
    return type("Ablated", (kind,), {"_without": parts})


def each_isa() -> Iterator[str]:
    """Switch to every instruction set in turn, widest first."""
    before = _core.active_isa()
    try:
        for isa in reversed(_core.supported_isas()):
            _core.use_isa(isa)
            yield isa
    finally:
        _core.use_isa(before)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is known."""
    print("| " + " | ".join(header) + " |")
    print("|---|" + "--:|" * (len(header) - 1))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
