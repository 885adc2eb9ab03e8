"""Live scores, drifting features, explanations, and what a snapshot carries."""

import numpy as np
import pytest
from sklearn import metrics

import pydynnn as dn
from tests.contract.rows import numeric, state

NAMES = list("abcdefg")


def named(X):
    return [dict(zip(NAMES, x, strict=False)) for x in X.tolist()]


@pytest.mark.parametrize("kind", [dn.StreamClassifier, dn.DDD])
def test_live_scores_judge_the_prediction_made_when_the_row_came(kind):
    X, y = numeric(3500)
    y[2800:] = 1 - y[2800:]
    model, said = kind(), []
    assert np.isnan(model.metrics["accuracy"])
    for row, x in enumerate(X):
        said.append(model.observe_proba(x, row).get(1, 0.0))
        model.reveal(row - 300, int(y[row - 300]))
    truth, said = y[2200:3200], np.array(said[2200:3200])
    assert model.metrics["labels"] == 1000
    assert model.metrics["accuracy"] == pytest.approx(np.mean((said > 0.5) == truth), abs=0.02)
    assert model.metrics["log_loss"] == pytest.approx(metrics.log_loss(truth, said), rel=0.05)


def test_a_regressors_live_scores_match_a_recount():
    X, _ = numeric(3000)
    y, model, said = 1e6 + X[:, 0] + X[:, 1] * X[:, 2], dn.StreamRegressor(), []
    for x, target in zip(X, y, strict=True):
        said.append(model.predict_one(x))
        model.learn_one(x, target)
    recounts = {
        "rmse": metrics.root_mean_squared_error,
        "mae": metrics.mean_absolute_error,
        "r2": metrics.r2_score,
    }
    for name, score in recounts.items():
        assert model.metrics[name] == pytest.approx(score(y[-1000:], said[-1000:]), rel=0.02)


def test_the_default_counts_abrupt_drifts_and_nothing_in_a_steady_stream():
    X, y = numeric(12_000)
    assert dn.StreamClassifier().partial_fit(X, y).n_drifts_ == 0
    model = dn.StreamClassifier().partial_fit(X, y ^ (np.arange(12_000) // 3000 % 2))
    assert model.n_drifts_ in (3, 4)  # with another compiler's rounding, one drift may count twice


@pytest.mark.parametrize(
    "change", [lambda v: v + 1.5, lambda v: 3 * v, lambda v: None if v > 0 else v]
)
def test_the_feature_that_moved_ranks_first_with_no_labels(change):
    rows, model = named(numeric(6000, features=7)[0]), dn.StreamClassifier(max_waiting=1)
    for x in rows[:5000]:
        model.observe(x, 0)
    assert max(model.feature_drift().values()) < 0.4
    for x in rows[5000:]:
        model.observe(x | {"e": change(x["e"])}, 0)
    (first, top), (_, second), *_ = model.feature_drift().items()
    assert first == "e"
    assert top > 0.4 > second


@pytest.mark.parametrize("kind", [dn.StreamClassifier, dn.NetworkClassifier, dn.StreamRegressor])
def test_the_feature_that_decides_is_named_with_its_sign(kind):
    X, _ = numeric(3200, features=7)
    rows, y = named(X), (X[:, 2] > 0).astype(int)
    model = kind().partial_fit(rows[:3000], y[:3000])
    before, right = state(model), []
    for x in (x for x in rows[3000:] if abs(x["c"]) > 1):
        name, contribution = next(iter(model.explain_one(x).items()))
        towards = np.sign(x["c"]) if kind is dn.StreamRegressor else 1
        right.append(name == "c" and contribution * towards > 0)
    assert np.mean(right) >= 0.95
    assert state(model) == before


def test_a_contribution_is_the_change_in_log_odds_without_that_feature():
    rows = [{"shop": f"s{i % 4}", "title": f"word w{i % 3}", "n": i % 5} for i in range(600)]
    model = dn.StreamClassifier().partial_fit(rows, [i % 4 == 0 or i % 7 == 0 for i in range(600)])

    def log_odds(x):
        p = model.predict_proba_one(x)[model.predict_one(rows[1])]
        return np.log(p / (1 - p))

    expected = {name: log_odds(rows[1]) - log_odds(rows[1] | {name: None}) for name in rows[1]}
    assert model.explain_one(rows[1]) == pytest.approx(expected, abs=1e-5)


def test_metadata_travels_in_the_file_and_waiting_rows_may_stay_behind(tmp_path):
    X, y = numeric(300)
    model, path = dn.StreamClassifier().partial_fit(X, y), tmp_path / "model"
    model.observe(X[0], "kept")
    model.save(path, metadata={"offset": 17}, waiting=False)
    loaded = dn.load(path)
    assert (loaded.metadata, loaded.counters["waiting"]) == ({"offset": 17}, 0)
    assert np.array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert (model.metadata, model.counters["waiting"]) == ({}, 1)


@pytest.mark.parametrize("bad", [[1], {"a": object()}, {1: 2}, {"a": np.nan}, {"a": "x" * 10**6}])
def test_bad_metadata_leaves_the_old_file(tmp_path, bad):
    model, path = dn.StreamClassifier(), tmp_path / "model"
    model.save(path, metadata={"offset": 1})
    with pytest.raises((TypeError, ValueError), match="metadata"):
        model.save(path, metadata=bad)
    assert dn.load(path).metadata == {"offset": 1}


def test_a_category_that_starts_to_go_missing_ranks_first():
    rng, model = np.random.default_rng(0), dn.StreamClassifier()
    for row in range(6000):
        x = {"shop": f"s{rng.integers(5)}", "town": f"t{rng.integers(5)}", "price": rng.random()}
        if row >= 5000 and rng.random() < 0.6:
            del x["town"]
        model.learn_one(x, row % 2)
    (name, score), (_, runner_up), _ = model.feature_drift().items()
    assert name == "town"
    assert score > 0.8 > 0.4 > runner_up
