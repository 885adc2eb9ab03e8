"""Files that a release wrote open in every later one. Never rewrite them."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import pydynnn as dn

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
