"""A saved, pickled or copied model goes on bit for bit."""

import copy
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pydynnn as dn
from pydynnn import _core, _format, _migrations
from tests.contract.rows import messy, numeric, state

PAIRS = list(messy(1100))
DELAY = 9


def go_on(model, start, stop):
    for row in range(start, stop):
        model.observe(PAIRS[row][0], f"row {row}")
        model.reveal(f"row {row - DELAY}", PAIRS[row - DELAY][1])
    return model


@pytest.mark.parametrize("cut", [0, 1, 12, 251, 613])
def test_a_loaded_model_goes_on_bit_for_bit(make, cut, tmp_path):
    model = go_on(make(seed=None), 0, cut)
    model.save(tmp_path / "model")
    twins = [dn.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)), copy.deepcopy(model)]
    expected = state(go_on(model, cut, len(PAIRS)))
    for twin in twins:
        assert state(go_on(twin, cut, len(PAIRS))) == expected


def test_it_goes_on_in_a_new_process(make, tmp_path):
    model, path = go_on(make(), 0, 613), tmp_path / "model"
    model.save(path)
    program = (
        "import pickle, sys, pydynnn\n"
        "path, pairs = pickle.load(sys.stdin.buffer)\n"
        "model = pydynnn.load(path)\n"
        "model.reveal('row 612', 'x')\n"
        "model.partial_fit(*zip(*pairs)).save(path)\n"
    )
    subprocess.run(
        [sys.executable, "-c", program],
        input=pickle.dumps((path, PAIRS[613:])),
        cwd=Path(dn.__file__).parents[1],
        check=True,
    )
    model.reveal("row 612", "x")
    assert state(dn.load(path)) == state(model.partial_fit(*zip(*PAIRS[613:], strict=True)))


def test_a_file_opens_on_every_instruction_set(trained, tmp_path):
    X, _ = numeric(50, seed=1)
    trained.save(tmp_path / "model")
    expected, before = trained.predict_proba(X), _core.active_isa()
    try:
        for isa in _core.supported_isas():
            _core.use_isa(isa)
            loaded = dn.load(tmp_path / "model")
            assert state(loaded) == state(trained)
            np.testing.assert_allclose(loaded.predict_proba(X), expected, atol=5e-3)
    finally:
        _core.use_isa(before)


def test_altered_state_behind_a_good_checksum_is_refused_or_harmless(make, tmp_path):
    header, saved = _migrations.upgraded(*_format.unpack(go_on(make(), 0, 613).to_bytes()))
    rng, path, refused = np.random.default_rng(0), tmp_path / "model", 0
    for name in rng.choice([name for name, array in saved.items() if array.size], 100):
        altered = saved[name].copy()
        content = altered.view(np.uint8)
        place = rng.integers(len(content)) // 4 * 4
        word = [b"\xff" * 4, b"\xff\xff\x7f\x7f", rng.bytes(4)][rng.integers(3)]
        content[place : place + 4] = list(word)[: len(content) - place]
        path.write_bytes(_format.pack(header, saved | {name: altered}))
        try:
            model = dn.load(path)
        except ValueError:
            refused += 1
            continue
        go_on(model, 613, 700)
        assert sum(model.predict_proba_one(PAIRS[0][0]).values()) == pytest.approx(1)
    assert refused
