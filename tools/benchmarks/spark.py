"""Rows a CPU second of `learn_by_key`, beside a plain loop over dicts that are already in memory.

Spark's time is that of Java and of all Python workers, from reading Parquet to writing it, after a
run that warms them up. It needs Java.
"""

import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import pyarrow as pa

import pydynnn as dn
from pydynnn.spark import learn_by_key
from tools.benchmarks import _spark
from tools.benchmarks.common import print_table

ROWS = 1_000_000
LOOPED_KEYS = 0.05  # the share of the keys that the plain loop takes


def orders(rows: int, keys: int) -> pa.Table:
    """Rows of two numbers, a user and a shop, ten to a second, with labels ten minutes late."""
    random, number = np.random.default_rng(0), np.arange(rows)
    price, size, shop = random.normal(size=rows), random.normal(size=rows), number % 7
    roles = {"tenant": random.integers(keys, size=rows), "id": number}
    users = np.char.add("user", random.integers(500, size=rows).astype(str))
    features = {"price": price, "size": size, "user": users, "shop": [f"shop{n}" for n in shop]}
    label = price + shop / 3 + random.logistic(size=rows) > 2
    tables = [
        pa.table(roles | {"time": number / 10} | features),
        pa.table(roles | {"time": number / 10 + 600.05, "label": label}),
    ]
    return pa.concat_tables(tables, promote_options="default").sort_by("time")


def cpu_seconds(job: Callable[[], object]) -> float:
    """Spark ends a Python worker that has been idle for a minute, and no parent inherits its time.
    So the processes are also read while the job runs."""
    spent: dict[int, float] = {}

    def read() -> float:
        for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                spent[process.pid] = sum(process.cpu_times()[:4])
        return sum(spent.values())

    start = read()
    with ThreadPoolExecutor() as threads:
        running = threads.submit(job)
        while wait([running], timeout=10).not_done:
            read()
        running.result()
    return read() - start


def measure(spark: Any, events: pa.Table, batches: int, folder: Path) -> list[str]:
    def in_one_batch() -> None:
        frame = spark.read.parquet(str(folder / "events"))
        learn_by_key(frame, model, **_spark.ROLES).write.parquet(str(folder / "batch"))

    folder.mkdir()
    model, rows = dn.StreamClassifier(), events["label"].null_count
    _spark.write_parts(events, folder / "events", batches)
    batch = cpu_seconds(in_one_batch)
    stream = cpu_seconds(lambda: _spark.start_query(spark, model, folder).awaitTermination())
    states = spark.read.format("statestore").load(str(folder / "checkpoint"))
    state_bytes = states.selectExpr("avg(length(value.groupState.content))").first()[0]

    tenants = events["tenant"].to_numpy()
    few = events.filter(tenants <= LOOPED_KEYS * tenants.max()).to_pylist()
    start = time.process_time()
    expected = _spark.plain_loop(few, model)
    loop = len(expected) / (time.process_time() - start)
    for name in ("batch", "answers"):
        answers = spark.read.parquet(str(folder / name))
        compared = answers.where(answers.tenant <= LOOPED_KEYS * tenants.max())
        if answers.count() != rows or _spark.by_row(compared) != expected:
            raise ValueError(f"the rows in {name!r} differ from the plain loop's")
    rates = [f"{rate:,.0f}" for rate in (loop, rows / batch, rows / stream)]
    return [f"{rows:,}", str(batches), *rates, f"{state_bytes / 1000:.1f}"]


def lines(spark: Any, folder: Path) -> Iterator[list[str]]:
    measure(spark, orders(ROWS // 10, 20), 2, folder / "warm-up")
    yield ["100", *measure(spark, orders(ROWS, 100), 4, folder / "few")]
    yield ["100", *measure(spark, orders(3 * ROWS, 100), 3, folder / "long")]
    yield ["10,000", *measure(spark, orders(ROWS // 2, 10_000), 1, folder / "many")]


def main() -> None:
    rates = ["Plain loop", "Spark, batch", "Spark, streaming"]
    with tempfile.TemporaryDirectory() as folder, _spark.session(Path(folder)) as spark:
        header = ["Keys", "Rows", "Micro-batches", *rates, "State, kB a key"]
        print_table(header, lines(spark, Path(folder)))
