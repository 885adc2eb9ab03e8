"""On ci_builds by project, Spark's answers must equal a plain loop's: in batch, and in a stream
whose executor and driver are killed in the middle of a micro-batch.

    python -m tools.checks.spark_kills

It starts a cluster of two executors on the loopback interface, and needs Java and PYDYNNN_DATA.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pyspark

import pydynnn as dn
from pydynnn.spark import learn_by_key
from tools.benchmarks import _spark

BATCHES = 6
MODEL = dn.StreamClassifier(timeout=86_400, default_label=0)


def drive(folder: Path) -> None:
    """Run the stream, from its checkpoint if it has one."""
    with _spark.session(folder, "local-cluster[2,1,1024]") as spark:
        _spark.start_query(spark, MODEL, folder).awaitTermination()


def start_driver(folder: Path) -> psutil.Popen:
    home = {"SPARK_HOME": pyspark.__path__[0], "SPARK_SCALA_VERSION": "2.13"}
    command = [sys.executable, "-m", "tools.checks.spark_kills", str(folder)]
    return psutil.Popen(command, env=os.environ | home, stdout=subprocess.DEVNULL)


def wait_for_batch(driver: psutil.Popen, folder: Path, batch: int) -> None:
    """Return when a batch has begun to write its answers, and is not yet committed."""

    def written() -> int:
        return len(list((folder / "answers").glob("part-*")))

    before = None
    while before is None or written() == before:
        if driver.poll() is not None or (folder / "checkpoint" / "commits" / str(batch)).exists():
            raise RuntimeError(f"batch {batch} was not caught while it ran")
        if before is None and (folder / "checkpoint" / "offsets" / str(batch)).exists():
            before = written()
        time.sleep(0.005)


def is_executor(process: psutil.Process) -> bool:
    try:
        return "ExecutorBackend" in " ".join(process.cmdline())
    except psutil.NoSuchProcess:  # Spark starts many brief ones
        return False


def kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def stream_with_kills(folder: Path) -> None:
    driver = start_driver(folder)
    try:
        wait_for_batch(driver, folder, 1)
        executor = next(filter(is_executor, driver.children(recursive=True)))
        kill([executor, *executor.children(recursive=True)])
        print("killed an executor in batch 1", flush=True)
        wait_for_batch(driver, folder, 3)
    finally:
        kill([driver, *driver.children(recursive=True)])
    print("killed the driver and its cluster in batch 3", flush=True)
    if start_driver(folder).wait():
        raise RuntimeError("the restarted query failed")


def main(folder: Path) -> None:
    events = _spark.ci_builds()
    expected = _spark.plain_loop(events.to_pylist(), MODEL)
    _spark.write_parts(events, folder / "events", BATCHES)
    stream_with_kills(folder)
    with _spark.session(folder) as spark:
        batch = learn_by_key(spark.read.parquet(str(folder / "events")), MODEL, **_spark.ROLES)
        stream = spark.read.parquet(str(folder / "answers"))
        for name, answers in (("batch", batch), ("stream", stream)):
            if _spark.by_row(answers) != expected:
                sys.exit(f"the {name} differs from the plain loop")
            print(f"the {name} answers {len(expected):,} rows once each, as the plain loop does")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        drive(Path(sys.argv[1]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch))
