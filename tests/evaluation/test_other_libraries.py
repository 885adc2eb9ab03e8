"""River's, scikit-learn's and batch learners, against plain loops."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from river import linear_model, preprocessing
from scipy import sparse
from sklearn import base, metrics
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, Ridge, SGDClassifier, SGDRegressor

import pydynnn as dn
from pydynnn.study import Refitted


@pytest.mark.parametrize("classes", [(0, 1), (False, True), (-1, 1), (1, 2), (0.0, 1.0), "ab"])
@pytest.mark.parametrize("kind", ["LogisticRegression", "PAClassifier", "ALMAClassifier"])
def test_rivers_binary_learners_take_any_two_classes(kind, classes):
    X, y = dn.streams.SEA(rows=150).arrays()
    model, answers = getattr(linear_model, kind)(), []
    for x, label in zip(X.tolist(), y.tolist(), strict=True):
        answers.append(model.predict_proba_one(dict(enumerate(x)))[bool(label)])
        model.learn_one(dict(enumerate(x)), bool(label))
    result = dn.evaluate(getattr(linear_model, kind)(), (X, [classes[label] for label in y]))
    assert result.log_loss == pytest.approx(-np.log(np.maximum(answers, 1e-15)).mean())
    assert result.classes == tuple(classes)


def test_a_binary_learner_is_refused_a_third_class():
    with pytest.raises(ValueError, match="OneVsRestClassifier"):
        dn.evaluate(linear_model.LogisticRegression(), (np.eye(3), [0, 1, 2]))


def line(rows, offset=0.0):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, 2))
    return X, X @ [2, -1] + random.normal(size=rows) + offset


@pytest.mark.parametrize("offset", [0, 1e9])
def test_regression_scores_equal_scikit_learns(offset):
    class Exact:
        def predict_one(self, x):
            return 2 * x[0] - x[1] + offset

        def learn_one(self, x, y):
            pass

    X, y = line(9000, offset)
    result = dn.evaluate(Exact(), (X, y), task="regression", delay=2, warmup=10)
    expected = {
        result: X[10:] @ [2, -1] + offset,
        result.baselines["last_target"]: y[7:-3],
        result.baselines["mean"]: offset + (np.cumsum(y - offset) / np.arange(1, 9001))[7:-3],
    }
    for found, predictions in expected.items():
        scores = metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score
        wanted = [score(y[10:], predictions) for score in scores]
        assert [found.rmse, found.mae, found.r2] == pytest.approx(wanted, abs=1e-5)
    assert (result.accuracy, result.interval_coverage) == (None, None)
    with pytest.raises(TypeError, match='task="regression"'):
        dn.evaluate(Exact(), (X, np.arange(9000) % 3))


@pytest.mark.parametrize(
    "model", [preprocessing.StandardScaler() | linear_model.LinearRegression(), SGDRegressor()]
)
def test_other_libraries_regressors_are_known_as_such(model):
    assert dn.evaluate(model, line(400), warmup=300).r2 > 0.7
    with pytest.raises(ValueError, match="is for regression"):
        dn.evaluate(model, line(5), task="classification")


@pytest.mark.parametrize(
    ("target", "cause"), [(np.nan, "finite"), (np.inf, "finite"), ("seven", "number")]
)
def test_a_bad_target_is_refused(target, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        dn.evaluate(SGDRegressor(), (np.eye(2), [1.5, target]))


def test_scikit_learn_gets_sparse_rows_and_is_refused_text():
    X, y = dn.streams.SEA(rows=40).arrays()
    model = SGDClassifier(random_state=0)
    dn.evaluate(model, (sparse.csr_array(X), y))
    looped = SGDClassifier(random_state=0)
    for row in range(40):
        looped.partial_fit(sparse.csr_array(X[[row]]), y[[row]], classes=[0, 1])
    assert np.array_equal(model.coef_, looped.coef_)
    with pytest.raises(ValueError, match="feature 'shop' holds 'north'"):
        dn.evaluate(SGDClassifier(), ([{"shop": "north"}], [0]))


class Latest(base.RegressorMixin, base.BaseEstimator):
    """Answers with the last target that it was fitted on, and how many there were."""

    def fit(self, X, y):
        self.answer_ = y[-1] + len(y) / 10_000
        return self

    def predict(self, X):
        return np.full(X.shape[0], self.answer_)


def refits(tmp_path, model, **options):
    """Give, for each fit, the first row that it served, its last row and its number of rows."""
    rows = np.arange(5000.0)
    dn.evaluate(model, (rows[:, None], rows), predictions=tmp_path / "out.csv", **options)
    answers = pd.read_csv(tmp_path / "out.csv")["prediction"].drop_duplicates()[1:]
    return [(row, int(it), round(it % 1 * 10_000)) for row, it in answers.items()]


def test_a_batch_learner_is_fitted_on_schedule_and_only_on_known_labels(tmp_path):
    fits = refits(tmp_path, Refitted(Latest(), every=300, window=1000), delay=7)
    assert all(last == row - 8 and size == min(last + 1, 1000) for row, last, size in fits)
    labels = [last + 1 for _, last, _ in fits]
    assert labels[:2] == [50, 100]
    assert np.diff(labels).tolist() == [min(max(n // 10, 50), 300) for n in labels[:-1]]


def test_a_batch_learner_may_be_fitted_nightly(tmp_path):
    nightly = Refitted(Latest(), every=timedelta(days=1))
    fits = refits(tmp_path, nightly, time=60.0 * np.arange(5000), delay=timedelta(hours=1))
    assert all(last == row - 60 for row, last, _ in fits)
    rows, sizes = [row for row, *_ in fits], np.array([size for *_, size in fits])
    assert {109, 1440, 2880, 4320} <= set(rows)
    assert np.all(np.diff(sizes) <= np.maximum(sizes[:-1] // 10, 50))


def lightgbm():
    return pytest.importorskip("lightgbm").LGBMClassifier(n_estimators=20, verbose=-1, n_jobs=1)


@pytest.mark.parametrize("make", [lightgbm, LogisticRegression])
@pytest.mark.parametrize("feature", ["shop", "title", "tags", "nested", "vector"])
def test_a_batch_learner_learns_from_every_kind_of_value(make, feature):
    y = np.random.default_rng(0).choice(["no", "yes"], 400)
    values = {
        "shop": lambda row, label: label,
        "title": lambda row, label: f"Order {row} says {label}",
        "tags": lambda row, label: [label, row],
        "vector": lambda row, label: [(label == "no") + row % 7 / 10, 0.5],
        "nested": lambda row, label: {"size": float(label == "no") if row % 20 else None},
    }
    rows = [{feature: values[feature](row, label)} for row, label in enumerate(y.tolist())]
    result = dn.evaluate(
        Refitted(make(), every=timedelta(seconds=200)), (rows, y), time=range(400), warmup=200
    )
    assert result.accuracy > 0.95


def test_boosted_trees_get_many_categories_as_such():
    codes = np.random.default_rng(0).integers(100, size=1000)
    peer = Refitted(HistGradientBoostingClassifier(max_iter=3, learning_rate=1), every=10**6)
    rows = [{"shop": f"s{code}"} for code in codes]
    assert dn.evaluate(peer, (rows, codes % 2), warmup=900).accuracy > 0.75


@pytest.mark.parametrize(
    "make", [linear_model.LinearRegression, SGDRegressor, lambda: Refitted(Ridge())]
)
def test_weights_reach_other_libraries_and_the_regression_scores(make, tmp_path):
    X, y = line(500)
    weights = np.arange(500) % 2 * 2.0
    y = np.where(weights, y, 1000)
    result = dn.evaluate(make(), (X, y), weight=weights, warmup=400, predictions=tmp_path / "p")
    said = pd.read_csv(tmp_path / "p")["prediction"][400:]
    assert result.r2 == pytest.approx(metrics.r2_score(y[400:], said, sample_weight=weights[400:]))
    assert result.r2 > 0.6 > 0 > result.baselines["mean"].r2 > -0.2


@pytest.mark.parametrize("form", [lambda times: times, lambda times: times.astype(str)])
def test_a_batch_learner_gets_the_hour_of_a_time_stamp(form):
    times = pd.date_range("2024-01-01", periods=600, freq="7h")
    result = dn.evaluate(
        Refitted(Ridge(solver="svd")), (pd.DataFrame({"at": form(times)}), times.hour), warmup=300
    )
    assert result.r2 > 0.99
    with pytest.raises(TypeError, match="Refitted"):
        dn.evaluate(Ridge(), line(5))
