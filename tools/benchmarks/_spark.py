"""A Spark session on the loopback interface, and the plain loop that its answers must equal."""

import copy
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

import pydynnn as dn
from tools.benchmarks.common import data_dir

ROLES = {"by": "tenant", "key": "id", "time": "time", "label": "label"}
ROCKSDB = "org.apache.spark.sql.execution.streaming.state.RocksDBStateStoreProvider"

Answers = dict[tuple[Any, Any], Any]  # by tenant and id


@contextmanager
def session(folder: Path, master: str = "local[1]", **options: object) -> Iterator[Any]:
    from pyspark.sql import SparkSession

    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.local.dir": folder / "local",
        "spark.sql.warehouse.dir": folder / "warehouse",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": 2,
        "spark.sql.streaming.stateStore.providerClass": ROCKSDB,
    }
    builder = SparkSession.builder.master(master)
    for name, value in (settings | options).items():
        builder = builder.config(name, str(value))
    with builder.getOrCreate() as spark:
        yield spark


def ci_builds() -> pa.Table:
    """Give the builds by project and, an hour after each, its outcome, in Spark's order."""
    builds = parquet.read_table(data_dir() / "clocked" / "ci_builds.parquet").to_pandas()
    builds["tenant"] = builds.pop("project").astype(object)
    builds["id"], builds["time"] = builds.index, builds["time"].dt.tz_localize("UTC")
    builds = builds.astype({"prev_commit_resolution_status": object})
    outcomes = builds[list(ROLES.values())].assign(time=builds["time"] + np.timedelta64(1, "h"))
    tables = [pa.table(builds.drop(columns="label")), pa.table(outcomes)]
    events = pa.concat_tables(tables, promote_options="default").replace_schema_metadata()
    return events.sort_by([("time", "ascending"), ("id", "ascending")])


def write_parts(events: pa.Table, folder: Path, parts: int) -> None:
    """Add files of events, which Spark's file source will take in this order."""
    folder.mkdir(exist_ok=True)
    size, first = -(-len(events) // parts), len(list(folder.iterdir()))
    for number in range(first, first + parts):
        path = folder / f"{number:04}.parquet"
        parquet.write_table(events.slice((number - first) * size, size), path)
        os.utime(path, (1e9 + number, 1e9 + number))


def start_query(spark: Any, model: dn.Model, folder: Path) -> Any:
    """Take the new files in `events`, one to a batch, and write to `answers`."""
    from pydynnn.spark import learn_by_key

    source = str(folder / "events")
    reader = spark.readStream.schema(spark.read.parquet(source).schema)
    events = reader.option("maxFilesPerTrigger", 1).parquet(source)
    writer = learn_by_key(events, model, **ROLES).writeStream.trigger(availableNow=True)
    writer = writer.option("checkpointLocation", str(folder / "checkpoint"))
    return writer.format("parquet").start(str(folder / "answers"))


def plain_loop(events: Iterable[dict[str, Any]], model: dn.Model) -> Answers:
    """Give each row's probabilities, or a regressor's number. It empties the events' roles."""
    models, answers = {}, {}
    observe = "observe_proba" if isinstance(model, dn.Classifier) else "observe"
    for event in events:
        tenant, key, time, label = map(event.pop, ROLES.values())
        if tenant not in models:
            models[tenant] = copy.deepcopy(model)
        if label is None:
            answers[tenant, key] = getattr(models[tenant], observe)(event, key, time=time)
        else:
            models[tenant].reveal(key, label, time=time)
    return answers


def by_row(answers: Any) -> Answers:
    """Give a Spark frame's answers in the plain loop's form, and refuse any that came twice."""
    rows = answers.where("error is null").toArrow().to_pylist(maps_as_pydicts="strict")
    found = {
        (row["tenant"], row["id"]): row.get("probabilities", row["prediction"]) for row in rows
    }
    if len(found) < len(rows):
        raise ValueError(f"{len(rows) - len(found):,} rows were answered twice")
    return found
