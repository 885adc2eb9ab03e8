"""Silence at every volume: from 100 to 20 million rows to a time-out, with the default settings.

One of ten categories triples the odds. Reports have log-normal delays with a sigma of 1 and a
median of a tenth of the time-out. Scoring starts when the oldest row is twice that median old and
300 reports have come, and goes on for at least as many rows again. The constant is the true rate.
"""

import sys
from collections.abc import Iterator
from itertools import product

import numpy as np
import pyarrow as pa

import pydynnn as dn
from tools.benchmarks.common import print_table

TIMEOUTS = 100, 10_000, 1_000_000, 20_000_000  # in rows, at one a second
RATES = 0.001, 0.03, 0.3
SHOPS = pa.array([f"shop {number}" for number in range(10)])


def run(timeout: int, rate: float, seed: int = 0) -> list[str]:
    rng, median = np.random.default_rng(seed), timeout / 10
    rows = int(max(5 * median, 2 * (300 / rate + 2 * median)))
    shops, times = rng.integers(10, size=rows), np.arange(rows, dtype=float)
    odds = rate / (1 - rate) / 1.2 * np.where(shops == 0, 3, 1)
    truth = odds / (1 + odds)
    labels = (rng.random(rows) < truth).astype(int)
    delays = rng.lognormal(np.log(median), 1, rows).clip(0, 0.99 * timeout)
    reported = np.where(labels, times + delays, np.nan)
    start = int(max(2 * median, np.sort(reported)[299]))

    frame = pa.table(
        {"shop": pa.DictionaryArray.from_arrays(shops, SHOPS), "price": rng.random(rows)}
    )
    model, sizes = dn.StreamClassifier(timeout=timeout, default_label=0), []
    # The store is at its fullest just before `evaluate` ends by timing out every row.
    advance = model.advance
    model.advance = lambda time: (sizes.append(sys.getsizeof(model)), advance(time))
    result = dn.evaluate(model, (frame, labels), time=times, label_time=reported, warmup=start)
    mean = sum(group["predicted"] * group["rows"] for group in result.calibration) / result.rows
    constant, best = (
        -np.log(np.where(labels, p, 1 - p))[start:].mean() for p in (truth.mean(), truth)
    )
    return [
        f"{timeout:,}",
        f"{rate:.1%}",
        *(f"{100 * (1 - loss / constant):.2f}" for loss in (result.log_loss, best)),
        f"{mean / truth.mean():.2f}",
        f"{sizes[0] / 2**20:.0f}",
    ]


def lines() -> Iterator[list[str]]:
    return (run(timeout, rate) for timeout, rate in product(TIMEOUTS, RATES))


def main() -> None:
    header = ["Rows to a time-out", "Rate", "Skill", "Best possible", "Mean / rate", "MiB"]
    print_table(header, lines())
