"""What NetworkClassifier adds to the contract that every classifier keeps."""

import _thread
import pickle
import threading

import numpy as np
import pytest
from scipy.special import expit

import pydynnn as dn
from pydynnn.streams import read
from pydynnn.trainers import NAMES
from tests.contract.rows import messy, numeric, state

PROBE = numeric(200, seed=9)


def moons(rows, seed=0):
    rng = np.random.default_rng(seed)
    angle, y = rng.uniform(0, np.pi, rows), rng.integers(2, size=rows)
    arc = np.column_stack([np.cos(angle), np.sin(angle)])
    return np.where(y[:, None], [1, 0.5] - arc, arc) + 0.1 * rng.normal(size=(rows, 2)), y


@pytest.mark.parametrize("trainer", ["qpso", "bp"])
def test_the_defaults_clear_the_floor_on_electricity(data_dir, trainer):
    stream = read(data_dir / "electricity" / "elecNorm.arff")
    result = dn.evaluate(dn.NetworkClassifier(trainer=trainer), stream)
    assert result.rows == 45_312
    assert result.accuracy > 0.75
    assert result.log_loss < 0.5


@pytest.mark.parametrize("trainer", NAMES)
def test_fit_learns_a_curved_boundary(trainer):
    # The way to the curve leads over a plateau, which the usual patience takes for stagnation.
    settings = {"name": trainer} | ({"patience": 100} if trainer in ("sbp", "srbp") else {})
    model = dn.NetworkClassifier(trainer=settings, hidden=6).fit(*moons(300), iterations=500)
    X, y = moons(500, seed=1)
    assert (model.predict(X) == y).mean() > 0.95


def test_fit_forgets_the_past_and_copes_with_sorted_rows():
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(4), 400)
    X = 100.0 * y[:, None] + rng.normal(size=(1600, 1))
    used = dn.NetworkClassifier(trainer="bp").partial_fit(*numeric(100)).fit(X, y, iterations=50)
    assert (used.predict(X) == y).all()
    assert state(used) == state(used.clone().fit(X, y, iterations=50))


def test_a_stream_goes_on_from_a_fit():
    X, y = numeric(1000)
    model = dn.NetworkClassifier().fit(X[:900], y[:900], iterations=100)
    assert dn.evaluate(model, (X[900:], y[900:])).accuracy > 0.9


@pytest.mark.parametrize("trainer", ["qpso", "bp"])
def test_fit_follows_sample_weights(trainer):
    X, y = numeric(600)
    lies = np.arange(600) % 3 > 0
    weights = np.where(lies, np.arange(600) % 2 / 100, 1)
    model = dn.NetworkClassifier(trainer=trainer)
    model.fit(X, y ^ lies, iterations=100, sample_weight=weights)
    assert (model.predict(PROBE[0]) == PROBE[1]).mean() > 0.85


@pytest.mark.parametrize("trainer", ["qpso", "rpso", "bp"])
def test_threads_change_no_bit_and_none_outlives_the_call(trainer):
    X, y = numeric(1500, features=8, classes=3)
    before = threading.active_count()
    one, three = (
        dn.NetworkClassifier(trainer=trainer, n_jobs=jobs).fit(X, y, iterations=20)
        for jobs in (1, 3)
    )
    assert one.predict_proba(X).tobytes() == three.predict_proba(X).tobytes()
    assert threading.active_count() == before


@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_c_during_fit_leaves_the_model_as_it_was(jobs):
    model = dn.NetworkClassifier(n_jobs=jobs).partial_fit(*numeric(50))
    before, workers = state(model), []

    def interrupt():
        workers.extend(each for each in threading.enumerate() if each.name == "pydynnn-worker")
        _thread.interrupt_main()

    timer = threading.Timer(0.3, interrupt)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(*numeric(3000), iterations=2**31 - 1)
    timer.join()
    assert [thread.is_alive() for thread in workers] == [False] * (jobs - 1)
    assert state(model) == before


@pytest.mark.parametrize("trainer", ["rapso", "rbp"])
def test_training_is_spread_out_and_only_finished_weights_are_served(trainer):
    X, y = numeric(500)
    model = dn.NetworkClassifier(trainer=trainer, window=200, step=25, iterations=40)
    model.partial_fit(X[:400], y[:400])
    answers, saved = [], []
    for x, label in zip(X[400:], y[400:], strict=True):
        model.learn_one(x, label)
        answers.append(model.predict_proba(PROBE[0]))
        saved.append(model._snapshot()[2]["learner/trainer/points"].view(np.uint8))
        assert (answers[-1].argmax(axis=1) == PROBE[1]).mean() > 0.85
    # Calibration moves the probabilities with every row; only new weights change their order.
    changes = np.flatnonzero(np.diff(np.argsort(np.array(answers)[..., 1]), axis=0).any(axis=1))
    assert np.diff(changes).tolist() == [25] * (len(changes) - 1)
    assert len(changes) >= 3
    # Every row moves the trainer's weights.
    assert np.median((np.diff(saved, axis=0) != 0).sum(axis=1)) > 50


def test_rows_that_left_the_window_are_forgotten():
    X, y = numeric(700)
    y[:550] = 1 - y[:550]
    short, long = (dn.NetworkClassifier(window=rows).partial_fit(X, y) for rows in (100, 700))
    assert (short.predict(PROBE[0]) == PROBE[1]).mean() > 0.85
    assert (long.predict(PROBE[0]) == PROBE[1]).mean() < 0.3


@pytest.mark.parametrize(
    "trainer",
    [*NAMES, dn.QuantumPSO(sentries=2, topology="ring"), dn.StagnationBackprop(batch=True)],
    ids=str,
)
def test_it_resumes_bit_for_bit_from_every_row(trainer):
    options = {"trainer": trainer, "hidden": 3, "window": 140, "step": 17, "iterations": 3}
    whole, resumed = dn.NetworkClassifier(**options), dn.NetworkClassifier(**options)
    for row, (x, y) in enumerate(messy(220)):
        whole.learn_one(x, y)
        resumed.learn_one(x, y)
        if row > 160:
            resumed = pickle.loads(pickle.dumps(resumed))
    assert state(resumed) == state(whole)
    assert resumed.parameters == whole.parameters


def test_a_batch_epoch_resumes_between_its_slices():
    X, y = numeric(1500)
    model = dn.NetworkClassifier(
        trainer=dn.Backprop(batch=True), window=1400, step=20, iterations=2
    )
    resumed = model.partial_fit(X[:1450], y[:1450])
    model = pickle.loads(pickle.dumps(model))
    for x, label in zip(X[1450:], y[1450:], strict=True):
        model.learn_one(x, label)
        resumed.learn_one(x, label)
        resumed = pickle.loads(pickle.dumps(resumed))
    assert state(resumed) == state(model)


@pytest.mark.parametrize(
    "trainer", ["apso", "ga", "hybrid", dn.Backprop(batch=True, learning_rate=5)], ids=str
)
def test_the_newer_trainers_serve_an_ensemble(trainer):
    model = dn.DiverseEnsemble(size=3, batch=100, learner=trainer, iterations=40)
    model = pickle.loads(pickle.dumps(model.partial_fit(*numeric(500))))
    assert (model.predict(PROBE[0]) == PROBE[1]).mean() > 0.85


@pytest.mark.parametrize("features", [4, 70])
def test_growth_keeps_what_was_learned(features):
    X, y = numeric(405, features=features)
    rows = [{f"x{i}": value for i, value in enumerate(x)} for x in X]
    model = dn.NetworkClassifier(trainer="bp", step=50).partial_fit(rows, y)
    before = model.predict_proba(rows)
    model.learn_one({f"new{i}": 1.0 for i in range(9)}, 2, weight=0)
    after = model.predict_proba(rows)
    np.testing.assert_allclose(after[:, :2] / (1 - after[:, 2:]), before, atol=1e-5)
    assert (after.argmax(axis=1) == before.argmax(axis=1)).all()


@pytest.mark.parametrize("trainer", ["qpso", dn.Backprop(learning_rate=0.03)], ids=["qpso", "bp"])
def test_probabilities_are_near_the_true_ones(trainer):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 2))
    truth = expit(2 * X[:, 0] - X[:, 1])
    model = dn.NetworkClassifier(trainer=trainer).fit(X, rng.random(3000) < truth, iterations=100)
    assert np.abs(model.predict_proba(X)[:, 1] - truth).mean() < 0.05


@pytest.mark.parametrize("trainer", ["qpso", "bp"])
@pytest.mark.parametrize("seed", range(3))
def test_a_saturated_network_still_finds_a_late_class(trainer, seed):
    X, y = numeric(3000, classes=3)
    early = (y < 2) | (np.arange(3000) > 1500)
    model = dn.NetworkClassifier(trainer=trainer, seed=seed).partial_fit(X[early], y[early])
    assert (model.predict(X[y == 2]) == 2).mean() > 0.9


def test_calibration_tempers_a_network_that_learned_noise():
    X, _ = numeric(3000, features=10)
    y = np.random.default_rng(1).integers(2, size=3000)
    result = dn.evaluate(dn.NetworkClassifier(trainer="bp", window=100), (X, y))
    assert result.log_loss < np.log(2) + 0.07


def test_the_saved_state_stops_growing():
    model = dn.NetworkClassifier(window=50, step=50, iterations=1)
    sizes = [len(model.partial_fit(*numeric(rows)).to_bytes()) for rows in (500, 20_000)]
    assert sizes[0] == sizes[1]


@pytest.mark.parametrize(
    "options",
    [
        {"trainer": "adam"},
        {"trainer": None},
        {"hidden": 0},
        {"window": 0},
        {"step": -1},
        {"iterations": 0},
        {"penalty": float("nan")},
        {"n_jobs": 0},
    ],
    ids=str,
)
def test_bad_parameters_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        dn.NetworkClassifier(**options)


def test_a_refused_fit_changes_nothing():
    X, y = numeric(50)
    model = dn.NetworkClassifier().partial_fit(X, y)
    before = state(model)
    for arguments, message in [
        ({"X": X, "y": y[1:]}, "rows"),
        ({"X": X[:0], "y": y[:0]}, "at least one row"),
        ({"X": X, "y": y, "sample_weight": np.zeros(50)}, "above zero"),
        ({"X": X, "y": y, "iterations": 0}, "iterations"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(**arguments)
    assert state(model) == before


def test_a_window_too_large_for_its_rows_is_refused():
    with pytest.raises(ValueError, match="memory"):
        dn.NetworkClassifier(window=100_000).learn_one(np.zeros(5000), 0)


@pytest.mark.parametrize(
    "trainer",
    [
        dn.Backprop(learning_rate=100, momentum=0.999, initial_range=1000),
        dn.ChargedPSO(inertia=10, charge=1000, core_radius=1e-6, max_velocity=None, share=1),
        dn.QuantumPSO(particles=1, radius=1e6, share=1),
    ],
    ids=lambda trainer: trainer.name,
)
@pytest.mark.parametrize("penalty", [0, 1])
def test_the_wildest_settings_stay_finite(trainer, penalty):
    X, y = numeric(600, classes=3)
    model = dn.NetworkClassifier(trainer=trainer, penalty=penalty, window=70)
    model.partial_fit(X, y, sample_weight=np.where(np.arange(600) % 50, 1e-40, 1e6))
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    state(model)  # saving refuses a state that is not finite


@pytest.mark.parametrize(
    "trainer", [dn.QuantumPSO(particles=15), "cpso", "sbp"], ids=["qpso", "cpso", "sbp"]
)
@pytest.mark.parametrize("seen_once", [False, True])
def test_a_late_class_is_learned_on_every_seed(isa, trainer, seen_once):
    """With the plain squared error, a quarter to a half of these seeds never predict it."""
    for seed in range(5):
        X = np.random.default_rng(seed).normal(size=(3000, 4))
        y = np.digitize(X[:, 0] + X[:, 1], [-0.6, 0.6])
        shown = (y < 2) | (np.arange(3000) > 1500)
        shown[np.argmax(y == 2)] = seen_once
        model = dn.NetworkClassifier(trainer=trainer, window=200, step=20, seed=seed)
        model.partial_fit(X[shown], y[shown])
        assert np.mean(model.predict(X[y == 2]) == 2) > 0.8
