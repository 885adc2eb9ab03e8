"""Scores against scikit-learn's, River's and plain loops."""

import json
from collections import Counter

import numpy as np
import pytest
from river import evaluate as river_evaluate
from river import metrics as river_metrics
from river import naive_bayes
from sklearn import linear_model, metrics

import pydynnn as dn
from pydynnn.evaluation.scores import classification as scores
from pydynnn.evaluation.scores import windows
from tests.contract.rows import numeric


def noisy(rows, classes):
    X, y = numeric(rows, classes=classes)
    return X + np.random.default_rng(1).normal(size=X.shape), y


def answers(X, y, classes):
    model, predictions, probabilities = dn.StreamClassifier(), [], []
    for x, label in zip(X, y, strict=True):
        answer = model.predict_proba_one(x)
        predictions.append(model.predict_one(x) if answer else -1)
        probabilities.append([answer.get(each, 0.0) for each in range(classes)])
        model.learn_one(x, label)
    return np.array(predictions), np.array(probabilities)


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@pytest.mark.parametrize("classes", [2, 5])
def test_scores_equal_scikit_learns(classes):
    X, y = noisy(5000, classes)
    result = dn.evaluate(dn.StreamClassifier(), (X, y))
    predictions, probabilities = answers(X, y, classes)
    right, repeats = predictions == y, np.sum(y[1:] == y[:-1])
    confidence = probabilities.max(axis=1)
    bins = np.minimum(confidence * 10, 9).astype(int)
    expected = {
        "rows": 5000,
        "accuracy": right.mean(),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, predictions),
        "macro_f1": metrics.f1_score(y, predictions, labels=range(classes), average="macro"),
        "kappa": metrics.cohen_kappa_score(y, predictions),
        "kappa_temporal": (right.sum() - repeats) / (5000 - repeats),
        "log_loss": -np.log(probabilities[np.arange(5000), y].clip(1e-15)).mean(),
        "calibration_error": sum(abs((confidence - right)[bins == b].sum()) for b in range(10))
        / 5000,
    }
    probabilities[0] = 0.5
    expected["auc"] = metrics.roc_auc_score(y, probabilities[:, 1]) if classes == 2 else None
    if classes == 2:
        expected["average_precision"] = metrics.average_precision_score(y, probabilities[:, 1])
    assert {name: getattr(result, name) for name in expected} == pytest.approx(expected, abs=1e-12)
    np.testing.assert_allclose(result.curve, right.reshape(-1, 100).mean(axis=1))
    by_class = [
        list(it.values()) for it in (result.precision, result.recall, result.f1, result.support)
    ]
    labels = list(range(classes))
    np.testing.assert_allclose(
        by_class, metrics.precision_recall_fscore_support(y, predictions, labels=labels)
    )
    assert np.array_equal(
        result.confusion_matrix, metrics.confusion_matrix(y, predictions, labels=labels)
    )

    said, happened = (probabilities[:, 1], y) if classes == 2 else (confidence, right)
    assert sum(group["rows"] for group in result.calibration) == 5000
    for group in result.calibration:
        inside = (group["low"] <= said) & (said <= group["high"])
        means = [inside.sum(), said[inside].mean(), happened[inside].mean()]
        assert [group["rows"], group["predicted"], group["observed"]] == pytest.approx(means)
    assert len(result.precision_recall) == (200 if classes == 2 else 0)
    for point in result.precision_recall:
        flagged = said >= point["threshold"]
        shares = [flagged.mean(), y[flagged].mean(), flagged[y == 1].mean()]
        assert [point["flagged"], point["precision"], point["recall"]] == pytest.approx(shares)


@pytest.mark.parametrize("exact_rows", [100, 250_000])
@pytest.mark.parametrize("positive", [0, 1])
def test_either_class_may_be_the_positive_one(positive, exact_rows, monkeypatch):
    monkeypatch.setattr(scores, "EXACT_AUC_ROWS", exact_rows)
    X, y = noisy(600, 2)
    said, happened = answers(X, y, 2)[1][100:, positive], y[100:] == positive
    result = dn.evaluate(dn.StreamClassifier(), (X, y), positive=positive, warmup=100)
    expected = (
        metrics.average_precision_score(happened, said),
        metrics.roc_auc_score(happened, said),
    )
    assert (result.average_precision, result.auc) == pytest.approx(expected, abs=1e-3)
    assert result.curves["observed"].mean() == pytest.approx(happened.mean())
    assert result.curves["predicted"].mean() == pytest.approx(said.mean())


@pytest.mark.parametrize("exact_rows", [100, 250_000])
def test_weights_count_in_learning_and_in_the_scores(exact_rows, monkeypatch):
    monkeypatch.setattr(scores, "EXACT_AUC_ROWS", exact_rows)
    X, y = noisy(600, 2)
    weights = np.random.default_rng(0).choice([0, 0.5, 1, 7], 600)
    model, said = dn.StreamClassifier(), []
    for x, label, weight in zip(X.tolist(), y, weights, strict=True):
        said.append(model.predict_proba_one(dict(zip("abcd", x, strict=True))).get(1))
        model.learn_one(dict(zip("abcd", x, strict=True)), label, weight=weight)
    rows = [dict(zip("abcdw", row, strict=True)) for row in np.c_[X, weights].tolist()]
    result = dn.evaluate(dn.StreamClassifier(), (rows, y), weight="w", warmup=50)
    shares = (np.cumsum(weights * y) / np.maximum(np.cumsum(weights), 1e-9))[49:-1]
    said, y, weighted = np.array(said[50:]), y[50:], {"sample_weight": weights[50:]}
    expected = {
        "log_loss": metrics.log_loss(y, said, **weighted),
        "accuracy": metrics.accuracy_score(y, said > 0.5, **weighted),
        "kappa": metrics.cohen_kappa_score(y, said > 0.5, **weighted),
        "auc": metrics.roc_auc_score(y, said, **weighted),
        "average_precision": metrics.average_precision_score(y, said, **weighted),
        "positive_rate": np.average(y, weights=weights[50:]),
        "predicted_rate": np.average(said, weights=weights[50:]),
    }
    for name, value in expected.items():
        is_binned = name in ("auc", "average_precision")
        assert getattr(result, name) == pytest.approx(value, abs=3e-3 if is_binned else 5e-4)
    assert np.array_equal(
        result.confusion_matrix, metrics.confusion_matrix(y, said > 0.5, **weighted)
    )
    majority = metrics.log_loss(y, shares, **weighted)
    assert result.baselines["majority"].log_loss == pytest.approx(majority)


def test_a_result_survives_json():
    result = dn.evaluate(dn.StreamClassifier(), noisy(700, 2), time=np.arange(700).astype("M8[h]"))
    again = dn.Result._from_dict(json.loads(json.dumps(result.to_dict(), allow_nan=False)))
    assert again.to_dict() == result.to_dict()
    assert (again.confusion, again.recall) == (result.confusion, result.recall)
    assert np.array_equal(again.curve_times, result.curve_times)


def test_a_long_run_bins_its_auc_and_widens_its_windows(monkeypatch):
    X, y = noisy(9050, 2)
    exact = dn.evaluate(dn.StreamClassifier(), (X, y), window=400)
    monkeypatch.setattr(scores, "EXACT_AUC_ROWS", 5000)
    monkeypatch.setattr(windows, "_MOST_WINDOWS", 30)
    binned = dn.evaluate(dn.StreamClassifier(), (X, y))
    assert (exact.auc_binned, binned.auc_binned) == (False, True)
    assert binned.auc == pytest.approx(exact.auc, abs=1e-4)
    assert binned.curve_rows.tolist() == [*range(400, 9050, 400), 9050]
    assert binned.curve.tolist() == exact.curve.tolist()


@pytest.mark.parametrize("delay", [0, 3, 4096, 5000, 20_000])
def test_baselines_wait_for_labels_as_the_model_does(delay):
    X, y = noisy(9000, 3)
    counts, majority, last, right = Counter(), None, None, Counter()
    for row, label in enumerate(y):
        right.update(majority=int(majority == label), last_label=int(last == label))
        if row >= delay:
            last = y[row - delay]
            counts[last] += 1
            majority = last if counts[last] > counts[majority] else majority
    result = dn.evaluate(dn.StreamClassifier(), (X, y), delay=delay)
    assert {name: round(r.accuracy * 9000) for name, r in result.baselines.items()} == dict(right)


@pytest.mark.parametrize("rows", [0, 1, 50])
def test_an_undefined_score_is_null(rows):
    result = dn.evaluate(dn.StreamClassifier(), (np.zeros((rows, 2)), ["same"] * rows))
    record = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert record["auc"] is None
    assert record["accuracy"] == ((rows - 1) / rows if rows else None)


def test_a_generator_may_reuse_its_row():
    X, y = noisy(300, 2)

    def pairs():
        x = np.empty(4)
        for x[:], label in zip(X, y, strict=True):
            yield x, label

    expected = dn.evaluate(dn.StreamClassifier(), (X, y))
    assert dn.evaluate(dn.StreamClassifier(), pairs()).log_loss == expected.log_loss


def test_a_stream_equals_its_rows_and_reports_progress():
    stream, done = dn.streams.SEA(seed=0), []
    result = dn.evaluate(dn.StreamClassifier(), stream, progress=done.append)
    assert result.log_loss == dn.evaluate(dn.StreamClassifier(), list(stream)).log_loss
    assert (result.drifts, done[-1]) == (tuple(stream.drifts), stream.rows)


def test_a_river_model_scores_as_in_river():
    X, y = noisy(400, 3)
    pairs = [(dict(enumerate(x)), label) for x, label in zip(X.tolist(), y.tolist(), strict=True)]
    theirs = river_evaluate.progressive_val_score(
        pairs, naive_bayes.GaussianNB(), river_metrics.Accuracy()
    )
    # River leaves out the first row, which has no prediction.
    assert dn.evaluate(naive_bayes.GaussianNB(), (X, y)).accuracy == pytest.approx(
        theirs.get() * 399 / 400
    )


def test_a_scikit_learn_model_scores_as_in_a_plain_loop():
    X, y = noisy(120, 3)
    model, right = linear_model.SGDClassifier(random_state=0), 0
    for row in range(3, 120):
        model.partial_fit(X[[row - 3]], y[[row - 3]], classes=[0, 1, 2])
        right += model.predict(X[[row]])[0] == y[row]
    result = dn.evaluate(linear_model.SGDClassifier(random_state=0), (X, y), delay=2)
    assert (result.accuracy, result.log_loss) == (right / 120, None)


@pytest.mark.parametrize(
    ("model", "stream", "cause"),
    [
        (object(), numeric(5), "cannot learn from a stream"),
        (dn.StreamClassifier, numeric(5), "not its class"),
        (dn.StreamClassifier(), [[[1], [2], [3]], [0, 1, 0]], r"a tuple \(X, y\)"),
        (dn.StreamClassifier(), "rows.csv", r"read\(path\)"),
        (dn.StreamClassifier(), np.zeros((5, 2)), r"a pair \(X, y\)"),
    ],
)
def test_what_cannot_be_evaluated_is_refused(model, stream, cause):
    with pytest.raises(TypeError, match=cause):
        dn.evaluate(model, stream)
