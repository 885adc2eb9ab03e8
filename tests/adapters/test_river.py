import inspect

import pytest
from river import checks, datasets, evaluate, metrics, model_selection, preprocessing, utils

import pydynnn as dn
import pydynnn.river

SMALL = {
    "StreamClassifier": {},
    "NetworkClassifier": {"window": 100, "step": 20},
    "DiverseEnsemble": {"batch": 40},
}
every_class = pytest.mark.parametrize("name", SMALL)


@every_class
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
