import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.datasets import make_blobs
from sklearn.ensemble import AdaBoostClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import pydynnn as dn
import pydynnn.sklearn

GRIDS = {
    "StreamClassifier": {"balanced": [False, True]},
    "NetworkClassifier": {"trainer": ["bp", dn.QuantumPSO(particles=10)]},
    "DiverseEnsemble": {"batch": [30, 60]},
}
every_class = pytest.mark.parametrize("name", GRIDS)
X, y = make_blobs(240, centers=[(0, 0), (0, 8), (8, 0)], random_state=0)


@pytest.mark.parametrize("name", pydynnn.sklearn.__all__)
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_own_checks(name):
    results = check_estimator(getattr(dn.sklearn, name)(), on_fail=None)
    failed = {
        each["check_name"]: each["exception"] for each in results if each["status"] == "failed"
    }
    # These shuffle the rows, and so no learner that heeds their order can pass, SGD included.
    assert not {name: error for name, error in failed.items() if "weight_equivalence" not in name}


@every_class
def test_grid_search_over_a_pipeline(name):
    pipeline = make_pipeline(StandardScaler(), getattr(dn.sklearn, name)())
    grid = {f"{name.lower()}__{key}": values for key, values in GRIDS[name].items()}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X, y)
    assert search.best_score_ > 0.9


@every_class
def test_partial_fit_equals_the_native_one(name):
    weights = np.linspace(0.5, 2, len(y))
    adapter = getattr(dn.sklearn, name)()
    for part in (slice(100), slice(100, None)):
        adapter.partial_fit(X[part], y[part], sample_weight=weights[part])
    native = getattr(dn, name)().partial_fit(X, y, sample_weight=weights)
    assert np.array_equal(adapter.predict_proba(X), native.predict_proba(X))
    assert np.array_equal(adapter.predict(X), native.predict(X))


@pytest.mark.parametrize("name", ["StreamRegressor", "NetworkRegressor"])
@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_a_regressor_equals_the_native_one(name, form):
    targets = X[:, 0] * 3 + 100
    adapter, native = (
        getattr(module, name)().partial_fit(form(X), targets) for module in (dn.sklearn, dn)
    )
    assert np.array_equal(adapter.predict(form(X)), native.predict(form(X)))
    assert np.array_equal(adapter.predict_interval(form(X)), native.predict_interval(form(X)))
    assert adapter.score(form(X), targets) > 0.8


def test_classes_may_be_announced_or_come_unannounced():
    model = dn.sklearn.StreamClassifier().partial_fit(X[:2], ["b", "d"], classes=["a", "b", "d"])
    model.partial_fit(X[:1], ["c"])
    assert model.classes_.tolist() == ["a", "b", "c", "d"]
    assert (model.predict_proba(X[:1]) > 0).tolist() == [[False, True, True, True]]


@pytest.mark.parametrize("container", [list, pd.DataFrame])
def test_text_and_missing_values_reach_the_model_as_they_are(container):
    rows = [[0.5, "red"], [None, "blue"], [1.5, "blue"]] * 30
    labels = [1, 0, 0] * 30
    adapter = dn.sklearn.StreamClassifier().fit(container(rows), labels)
    native = dn.StreamClassifier().partial_fit(rows, labels)
    assert np.array_equal(adapter.predict_proba(container(rows)), native.predict_proba(rows))


def test_a_refused_fit_leaves_the_fitted_model_whole():
    X = pd.DataFrame({"a": [0.0, 1.0] * 20})
    model = pydynnn.sklearn.StreamClassifier().fit(X, [0, 1] * 20)
    with pytest.raises(TypeError):
        model.fit(pd.DataFrame({"b": [1j, 2j]}), [0, 1])
    assert model.predict(X).tolist() == [0, 1] * 20


@every_class
def test_fit_passes_weights_on(name):
    weights = np.where(y == 0, 0.01, 1)
    adapter, native = getattr(dn.sklearn, name)().fit(X, y, weights), getattr(dn, name)()
    getattr(native, "fit", native.partial_fit)(X, y, sample_weight=weights)
    assert np.array_equal(adapter.predict_proba(X), native.predict_proba(X))
    assert not np.array_equal(adapter.fit(X, y).predict_proba(X), native.predict_proba(X))


@every_class
def test_boosting_whose_weights_sum_to_one(name):
    boosted = AdaBoostClassifier(getattr(dn.sklearn, name)(), n_estimators=2).fit(X, y)
    assert boosted.score(X, y) > 0.95


@every_class
def test_partial_fit_refuses_a_parameter_that_it_would_ignore(name):
    ((key, (old, new)),) = GRIDS[name].items()
    model = getattr(dn.sklearn, name)(**{key: old}).partial_fit(X, y)
    with pytest.raises(ValueError, match=f"{key} cannot change.*call fit"):
        model.set_params(**{key: new}).partial_fit(X, y)
    assert model.model_.counters["learned"] == len(y)
    assert model.set_params(**{key: old}).partial_fit(X, y).model_.counters["learned"] == 2 * len(y)
    assert model.set_params(**{key: new}).fit(X, y).partial_fit(X, y).model_.parameters[key] == new


def test_another_spelling_of_a_parameter_is_no_change():
    model = dn.sklearn.NetworkClassifier(trainer=dn.QuantumPSO()).partial_fit(X, y)
    model.set_params(trainer="qpso", n_jobs=2).partial_fit(X, y)
    assert model.model_.counters["learned"] == 2 * len(y)


def test_a_pickle_from_before_a_parameter_existed_has_its_default():
    model = dn.sklearn.StreamClassifier().fit(X, y)
    del model.max_waiting
    assert pickle.loads(pickle.dumps(model)).partial_fit(X, y).get_params()["max_waiting"] is None


@pytest.mark.parametrize("categorical", [["shop"], [1], pd.Index(["shop"])], ids=repr)
def test_categorical_picks_a_frames_column_by_name_or_position(categorical):
    X, y = pd.DataFrame({"price": [0.5, 1.5] * 5, "shop": [1, 2] * 5}), [0, 1] * 5
    estimator = (
        pydynnn.sklearn.StreamClassifier(categorical=categorical)
        .partial_fit(X, y)
        .partial_fit(X, y)
    )
    assert estimator.model_.feature_kinds_ == {"price": "number", "shop": "category"}


def test_categorical_that_matches_no_column_is_refused():
    with pytest.raises(ValueError, match="categorical names 'shop'"):
        pydynnn.sklearn.StreamClassifier(categorical=["shop"]).fit(np.eye(2), [0, 1])
