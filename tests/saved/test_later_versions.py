"""Files of formats 2 and 3 open in every later release, and answer about as they did."""

import json
import pickle
from pathlib import Path

import pytest

import pydynnn as dn
from pydynnn.models import _saving
from tests.saved import version_3
from tests.saved.cases import distance, pairs_of
from tests.saved.version_2 import CASES, METADATA, answers, conduct, serve

HERE = Path(__file__).parent
SAVED = {
    f"{folder}/{name}": case
    for folder, cases in (("version-2", CASES), ("version-3", version_3.CASES))
    for name, case in cases.items()
}


def assert_carries_on(model, name):
    """It answers about as it did. What it then learns is today's learner's business."""
    path = HERE / name
    expected = json.loads(path.with_name("answers.json").read_text())[path.name]
    found = conduct(model, SAVED[name])
    now, then = found["now"], expected["now"]
    assert now["counters"].items() >= then["counters"].items()
    for score, value in then["metrics"].items():
        assert now["metrics"][score] == pytest.approx(value, rel=2e-3, abs=2e-3, nan_ok=True)
    if isinstance(model, dn.Regressor):
        assert now["outputs"] == pytest.approx(then["outputs"], rel=0.02, nan_ok=True)
    elif name != "version-2/events-timeout":  # a time-out spoiled that release's answers
        assert distance(now["outputs"], then["outputs"]) < 0.02
    now, then = found["later"]["counters"], expected["later"]["counters"]
    assert now["learned"] > found["now"]["counters"]["learned"]
    assert now["learned"] + now["held"] >= then["learned"] + then.get("held", 0)


@pytest.mark.parametrize("name", SAVED)
def test_a_file_carries_on(name):
    model = dn.load(HERE / f"{name}.model")
    assert model.metadata == METADATA
    assert_carries_on(model, name)


@pytest.mark.parametrize("name", [name for name, case in SAVED.items() if case.pickled])
def test_a_pickle_carries_on(name):
    assert_carries_on(pickle.loads((HERE / f"{name}.pickle").read_bytes()), name)


def test_a_ranker_carries_on():
    ranker = dn.load(HERE / "version-3/ranker.model")
    expected = json.loads((HERE / "version-3/ranker.json").read_text())
    assert ranker.counters.items() >= expected["counters"].items()
    assert version_3.scores(ranker) == pytest.approx(expected["scores"], abs=0.02)
    assert ranker.reveal(999, 1, time=1000) or ranker.reveal(998, 0, time=1000)


@pytest.mark.parametrize("name", ["events", "regressor", "late-labels"])
def test_a_file_opens_where_its_budget_is_now_shared_out_differently(name):
    """Another budget in the header stands for a build whose parts have other sizes."""
    case, plans = CASES[name], set()
    pairs = pairs_of(case)
    for budget in range(450_000, 1_050_000, 100_000):
        model = case.make(max_bytes=budget)
        serve(model, case, pairs, 0, case.rows)
        header, arrays = _saving.snapshot(model)
        header["parameters"]["max_bytes"] += 300_000
        again = _saving.restore(header, arrays)
        saved = arrays, _saving.snapshot(again)[1]
        plans.add(tuple(each["learner/networks/halvings"].item() for each in saved))
        outputs = [answers(each, pairs)["outputs"] for each in (again, model)]
        assert outputs[0] == pytest.approx(outputs[1], rel=0.02, abs=0.02)
    assert any(before != after for before, after in plans)
