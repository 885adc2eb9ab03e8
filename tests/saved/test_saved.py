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
    np.testing.assert_allclose(model.predict_proba(ROWS), ANSWERS[name]["probabilities"], atol=5e-3)


@pytest.mark.parametrize("name", ANSWERS)
def test_a_version_1_file_opens_whole_and_goes_on(name, isa, tmp_path):
    model = dn.load(FOLDER / f"{name}.model")
    assert_answers_as_it_did(model, name)
    model.save(tmp_path / "again")
    assert_answers_as_it_did(dn.load(tmp_path / "again"), name)

    assert [model.reveal(key, "big") for key in (599, 600, 602)] == [False, True, True]
    model.partial_fit(ROWS * 100, ["red", "big", "new"] * 100)
    assert model.predict(ROWS).tolist() == ["red", "big", "new"]


def test_a_version_1_pickle_opens():
    model, detector, trainer = pickle.loads((FOLDER / "objects.pickle").read_bytes())
    assert_answers_as_it_did(model, "diverse-tree")
    assert len(detector.update_many([1] * 100)) == 1  # it remembers 500 zeros
    assert trainer == dn.QuantumPSO(radius=0.7)


CASES = FOLDER / "cases"
RECORD = json.loads((CASES / "answers.json").read_text())


def assert_carries_on(model, name):
    """The tolerance allows for another CPU. tools/checks/released_files.py asks for equal bits."""
    for stage, answers in cases.conduct(model, cases.SMALL[name]).items():
        expected = RECORD[name][stage]
        assert answers["counters"].items() >= expected["counters"].items(), stage
        assert answers["classes"] == expected["classes"], stage
        assert answers["features"] == expected["features"], stage
        # 2,200 weights on five rows magnify another compiler's rounding as they go on learning.
        tolerance = 0.1 if (name, stage) == ("network-1100", "later") else 2e-3
        np.testing.assert_allclose(
            answers["probabilities"], expected["probabilities"], atol=tolerance, err_msg=stage
        )


@pytest.mark.parametrize("name", cases.SMALL)
def test_a_version_1_model_carries_on_as_if_it_had_never_been_saved(name, isa):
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
