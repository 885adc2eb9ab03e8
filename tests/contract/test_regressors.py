"""The contract's promises, for the models that predict numbers."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import pydynnn as dn
from pydynnn import _format, _migrations
from tests.contract import test_refusals
from tests.contract.rows import learned_state, messy, numeric, predict_then_learn, state

REGRESSORS = {
    "stream": dn.StreamRegressor,
    "stream-small": partial(dn.StreamRegressor, max_bytes=400_000),
    "sbp": partial(dn.NetworkRegressor, trainer="sbp", window=200, step=20),
    "qpso": partial(dn.NetworkRegressor, trainer=dn.QuantumPSO(particles=15), window=200, step=20),
}
PAIRS = [(x, 50 + 10 * x.get("n1", 0.0) + "vwxyz".index(y)) for x, y in messy(900)]

pytestmark = pytest.mark.filterwarnings("ignore:a row shares no key")


@pytest.fixture(params=REGRESSORS)
def make(request):
    return REGRESSORS[request.param]


def plane(rows, seed=0):
    X, _ = numeric(rows, seed=seed)
    return X, X[:, 0] + X[:, 1] + 0.2 * np.random.default_rng(seed + 9).normal(size=rows)


def late_r2(model, X, y, **options):
    return dn.evaluate(model, (X, y), warmup=len(y) - 1000, **options).r2


def go_on(model, start, stop, delay=9):
    for row in range(start, stop):
        model.observe(PAIRS[row][0], row)
        model.reveal(row - delay, PAIRS[row - delay][1])
    return model


def test_a_new_model_answers_zero_within_an_endless_interval(make):
    assert make().predict_one([1.0]) == 0.0
    assert make().predict_interval_one([1.0]) == (-np.inf, np.inf)


def test_it_learns_and_follows_a_drift_on_every_instruction_set(make, isa):
    X, y = plane(4000)
    y[1500:] *= -1
    assert late_r2(make(), X, y) > 0.85


def test_every_route_gives_the_same_model(make):
    rows, targets = zip(*PAIRS, strict=True)
    looped, observing, evaluated = make(), make(), make()
    predictions, observed = predict_then_learn(looped, PAIRS), []
    for key, (x, y) in enumerate(PAIRS):
        observing.predict_interval_one(rows[key // 2])
        observed.append(observing.observe(x, key))
        observing.reveal(key, y)
    rmse = np.sqrt(np.mean(np.subtract(predictions, targets)[1:] ** 2))
    assert observed == predictions
    assert dn.evaluate(evaluated, PAIRS).rmse == pytest.approx(rmse)
    for model in (observing, evaluated, make().partial_fit(rows, targets)):
        assert learned_state(model) == learned_state(looped)


def test_batches_equal_single_rows_and_change_nothing(make):
    model, rows = go_on(make(), 0, 600), [x for x, _ in PAIRS[600:630]]
    before = state(model)
    assert model.predict(rows).tolist() == [model.predict_one(x) for x in rows]
    bounds = [list(model.predict_interval_one(x, 0.8)) for x in rows]
    assert model.predict_interval(rows, 0.8).tolist() == bounds
    assert state(model) == before


def test_no_prediction_depends_on_a_target_that_is_not_known_yet(make):
    X, y = plane(400)

    def predictions(targets):
        model, said = make(), []
        for row, x in enumerate(X):
            said.append(model.observe_interval(x, row))
            model.reveal(row - 5, targets[row - 5])
        return said

    honest, altered = predictions(y), predictions(np.r_[y[:300], y[300:] + 100])
    assert honest[:306] == altered[:306]
    assert honest[306:] != altered[306:]


@pytest.mark.parametrize("cut", [0, 1, 12, 613])
def test_a_loaded_model_goes_on_bit_for_bit(make, cut, tmp_path):
    model = go_on(make(seed=None), 0, cut)
    model.save(tmp_path / "model")
    twins = [dn.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)), copy.deepcopy(model)]
    expected = state(go_on(model, cut, len(PAIRS)))
    assert [state(go_on(twin, cut, len(PAIRS))) for twin in twins] == [expected] * 3


def test_altered_state_is_refused_or_harmless(make):
    header, saved = _migrations.upgraded(*_format.unpack(go_on(make(), 0, 613).to_bytes()))
    rng, refused = np.random.default_rng(0), 0
    for name in rng.choice([name for name, array in saved.items() if array.size], 100):
        altered = saved[name].copy()
        altered.view(np.uint8)[rng.integers(altered.nbytes) // 4 * 4 :][:4] = 255
        try:
            model = dn.models.base._from_bytes(_format.pack(header, saved | {name: altered}))
        except ValueError:
            refused += 1
        else:
            assert np.isfinite(go_on(model, 613, 650).predict_one(PAIRS[0][0]))
    assert refused


def test_weights_decide_between_conflicting_targets(make):
    X, y = plane(3000)
    lies = np.random.default_rng(1).random(3000) < 0.5
    model = make().partial_fit(X, np.where(lies, -y, y), sample_weight=np.where(lies, 0.01, 1))
    assert np.corrcoef(model.predict(X), y)[0, 1] > 0.8


@pytest.mark.parametrize("target", [np.nan, np.inf, None, "three", 1e300, 1j])
def test_a_bad_target_is_refused_and_changes_nothing(make, target):
    model = go_on(make(), 0, 50)
    before, x = state(model), {"new": 1.0, "n0": 1.0}
    for call in (
        lambda: model.learn_one(x, target),
        lambda: model.reveal(49, target),
        lambda: model.partial_fit([x, x], [1.0, target]),
    ):
        with pytest.raises((ValueError, TypeError), match="target"):
            call()
    assert state(model) == before


@pytest.mark.parametrize(
    "case", [case for case in test_refusals.CALLS if "label" not in case and "classes" not in case]
)
def test_a_refused_call_changes_nothing(make, case):
    test_refusals.test_a_refused_call_changes_nothing(make().partial_fit(*plane(300)), case)


@pytest.mark.parametrize(("offset", "unit"), [(1e9, 1.0), (0.0, 1e-6), (0.0, 1e20)])
def test_the_origin_and_unit_of_the_target_do_not_matter(make, offset, unit):
    X, y = plane(2500)
    assert late_r2(make(), X, y * unit + offset) > late_r2(make(), X, y) - 0.03


@pytest.mark.parametrize(("offset", "unit"), [(1000.0, 1.0), (0.0, 1000.0), (0.0, 0.001)])
def test_it_recovers_from_a_change_of_level_or_unit(make, offset, unit):
    X, y = plane(4000)
    y[2000:] = y[2000:] * unit + offset
    assert late_r2(make(), X, y) > 0.85


@pytest.mark.parametrize("row", [0, 1, 1000])
def test_one_wild_target_does_no_lasting_harm(make, row):
    X, y = plane(2500)
    y[row] = 1e12
    assert late_r2(make(), X, y) > 0.85


def test_wild_rows_and_targets_never_give_a_nan(make, isa):
    rng = np.random.default_rng(0)
    X = rng.choice([-1, 1], (1200, 5)) * 10.0 ** rng.integers(-320, 309, (1200, 5))
    model = make().partial_fit(
        X, rng.choice([-1, 0, 1], 1200) * 10.0 ** rng.integers(-300, 37, 1200)
    )
    assert np.isfinite(model.predict(X)).all()
    assert not np.isnan(model.predict_interval(X)).any()
    state(model)


@pytest.mark.parametrize("delay", [0, 100])
@pytest.mark.parametrize("coverage", [0.5, 0.9, 0.99])
def test_intervals_keep_their_coverage_through_a_drift(make, coverage, delay):
    X, y = plane(6000)
    y[3000:] *= -3
    result = dn.evaluate(make(), (X, y), delay=delay, warmup=500, coverage=coverage)
    assert result.interval_coverage == pytest.approx(coverage, abs=0.03)


def test_threads_predict_while_one_learns(make):
    rows, targets = zip(*PAIRS, strict=True)
    model = make()

    def predict():
        while not learning.done():
            assert np.isfinite([model.predict_one(rows[-1]), *model.predict(rows[::50])]).all()

    with ThreadPoolExecutor(3) as pool:
        learning = pool.submit(predict_then_learn, model, PAIRS)
        for reader in [pool.submit(predict) for _ in range(2)]:
            reader.result()
    assert state(model) == state(make().partial_fit(rows, targets))
