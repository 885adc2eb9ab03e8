"""The flags for the clock, for a model's options, for output files and for regression."""

import io
import json
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pydynnn as dn

CLOCK = "--label y --time at --label-time heard"


@pytest.fixture
def orders(frame):
    """Only "up" is reported, within five hours. The rows are also in orders.csv."""
    frame["id"] = [f"=A{row}" if row == 3 else f"A{row:05}" for row in range(len(frame))]
    frame["at"] = pd.date_range("2026-01-05", periods=len(frame), freq="20min")
    frame["heard"] = (frame["at"] + pd.to_timedelta(5 * frame.noise, "h")).dt.round("s")
    frame["heard"] = frame["heard"].where(frame.y == "up")
    frame.to_csv("orders.csv", index=False)
    return frame


@pytest.fixture
def prices(frame):
    frame["y"] = (9000 * frame["size"] + 3000 * (frame.colour == "red") + 500 * frame.noise).round()
    frame.to_csv("prices.csv", index=False)
    return frame


def test_the_clocks_flags_equal_the_librarys_options(cli, orders):
    flags = "--timeout 6h --default-label down --warmup 2d --positive down --ignore id --json"
    found = json.loads(cli(f"evaluate orders.csv {CLOCK} {flags}").out)
    expected = dn.evaluate(
        dn.StreamClassifier(timeout=timedelta(hours=6), default_label="down"),
        (orders.drop(columns=["y", "id"]), orders.y),
        time="at",
        label_time="heard",
        warmup=timedelta(days=2),
        positive="down",
    )
    assert found["rows"] == 600 - 144
    assert found["accuracy"] > 0.85
    for score in ("accuracy", "log_loss", "average_precision"):
        assert found[score] == pytest.approx(getattr(expected, score))


def test_the_labels_time_is_no_feature_of_the_saved_model(cli, orders):
    cli(f"evaluate orders.csv {CLOCK} --timeout 6h --default-label down --save model")
    assert set(dn.load("model").feature_names_) == {"size", "noise", "colour", "id", "at"}


def test_a_delay_in_time_equals_the_same_delay_in_rows(cli, orders):
    common = "evaluate orders.csv --label y --ignore heard --model sbp --json --delay"
    by_time, by_rows = (json.loads(cli(f"{common} {d}").out) for d in ("70m --time at", "3"))
    assert by_time["log_loss"] == by_rows["log_loss"]


def test_a_file_out_of_order_is_sorted_and_the_output_says_so(cli, orders):
    orders[::-1].to_csv("reversed.csv", index=False)
    assert "backward order by 'at'" in cli("evaluate reversed.csv --label y").err
    forward, backward = (cli(f"evaluate {name}.csv {CLOCK}").out for name in ("orders", "reversed"))
    assert backward.split("\n\n")[0] == forward.split("\n\n")[0]
    assert "Sorted by time: 599 rows" in backward


def test_a_rare_class_is_the_positive_one_and_its_scores_lead(cli, frame):
    frame["y"] = np.where(frame["size"] > 0.8, "fraud", "genuine")
    frame.assign(w=np.where(frame.y == "fraud", 1, 10)).to_csv("sampled.csv", index=False)
    lines = cli("evaluate sampled.csv --weight w --warmup 100 --save model").out.splitlines()
    assert [line[:8].strip() for line in lines[2:5]] == ["average", "AUC", "log loss"]
    frauds = (frame.y[100:] == "fraud").sum()
    assert f"'fraud' is {100 * frauds / (5000 - 9 * frauds):.3g} % of the rows" in lines[-1]
    assert "w" not in dn.load("model").feature_names_


def test_control_characters_are_escaped_only_on_a_terminal(cli, frame, monkeypatch):
    frame.assign(y="\x1b[31m").to_csv("codes.csv", index=False)
    cli("evaluate codes.csv --save model")
    assert cli("predict model codes.csv --rows 1").out == "\x1b[31m\n"
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    assert cli("predict model codes.csv --rows 1").out == "\\x1b[31m\n"


def test_set_gives_the_model_its_options(cli, frame):
    cli("evaluate data.csv --set balanced=true --set max_bytes=500_000 --save stream")
    cli("evaluate data.csv --model qpso --set hidden=3 --save network")
    assert dn.load("stream").parameters.items() >= {"balanced": True, "max_bytes": 500_000}.items()
    assert dn.load("network").parameters["hidden"] == 3


@pytest.mark.parametrize(("flag", "names"), [("colour,size", ["colour", "size"]), ("[]", [])])
def test_entities_reach_the_model(cli, frame, flag, names):
    cli(f"evaluate data.csv --entities {flag} --save model")
    assert list(dn.load("model").parameters["entities"]) == names


def test_predictions_carry_the_kept_columns_as_text(cli, orders):
    flags = "--label y --ignore heard --ignore id --keep id --predictions rows.csv --json"
    accuracy = json.loads(cli(f"evaluate orders.csv {flags} --report report.html").out)["accuracy"]
    rows = pd.read_csv("rows.csv")
    assert rows.id.tolist() == orders.id.replace("=A3", "'=A3").tolist()
    assert rows.label.tolist() == orders.y.tolist()
    assert (rows.prediction == rows.label).mean() == pytest.approx(accuracy)
    assert f"{accuracy:.4f}" in Path("report.html").read_text("utf-8")


def test_predict_keeps_a_column_beside_each_answer(cli, orders):
    cli("evaluate data.csv --save model")
    rows = pd.read_csv(io.StringIO(cli("predict model orders.csv --keep id").out))
    assert rows.id[4:].tolist() == orders.id[4:].tolist()
    expected = dn.load("model").predict(orders[["size", "noise", "colour"]])
    assert rows.prediction.tolist() == expected.tolist()


def test_whole_amounts_as_a_label_get_advice_that_works(cli, prices):
    run = cli("evaluate prices.csv")
    assert run.status == 2
    assert "--task regression" in run.err
    found = json.loads(cli("evaluate prices.csv --task regression --warmup 200 --json").out)
    data = prices.drop(columns="y"), prices.y
    assert found["rmse"] == pytest.approx(dn.evaluate(dn.StreamRegressor(), data, warmup=200).rmse)
    assert found["r2"] > 0.95


@pytest.mark.parametrize(("name", "kind"), [("stream", "Stream"), ("hybrid", "Network")])
def test_a_saved_regressor_predicts_with_intervals_and_resumes(cli, prices, name, kind):
    cli(f"evaluate prices.csv --task regression --model {name} --save model")
    model, X = dn.load("model"), prices.drop(columns="y")
    assert type(model).__name__ == f"{kind}Regressor"
    rows = pd.read_csv(io.StringIO(cli("predict model prices.csv --intervals --coverage 0.5").out))
    expected = np.column_stack([model.predict(X), model.predict_interval(X, 0.5)])
    np.testing.assert_allclose(rows, expected, rtol=1e-6)
    assert cli("evaluate prices.csv --resume model --save model").status == 0
    assert dn.load("model").counters["learned"] == 1200


def test_compare_ranks_a_refitted_learner_by_the_chosen_score(cli, frame):
    models = "--model stream --model lightgbm.LGBMClassifier --refit-every 200"
    run = cli(f"compare data.csv {models} --score log_loss --warmup 200 --seeds 1 --jobs 1 --out r")
    result = dn.evaluate(dn.StreamClassifier(), (frame.drop(columns="y"), frame.y), warmup=200)
    _, ours, theirs = next(line for line in run.out.splitlines() if "data" in line).split()
    assert float(ours) == pytest.approx(result.log_loss, abs=1e-4)
    assert 0 < float(theirs) < 0.4


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--set colour=red", "colour"),
        ("--entities color", "'color' is none of the features"),
        ("--set balanced", "NAME=VALUE"),
        ("--set max_bytes=10", "max_bytes must be at least"),
        ("--delay 3h", "--time"),
        ("--delay soon", "soon"),
        ("--horizon 7d", "--horizon needs --time"),
        ("--horizon 7d --time size --delay 5", "no --delay"),
        ("--horizon soon --time size", "--horizon must be a duration"),
        ("--time nowhere", "nowhere"),
        ("--default-label up", "--timeout"),
        ("--keep size", "--predictions"),
        ("--task regression", "--task classification"),
        ("--task ranking", "ranking"),
    ],
)
def test_a_mistake_in_these_flags_is_named_in_one_line(cli, frame, flags, cause):
    run = cli(f"evaluate data.csv {flags}")
    assert (run.status, run.out) == (2, "")
    assert cause in run.err.splitlines()[-1]


@pytest.fixture
def sales(cli):
    """Three shops' daily sales with a weekly pattern. They are also in sales.csv."""
    days = pd.date_range("2025-01-01", periods=120).repeat(3)
    frame = pd.DataFrame({"day": days, "shop": ["a", "b", "c"] * 120})
    noise = np.random.default_rng(0).normal(size=360)
    frame["y"] = (np.tile([10, 20, 40], 120) * (1 + (days.day_of_week > 4)) + noise).round(2)
    frame.to_csv("sales.csv", index=False)
    return frame


FORECAST = "evaluate sales.csv --task regression --time day --horizon 7d --entities shop"


def test_the_forecasting_flags_equal_the_librarys_options(cli, sales):
    found = json.loads(cli(f"{FORECAST} --warmup 60d --coverage 0.8 --save model --json").out)
    week = timedelta(days=7)
    options = {"time": "day", "horizon": week, "warmup": timedelta(days=60), "coverage": 0.8}
    model = dn.StreamRegressor(entities=["shop"], horizon=week)
    expected = dn.evaluate(model, (sales.drop(columns="y"), sales.y), **options)
    for score in ("rmse", "mase", "pinball_loss", "interval_coverage"):
        assert found[score] == pytest.approx(getattr(expected, score))
    weekly_change = np.abs(sales.y - sales.y.shift(21))[180:].mean()
    assert found["baselines"]["seasonal"]["mae"] == pytest.approx(weekly_change)
    assert dn.load("model").parameters == model.parameters


def test_predict_gives_a_saved_forecasters_quantiles(cli, sales):
    assert "seasonal" in cli(f"{FORECAST} --save model").out.splitlines()[0]
    coming = sales.drop(columns="y")[-21:].assign(day=lambda rows: rows.day + timedelta(days=7))
    coming.to_csv("coming.csv", index=False)
    rows = pd.read_csv(io.StringIO(cli("predict model coming.csv --quantiles 0.1,0.9").out))
    assert list(rows) == ["prediction", "q(0.1)", "q(0.9)"]
    expected = dn.load("model").predict_quantiles(coming, [0.1, 0.9])
    np.testing.assert_allclose(rows.iloc[:, 1:], expected, rtol=1e-6)
    np.testing.assert_allclose(rows.prediction, sales.y[-21:], atol=8)
    assert "between 0 and 1" in cli("predict model coming.csv --quantiles 10,90").err
