"""Timing, data and tables for the benchmarks."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pydynnn import _core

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
