"""Live scores, drifting features, explanations, and what a snapshot carries."""

import pickle

import numpy as np
import pytest
from scipy.special import expit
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
    assert model.metrics["labels"] == pytest.approx(1000, abs=10)
    assert model.metrics["accuracy"] == pytest.approx(np.mean((said > 0.5) == truth), abs=0.02)
    assert model.metrics["log_loss"] == pytest.approx(metrics.log_loss(truth, said), rel=0.05)


def rare_rows(rows, level):
    """Give one feature, and labels whose log odds are `level` plus twice that feature."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 1))
    return X, rng.random(rows) < expit(level + 2 * X[:, 0]), rng


@pytest.mark.parametrize("rare_comes_first", [False, True])
@pytest.mark.parametrize("kept", [1, 0.2], ids=["all rows", "weighted sample"])
def test_a_rare_class_has_a_long_window_and_scores_that_match_a_recount(rare_comes_first, kept):
    X, y, rng = rare_rows(45_000, -6.3)
    y[0] = rare_comes_first
    chosen = y | (rng.random(len(y)) < kept) | (np.arange(len(y)) == 0)
    X, y = X[chosen], y[chosen]
    model, said, weights = dn.StreamClassifier(), [], np.where(y, 1, 1 / kept)
    for x, label, weight in zip(X, y.tolist(), weights, strict=True):
        said.append(model.predict_proba_one(x).get(True, 0.0))
        model.learn_one(x, label, weight=weight)
    live = model.metrics
    y, said, weights = (np.array(each[-live["labels"] :]) for each in (y, said, weights))
    assert y.sum() == pytest.approx(300, abs=20)
    for name, score, tolerance in [
        ("average_precision", metrics.average_precision_score, 0.1),
        ("auc", metrics.roc_auc_score, 0.005),
        ("log_loss", metrics.log_loss, 0.04),
    ]:
        assert live[name] == pytest.approx(score(y, said, sample_weight=weights), rel=tolerance)
    assert live["predicted_rate"] == pytest.approx(np.average(said, weights=weights), rel=0.03)
    assert live["actual_rate"] == pytest.approx(np.average(y, weights=weights), rel=0.04)


def test_live_scores_are_unbiased_while_only_the_rare_class_has_been_reported():
    X, y, _ = rare_rows(30_000, -5)
    model = dn.StreamClassifier(timeout=10_000, default_label=False)
    for row, x in enumerate(X):
        model.observe(x, row, time=row)
        if row >= 50 and y[row - 50]:
            model.reveal(row - 50, True, time=row)
    assert model.metrics["actual_rate"] == pytest.approx(y.mean(), rel=0.15)
    assert model.metrics["auc"] == pytest.approx(metrics.roc_auc_score(y, X[:, 0]), abs=0.03)


@pytest.mark.parametrize("classes", [1, 3])
def test_ranking_scores_are_nan_without_exactly_two_classes(classes):
    model = dn.StreamClassifier().partial_fit(numeric(300)[0], np.arange(300) % classes)
    assert np.isnan([model.metrics["auc"], model.metrics["average_precision"]]).all()


@pytest.mark.parametrize("kind", [dn.StreamClassifier, dn.DDD])
def test_the_threshold_passes_its_share_of_recent_rows_and_needs_no_labels(kind):
    X, y, _ = rare_rows(14_000, -4)
    model = kind(max_waiting=10).partial_fit(X[:4000], np.where(y[:4000], "fraud", "fine"))
    said = np.array([model.observe_proba(x - 1, key)["fraud"] for key, x in enumerate(X[4000:])])
    for rate in (0.01, 0.1, 0.5):
        assert np.mean(said[-6000:] > model.threshold(rate=rate)) == pytest.approx(rate, rel=0.2)
    limit = model.threshold(label="fraud", rate=0.1)
    assert model.threshold(label="fine", rate=0.9) == pytest.approx(1 - limit, abs=0.03 * limit)
    assert pickle.loads(pickle.dumps(model)).threshold(rate=0.1) == limit


def test_a_threshold_for_one_of_several_classes():
    X, y = numeric(3000, classes=3)
    model = dn.StreamClassifier().partial_fit(X, y)
    passed = model.predict_proba(X)[:, 1] > model.threshold(label=1, rate=0.3)
    assert passed.mean() == pytest.approx(0.3, abs=0.04)
    for options, message in [({}, "label="), ({"label": 7}, "no class 7"), ({"rate": 5}, "share")]:
        with pytest.raises(ValueError, match=message):
            model.threshold(**{"rate": 0.1} | options)
    assert np.isnan(dn.StreamClassifier().threshold(label="fraud", rate=0.1))


def test_a_regressors_live_scores_match_a_recount():
    X, _ = numeric(3000)
    y, model, said = 1e6 + X[:, 0] + X[:, 1] * X[:, 2], dn.StreamRegressor(), []
    weights = np.where(np.abs(X[:, 1]) > 1, 5, 1)
    for x, target, weight in zip(X, y, weights, strict=True):
        said.append(model.predict_one(x))
        model.learn_one(x, target, weight=weight)
    recounts = {
        "rmse": metrics.root_mean_squared_error,
        "mae": metrics.mean_absolute_error,
        "r2": metrics.r2_score,
    }
    for name, score in recounts.items():
        expected = score(y[-1000:], said[-1000:], sample_weight=weights[-1000:])
        assert model.metrics[name] == pytest.approx(expected, rel=0.02)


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
    model = dn.StreamClassifier(entities=[])
    model.partial_fit(rows, [i % 4 == 0 or i % 7 == 0 for i in range(600)])

    def log_odds(x):
        p = model.predict_proba_one(x)[model.predict_one(rows[1])]
        return np.log(p / (1 - p))

    expected = {name: log_odds(rows[1]) - log_odds(rows[1] | {name: None}) for name in rows[1]}
    assert model.explain_one(rows[1]) == pytest.approx(expected, abs=1e-5)
    other = not model.predict_one(rows[1])
    opposite = {name: -value for name, value in expected.items()}
    assert model.explain_one(rows[1], label=other) == pytest.approx(opposite, abs=1e-5)
    with pytest.raises(TypeError, match="no classes"):
        dn.StreamRegressor().explain_one(rows[1], label=1)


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


@pytest.mark.parametrize("values", [2, 12, 40, 200, 500])
def test_replaced_categories_rank_first_however_many_there_were(values):
    rng, model = np.random.default_rng(values), dn.StreamClassifier()
    shops, towns = rng.integers(values, size=(2, 12_600))
    rows = [
        {"shop": f"{'old' if i < 12_000 else 'new'}{shop}", "town": f"t{town}", "visit": f"v{i}"}
        for i, (shop, town) in enumerate(zip(shops, towns, strict=True))
    ]
    assert max(model.partial_fit(rows[:12_000], shops[:12_000] % 2).feature_drift().values()) < 0.4
    model = pickle.loads(pickle.dumps(model)).partial_fit(rows[12_000:], shops[12_000:] % 2)
    (name, score), (_, runner_up), _ = model.feature_drift().items()
    assert name == "shop"
    assert score > 0.4 > runner_up


def test_drift_sees_categories_past_the_numbered_fields():
    colours = np.random.default_rng(0).choice(["red", "green", "blue"], size=(2000, 70))
    colours[1500:, [3, 69]] = "broken"
    rows = [{f"c{j:02}": text for j, text in enumerate(x[: 66 + i])} for i, x in enumerate(colours)]
    scores = dn.StreamClassifier().partial_fit(rows, np.arange(2000) % 2).feature_drift()
    assert {name for name, score in scores.items() if score > 0.4} == {"c03", "c69"}
