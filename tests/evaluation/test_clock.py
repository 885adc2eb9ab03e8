"""Labels that come by the clock, against plain loops over a heap."""

import heapq
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import pydynnn as dn
from pydynnn.evaluation import source

HOUR = timedelta(hours=1)


def replay(times, label_times):
    """Yield ("predict" or "learn", row) in the order in which a service would meet them."""
    pending = []
    for row, (now, then) in enumerate(zip(times, label_times, strict=True)):
        while pending and pending[0][0] <= now:
            yield "learn", heapq.heappop(pending)[1]
        yield "predict", row
        if not pd.isna(then):
            heapq.heappush(pending, (then, row))
    yield from (("learn", row) for _, row in sorted(pending))


def calls(spy):
    return [(call, x["id"]) for call, x, _ in spy.calls]


@pytest.mark.parametrize("chunk", [7, 4096])
def test_no_label_is_seen_before_its_time(spy, orders, chunk, monkeypatch):
    monkeypatch.setattr(source, "CHUNK_ROWS", chunk)
    X, y = orders(600)
    X.loc[::5, "known"] = pd.NaT
    result = dn.evaluate(spy, (X, y), time="time", label_time="known")
    assert calls(spy) == list(replay(X["time"], X["known"]))
    latest = X["time"][0]
    for call, x, label in spy.calls:
        assert "known" not in x
        if call == "learn":
            assert label == y[x["id"]]
            latest = max(latest, X["known"][x["id"]])
        else:
            assert latest <= x["time"]
    assert (result.rows, result.timing) == (600, "labels at their own times, 120 never reported")


@pytest.mark.parametrize("delay", [HOUR, np.timedelta64(1, "h"), 3600.0])
def test_a_duration_is_a_label_time_for_every_row(spy, orders, delay):
    X, y = orders(200)
    assert dn.evaluate(spy, (X, y), time="time", delay=delay).timing == "labels 1 hour late"
    assert calls(spy) == list(replay(X["time"], X["time"] + HOUR))


def test_a_model_without_a_timeout_gets_each_row_when_it_would_time_out(spy, orders):
    X, y = orders(300)
    X.loc[y == 0, "known"] = pd.NaT
    limit = timedelta(minutes=20)
    dn.evaluate(spy, (X, y), time="time", label_time="known", timeout=limit, default_label=0)
    assert calls(spy) == list(replay(X["time"], X["time"] + limit))
    learned = [label for call, _, label in spy.calls if call == "learn"]
    assert learned == (X["known"] <= X["time"] + limit).astype(int).tolist() != y.tolist()


def test_baselines_wait_for_the_clock_too(spy, orders):
    X, y = orders(5000)
    result = dn.evaluate(spy, (X, y), time="time", label_time="known", warmup=100)
    known, counts, right, losses = None, np.zeros(2), [], []
    for call, row in replay(X["time"], X["known"]):
        if call == "learn":
            known = y[row]
            counts[known] += 1
        elif row >= 100:
            right.append(known == y[row])
            losses.append(-np.log(counts[y[row]] / counts.sum()))
    assert result.baselines["last_label"].accuracy == pytest.approx(np.mean(right))
    assert result.baselines["majority"].log_loss == pytest.approx(np.mean(losses))


ORDERS = {
    "reversed": lambda frame: frame[::-1],
    "by shop": lambda frame: frame.sort_values("shop", kind="stable"),
    "jittered": lambda frame: frame.iloc[np.argsort(frame["id"] + 9 * frame["price"])],
}


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("door", ["frame", "iterator", "csv", "jsonl"])
def test_rows_out_of_order_are_sorted(spy, orders, order, door, tmp_path, monkeypatch):
    monkeypatch.setattr(source, "CHUNK_ROWS", 40)
    monkeypatch.setattr(source, "_FILE_CHUNK_ROWS", 40)
    X, y = orders(300)
    given = ORDERS[order](X.assign(y=y))
    stream = given.drop(columns="y"), given["y"]
    if door == "iterator":
        stream = zip(stream[0].to_dict("records"), stream[1], strict=True)
    elif door != "frame":
        text = given.astype({"time": str, "known": str})
        text.to_csv(tmp_path / "csv", index=False)
        text.to_json(tmp_path / "jsonl", orient="records", lines=True)
        stream = dn.streams.read(tmp_path / door)
    options = {"predictions": tmp_path / "out", "keep": "shop"}
    result = dn.evaluate(spy, stream, time="time", label_time="known", **options)
    wanted = given.sort_values("time", kind="stable")
    steps = replay(wanted["time"], wanted["known"])
    assert calls(spy) == [(call, wanted["id"].iloc[row]) for call, row in steps]
    assert all(x["shop"] == X["shop"][x["id"]] for _, x, _ in spy.calls)
    assert all(label == y[x["id"]] for call, x, label in spy.calls if call == "learn")
    assert pd.read_csv(tmp_path / "out")["shop"].tolist() == wanted["shop"].tolist()
    assert result.out_of_order == (given["time"] < given["time"].cummax()).sum() > 0


def test_nearly_ordered_rows_are_not_all_held(spy):
    class Jittered(dn.streams.Stream):
        def chunks(self, rows=4096):
            for self.read in range(0, 2000, 100):
                times = self.read + np.arange(100.0) + 30 * (np.arange(100) % 2)
                yield dn.streams.Table(["t"], times[:, None]), np.zeros(100, int)

    stream, ahead = Jittered(), []
    dn.evaluate(spy, stream, time="t", progress=lambda done: ahead.append(stream.read - done))
    assert max(ahead) <= 0
    times = [x["t"] for call, x, _ in spy.calls if call == "predict"]
    assert (len(times), times) == (2000, sorted(times))


@pytest.mark.parametrize("by", ["delay", "label_time"])
def test_a_model_with_a_timeout_is_fed_as_a_service_feeds_it(orders, by, tmp_path):
    X, y = orders(900)
    features, now = X[["price", "shop"]], X["time"]
    heard = (now + HOUR if by == "delay" else X["known"]).where(y == 1)
    looped, model = (dn.StreamClassifier(timeout=5 * HOUR, default_label=0) for _ in range(2))
    rows, answers = features.to_dict("records"), []
    for call, row in replay(now, heard):
        if call == "predict":
            answers.append(looped.observe_proba(rows[row], row, time=now[row]).get(1, 0))
        else:
            looped.reveal(row, 1, time=heard[row])
    looped.advance(now.max() + 5 * HOUR)
    options = {by: HOUR if by == "delay" else heard, "predictions": tmp_path / "out"}
    result = dn.evaluate(model, (rows, y), time=now, **options)
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out")["p(1)"], answers, atol=1e-7)
    assert result.counters == model.counters == looped.counters
    assert np.array_equal(model.predict_proba(features), looped.predict_proba(features))


def test_weights_do_not_favour_reported_rows_over_those_that_time_out(orders):
    X, y = orders(900)
    stream, options = (X[["price", "shop"]], y), {"time": X["time"], "delay": HOUR}
    plain, heavy = (
        dn.evaluate(dn.StreamClassifier(timeout=2 * HOUR, default_label=0), stream, **options, **w)
        for w in ({}, {"weight": np.full(900, 50)})
    )
    assert heavy.predicted_rate == pytest.approx(plain.predicted_rate)


def test_a_frames_time_index_is_its_time(spy, orders):
    X, y = orders(100)
    dn.evaluate(spy, (X[["id", "time"]].set_index("time"), y), delay=HOUR)
    assert calls(spy) == list(replay(X["time"], X["time"] + HOUR))


def zoned(frame):
    times = {name: frame[name].dt.tz_localize("Asia/Tokyo") for name in ("time", "known")}
    return frame.assign(**times)


def as_text(frame):
    return frame.astype({"time": str, "known": str})


CONTAINERS = {
    "zoned": zoned,
    "text": as_text,
    "dicts": lambda frame: frame.to_dict("records"),
    "polars": lambda frame: pl.from_pandas(zoned(frame)),
    "arrow": lambda frame: pa.Table.from_pandas(zoned(frame)),
    "records": lambda frame: frame.to_records(index=False),
    "table": lambda frame: dn.streams.Table(tuple(frame), frame.to_numpy()),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_times_may_be_columns_of_any_container(spy, orders, container):
    X, y = orders(150)
    dn.evaluate(spy, (CONTAINERS[container](X), y), time="time", label_time="known")
    assert calls(spy) == list(replay(X["time"], X["known"]))
    assert {name for _, x, _ in spy.calls for name in x} == {"id", "price", "shop", "time"}


@pytest.mark.parametrize("source", ["pairs", "csv", "parquet"])
def test_times_may_be_columns_of_a_stream(spy, orders, source, tmp_path):
    X, y = orders(150)
    X.loc[::3, "known"] = pd.NaT
    stream = zip(X.to_dict("records"), y, strict=True)
    if source != "pairs":
        getattr(X.assign(y=y), f"to_{source}")(tmp_path / "rows", index=False)
        stream = dn.streams.read(tmp_path / "rows")
    dn.evaluate(spy, stream, time="time", label_time="known")
    assert calls(spy) == list(replay(X["time"], X["known"]))
    assert "known" not in spy.calls[0][1]


@pytest.mark.parametrize("container", [pd.DataFrame, CONTAINERS["dicts"]])
def test_a_column_whose_values_are_given_as_label_times_is_no_feature(spy, orders, container):
    X, y = orders(50)
    dn.evaluate(spy, (container(X), y), time=X["time"], label_time=X["known"].to_numpy())
    assert list(spy.calls[0][1]) == ["id", "price", "shop", "time"]
    assert "known" in X


@pytest.mark.parametrize("warmup", [0, 250, 4096, 4500, timedelta(days=1)])
def test_a_warmup_is_learned_but_not_scored(orders, warmup):
    X, y = orders(4500)
    rows = X[["price"]], y
    first = warmup if isinstance(warmup, int) else (X["time"] < X["time"][0] + warmup).sum()
    right = dn.evaluate(dn.StreamClassifier(), rows, window=1).curve[first:]
    result = dn.evaluate(dn.StreamClassifier(), rows, time=X["time"], warmup=warmup, window=1)
    assert (result.warmup, result.rows) == (first, 4500 - first)
    assert result.curve.tolist() == right.tolist()
    assert result.curve_rows.tolist() == list(range(first + 1, 4501))
    if len(right):
        assert result.accuracy == pytest.approx(right.mean())
        assert (result.curve_times == X["time"][first:]).all()


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (None, {"time": "when"}, "no column 'when' for time"),
        (None, {"time": "shop"}, "not a time in ISO form"),
        (None, {"time": np.arange(7)}, "has 7 times"),
        (None, {"time": np.arange(700)}, "has 700 times"),
        (None, {"time": None}, "need each row's time"),
        (None, {"time": None, "label_time": None, "delay": HOUR}, "needs each row's time"),
        (None, {"time": None, "label_time": None, "warmup": HOUR}, "needs each row's time"),
        (None, {"delay": 5}, "not both"),
        (None, {"label_time": None, "delay": -HOUR}, "delay must be at least 0"),
        (None, {"label_time": None, "timeout": HOUR}, "a timeout needs"),
        (None, {"default_label": 0}, "needs a timeout"),
        (None, {"timeout": HOUR, "default_label": "no"}, "default label does not fit"),
        (None, {"keep": "id"}, "needs that file"),
        (None, {"positive": "yes"}, "there are 0 and 1"),
        (lambda X: X[::-1], {"time": None, "label_time": None}, "backward order by 'time'"),
        (None, {"time": 20240101 + np.arange(200) // 10, "label_time": None}, "look like dates"),
        (None, {"weight": -np.ones(200)}, "weight must be from 0"),
        (lambda X: X.assign(time=X["time"].where(X["id"] != 9)), {}, "row 10 has no time"),
        (lambda X: X.assign(known=X["time"] - HOUR), {}, "before the row itself"),
        (lambda X: X.assign(known=zoned(X)["known"]), {}, "has a time zone"),
        (lambda X: X.assign(known=X["known"] - X["time"]), {}, "before the row itself"),
        (lambda X: X.drop(columns="known").to_dict("records"), {}, "no row has the key 'known'"),
        (lambda X: X.to_numpy().tolist(), {}, "no named columns"),
    ],
)
def test_a_mistake_is_refused_before_the_model_changes(spy, orders, change, options, cause):
    X, y = orders(200)
    with pytest.raises((ValueError, TypeError), match=cause):
        dn.evaluate(
            spy,
            (change(X) if change else X, y),
            **{"time": "time", "label_time": "known"} | options,
        )
    assert spy.calls == []
