"""Files that a release wrote open in every later one. Never rewrite them."""

import copy
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import pydynnn as dn
from pydynnn import _format, _migrations
from tests.contract.rows import state
from tests.saved import cases

FOLDER = Path(__file__).parent / "version-1"
ANSWERS = json.loads((FOLDER / "answers.json").read_text())

# Each model observed 603 rows like these under the keys 0 to 602, with labels three rows late.
ROWS = [{"size": 0.9, "colour": "red"}, {"size": -1.2, "colour": "blue", "age": 3}, {"age": 7}]


def assert_answers_as_it_did(model, name):
    assert type(model).__name__ == ANSWERS[name]["kind"]
    assert model.classes_.tolist() == ["big", "blue", "red"]
    assert cases.distance(model.predict_proba(ROWS), ANSWERS[name]["probabilities"]) < 0.02


@pytest.mark.parametrize("name", ANSWERS)
def test_a_version_1_file_opens_whole_and_goes_on(name, tmp_path):
    model = dn.load(FOLDER / f"{name}.model")
    assert_answers_as_it_did(model, name)
    model.save(tmp_path / "again")
    assert_answers_as_it_did(dn.load(tmp_path / "again"), name)

    assert [model.reveal(key, "big") for key in (599, 600, 602)] == [False, True, True]
    model.partial_fit(ROWS * 100, ["red", "big", "new"] * 100)
    assert model.predict(ROWS).tolist() == ["red", "big", "new"]


def test_a_version_1_model_learns_new_ids_as_tokens():
    model = dn.load(FOLDER / "stream.model")
    users = [user * 37 % 400 for user in range(6000)]
    rows = [{"colour": f"c{user}"} for user in users]
    labels = [("big", "red")[user * user % 7 % 2] for user in users]
    model.partial_fit(rows, labels)
    assert (model.predict(rows[:400]) == labels[:400]).mean() > 0.95
    assert len(model._tables()[0].columns) < 10


def test_a_version_1_model_learns_ids_as_a_new_one_does():
    model, rng = dn.load(FOLDER / "stream.model"), np.random.default_rng(0)
    truth, users = rng.choice(["big", "red"], 2000), rng.integers(2000, size=22_000)
    rows = [{"user": f"u{user}", "size": rng.normal()} for user in users]
    model.partial_fit(rows[:-2000], truth[users[:-2000]])
    assert np.mean(model.predict(rows[-2000:]) == truth[users[-2000:]]) > 0.95


def test_a_version_1_pickle_opens():
    model, detector, trainer = pickle.loads((FOLDER / "objects.pickle").read_bytes())
    assert_answers_as_it_did(model, "diverse-tree")
    assert len(detector.update_many([1] * 100)) == 1  # it remembers 500 zeros
    assert trainer == dn.QuantumPSO(radius=0.7)


CASES = FOLDER / "cases"
RECORD = json.loads((CASES / "answers.json").read_text())


def assert_carries_on(model, name):
    """It answers about as it did. What it then learns is today's learner's business."""
    found, expected = cases.conduct(model, cases.SMALL[name]), RECORD[name]
    assert found["now"]["counters"].items() >= expected["now"]["counters"].items()
    assert cases.distance(found["now"]["probabilities"], expected["now"]["probabilities"]) < 0.02
    for stage, answers in found.items():
        assert answers["counters"]["learned"] == expected[stage]["counters"]["learned"], stage
        assert answers["classes"] == expected[stage]["classes"], stage
    assert found["now"]["features"] == expected["now"]["features"]


@pytest.mark.parametrize("name", cases.SMALL)
def test_a_version_1_model_carries_on(name):
    assert_carries_on(dn.load(CASES / f"{name}.model"), name)


@pytest.mark.parametrize("name", cases.SMALL)
def test_a_version_1_model_saves_again(name, tmp_path):
    dn.load(CASES / f"{name}.model").save(tmp_path / "again")
    model = dn.load(tmp_path / "again")
    assert_carries_on(model, name)
    assert state(copy.deepcopy(model)) == state(model)


@pytest.mark.parametrize("name", [name for name, case in cases.SMALL.items() if case.pickled])
def test_a_version_1_pickle_carries_on(name):
    assert_carries_on(pickle.loads((CASES / f"{name}.pickle").read_bytes()), name)


@pytest.mark.parametrize("name", cases.DETECTORS)
def test_a_version_1_detector_raises_the_same_alarms(name):
    detector = pickle.loads((CASES / "detectors.pickle").read_bytes())[name]
    assert cases.alarms(copy.deepcopy(detector)) == RECORD["detectors"][name]
    assert cases.alarms(detector) == RECORD["detectors"][name]


@pytest.mark.parametrize(
    ("name", "array", "least"),
    [
        ("stream-full", "networks/replay/count", 8192),
        ("stream-full", "long_neighbours/count", 1024),
        ("stream-full", "networks/archive/count", 2),
        ("diverse-drifting", "diverse_left", 1),
        ("ddd-drifting", "drifting", 1),
        *((f"network-{trainer}", "trainer/slice", 1) for trainer in cases.TRAINERS),
    ],
)
def test_the_files_hold_full_buffers_and_unfinished_work(name, array, least):
    _, arrays = _migrations.upgraded(*_format.unpack((CASES / f"{name}.model").read_bytes()))
    assert arrays[f"learner/{array}"].item() >= least
