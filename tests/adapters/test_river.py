import inspect

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import (
    checks,
    datasets,
    drift,
    ensemble,
    evaluate,
    forest,
    metrics,
    model_selection,
    preprocessing,
    tree,
    utils,
)

import pydynnn as dn
import pydynnn.river

SMALL = {
    "StreamClassifier": {},
    "NetworkClassifier": {"window": 100, "step": 20},
    "DiverseEnsemble": {"batch": 40},
}
every_class = pytest.mark.parametrize("name", SMALL)


@pytest.mark.parametrize("name", pydynnn.river.__all__)
def test_rivers_own_checks(name):
    model = getattr(dn.river, name)()
    assert not model._unit_test_skips()
    checks.check_estimator(model)


@every_class
def test_the_parameters_are_the_native_ones(name):
    adapter, native = getattr(dn.river, name), getattr(dn, name)
    assert inspect.signature(adapter.__init__) == inspect.signature(native.__init__)
    assert (
        adapter(**SMALL[name]).clone({"seed": 5}).model.parameters
        == native(**SMALL[name], seed=5).parameters
    )
    with pytest.raises(TypeError, match="colour"):
        adapter(colour=1)


@every_class
def test_progressive_validation_of_a_pipeline_equals_a_native_loop(name):
    scaler, native = preprocessing.MinMaxScaler(), getattr(dn, name)(**SMALL[name])
    pipeline = scaler.clone() | getattr(dn.river, name)(**SMALL[name])
    expected = metrics.Accuracy()
    for x, y in datasets.Phishing().take(400):
        if (prediction := native.predict_one(scaler.transform_one(x))) is not None:
            expected.update(y, prediction)
        scaler.learn_one(x)
        native.learn_one(scaler.transform_one(x), y)
    score = evaluate.progressive_val_score(
        datasets.Phishing().take(400), pipeline, metrics.Accuracy()
    )
    assert score.get() == expected.get() > 0.6


def test_model_selection_with_late_labels():
    grid = utils.expand_param_grid(dn.river.StreamClassifier(), {"seed": [0, 1]})
    search = model_selection.SuccessiveHalvingClassifier(grid, metrics.Accuracy(), budget=600)
    score = evaluate.progressive_val_score(
        datasets.Phishing().take(400), search, metrics.Accuracy(), delay=5
    )
    assert score.get() > 0.7


def test_a_weight_reaches_the_model():
    adapter, native = dn.river.StreamClassifier(), dn.StreamClassifier()
    for x, y in datasets.Phishing().take(30):
        adapter.learn_one(x=x, y=y, w=3 if y else 0.1)
        native.learn_one(x, y, weight=3 if y else 0.1)
    assert adapter.predict_proba_one(x) == native.predict_proba_one(x)


def phishing(rows):
    X, y = zip(*datasets.Phishing().take(rows), strict=True)
    return pd.DataFrame(X, index=range(100, 100 + rows)), pd.Series(y)


@pytest.mark.parametrize("numbered", [False, True])
def test_many_rows_equal_one_at_a_time(numbered):
    X, y = phishing(80)
    X.columns = range(X.shape[1]) if numbered else X.columns
    weights = np.linspace(0.5, 2, len(y))
    one, many = dn.river.StreamClassifier(), dn.river.StreamClassifier()
    assert many.predict_many(X).tolist() == [None] * len(y)
    rows = X.to_dict("records")
    for x, label, weight in zip(rows, y, weights, strict=True):
        one.learn_one(x, label, weight)
    many.learn_many(X, y, w=weights)
    assert many.predict_many(X).to_dict() == dict(enumerate(map(one.predict_one, rows), 100))
    expected = [one.predict_proba_one(x) for x in rows]
    assert many.predict_proba_many(X).to_dict("index") == dict(enumerate(expected, 100))
    assert [many.predict_proba_one(x) for x in rows] == expected


def test_a_polars_frame_gets_polars_answers():
    pytest.importorskip("river.utils.dataframe", reason="this River knows only pandas")
    X, y = phishing(80)
    frame, model = pl.DataFrame(X.to_dict("list")), dn.river.StreamClassifier()
    model.learn_many(frame, pl.Series(y.tolist()))
    assert model.predict_many(frame).to_list() == model.predict_many(X).tolist()
    assert np.array_equal(model.predict_proba_many(frame).rows(), model.predict_proba_many(X))


def test_reported_parameters_are_always_the_models():
    adapter = dn.river.StreamClassifier().clone({"balanced": True}, include_attributes=True)
    adapter.seed = 5
    assert adapter.model.parameters == dn.StreamClassifier(balanced=True, seed=5).parameters
    adapter.learn_one({"a": 1}, 0)
    with pytest.raises(ValueError, match="balanced cannot change"):
        adapter.clone({"balanced": False}, include_attributes=True)
    with pytest.raises(ValueError, match="seed cannot change"):
        adapter.seed = 6
    twin = adapter.clone({"seed": 5}, include_attributes=True)
    twin.learn_one({"a": 1}, 0)
    assert [each.model.counters["learned"] for each in (adapter, twin)] == [1, 2]
    adapter.model = dn.StreamClassifier(seed=7)
    assert adapter._get_params() == adapter.model.parameters


@pytest.mark.parametrize("detector", [dn.drift.ADWIN(), dn.drift.DDM(), dn.drift.EDDM()], ids=repr)
@pytest.mark.parametrize(
    "host",
    [
        lambda d: forest.ARFClassifier(2, drift_detector=d, warning_detector=d, seed=0),
        lambda d: ensemble.SRPClassifier(n_models=1, subspace_size=1.0, drift_detector=d, seed=0),
        lambda d: tree.HoeffdingAdaptiveTreeClassifier(20, drift_detector=d, seed=0),
        lambda d: drift.DriftRetrainingClassifier(tree.HoeffdingTreeClassifier(), d),
    ],
    ids=["forest", "patches", "tree", "retraining"],
)
def test_rivers_learners_follow_a_drift_with_our_detectors(host, detector):
    model, right = host(detector).clone(), []
    for row, (a, b) in enumerate(np.random.default_rng(0).random((1000, 2)).tolist()):
        x, y = {"a": a, "b": b}, (a + b > 1) != (row >= 500)
        right.append(model.predict_one(x) == y)
        model.learn_one(x, y)
    assert np.mean(right[-100:]) > 0.7
