"""`learn_by_key` on a real Spark, against a plain loop."""

import copy
import os
import re
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import pydynnn as dn
from tests.spark.events import START, changed, orders
from tools.benchmarks._spark import ROLES, by_row, plain_loop, session, start_query, write_parts

pytest.importorskip("pyspark", reason="PySpark is not installed")
if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
    pytest.skip("Spark needs Java 17 or later, which is not installed", allow_module_level=True)

from pydynnn.spark import learn_by_key, model_from_state

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    # A short run is over before Java's optimising compiler pays for itself.
    quick = {"spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}
    with session(tmp_path_factory.mktemp("spark"), **quick) as spark:
        yield spark


def run_stream(spark, model, folder):
    query = start_query(spark, model, folder)
    assert query.awaitTermination(600)
    return [progress.observedMetrics["pydynnn"] for progress in query.recentProgress]


def states_in(spark, folder):
    states = spark.read.format("statestore").load(str(folder / "checkpoint")).collect()
    return {state.key.tenant: state.value.groupState for state in states}


@pytest.mark.parametrize(
    ("model", "labels"), [(dn.StreamClassifier(), "cab"), (dn.StreamRegressor(), (1, 5))]
)
def test_a_shuffled_batch_equals_a_plain_loop(spark, model, labels):
    events = orders(600, labels, key=int)
    shuffled = spark.createDataFrame(events.take(np.random.default_rng(0).permutation(len(events))))
    answers = learn_by_key(shuffled, model, **ROLES)
    assert by_row(answers) == plain_loop(events.to_pylist(), model)


def test_a_stream_equals_a_plain_loop_across_a_restart_and_bad_events(spark, tmp_path):
    model, events = dn.StreamClassifier(timeout=3600, default_label=False), orders(1500)
    # After its first batch, a key's state is its events. After the rest, it is a model.
    first, rest = changed(events[:200], 0, tenant="quiet"), events[200:2000]
    bad = changed(events[:2], 0, time=None)
    alone = changed(events[:1], 0, id="wrong", time=datetime(2091, 1, 1, tzinfo=UTC))
    for part in (first, alone, rest):
        write_parts(part, tmp_path / "events", 1)
    counts = run_stream(spark, model, tmp_path)
    last = pa.concat_tables([changed(bad, 1, id=None, label=True), events[2000:][::-1]])
    write_parts(last, tmp_path / "events", 1)
    counts += run_stream(spark, model, tmp_path)

    good = pa.concat_tables([first, alone, events[200:]]).to_pylist()
    answers = spark.read.parquet(str(tmp_path / "answers"))
    assert by_row(answers) == plain_loop(good, model)
    errors = sorted(row.error for row in answers.where("error is not null").collect())
    assert errors == ["a key must be an int or a str, not NoneType", "time is missing"]
    assert np.sum(counts, axis=0).tolist() == [1501, 2]
    states = states_in(spark, tmp_path)
    # History that is read at speed passes a time-out, but Spark's clock does not.
    assert model_from_state(states.pop("quiet"), model).counters["waiting"] == 1
    # A label whose row the wrong time had timed out would count as unknown.
    for state in states.values():
        assert model_from_state(state, dn.StreamRegressor()).counters["unknown"] == 0


def test_idle_keys_time_out_but_a_wrong_time_or_a_backlog_times_out_nothing(spark, tmp_path):
    def rows(tenant, *times):
        names = {"tenant": tenant, "label": None, "price": 1.0}
        return [names | {"id": str(time), "time": time} for time in times]

    def run(*batches):
        schema = orders(20).select([*ROLES.values(), "price"]).schema
        for events in batches:
            write_parts(pa.Table.from_pylist(events, schema), tmp_path / "events", 1)
        run_stream(spark, model, tmp_path)
        states = states_in(spark, tmp_path)
        counters = {tenant: model_from_state(states[tenant], model).counters for tenant in states}
        sizes.append(len(states["backlog"].content))
        return {tenant: (each["timed_out"], each["waiting"]) for tenant, each in counters.items()}

    # Any two batches are further apart than this time-out, as after an outage.
    model, step = dn.StreamClassifier(timeout=0.1, default_label=False), timedelta(milliseconds=1)
    first, later = [START + n * step for n in range(20)], [START + n * step for n in range(20, 40)]
    hour, sizes = START + timedelta(hours=1), []
    opening = [row for name in ("idle", "back", "wrong", "backlog") for row in rows(name, *first)]
    far_ahead = rows("wrong", *(datetime(year, 1, 1, tzinfo=UTC) for year in (2091, 2092)))
    backlog = rows("wrong", *later) + rows("backlog", *later) + rows("back", hour, hour + step)
    counts = run(opening, far_ahead + rows("wrong", START + timedelta(days=9)), backlog)
    assert counts == {"idle": (0, 20), "back": (20, 2), "wrong": (0, 43), "backlog": (0, 40)}
    assert sizes[0] < 2000

    # Another key's events now show that an hour has passed. Those from before it are still taken.
    counts = run(rows("new", hour, hour + step))
    assert (counts["idle"], counts["back"], counts["new"]) == ((20, 0), (20, 2), (0, 2))
    run(rows("idle", hour + step) + rows("straggler", START))

    loop = copy.deepcopy(model)
    for time in first:
        loop.observe({"price": 1.0}, str(time), time=time)
    loop.advance(START + timedelta(seconds=1))
    answers = by_row(spark.read.parquet(str(tmp_path / "answers")))
    expected = loop.observe_proba({"price": 1.0}, "next", time=hour + step)
    assert answers["idle", str(hour + step)] == expected
    assert model_from_state(states_in(spark, tmp_path)["idle"], model).counters == loop.counters
    assert ("straggler", str(START)) in answers


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"by": "shop_id"}, "distinct columns"),
        ({"key": "price"}, "'price' is of DoubleType"),
        ({"time": "shop"}, "'shop' is of StringType"),
        ({"model": dn.StreamClassifier(timeout=1, default_label="no")}, "labels do not fit"),
        ({"model": dn.StreamRanker()}, "must be a classifier or regressor"),
    ],
)
def test_a_query_that_could_answer_nothing_is_refused_at_once(spark, change, message):
    arguments = {"model": dn.StreamClassifier()} | ROLES | change
    with pytest.raises((TypeError, ValueError), match=message):
        learn_by_key(spark.createDataFrame(orders(20)), **arguments)


def test_the_manual_runs(spark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "spark.md").read_text(encoding="utf-8")
    examples = re.findall(r"^```python spark\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    assert examples
    exec("\n".join(examples), {"spark": spark})


def test_a_state_from_an_earlier_release_is_migrated():
    for name in ("version-1/stream.model", "version-2/events-timeout.model"):
        path = ROOT / "tests" / "saved" / name
        content = path.read_bytes()
        state = pa.compress(content, "zstd", asbytes=True), len(content)
        model = model_from_state(state, dn.StreamClassifier())
        assert model.to_bytes() == dn.load(path).to_bytes() != content
