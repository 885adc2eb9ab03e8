"""Every route through a model gives the same result, and none sees a label early."""

import numpy as np
import pytest

import pydynnn as dn
from tests.contract.rows import hits, learned_state, messy, numeric, predict_then_learn, state


def test_a_new_model_predicts_nothing(make):
    model = make()
    assert model.predict_one([1.0, 2.0]) is None
    assert model.predict_proba_one({"a": 1}) == {}
    assert model.predict(np.zeros((2, 3))).tolist() == [None, None]
    assert model.predict_proba(np.zeros((2, 3))).shape == (2, 0)
    assert len(model.classes_) == 0


def test_one_label_is_enough_to_predict(make):
    model = make()
    model.learn_one([1.0, 2.0], "only")
    assert model.predict_proba_one([5.0, 6.0]) == {"only": 1.0}


@pytest.mark.parametrize("classes", [2, 3])
def test_it_learns_on_every_instruction_set(make, isa, classes):
    assert hits(make(), *numeric(3000, classes=classes))[-1000:].mean() > 0.75


def test_it_follows_a_drift(make):
    X, y = numeric(7000)
    y[2000:] = 1 - y[2000:]
    assert hits(make(), X, y)[-1000:].mean() > 0.8


def test_a_seed_repeats_exactly_and_a_clone_is_untrained(make):
    X, y = numeric(900)
    model = make(seed=5).partial_fit(X, y)
    clone = model.clone()
    assert clone.predict_one(X[0]) is None
    assert state(clone.partial_fit(X, y)) == state(model)


def test_predicting_changes_nothing(trained):
    X, _ = numeric(20, seed=1)
    before = state(trained)
    trained.predict_one(X[0]), trained.predict_proba_one(X[1])
    trained.predict(X), trained.predict_proba(X)
    assert state(trained) == before


def test_every_route_gives_the_same_model(make):
    pairs = list(messy(900))
    rows, labels = zip(*pairs, strict=True)
    looped, silent, distracted, observing, evaluated = (make() for _ in range(5))

    predictions = predict_then_learn(looped, pairs)
    observed = []
    for key, (x, y) in enumerate(pairs):
        silent.learn_one(x, y)
        distracted.predict_one(x), distracted.predict_one(rows[key // 2])
        distracted.learn_one(x, y)
        observed.append(observing.observe(x, key))
        observing.reveal(key, y)
    result = dn.evaluate(evaluated, pairs, window=1)

    assert observed == predictions
    assert result.curve.tolist() == [p == y for p, y in zip(predictions, labels, strict=True)]
    for model in (silent, distracted, observing, evaluated, make().partial_fit(rows, labels)):
        assert learned_state(model) == learned_state(looped)


@pytest.mark.parametrize(
    "change",
    [
        lambda x, model: x.update(n0=9.0),
        lambda x, model: x.update(extra=1.0),
        lambda x, model: x.update(other=x.pop("n0", 1.0)),
        lambda x, model: x["tags"].append("b") if "tags" in x else None,
        lambda x, model: model.predict([{"n0": 3.0}]),
        lambda x, model: model.explain_one(x),
        lambda x, model: model.partial_fit([{"n0": 3.0}], ["z"]),
    ],
)
@pytest.mark.filterwarnings("ignore:a row shares no key")
def test_learning_takes_the_dict_as_it_is_now_and_not_as_it_was_predicted(make, change):
    eager, silent = make(), make()
    for row, (x, y) in enumerate(messy(200)):
        for model in eager, silent:
            own = x | ({"tags": ["a"]} if row % 4 == 0 else {})
            if model is eager:
                model.predict_one(own)
            if row % 2 == 0:
                change(own, model)
            model.learn_one(own, y)
    assert state(eager) == state(silent)


@pytest.mark.parametrize("delay", [1, 37, 2000])
def test_evaluate_with_a_delay_equals_observe_and_reveal(make, delay):
    pairs = list(messy(700))
    looped, evaluated, right = make(), make(), []
    for row in range(len(pairs) + delay):
        if row < len(pairs):
            right.append(looped.observe(pairs[row][0], row) == pairs[row][1])
        if row >= delay:
            looped.reveal(row - delay, pairs[row - delay][1])
    assert dn.evaluate(evaluated, pairs, delay=delay, window=1).curve.tolist() == right
    assert learned_state(evaluated) == learned_state(looped)


def test_batch_predictions_equal_single_ones(make):
    model = make().partial_fit(*zip(*messy(700), strict=True))
    rows = [x for x, _ in messy(50, seed=1)]
    probabilities = model.predict_proba(rows)
    assert model.classes_.tolist() == sorted(model.classes_)
    assert model.predict(rows).tolist() == [model.predict_one(x) for x in rows]
    assert model.predict(rows).tolist() == model.classes_[probabilities.argmax(axis=1)].tolist()
    for x, expected in zip(rows, probabilities, strict=True):
        assert list(model.predict_proba_one(x).items()) == list(
            zip(model.classes_, expected, strict=True)
        )
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-12)


@pytest.mark.parametrize("delay", [0, 5])
def test_no_prediction_depends_on_its_own_label_or_a_later_row(make, delay):
    """Replace everything not yet known at each cut, and require the same answers up to it."""
    X, y = numeric(330, classes=3)
    other_X, other_y = numeric(330, classes=3, seed=1)
    right = dn.evaluate(make(), (X, y), delay=delay, window=1).curve
    for cut in [*range(delay, 12), *range(12, 330, 37), 249, 250]:
        changed_X = np.concatenate([X[: cut + 1], 50 * other_X[cut + 1 :]])
        hits_at_cut = []
        for label in range(3):
            changed_y = np.concatenate([y[: cut - delay], other_y[cut - delay :]])
            changed_y[cut] = label
            curve = dn.evaluate(make(), (changed_X, changed_y), delay=delay, window=1).curve
            assert curve[: cut - delay].tolist() == right[: cut - delay].tolist()
            hits_at_cut.append(curve[cut])
        assert hits_at_cut[y[cut]] == right[cut]
        assert sum(hits_at_cut) == (cut > delay)


def test_weights_decide_between_conflicting_labels(make):
    X, y = numeric(3000)
    lies = np.random.default_rng(1).random(3000) < 0.6
    model = make().partial_fit(X, y ^ lies, sample_weight=np.where(lies, 0.01, 1.0))
    fresh_X, fresh_y = numeric(500, seed=2)
    assert (model.predict(fresh_X) == fresh_y).mean() > 0.7


def test_batch_weights_equal_single_ones(make):
    X, y = numeric(600)
    weights = np.random.default_rng(1).choice([0.0, 1e-30, 0.5, 1.0, 1e6], 600)
    model = make()
    for x, label, weight in zip(X, y, weights, strict=True):
        model.learn_one(x, label, weight=weight)
    assert state(model) == state(make().partial_fit(X, y, sample_weight=weights))
    assert np.isfinite(model.predict_proba(X)).all()


def test_a_class_that_comes_late_is_learned(make):
    X, y = numeric(5000, classes=3)
    early = (y < 2) | (np.arange(5000) > 1500)
    model = make().partial_fit(X[early], y[early])
    assert (model.predict(X[y == 2]) == 2).mean() > 0.6


def test_a_feature_that_comes_late_is_learned(make):
    X, y = numeric(5000)
    rows = [{"noise": x[3]} | ({"sum": x[0] + x[1]} if i > 700 else {}) for i, x in enumerate(X)]
    assert hits(make(), rows, y)[-1000:].mean() > 0.85
